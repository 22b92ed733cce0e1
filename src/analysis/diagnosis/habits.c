/*
 * Decides between a helper and its caller when a block is on a list, or off it, at the wrong time.
 *
 * One file lists a block before it calls coalesce, another inside it, and a third afterwards. No
 * rule says which is right, but each file keeps to one way. So the free blocks that are off the
 * lists are counted as each helper starts and returns, and compared with its other calls.
 */
#include <stdlib.h>
#include <string.h>

#include "analysis/diagnosis/diagnosis.h"

/* A moment at which a helper that works on tags starts or returns. */
struct boundary {
    struct spot helper;
    const char *function, *caller;
    bool is_return;
    int unlisted;            /* more than when the request began */
    bool leads_to_insertion; /* the next helper to start is one that lists a block */
};

struct boundaries {
    struct boundary *all;
    size_t count;
};

static int count_unlisted(const struct heap_layout *layout, const struct decoded_heap *heap)
{
    int count = 0;
    for (size_t i = 0; i < heap->block_count; i++)
        count += !heap->blocks[i].is_used && !heap->blocks[i].listed_by &&
                 heap->blocks[i].bytes >= room_for_links(layout);
    return count;
}

static void add_boundary(struct boundaries *boundaries, struct evidence *evidence, uint32_t event,
                         struct spot helper, bool is_return)
{
    if (!acts_as(evidence, helper, ROLE_MERGE) &&
        (acts_as(evidence, helper, ROLE_LIST | ROLE_UNLINK) ||
         !last_header_store(evidence, span_of(evidence, helper))))
        return;
    /* One that grows the heap is given no block. */
    if (!is_return && first_event(evidence, EVENT_GROW, span_of(evidence, helper)))
        return;
    struct decoded_heap heap = heap_at(evidence, event);
    /* Some files leave it to the merge to mark a freed block as free. */
    const struct heap_block *old = block_at(&heap, evidence->old);
    bool is_unmarked = old && old->is_used && is_inside(evidence, helper.event, "mm_free");
    uint32_t next = event;
    while (is_within_reach(evidence, next) && !starts_helper(evidence, next))
        next++;
    if (heap.is_whole) {
        boundaries->all = make_room(boundaries->all, boundaries->count, sizeof *boundaries->all);
        boundaries->all[boundaries->count++] = (struct boundary){
            .helper = helper,
            .function = place_of(evidence, helper).function,
            .caller = place_of(evidence, caller_of(evidence, helper)).function,
            .is_return = is_return,
            .leads_to_insertion =
                next < evidence->end && acts_as(evidence, spot_of(evidence, next), ROLE_LIST),
            .unlisted = is_unmarked + count_unlisted(evidence->layout, &heap) -
                        count_unlisted(evidence->layout, &evidence->before),
        };
    }
    decoded_heap_free(&heap);
}

static void add_boundaries_of_call(struct boundaries *boundaries, struct evidence *evidence)
{
    enum { MAX_IN_A_CALL = 32 };
    size_t limit = boundaries->count + MAX_IN_A_CALL;
    for (uint32_t i = evidence->start + 1;
         is_within_reach(evidence, i - 1) && i < evidence->call->end && boundaries->count < limit;
         i++) {
        struct spot returned = helper_returning_at(evidence, i);
        if (returned.event)
            add_boundary(boundaries, evidence, i, returned, true);
        if (starts_helper(evidence, i))
            add_boundary(boundaries, evidence, i, spot_of(evidence, i), false);
    }
}

static struct boundaries observe_habits(const struct evidence *like)
{
    struct boundaries boundaries = {0};
    struct trace trace = make_gentle_trace();
    struct replay replay = usual_replay(like->recording->replay.run, 0.1);
    struct recording recording = record(&replay, &trace);
    struct evidence evidence = evidence_open(like->source, like->layout, &recording);
    while (next_call(&evidence) && evidence.call->has_returned && evidence.after.is_whole)
        add_boundaries_of_call(&boundaries, &evidence);
    evidence_close(&evidence);
    recording_free(&recording);
    trace_free(&trace);
    return boundaries;
}

/*
 * Whether that count is off in that direction from most of the helper's other calls. A caller is
 * likely to make its mistake every time, so it is compared only with the others.
 */
