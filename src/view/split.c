#include "view/split.h"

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
    if (end + footprints->least_hole > walk->limit)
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

static int class_of(uint32_t size)
{
    return size <= SMALLEST_CLASS_BYTES ? 0 : 32 - __builtin_clz((size - 1) / SMALLEST_CLASS_BYTES);
}

static void add_region(struct region region, void *context)
{
    struct split *split = context;
    split->parts[region.part] += region.end - region.start;
    if (region.part == PART_OVERHEAD && region.block)
        split->overhead_by_class[class_of(region.block->size)] += region.end - region.start;
}

struct split split_snapshot(const struct snapshot *snapshot, struct footprints *footprints)
{
    struct split split = {0};
    visit_regions(snapshot, footprints, add_region, &split);
    return split;
}

struct split split_trace(const struct trace_result *result)
{
    struct history history = checked_history(result);
    struct snapshot peak = take_snapshot(&history, peak_moment(&history), result->peak_heap_bytes);
    struct footprints footprints = learn_footprints(&history, &peak);

    struct split split = split_snapshot(&peak, &footprints);
    split.parts[PART_LATER_GROWTH] = result->heap_bytes - peak.heap_bytes;
    footprints_free(&footprints);
    snapshot_free(&peak);
    return split;
}
