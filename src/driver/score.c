/*
 * The formulas: from measurements to points, and the words that state each to a student.
 * To add one, write a function like formula_2015 and name it in course_formula.
 */
#include "driver/score.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "config.h"
#include "driver/result.h"
#include "editions/edition.h"
#include "mm.h"
#include "util/util.h"

enum measure { UTILIZATION, TIMED_SPEED, COUNTED_SPEED, THROUGHPUT, AGAINST_REFERENCE };

/* A part of an index: no points at the floor, and all of them at the target. */
struct term {
    enum measure measure;
    double points, floor, target;
    bool logarithmic;
};

#define TERM(measure, ...)                                                                         \
    {                                                                                              \
        measure, __VA_ARGS__, false                                                                \
    }

struct formula {
    struct term index[INDEX_PART_COUNT];
    struct term checkpoint[INDEX_PART_COUNT]; /* without these, it is passed or failed */
    double gate;                              /* below this utilization, speed earns nothing */
    bool ignores_weights;
    bool ignores_short_times; /* in which a trace of any length would weigh as much as the rest */
    bool fines_static_data;   /* by the byte. Otherwise the excess counts as heap */
    void (*grade)(const struct measurements *, struct scores *);
};

/* Adds to a part's wording. */
PRINTF_LIKE(2, 3) static void describe(struct part *part, const char *format, ...)
{
    size_t length = strlen(part->policy);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(part->policy + length, sizeof part->policy - length, format, arguments);
    va_end(arguments);
}

/* Gives a part `share` of its points, within 0 and 1. A share of NAN, as 0/0, earns none. */
static struct part *award(struct part *part, double possible, double share)
{
    part->possible = possible;
    part->earned = share > 0 ? possible * fmin(share, 1) : 0;
    return part;
}

static struct part *deduct(struct part *part, bool applies, double points)
{
    part->earned = applies ? 0 - points : 0;
    return part;
}

/*
 * Each formula's grade.
 */

static void grade_traces(struct scores *scores, double possible)
{
    double share = (double)scores->traces_passed / scores->traces_run;
    describe(award(&scores->grade_parts[GRADE_TRACES], possible, share),
             "The share of the traces that you pass.");
}

static void grade_index(struct scores *scores, double possible)
{
    double share = scores->index / scores->index_possible;
    describe(award(&scores->grade_parts[GRADE_INDEX], possible, share),
             "In proportion to the index.");
}

static void grade_checker(const struct measurements *m, struct part *part, double possible)
{
    double credit = m->caught + LAB_CHECKER_CRASH_CREDIT * m->crashed;
    describe(award(part, possible, credit / (LAB_CHECKER_TARGET * m->planted)),
             "The driver damages your heap, one word at a time. Reporting %g%% of the damage earns "
             "full points.",
             100.0 * LAB_CHECKER_TARGET);
    if (LAB_CHECKER_CRASH_CREDIT > 0)
        describe(part, " A crash earns %g%% of what a report does.",
                 100.0 * LAB_CHECKER_CRASH_CREDIT);
}

static void deduct_for_rule(const struct measurements *m, struct scores *scores, enum rule rule,
                            double points)
{
    if (points > 0)
        describe(deduct(&scores->deductions[rule], m->broken[rule], points), "You lose %g point%s.",
                 points, points == 1 ? "" : "s");
}

