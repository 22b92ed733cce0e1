/*
 * Divides a heap into payload, padding, overhead and free space.
 */
#include <stdlib.h>
#include <string.h>

#include "analysis/analysis.h"
#include "analysis/views/views.h"
#include "util/util.h"

enum {
    /* No size class more than doubles a payload, give or take this much for tags and a minimum. */
    MAX_TAG_BYTES = 128,
    /* A header, two links and a footer: a gap of this size may well be a free block. */
    USUAL_MIN_BLOCK = 4 * sizeof(void *),
    /* A distance that turns up in this many places is a size class, and no chance hole. */
    CONVINCING_PLACES = 3,
    /* Room for any table of lists. More than this below the lowest block is just room. */
    MAX_PROLOGUE_BYTES = 2048,
    /* By then the common sizes have been seen, and the peak's blocks supply the rest. */
    REQUESTS_STUDIED = 20000,
};

#define NEVER_SEEN UINT64_MAX

struct size_info {
    uint32_t size;
    uint32_t places, last_place; /* where `distance` was seen */
    uint64_t distance;           /* the least from such a payload to another */
    uint64_t footprint;
};

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static struct size_info *info_for(struct footprints *footprints, uint32_t size)
{
    uint32_t *place = id_map_at(&footprints->index, size);
    if (*place == 0) {
        footprints->sizes =
            make_room(footprints->sizes, footprints->count, sizeof *footprints->sizes);
        footprints->sizes[footprints->count] =
            (struct size_info){.size = size, .distance = NEVER_SEEN};
        *place = ++footprints->count;
    }
    return &footprints->sizes[*place - 1];
}

/* The two blocks are live together. */
static void note_pair(struct footprints *footprints, struct extent low, struct extent high)
{
    uint64_t distance = high.offset - low.offset;
    if (low.size == 0 || distance < low.size || distance > 2 * (uint64_t)low.size + MAX_TAG_BYTES)
        return;
    struct size_info *info = info_for(footprints, low.size);
    if (distance < info->distance)
        *info = (struct size_info){low.size, 1, low.offset, distance, 0};
    else if (distance == info->distance && low.offset != info->last_place)
        *info = (struct size_info){low.size, info->places + 1, low.offset, distance, 0};
    footprints->tag_bytes = least(footprints->tag_bytes, distance - low.size);
}

/* At the peak, every block of a size may have a hole after it. When it was new, it had none. */
static void study_new_blocks(struct footprints *footprints, const struct layout_log *layout_log)
{
    uint32_t last = NO_BLOCK;
    for (uint32_t request = 0; request < least(layout_log->served, REQUESTS_STUDIED); request++) {
        if (layout_log->trace->requests[request].origin == last)
            last = NO_BLOCK;
        if (!is_placed(layout_log, request))
            continue;
        if (last != NO_BLOCK) {
            struct extent a = extent_of(layout_log, last), b = extent_of(layout_log, request);
            note_pair(footprints, a.offset < b.offset ? a : b, a.offset < b.offset ? b : a);
        }
        last = request;
    }
}

static void study_neighbours(struct footprints *footprints, const struct snapshot *snapshot)
{
    for (uint32_t i = 0; i < snapshot->count; i++) {
        info_for(footprints, snapshot->blocks[i].size);
        if (i > 0)
            note_pair(footprints, snapshot->blocks[i - 1], snapshot->blocks[i]);
    }
}

static int by_size(const void *a, const void *b)
{
    uint32_t first = ((const struct size_info *)a)->size;
    uint32_t second = ((const struct size_info *)b)->size;
    return (first > second) - (first < second);
}

/* A payload takes no more room than a larger one does, so a greater distance has a hole in it. */
static void bound_by_larger(struct footprints *footprints)
{
    uint64_t larger = NEVER_SEEN;
    for (uint32_t i = footprints->count; i-- > 0;) {
        struct size_info *info = &footprints->sizes[i];
        if (info->distance > larger)
            info->distance = NEVER_SEEN;
        larger = info->footprint = least(larger, info->distance);
    }
}

/*
 * What smaller payloads take is evidence for a larger one. The reverse is not: a small block often
 * lies where a large one was freed, with the rest split off.
 */
static void add_counts_of_smaller(struct footprints *footprints)
{
    const struct size_info *smaller = NULL;
    for (uint32_t i = 0; i < footprints->count; i++) {
        struct size_info *info = &footprints->sizes[i];
        if (info->distance == NEVER_SEEN)
            continue;
        if (smaller && smaller->distance == info->distance)
            info->places += smaller->places;
        smaller = info;
    }
}

static uint64_t tagged(const struct footprints *footprints, uint32_t size)
{
    return aligned(size + footprints->tag_bytes);
}

static bool is_convincing(const struct footprints *footprints, const struct size_info *info)
{
    return info->distance != NEVER_SEEN &&
           (info->places >= CONVINCING_PLACES ||
            info->distance < tagged(footprints, info->size) + USUAL_MIN_BLOCK);
}

/* Without evidence of its own, a size gets the usual tags, and no less room than a smaller one. */
static void settle_footprints(struct footprints *footprints)
{
    uint64_t smaller = 0;
    for (uint32_t i = 0; i < footprints->count; i++) {
        struct size_info *info = &footprints->sizes[i];
        uint64_t usual = tagged(footprints, info->size);
        if (!is_convincing(footprints, info))
            info->footprint = least(info->footprint, usual > smaller ? usual : smaller);
        smaller = info->footprint = aligned(info->footprint);
        *id_map_at(&footprints->index, info->size) = i + 1;
    }
}

