/*
 * Proposes a scale for the course's traces, from files that have just been graded on them. On a
 * class of students' files and the lab's own suite, this gives about the default scale.
 */
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "driver/report.h"
#include "grader/grader.h"

/* Fewer files than this are taken for the staff's solutions, whose best should earn full points. */
enum { MIN_CLASS_SIZE = 8 };

/* A class's ninth decile is left this short of the target, so that the best still differ. */
#define UTILIZATION_HEADROOM 0.03
#define UTILIZATION_RANGE 0.35
#define GATE_MARGIN 0.05

/* Shares of the median speed. The staff's solutions are faster than most students' files. */
#define CLASS_SPEED_SHARE 0.75
#define STAFF_SPEED_SHARE 0.4
#define SPEED_RANGE 8

enum figure {
    FIGURE_UTILIZATION,
    FIGURE_SPEED,
    FIGURE_OLD_INDEX,
    FIGURE_NEW_INDEX,
    FIGURE_OLD_GRADE,
    FIGURE_NEW_GRADE,
    FIGURE_COUNT
};

/* The files that pass every trace. Each figure is sorted by itself. */
struct sample {
    struct measurements *files;
    size_t count;
    double *figures[FIGURE_COUNT];
};

static bool has_an_index(const struct candidate *candidate)
{
    return candidate && candidate->was_run && isfinite(candidate->scores.grade) &&
           (!candidate->scores.index_note || candidate->scores.is_gated) &&
           isfinite(scored_speed(&candidate->scores));
}

static struct sample take_sample(const struct class *class)
{
    struct sample sample = {.files = must_calloc(class->count, sizeof *sample.files)};
    for (size_t i = 0; i < class->count; i++) {
        const struct candidate *counted = class->records[i]->counted;
        if (has_an_index(counted) && counted->owner == class->records[i])
            sample.count += parse_measurements(fields_get(&counted->stored, "measurements"),
                                               &sample.files[sample.count]);
    }
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        sample.figures[figure] = must_calloc(class->count, sizeof(double));
    return sample;
}

static void sample_free(struct sample *sample)
{
    for (size_t i = 0; i < sample->count; i++)
        measurements_free(&sample->files[i]);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        free(sample->figures[figure]);
    free(sample->files);
}

/* Without a scale, the new figures are the old ones. */
static void score_sample(struct sample *sample, const struct scale *scale)
{
    for (size_t i = 0; i < sample->count; i++) {
        struct scores old = score_measurements(&sample->files[i]);
        struct scores proposed = scale ? score_on_scale(&sample->files[i], scale) : old;
        sample->figures[FIGURE_UTILIZATION][i] = proposed.utilization;
        sample->figures[FIGURE_SPEED][i] = scored_speed(&proposed);
        sample->figures[FIGURE_OLD_INDEX][i] = old.index;
        sample->figures[FIGURE_NEW_INDEX][i] = proposed.index;
        sample->figures[FIGURE_OLD_GRADE][i] = old.grade;
        sample->figures[FIGURE_NEW_GRADE][i] = proposed.grade;
    }
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        sort_numbers(sample->figures[figure], sample->count);
}

static double quantile(const struct sample *sample, enum figure figure, double share)
{
    return sample->figures[figure][lround(share * (double)(sample->count - 1))];
}

static double whole_percent_below(double fraction)
{
    return floor(100 * fraction) / 100;
}

static double two_digits_of(double number)
{
    double unit = pow(10, floor(log10(number)) - 1);
    return round(number / unit) * unit;
}

static double target_utilization(const struct sample *sample, const struct suite *suite)
{
    double best = quantile(sample, FIGURE_UTILIZATION, 1);
    if (sample->count < MIN_CLASS_SIZE)
        return best;
    double reachable = fmax(best, utilization_with_headers(suite->traces, suite->count));
    return fmin(quantile(sample, FIGURE_UTILIZATION, 0.9) + UTILIZATION_HEADROOM, reachable);
}

