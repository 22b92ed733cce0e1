#include "replay/session.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/common.h"
#include "base/pages.h"
#include "heap/memlib_driver.h"
#include "memlib.h"

static void protect_steps(const struct shared *shared)
{
    size_t bytes = (size_t)((char *)shared->pointers - (char *)shared->steps);
    if (mprotect(shared->steps, bytes, PROT_READ) != 0)
        fatal_errno("cannot protect the trace");
}

void session_open(struct session *session, int mailbox_fd, const struct worker_code *code)
{
    *session = (struct session){0};
    if (pread(mailbox_fd, &session->job, sizeof session->job, 0) != sizeof session->job)
        fatal_errno("cannot read the job");
    size_t count = session->job.count + 1;

    session->shared = shared_map(mailbox_fd, &session->job);
    protect_steps(&session->shared);
    session->placement = placement_new(session->job.heap_limit);
    session->blocks = pages_map(count * sizeof *session->blocks);
    session->live = pages_map(count * sizeof *session->live);
    session->last_pointers = pages_map(count * sizeof *session->last_pointers);
    code->open(session);
}

void session_close(struct session *session)
{
    size_t count = session->job.count + 1;
    pages_unmap(session->last_pointers, count * sizeof *session->last_pointers);
    pages_unmap(session->live, count * sizeof *session->live);
    pages_unmap(session->blocks, count * sizeof *session->blocks);
    placement_free(&session->placement);
    shared_unmap(&session->shared);
    mem_deinit();
}

void session_perform(struct session *session, const struct worker_code *code)
{
    struct mailbox *box = session->shared.box;
    code->perform(session, box->task, box->argument);
    box->answer.heap_bytes = mem_heapsize();
}

static void construct(struct session *session)
{
    const struct allocator *allocator = &session->allocator;
    enter_stage(session, STAGE_CONSTRUCTOR, NO_BLOCK);
    for (constructor *const *next = allocator->constructors; next != allocator->constructors_end;)
        (*next++)();
    session->constructed = true;
}

bool start_allocator(struct session *session)
{
    if (!session->constructed)
        construct(session);
    enter_stage(session, STAGE_INIT, NO_BLOCK);
    return session->allocator.init() || report_fault(session, FAULT_INIT_FAILED, NULL, NO_BLOCK);
}

bool call_checker(struct session *session, uint32_t request)
{
    enter_stage(session, STAGE_CHECKER, request);
    return session->allocator.checkheap() ||
           report_fault(session, FAULT_CHECKER_OBJECTED, NULL, NO_BLOCK);
}

bool report_fault(struct session *session, enum fault_kind kind, const void *address,
                  uint32_t block)
{
    struct mailbox *box = session->shared.box;
    if (kind == FAULT_NULL_RETURNED && mem_refused_increment() != 0)
        kind = FAULT_OUT_OF_MEMORY;
    box->fault = (struct fault){
        .kind = mem_system_failed() ? FAULT_NO_MEMORY : kind,
        .stage = box->progress.stage,
        .request = box->progress.request,
        .block = block,
        .address = (uintptr_t)address,
        .block_address = block == NO_BLOCK ? 0 : (uintptr_t)session->shared.pointers[block],
        .heap_bytes = mem_heapsize(),
        .detail = mem_refused_increment(),
    };
    return false;
}

bool stayed_inside(struct session *session, size_t span)
{
    void *stray = mem_stray_write(span);
    return !stray || report_fault(session, FAULT_STRAY_WRITE, stray, NO_BLOCK);
}
