/*
 * One line on standard error that shows how far a long run has got. Short runs never see it.
 */
#ifndef REPORT_PROGRESS_H
#define REPORT_PROGRESS_H

/* `activity` must be a constant; `done` goes from 0 to 1. Cheap enough to call all the time. */
void show_progress(const char *activity, double done);

/* Call before printing anything else. */
void clear_progress(void);

#endif
