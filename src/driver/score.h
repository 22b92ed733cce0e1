/*
 * From measurements to points. Only score.c knows the formulas: it hands out each part of the index
 * and of the grade with its points and its wording, and every report just lists them.
 */
#ifndef DRIVER_SCORE_H
#define DRIVER_SCORE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "compile/build_info.h"
#include "trace/trace.h"

/*
 * Measurements: all that a score depends on, with no policy applied, so that they can be stored and
 * scored again. A number that was not measured is NAN.
 */

struct trace_measurements {
    enum weight weight;
    bool skipped, passed;
    bool too_short_to_time;
    double requests, peak_bytes, heap_bytes;
    double seconds, libc_seconds; /* for one pass */
    double uncertainty;           /* of their ratio, as a fraction of it */
    double cost_speed;
};

struct measurements {
    struct trace_measurements *traces;
    size_t trace_count;
    bool graded;     /* the full test: the rules count, and there is a grade */
    bool unverified; /* it did something that cannot be checked, and has no grade */
    bool broken[RULE_COUNT];
    bool failed_huge; /* the test of 64-bit sizes */
    double static_bytes;
    double planted, caught, crashed; /* corruptions, in the checker's test */
    double probes_run, probes_passed;
};

struct result;
struct trace_result;

struct measurements measurements_of(const struct result *result);
void measurements_free(struct measurements *measurements);

/* As lines that each start with "measured ". Parsing skips other lines, and is false on damage. */
void print_measurements(FILE *out, const struct measurements *measurements);
bool parse_measurements(const char *text, struct measurements *measurements);

/*
 * Scores.
 */

struct part {
    const char *key;  /* for JSON */
    const char *name; /* for people */
    double earned, possible;
    char policy[320]; /* how it is scored, in sentences; "" if it never is */

    /* For a part of an index. */
    char measured[32], target[32]; /* "81.2%", and what earns all of the points */
    double value, target_value;    /* the same, as numbers */
    double uncertainty;            /* of `measured`, as a fraction of it; NAN if it is exact */
};

enum { INDEX_UTILIZATION, INDEX_SPEED, INDEX_PART_COUNT };
enum { GRADE_TRACES, GRADE_INDEX, GRADE_CHECKER, GRADE_CONTRACT, GRADE_PART_COUNT };
enum { DEDUCTION_HUGE = RULE_COUNT, DEDUCTION_COUNT }; /* after one for each enum rule */

struct scores {
    uint32_t traces_run;
    uint32_t traces_passed; /* with or without the checker */
    double utilization;     /* the mean */
    double speed;           /* the geometric mean of the measured ratios */
    double speed_uncertainty;
    double cost_speed;
    double kops; /* all requests over all time */
    double libc_kops;
    double harmonic_kops; /* in which each trace weighs the same, whatever its length */
    double libc_harmonic_kops;

    int formula; /* its year; 0 for the lab's own */
    struct part index_parts[INDEX_PART_COUNT];
    double index, index_possible;
    const char *index_note; /* why points were withheld, if they were */
    bool is_gated;          /* speed's points wait for a better utilization */

    /* The 2002 index, which that edition prints beside any other. */
    struct part classic_parts[INDEX_PART_COUNT];
    double classic_index;

    struct part checkpoint_part;
    double checkpoint;

    /* Nothing is earned except in a full test. The grade is NAN without one, or if unverified. */
    bool graded;
    struct part grade_parts[GRADE_PART_COUNT]; /* one that is not in use has 0 possible */
    struct part deductions[DEDUCTION_COUNT];   /* each earns 0 or less */
    double grade, grade_possible;
};

/* Depends on nothing but its argument and the course's settings. */
struct scores score_measurements(const struct measurements *measurements);

/* The scores of nothing at all: what is possible, and the wording. */
const struct scores *scoring_policy(void);

/* Whether the test of 64-bit sizes is part of the grade. */
bool is_huge_graded(void);

/* For each trace, '1' if points rest on it and it must be audited, or '0'. The caller frees it. */
char *list_audited(const struct measurements *measurements);

/* The multiple of libc's speed to report and to rank by: counted or timed, as the course has it. */
double scored_speed(const struct scores *scores);

/* Of one trace; NAN unless it passed. */
double trace_utilization(const struct measurements *measurements, size_t trace);

/* Whether a trace counts towards WEIGHT_UTILIZATION or WEIGHT_SPEED. */
bool trace_counts(const struct measurements *measurements, size_t trace, enum weight score);

/* The same, for a run's result. */
bool counts_towards(const struct result *result, const struct trace_result *trace,
                    enum weight score);

/* The mean utilization with padding alone lost, with small headers too, and with nothing reused. */
double utilization_with_padding(const struct trace *traces, size_t count);
double utilization_with_headers(const struct trace *traces, size_t count);
double utilization_without_reuse(const struct trace *traces, size_t count);

/* A sentence for the caller to free, if the second of those is short of the target; or NULL. */
char *note_on_target(const struct trace *traces, size_t count);

/* Fills in each trace's utilization, and `scores`. */
void score(struct result *result);

/*
 * The scale of the lab's own formula, as a row of LAB_SCALES has it.
 */

struct ramp {
    double floor, target;
};

struct scale {
    int bits, alignment;
    double gate; /* the utilization below which speed earns nothing */
    struct ramp utilization, speed, cost_speed;
};

/* The row for this build. A table of one row serves every build. */
const struct scale *current_scale(void);

/* What the lab's own formula would give on another scale, with a logarithmic ramp for speed. */
struct scores score_on_scale(const struct measurements *measurements, const struct scale *scale);

/* The course's scores for one trace that passed, with that multiple of libc's speed. */
struct scores score_figures(double utilization, double speed);

#endif
