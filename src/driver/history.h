/*
 * Sets a run beside another: a student's earlier ones, or another allocator's. Only mdriver's text
 * report uses this, so it never has a part in a grade.
 */
#ifndef DRIVER_HISTORY_H
#define DRIVER_HISTORY_H

#include "driver/options.h"

/*
 * compare.c: the few figures of a run that are worth comparing.
 */

/* Of one trace, or of a whole run. A number that was not measured is NAN. */
struct figures {
    uint64_t id; /* tells this trace, or this set of traces, from any other */
    bool passed;
    double utilization;
    double speed, uncertainty; /* as a multiple of libc's, and a fraction of that */
};

struct run_figures {
    uint64_t program; /* a hash: if it is the same, any change of speed is noise */
    double index;
    struct figures whole;
    struct figures *traces; /* the caller frees them */
    size_t trace_count;
};

/* Its traces are in the order of the result's. */
struct run_figures figures_of(const struct run *run, const struct result *result);

/* NULL if the run did not have that trace. */
const struct figures *find_figures(const struct run_figures *figures, uint64_t id);

/* As text. Parsing skips other lines, and is false if the text has no figures. */
void print_figures(FILE *out, const struct run_figures *figures);
bool parse_figures(const char *text, struct run_figures *figures);

/* What differs by more than noise. `now` is the figures of `result`. */
void print_run_changes(FILE *out, const struct result *result, const struct run_figures *before,
                       const struct run_figures *now, const struct text_style *style);

/*
 * --compare: builds a driver for the other file, runs it with this one's `arguments` and --figures,
 * and prints both side by side. False if this allocator fails.
 */
bool compare_with(FILE *out, struct run *run, const struct options *options, char **arguments);

/* --figures: the other driver's part. */
void serve_comparison(FILE *out, struct run *run, const struct suite *suite);

/*
 * history.c: what is kept from run to run, in a folder for each allocator under .mdriver/.
 */

/* Says what has changed since the last run, and keeps the figures, and the file if it is the best.
 */
void record_progress(FILE *out, const struct run *run, const struct result *result,
                     const struct text_style *style);

/* Keeps the short traces that the diagnosis made, as regression tests. */
void keep_reproducers(const struct result *result);

/* Replays those of earlier runs, and says how they did. False if any fails. */
bool replay_kept_traces(FILE *out, const struct run *run, const struct text_style *style);

/* For when the suite itself has passed, and so explains nothing. */
void explain_kept_failure(FILE *out, const struct run *run, const struct text_style *style);

#endif