static void grade_own(const struct measurements *m, struct scores *scores)
{
    double checker = edition_of(MM_EDITION)->has_checker ? LAB_CHECKER_POINTS : 0;

    grade_traces(scores, LAB_TRACE_POINTS);
    grade_index(scores, LAB_INDEX_POINTS + LAB_CHECKER_POINTS - checker);
    grade_checker(m, &scores->grade_parts[GRADE_CHECKER], checker);
    describe(award(&scores->grade_parts[GRADE_CONTRACT], LAB_CONTRACT_POINTS,
                   m->probes_passed / m->probes_run),
             "The share that you pass of a few tests of the contract's corners, such as a size "
             "that overflows and a heap that has run out.");

    if (edition_of(MM_EDITION)->forbids_warnings)
        deduct_for_rule(m, scores, RULE_WARNINGS, LAB_WARNING_PENALTY);
    deduct_for_rule(m, scores, RULE_STATIC_DATA, LAB_STATIC_DATA_PENALTY);
    struct part *static_data = &scores->deductions[RULE_STATIC_DATA];
    describe(static_data, "%sBytes over %d count as heap.", *static_data->policy ? " " : "",
             LAB_STATIC_DATA_BYTES);
}

/* The old lab gave another 10 points by hand, for style. */
static void grade_2002(const struct measurements *m, struct scores *scores)
{
    enum { TRACE_POINTS = 20, INDEX_POINTS = 35, BONUS_PERCENT = 5 };
    double share = scores->index / scores->index_possible + BONUS_PERCENT / 100.0;
    (void)m;

    grade_traces(scores, TRACE_POINTS);
    describe(award(&scores->grade_parts[GRADE_INDEX], INDEX_POINTS, share),
             "In proportion to the index plus %d, so an index of %d earns them all.", BONUS_PERCENT,
             100 - BONUS_PERCENT);
}

static void grade_2015(const struct measurements *m, struct scores *scores)
{
    enum { MIN_INDEX = 50 };
    struct part *part = &scores->grade_parts[GRADE_INDEX];
    (void)m;

    grade_index(scores, 100);
    describe(part, " An index below %d earns nothing.", MIN_INDEX);
    if (round(scores->index) < MIN_INDEX)
        part->earned = 0;
}

static void grade_2017(const struct measurements *m, struct scores *scores)
{
    enum { HUGE_PENALTY = 30, BYTES_A_POINT = 8, MAX_STATIC_PENALTY = 20 };
    double excess = m->static_bytes - LAB_STATIC_DATA_BYTES;

    grade_index(scores, 100);
    describe(deduct(&scores->deductions[RULE_STATIC_DATA], excess > 0,
                    fmin(excess / BYTES_A_POINT, MAX_STATIC_PENALTY)),
             "You lose a point for every %d bytes over %d, up to %d points.", BYTES_A_POINT,
             LAB_STATIC_DATA_BYTES, MAX_STATIC_PENALTY);
    if (sizeof(void *) == sizeof(uint64_t))
        describe(deduct(&scores->deductions[DEDUCTION_HUGE], m->failed_huge, HUGE_PENALTY),
                 "You lose %d points.", HUGE_PENALTY);
}

/*
 * The formulas.
 */

const struct scale *current_scale(void)
{
    static const struct scale scales[] = LAB_SCALES;
    int bits = (int)sizeof(void *) * CHAR_BIT;
    for (size_t i = 0; i < COUNT_OF(scales); i++)
        if (COUNT_OF(scales) == 1 ||
            (scales[i].bits == bits && scales[i].alignment == MM_ALIGNMENT))
            return &scales[i];
    fatal("config.h has no scale for %d bits and an alignment of %d", bits, MM_ALIGNMENT);
}

static struct formula own_formula(const struct scale *scale, bool logarithmic)
{
    struct ramp speed = LAB_SPEED_BY_COST ? scale->cost_speed : scale->speed;
    if (logarithmic && speed.floor <= 0)
        fatal("with LAB_SPEED_LOGARITHMIC, the floor for speed in LAB_SCALES must be above 0");
    return (struct formula){
        .index = {TERM(UTILIZATION, LAB_UTIL_POINTS, scale->utilization.floor,
                       scale->utilization.target),
                  {LAB_SPEED_BY_COST ? COUNTED_SPEED : TIMED_SPEED, LAB_SPEED_POINTS, speed.floor,
                   speed.target, logarithmic}},
        .gate = scale->gate,
        .ignores_short_times = true,
        .grade = grade_own,
    };
}

