/*
 * The rules of realloc: it copies all that it must keep, no more than fits, and before writing over
 * any of it.
 */
#include <inttypes.h>

#include "analysis/diagnosis/diagnosis.h"

static uint64_t old_size(const struct evidence *evidence)
{
    return evidence->recording->trace->requests[evidence->request->origin].size;
}

/* In the function that called the one which stored, if that is realloc or its helper. */
static struct spot beside(struct evidence *evidence, uint32_t event, uint32_t copy)
{
    struct spot spot = spot_of(evidence, event);
    while (spot.depth > 1 &&
           (span_of(evidence, spot).first > copy || span_of(evidence, spot).end <= copy) &&
           caller_of(evidence, spot).depth < spot.depth)
        spot = caller_of(evidence, spot);
    return spot;
}

static bool blame_early_store(struct evidence *evidence, uint32_t store, uint32_t copy,
                              uint64_t offset)
{
    blame(evidence, CAUSE_WRITTEN_BEFORE_COPY, beside(evidence, store, copy),
          evidence->old + (uintptr_t)offset,
          "wrote into the old block's payload%s, and so lost the program's data",
          copy ? " before copying it" : "");
    return tell(evidence, "During %s, line %u in %s changed byte %" PRIu64 " of the old block.",
                name_call(evidence, evidence->call).text, line_of(evidence, store),
                function_of(evidence, store), offset);
}

static uint32_t last_load_of_payload(const struct evidence *evidence)
{
    for (uint32_t i = evidence->end; i-- > evidence->call->first;) {
        const struct event *load = &evidence->events[i];
        if (load->kind == EVENT_LOAD && load->address - evidence->old < old_size(evidence) &&
            evidence->events[load->writer].kind == EVENT_RESULT)
            return i;
    }
    return 0;
}

static bool blame_no_copy(struct evidence *evidence, uint32_t copy, uint64_t offset)
{
    const struct event *event = &evidence->events[copy];
    uint64_t kept =
        old_size(evidence) < evidence->request->size ? old_size(evidence) : evidence->request->size;
    uintptr_t lost = evidence->result + (uintptr_t)offset;
    uint32_t last_store = last_event(evidence, EVENT_STORE, this_call(evidence));
    uint32_t by_hand = last_load_of_payload(evidence);
    if (copy && (event->address != evidence->result || event->value != evidence->old))
        blame(evidence, CAUSE_NOT_COPIED, spot_of(evidence, copy), lost,
              "copied from %s to %s, but the payload had to go from %s to %s",
              AT((uintptr_t)event->value), AT(event->address), AT(evidence->old),
              AT(evidence->result));
    else if (copy)
        blame(evidence, CAUSE_NOT_COPIED, origin_of_size(evidence, copy, event->size), lost,
              "copied only %" PRIu64 " bytes of the %" PRIu64 " that realloc must keep",
              event->size, kept);
    else if (by_hand)
        blame(evidence, CAUSE_NOT_COPIED, spot_of(evidence, by_hand), lost,
              "did not copy all of the %" PRIu64 " bytes that realloc must keep", kept);
    else
        blame(evidence, CAUSE_NOT_COPIED,
              outermost(evidence, spot_of(evidence, last_store ? last_store : evidence->end - 1)),
              lost, "returned a different block, but did not copy the old one's data into it");
    return tell(evidence, "After %s, byte %" PRIu64 " of the new block is wrong.",
                name_call(evidence, evidence->call).text, offset);
}

static bool blame_lost_byte(struct evidence *evidence)
{
    uintptr_t lost = evidence->recording->fault.address;
    uint64_t offset = lost - evidence->result;
    struct span call = this_call(evidence);
    uint32_t copy = last_access(evidence, EVENT_COPY, lost, call);
    uint32_t late =
        last_access(evidence, EVENT_STORE, lost, (struct span){copy ? copy : call.end, call.end});
    /* If the blocks lie apart, the order of realloc's steps cannot be the mistake. */
    bool is_apart = !blocks_overlap(evidence->old, old_size(evidence), evidence->result,
                                    evidence->request->size);
    if (late) {
        blame(evidence, is_apart ? CAUSE_PAYLOAD_WRITE : CAUSE_WRITTEN_BEFORE_COPY,
              is_apart ? spot_of(evidence, late) : beside(evidence, late, copy), lost,
              "wrote over the program's data after it had been copied to the new block");
        return tell(evidence, "During %s, line %u in %s changed byte %" PRIu64 " of the new block.",
                    name_call(evidence, evidence->call).text, line_of(evidence, late),
                    function_of(evidence, late), offset);
    }
    uint32_t read =
        copy || !last_load_of_payload(evidence)
            ? copy
            : last_access(evidence, EVENT_LOAD, evidence->old + (uintptr_t)offset, call);
    if (read || evidence->result == evidence->old) {
        uint32_t early = first_access(evidence, EVENT_STORE, evidence->old + (uintptr_t)offset,
                                      (struct span){call.first, read ? read : call.end});
        if (early)
            return blame_early_store(evidence, early, read, offset);
    }
    return blame_no_copy(evidence, last_event(evidence, EVENT_COPY, call), offset);
}

static bool is_too_long(const struct evidence *evidence, uint32_t copy)
{
    const struct event *event = &evidence->events[copy];
    const struct heap_block *block = block_at(&evidence->after, event->address);
    if (event->kind != EVENT_COPY || event->size <= evidence->request->size)
        return false;
    return copy == evidence->bad_event ||
           (block &&
            event->size > block->bytes - evidence->layout->header_offset -
                              (block->footer.writer == copy) * evidence->layout->footer_offset);
}

static bool blame_reversed_copy(struct evidence *evidence, uint32_t copy)
{
    blame(evidence, CAUSE_NOT_COPIED, spot_of(evidence, copy), evidence->old,
          "copied into the old block, and not out of it");
    return tell(evidence, "During %s, it copied from %s to %s.",
                name_call(evidence, evidence->call).text,
                AT((uintptr_t)evidence->events[copy].value), AT(evidence->old));
}

bool check_copies(struct evidence *evidence)
{
    if (!evidence->old || evidence->request->size == 0)
        return false;
    for (uint32_t i = evidence->call->first; i <= evidence->end && i < evidence->call->end; i++) {
        const struct event *copy = &evidence->events[i];
        if (copy->kind == EVENT_COPY && copy->address == evidence->old &&
            copy->value - evidence->old >= old_size(evidence) &&
            i == first_event(evidence, EVENT_COPY, this_call(evidence)))
            return blame_reversed_copy(evidence, i);
        if (!is_too_long(evidence, i))
            continue;
        blame(evidence, CAUSE_COPY_TOO_LONG, origin_of_size(evidence, i, copy->size), 0,
              "copied %" PRIu64 " bytes into a block that was made for %" PRIu64, copy->size,
              evidence->request->size);
        return tell(evidence, "The old block of %s holds %" PRIu64 " bytes. Line %u made the copy.",
                    name_call(evidence, evidence->call).text, old_size(evidence),
                    line_of(evidence, i));
    }
    return is_last_call(evidence) && !evidence->is_midway && !evidence->is_bad_write &&
           evidence->result && evidence->recording->fault.kind == FAULT_REALLOC_LOST &&
           blame_lost_byte(evidence);
}
