/*
 * Steps through a recording call by call, and answers questions about its events.
 */
#include <stdlib.h>
#include <string.h>

#include "analysis/diagnosis/diagnosis.h"

/* The driver lets a call write past the break if it then grows the heap over the place. */
static uintptr_t break_after(const struct recording *recording, const struct call *call,
                             uintptr_t end)
{
    for (uint32_t i = call->first; i < call->end; i++)
        if (recording->events[i].kind == EVENT_GROW && recording->events[i].is_done)
            end = recording->events[i].address + (uintptr_t)recording->events[i].value;
    return end;
}

/* A store far from the heap either crashes, or goes to a variable such as errno. */
static bool is_bad_write(const struct event *event, uintptr_t end)
{
    bool is_beside = event->address >= HEAP_START - HEAP_CHUNK && event->address < end + HEAP_CHUNK;
    bool is_inside = event->address >= HEAP_START && event->address <= end &&
                     event->size <= end - event->address;
    return is_write(event) && is_beside &&
           (!is_inside || (event->is_in_payload && !event->is_no_op));
}

static void find_bad_event(struct evidence *evidence)
{
    const struct recording *recording = evidence->recording;
    uintptr_t end = HEAP_START;
    for (uint32_t i = recording->last_init; i < recording->call_count; i++) {
        const struct call *call = &recording->calls[i];
        end = break_after(recording, call, end);
        for (uint32_t event = call->first; event < call->end; event++) {
            if (evidence->events[event].kind != EVENT_LOCAL)
                evidence->bad_event = event;
            evidence->is_bad_write = is_bad_write(&evidence->events[event], end);
            if (evidence->is_bad_write)
                return;
        }
    }
}

struct evidence evidence_open(struct source *source, const struct heap_layout *layout,
                              const struct recording *recording)
{
    struct evidence evidence = {
        .source = source,
        .layout = layout,
        .recording = recording,
        .events = recording->events,
        .image = image_open(recording),
        .after.is_whole = true,
    };
    find_bad_event(&evidence);
    return evidence;
}

/* Each call costs a walk of the heap, so when time is up only the last two are looked at. */
static const struct call *choose_next(const struct evidence *evidence)
{
    const struct recording *recording = evidence->recording;
    const struct call *last = call_of(recording, evidence->bad_event);
    if (!evidence->call)
        return &recording->calls[recording->last_init];
    bool is_late = effort_ns(recording->replay.run) >= recording->replay.deadline_ns;
    return is_late && evidence->call + 1 < last ? last - 1 : evidence->call + 1;
}

bool next_call(struct evidence *evidence)
{
    if (evidence->recording->call_count == 0 || (evidence->call && is_last_call(evidence)))
        return false;
    const struct call *call = choose_next(evidence);
    const struct request *request =
        call->stage == STAGE_REQUEST ? &evidence->recording->trace->requests[call->request] : NULL;
    bool skips = evidence->call && call > evidence->call + 1;

    image_advance(&evidence->image, call->first);
    evidence->call = call;
    evidence->start = call->first;
    evidence->request = request;
    evidence->old =
        request && request->origin != NO_BLOCK ? evidence->image.payloads[request->origin] : 0;
    evidence->end = is_last_call(evidence) ? evidence->bad_event : call->end;
    evidence->result = call->has_returned ? evidence->events[call->end - 1].address : 0;
    image_advance(&evidence->image, evidence->end);

    decoded_heap_free(&evidence->before);
    evidence->before = evidence->after;
    evidence->before.is_whole &= !skips;
    evidence->after = decode_heap(evidence->layout, &evidence->image);
    return true;
}

void rewind_to(struct evidence *evidence, uint32_t event)
{
    if (event < evidence->image.next) {
        image_close(&evidence->image);
        evidence->image = image_open(evidence->recording);
    }
    decoded_heap_free(&evidence->after);
    evidence->end = event;
    image_advance(&evidence->image, event);
    evidence->after = decode_heap(evidence->layout, &evidence->image);
}

void return_to_call(struct evidence *evidence, const struct call *call)
{
    struct evidence fresh = evidence_open(evidence->source, evidence->layout, evidence->recording);
    while (next_call(&fresh) && fresh.call < call)
        continue;
    fresh.cause = evidence_close(evidence);
    fresh.cause.request = call->request;
    *evidence = fresh;
}

void start_from(struct evidence *evidence, uint32_t event)
{
    decoded_heap_free(&evidence->before);
    evidence->start = event;
    evidence->before = heap_at(evidence, event);
}