static const struct formula formula_2002 = {
    .index = {TERM(UTILIZATION, LAB_CLASSIC_UTIL_POINTS, 0, 1),
              TERM(THROUGHPUT, LAB_CLASSIC_SPEED_POINTS, 0, LAB_CLASSIC_OPS_PER_SECOND / 1000.0)},
    .ignores_weights = true,
    .grade = grade_2002,
};

static const struct formula formula_2015 = {
    .index = {TERM(UTILIZATION, LAB_2015_UTILIZATION), TERM(THROUGHPUT, LAB_2015_SPEED)},
    .grade = grade_2015,
};

static const struct formula formula_2017 = {
    .index = {TERM(UTILIZATION, LAB_2017_UTILIZATION), TERM(AGAINST_REFERENCE, LAB_2017_SPEED)},
    .checkpoint = {TERM(UTILIZATION, LAB_2017_CHECKPOINT_UTILIZATION),
                   TERM(AGAINST_REFERENCE, LAB_2017_CHECKPOINT_SPEED)},
    .fines_static_data = true,
    .grade = grade_2017,
};

static struct formula course_formula(void)
{
    switch (LAB_FORMULA) {
    case 0:
        return own_formula(current_scale(), LAB_SPEED_LOGARITHMIC);
    case 2002:
        return formula_2002;
    case 2015:
        return formula_2015;
    case 2017:
        return formula_2017;
    default:
        fatal("there is no formula %d: choose 2002, 2015, 2017, or 0 for the lab's own",
              LAB_FORMULA);
    }
}

/*
 * Means over the traces.
 */

/* How strong a trace's claim is to count towards a score. */
static int priority(const struct formula *formula, const struct trace_measurements *trace,
                    enum weight score)
{
    enum { SKIPPED, UNWEIGHTED, TOO_SHORT, WEIGHTED };
    if (trace->skipped)
        return SKIPPED;
    if (trace->weight != WEIGHT_BOTH && trace->weight != score && !formula->ignores_weights)
        return UNWEIGHTED;
    bool is_short = score == WEIGHT_SPEED && trace->too_short_to_time;
    return is_short && formula->ignores_short_times ? TOO_SHORT : WEIGHTED;
}

/* Those with the strongest claim count, so a run of unweighted traces still has a score. */
static bool counts_in(const struct formula *formula, const struct measurements *m, size_t trace,
                      enum weight score)
{
    int own = priority(formula, &m->traces[trace], score);
    for (size_t i = 0; i < m->trace_count; i++)
        if (priority(formula, &m->traces[i], score) > own)
            return false;
    return !m->traces[trace].skipped;
}

static double utilization_in(const struct formula *formula, const struct measurements *m,
                             size_t trace)
{
    double used = m->traces[trace].heap_bytes;
    if (!m->traces[trace].passed)
        return NAN;
    if (m->graded && !formula->fines_static_data)
        used += fmax(0, m->static_bytes - LAB_STATIC_DATA_BYTES);
    return used > 0 ? m->traces[trace].peak_bytes / used : 1;
}

struct mean {
    double sum, count;
};

static void add(struct mean *mean, double value)
{
    if (isnan(value))
        return;
    mean->sum += value;
    mean->count++;
}

static double mean_of(struct mean mean)
{
    return mean.count > 0 ? mean.sum / mean.count : NAN;
}

static void average_utilization(const struct formula *formula, const struct measurements *m,
                                struct scores *scores)
{
    struct mean mean = {0};
    for (size_t i = 0; i < m->trace_count; i++)
        if (counts_in(formula, m, i, WEIGHT_UTILIZATION))
            add(&mean, utilization_in(formula, m, i));
    scores->utilization = mean_of(mean);
}

