/*
 * Finds the C library's functions that a submission calls and that cannot work while it is graded.
 * They fail quietly, so the crash that follows says nothing of them.
 */
#ifndef GRADE_REFUSALS_H
#define GRADE_REFUSALS_H

/* For the file built in the current box, a line for each; NULL if none. The caller frees it. */
char *find_refused_calls(void);

#endif
