#include "assess/audit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/common.h"
#include "base/pages.h"
#include "heap/memlib_driver.h"
#include "replay/payload.h"

struct expected {
    uint16_t phase;
    bool live;
};

static struct expected *expect_blocks(const struct trace *trace, uint32_t done)
{
    struct expected *blocks = must_calloc(done, sizeof *blocks);
    for (uint32_t i = 0; i < done; i++) {
        const struct request *request = &trace->requests[i];
        blocks[i] = (struct expected){payload_phase(i), request->size > 0};
        if (request->origin == NO_BLOCK)
            continue;
        if (blocks[request->origin].live)
            blocks[i].phase = blocks[request->origin].phase;
        blocks[request->origin].live = false;
    }
    return blocks;
}

/* Slower than process_vm_readv, but a container that forbids that call still allows this. */
static bool copy_through_proc(pid_t pid, unsigned char *copy, size_t bytes)
{
    char *path = must_format("/proc/%ld/mem", (long)pid);
    int memory = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    if (memory < 0)
        return false;
    for (ssize_t count = 1, done = 0; count > 0; done += count)
        count = pread(memory, copy + done, bytes - (size_t)done, (off_t)HEAP_START + done);
    close(memory);
    return true;
}

/* False if the kernel forbids it. What the worker has unmapped stays zero, which is damage. */
static bool copy_heap(pid_t pid, unsigned char *copy, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        struct iovec here = {copy + done, bytes - done};
        struct iovec there = {(void *)(HEAP_START + done), bytes - done};
        ssize_t count = process_vm_readv(pid, &here, 1, &there, 1, 0);
        if (count <= 0)
            return errno == EFAULT || errno == ESRCH || copy_through_proc(pid, copy, bytes);
        done += (size_t)count;
    }
    return true;
}

bool can_audit(const struct worker *worker)
{
    return copy_heap(worker->pid, &(unsigned char){0}, 1);
}

struct fault audit_payloads(const struct worker *worker, const struct trace *trace,
                            const uintptr_t *layout, uint32_t done)
{
    size_t heap_bytes = (size_t)worker->answer.heap_bytes;
    unsigned char *heap = pages_map(heap_bytes);
    struct expected *blocks = expect_blocks(trace, done);
    struct fault fault = {.request = done - 1, .heap_bytes = heap_bytes};
    bool readable = copy_heap(worker->pid, heap, heap_bytes);

    for (uint32_t i = 0; readable && i < done && !fault.kind; i++) {
        size_t offset = layout[i] - HEAP_START, size = (size_t)trace->requests[i].size;
        if (!blocks[i].live)
            continue;
        bool inside = offset <= heap_bytes && size <= heap_bytes - offset;
        size_t damage = inside ? payload_damage(heap + offset, blocks[i].phase, size) : 0;
        fault.kind = damage == PAYLOAD_INTACT ? FAULT_NONE : FAULT_PAYLOAD_CHANGED;
        fault.block = i;
        fault.block_address = layout[i];
        fault.address = layout[i] + damage;
    }
    free(blocks);
    pages_unmap(heap, heap_bytes);
    return fault;
}
