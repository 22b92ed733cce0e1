/*
 * Small experiments on the allocator, each in a fresh worker. They look only at the addresses that
 * it returns, the size of its heap and the work that it does, so they suit any design.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/advice/advice.h"
#include "config.h"
#include "mm.h"
#include "util/util.h"
#include "worker/cost.h"

/* Larger than the usual chunk of heap, and than any size that gets special treatment. */
enum { LARGE = 20000, GUARD = 12000 };

/* Two payloads with no more than this between them are neighbours. */
enum { MAX_GAP = 64 };

/* Enough to use up any spare room at the top of the heap. */
enum { MAX_PROBES = 60 };

/* A trace, and what the allocator did with it. An experiment's ids count its requests. */
struct advice_experiment {
    struct trace trace;
    uintptr_t *addresses; /* NULL if the allocator failed */
    uint64_t *heap_bytes; /* after 0, 1, 2... requests */
};

static struct builder start_trace(void)
{
    return builder_start("experiment", WEIGHT_NONE);
}

static uint32_t add_block(struct builder *builder, uint64_t size)
{
    uint32_t id = builder->trace.count;
    add_malloc(builder, id, size);
    return id;
}

/* Returns the first. */
static uint32_t add_blocks(struct builder *builder, uint64_t size, uint32_t count)
{
    uint32_t first = builder->trace.count;
    while (count-- > 0)
        add_block(builder, size);
    return first;
}

static struct worker *start_worker(struct run *run, const struct trace *trace, struct job job)
{
    struct limits limits = limits_within(&run->supervisor, ns_of(LAB_REPEAT_HANG_SECONDS));
    return worker_start_within(&run->supervisor, limits, trace, job);
}

static struct advice_experiment conduct(struct run *run, struct builder *builder)
{
    struct advice_experiment experiment = {.trace = builder_finish(builder)};
    const struct trace *trace = &experiment.trace;
    struct job job = {.level = CHECK_PLACEMENT};
    ask_for_growth(&job, trace);
    struct worker *worker = start_worker(run, trace, job);
    if (worker_do(worker, TASK_CHECK, trace->count)) {
        experiment.addresses = must_calloc(trace->count, sizeof *experiment.addresses);
        for (uint32_t i = 0; i < trace->count; i++)
            experiment.addresses[i] = (uintptr_t)worker->shared.pointers[i];
        experiment.heap_bytes = take_growth(worker, trace->count);
    }
    worker_stop(worker);
    return experiment;
}

static void experiment_free(struct advice_experiment *experiment)
{
    trace_free(&experiment->trace);
    free(experiment->addresses);
    free(experiment->heap_bytes);
}

static uint64_t growth_at(const struct advice_experiment *experiment, uint32_t request)
{
    return experiment->heap_bytes[request + 1] - experiment->heap_bytes[request];
}

/* Whether `second` comes just after `first`, which is LARGE. */
static bool follows(const struct advice_experiment *experiment, uint32_t first, uint32_t second)
{
    return experiment->addresses[second] - experiment->addresses[first] <= LARGE + MAX_GAP;
}

static bool lies_in(const struct advice_experiment *experiment, uint32_t block, uint32_t old_block)
{
    return blocks_overlap(experiment->addresses[block], experiment->trace.requests[block].size,
                          experiment->addresses[old_block],
                          experiment->trace.requests[old_block].size);
}

/* Keeps `evidence`, and the trace as far as the request `last`. */
static void note_flaw(struct observations *seen, enum flaw flaw, const struct trace *trace,
                      uint32_t last, char *evidence)
{
    struct builder builder = start_trace();
    for (uint32_t i = 0; i <= last; i++)
        add_request(&builder, &trace->requests[i]);
    seen->flaws[flaw] = (struct observation){evidence, builder_finish(&builder)};
}

/*
 * An allocator may serve a request elsewhere while it has room, as next fit does. It has passed a
 * hole over only if it grows the heap before `wanted` of the probes from `first` on lie in that
 * hole. Returns the probe that grew it, or 0.
 */
static uint32_t find_needless_growth(const struct advice_experiment *experiment, uint32_t hole,
                                     uint32_t first, unsigned wanted)
{
    for (uint32_t probe = first; experiment->addresses && probe < experiment->trace.count;
         probe++) {
        if (lies_in(experiment, probe, hole) && --wanted == 0)
            break;
        if (growth_at(experiment, probe) > 0)
            return probe;
    }
    return 0;
}

