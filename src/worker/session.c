/*
 * A worker's life: it opens a session, and does each task that the supervisor sends.
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "memlib.h"
#include "util/util.h"
#include "worker/heap.h"
#include "worker/hooks.h"
#include "worker/worker.h"

static void protect_steps(const struct shared *shared)
{
    size_t bytes = (size_t)((char *)shared->pointers - (char *)shared->steps);
    if (mprotect(shared->steps, bytes, PROT_READ) != 0)
        fatal_errno("cannot protect the trace");
}

struct random unforeseeable_random(void)
{
    struct random random;
    if (syscall(SYS_getrandom, &random, sizeof random, 0) != sizeof random)
        fatal_errno("cannot get random numbers");
    return random;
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
    session->marks = unforeseeable_random();
    adopt_random_state();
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
    box->answer.wrote_ahead = mem_wrote_ahead();
    box->is_done = true;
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
    return session->allocator.checkheap(0) ||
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

/* For the signal handler. */
static struct mailbox *mailbox;
static uintptr_t stack_top;

struct registers {
    uintptr_t pc, stack;
};

static struct registers interrupted(const ucontext_t *context)
{
    const mcontext_t *saved = &context->uc_mcontext;
#if defined(__x86_64__)
    return (struct registers){(uintptr_t)saved->gregs[REG_RIP], (uintptr_t)saved->gregs[REG_RSP]};
#elif defined(__i386__)
    return (struct registers){(uintptr_t)saved->gregs[REG_EIP], (uintptr_t)saved->gregs[REG_ESP]};
#elif defined(__aarch64__)
    return (struct registers){(uintptr_t)saved->pc, (uintptr_t)saved->sp};
#else
    (void)saved;
    return (struct registers){0};
#endif
}

/* A wild pointer can land past the stack too, but the stack pointer has not gone there with it. */
static bool overflows_stack(uintptr_t address, uintptr_t stack_pointer)
{
    enum { BELOW_FRAME = 64 * 1024 };
    return address < stack_top && address + BELOW_FRAME >= stack_pointer;
}

/* Leaves the details that a wait status lacks, then dies of the same signal. */
static void note_crash(int signal, siginfo_t *cause, void *context)
{
    bool bad_access = (signal == SIGSEGV || signal == SIGBUS) && cause->si_code > 0;
    uintptr_t address = bad_access ? (uintptr_t)cause->si_addr : 0;
    struct registers registers = interrupted(context);

    mailbox->fault.kind =
        overflows_stack(address, registers.stack) ? FAULT_STACK_OVERFLOW : FAULT_CRASH;
    /* The kernel gives no address for one that is not even in the form of an address. */
    mailbox->fault.address = bad_access && cause->si_code != SI_KERNEL ? address : UNKNOWN_ADDRESS;
    mailbox->fault.pc = registers.pc;
    mailbox->fault.heap_bytes = mem_heapsize();
    raise(signal);
}

static void watch_for_crashes(void)
{
    enum { HANDLER_STACK_BYTES = 256 * 1024 };
    static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
    stack_t stack = {.ss_sp = pages_map(HANDLER_STACK_BYTES), .ss_size = HANDLER_STACK_BYTES};
    struct sigaction action = {
        .sa_sigaction = note_crash,
        .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND | SA_NODEFER,
    };

    if (sigaltstack(&stack, NULL) != 0)
        fatal_errno("cannot set a stack for signals");
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (sigaction(signals[i], &action, NULL) != 0)
            fatal_errno("cannot catch signals");
}

/* A forked worker must not run the supervisor's exit handlers. */
static void leave_at_once(int status, void *unused)
{
    (void)unused;
    fflush(stdout);
    _exit(status);
}

void serve_supervisor(const struct worker_code *code)
{
    static struct session session;

    /* Unbuffered, so that what the allocator printed just before dying is not lost. */
    if (on_exit(leave_at_once, NULL) != 0 || setvbuf(stdout, NULL, _IONBF, 0) != 0)
        fatal("cannot set up a worker");
    session_open(&session, MAILBOX_FD, code);
    close(MAILBOX_FD);
    mailbox = session.shared.box;
    stack_top = (uintptr_t)__builtin_frame_address(0);
    watch_for_crashes();
    mailbox->is_done = true;

    for (char byte = 0; TEMP_FAILURE_RETRY(write(CHANNEL_FD, &byte, 1)) == 1 &&
                        TEMP_FAILURE_RETRY(read(CHANNEL_FD, &byte, 1)) == 1;)
        session_perform(&session, code);
    _exit(STATUS_PASSED);
}