struct cause evidence_close(struct evidence *evidence)
{
    decoded_heap_free(&evidence->before);
    decoded_heap_free(&evidence->after);
    image_close(&evidence->image);
    return evidence->cause;
}

struct place place_of(struct evidence *evidence, struct spot spot)
{
    struct place place = place_of_site(evidence->source, evidence->recording, spot.site);
    place.line = spot.line ? spot.line : place.line;
    return place;
}

struct spot caller_of(struct evidence *evidence, struct spot spot)
{
    uint32_t caller = evidence->recording->sites[spot.site].caller;
    return caller && spot.depth > 1 ? (struct spot){spot.event, caller, spot.depth - 1, 0} : spot;
}

struct spot outermost(struct evidence *evidence, struct spot spot)
{
    while (caller_of(evidence, spot).depth < spot.depth)
        spot = caller_of(evidence, spot);
    return spot;
}

bool is_inside(struct evidence *evidence, uint32_t event, const char *function)
{
    for (uint32_t site = evidence->events[event].site; site;
         site = evidence->recording->sites[site].caller)
        if (strcmp(place_of_site(evidence->source, evidence->recording, site).function, function) ==
            0)
            return true;
    return false;
}

struct spot spot_of(struct evidence *evidence, uint32_t event)
{
    struct spot spot = {event, evidence->events[event].site, evidence->events[event].depth, 0};
    while (caller_of(evidence, spot).depth < spot.depth &&
           is_accessor(evidence->source, place_of(evidence, spot)))
        spot = caller_of(evidence, spot);
    return spot;
}

struct spot spot_of_init(struct evidence *evidence)
{
    const struct call *init = &evidence->recording->calls[evidence->recording->last_init];
    uint32_t event = init->first + 1;
    /* Constructors run first. */
    while (event + 1 < init->end && !is_inside(evidence, event, "mm_init"))
        event++;
    struct spot spot = spot_of(evidence, event);
    struct place place = place_of(evidence, spot);
    /* A brace on a line of its own says less than the line before it. */
    char *code =
        can_quote(evidence->source, place) ? line_code(evidence->source, place.line) : NULL;
    spot.line = code && code[strspn(code, " \t")] == '{' ? place.line - 1 : 0;
    free(code);
    return spot;
}

unsigned line_of(struct evidence *evidence, uint32_t event)
{
    return place_of(evidence, spot_of(evidence, event)).line;
}

const char *function_of(struct evidence *evidence, uint32_t event)
{
    return place_of(evidence, spot_of(evidence, event)).function;
}

static bool enters(const struct event *event, unsigned depth)
{
    return event->depth < depth || (event->kind == EVENT_ENTER && event->depth == depth);
}

struct span span_of(const struct evidence *evidence, struct spot spot)
{
    struct span span = {spot.event, spot.event + 1};
    unsigned depth = spot.depth ? spot.depth : 1;
    while (!enters(&evidence->events[span.first], depth))
        span.first--;
    while (span.end < evidence->recording->event_count &&
           !enters(&evidence->events[span.end], depth))
        span.end++;
    return span;
}

struct span this_call(const struct evidence *evidence)
{
    return (struct span){evidence->start, evidence->end};
}

struct span afterwards(const struct evidence *evidence)
{
    return (struct span){evidence->end, evidence->bad_event + 1};
}

static bool touches(const struct event *event, enum event_kind kind, uintptr_t address)
{
    return event->kind == kind && address - event->address < event->size;
}

uint32_t first_access(const struct evidence *evidence, enum event_kind kind, uintptr_t address,
                      struct span span)
{
    for (uint32_t i = span.first; i < span.end; i++)
        if (touches(&evidence->events[i], kind, address))
            return i;
    return 0;
}

uint32_t last_access(const struct evidence *evidence, enum event_kind kind, uintptr_t address,
                     struct span span)
{
    for (uint32_t i = span.end; i-- > span.first;)
        if (touches(&evidence->events[i], kind, address))
            return i;
    return 0;
}

uint32_t first_event(const struct evidence *evidence, enum event_kind kind, struct span span)
{
    for (uint32_t i = span.first; i < span.end; i++)
        if (evidence->events[i].kind == kind)
            return i;
    return 0;
}

uint32_t last_event(const struct evidence *evidence, enum event_kind kind, struct span span)
{
    for (uint32_t i = span.end; i-- > span.first;)
        if (evidence->events[i].kind == kind)
            return i;
    return 0;
}

