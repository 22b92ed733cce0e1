#include "replay/growth.h"

#include "base/common.h"

void ask_for_growth(struct job *job, const struct trace *trace)
{
    job->notes_growth = true;
    job->scratch_bytes = ((uint64_t)trace->count + 1) * sizeof(uint64_t);
}

uint64_t *take_growth(const struct worker *worker, uint32_t served)
{
    const volatile uint64_t *claims = worker->shared.scratch;
    uint64_t *sizes = must_calloc((size_t)served + 1, sizeof *sizes), size = 0;
    for (uint32_t i = 0; i <= served; i++) {
        uint64_t claim = claims[i];
        if (claim > size && claim <= worker->supervisor->heap_limit)
            size = claim;
        sizes[i] = size;
    }
    return sizes;
}
