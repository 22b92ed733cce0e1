/*
 * Estimates the points that mending each flaw would gain, and words the few that matter most.
 */
#include "analysis/advice/advice.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/analysis.h"
#include "driver/score.h"
#include "util/util.h"

/* A trace has shown its character by then, and the model's time stays a small part of a run. */
enum { MODELLED_REQUESTS = 20000 };

/* About what real solutions with no long search reach, as a multiple of the C library's speed. */
#define USUAL_SPEED 0.45

static const struct {
    const char *name, *advice;
} flaws[FLAW_COUNT] = {
    [FLAW_NO_REUSE] = {"reuse", "Look for a free block before you grow the heap."},
    [FLAW_NO_SPLIT] = {"split", "Split a free block that is larger than the request."},
    [FLAW_NO_MERGE] = {"merge", "Merge a freed block with its free neighbours."},
    [FLAW_NO_FORWARD_MERGE] = {"merge-next", "Merge a freed block with a free block after it."},
    [FLAW_NO_BACKWARD_MERGE] = {"merge-previous",
                                "Merge a freed block with a free block before it."},
    [FLAW_LOOSE_FIT] = {"fit", "Prefer the free block that fits best."},
    [FLAW_OVERGROWTH] = {"growth", "Ask mem_sbrk for no more than you need."},
    [FLAW_LARGE_CHUNK] = {"chunk", "Grow the heap in smaller steps."},
    [FLAW_NO_SHORTFALL] = {"shortfall", "Grow the heap only by what its last free block lacks."},
    [FLAW_REALLOC_MOVES] = {"realloc", "Let realloc resize a block where it is."},
    [FLAW_ROUNDING] = {"rounding", "Round sizes up only as far as alignment needs."},
    [FLAW_LARGE_TAGS] = {"tags", "Make tags smaller: a block in use needs only a header."},
    [FLAW_LARGE_MIN_BLOCK] = {"min-block", "Make the smallest block smaller."},
    [FLAW_SEARCHES_ALL_BLOCKS] = {"search-all", "Keep a list of the free blocks, and search that."},
    [FLAW_SEARCHES_ALL_SIZES] = {"search-list",
                                 "Keep a separate free list for each range of sizes."},
    [FLAW_SEARCHES_WHOLE_CLASS] = {"search-class",
                                   "After a few misfits, go on to a list of larger blocks."},
    [FLAW_FREE_SEARCHES] = {"search-free", "Put a freed block on its list without a search."},
};

static struct behaviour without(struct behaviour behaviour, enum flaw flaw)
{
    struct behaviour good = good_behaviour();
    behaviour.reuses |= flaw == FLAW_NO_REUSE;
    behaviour.splits |= flaw == FLAW_NO_SPLIT || flaw == FLAW_NO_REUSE;
    behaviour.merges_forward |= flaw == FLAW_NO_MERGE || flaw == FLAW_NO_FORWARD_MERGE;
    behaviour.merges_backward |= flaw == FLAW_NO_MERGE || flaw == FLAW_NO_BACKWARD_MERGE;
    behaviour.takes_newest_fit &= flaw != FLAW_LOOSE_FIT;
    behaviour.grows_by_shortfall |= flaw == FLAW_NO_SHORTFALL;
    behaviour.resizes_in_place |= flaw == FLAW_REALLOC_MOVES;
    behaviour.rounds_to_powers &= flaw != FLAW_ROUNDING;
    if (flaw == FLAW_OVERGROWTH)
        behaviour.growth_factor = 1;
    if (flaw == FLAW_LARGE_CHUNK)
        behaviour.min_growth = behaviour.first_heap = 0;
    if (flaw == FLAW_LARGE_TAGS)
        behaviour.tag_bytes = behaviour.tag_bytes > 2 * good.tag_bytes ? 8 : good.tag_bytes;
    if (flaw == FLAW_LARGE_MIN_BLOCK)
        behaviour.min_block = good.min_block;
    return behaviour;
}