/* The last basic block of a function is shared by all of its returns, so its line means nothing. */
struct spot last_line(struct evidence *evidence)
{
    struct span span = {evidence->call->first,
                        is_last_call(evidence) ? evidence->bad_event + 1 : evidence->end};
    uint32_t last = last_event(evidence, EVENT_STEP, span), step = last;
    while (evidence->call->has_returned && step &&
           line_of(evidence, step) == line_of(evidence, last))
        step = last_event(evidence, EVENT_STEP, (struct span){span.first, step});
    return spot_of(evidence, step ? step : last ? last : span.first + 1);
}

uint32_t later_load(const struct evidence *evidence, struct heap_word word)
{
    uint32_t load = first_access(evidence, EVENT_LOAD, word.address, afterwards(evidence));
    return load && evidence->events[load].writer < evidence->end ? load : 0;
}

bool changes_outcome(const struct evidence *evidence, uint32_t load, uint64_t flipped,
                     uint32_t observed)
{
    const struct event *was = &evidence->events[observed];
    struct experiment_result now =
        run_experiment(evidence->recording, load, flipped, true, observed);
    return now.fault.kind != FAULT_TIMEOUT &&
           (!now.is_reached || now.event.address != was->address || now.event.value != was->value ||
            now.event.size != was->size || now.event.is_done != was->is_done);
}

bool mending_helps(const struct evidence *evidence, uint32_t load, uint64_t flipped)
{
    const struct fault *was = &evidence->recording->fault;
    struct fault now = run_experiment(evidence->recording, load, flipped, true, 0).fault;
    return now.kind != FAULT_TIMEOUT && (now.kind != was->kind || now.request != was->request);
}

bool word_matters(const struct evidence *evidence, struct heap_word word)
{
    uint32_t load = later_load(evidence, word);
    return evidence->trusts_rules ||
           (load && (evidence->is_wary ||
                     changes_outcome(evidence, load, UINT64_MAX, evidence->bad_event)));
}

/* Where links are offsets, every address is worked out from a global that holds the heap's start.
 */
static bool reads_base(const struct event *load)
{
    return is_global(load->address) && load->value == HEAP_START;
}

/* The change is small and leaves the flags alone, so that the same code is likely to run. */
static uint32_t load_behind_in(const struct evidence *evidence, uint32_t access, struct span span)
{
    enum { LOADS_TRIED = 12, FLIPPED = 0x40 };
    const struct event *was = &evidence->events[access];
    for (int i = 0; i < LOADS_TRIED && (span.end = last_event(evidence, EVENT_LOAD, span)); i++) {
        struct experiment_result now =
            run_experiment(evidence->recording, span.end, FLIPPED, false, access);
        if (now.is_reached && (now.event.address != was->address || now.event.size != was->size))
            return span.end;
    }
    return 0;
}

uint32_t load_behind(const struct evidence *evidence, uint32_t access)
{
    struct span span = {call_of(evidence->recording, access)->first, access};
    uint32_t nearest = span.end = load_behind_in(evidence, access, span);
    while (span.end && reads_base(&evidence->events[span.end]))
        span.end = load_behind_in(evidence, access, span);
    return span.end ? span.end : nearest;
}

uint32_t last_header_store(const struct evidence *evidence, struct span span)
{
    while ((span.end = last_event(evidence, EVENT_STORE, span))) {
        uintptr_t payload = evidence->events[span.end].address + evidence->layout->header_offset;
        if (block_at(&evidence->before, payload) || block_at(&evidence->after, payload))
            break;
    }
    return span.end;
}

bool starts_helper(struct evidence *evidence, uint32_t event)
{
    const struct event *entry = &evidence->events[event];
    return entry->kind == EVENT_ENTER && entry->depth > 1 &&
           spot_of(evidence, event).depth == entry->depth;
}

struct spot helper_returning_at(struct evidence *evidence, uint32_t event)
{
    unsigned depth = evidence->events[event].depth;
    /* A call may follow a return with nothing in between. */
    depth -= evidence->events[event].kind == EVENT_ENTER;
    if (depth == 0 || depth >= evidence->events[event - 1].depth)
        return (struct spot){0};
    struct spot helper = spot_of(evidence, event - 1);
    while (helper.depth > depth + 1 && caller_of(evidence, helper).depth < helper.depth)
        helper = caller_of(evidence, helper);
    return helper.depth > depth ? helper : (struct spot){0};
}

