/*
 * The parts of the views of a heap.
 */
#ifndef ANALYSIS_VIEWS_VIEWS_H
#define ANALYSIS_VIEWS_VIEWS_H

#include <stdint.h>

#include "analysis/layout/recording.h"
#include "driver/driver.h"
#include "driver/report.h"
#include "driver/result.h"
#include "mm.h"
#include "trace/trace.h"
#include "util/util.h"
#include "worker/heap.h"

/*
 * Where a replay put every block.
 *
 * A point in a replay is named by how many requests have been served, so 0 is just after mm_init.
 */

struct layout_log {
    const struct trace *trace;
    uint32_t served; /* for a failure, fewer than the trace has */
    uintptr_t *layout;
    uint64_t *growth;    /* the heap's size at each point; NULL unless the run records it */
    uint64_t heap_bytes; /* no block ends past this */
    bool is_replayed;    /* and so owns its arrays */
};

/* Of a trace that counts as passed. Costs nothing, and need not be freed. */
struct layout_log checked_layout_log(const struct trace_result *result);

/* Of any trace: a failed one is replayed up to its failure. NULL, or why there is none. */
const char *find_layout_log(struct run *run, const struct trace_result *result,
                            struct layout_log *layout_log);
void layout_log_free(struct layout_log *layout_log);

/* For a second replay: payloads are filled as before, since a failure may depend on them. */
enum check_level replay_level(const struct run *run);

/* Whether the checked pass went wrong, as opposed to a timed one or none. */
bool fails_when_checked(const struct trace_result *result);

/* Just after the request that failed; or just before it, if it never returned. */
uint32_t failure_request_count(const struct trace_result *result);

/* The byte that the driver found wrong, or the first that two blocks share; or 0. */
uintptr_t noticed_address(const struct fault *fault);

/* The word that the diagnosis blames, or else that byte. */
uintptr_t damaged_address(const struct failure *failure);

/* Where the most payload is live, among the requests that were served. */
uint32_t peak_request_count(const struct layout_log *layout_log);

/* Whether `request` made a block in the heap. A failing one may not have, nor malloc(0). */
static inline bool is_placed(const struct layout_log *layout_log, uint32_t request)
{
    const struct request *made = &layout_log->trace->requests[request];
    uint64_t offset = layout_log->layout[request] - HEAP_START;
    return makes_block(made) && offset < layout_log->heap_bytes &&
           made->size <= layout_log->heap_bytes - offset;
}

static inline bool frees_placed_block(const struct layout_log *layout_log, uint32_t request)
{
    uint32_t origin = layout_log->trace->requests[request].origin;
    return origin != NO_BLOCK && is_placed(layout_log, origin);
}

/* Of a block that is placed. No heap exceeds 4 GiB. */
static inline uint32_t offset_of(const struct layout_log *layout_log, uint32_t request)
{
    return (uint32_t)(layout_log->layout[request] - HEAP_START);
}

/*
 * The blocks that are live at one point of a layout log, in address order.
 */

struct extent {
    uint32_t offset, size; /* of the payload */
    uint32_t request;
};

struct snapshot {
    struct extent *blocks; /* they overlap only at a failure, or with a size of 0 */
    uint32_t count;
    uint32_t request_count;
    uint64_t heap_bytes;

    /* Of all blocks so far, live or not. Their request is NO_BLOCK before there is one. */
    struct extent lowest, highest;
};

/* `heap_bytes` is the heap's size at that point. */
struct snapshot take_snapshot(const struct layout_log *layout_log, uint32_t request_count,
                              uint64_t heap_bytes);
void snapshot_free(struct snapshot *snapshot);

static inline struct extent extent_of(const struct layout_log *layout_log, uint32_t request)
{
    return (struct extent){offset_of(layout_log, request),
                           (uint32_t)layout_log->trace->requests[request].size, request};
}

static inline uint64_t end_of(struct extent block)
{
    return (uint64_t)block.offset + block.size;
}

