/*
 * Explains a heap that fills up gradually: finds where most of it went, and then the few requests
 * that show memory going that way.
 */
#include <inttypes.h>

#include "analysis/diagnosis/diagnosis.h"

/* More than any allocator adds to a block for its tags, its rounding and a remainder. */
enum { SLACK = 128 };

/* A heap that is less than this many times its payload may just be too small for the trace. */
enum { WASTEFUL_RATIO = 3 };

static bool is_oversized(const struct trace *trace, const struct heap_block *block)
{
    return block->request != NO_BLOCK &&
           block->bytes > 2 * trace->requests[block->request].size + SLACK;
}

static bool check_freed(struct evidence *evidence)
{
    const struct heap_block *block = block_at(&evidence->after, evidence->old);
    if (!block || !block->is_used || block->request != NO_BLOCK)
        return false;
    bool is_stored = is_in_call(evidence, block->header.writer);
    blame(evidence, CAUSE_NOT_FREED,
          spot_of(evidence, is_stored ? block->header.writer : evidence->call->first + 1),
          block->header.address,
          "leaves the old block marked as in use, so its memory is never reused");
    return tell(evidence, "After %s, the header of the block at %s is 0x%" PRIx64 ".",
                name_call(evidence, evidence->call).text, AT(block->payload), block->header.value);
}

static bool check_split(struct evidence *evidence)
{
    const struct heap_block *block = block_at(&evidence->after, evidence->result);
    if (!block || !is_oversized(evidence->recording->trace, block) ||
        !is_in_call(evidence, block->header.writer))
        return false;
    bool is_cut =
        block + 1 < evidence->after.blocks + evidence->after.block_count && !block[1].is_used;
    blame(evidence, CAUSE_NOT_SPLIT,
          is_cut ? origin_of_size(evidence, block->header.writer,
                                  size_in(evidence->layout, block->header.value))
                 : spot_of(evidence, block->header.writer),
          block->header.address, "gave %s a block of %" PRIu64 " bytes, and so wastes most of it",
          name_call(evidence, evidence->call).text, block->bytes);
    return true;
}

bool check_merged(struct evidence *evidence)
{
    const struct decoded_heap *heap = &evidence->after;
    for (size_t i = 1; i < heap->block_count; i++) {
        const struct heap_block *first = &heap->blocks[i - 1], *second = &heap->blocks[i];
        uint32_t store = first->header.writer > second->header.writer ? first->header.writer
                                                                      : second->header.writer;
        if (first->is_used || second->is_used || !is_in_call(evidence, store))
            continue;
        uint32_t look = last_access(evidence, EVENT_LOAD,
                                    store == first->header.writer ? second->header.address
                                                                  : first->footer.address,
                                    this_call(evidence));
        blame(evidence, CAUSE_NOT_MERGED, spot_of(evidence, look > store ? look : store),
              second->header.address,
              "leaves two free blocks side by side, so a larger request can use neither");
        return tell(evidence, "After %s, the blocks at %s and %s are both free.",
                    name_call(evidence, evidence->call).text, AT(first->payload),
                    AT(second->payload));
    }
    return false;
}

/* The search is the last function to have read anything before the one that grows the heap. */
static struct spot find_search(struct evidence *evidence, uint32_t grow)
{
    struct spot grower = spot_of(evidence, grow);
    uint32_t entered = grower.depth > 1 ? span_of(evidence, grower).first : grow;
    uint32_t load = last_event(evidence, EVENT_LOAD, (struct span){evidence->call->first, entered});
    return load ? spot_of(evidence, load) : caller_of(evidence, grower);
}