static bool breaks_habit(const struct boundaries *habits, const struct boundary *boundary,
                         int direction)
{
    unsigned alike = 0, unlike = 0;
    for (const struct boundary *usual = habits->all; usual < habits->all + habits->count; usual++) {
        if (usual->is_return != boundary->is_return ||
            strcmp(usual->function, boundary->function) != 0 ||
            (!usual->is_return && strcmp(usual->caller, boundary->caller) == 0))
            continue;
        bool is_off = (boundary->unlisted - usual->unlisted) * direction > 0;
        unlike += is_off;
        alike += !is_off;
    }
    return unlike > 2 * alike;
}

static bool leaves_listing_to_callers(const struct boundaries *habits, const char *function)
{
    for (const struct boundary *usual = habits->all; usual < habits->all + habits->count; usual++)
        if (usual->is_return && usual->unlisted > 0 && usual->leads_to_insertion &&
            strcmp(usual->function, function) == 0)
            return true;
    return false;
}

static void blame_caller(struct evidence *evidence)
{
    struct cause shown = evidence->cause;
    blame(evidence, CAUSE_NOT_LISTED, caller_of(evidence, shown.spot), shown.word,
          "did not list the free block that %s left", shown.place.function);
    tell(evidence, "%s Elsewhere, the caller of %s lists the block.", shown.account,
         shown.place.function);
    cause_free(&shown);
}

static void blame_boundary(struct evidence *evidence, const struct boundary *boundary,
                           bool stays_listed)
{
    enum cause_kind kind = stays_listed ? CAUSE_STILL_LISTED : CAUSE_NOT_LISTED;
    struct cause shown = evidence->cause;
    struct spot spot = boundary->helper;
    if (boundary->is_return) {
        struct span span = span_of(evidence, spot);
        uint32_t store = last_header_store(evidence, span);
        spot = store ? spot_of(evidence, store) : spot;
        while (spot.depth > boundary->helper.depth)
            spot = caller_of(evidence, spot);
        blame(evidence, kind, spot, shown.word, "%s",
              !stays_listed ? "left a free block that is not on any free list"
              : acts_as(evidence, spot, ROLE_MERGE)
                  ? "merged a free block, but left it on the free list"
                  : "left a block on the free list");
        tell(evidence,
             "That was during %s. In its other calls, the block is %s the list when it returns.",
             name_call(evidence, evidence->call).text, stays_listed ? "off" : "on");
    } else {
        blame(evidence, kind, caller_of(evidence, spot), shown.word,
              "called %s with a free block that is %s", boundary->function,
              stays_listed ? "still on its list" : "not on a list");
        tell(evidence, "That was during %s. Other functions %s before they call it.",
             name_call(evidence, evidence->call).text,
             stays_listed ? "take the block off" : "list the block");
    }
    cause_free(&shown);
}

void compare_with_habits(struct evidence *evidence)
{
    enum cause_kind kind = evidence->cause.kind;
    bool stays_listed = kind == CAUSE_STILL_LISTED || kind == CAUSE_LISTED_TWICE;
    if (!evidence->layout->has_roots ||
        (kind == CAUSE_STILL_LISTED && acts_as(evidence, evidence->cause.spot, ROLE_MERGE)) ||
        !(stays_listed || kind == CAUSE_NOT_LISTED || kind == CAUSE_UNLINKED_TWICE))
        return;
    struct boundaries habits = observe_habits(evidence), now = {0};
    add_boundaries_of_call(&now, evidence);
    evidence->rules = NULL; /* something is known to be wrong, so nothing is excused */
    const struct cause *cause = &evidence->cause;
    const struct boundary *odd = NULL;
    for (size_t i = 0; !odd && i < now.count && now.all[i].helper.event <= cause->spot.event; i++)
        odd = breaks_habit(&habits, &now.all[i], stays_listed ? -1 : 1) ? &now.all[i] : NULL;
    if (odd && strcmp(odd->is_return ? odd->function : odd->caller, cause->place.function) != 0)
        blame_boundary(evidence, odd, stays_listed);
    else if (!odd && kind == CAUSE_NOT_LISTED && cause->spot.depth > 1 &&
             leaves_listing_to_callers(&habits, cause->place.function) &&
             !leaves_listing_to_callers(&now, cause->place.function))
        blame_caller(evidence);
    free(habits.all);
    free(now.all);
}