/*
 * Estimates how much of the heap a payload of each size takes up, with its tags and its rounding,
 * from nothing but the addresses that the allocator returned.
 *
 * The distance from one payload to another that is live with it is at least the first one's
 * footprint, and is exactly that when they are neighbours. So the least distance seen is the
 * answer, once there is reason to think that it has no hole in it.
 */

struct footprints {
    struct size_info *sizes;
    uint32_t count;
    struct id_map index; /* from a size to its place in `sizes`, plus 1 */
    uint64_t tag_bytes;  /* the least that was ever seen between two payloads */
    uint64_t prologue;   /* what the allocator keeps below every block, tables included */
    uint64_t min_hole;   /* anything smaller is too small to be a free block */
};

struct footprints learn_footprints(const struct layout_log *layout_log,
                                   const struct snapshot *peak);
struct footprints learn_at_peak(const struct layout_log *layout_log);
void footprints_free(struct footprints *footprints);

/* At least aligned(size). */
uint64_t footprint_of(struct footprints *footprints, uint32_t size);

static inline uint64_t aligned(uint64_t bytes)
{
    return (bytes + MM_ALIGNMENT - 1) / MM_ALIGNMENT * MM_ALIGNMENT;
}

/*
 * Divides a heap into the parts of enum heap_part. Payload and padding are exact; where overhead
 * ends and free space begins rests on the estimate of footprints.
 */

struct region {
    enum heap_part part;
    uint64_t start, end;
    const struct extent *block; /* that it is charged to, if any */
};

typedef void region_visitor(struct region region, void *context);

/* Visits every byte of the heap once, in address order. A header is charged to the block before. */
void visit_regions(const struct snapshot *snapshot, struct footprints *footprints,
                   region_visitor *visit, void *context);

struct split {
    uint64_t parts[PART_COUNT];
};

struct split split_snapshot(const struct snapshot *snapshot, struct footprints *footprints);

/* At the peak of a trace that counts as passed. The parts add up to its `heap_bytes`. */
struct split split_trace(const struct trace_result *result);

/*
 * Counts the bytes that are in use in each of a row of equal stretches of the heap.
 */

struct bins {
    int64_t *used;
    uint32_t count;
    uint64_t width; /* in bytes */
};

/* At most `max_count` of them, which together hold `heap_bytes`. */
struct bins bins_new(uint64_t heap_bytes, uint32_t max_count);
void bins_free(struct bins *bins);

/* `sign` is 1 to add those bytes, and -1 to take them away. Any past the last bin are ignored. */
void bins_cover(struct bins *bins, uint64_t start, uint64_t end, int sign);

/*
 * Lists a heap in the terminal, for --map and --story.
 */

struct listing {
    FILE *out;
    const struct text_style *style;
    struct source *source;
    const struct heap_layout *layout;
    const struct image *image;
    uintptr_t from, to; /* the stretch to list */
    uintptr_t marked;   /* a word to point out, or 0 */
    uint32_t since;     /* an event after which writes are marked as new, or 0 */
};

/* False, having printed nothing, if it would take too many rows. */
bool print_listing(const struct listing *listing, bool with_heading);

/*
 * A layout log as the page stores it: JSON, with tables of numbers packed into strings.
 * page/timeline.js reads it.
 *
 * "frames" has a row for each point of the replay that can be shown. "blocks" has a row for each
 * block that is live in any of them, so that every frame is exact. When that is too much, "bins"
 * stands in for it: for each frame, how full each stretch of the heap is.
 */

struct timeline_input {
    const struct trace_result *result;
    struct layout_log layout_log;
    uint32_t max_exact_requests; /* a longer replay is sampled */
    const struct heap_layout *layout;
    uint64_t *block_bytes; /* what each request's block took, by its header, or 0; may be NULL */
};

/*
 * For a short replay of an allocator with tags: fills in `block_bytes`, and returns about
 * `max_bytes` of JSON at most. Otherwise NULL. The caller frees both.
 */
char *decode_tags(struct run *run, struct source *source, struct timeline_input *input,
                  size_t max_bytes);

/* The best timeline that takes at most `max_bytes`, or else the smallest. The caller frees it. */
char *make_timeline(const struct timeline_input *input, size_t max_bytes);

#endif
