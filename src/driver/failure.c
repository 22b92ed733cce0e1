/*
 * Puts a fault into a student's words.
 */
#include "driver/driver.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "mm.h"
#include "util/util.h"
#include "worker/heap.h"

static const char *const kind_names[FAULT_KIND_COUNT] = {
    [FAULT_INIT_FAILED] = "init-failed",
    [FAULT_NULL_RETURNED] = "null-returned",
    [FAULT_OUT_OF_MEMORY] = "out-of-memory",
    [FAULT_MISALIGNED] = "misaligned",
    [FAULT_OUTSIDE_HEAP] = "outside-heap",
    [FAULT_OVERLAP] = "overlap",
    [FAULT_PAYLOAD_CHANGED] = "payload-changed",
    [FAULT_REALLOC_LOST] = "realloc-lost-data",
    [FAULT_REALLOC_ZERO] = "realloc-zero",
    [FAULT_STRAY_WRITE] = "write-outside-heap",
    [FAULT_CHECKER_OBJECTED] = "checker",
    [FAULT_NO_MEMORY] = "out-of-memory",
    [FAULT_CRASH] = "crash",
    [FAULT_STACK_OVERFLOW] = "stack-overflow",
    [FAULT_EXIT] = "exit",
    [FAULT_HANG] = "hang",
    [FAULT_NOT_SPARSE] = "not-sparse",
    [FAULT_TIMEOUT] = "timeout",
    [FAULT_TAMPERED] = "driver-overwritten",
};

struct short_text address_text(uintptr_t address)
{
    struct short_text result;
    if (address == 0)
        snprintf(result.text, sizeof result.text, "NULL");
    else if (address >= HEAP_START && address - HEAP_START < HEAP_LIMIT_MAX - 1)
        snprintf(result.text, sizeof result.text, "heap+0x%" PRIxPTR, address - HEAP_START);
    else if (address < HEAP_START && HEAP_START - address <= HEAP_CHUNK)
        snprintf(result.text, sizeof result.text, "heap-0x%" PRIxPTR, HEAP_START - address);
    else
        snprintf(result.text, sizeof result.text, "0x%" PRIxPTR, address);
    return result;
}

char *describe_request(const struct trace *trace, uint32_t index)
{
    const struct request *request = &trace->requests[index];
    if (!takes_pointer(request->kind))
        return must_format("%s(%" PRIu64 ")", request_kind_name(request->kind), request->size);

    char *text = must_format("%s(", request_kind_name(request->kind));
    if (request->origin == NO_BLOCK)
        append(&text, "NULL");
    else
        append(&text, "block %" PRIu64, request->id);
    if (request->kind == REQUEST_REALLOC)
        append(&text, ", %" PRIu64, request->size);
    append(&text, ")");
    return text;
}

/* NULL for one that hardly ever ends an allocator. */
static const char *signal_name(int signal)
{
    static const char *const names[] = {
        [SIGSEGV] = "SEGV", [SIGBUS] = "BUS",   [SIGFPE] = "FPE",   [SIGILL] = "ILL",
        [SIGABRT] = "ABRT", [SIGTRAP] = "TRAP", [SIGKILL] = "KILL", [SIGTERM] = "TERM",
        [SIGINT] = "INT",   [SIGPIPE] = "PIPE", [SIGALRM] = "ALRM",
    };
    return (size_t)signal < COUNT_OF(names) ? names[signal] : NULL;
}

static char *describe_crash(const struct fault *fault)
{
    int signal = (int)fault->detail;
    const char *name = signal_name(signal);
    char *text = must_format("crashed: %s", strsignal(signal));
    if (name)
        append(&text, " (SIG%s)", name);
    if (fault->address != UNKNOWN_ADDRESS)
        append(&text, " at address %s", address_text(fault->address).text);
    if (signal == SIGABRT)
        append(&text, ", as from abort() or a failed assert()");
    return text;
}

static char *describe_refusal(const struct run *run, const struct fault *fault)
{
    if (fault->detail < 0)
        return must_format("returned NULL after mem_sbrk(%" PRId64
                           ") failed: the heap cannot shrink",
                           fault->detail);
    return must_format("ran out of memory: mem_sbrk(%" PRId64
                       ") would take the heap from %s past "
                       "its limit of %s",
                       fault->detail, size_text(fault->heap_bytes).text,
                       size_text(run->supervisor.limits.heap_limit).text);
}

static char *describe_stray_write(const struct fault *fault)
{
    uint64_t end = HEAP_START + fault->heap_bytes;
    uint64_t past = fault->address >= end ? fault->address - end + 1 : 0;
    bool seen_at_once = fault->pc != 0 || (past > 0 && past <= WATCHED_PAST_BREAK);

    char *text =
        must_format("%swrote outside the heap, at %s", seen_at_once ? "" : "or an earlier call ",
                    address_text(fault->address).text);
    if (past > 0)
        append(&text, ", %" PRIu64 " byte%s past its last", past, plural(past));
    return text;
}