/* Whether a hole of LARGE bytes serves `wanted` requests of `size`. Frees unused `evidence`. */
static bool try_hole(struct run *run, struct observations *seen, enum flaw flaw, uint64_t size,
                     unsigned wanted, char *evidence)
{
    struct builder builder = start_trace();
    add_block(&builder, GUARD);
    uint32_t hole = add_block(&builder, LARGE);
    add_block(&builder, GUARD);
    add_free(&builder, hole);
    uint32_t first = add_blocks(&builder, size, MAX_PROBES);

    struct advice_experiment experiment = conduct(run, &builder);
    uint32_t grew = find_needless_growth(&experiment, hole, first, wanted);
    if (grew)
        note_flaw(seen, flaw, &experiment.trace, grew, evidence);
    else
        free(evidence);
    experiment_free(&experiment);
    return !grew;
}

static void observe_holes(struct run *run, struct observations *seen)
{
    enum { SMALL = LARGE / 4 };
    struct behaviour *behaviour = &seen->behaviour;
    behaviour->splits =
        try_hole(run, seen, FLAW_NO_SPLIT, SMALL, 2,
                 must_format("A free block of %d bytes did not serve two requests for %d: the heap "
                             "grew instead.",
                             LARGE, SMALL));
    behaviour->reuses =
        behaviour->splits ||
        try_hole(
            run, seen, FLAW_NO_REUSE, LARGE, 1,
            must_format("A block of %d bytes had just been freed, yet malloc(%d) grew the heap.",
                        LARGE, LARGE));
}

/* Frees two neighbours, the lower one last if `forward`, and asks for more than either holds. */
static bool merges(struct run *run, struct observations *seen, bool forward)
{
    enum { BOTH = LARGE * 3 / 2 };
    struct builder builder = start_trace();
    add_block(&builder, GUARD);
    uint32_t lower = add_block(&builder, LARGE), upper = add_block(&builder, LARGE);
    add_block(&builder, GUARD);
    add_free(&builder, forward ? upper : lower);
    add_free(&builder, forward ? lower : upper);
    uint32_t first = add_blocks(&builder, BOTH, MAX_PROBES);

    struct advice_experiment experiment = conduct(run, &builder);
    uint32_t grew = find_needless_growth(&experiment, lower, first, 1);
    bool failed = grew && follows(&experiment, lower, upper);
    if (failed)
        note_flaw(seen, forward ? FLAW_NO_FORWARD_MERGE : FLAW_NO_BACKWARD_MERGE, &experiment.trace,
                  grew,
                  must_format("A block of %d bytes was freed, then the one just %s it, yet "
                              "malloc(%d) grew the heap.",
                              LARGE, forward ? "before" : "after", BOTH));
    experiment_free(&experiment);
    return !failed;
}

static void observe_merging(struct run *run, struct observations *seen)
{
    struct behaviour *behaviour = &seen->behaviour;
    behaviour->merges_forward = merges(run, seen, true);
    behaviour->merges_backward = merges(run, seen, false);
    if (!behaviour->merges_forward && !behaviour->merges_backward) {
        seen->flaws[FLAW_NO_MERGE] = seen->flaws[FLAW_NO_FORWARD_MERGE];
        seen->flaws[FLAW_NO_FORWARD_MERGE] = (struct observation){0};
    }
}

/* The tight hole is also the lower one, since first fit in address order does about as well. */
static void observe_fit(struct run *run, struct observations *seen)
{
    enum { LOOSE = 8 * LARGE, WANTED = LARGE * 3 / 4 };
    struct builder builder = start_trace();
    add_block(&builder, GUARD);
    uint32_t tight = add_block(&builder, LARGE);
    add_block(&builder, GUARD);
    uint32_t loose = add_block(&builder, LOOSE);
    add_block(&builder, LARGE);
    add_free(&builder, tight);
    add_free(&builder, loose);
    uint32_t probe = add_block(&builder, WANTED);

    struct advice_experiment experiment = conduct(run, &builder);
    seen->behaviour.takes_newest_fit = experiment.addresses && lies_in(&experiment, probe, loose);
    if (seen->behaviour.takes_newest_fit)
        note_flaw(
            seen, FLAW_LOOSE_FIT, &experiment.trace, probe,
            must_format("malloc(%d) cut into a free block of %d bytes, although one of %d was "
                        "free too.",
                        WANTED, LOOSE, LARGE));
    experiment_free(&experiment);
}

/* The first request from `first` on that grew the heap, or 0. */
static uint32_t find_growth(const struct advice_experiment *experiment, uint32_t first)
{
    for (uint32_t i = first; experiment->addresses && i < experiment->trace.count; i++)
        if (growth_at(experiment, i) > 0)
            return i;
    return 0;
}

