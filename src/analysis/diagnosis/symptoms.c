/*
 * When no rule is seen to break, says what the bad event itself was, and where its values came
 * from.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/diagnosis/diagnosis.h"
#include "mm.h"

static bool is_unset_local(uint64_t value)
{
    uintptr_t bytes = UINTPTR_MAX / 0xFF;
    return is_near(value, bytes * UNSET_BYTE) || is_near(value, bytes * CLANG_UNSET_BYTE);
}

static bool is_unset_size(uint32_t size)
{
    const uint32_t bytes = UINT32_MAX / 0xFF;
    return is_near(size, (uint32_t)(bytes * UNSET_BYTE)) ||
           is_near(size, (uint32_t)(bytes * CLANG_UNSET_BYTE));
}

/* Whether the pointer was an argument. A local that is set to what its slot held goes unseen. */
static bool was_given(struct evidence *evidence, struct spot spot, uint64_t address)
{
    struct span span = {span_of(evidence, spot).first, spot.event};
    for (const struct event *event = evidence->events + span.first;
         event < evidence->events + span.end; event++)
        if (event->kind == EVENT_GROW || (is_write(event) && event->value && !address) ||
            (event->kind == EVENT_LOCAL && event->depth == spot.depth &&
             is_near(event->value, address) && (address || !event->value)))
            return false;
    uint32_t load =
        last_event(evidence, EVENT_LOAD, (struct span){evidence->call->first, span.first});
    return !reads_heap(evidence, span) || (load && evidence->events[load].value == address);
}

/* mm_free must take any pointer that it is given. */
static struct spot giver_of(struct evidence *evidence, struct spot spot, uint64_t address)
{
    while (caller_of(evidence, spot).depth < spot.depth &&
           !acts_as(evidence, spot, ROLE_INTERFACE) && was_given(evidence, spot, address))
        spot = caller_of(evidence, spot);
    return spot;
}

/* If the address was read from a word that is no link, it was that read which went astray. */
static bool is_astray(struct evidence *evidence, uint32_t load)
{
    uintptr_t word = evidence->events[load].address;
    const struct heap_block *block = block_around(&evidence->after, word);
    /* A size goes into many an address, but it is never one itself. */
    bool is_size =
        block && (word == block->header.address || word == block->footer.address) &&
        !is_near(evidence->events[load].value, evidence->events[evidence->bad_event].address);
    return load && evidence->layout->has_tags && !is_global(word) &&
           word + 4 * evidence->layout->tag_bytes >= evidence->layout->first_header && !is_size &&
           (!block || word - block->payload > sizeof(void *) || block->is_used) &&
           spot_of(evidence, load).depth == spot_of(evidence, evidence->bad_event).depth &&
           span_of(evidence, spot_of(evidence, load)).end > evidence->bad_event;
}

static void blame_bad_address(struct evidence *evidence, uint32_t load, uintptr_t address,
                              const char *verb)
{
    char *deed = must_format("%s at %s, which is outside the heap", verb, AT(address));
    blame_access(evidence, CAUSE_BAD_ADDRESS,
                 is_astray(evidence, load) ? load : evidence->bad_event,
                 evidence->events[load].address, deed);
    free(deed);
}

