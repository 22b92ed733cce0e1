/*
 * One assessment under way: the submission, what was asked for, and the limits.
 */
#ifndef ASSESS_RUN_H
#define ASSESS_RUN_H

#include "build/facts.h"
#include "inspect/places.h"
#include "replay/supervisor.h"

struct settings {
    enum check_level level;
    bool timed;  /* false: correctness only, as with -c */
    bool graded; /* the full test, as with -p */
    bool cost;
    bool latency;
    bool pictured;              /* heaps will be drawn, so note how each one grows */
    unsigned jobs;              /* how many workers may run at once, when nothing is being timed */
    const char *failure_folder; /* where short traces are saved; NULL to explain no failure */
    const char *failure_prefix; /* leads to that folder from where the report is read; or NULL */
    const char *driver;         /* the command that replays one, such as "./mdriver" */
};

struct run {
    const struct build_facts *facts;
    struct binary binary;
    struct supervisor supervisor;
    struct settings settings;

    /* If set, called often during each long activity; `done` goes from 0 to 1. */
    void (*show_progress)(const char *activity, double done);
};

static inline void report_progress(const struct run *run, const char *activity, double done)
{
    if (run->show_progress)
        run->show_progress(activity, done);
}

#endif
