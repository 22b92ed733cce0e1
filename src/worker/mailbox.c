/*
 * Lays out, maps and fills the memory that a worker shares with its supervisor.
 */
#include "worker/protocol.h"

#include <sys/mman.h>
#include <unistd.h>

#include "util/util.h"

static size_t whole_pages(uint64_t bytes)
{
    size_t page = (size_t)getpagesize();
    return (size_t)(bytes + page - 1) / page * page;
}

static size_t pointers_offset(const struct job *job)
{
    return whole_pages(sizeof(struct mailbox)) +
           whole_pages((job->count + 1) * sizeof(struct step));
}

static size_t scratch_offset(const struct job *job)
{
    return pointers_offset(job) + whole_pages((job->count + 1) * sizeof(void *));
}

size_t shared_size(const struct job *job)
{
    return scratch_offset(job) + whole_pages(job->scratch_bytes);
}

struct shared shared_map(int fd, const struct job *job)
{
    size_t bytes = shared_size(job);
    char *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    /* Populating is much cheaper than a fault for each page. Scratch memory is mostly unused. */
    if (start == MAP_FAILED || mmap(start, scratch_offset(job), PROT_READ | PROT_WRITE,
                                    MAP_SHARED | MAP_FIXED | MAP_POPULATE, fd, 0) == MAP_FAILED)
        fatal_errno("cannot map %zu bytes for a replay", bytes);

    return (struct shared){
        .box = (struct mailbox *)start,
        .steps = (struct step *)(start + whole_pages(sizeof(struct mailbox))),
        .pointers = (void **)(start + pointers_offset(job)),
        .scratch = start + scratch_offset(job),
        .bytes = bytes,
    };
}

void shared_unmap(struct shared *shared)
{
    if (munmap(shared->box, shared->bytes) != 0)
        fatal_errno("cannot unmap a replay's memory");
    *shared = (struct shared){0};
}

void show_steps(struct step *steps, const struct trace *trace, uint32_t from, uint32_t to)
{
    for (uint32_t i = from; i < to; i++) {
        const struct request *request = &trace->requests[i];
        steps[i] = (struct step){
            .size = request->size,
            .origin = request->origin == NO_BLOCK ? trace->count : request->origin,
            .kind = request->kind,
        };
    }
}

void show_false_steps(struct step *steps, const struct trace *trace)
{
    for (uint32_t i = 0; i < trace->count; i++)
        steps[i] = (struct step){.origin = trace->count, .kind = REQUEST_FREE};
}