static void blame_wild_access(struct evidence *evidence, uintptr_t address, const char *verb)
{
    uint32_t bad = evidence->bad_event, load = load_behind(evidence, bad);
    const struct event *source = &evidence->events[load];
    struct spot spot = spot_of(evidence, bad);
    bool is_null = is_near(address, 0) && (!load || source->value == 0);
    if (!is_unset_local(address) && check_stored_value(evidence, load))
        return;
    if (is_unset_local(address))
        blame(evidence, CAUSE_UNSET_LOCAL,
              load ? spot_of(evidence, load) : giver_of(evidence, spot, address), 0,
              "used a local pointer that was never given a value");
    else if (is_null && load && !source->writer && is_variable(evidence->source, source->address))
        blame(evidence, CAUSE_NULL_POINTER, spot_of_init(evidence), 0,
              "does not set %s, so it is still NULL when it is used",
              name_field(evidence, source->address).text);
    else if (is_null && load < span_of(evidence, spot).first &&
             giver_of(evidence, spot, 0).depth < spot.depth)
        blame(evidence, CAUSE_NULL_POINTER, giver_of(evidence, spot, 0), source->address,
              "passed on a pointer that is NULL, and %s followed it", function_of(evidence, bad));
    else if (is_null && is_astray(evidence, load) &&
             !block_around(&evidence->after, source->address))
        blame_access(evidence, CAUSE_NULL_POINTER, load, source->address,
                     "read a NULL, and followed it");
    else if (is_null)
        blame(evidence, CAUSE_NULL_POINTER, spot, source->address, "used a pointer that is NULL");
    else
        blame_bad_address(evidence, load, address, verb);
    if (!is_null && !is_unset_local(address))
        tell(evidence, "It happened during %s, when the heap ended at %s.",
             name_call(evidence, evidence->call).text, AT(evidence->image.end));
    else
        tell(evidence, "During %s, line %u %s through it.",
             name_call(evidence, evidence->call).text, line_of(evidence, bad), verb);
    if (load)
        tell_origin(evidence, load);
}

static void blame_wide_store(struct evidence *evidence)
{
    const struct event *store = &evidence->events[evidence->bad_event];
    blame(evidence, CAUSE_STORE_WIDTH, spot_of(evidence, evidence->bad_event), store->address,
          "stored %" PRIu64 " bytes where the heap has room for only %" PRIuPTR, store->size,
          evidence->image.end - store->address);
    tell(evidence, "During %s, it stored them at %s, and the heap ended at %s.",
         name_call(evidence, evidence->call).text, AT(store->address), AT(evidence->image.end));
}

char *describe_payload_write(const struct recording *recording, const char *trace_name)
{
    struct evidence evidence = evidence_open(NULL, NULL, recording);
    const struct call *call = call_of(recording, evidence.bad_event);
    char *text = NULL;
    image_advance(&evidence.image, evidence.bad_event);
    uintptr_t byte = first_payload_byte(&evidence.image, &evidence.events[evidence.bad_event]);
    if (evidence.is_bad_write && byte && call->stage == STAGE_REQUEST) {
        uint32_t block = owner_of(&evidence.image, byte);
        append(&text,
               "%s:%u: %s changed byte %" PRIuPTR " of block %" PRIu64 ", which is still in use",
               trace_name, recording->trace->requests[call->request].line,
               name_call(&evidence, call).text, byte - evidence.image.payloads[block],
               recording->trace->requests[block].id);
    }
    evidence_close(&evidence);
    return text;
}

static void blame_payload_write(struct evidence *evidence)
{
    uintptr_t byte = first_payload_byte(&evidence->image, &evidence->events[evidence->bad_event]);
    uint32_t block = owner_of(&evidence->image, byte),
             load = load_behind(evidence, evidence->bad_event);
    blame_access(evidence, CAUSE_PAYLOAD_WRITE, evidence->bad_event, byte,
                 "wrote into the payload of a block that is in use");
    if (block != NO_BLOCK)
        tell(evidence, "%s changed byte %" PRIuPTR " of block %" PRIu64 ", which is at %s.",
             name_call(evidence, evidence->call).text, byte - evidence->image.payloads[block],
             evidence->recording->trace->requests[block].id, AT(evidence->image.payloads[block]));
    if (load)
        tell_origin(evidence, load);
}

/* The loop is in the outermost function that still runs. */
static struct spot find_loop(struct evidence *evidence)
{
    enum { RECENT = 2000 };
    struct spot loop = last_line(evidence);
    for (uint32_t i = evidence->bad_event;
         i > evidence->call->first && evidence->bad_event - i < RECENT; i--) {
        const struct event *event = &evidence->events[i];
        struct spot spot = {i, event->site, event->depth, 0};
        if (event->kind == EVENT_STEP && !is_accessor(evidence->source, place_of(evidence, spot)) &&
            (spot.depth < loop.depth ||
             (spot.depth == loop.depth && place_of(evidence, spot).line > 0 &&
              place_of(evidence, spot).line < place_of(evidence, loop).line)))
            loop = spot;
    }
    return loop;
}