static void observe_chunk(struct run *run, struct observations *seen)
{
    enum { MODEST = 400, PROBES = 400 };
    struct builder builder = start_trace();
    add_blocks(&builder, MODEST, PROBES);
    struct advice_experiment experiment = conduct(run, &builder);
    uint32_t grew = find_growth(&experiment, 1);
    uint64_t first = experiment.addresses ? experiment.heap_bytes[1] : 0;
    uint64_t chunk = grew ? growth_at(&experiment, grew) : first;

    seen->behaviour.first_heap = experiment.addresses ? experiment.heap_bytes[0] : 0;
    if ((double)chunk > 2 * MODEST * seen->behaviour.growth_factor) {
        seen->behaviour.min_growth = chunk;
        note_flaw(seen, FLAW_LARGE_CHUNK, &experiment.trace, first >= chunk ? 0 : grew,
                  must_format("For requests of %d bytes, the heap grows %" PRIu64
                              " bytes at a time. What is left at its top counts against you.",
                              MODEST, chunk));
    }
    experiment_free(&experiment);
}

static void observe_growth(struct run *run, struct observations *seen)
{
    enum { TOP = 50 * LARGE, MORE = 60 * LARGE };
    struct builder builder = start_trace();
    uint32_t top = add_block(&builder, TOP);
    add_free(&builder, top);
    uint32_t probe = add_block(&builder, MORE);

    struct advice_experiment experiment = conduct(run, &builder);
    uint64_t first = experiment.addresses ? growth_at(&experiment, top) : 0;
    uint64_t second = experiment.addresses ? growth_at(&experiment, probe) : 0;
    if (first > TOP + TOP / 4 && !seen->behaviour.rounds_to_powers) {
        seen->behaviour.growth_factor = (double)first / TOP;
        note_flaw(seen, FLAW_OVERGROWTH, &experiment.trace, top,
                  must_format("malloc(%d) made the heap %" PRIu64 " bytes longer.", TOP, first));
    }
    /* One that asks for several times too much shows nothing here. Nearly none counts the top. */
    seen->behaviour.grows_by_shortfall = second < MORE && first < MORE;
    if (second >= MORE && seen->behaviour.reuses)
        note_flaw(seen, FLAW_NO_SHORTFALL, &experiment.trace, probe,
                  must_format("The heap ended in %d free bytes, so malloc(%d) lacked only %d, but "
                              "it took %" PRIu64 " more.",
                              TOP, MORE, MORE - TOP, second));
    experiment_free(&experiment);
}

static void observe_realloc(struct run *run, struct observations *seen)
{
    enum { GROWN = LARGE * 3 / 2 };
    struct builder builder = start_trace();
    add_block(&builder, GUARD);
    uint32_t block = add_block(&builder, LARGE), next = add_block(&builder, LARGE);
    add_block(&builder, GUARD);
    add_free(&builder, next);
    add_realloc(&builder, block, GROWN);

    struct advice_experiment experiment = conduct(run, &builder);
    uint32_t last = experiment.trace.count - 1;
    if (experiment.addresses && follows(&experiment, block, next) &&
        !lies_in(&experiment, last, block)) {
        seen->behaviour.resizes_in_place = false;
        note_flaw(seen, FLAW_REALLOC_MOVES, &experiment.trace, last,
                  must_format("realloc moved a block to grow it from %d bytes to %d, although the "
                              "%d bytes after it were free.",
                              LARGE, GROWN, LARGE));
    }
    experiment_free(&experiment);
}

/* The least distance between a few payloads of that size, made one after another; 0 if unknown. */
static uint64_t measure_footprint(struct run *run, uint64_t size, struct trace *trace)
{
    enum { BLOCKS = 3 };
    struct builder builder = start_trace();
    add_blocks(&builder, size, BLOCKS);
    struct advice_experiment experiment = conduct(run, &builder);
    uint64_t least = 0;
    for (uint32_t i = 1; experiment.addresses && i < BLOCKS; i++) {
        uint64_t distance =
            (uint64_t)labs((long)(experiment.addresses[i] - experiment.addresses[i - 1]));
        least = least == 0 || distance < least ? distance : least;
    }
    *trace = experiment.trace;
    experiment.trace = (struct trace){0};
    experiment_free(&experiment);
    return least;
}

/* Notes the flaw if a request of `size` takes more than `ample` bytes. Returns what it takes. */
static uint64_t try_size(struct run *run, struct observations *seen, enum flaw flaw, uint64_t size,
                         uint64_t ample)
{
    struct trace trace;
    uint64_t footprint = measure_footprint(run, size, &trace);
    if (footprint > ample && !seen->flaws[flaw].evidence)
        note_flaw(seen, flaw, &trace, trace.count - 1,
                  must_format("Each malloc(%" PRIu64 ") takes %" PRIu64
                              " bytes of the heap, where %" PRIu64 " would do.",
                              size, footprint, ample));
    trace_free(&trace);
    return footprint;
}

