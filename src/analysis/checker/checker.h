/*
 * The parts of the test of mm_checkheap.
 */
#ifndef ANALYSIS_CHECKER_CHECKER_H
#define ANALYSIS_CHECKER_CHECKER_H

#include "driver/supervise.h"
#include "trace/trace.h"
#include "util/symbols.h"
#include "util/util.h"
#include "worker/checker.h"

/*
 * The workloads on which mm_checkheap is tested. They are built in, so that the result does not
 * depend on the traces of the run, and they ask only what every edition allows.
 */

/*
 * At the pause, free and allocated blocks are well mixed. The requests after it use the heap
 * further and free every block. The last asks for more than all of them held, to show whether the
 * heap is in one piece again.
 */
struct workload {
    struct trace trace;
    uint32_t pause; /* the number of requests before it */
};

/* A heap of about 10 KB; or of 250 KB, for what an allocator builds only when it pays. */
enum workload_size { WORKLOAD_SMALL, WORKLOAD_LARGE };

struct workload make_workload(uint64_t seed, enum workload_size size, bool with_realloc);

/* One of the blocks that are live at the pause. */
uint32_t pick_live_block(const struct workload *workload, uint64_t choice);

/*
 * A set is where a workload is played: the supervisor has workers search for metadata it, try
 * changes to it, and show it to mm_checkheap.
 */

struct test_heap {
    struct supervisor *supervisor;
    struct limits limits;
    struct workload workload;

    /* From a run with nothing changed. The addresses are a worker's word, and never followed. */
    struct live_word words[MAX_LIVE_WORDS];
    uint32_t word_count;
    uintptr_t *layout;
    uint64_t heap_bytes;
    uint64_t workload_blocks;
    uint64_t checker_blocks;

    struct worker *trial_worker; /* or NULL */
};

enum response { RESPONSE_SILENT, RESPONSE_OBJECTED, RESPONSE_CRASHED, RESPONSE_UNASKED };

/* NULL if the allocator cannot get through the workload. */
struct test_heap *test_heap_open(struct supervisor *supervisor, struct limits limits, uint64_t seed,
                                 enum workload_size size);
void test_heap_close(struct test_heap *heap);

/* Whether the allocator goes wrong after this change, or loses memory for good. */
bool does_harm(struct test_heap *heap, struct change change);

/* Call this first. If it is not silent, `output` gets what it printed, or NULL. */
enum response ask_about_sound_heap(struct test_heap *heap, char **output);

/* In a fresh process, which knows of no other trial and learns of the change as it is made. */
enum response ask_about(struct test_heap *heap, struct change change);

/* Whether it prints something about this change that it does not print about the sound heap. */
bool remarks_on(struct test_heap *heap, struct change change);

/*
 * Chooses what mm_checkheap will be shown: corruptions that do harm and that a complete checker
 * can see, and sound controls.
 */

struct trial {
    struct test_heap *heap;
    const struct live_word *word; /* NULL for a control */
    struct change change;
    enum response response;
};

struct trials {
    struct trial *list;
    size_t count;
};

/* Adds none if the heap holds next to no metadata. */
void add_trials(struct trials *trials, struct test_heap *heap, struct random *random);

void shuffle_trials(struct trials *trials, struct random *random);

/*
 * Tells a student what mm_checkheap missed, by the line of mm.c that wrote each word.
 */

/* Adds lines to `*notes`, the commonest misses first. */
void describe_misses(char **notes, const struct trials *trials, const struct binary *binary);

#endif