/* Each of these is part of a larger flaw, if that was seen too. */
static bool is_covered(const struct observations *seen, enum flaw flaw)
{
    return (flaw == FLAW_NO_SPLIT && seen->flaws[FLAW_NO_REUSE].evidence) ||
           (flaw == FLAW_NO_BACKWARD_MERGE && seen->flaws[FLAW_NO_MERGE].evidence);
}

struct estimator {
    const struct result *result;
    const struct observations *seen;
    double *modelled; /* each trace's utilization, as the model has it for this behaviour */
};

static double model_trace(const struct result *result, size_t i, const struct behaviour *behaviour)
{
    const struct trace_result *trace = &result->traces[i];
    return counts_towards(result, trace, WEIGHT_UTILIZATION)
               ? model_utilization(behaviour, trace->trace, MODELLED_REQUESTS)
               : NAN;
}

/*
 * What the model misses carries over to the mended allocator. But where the flaw explains much of
 * the waste, the rest is likely its doing too, later in the trace than the model went.
 */
static void mend_space(const struct estimator *estimator, enum flaw flaw,
                       struct measurements *mended)
{
    struct behaviour better = without(estimator->seen->behaviour, flaw);
    for (size_t i = 0; i < mended->trace_count; i++) {
        double before = estimator->modelled[i], after = model_trace(estimator->result, i, &better);
        double missed = before - estimator->result->traces[i].utilization;
        double utilization = after - missed * pow(fmin(before / after, 1), 3);
        if (utilization > 0)
            mended->traces[i].heap_bytes = mended->traces[i].peak_bytes / fmin(utilization, 1);
    }
}

/* Its speed on the traces where it searches least. */
static double unhindered_speed(const struct measurements *measurements)
{
    double *speeds = must_calloc(measurements->trace_count, sizeof *speeds);
    size_t count = 0;
    for (size_t i = 0; i < measurements->trace_count; i++) {
        const struct trace_measurements *trace = &measurements->traces[i];
        if (trace_counts(measurements, i, WEIGHT_SPEED) && trace->seconds > 0)
            speeds[count++] = trace->libc_seconds / trace->seconds;
    }
    sort_numbers(speeds, count);
    double speed = speeds[count / 2];
    free(speeds);
    return fmax(speed, USUAL_SPEED);
}

/* Shares of the way to that speed, as a factor, since one search may well uncover the next. */
static void mend_speed(enum flaw flaw, struct measurements *mended)
{
    double share = flaw == FLAW_SEARCHES_WHOLE_CLASS ? 0.9 : 0.8;
    double target = unhindered_speed(mended);
    for (size_t i = 0; i < mended->trace_count; i++) {
        struct trace_measurements *trace = &mended->traces[i];
        double factor = pow(target * trace->seconds / trace->libc_seconds, share);
        if (factor > 1) {
            trace->seconds /= factor;
            trace->cost_speed *= factor;
        }
    }
}

static struct finding estimate(const struct estimator *estimator, enum flaw flaw)
{
    struct measurements mended = measurements_of(estimator->result);
    if (flaw < FIRST_SPEED_FLAW)
        mend_space(estimator, flaw, &mended);
    else
        mend_speed(flaw, &mended);
    struct scores scores = score_measurements(&mended);
    measurements_free(&mended);

    /* Until it reuses memory, nothing shows how well it will search and merge. */
    double share = flaw == FLAW_NO_REUSE ? 0.75 : 1;
    return (struct finding){
        .kind = flaws[flaw].name,
        .advice = flaws[flaw].advice,
        .points = share * (scores.index - estimator->result->scores.index),
        .utilization = scores.utilization - estimator->result->scores.utilization,
    };
}