struct decoded_heap heap_at(const struct evidence *evidence, uint32_t event)
{
    struct image image = image_open(evidence->recording);
    image_advance(&image, event);
    struct decoded_heap heap = decode_heap(evidence->layout, &image);
    image_close(&image);
    return heap;
}

bool acts_as(struct evidence *evidence, struct spot spot, unsigned roles)
{
    return has_role(evidence->source, place_of(evidence, spot), roles);
}

struct spot giver_of_arguments(struct evidence *evidence, struct spot spot)
{
    struct span before = {span_of(evidence, spot).first, spot.event};
    bool has_begun = first_event(evidence, EVENT_GROW, span_of(evidence, spot));
    for (uint32_t i = before.first; i < before.end; i++) {
        const struct event *event = &evidence->events[i];
        const struct event *own = &evidence->events[spot.event];
        bool is_access =
            is_write(event) || (event->kind == EVENT_LOAD && !is_global(event->address));
        /* Reading a header to keep its flags is part of writing it, and so is a footer. */
        bool is_part = (event->kind == EVENT_LOAD && event->address == own->address) ||
                       (event->value && event->value == own->value);
        has_begun |= is_access && !is_part;
    }
    return has_begun || acts_as(evidence, spot, ROLE_MERGE | ROLE_INTERFACE)
               ? spot
               : caller_of(evidence, spot);
}

struct spot outside_list_code(struct evidence *evidence, struct spot spot)
{
    for (;; spot = caller_of(evidence, spot)) {
        if (last_header_store(evidence, span_of(evidence, spot)) ||
            first_event(evidence, EVENT_GROW, span_of(evidence, spot)) ||
            caller_of(evidence, spot).depth == spot.depth ||
            acts_as(evidence, spot, ROLE_INTERFACE | ROLE_MERGE))
            return spot;
    }
}

/* A replay with a changed link often goes another way, and so proves nothing. */
static uint32_t last_load_near(const struct evidence *evidence, uintptr_t address, struct span span)
{
    enum { REACH = 16 };
    while ((span.end = last_event(evidence, EVENT_LOAD, span))) {
        const struct event *load = &evidence->events[span.end];
        if (!reads_base(load) && address - load->value <= REACH)
            break;
    }
    return span.end;
}

/* Whether the same line has already made an access elsewhere, as a loop that copies does. */
static bool has_stepped_to(const struct evidence *evidence, struct spot spot, uint32_t access)
{
    const struct event *last = &evidence->events[access];
    for (const struct event *event = &evidence->events[span_of(evidence, spot).first]; event < last;
         event++)
        if (event->site == last->site && event->kind == last->kind &&
            event->address != last->address)
            return true;
    return false;
}

struct spot giver_of_address(struct evidence *evidence, uint32_t access)
{
    struct spot spot = spot_of(evidence, access),
                limit = outside_list_code(evidence, giver_of_arguments(evidence, spot));
    struct span before = {span_of(evidence, limit).first, access};
    uintptr_t address = evidence->events[access].address;
    const struct heap_block *block = block_around(&evidence->before, address);
    /* A helper has every right to a free block's links, and may be asked to judge any block. */
    if (block && (!block->is_used || acts_as(evidence, spot, ROLE_LOOK)) &&
        address - block->payload <= evidence->events[access].size)
        return spot;
    if (has_stepped_to(evidence, spot, access))
        return spot;
    uint32_t grow = last_event(evidence, EVENT_GROW, before);
    uint32_t near = last_load_near(evidence, address, before);
    before.first = grow > near ? grow : near ? near : before.first;
    do
        before.end = load_behind_in(evidence, access, before);
    while (before.end && reads_base(&evidence->events[before.end]));
    uint32_t origin = before.end ? before.end : before.first;
    /* With nothing else to go by, a function that reads a global works from that. */
    for (uint32_t i = before.first; !before.end && !near && i < access; i++)
        if (evidence->events[i].kind == EVENT_LOAD && is_global(evidence->events[i].address) &&
            (reads_base(&evidence->events[i]) ||
             !acts_as(evidence, spot_of(evidence, i), ROLE_UNLINK | ROLE_LIST)))
            origin = i;
    while (spot.depth > limit.depth && span_of(evidence, spot).first > origin)
        spot = caller_of(evidence, spot);
    return spot;
}