/* The gate must keep the points for speed from an allocator that never reuses memory. */
static struct scale fit_scale(const struct sample *sample, const struct suite *suite)
{
    double target = whole_percent_below(target_utilization(sample, suite));
    double wasteful = utilization_without_reuse(suite->traces, suite->count);
    double gate =
        fmax(target - UTILIZATION_RANGE - GATE_MARGIN, whole_percent_below(wasteful + GATE_MARGIN));
    double share = sample->count < MIN_CLASS_SIZE ? STAFF_SPEED_SHARE : CLASS_SPEED_SHARE;
    double speed = two_digits_of(share * quantile(sample, FIGURE_SPEED, 0.5));
    struct ramp speeds = {two_digits_of(speed / SPEED_RANGE), speed};

    return (struct scale){
        .bits = CHAR_BIT * sizeof(void *),
        .alignment = MM_ALIGNMENT,
        .gate = gate,
        .utilization = {gate + GATE_MARGIN, target},
        .speed = speeds,
        .cost_speed = speeds,
    };
}

static void print_spread(FILE *out, const struct sample *sample)
{
    static const struct {
        const char *name, *unit;
        double factor;
        int decimals;
    } rows[FIGURE_COUNT] = {
        [FIGURE_UTILIZATION] = {"utilization", "%", 100, 1},
        [FIGURE_SPEED] = {"speed", "x", 1, 2},
        [FIGURE_OLD_INDEX] = {"index now", "", 1, 0},
        [FIGURE_NEW_INDEX] = {"index proposed", "", 1, 0},
        [FIGURE_OLD_GRADE] = {"grade now", "", 1, 0},
        [FIGURE_NEW_GRADE] = {"grade proposed", "", 1, 0},
    };
    static const char *const quartiles[] = {"lowest", "quarter", "median", "3 quarters", "highest"};
    struct table table = {0};

    table_row(&table, "");
    for (size_t i = 0; i < COUNT_OF(quartiles); i++)
        table_cell(&table, "%s", quartiles[i]);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        table_row(&table, rows[figure].name);
        for (size_t i = 0; i < COUNT_OF(quartiles); i++)
            table_number(&table, rows[figure].factor * quantile(sample, figure, (double)i / 4),
                         rows[figure].decimals, rows[figure].unit);
    }
    table_print(out, &table, &(struct text_style){0});
}

static void print_scale(FILE *out, const struct scale *scale)
{
    fprintf(out,
            "\nTo use it, put these lines in your config.h, in place of any that set the same:\n\n"
            "%s#define LAB_SPEED_LOGARITHMIC 1\n"
            "#define LAB_SCALES {{%d, %d, %.2f, {%.2f, %.2f}, {%g, %g}, {%g, %g}}}\n",
            scoring_policy()->formula ? "#define LAB_FORMULA 0\n" : "", scale->bits,
            scale->alignment, scale->gate, scale->utilization.floor, scale->utilization.target,
            scale->speed.floor, scale->speed.target, scale->cost_speed.floor,
            scale->cost_speed.target);
}

static bool propose_scale(FILE *out, struct sample *sample, const struct suite *suite)
{
    score_sample(sample, NULL);
    struct scale scale = fit_scale(sample, suite);
    if (scale.utilization.floor >= scale.utilization.target) {
        warning(
            "no scale fits: on these traces, the files do little better than one that never "
            "reuses memory. Use better files, or traces that free more");
        return false;
    }
    score_sample(sample, &scale);
    fprintf(out, "\nA scale for these traces, fitted to the %zu file%s that passed them all.\n%s\n",
            sample->count, plural(sample->count),
            sample->count < MIN_CLASS_SIZE
                ? "So few are taken to be your own solutions: the best earns full points.\n"
                : "");
    print_spread(out, sample);
    print_scale(out, &scale);
    return true;
}

bool calibrate(FILE *out, const struct class *class, const struct suite *suite)
{
    struct sample sample = take_sample(class);
    if (sample.count == 0)
        warning("no scale fits: no file of a student's own passed every trace");
    bool proposed = sample.count > 0 && propose_scale(out, &sample, suite);
    sample_free(&sample);
    return proposed;
}
