/*
 * Everything that a run finds out about an allocator. Text, JSON, HTML and the platforms' formats
 * all render this one structure.
 *
 * Every string is allocated, or NULL. A number that was not measured is NAN.
 */
#ifndef DRIVER_RESULT_H
#define DRIVER_RESULT_H

#include <stdbool.h>
#include <stdint.h>

#include "compile/build_info.h"
#include "driver/score.h"
#include "trace/trace.h"
#include "worker/coverage.h"
#include "worker/protocol.h"

enum outcome {
    OUTCOME_PASSED,
    OUTCOME_CHECKER_FAILED, /* fails with mm_checkheap and passes without: scored as passed */
    OUTCOME_FAILED,
    OUTCOME_SKIPPED,    /* the trace itself is too big for the heap limit */
    OUTCOME_UNFINISHED, /* stopped or not started, so as not to delay another trace's failure */
};

struct failure {
    struct fault fault;
    uint32_t timed_pass; /* from 1, if the checked pass went well and this one did not; else 0 */
    const char *kind;    /* a constant, such as "payload-changed" */
    uint32_t line;       /* of the trace; 0 before its first request */
    char *message;       /* one line, which starts with the trace's name and line */
    char *hint;

    /* From the diagnosis. */
    bool is_first;          /* the one failure of the run to fix first */
    const char *cause_kind; /* a constant, such as "stale-list-entry" */
    char *summary;          /* one sentence */
    char *function;         /* the one to open */
    char *detail;           /* more lines, for -V */
    uint32_t bad_line;      /* of the trace, where the damage was done; else 0 */
    char *source;           /* "mm.c:141" */
    char *explanation;      /* lines, without indentation or a final line break */
    char *reproducer;       /* the path of a short trace that fails the same way */
    const char *same_as;    /* the name of an earlier trace that failed for the same cause */
    uintptr_t bad_word;     /* the word that was corrupted, or that held the bad value; else 0 */
};

struct speed {
    double seconds; /* for one pass */
    double libc_seconds;
    double uncertainty; /* of their ratio, as a fraction of it */
    uint32_t passes;
};

struct latency {
    uint32_t count;
    double median_ns, p99_ns, worst_ns;
    uint32_t worst_line;
};

/* Where the heap's bytes are at the peak. They add up to the heap's final size. */
enum heap_part {
    PART_PAYLOAD,
    PART_PADDING,
    PART_OVERHEAD,
    PART_FREE,
    PART_UNUSED_TOP,
    PART_LATER_GROWTH,
    PART_COUNT
};

struct trace_result {
    const struct trace *trace;
    const char *name;
    enum outcome outcome;
    struct failure failure;
    char *output; /* what the allocator printed */

    /* If it is scored as passed. */
    uintptr_t *layout;        /* what each request returned in the checked pass */
    uintptr_t *bare_layout;   /* the same for the last timed pass that differed; or NULL */
    uint64_t *growth;         /* if recorded: the heap's size after 0, 1, 2... of its requests */
    uint64_t heap_bytes;      /* the high-water mark of all passes */
    uint64_t peak_heap_bytes; /* the heap's size just after the peak request */
    int64_t checked_ns;       /* the CPU time that the checked pass took, checks and all */
    bool varies;              /* the timed passes did not all return the same addresses */
    bool wrote_ahead;         /* past the break, before the heap grew over the place */
    double utilization;
    struct speed speed;

    /* From analysis/, if asked for. */
    double cost;             /* counted work a request */
    double cost_speed;       /* speed against the C library's, as the count predicts it */
    double work[WORK_COUNT]; /* what was counted, a request */
    struct latency latency[REQUEST_KINDS];
    bool has_split;
    uint64_t split[PART_COUNT];
};

struct contract_probe {
    const char *name;
    char *problem; /* NULL if the allocator passed */
};

/* From analysis/checker/. */
struct checker_result {
    uint32_t planted;
    uint32_t caught;  /* and reported */
    uint32_t crashed; /* or hung, instead of reporting */
    char *notes;      /* lines: what was missed, or why it could not be tested */
};

/* One thing to change in an allocator that works. */
struct finding {
    const char *kind, *advice; /* constants */
    double points;             /* of the index, and an estimate */
    double utilization;        /* the rise in its mean */
    char *evidence;
    char *example; /* the path of a short trace that shows it */
};

struct result {
    const struct build_info *info;
    bool timed;
    bool graded; /* the full test: rules enforced, checker tested */
    uint64_t heap_limit;
    struct trace_result *traces;
    size_t trace_count;
    struct contract_probe *probes;
    size_t probe_count;
    struct checker_result checker;
    struct coverage *coverage;  /* of the traces that were audited; NULL if none was */
    char *huge_report;          /* lines: how the test of 64-bit sizes went, if the grade has it */
    bool failed_huge;           /* the test of 64-bit sizes was run, and the allocator failed it */
    char *notes;                /* paragraphs on bugs that pass in silence */
    char *costly_lines;         /* from --cost: lines of text */
    struct finding findings[3]; /* the largest gain first */
    size_t finding_count;
    char *advice; /* those, as lines of text */
    struct scores scores;

    /* In a full test that every trace passes. */
    char *audited;     /* as list_audited gave it */
    char *unverified;  /* why there is no grade, and the line to change; NULL if there is one */
    char *past_belief; /* for the instructor: a figure that no honest allocator has reached */

    /* What speed was measured against, and on. */
    const char *libc; /* a constant, such as "glibc 2.36" */
    bool emulated;
    bool unsettled; /* timing ended with more noise than it should */
};

/* The kernel's clock cannot resolve one pass of such a trace, and passes that repeat can cheat. */
static inline bool is_too_short_to_time(const struct trace *trace)
{
    return trace->count < 3000;
}

static inline bool counts_as_passed(const struct trace_result *trace)
{
    return trace->outcome == OUTCOME_PASSED || trace->outcome == OUTCOME_CHECKER_FAILED;
}

static inline const uintptr_t *timed_layout(const struct trace_result *trace)
{
    return trace->bare_layout ? trace->bare_layout : trace->layout;
}

static inline bool has_failure(const struct trace_result *trace)
{
    return trace->outcome == OUTCOME_FAILED || trace->outcome == OUTCOME_CHECKER_FAILED;
}

/* With nothing measured yet. `traces` and `info` must outlive it. */
struct result result_new(const struct build_info *info, const struct trace *traces, size_t count);
void result_free(struct result *result);
void failure_free(struct failure *failure);

/* No trace failed, checker included. */
bool result_is_valid(const struct result *result);
size_t count_outcomes(const struct result *result, enum outcome outcome);
bool result_timed_out(const struct result *result);
bool result_breaks_rules(const struct result *result);

/* Requests a millisecond, for a pass that took `seconds`. */
double kops_of(const struct trace_result *trace, double seconds);

const char *rule_name(enum rule rule);
const char *heap_part_name(enum heap_part part);
const char *work_name(enum work work);
const char *request_kind_name(enum request_kind kind);

#endif
