/*
 * Finds the first call of a recording that goes wrong, and the first thing that it does wrong.
 */
#include <stdlib.h>

#include "analysis/diagnosis/diagnosis.h"

/* A longer recording is looked at closely only where it is seen to break a rule. */
enum { SHORT = 40 };

void cause_free(struct cause *cause)
{
    free(cause->summary);
    free(cause->account);
    *cause = (struct cause){0};
}

bool breaks_rule(struct evidence *evidence)
{
    return evidence->layout->has_tags && evidence->before.is_whole &&
           (check_early_header_reads(evidence) || check_tags(evidence) ||
            (evidence->after.is_whole && check_lists(evidence)));
}

/* Each sets the cause afresh; if it finds none, the one that was there stays. */
static bool replace_cause(struct evidence *evidence, bool (*check)(struct evidence *))
{
    struct cause old = evidence->cause;
    evidence->cause = (struct cause){0};
    bool has_found = check(evidence);
    if (has_found)
        cause_free(&old);
    else
        evidence->cause = old;
    return has_found;
}

static bool check_operations(struct evidence *evidence)
{
    return check_room_for_links(evidence) || check_header_stores(evidence) ||
           check_copies(evidence);
}

/*
 * A broken rule is often the second thing that goes wrong in its call. What these find is more
 * telling, but is not sure enough to look for in a call that may be sound.
 */
static void look_for_first_mistake(struct evidence *evidence)
{
    /* No list operation can do its job with links that are wrong already. */
    if (!replace_cause(evidence, check_operations) && evidence->cause.kind != CAUSE_BAD_LINK)
        replace_cause(evidence, check_list_operations);
    struct cause later = evidence->cause;
    uint32_t observed = later.kind ? later.spot.event : evidence->bad_event;
    /* A wrong size is blamed on the line that works it out, but it is the store that shows it. */
    if (later.kind == CAUSE_WRONG_SIZE) {
        uint32_t store =
            first_access(evidence, EVENT_STORE, later.word, (struct span){observed, evidence->end});
        observed = store ? store : observed;
    }
    evidence->cause = (struct cause){0};
    if (check_loads(evidence, observed))
        cause_free(&later);
    else
        evidence->cause = later;
}

/* These leave the whole heap sound, though their callers have more to do. */
static bool is_whole_operation(struct evidence *evidence, struct spot helper)
{
    struct span span = span_of(evidence, helper);
    uint32_t grow = last_event(evidence, EVENT_GROW, span);
    return (grow && last_event(evidence, EVENT_STORE, (struct span){grow, span.end})) ||
           acts_as(evidence, helper, ROLE_MERGE | ROLE_INTERFACE);
}

static void check_return(struct evidence *evidence, struct spot helper, uint32_t event)
{
    rewind_to(evidence, event);
    /* Free neighbours do no harm in themselves, but they may explain what else is wrong. */
    bool has_merged = evidence->suspects_merge && acts_as(evidence, helper, ROLE_MERGE);
    if ((is_whole_operation(evidence, helper) ? breaks_rule(evidence)
                                              : check_link_pairs(evidence)) ||
        (has_merged && check_merged(evidence)))
        look_for_first_mistake(evidence);
    else if (acts_as(evidence, helper, ROLE_INTERFACE) && evidence->after.is_whole)
        start_from(evidence, event); /* realloc's own malloc is as good as a request */
}

/*
 * The rest of a call may crash on what a helper has left, or cover it up. So the rules are also
 * checked each time that a helper which has stored something returns, and the bits that a merge
 * goes by are checked as it starts.
 */
static bool check_midway(struct evidence *evidence)
{
    enum { MAX_RETURNS = 24 };
    uint32_t end = evidence->end, stored = 0, returns = 0;
    evidence->is_midway = true;
    for (uint32_t i = evidence->call->first + 1;
         i < end && returns < MAX_RETURNS && !evidence->cause.kind; i++) {
        struct spot helper = helper_returning_at(evidence, i);
        if (helper.event && span_of(evidence, helper).first < stored) {
            check_return(evidence, helper, i);
            returns++;
        }
        if (stored && !evidence->cause.kind && evidence->layout->previous_used_bit &&
            starts_helper(evidence, i) && acts_as(evidence, spot_of(evidence, i), ROLE_MERGE)) {
            rewind_to(evidence, i);
            check_previous_bits(evidence);
            returns++;
        }
        stored = evidence->events[i].kind == EVENT_STORE ? i : stored;
    }
    evidence->is_midway = false;
    if (evidence->start != evidence->call->first)
        start_from(evidence, evidence->call->first);
    if (returns > 0)
        rewind_to(evidence, end);
    return evidence->cause.kind;
}

bool breaks_any_rule(struct evidence *evidence)
{
    return breaks_rule(evidence) || check_midway(evidence);
}

static bool check_unset_warning(struct evidence *evidence)
{
    return check_warnings_of(evidence, CAUSE_UNSET_LOCAL, this_call(evidence));
}

static bool check_return_warning(struct evidence *evidence)
{
    return check_warnings_of(evidence, CAUSE_NO_RETURN, this_call(evidence));
}