static void blame_loop(struct evidence *evidence)
{
    uint32_t load = last_event(evidence, EVENT_LOAD, this_call(evidence));
    blame(evidence, CAUSE_ENDLESS_LOOP, find_loop(evidence), 0, "never finishes");
    tell(evidence, "%s does not return.", name_call(evidence, evidence->call).text);
    if (load && evidence->end - load < 64 &&
        is_write(&evidence->events[evidence->events[load].writer]))
        tell(evidence, "It last read 0x%" PRIx64 " from %s, which line %u wrote.",
             evidence->events[load].value,
             name_field(evidence, evidence->events[load].address).text,
             line_of(evidence, evidence->events[load].writer));
}

static void blame_growth(struct evidence *evidence, uint32_t grow)
{
    const struct event *event = &evidence->events[grow];
    struct spot spot = spot_of(evidence, grow);
    /* It may have been cut to an int. */
    if (is_unset_size((uint32_t)event->value)) {
        blame(evidence, CAUSE_UNSET_LOCAL,
              acts_as(evidence, spot, ROLE_INTERFACE) ? spot : caller_of(evidence, spot), 0,
              "had the heap grow by a size that was never given a value");
        tell(evidence, "During %s, line %u passed it to mem_sbrk.",
             name_call(evidence, evidence->call).text, line_of(evidence, grow));
        return;
    }
    blame(evidence, CAUSE_BAD_GROWTH, origin_of_size(evidence, grow, event->value), 0,
          "worked out a growth of %" PRId64 " bytes, which mem_sbrk refused",
          (int64_t)event->value);
    tell(evidence, "That was during %s, with a heap of %s.",
         name_call(evidence, evidence->call).text, size_text(event->address - HEAP_START).text);
}

/* An odd growth shifts all that comes after it. */
static uint32_t find_odd_growth(const struct evidence *evidence, struct span span)
{
    for (uint32_t i = span.first; i < span.end; i++) {
        const struct event *grow = &evidence->events[i];
        if (grow->kind == EVENT_GROW && grow->value % MM_ALIGNMENT &&
            grow->address + grow->value <= evidence->result)
            return i;
    }
    return 0;
}

static uint32_t first_store_of(const struct evidence *evidence, struct span span, uint64_t value)
{
    for (uint32_t i = span.first; i < span.end; i++)
        if (evidence->events[i].kind == EVENT_STORE && evidence->events[i].value == value)
            return i;
    return 0;
}

static bool blame_misaligned(struct evidence *evidence)
{
    const struct call *init = &evidence->recording->calls[evidence->recording->last_init];
    struct span start = {init->first, init->end}, rest = {init->end, evidence->end};
    /* mm_init's last growth is most often for the first block, and like any later one. */
    uint32_t last = last_event(evidence, EVENT_GROW, start);
    rest.first = evidence->events[last].depth > 1 && evidence->events[last].address > HEAP_START
                     ? last
                     : rest.first;
    uint32_t odd = find_odd_growth(evidence, rest),
             store = first_store_of(evidence, rest, evidence->result);
    uint32_t grow = find_odd_growth(evidence, start);
    bool is_first =
        evidence->layout->has_tags && block_at(&evidence->after, evidence->result) &&
        (evidence->layout->first_header + evidence->layout->header_offset) % MM_ALIGNMENT;
    if (is_first || (!odd && grow && evidence->call == init + 1)) {
        grow = grow ? grow
                    : first_event(evidence, EVENT_GROW, (struct span){init->first, evidence->end});
        blame(evidence, CAUSE_UNALIGNED_BLOCK, spot_of(evidence, grow), 0,
              "set up the heap so that its first payload is not aligned to %d bytes", MM_ALIGNMENT);
    } else if (odd) {
        blame(evidence, CAUSE_UNALIGNED_SIZE,
              origin_of_size(evidence, odd, evidence->events[odd].value), 0,
              "grew the heap by %" PRIu64 " bytes, which is not a multiple of %d",
              evidence->events[odd].value, MM_ALIGNMENT);
    } else if (store) {
        blame(evidence, CAUSE_UNALIGNED_SIZE, spot_of(evidence, store),
              evidence->events[store].address,
              "made a block at %s, which is not aligned to %d bytes", AT(evidence->result),
              MM_ALIGNMENT);
    }
    return evidence->cause.kind;
}

