/*
 * Where a replay put every block: all that the views know of an allocator, but for words.h.
 *
 * A moment in a replay is named by how many requests have been served, so 0 is just after mm_init.
 */
#ifndef VIEW_HISTORY_H
#define VIEW_HISTORY_H

#include "assess/run.h"
#include "heap/memlib_driver.h"
#include "score/result.h"

struct history {
    const struct trace *trace;
    uint32_t served; /* the last moment; for a failure, before the trace's end */
    uintptr_t *layout;
    uint64_t *growth;    /* the heap's size at each moment; NULL unless the run is pictured */
    uint64_t heap_bytes; /* no block ends past this */
    bool is_replayed;    /* and so owns its arrays */
};

/* Of a trace that counts as passed. Costs nothing, and need not be freed. */
struct history checked_history(const struct trace_result *result);

/* Of any trace: a failed one is replayed up to its failure. NULL, or why there is none. */
const char *find_history(struct run *run, const struct trace_result *result,
                         struct history *history);
void history_free(struct history *history);

/* For a second replay: payloads are filled as before, since a failure may depend on them. */
enum check_level replay_level(const struct run *run);

/* Whether the checked pass went wrong, as opposed to a timed one or none. */
bool fails_when_checked(const struct trace_result *result);

/* Just after the request that failed; or just before it, if it never returned. */
uint32_t failure_moment(const struct trace_result *result);

/* The moment at which the most payload is live. */
uint32_t peak_moment(const struct history *history);

/* Whether `request` made a block in the heap. A failing one may not have, nor malloc(0). */
static inline bool is_placed(const struct history *history, uint32_t request)
{
    const struct request *made = &history->trace->requests[request];
    uint64_t offset = history->layout[request] - HEAP_START;
    return makes_block(made) && offset < history->heap_bytes &&
           made->size <= history->heap_bytes - offset;
}

/* Of a block that is placed. No heap exceeds 4 GiB. */
static inline uint32_t offset_of(const struct history *history, uint32_t request)
{
    return (uint32_t)(history->layout[request] - HEAP_START);
}

#endif