static bool check_reused(struct evidence *evidence)
{
    const struct decoded_heap *heap = &evidence->before;
    uint32_t grow = last_event(evidence, EVENT_GROW, this_call(evidence));
    for (size_t i = 0; grow && evidence->request && i < heap->block_count; i++) {
        if (heap->blocks[i].is_used || heap->blocks[i].bytes < evidence->request->size + SLACK / 4)
            continue;
        blame(evidence, CAUSE_NOT_REUSED, find_search(evidence, grow),
              heap->blocks[i].header.address,
              "passes over a free block that is large enough, so the heap keeps growing");
        return tell(evidence,
                    "%s grew the heap, although the block at %s is free, and %" PRIu64 " bytes.",
                    name_call(evidence, evidence->call).text, AT(heap->blocks[i].payload),
                    heap->blocks[i].bytes);
    }
    return false;
}

/* For an allocator without tags, on the trace that make_cycle gives. */
static bool check_cycle(struct evidence *evidence)
{
    const struct recording *recording = evidence->recording;
    unsigned growths = 0;
    for (uint32_t i = 1; is_last_call(evidence) && i < recording->call_count; i++)
        growths +=
            last_event(evidence, EVENT_GROW,
                       (struct span){recording->calls[i].first, recording->calls[i].end}) != 0;
    if (growths < 3 || evidence->call == recording->calls)
        return false;
    blame(evidence, CAUSE_NOT_REUSED, spot_of(evidence, evidence->call[-1].first + 1), 0,
          "does not make a block available again, so the heap keeps growing");
    return tell(evidence,
                "Each %s grew the heap, although a block of that size had just been freed.",
                name_call(evidence, evidence->call).text);
}

static struct trace make_cycle(const struct trace *trace)
{
    enum { LARGE = 100000 };
    struct builder builder = builder_start(trace->path, WEIGHT_BOTH);
    for (uint64_t id = 0; id < 3; id++) {
        if (id > 0)
            add_free(&builder, id - 1);
        add_malloc(&builder, id, trace->peak_bytes < LARGE ? trace->peak_bytes : LARGE);
    }
    return builder_finish(&builder);
}

static bool shows_waste(struct evidence *evidence, enum cause_kind kind)
{
    if (!evidence->layout->has_tags)
        return check_cycle(evidence);
    switch (kind) {
    case CAUSE_NOT_FREED:
        return check_freed(evidence);
    case CAUSE_NOT_SPLIT:
        return check_split(evidence);
    case CAUSE_NOT_LISTED:
        return check_lost_blocks(evidence);
    case CAUSE_NOT_MERGED:
        return check_merged(evidence);
    case CAUSE_NOT_REUSED:
        return check_reused(evidence);
    default:
        return !evidence->after.is_whole && (check_header_stores(evidence) || check_tags(evidence));
    }
}

struct cause find_waste(struct source *source, const struct heap_layout *layout,
                        const struct recording *recording, enum cause_kind kind)
{
    struct evidence evidence = evidence_open(source, layout, recording);
    evidence.trusts_rules = true;
    while (next_call(&evidence) && evidence.call->has_returned && !shows_waste(&evidence, kind))
        continue;
    return evidence_close(&evidence);
}

static enum cause_kind kind_of_waste(const struct heap_layout *layout, const struct trace *trace,
                                     const struct decoded_heap *heap, size_t index)
{
    const struct heap_block *block = &heap->blocks[index];
    if (block->is_used)
        return block->request == NO_BLOCK   ? CAUSE_NOT_FREED
               : is_oversized(trace, block) ? CAUSE_NOT_SPLIT
                                            : CAUSE_NONE;
    if (layout->has_roots && !block->listed_by &&
        (layout->is_doubly_linked || layout->link_count == 1))
        return CAUSE_NOT_LISTED;
    return index > 0 && !block[-1].is_used ? CAUSE_NOT_MERGED : CAUSE_NOT_REUSED;
}

/* Fills in the bytes that went each way, by the time of the last call that returned. */
static void measure_waste(const struct heap_layout *layout, const struct recording *recording,
                          uint64_t wasted[CAUSE_KIND_COUNT])
{
    struct image image = image_open(recording);
    const struct call *last = &recording->calls[recording->call_count - 1];
    image_advance(&image, last->has_returned ? last->end : last->first);
    struct decoded_heap heap = decode_heap(layout, &image);
    for (size_t i = 0; i < heap.block_count; i++)
        wasted[kind_of_waste(layout, recording->trace, &heap, i)] += heap.blocks[i].bytes;
    wasted[CAUSE_NO_HEADER] = heap.is_whole ? 0 : heap.end - heap.stop.address;
    wasted[CAUSE_NONE] = 0;
    decoded_heap_free(&heap);
    image_close(&image);
}