/* Whoever first looked at a block's header chose it. */
static struct spot find_chooser(struct evidence *evidence)
{
    uintptr_t header =
        evidence->result - (evidence->layout->has_tags ? evidence->layout->header_offset : 4);
    uint32_t look = first_access(evidence, EVENT_LOAD, header, this_call(evidence));
    return look && evidence->result ? spot_of(evidence, look)
                                    : outermost(evidence, last_line(evidence));
}

/* A function that has grown the heap and then done nothing with it has given up too soon. */
static struct spot spot_of_result(struct evidence *evidence)
{
    uint32_t grow = last_event(evidence, EVENT_GROW, this_call(evidence));
    if (evidence->recording->fault.kind == FAULT_OVERLAP)
        return find_chooser(evidence);
    if (!evidence->call->has_returned)
        return last_line(evidence);
    if (grow && !evidence->result &&
        !last_event(evidence, EVENT_STORE, (struct span){grow, evidence->end}))
        return spot_of(evidence, grow);
    return outermost(evidence, last_line(evidence));
}

static void blame_result(struct evidence *evidence)
{
    const struct recording *recording = evidence->recording;
    const struct fault *fault = &recording->fault;
    char *what = describe_fault(recording->replay.run, recording->trace, fault);
    struct spot spot = spot_of_result(evidence);
    enum cause_kind kind = fault->stage == STAGE_CHECKER  ? CAUSE_CHECKER
                           : evidence->call->has_returned ? CAUSE_WRONG_RESULT
                                                          : CAUSE_STOPPED;
    if (fault->kind == FAULT_OVERLAP)
        blame(evidence, kind, spot, 0, "picked memory that is already in use");
    else
        blame(evidence, kind, spot, 0, "%s", what);
    if (fault->kind == FAULT_OVERLAP)
        tell(evidence, "%s %s.", name_call(evidence, evidence->call).text, what);
    else if (evidence->call->stage != STAGE_INIT)
        tell(evidence, "That was during %s.", name_call(evidence, evidence->call).text);
    free(what);
}

/* A helper that gives up before it has changed anything objects to what it was given. */
static void blame_stop(struct evidence *evidence)
{
    uint32_t quit = evidence->bad_event;
    struct spot spot = spot_of(evidence, quit), caller = caller_of(evidence, spot);
    struct name call = name_call(evidence, evidence->call);
    bool is_checking = evidence->call->stage == STAGE_CHECKER;
    /* A helper that only prints and exits says less than the check that called it. */
    if (is_checking && !reads_heap(evidence, span_of(evidence, spot)))
        spot = caller;
    if (is_checking || caller.depth == spot.depth ||
        last_event(evidence, EVENT_STORE, span_of(evidence, spot)))
        blame(evidence, is_checking ? CAUSE_CHECKER : CAUSE_STOPPED, spot, 0,
              "stopped the program, during %s", call.text);
    else
        blame(evidence, CAUSE_STOPPED, caller, 0,
              "called %s, which stopped the program at line %u, during %s",
              function_of(evidence, quit), line_of(evidence, quit), call.text);
}

static bool is_readable(const struct evidence *evidence, uint64_t address)
{
    return address - (HEAP_START - HEAP_CHUNK) <
               evidence->image.end - HEAP_START + 2 * HEAP_CHUNK ||
           is_global((uintptr_t)address);
}

