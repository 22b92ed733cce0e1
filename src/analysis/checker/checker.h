/*
 * The parts of the test of mm_checkheap. docs/checker.md has the method.
 *
 * The instrumented build shows which words of a heap are metadata, and which changes to them do
 * harm. The heaps that mm_checkheap sees all come from the plain build, which is the one that is
 * timed, so nothing that another build does or keeps can help it.
 */
#ifndef ANALYSIS_CHECKER_CHECKER_H
#define ANALYSIS_CHECKER_CHECKER_H

#include "driver/driver.h"
#include "worker/checker.h"

/* One of the submission's variables or functions, which the builds share by name. */
struct shared_symbol {
    const char *name;
    uintptr_t addresses[BUILD_COUNT]; /* 0 in a build that lacks it */
    uint32_t size;                    /* 0 for a function */
    uint32_t offset;                  /* of a variable in a snapshot */
};

/* What all parts of one test need. */
struct subject {
    struct run *run;
    const struct coverage *coverage; /* of the traces, or NULL */
    struct limits limits;
    bool has_timed_out;

    struct symbol_table table;
    struct shared_symbol *symbols;
    size_t symbol_count;
    uint32_t heap_offset; /* in a snapshot, after the variables */
};

/*
 * At the pause, free and allocated blocks are well mixed. The requests after it use the heap
 * further and free every block. The last asks for more than all of them held, to show whether the
 * heap is in one piece again.
 */
struct test_workload {
    struct trace trace;
    uint32_t pause; /* the number of requests before it */
};

/* Its pointers to variables and functions are those of the instrumented build. */
struct heap_snapshot {
    unsigned char *bytes;
    uint64_t heap_bytes;
};

/* One for each of the last requests before the pause. The last of them is the one to corrupt. */
enum { SNAPSHOTS = 8, AT_PAUSE = SNAPSHOTS - 1 };

struct test_heap {
    struct subject *subject;
    struct test_workload workload;

    /* From a run with nothing changed. The addresses are a worker's word, and never followed. */
    struct live_word words[MAX_LIVE_WORDS];
    uint32_t word_count;
    uintptr_t *layout;
    uint64_t heap_bytes;
    uint64_t later_blocks; /* the work that follows the pause */
    double unlike_blocks;  /* a request's basic blocks that run here or on the traces, not both */

    struct heap_snapshot snapshots[SNAPSHOTS];

    /* The other words that the plain build wrote. They are stale, or read out of the hooks' sight.
     */
    struct live_word unread[MAX_LIVE_WORDS];
    uint32_t unread_count;

    struct worker *trial_worker; /* or NULL */
    uint64_t trial_blocks;       /* the work that does_harm has taken so far */
};

/*
 * snapshot.c: takes the allocator's state out of one build, and shows it to another's checker.
 */

struct subject subject_open(struct run *run, const struct coverage *coverage);
void subject_close(struct subject *subject);

/* Starts a worker, whose scratch memory is an exchange with room for a snapshot. */
struct worker *start_worker(const struct subject *subject, const struct trace *trace,
                            struct job job);

/* Whether the task was done, and finished. */
bool perform(struct subject *subject, struct worker *worker, enum checker_task task,
             uint64_t max_blocks);

/* False if the plain build does not do what the instrumented one did. */
bool take_snapshots(struct test_heap *heap);

/* Where that word of the instrumented build is in a snapshot; NULL if it is not. */
unsigned char *find_in_snapshot(const struct subject *subject, struct heap_snapshot snapshot,
                                uintptr_t address, size_t size);

/* The variable of the instrumented build that holds `address`, or NULL. */
const struct shared_symbol *variable_at(const struct subject *subject, uintptr_t address);

/* One way to call mm_checkheap. */
struct mode {
    enum build_kind build;
    int argument;
};

enum ending { ENDING_UNASKED, ENDING_RETURNED, ENDING_FAILED, ENDING_CRASHED };

struct response {
    enum ending ending;
    uintptr_t exit_pc; /* or 0 */
    uint64_t work;     /* in basic blocks, the harness's own included */
    uint64_t blocks;
    uint64_t *sites; /* the calls by which it printed or exited; the caller frees them */
    uint32_t site_count;
};

/* A snapshot, perhaps corrupted. */
struct question {
    struct test_heap *heap;
    unsigned snapshot;
    struct change change;
};

/*
 * `*worker` starts as NULL. It may be used again for the same question or for an unrelated heap,
 * but must never see two that it could compare. The caller stops it, unless it is NULL again.
 */
struct response ask(struct worker **worker, struct question question, struct mode mode,
                    uint64_t max_blocks);

/* Whether the process ended by exit, abort or a failed assert. */
bool has_quit(struct fault fault);

/* What it prints, or NULL. The caller frees it. */
char *listen_to(struct question question, struct mode mode, uint64_t max_blocks);

/*
 * test_heap.c: the heaps. They do not depend on the traces of the run, and ask only what every
 * edition allows.
 */

/* An allocator may build some structures only when they pay. */
enum heap_kind {
    HEAP_SMALL, /* 10 KB */
    HEAP_LARGE, /* 250 KB */
    HEAP_AGED,  /* the same, after thousands of requests in place of hundreds */
};

struct heap_recipe {
    uint64_t seed;
    enum heap_kind kind;
    bool is_simple; /* before the pause, no block is reused, and no two in a row are freed */
};

/* Some hundreds of times what an implicit list needs for a workload, or a checker for its heap. */
#define MAX_SOUND_BLOCKS 5000000

/* The work after which a call has hung, given what it takes when nothing is wrong. */
uint64_t hang_limit(uint64_t sound_blocks);

/*
 * NULL, with a reason in `*problem`, if the allocator cannot get through the workload. An aged heap
 * takes the place of one that is too unlike the traces'.
 */
struct test_heap *test_heap_open(struct subject *subject, struct heap_recipe recipe,
                                 const char **problem);
void test_heap_close(struct test_heap *heap);

/* Whether the allocator goes wrong after this change, or loses memory for good. */
bool does_harm(struct test_heap *heap, struct change change);

/*
 * corruptions.c: chooses corruptions that do harm and that a complete checker can see.
 */

struct trial {
    struct question question;
    const struct live_word *word; /* NULL for a sound heap */
};

struct trials {
    struct trial *list;
    size_t count;
};

/*
 * Adds the heap's corruptions and its sound snapshots, in random order; or nothing, if it holds
 * next to no metadata.
 */
void add_trials(struct trials *trials, struct test_heap *heap, struct random *random);

/*
 * misses.c: tells a student which fields mm_checkheap overlooks.
 */

enum checker_verdict {
    VERDICT_NONE,
    VERDICT_CAUGHT,
    VERDICT_CRASHED,
    VERDICT_MISSED,
    VERDICT_UNCLEAR, /* it does the same for a sound heap */
};

/* Adds lines to `*notes`, the commonest misses first. There is a verdict for each trial. */
void describe_misses(char **notes, const struct subject *subject, const struct trials *trials,
                     const enum checker_verdict *verdicts);

#endif