/* A value that was never set, or that came from no word of memory, may have been warned of. */
static void blame_symptom(struct evidence *evidence)
{
    blame_bad_event(evidence);
    enum cause_kind kind = evidence->cause.kind;
    if (kind == CAUSE_UNSET_LOCAL)
        replace_cause(evidence, check_unset_warning);
    else if ((kind == CAUSE_BAD_ADDRESS && !evidence->cause.word) ||
             (evidence->recording->fault.kind == FAULT_OUTSIDE_HEAP &&
              evidence->result < HEAP_START))
        replace_cause(evidence, check_return_warning);
}

static void examine_last_call(struct evidence *evidence)
{
    enum fault_kind fault = evidence->recording->fault.kind;
    bool has_given_up = fault == FAULT_INIT_FAILED || fault == FAULT_NULL_RETURNED;
    bool is_complete = evidence->call->has_returned && !evidence->is_bad_write && !has_given_up;
    if (check_pointer_widths(evidence) || (!has_given_up && check_midway(evidence)))
        return;
    if (is_complete)
        breaks_rule(evidence);
    look_for_first_mistake(evidence);
    if (!evidence->cause.kind)
        blame_symptom(evidence);
}

/* Free neighbours do no harm, and some designs have them, but many a checker objects to them. */
static void check_objection_to_neighbours(struct evidence *evidence)
{
    enum { LAST_LOADS = 12 };
    struct span last = {evidence->end, evidence->bad_event};
    uint32_t first = last.end;
    for (int i = 0; i < LAST_LOADS && first; i++)
        first = last_event(evidence, EVENT_LOAD, (struct span){evidence->end, first});
    last.first = first ? first : last.first;
    if (check_merged(evidence) && !first_access(evidence, EVENT_LOAD, evidence->cause.word, last))
        cause_free(&evidence->cause);
}

static void examine_earlier_call(struct evidence *evidence)
{
    if (breaks_rule(evidence)) {
        evidence->suspects_merge = !acts_as(evidence, evidence->cause.spot, ROLE_MERGE);
        if (!replace_cause(evidence, check_midway))
            look_for_first_mistake(evidence);
    } else if (evidence->recording->call_count <= SHORT) {
        /* A block that stays on the list for its old size breaks no rule until it is used. */
        if (!check_midway(evidence) && check_list_operations(evidence) && !evidence->is_wary &&
            evidence->cause.kind != CAUSE_STILL_LISTED)
            cause_free(&evidence->cause);
    }
    if (!evidence->cause.kind && evidence->recording->fault.stage == STAGE_CHECKER)
        check_objection_to_neighbours(evidence);
}

static struct cause search(struct source *source, const struct rules *rules,
                           const struct recording *recording, bool is_wary)
{
    struct evidence evidence = evidence_open(source, &rules->layout, recording);
    evidence.rules = rules;
    evidence.is_wary = is_wary;
    /* A checker objects to a wrong word whatever it is changed to, so no replay can test it. */
    evidence.trusts_rules = recording->fault.stage == STAGE_CHECKER;
    while (!evidence.cause.kind && next_call(&evidence)) {
        if ((evidence.call->stage == STAGE_INIT && check_globals_reset(&evidence)) ||
            check_heap_ends(&evidence))
            break;
        if (is_last_call(&evidence))
            examine_last_call(&evidence);
        else
            examine_earlier_call(&evidence);
    }
    if (evidence.cause.kind == CAUSE_NOT_LISTED && evidence.cause.spot.event < evidence.call->first)
        return_to_call(&evidence, call_of(recording, evidence.cause.spot.event));
    if (evidence.cause.kind) {
        compare_with_habits(&evidence);
        tell_consequence(&evidence);
    }
    return evidence_close(&evidence);
}

/* Sound code does these things too, if the heap that it is given is broken. */
static bool may_be_victim(enum cause_kind kind)
{
    return is_symptom(kind) || kind == CAUSE_WRONG_WORD_READ || kind == CAUSE_BAD_VALUE ||
           kind == CAUSE_BAD_UNLINK;
}

/* A malloc or a free that fails before it has read the heap is no victim of it. */
static bool fails_by_heap(struct source *source, const struct recording *recording)
{
    struct evidence evidence = evidence_open(source, NULL, recording);
    struct spot spot = spot_of(&evidence, evidence.bad_event);
    while (!acts_as(&evidence, spot, ROLE_INTERFACE) &&
           caller_of(&evidence, spot).depth < spot.depth)
        spot = caller_of(&evidence, spot);
    bool does = reads_heap(&evidence,
                           (struct span){span_of(&evidence, spot).first, evidence.bad_event + 1});
    evidence_close(&evidence);
    return does;
}

/*
 * The first search asks for proof that a broken rule does harm. If all that it finds is code that
 * may be a victim, the second takes less: a short trace has hardly a request that plays no part.
 */
struct cause find_cause(struct source *source, const struct rules *rules,
                        const struct recording *recording)
{
    struct cause proven = search(source, rules, recording, false);
    if (!may_be_victim(proven.kind) || recording->call_count > SHORT ||
        !fails_by_heap(source, recording))
        return proven;
    struct cause likely = search(source, rules, recording, true);
    bool is_better =
        likely.kind && !may_be_victim(likely.kind) && likely.spot.event < proven.spot.event;
    cause_free(is_better ? &proven : &likely);
    return is_better ? likely : proven;
}
