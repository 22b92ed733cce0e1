/*
 * One run of the driver, and its stages. run.c takes them in order.
 */
#ifndef DRIVER_DRIVER_H
#define DRIVER_DRIVER_H

#include "compile/build_info.h"
#include "driver/result.h"
#include "driver/supervise.h"
#include "trace/trace.h"
#include "util/symbols.h"
#include "util/util.h"

/*
 * One run under way: the submission, what was asked for, and the limits.
 */

struct settings {
    enum check_level level;
    bool timed;  /* false: correctness only, as with -c */
    bool graded; /* the full test, as with -p */
    bool cost;
    bool latency;
    bool hurries_to_cause;      /* if a trace fails, nothing but its cause will be shown */
    bool skips_split;           /* nothing will show where the bytes went */
    bool record_growth;         /* heaps will be drawn, so note how each one grows */
    unsigned jobs;              /* how many workers may run at once, when nothing is being timed */
    uint64_t seed;              /* of the checker's test; secret when the suite is hidden */
    const char *failure_folder; /* where short traces are saved; NULL to explain no failure */
    const char *failure_prefix; /* leads to that folder from where the report is read; or NULL */
    const char *advice_folder;  /* where advice saves its short traces; NULL to give none */
    const char *driver;         /* the command that replays one, such as "./mdriver" */
};

struct run {
    const struct build_info *info;
    struct binary binary;
    struct supervisor supervisor;
    struct settings settings;

    /* If set, called often during each long activity; `done` goes from 0 to 1. */
    void (*show_progress)(const char *activity, double done);
};

static inline int64_t run_time_left_ns(const struct run *run)
{
    return time_left_ns(&run->supervisor, run->supervisor.limits);
}

static inline void report_progress(const struct run *run, const char *activity, double done)
{
    if (run->show_progress)
        run->show_progress(activity, done);
}

/*
 * verify.c, probes.c and audit.c: whether the allocator is right, and its figures can be believed.
 */

/* A grade, or a limit that the user has set, promises a call all of its time. */
static inline bool gives_up_early(const struct run *run)
{
    return !run->settings.graded && !run->supervisor.limits.deadline_ns;
}

/* Runs every trace's checked pass, several at once, each in a fresh worker. */
void check_traces(struct run *run, struct result *result);

/* False if the kernel forbids it. Where the worker has nothing mapped, `copy` stays as it was. */
bool read_worker(const struct worker *worker, uintptr_t address, unsigned char *copy, size_t bytes);

/* Whether the kernel lets us read a worker's payloads from outside, as a full test does. */
bool can_audit(const struct worker *worker);

/* Runs the contract's probes, each in a fresh worker. */
void probe_contract(struct run *run, struct result *result);

/* For a full test. Fills in `unverified` and `past_belief`, and may lower the speeds. */
void audit_result(struct run *run, struct result *result);

/* Its last step. For each trace, the best speed that its counted work allows, or 0 if unscored. */
void keep_plausible(struct result *result, const double *counted_speeds);

/*
 * failure.c: puts a fault into a student's words.
 */

/* Marks the trace as failed, in place of any earlier failure. */
void record_failure(const struct run *run, struct trace_result *result, struct fault fault,
                    uint32_t timed_pass);

/* What happened, to follow the name of a call: "crashed: ...". The caller frees it. */
char *describe_fault(const struct run *run, const struct trace *trace, const struct fault *fault);

/* "malloc(24)", "free(block 57)", "realloc(block 3, 100)". The caller frees it. */
char *describe_request(const struct trace *trace, uint32_t index);

/* "heap+0x4f0", "NULL", or the number in hex if it is nowhere near the heap. */
struct short_text address_text(uintptr_t address);

/*
 * run.c: the whole test of one allocator, stage by stage. mdriver and the grader both call this,
 * so that they cannot disagree.
 */

/* The course's suite, less any traces that ask what this edition never promised. */
void load_course_suite(struct suite *suite, const char *home, const char *course);
bool has_reallocs(const struct trace *trace);

/* Why this machine cannot test 64-bit sizes, as a constant; or NULL if it can. */
const char *obstacle_to_huge(void);

/* From now on the run has a sparse heap, and checks traces without timing them. */
void make_sparse(struct run *run);

/* The result refers to `suite` and to the run's build information. */
struct result evaluate(struct run *run, const struct suite *suite);

#endif