static void average_speed(const struct formula *formula, const struct measurements *m,
                          struct scores *scores)
{
    struct mean measured = {0}, counted = {0}, variance = {0};
    struct mean requests = {0}, seconds = {0}, libc_seconds = {0};
    struct mean request_seconds = {0}, libc_request_seconds = {0};

    for (size_t i = 0; i < m->trace_count; i++) {
        const struct trace_measurements *trace = &m->traces[i];
        if (!trace->passed || !counts_in(formula, m, i, WEIGHT_SPEED))
            continue;
        add(&measured, log(trace->libc_seconds / trace->seconds));
        add(&counted, log(trace->cost_speed));
        add(&variance, trace->uncertainty * trace->uncertainty);
        add(&requests, trace->requests);
        add(&seconds, trace->seconds);
        add(&libc_seconds, trace->libc_seconds);
        add(&request_seconds, trace->seconds / trace->requests);
        add(&libc_request_seconds, trace->libc_seconds / trace->requests);
    }
    scores->speed = exp(mean_of(measured));
    scores->cost_speed = exp(mean_of(counted));
    scores->speed_uncertainty = sqrt(mean_of(variance) / variance.count);
    scores->kops = mean_of(requests) / mean_of(seconds) / 1000;
    scores->libc_kops = mean_of(requests) / mean_of(libc_seconds) / 1000;
    scores->harmonic_kops = 1 / mean_of(request_seconds) / 1000;
    scores->libc_harmonic_kops = 1 / mean_of(libc_request_seconds) / 1000;
}

/*
 * The index.
 */

static const struct {
    const char *key, *name, *meaning;
    double factor; /* from a value to the number that is shown */
    int decimals;
    const char *unit;
} measures[] = {
    [UTILIZATION] = {"util_points", "Utilization",
                     "The most payload in use at once over the heap's final size, averaged over "
                     "the traces.",
                     100, 1, "%"},
    [TIMED_SPEED] = {"speed_points", "Speed",
                     "Your speed over that of the C library's malloc, as a geometric mean over the "
                     "traces.",
                     1, 2, "x libc"},
    [COUNTED_SPEED] = {"speed_points", "Counted speed",
                       "Your speed over the C library's, worked out from the work that --cost "
                       "counts and not from a clock.",
                       1, 2, "x libc"},
    [THROUGHPUT] = {"speed_points", "Throughput",
                    "Thousands of requests a second (Kops), over all the traces together.", 1, 0,
                    " Kops"},
    [AGAINST_REFERENCE] = {"speed_points", "Throughput",
                           "The harmonic mean of your requests a second, over a reference "
                           "allocator's.",
                           1, 2, "x reference"},
};

static double reference_kops(const struct scores *scores)
{
    /* Files that earned full points for speed in that lab reach a little more than this. */
    const double share_of_libc = 0.3;
    return LAB_2017_REFERENCE_KOPS > 0 ? LAB_2017_REFERENCE_KOPS
                                       : share_of_libc * scores->libc_harmonic_kops;
}

static double value_of(enum measure measure, const struct scores *scores)
{
    const double values[] = {
        [UTILIZATION] = scores->utilization,
        [TIMED_SPEED] = scores->speed,
        [COUNTED_SPEED] = scores->cost_speed,
        [THROUGHPUT] = scores->kops,
        [AGAINST_REFERENCE] = scores->harmonic_kops / reference_kops(scores),
    };
    return values[measure];
}

static struct short_text value_text(enum measure measure, double value)
{
    struct short_text text = {""};
    if (!isnan(value))
        snprintf(text.text, sizeof text.text, "%.*f%s", measures[measure].decimals,
                 value * measures[measure].factor, measures[measure].unit);
    return text;
}

/* From 0 at the floor to 1 at the target. NAN stays NAN. */
static double ramp_share(struct term term, double value)
{
    if (value >= term.target)
        return 1;
    if (value <= term.floor)
        return 0;
    return term.logarithmic ? log(value / term.floor) / log(term.target / term.floor)
                            : (value - term.floor) / (term.target - term.floor);
}

