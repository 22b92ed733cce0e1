/*
 * The code that runs in a process with mm.c. A submission can overwrite any of it, so the
 * supervisor checks whatever it reports.
 */
#ifndef WORKER_WORKER_H
#define WORKER_WORKER_H

#include <stdbool.h>
#include <stddef.h>

#include "compile/build_info.h"
#include "util/util.h"
#include "worker/protocol.h"

/*
 * The one interface behind which mm.c, its instrumented build and the C library's malloc all run.
 */

typedef void constructor(void);

struct allocator {
    bool (*init)(void); /* false on failure */
    void *(*malloc)(size_t size);
    void (*free)(void *pointer);
    void *(*realloc)(void *pointer, size_t size);
    void *(*calloc)(size_t count, size_t size); /* may be NULL */
    bool (*checkheap)(int argument);            /* false if it objects; may be NULL */
    constructor *const *constructors;
    constructor *const *constructors_end;
};

/*
 * A worker's state, and what every task needs to call the allocator and report on it.
 * Everything that takes a session runs in the worker, beside the submission.
 */

/* The checked pass's record of the block that a request made. */
struct block {
    uint32_t live_index; /* its place in `live`, while it is live */
    uint16_t phase;      /* of its payload */
};

struct session {
    struct job job;
    struct shared shared;
    struct allocator allocator;
    bool constructed;

    /* The checked pass. */
    bool started;  /* mm_init has been called */
    uint32_t done; /* requests served since */
    struct placement placement;
    struct block *blocks; /* by request */
    uint32_t *live;       /* the requests whose blocks are live, in no order */
    uint32_t live_count;
    int64_t checker_ns;

    /* Timed passes. */
    void **last_pointers;
    uint32_t passes;
    struct random marks; /* chooses the byte of each realloc that is checked */
};

/* One kind of worker. */
struct worker_code {
    void (*open)(struct session *session); /* sets `allocator`, and runs none of it */
    void (*perform)(struct session *session, enum task task, uint64_t argument);
};

/* A generator that the kernel has seeded. */
struct random unforeseeable_random(void);

/* Neither runs any of the submission's code, so a failure here is ours, and fatal. */
void session_open(struct session *session, int mailbox_fd, const struct worker_code *code);
void session_close(struct session *session);

/* Does the task in the mailbox. */
void session_perform(struct session *session, const struct worker_code *code);

/* Tells the supervisor whose code runs from now on, for which request. */
static inline void enter_stage(struct session *session, enum stage stage, uint32_t request)
{
    volatile struct progress *progress = &session->shared.box->progress;
    progress->stage = stage;
    progress->request = request;
    progress->calls++;
}

/* `old` is the block that the step frees or resizes. A free gives NULL. */
static inline void *call_allocator(const struct allocator *allocator, struct step step, void *old)
{
    switch ((enum request_kind)step.kind) {
    case REQUEST_MALLOC:
        return allocator->malloc(step.size);
    case REQUEST_REALLOC:
        return allocator->realloc(old, step.size);
    case REQUEST_FREE:
        allocator->free(old);
        break;
    }
    return NULL;
}

/* Calls mm_init, after the constructors if they have not run. False after reporting a fault. */
bool start_allocator(struct session *session);

/* Calls mm_checkheap, with `request` the last one served. False after reporting a fault. */
bool call_checker(struct session *session, uint32_t request);

/* Reports a wrong result at the current stage and request. Returns false, for `return fail()`. */
bool report_fault(struct session *session, enum fault_kind kind, const void *address,
                  uint32_t block);

/* Looks for a write in `span` bytes past the break. False after reporting one. */
bool stayed_inside(struct session *session, size_t span);

/*
 * A worker's life: do each task that the supervisor sends, until it hangs up.
 */

/* What a worker's stack may grow to, whatever the user's own limit. */
#define WORKER_STACK_BYTES ((size_t)8 << 20)

/* Expects CHANNEL_FD and MAILBOX_FD to be open. */
_Noreturn void serve_supervisor(const struct worker_code *code);

/*
 * The checked pass: replays the trace with data in every block, and stops at the first fault.
 * It can be taken a request at a time, which is how the instrumented build is watched.
 */

/*
 * Goes on until `stop` requests are done, calling mm_init first if need be, and making the final
 * checks if that is the whole trace. False after reporting a fault.
 *
 * While the allocator serves a free or a realloc, the old block is no longer in `live`.
 */
bool check_until(struct session *session, uint32_t stop);

/* Empties the heap and forgets every block, but leaves the allocator's globals as they are. */
void check_restart(struct session *session);

/* A pass at some request: which blocks are live, then the allocator's globals, then the heap. */
struct saved_pass {
    unsigned char *bytes; /* kept until the worker ends */
    size_t heap_bytes;
    uint32_t done, live_count;
};

struct saved_pass check_save(const struct session *session);

/* Returns to that request, from any later one. False after reporting a fault. */
bool check_resume(struct session *session, const struct saved_pass *saved);

/* Restarts, and checks `stop` requests and what they leave. Finds globals that mm_init forgets. */
void check_again(struct session *session, uint32_t stop);

/*
 * Timed passes: the bare requests, as fast as the allocator will serve them. Each pass leaves its
 * pointers in the mailbox, for the supervisor to verify.
 */

/* Reads a range, so that it is in the cache whatever else the machine has been doing. */
void warm(const void *start, size_t bytes);

/* Serves those requests. False after reporting a fault. */
bool serve_bare(struct session *session, uint32_t from, uint32_t to);

/* False if the simulated heap cannot be that large. */
bool grow_heap_to(uint64_t bytes);

/* Returns the heap to empty, outside the timed region. */
typedef void heap_emptier(struct session *session);

/* Empties the simulated heap and resets the globals, so that a pass remembers no other. */
heap_emptier empty_simulated_heap;

/* Empties it too, and makes sure that no page of its first `bytes` will fault. */
void prepare_simulated_heap(struct session *session, uint64_t bytes);

/* The supervisor sees only the last pass's pointers, so those before it must be the same. */
enum pass_trust { PASSES_COMPARED, PASSES_TRUSTED };

/*
 * Times up to `passes` passes, of which the first finds the heap empty, and answers with their
 * number and total time. If they are compared, it stops after one that differs from the last.
 */
void time_passes(struct session *session, uint32_t passes, heap_emptier *empty_heap,
                 enum pass_trust trust);

/* For the probes of the contract. The call is in the scratch memory. */
void perform_single_call(struct session *session, enum call_kind kind);

/*
 * The worker that times the C library's malloc, by which speed is measured. It runs in a process
 * of its own, where no submission can slow it down.
 */

extern const struct worker_code reference_code;

/* What mm_init does for mm.c: forgets the blocks that the last pass left live. */
void free_survivors(struct session *session);

/*
 * The builds of mm.c that are linked into this program, behind the driver's one interface.
 */

/* Makes it the one that this process runs. Fatal if the program lacks it. */
struct allocator choose_build(enum build_kind build);

/*
 * The worker that runs the submission which is linked into this program.
 */

extern const struct worker_code submission_code;

/* What was found when it was built. */
struct build_info linked_info(void);

/*
 * The worker's side of --latency: a pass that reads the clock after every request.
 */

/* The first times are of no request at all, and show what reading the clock costs. */
enum { IDLE_TIMES = 256 };

/* A request's times in the passes that did not interrupt it. */
struct times {
    float min_ns, total_ns;
    uint32_t count;
};

/* Adds a pass to the scratch memory: those times, then the requests'. TASK_PREPARE comes first. */
void perform_latency_task(struct session *session, uint64_t argument);

#endif