static void observe_sizes(struct run *run, struct observations *seen)
{
    enum { PAST_A_POWER = 272, AMPLE = PAST_A_POWER * 3 / 2, BELOW_A_POWER = 208 };
    struct behaviour *behaviour = &seen->behaviour, good = good_behaviour();
    uint64_t least = try_size(run, seen, FLAW_LARGE_MIN_BLOCK, 1, good.min_block);
    if (least > 0)
        behaviour->min_block = least;
    behaviour->rounds_to_powers = try_size(run, seen, FLAW_ROUNDING, PAST_A_POWER, AMPLE) > AMPLE;
    if (behaviour->rounds_to_powers)
        return;

    /* Alignment hides a tag unless the payload leaves just too little room for it. */
    uint64_t tags = UINT64_MAX;
    for (uint64_t spare = 4; spare <= MM_ALIGNMENT; spare += 4) {
        uint64_t size = BELOW_A_POWER - spare;
        uint64_t ample = spare >= good.tag_bytes ? BELOW_A_POWER : BELOW_A_POWER + MM_ALIGNMENT;
        uint64_t footprint = try_size(run, seen, FLAW_LARGE_TAGS, size, ample);
        if (footprint >= size && footprint - size < tags)
            tags = footprint - size;
    }
    if (tags != UINT64_MAX)
        behaviour->tag_bytes = tags;
}

void observe_space(struct run *run, bool with_realloc, struct observations *seen)
{
    seen->behaviour = good_behaviour();
    observe_sizes(run, seen);
    observe_holes(run, seen);
    observe_growth(run, seen);
    observe_chunk(run, seen);
    if (!seen->behaviour.reuses)
        return;
    observe_merging(run, seen);
    observe_fit(run, seen);
    if (with_realloc)
        observe_realloc(run, seen);
}

/*
 * A search that grows with the heap: the same requests cost more among more blocks.
 */

static const struct search {
    enum flaw flaw;
    uint64_t hole, wanted; /* the size of the holes, if any, and of the requests among them */
    const char *among;
} searches[] = {
    {FLAW_SEARCHES_ALL_BLOCKS, 0, 0, "blocks in use"},
    {FLAW_FREE_SEARCHES, 40, 0, "free blocks"},
    {FLAW_SEARCHES_ALL_SIZES, 40, 2000, "small free blocks"},
    {FLAW_SEARCHES_WHOLE_CLASS, 1040, 1080, "free blocks that are just too small"},
};

static struct trace write_search(const struct search *search, uint32_t count)
{
    struct builder builder = start_trace();
    uint64_t size = search->hole ? search->hole : 1000;
    add_blocks(&builder, size, search->hole ? 2 * count : count);
    for (uint32_t i = 0; search->hole && i < count; i++)
        add_free(&builder, 2 * (uint64_t)i);
    add_blocks(&builder, search->wanted, search->wanted ? count : 0);
    return builder_finish(&builder);
}

/* Basic blocks a request; 0 if they could not be counted. */
static double count_steps(struct run *run, const struct search *search, uint32_t count)
{
    struct trace trace = write_search(search, count);
    struct job job = {
        .level = CHECK_PLACEMENT,
        .build = BUILD_INSTRUMENTED,
        .scratch_bytes = sizeof(struct tally),
        .extra_memory = run->info->static_bytes,
    };
    struct worker *worker = start_worker(run, &trace, job);
    const struct tally *tally = worker->shared.scratch;
    bool counted = worker_do(worker, TASK_COST, 0) && tally->requests > 0;
    double steps = counted ? (double)tally->work[WORK_BLOCKS] / tally->requests : 0;
    worker_stop(worker);
    trace_free(&trace);
    return steps;
}

/* Each trace holds the one before it, so only the first search that is found is sure. */
void observe_searches(struct run *run, struct observations *seen)
{
    enum { SHOWN = 3, FEW = 20, MANY = 200, MIN_STEPS_MORE = (MANY - FEW) / 10 };
    for (size_t i = 0; i < COUNT_OF(searches) && run->info->has_build[BUILD_INSTRUMENTED]; i++) {
        const struct search *search = &searches[i];
        double few = count_steps(run, search, FEW), many = count_steps(run, search, MANY);
        if (few > 0 && many > few + MIN_STEPS_MORE) {
            char *evidence =
                must_format("A request takes %.0f steps among %d %s, and %.0f among %d.", few, FEW,
                            search->among, many, MANY);
            seen->flaws[search->flaw] = (struct observation){evidence, write_search(search, SHOWN)};
            return;
        }
    }
}

void observations_free(struct observations *seen)
{
    for (int flaw = 0; flaw < FLAW_COUNT; flaw++) {
        free(seen->flaws[flaw].evidence);
        trace_free(&seen->flaws[flaw].trace);
    }
}