static struct part score_term(struct term term, const struct scores *scores)
{
    double value = value_of(term.measure, scores);
    bool is_exact = term.measure == UTILIZATION || term.measure == COUNTED_SPEED;
    struct part part = {
        .key = measures[term.measure].key,
        .name = measures[term.measure].name,
        .earned = term.points * ramp_share(term, value),
        .possible = term.points,
        .value = value,
        .target_value = term.target,
        .uncertainty = is_exact ? NAN : scores->speed_uncertainty,
    };
    memcpy(part.measured, value_text(term.measure, value).text, sizeof part.measured);
    memcpy(part.target, value_text(term.measure, term.target).text, sizeof part.target);
    describe(&part, "%s Points rise %s from none at %s to all at %s.",
             measures[term.measure].meaning,
             term.logarithmic ? "by the same amount with each doubling," : "in a straight line,",
             value_text(term.measure, term.floor).text, part.target);
    return part;
}

static const char *reason_for_no_index(const struct measurements *m, const struct scores *scores)
{
    if (scores->traces_passed < scores->traces_run)
        return "the index is 0 until every trace passes";
    if (m->graded && m->broken[RULE_FOREIGN_MEMORY])
        return "the index is 0 for taking memory from anywhere but mem_sbrk";
    if (m->graded && m->broken[RULE_DRIVER_CALL])
        return "the index is 0 for calling the driver's side of memlib";
    return NULL;
}

static void apply_gate(double gate, struct scores *scores)
{
    struct part *speed = &scores->index_parts[INDEX_SPEED];
    if (gate > 0)
        describe(speed, " There are none while utilization is below %g%%.", 100 * gate);
    if (scores->utilization < gate && !isnan(speed->earned) && !scores->index_note) {
        speed->earned = 0;
        scores->is_gated = true;
        scores->index_note = "speed earns no points while utilization is this low";
    }
}

static struct scores score_index(const struct formula *formula, const struct measurements *m)
{
    struct scores scores = {.formula = LAB_FORMULA};
    for (size_t i = 0; i < m->trace_count; i++) {
        scores.traces_run += !m->traces[i].skipped;
        scores.traces_passed += m->traces[i].passed;
    }
    average_utilization(formula, m, &scores);
    average_speed(formula, m, &scores);

    scores.index_note = reason_for_no_index(m, &scores);
    for (int i = 0; i < INDEX_PART_COUNT; i++) {
        scores.index_parts[i] = score_term(formula->index[i], &scores);
        if (scores.index_note)
            scores.index_parts[i].earned = 0;
    }
    apply_gate(formula->gate, &scores);
    for (int i = 0; i < INDEX_PART_COUNT; i++) {
        scores.index += scores.index_parts[i].earned;
        scores.index_possible += scores.index_parts[i].possible;
    }
    return scores;
}

/*
 * The checkpoint and the grade.
 */

static double to_one_decimal(double points)
{
    return points > 0 ? round(points * 10) / 10 : 0;
}

static double total_deducted(const struct scores *scores)
{
    double total = 0;
    for (int i = 0; i < DEDUCTION_COUNT; i++)
        total -= scores->deductions[i].earned;
    return total;
}

static void score_checkpoint(const struct formula *formula, const struct measurements *m,
                             struct scores *scores)
{
    struct part *part = &scores->checkpoint_part;
    *part = (struct part){.key = "checkpoint", .name = "Checkpoint score", .possible = 100};