struct footprints learn_footprints(const struct layout_log *layout_log, const struct snapshot *peak)
{
    struct footprints footprints = {
        .tag_bytes = NEVER_SEEN,
        .prologue = least(peak->lowest.offset, MAX_PROLOGUE_BYTES),
    };
    study_new_blocks(&footprints, layout_log);
    study_neighbours(&footprints, peak);
    if (footprints.tag_bytes > MAX_TAG_BYTES)
        footprints.tag_bytes = 0;
    if (footprints.count == 0)
        return footprints;

    qsort(footprints.sizes, footprints.count, sizeof *footprints.sizes, by_size);
    bound_by_larger(&footprints);
    add_counts_of_smaller(&footprints);
    settle_footprints(&footprints);
    footprints.min_hole = least(footprints.sizes[0].footprint, USUAL_MIN_BLOCK);
    return footprints;
}

struct footprints learn_at_peak(const struct layout_log *layout_log)
{
    struct snapshot peak = take_snapshot(layout_log, peak_request_count(layout_log), 0);
    struct footprints footprints = learn_footprints(layout_log, &peak);
    snapshot_free(&peak);
    return footprints;
}

void footprints_free(struct footprints *footprints)
{
    free(footprints->sizes);
    id_map_free(&footprints->index);
}

uint64_t footprint_of(struct footprints *footprints, uint32_t size)
{
    uint32_t place = *id_map_at(&footprints->index, size);
    return place ? footprints->sizes[place - 1].footprint : tagged(footprints, size);
}

struct walk {
    uint64_t at;
    uint64_t limit; /* the start of the next payload, or the end of the heap */
    region_visitor *visit;
    void *context;
};

static void walk_to(struct walk *walk, uint64_t end, enum heap_part part,
                    const struct extent *block)
{
    end = end < walk->limit ? end : walk->limit;
    if (end <= walk->at)
        return;
    walk->visit((struct region){part, walk->at, end, block}, walk->context);
    walk->at = end;
}

static void walk_block(struct walk *walk, const struct extent *block, struct footprints *footprints)
{
    uint64_t end = block->offset + footprint_of(footprints, block->size);
    if (end + footprints->min_hole > walk->limit)
        end = walk->limit;
    walk_to(walk, end_of(*block), PART_PAYLOAD, block);
    walk_to(walk, aligned(end_of(*block)), PART_PADDING, block);
    walk_to(walk, end, PART_OVERHEAD, block);
}

/* malloc(0) may return any address, even one inside another payload. */
static uint32_t next_block(const struct snapshot *snapshot, uint32_t i, uint64_t taken_up_to)
{
    while (i < snapshot->count && snapshot->blocks[i].size == 0 &&
           snapshot->blocks[i].offset < taken_up_to)
        i++;
    return i;
}

static uint64_t start_of(const struct snapshot *snapshot, uint32_t i)
{
    return i < snapshot->count ? snapshot->blocks[i].offset : snapshot->heap_bytes;
}

void visit_regions(const struct snapshot *snapshot, struct footprints *footprints,
                   region_visitor *visit, void *context)
{
    struct walk walk = {.limit = start_of(snapshot, 0), .visit = visit, .context = context};
    walk_to(&walk, footprints->prologue, PART_OVERHEAD, NULL);

    for (uint32_t i = 0; i < snapshot->count;) {
        const struct extent *block = &snapshot->blocks[i];
        walk_to(&walk, block->offset, PART_FREE, NULL);
        i = next_block(snapshot, i + 1, end_of(*block));
        walk.limit = start_of(snapshot, i);
        walk_block(&walk, block, footprints);
    }
    struct extent highest = snapshot->highest;
    if (highest.request != NO_BLOCK)
        walk_to(&walk, highest.offset + footprint_of(footprints, highest.size), PART_FREE, NULL);
    walk_to(&walk, snapshot->heap_bytes, PART_UNUSED_TOP, NULL);
}

static void count_region(struct region region, void *context)
{
    struct split *split = context;
    split->parts[region.part] += region.end - region.start;
}

struct split split_snapshot(const struct snapshot *snapshot, struct footprints *footprints)
{
    struct split split = {0};
    visit_regions(snapshot, footprints, count_region, &split);
    return split;
}

struct split split_trace(const struct trace_result *result)
{
    struct layout_log layout_log = checked_layout_log(result);
    struct snapshot peak =
        take_snapshot(&layout_log, peak_request_count(&layout_log), result->peak_heap_bytes);
    struct footprints footprints = learn_footprints(&layout_log, &peak);

    struct split split = split_snapshot(&peak, &footprints);
    split.parts[PART_LATER_GROWTH] = result->heap_bytes - peak.heap_bytes;
    footprints_free(&footprints);
    snapshot_free(&peak);
    return split;
}

void split_heaps(struct result *result)
{
    for (size_t i = 0; i < result->trace_count; i++) {
        struct trace_result *trace = &result->traces[i];
        trace->has_split = counts_as_passed(trace) && trace->heap_bytes > 0;
        if (trace->has_split)
            memcpy(trace->split, split_trace(trace).parts, sizeof trace->split);
    }
}
