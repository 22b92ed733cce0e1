/*
 * Makes one call that the supervisor has chosen, and checks nothing.
 */
#include <string.h>

#include "worker/heap.h"
#include "worker/worker.h"

void perform_single_call(struct session *session, enum call_kind kind)
{
    const struct allocator *allocator = &session->allocator;
    struct single_call *call = session->shared.scratch;
    void *block = (void *)call->block;

    enter_stage(session, STAGE_REQUEST, NO_BLOCK);
    switch (kind) {
    case CALL_INIT:
        start_allocator(session);
        break;
    case CALL_MALLOC:
        call->result = (uintptr_t)allocator->malloc(call->size);
        break;
    case CALL_CALLOC:
        call->result = (uintptr_t)allocator->calloc(call->count, call->size);
        break;
    case CALL_REALLOC:
        call->result = (uintptr_t)allocator->realloc(block, call->size);
        break;
    case CALL_FREE:
        allocator->free(block);
        break;
    case CALL_FILL:
        payload_fill(block, SINGLE_CALL_PHASE, 0, call->size);
        break;
    case CALL_COPY:
        memcpy(call + 1, block, call->size);
        break;
    case CALL_SET_LIMIT:
        mem_set_limit(call->size);
        break;
    }
}