uint32_t first_store_of_bits(const struct evidence *evidence, uint32_t store, uint64_t bits)
{
    const struct event *events = evidence->events;
    while (events[events[store].writer].kind == EVENT_STORE &&
           ((events[events[store].writer].value ^ events[store].value) & bits) == 0)
        store = events[store].writer;
    return store;
}

uint32_t store_of_bits(const struct evidence *evidence, struct heap_word header, uint64_t bits)
{
    uint32_t store = first_store_of_bits(evidence, header.writer, bits);
    return is_in_call(evidence, store) && is_write(&evidence->events[store]) ? store : 0;
}

uint32_t store_of_value(const struct evidence *evidence, uint32_t store)
{
    const struct event *events = evidence->events;
    for (uint32_t i = store; i-- > evidence->call->first;)
        if (events[i].kind == EVENT_LOAD && events[i].value == events[store].value &&
            is_in_call(evidence, events[i].writer) &&
            events[events[i].writer].kind == EVENT_STORE &&
            events[events[i].writer].value == events[store].value)
            i = store = events[i].writer;
    return store;
}

bool reads_heap(const struct evidence *evidence, struct span span)
{
    for (uint32_t i = span.first; i < span.end; i++)
        if (evidence->events[i].kind == EVENT_LOAD && !is_global(evidence->events[i].address))
            return true;
    return false;
}

static uint32_t first_local(const struct evidence *evidence, struct spot spot, uint64_t value)
{
    for (uint32_t i = span_of(evidence, spot).first; i < spot.event; i++) {
        const struct event *event = &evidence->events[i];
        if (event->kind == EVENT_LOCAL && event->depth == spot.depth &&
            (event->value == value || (int64_t)(int32_t)event->value == (int64_t)value))
            return i;
    }
    return 0;
}

/* What follows the = of an assignment; or NULL. */
static const char *find_assigned(const char *code)
{
    for (const char *at = code; at && (at = strchr(at, '=')); at += 2)
        if (at[1] != '=' && (at == code || !strchr("=!<>", at[-1])))
            return at + 1;
        else if (!at[1])
            break;
    return NULL;
}

/* A local is seen to have changed only at the next event, so its line is at or before that one's.
 */
static struct spot spot_of_local(struct evidence *evidence, uint32_t local)
{
    const struct event *events = evidence->events;
    uint32_t last = local - 1;
    while (events[last].kind == EVENT_LOCAL)
        last--;
    struct spot spot = {last, events[last].site, events[last].depth, 0}, callee = spot;
    for (; spot.depth > events[local].depth && caller_of(evidence, spot).depth < spot.depth;
         spot = caller_of(evidence, spot))
        callee = spot;

    struct place from = place_of(evidence, spot);
    unsigned to = place_of_site(evidence->source, evidence->recording, events[local].site).line;
    /* A size that is worked out from the request owes nothing to a line that reads the heap. */
    bool is_later = events[last].kind == EVENT_LOAD && !is_global(events[last].address) &&
                    from.line + 1 < to && evidence->request && evidence->request->size &&
                    is_near(events[local].value, evidence->request->size);
    for (unsigned line = from.line + is_later;
         can_quote(evidence->source, from) && !spot.line && (line == from.line || line <= to);
         line++) {
        char *code = line_code(evidence->source, line);
        const char *assigned = find_assigned(code);
        spot.line = assigned ? line : 0;
        /* `size = adjust(request)` leaves all of the arithmetic to that function. */
        if (assigned && line == from.line && callee.depth > spot.depth &&
            (!is_accessor(evidence->source, place_of(evidence, callee)) ||
             last_event(evidence, EVENT_LOCAL, span_of(evidence, callee))) &&
            !strpbrk(assigned, "+-*/&|?,") && !reads_heap(evidence, span_of(evidence, callee))) {
            callee.line = line_of_result(evidence->source, place_of(evidence, callee));
            spot = callee;
        }
        free(code);
    }
    return spot;
}

/* It may have been passed down through several calls, so the outermost that held it is wanted. */
struct spot origin_of_size(struct evidence *evidence, uint32_t event, uint64_t size)
{
    struct spot origin = spot_of(evidence, event);
    for (struct spot spot = origin;; spot = caller_of(evidence, spot)) {
        uint32_t local = first_local(evidence, spot, size);
        if (local)
            origin = spot_of_local(evidence, local);
        else if (spot.depth == 1 && evidence->request && evidence->request->size == size)
            origin = spot;
        if (caller_of(evidence, spot).depth == spot.depth)
            return origin;
    }
}
