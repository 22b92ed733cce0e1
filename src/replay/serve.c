#include "replay/serve.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/common.h"
#include "base/pages.h"
#include "memlib.h"

/* For the signal handler. */
static struct mailbox *mailbox;
static uintptr_t stack_top;

static uintptr_t interrupted_pc(const ucontext_t *context)
{
#if defined(__x86_64__)
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__i386__)
    return (uintptr_t)context->uc_mcontext.gregs[REG_EIP];
#elif defined(__aarch64__)
    return (uintptr_t)context->uc_mcontext.pc;
#else
    (void)context;
    return 0;
#endif
}

/* Leaves the details that a wait status lacks, then dies of the same signal. */
static void note_crash(int signal, siginfo_t *cause, void *context)
{
    bool bad_access = (signal == SIGSEGV || signal == SIGBUS) && cause->si_code > 0;
    uintptr_t address = bad_access ? (uintptr_t)cause->si_addr : 0;
    bool past_stack = address < stack_top && stack_top - address < 2 * WORKER_STACK_BYTES;

    mailbox->fault.kind = past_stack ? FAULT_STACK_OVERFLOW : FAULT_CRASH;
    /* The kernel gives no address for one that is not even in the form of an address. */
    mailbox->fault.address = bad_access && cause->si_code != SI_KERNEL ? address : UNKNOWN_ADDRESS;
    mailbox->fault.pc = interrupted_pc(context);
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

    for (char byte = 0; TEMP_FAILURE_RETRY(write(CHANNEL_FD, &byte, 1)) == 1 &&
                        TEMP_FAILURE_RETRY(read(CHANNEL_FD, &byte, 1)) == 1;)
        session_perform(&session, code);
    _exit(STATUS_PASSED);
}