struct waste_judge {
    struct source *source;
    const struct heap_layout *layout;
    struct replay replay;
    enum cause_kind kind;
};

static uint32_t requests_to_waste(void *context, const struct trace *trace)
{
    const struct waste_judge *judge = context;
    struct recording recording = record(&judge->replay, trace);
    struct cause cause = find_waste(judge->source, judge->layout, &recording, judge->kind);
    uint32_t count = !cause.kind ? 0 : cause.request == NO_BLOCK ? 1 : cause.request + 1;
    cause_free(&cause);
    recording_free(&recording);
    return count;
}

/* Waste shows early, and a long trace takes too long to examine. */
static uint32_t find_first_waste(struct waste_judge *judge, struct trace prefix)
{
    const struct replay *replay = &judge->replay;
    uint32_t whole = prefix.count, count = 0;
    for (uint32_t length = 64;
         !count && length / 8 < whole && effort_ns(replay->run) < replay->deadline_ns;
         length *= 8) {
        prefix.count = length < whole ? length : whole;
        count = requests_to_waste(judge, &prefix);
    }
    return count;
}

static enum cause_kind take_largest(uint64_t wasted[CAUSE_KIND_COUNT], uint64_t least)
{
    enum cause_kind largest = CAUSE_NONE;
    for (enum cause_kind kind = 0; kind < CAUSE_KIND_COUNT; kind++)
        largest = wasted[kind] > wasted[largest] && wasted[kind] >= least ? kind : largest;
    wasted[largest] = 0;
    return largest;
}

/* Cuts `trace` short if its start will do, since reading a long log leaves no time for the rest. */
static struct recording record_until_wasteful(struct replay replay, struct trace *trace)
{
    enum { START = 20000 };
    uint32_t whole = trace->count;
    replay.deadline_ns -= (replay.deadline_ns - effort_ns(replay.run)) * 4 / 5;
    trace->count = whole < START ? whole : START;
    struct recording recording = record(&replay, trace);
    if (trace->count == whole || recording.fault.kind != FAULT_NONE ||
        recording.heap_end - HEAP_START >
            WASTEFUL_RATIO * peak_until(trace, trace->count) + HEAP_CHUNK)
        return recording;
    recording_free(&recording);
    trace->count = whole;
    return record(&replay, trace);
}

struct trace find_wasteful_trace(struct source *source, const struct heap_layout *layout,
                                 const struct replay *replay, const struct trace *trace,
                                 enum cause_kind *kind)
{
    struct waste_judge judge = {source, layout, *replay, CAUSE_NOT_REUSED};
    struct trace found = {0};
    uint64_t wasted[CAUSE_KIND_COUNT] = {0};
    if (peak_until(trace, trace->count) >
        replay->run->supervisor.limits.heap_limit / WASTEFUL_RATIO)
        return found;
    *kind = CAUSE_NOT_REUSED;
    if (!layout->has_tags)
        return make_cycle(trace);

    struct trace start = *trace;
    judge.replay.options.omits_details = true;
    struct recording recording = record_until_wasteful(judge.replay, &start);
    if (recording.call_count > 1)
        measure_waste(layout, &recording, wasted);
    uint64_t least = (recording.heap_end - HEAP_START) / 8;
    recording_free(&recording);

    for (uint32_t count; !found.path && (*kind = judge.kind = take_largest(wasted, least));) {
        if (!(count = find_first_waste(&judge, *trace)))
            continue;
        found = trace_prefix(trace, count);
        shrink(&found,
               &(struct judge){requests_to_waste, &judge, replay->run, replay->deadline_ns});
    }
    return found;
}