/* The faults that involve a second block. */
static char *describe_clash(const struct trace *trace, const struct fault *fault)
{
    if (fault->block == NO_BLOCK)
        return must_copy("damaged a block that is still in use");
    const struct request *block = &trace->requests[fault->block];
    char *name = must_format("block %" PRIu64 " (%" PRIu64 " byte%s at %s, from line %u)",
                             block->id, block->size, plural(block->size),
                             address_text(fault->block_address).text, block->line);
    char *text = NULL;

    if (fault->kind == FAULT_OVERLAP)
        append(&text, "returned %s, which overlaps %s", address_text(fault->address).text, name);
    else if (fault->kind == FAULT_REALLOC_LOST)
        append(&text, "did not keep the contents of %s: the new block differs at %s", name,
               address_text(fault->address).text);
    else
        append(&text, "found byte %" PRIuPTR " of %s changed while in use",
               fault->address - fault->block_address, name);
    free(name);
    return text;
}

char *describe_fault(const struct run *run, const struct trace *trace, const struct fault *fault)
{
    struct short_text address = address_text(fault->address);
    switch ((enum fault_kind)fault->kind) {
    case FAULT_INIT_FAILED:
        return must_copy("reported failure");
    case FAULT_NULL_RETURNED:
        return must_copy("returned NULL although memory was available");
    case FAULT_OUT_OF_MEMORY:
    case FAULT_NO_MEMORY:
        return describe_refusal(run, fault);
    case FAULT_MISALIGNED:
        return must_format("returned %s, which is not aligned to %d bytes", address.text,
                           MM_ALIGNMENT);
    case FAULT_OUTSIDE_HEAP:
        return must_format("returned %s, and that block does not lie within the heap's %" PRIu64
                           " bytes",
                           address.text, fault->heap_bytes);
    case FAULT_OVERLAP:
    case FAULT_PAYLOAD_CHANGED:
    case FAULT_REALLOC_LOST:
        return describe_clash(trace, fault);
    case FAULT_REALLOC_ZERO:
        return must_format("returned %s; it must free the block and return NULL", address.text);
    case FAULT_STRAY_WRITE:
        return describe_stray_write(fault);
    case FAULT_CHECKER_OBJECTED:
        return must_copy("returned false");
    case FAULT_CRASH:
        return describe_crash(fault);
    case FAULT_STACK_OVERFLOW:
        return must_copy("overflowed the stack, as endless recursion does");
    case FAULT_EXIT:
        return must_format("ended the program with exit status %" PRId64, fault->detail);
    case FAULT_HANG:
        return must_format("hung: it had not returned after %g s", seconds_of(fault->detail));
    case FAULT_NOT_SPARSE:
        return must_format(
            "touched over %s of real memory; fill and copy huge blocks only with "
            "mem_memset and mem_memcpy",
            size_text((uint64_t)fault->detail).text);
    case FAULT_TIMEOUT:
        return must_copy("was cut short by the limit on the whole run");
    default:
        return must_copy("wrote over the driver's own memory");
    }
}

static char *describe_call(const struct trace *trace, const struct fault *fault)
{
    if (fault->stage == STAGE_CONSTRUCTOR)
        return must_copy("a constructor");
    if (fault->request == NO_BLOCK)
        return must_copy(fault->stage == STAGE_INIT ? "mm_init" : "the replay");

    char *request = describe_request(trace, fault->request), *call = NULL;
    if (fault->stage == STAGE_CHECKER)
        append(&call, "mm_checkheap, called after %s,", request);
    else if (fault->kind == FAULT_PAYLOAD_CHANGED ||
             (fault->stage == STAGE_DRIVER && fault->kind == FAULT_CRASH))
        append(&call, "at %s, the driver", request);
    else
        append(&call, "%s", request);
    free(request);
    return call;
}

void record_failure(const struct run *run, struct trace_result *result, struct fault fault,
                    uint32_t timed_pass)
{
    const struct trace *trace = result->trace;
    struct failure *failure = &result->failure;
    char *call = describe_call(trace, &fault), *what = describe_fault(run, trace, &fault);
    bool in_checker = fault.stage == STAGE_CHECKER && fault.kind != FAULT_TIMEOUT;

    failure_free(failure);
    result->outcome = OUTCOME_FAILED;
    *failure = (struct failure){
        .fault = fault,
        .timed_pass = timed_pass,
        .kind = kind_names[in_checker ? FAULT_CHECKER_OBJECTED : fault.kind],
        .line = fault.request == NO_BLOCK ? 0 : trace->requests[fault.request].line,
        .message = must_copy(result->name),
        .hint = *run->info->hint && fault.kind != FAULT_TIMEOUT ? must_copy(run->info->hint) : NULL,
    };
    if (failure->line)
        append(&failure->message, ":%u", failure->line);
    append(&failure->message, ": %s %s", call, what);
    if (timed_pass)
        append(&failure->message, "%s",
               timed_pass == 1 ? ", in a timed pass, after the checked pass had gone well"
                               : ", after a second mm_init, although the first pass had gone well");
    free(call);
    free(what);
}