    if (formula->checkpoint[0].points == 0) {
        part->earned = round(scores->index) >= LAB_CHECKPOINT_INDEX ? part->possible : 0;
        describe(part, "You pass it by passing every trace with an index of %g or more.",
                 (double)LAB_CHECKPOINT_INDEX);
    } else {
        part->earned = -total_deducted(scores);
        describe(part, "It is scored like the grade, on an easier scale.");
        for (const struct term *term = formula->checkpoint;
             term < formula->checkpoint + INDEX_PART_COUNT; term++) {
            struct part scored = score_term(*term, scores);
            part->earned += scored.earned;
            describe(part, " %s earns %g points, from %s to %s.", scored.name, scored.possible,
                     value_text(term->measure, term->floor).text, scored.target);
        }
    }
    part->earned = reason_for_no_index(m, scores) ? 0 : to_one_decimal(part->earned);
    scores->checkpoint = m->unverified ? NAN : part->earned;
}

static void name_parts(struct scores *scores)
{
    static const struct part parts[GRADE_PART_COUNT] = {
        [GRADE_TRACES] = {.key = "traces", .name = "traces passed"},
        [GRADE_INDEX] = {.key = "index", .name = "perf index"},
        [GRADE_CHECKER] = {.key = "checker", .name = "heap checker"},
        [GRADE_CONTRACT] = {.key = "contract", .name = "contract"},
    };
    memcpy(scores->grade_parts, parts, sizeof parts);
    for (int rule = 0; rule < RULE_COUNT; rule++)
        scores->deductions[rule] = (struct part){.key = rule_name(rule), .name = rule_name(rule)};
    scores->deductions[DEDUCTION_HUGE] = (struct part){.key = "huge", .name = "64-bit sizes"};
    describe(&scores->deductions[RULE_FOREIGN_MEMORY], "The index is 0.");
    describe(&scores->deductions[RULE_DRIVER_CALL], "The index is 0.");
}

static void score_grade(const struct formula *formula, const struct measurements *m,
                        struct scores *scores)
{
    name_parts(scores);
    formula->grade(m, scores);
    for (int i = 0; i < DEDUCTION_COUNT && !m->graded; i++)
        scores->deductions[i].earned = 0;

    double earned = -total_deducted(scores);
    for (int i = 0; i < GRADE_PART_COUNT; i++) {
        if (!m->graded)
            scores->grade_parts[i].earned = 0;
        earned += scores->grade_parts[i].earned;
        scores->grade_possible += scores->grade_parts[i].possible;
    }
    scores->graded = m->graded;
    scores->grade = m->graded && !m->unverified ? to_one_decimal(earned) : NAN;
}

static struct scores score_by(struct formula formula, const struct measurements *measurements)
{
    struct scores scores = score_index(&formula, measurements);
    struct scores classic = score_index(&formula_2002, measurements);

    memcpy(scores.classic_parts, classic.index_parts, sizeof scores.classic_parts);
    scores.classic_index = classic.index;
    score_grade(&formula, measurements, &scores);
    score_checkpoint(&formula, measurements, &scores);
    return scores;
}

struct scores score_measurements(const struct measurements *measurements)
{
    return score_by(course_formula(), measurements);
}

struct scores score_on_scale(const struct measurements *measurements, const struct scale *scale)
{
    return score_by(own_formula(scale, true), measurements);
}

const struct scores *scoring_policy(void)
{
    static struct scores policy;
    policy = score_measurements(&(struct measurements){0});
    return &policy;
}

bool is_huge_graded(void)
{
    struct measurements failed = {.graded = true, .failed_huge = true};
    return score_measurements(&failed).deductions[DEDUCTION_HUGE].earned < 0;
}

double scored_speed(const struct scores *scores)
{
    return LAB_SPEED_BY_COST ? scores->cost_speed : scores->speed;
}

double trace_utilization(const struct measurements *measurements, size_t trace)
{
    struct formula formula = course_formula();
    return utilization_in(&formula, measurements, trace);
}

bool trace_counts(const struct measurements *measurements, size_t trace, enum weight score)
{
    struct formula formula = course_formula();
    return counts_in(&formula, measurements, trace, score);
}