static bool is_cut_growth(const struct evidence *evidence, uint32_t grow)
{
    enum { MAX_ADDED = 1 << 16 };
    uint64_t size = evidence->request ? evidence->request->size : 0,
             bytes = evidence->events[grow].value;
    return grow && size + MAX_ADDED > UINT32_MAX && bytes < size && bytes <= UINT32_MAX &&
           (uint32_t)(bytes - size) <= MAX_ADDED && evidence->image.end - HEAP_START < size;
}

static bool is_short_growth(const struct evidence *evidence, uint32_t grow)
{
    const struct event *growth = &evidence->events[grow];
    if (!grow || !evidence->request || !growth->is_done || growth->value >= evidence->request->size)
        return false;
    return growth->value == 0 ? evidence->is_bad_write
                              : evidence->recording->fault.kind == FAULT_OUTSIDE_HEAP &&
                                    is_near(evidence->result, growth->address);
}

void blame_bad_event(struct evidence *evidence)
{
    const struct event *bad = &evidence->events[evidence->bad_event];
    enum fault_kind fault = evidence->recording->fault.kind;
    uint32_t grow = last_event(evidence, EVENT_GROW, this_call(evidence));
    bool has_crashed = fault == FAULT_CRASH || fault == FAULT_STRAY_WRITE;

    if (fault == FAULT_MISALIGNED && evidence->result % MM_ALIGNMENT && blame_misaligned(evidence))
        return;
    if (evidence->is_bad_write && check_stray_footer(evidence, evidence->bad_event))
        tell(evidence, "That was during %s.", name_call(evidence, evidence->call).text);
    else if (evidence->is_bad_write && bad->is_in_payload)
        blame_payload_write(evidence);
    else if (fault == FAULT_OUTSIDE_HEAP && is_cut_growth(evidence, grow))
        blame(evidence, CAUSE_SIZE_CUT, outermost(evidence, spot_of(evidence, grow)), 0,
              "lost the top 32 bits of a size: %s grew the heap by only %" PRIu64 " bytes",
              name_call(evidence, evidence->call).text, evidence->events[grow].value);
    else if (is_short_growth(evidence, grow))
        blame(evidence, CAUSE_BLOCK_TOO_SMALL, caller_of(evidence, spot_of(evidence, grow)), 0,
              "had the heap grow by only %" PRIu64 " bytes for %s", evidence->events[grow].value,
              name_call(evidence, evidence->call).text);
    else if (grow && !evidence->events[grow].is_done && fault != FAULT_HANG)
        blame_growth(evidence, grow);
    else if (has_crashed && bad->kind == EVENT_COPY && !is_readable(evidence, bad->value))
        blame_wild_access(evidence, (uintptr_t)bad->value, "read");
    else if (evidence->is_bad_write && bad->kind == EVENT_STORE &&
             evidence->image.end - bad->address < bad->size &&
             bad->address != evidence->image.end && bad->address % WORD_BYTES == 0)
        blame_wide_store(evidence);
    else if (evidence->is_bad_write && bad->address - HEAP_START < evidence->image.end - HEAP_START)
        blame_wild_access(evidence, evidence->image.end, "wrote");
    else if (evidence->is_bad_write ||
             (has_crashed && is_write(bad) && !bad->is_done && !is_global(bad->address) &&
              bad->address - HEAP_START >= evidence->image.end - HEAP_START))
        blame_wild_access(evidence, bad->address, "wrote");
    else if (has_crashed && bad->kind == EVENT_LOAD && !bad->is_done)
        blame_wild_access(evidence, bad->address, "read");
    else if (fault == FAULT_HANG)
        blame_loop(evidence);
    else if (fault == FAULT_STACK_OVERFLOW && bad->depth == UINT8_MAX)
        blame(evidence, CAUSE_ENDLESS_RECURSION,
              caller_of(evidence,
                        spot_of(evidence, last_event(evidence, EVENT_ENTER,
                                                     (struct span){evidence->call->first,
                                                                   evidence->bad_event + 1}))),
              0, "makes calls within calls without end");
    else if (bad->kind == EVENT_QUIT)
        blame_stop(evidence);
    else
        blame_result(evidence);
}
