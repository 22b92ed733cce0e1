/*
 * Finds the first call of a recording that goes wrong, and the first thing that it does wrong.
 */
#include <stdlib.h>

#include "analysis/diagnosis/diagnosis.h"

void cause_free(struct cause *cause)
{
    free(cause->summary);
    free(cause->account);
    *cause = (struct cause){0};
}

static bool breaks_rule(struct evidence *evidence)
{
    return evidence->layout->has_tags && evidence->before.is_whole &&
           (check_early_header_reads(evidence) || check_tags(evidence) ||
            (evidence->after.is_whole && check_lists(evidence)));
}

/*
 * A broken rule is often the second thing that goes wrong in its call. What these find is more
 * telling, but is not sure enough to look for in a call that may be sound.
 */
static void look_for_first_mistake(struct evidence *evidence, uint32_t observed)
{
    static bool (*const checks[])(struct evidence *) = {check_room_for_links, check_header_stores,
                                                        check_copies, check_list_operations};
    struct cause first = evidence->cause;
    bool has_found = false;
    evidence->cause = (struct cause){0};
    for (size_t i = 0; i < COUNT_OF(checks) && !has_found; i++)
        has_found = checks[i](evidence);
    if (has_found) {
        cause_free(&first);
        first = evidence->cause;
        evidence->cause = (struct cause){0};
        observed = first.kind == CAUSE_WRONG_SIZE || first.kind == CAUSE_UNALIGNED_SIZE ||
                           first.kind == CAUSE_COPY_TOO_LONG
                       ? observed
                       : 0;
    }
    if (check_loads(evidence, observed))
        cause_free(&first);
    else
        evidence->cause = first;
}

static void examine_last_call(struct evidence *evidence)
{
    bool is_complete = evidence->call->has_returned && !evidence->is_bad_write;
    if (check_pointer_widths(evidence))
        return;
    if (is_complete)
        breaks_rule(evidence);
    look_for_first_mistake(evidence, evidence->bad_event);
    if (!evidence->cause.kind)
        blame_bad_event(evidence);
}

struct cause find_cause(struct source *source, const struct heap_layout *layout,
                        const struct recording *recording)
{
    struct evidence evidence = evidence_open(source, layout, recording);
    while (!evidence.cause.kind && next_call(&evidence)) {
        if (evidence.call->stage == STAGE_INIT && check_globals_reset(&evidence))
            break;
        if (is_last_call(&evidence))
            examine_last_call(&evidence);
        else if (breaks_rule(&evidence))
            look_for_first_mistake(&evidence, evidence.cause.spot.event);
    }
    if (evidence.cause.kind)
        tell_consequence(&evidence);
    return evidence_close(&evidence);
}