/* Far below the scale, a large step earns no points yet, and is still the one to take. */
static double worth(const struct finding *finding)
{
    enum { POINTS_FOR_ALL_UTILIZATION = 20 };
    return fmax(finding->points, POINTS_FOR_ALL_UTILIZATION * finding->utilization);
}

/* NULL if it cannot be saved, which is no reason to hold the advice back. */
static char *save_example(const struct run *run, enum flaw flaw, const struct observation *seen)
{
    const char *folder = run->settings.advice_folder;
    char *path = must_format("%s/%s.rep", folder, flaws[flaw].name);
    if (make_folders(folder) && trace_save(path, &seen->trace, DIALECT_HEADERLESS, seen->evidence))
        return path;
    free(path);
    return NULL;
}

static void choose_findings(const struct run *run, const struct estimator *estimator,
                            struct result *result)
{
    struct finding all[FLAW_COUNT] = {{0}};
    for (int flaw = 0; flaw < FLAW_COUNT; flaw++)
        if (estimator->seen->flaws[flaw].evidence && !is_covered(estimator->seen, flaw))
            all[flaw] = estimate(estimator, flaw);

    while (result->finding_count < COUNT_OF(result->findings)) {
        int best = 0;
        for (int flaw = 1; flaw < FLAW_COUNT; flaw++)
            best = worth(&all[flaw]) > worth(&all[best]) ? flaw : best;
        if (!(worth(&all[best]) >= 1))
            break;
        all[best].evidence = must_copy(estimator->seen->flaws[best].evidence);
        all[best].example = save_example(run, best, &estimator->seen->flaws[best]);
        result->findings[result->finding_count++] = all[best];
        all[best] = (struct finding){0};
    }
}

static void print_finding(FILE *out, const struct finding *finding, const char *driver)
{
    enum { COLUMNS = 80 };
    uint64_t points = (uint64_t)fmax(round(finding->points), 0);
    if (points > 0)
        fprintf(out, "\nAbout %u point%s: %s\n", (unsigned)points, plural(points), finding->advice);
    else
        fprintf(out, "\nNo points yet: %s\n", finding->advice);
    print_wrapped(out, "  ", finding->evidence, COLUMNS);
    if (finding->example)
        fprintf(out, "  See it: %s --story %s\n", driver, finding->example);
}

static char *word_findings(const struct run *run, const struct result *result)
{
    struct text_stream text;
    FILE *out = text_open(&text);
    for (size_t i = 0; i < result->finding_count; i++)
        print_finding(out, &result->findings[i], run->settings.driver);
    return text_close(&text);
}

static bool lacks_points(const struct result *result, int part)
{
    return result->scores.index_parts[part].possible - result->scores.index_parts[part].earned >= 1;
}

static bool has_realloc(const struct result *result)
{
    for (size_t i = 0; i < result->trace_count; i++)
        if (has_reallocs(result->traces[i].trace))
            return true;
    return false;
}

void advise(struct run *run, struct result *result)
{
    const struct scores *scores = &result->scores;
    if (!result->timed || isnan(scores->index) || scores->traces_passed < scores->traces_run ||
        (scores->index_note && !scores->is_gated))
        return;

    struct observations seen = {0};
    struct estimator estimator = {result, &seen, must_calloc(result->trace_count, sizeof(double))};
    if (lacks_points(result, INDEX_UTILIZATION)) {
        observe_space(run, has_realloc(result), &seen);
        for (size_t i = 0; i < result->trace_count; i++)
            estimator.modelled[i] = model_trace(result, i, &seen.behaviour);
    }
    if (lacks_points(result, INDEX_SPEED) && !scores->is_gated)
        observe_searches(run, &seen);
    choose_findings(run, &estimator, result);
    if (result->finding_count > 0)
        result->advice = word_findings(run, result);
    free(estimator.modelled);
    observations_free(&seen);
}

double good_utilization(const struct trace *trace)
{
    struct behaviour good = good_behaviour();
    return model_utilization(&good, trace, trace->count);
}
