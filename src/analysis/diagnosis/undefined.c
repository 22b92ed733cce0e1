/*
 * Mistakes whose effect C leaves undefined. They often do harm only in the optimized build, which
 * is not watched, so the evidence is what the other build ran and what the compiler warned of.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/diagnosis/diagnosis.h"
#include "worker/protocol.h"

/* The watched build copies as memmove does, whichever of the two was called. */
static bool calls_memcpy(struct evidence *evidence, uint32_t copy)
{
    struct place place =
        place_of_site(evidence->source, evidence->recording, evidence->events[copy].site);
    char *code =
        can_quote(evidence->source, place) ? line_code(evidence->source, place.line) : NULL;
    bool calls = code && strstr(code, "memcpy");
    free(code);
    return calls;
}

static bool check_overlapping_copy(struct evidence *evidence)
{
    struct span span = this_call(evidence);
    while ((span.end = last_event(evidence, EVENT_COPY, span))) {
        const struct event *copy = &evidence->events[span.end];
        uintptr_t from = (uintptr_t)copy->value;
        if (from == copy->address || !blocks_overlap(copy->address, copy->size, from, copy->size) ||
            !calls_memcpy(evidence, span.end))
            continue;
        blame(evidence, CAUSE_COPY_OVERLAPS, spot_of(evidence, span.end), 0,
              "gave memcpy two stretches of memory that overlap");
        return tell(evidence, "During %s, it copied %" PRIu64 " bytes from %s to %s.",
                    name_call(evidence, evidence->call).text, copy->size, AT(from),
                    AT(copy->address));
    }
    return false;
}

/* The last event of the function that holds that line, at or shortly before the line; or 0. */
static uint32_t find_event_near(struct evidence *evidence, unsigned line, struct span span)
{
    enum { REACH = 16 };
    for (unsigned near = line; near > 0 && line - near < REACH; near--) {
        char *code = near < line ? line_code(evidence->source, near) : NULL;
        bool has_left = code && *code == '}';
        free(code);
        for (uint32_t i = span.end; !has_left && i-- > span.first;) {
            struct place place =
                place_of_site(evidence->source, evidence->recording, evidence->events[i].site);
            if (can_quote(evidence->source, place) && place.line == near)
                return i;
        }
        if (has_left)
            break;
    }
    return 0;
}

static bool mentions(struct source *source, unsigned line, const char *variable)
{
    char *code = line_code(source, line);
    bool is_there = false;
    for (const char *token = code; token && *token; token = token_end(token))
        is_there |= is_word(token, variable);
    free(code);
    return is_there;
}

/* Whether no function ends between the two lines. */
static bool is_in_scope(struct source *source, unsigned declared, unsigned line)
{
    bool is_in = declared <= line;
    for (; is_in && declared < line; declared++) {
        char *code = line_code(source, declared);
        is_in = code && *code != '}';
        free(code);
    }
    return is_in;
}

/* A warning that names a line of an inlined function is about the caller that has the variable. */
static struct spot spot_of_warning(struct evidence *evidence, const struct unset_value *unset,
                                   uint32_t latest, struct span span)
{
    const struct event *event = &evidence->events[latest];
    struct spot spot = {latest, event->site, event->depth, unset->line};
    char *variable = must_format("%.*s", (int)sizeof unset->variable, unset->variable);
    const char *function = place_of(evidence, spot).function;
    bool is_inlined =
        unset->declared && !is_in_scope(evidence->source, unset->declared, unset->line);
    for (uint32_t i = span.first; is_inlined && i < span.end; i++) {
        struct spot call = {i, evidence->events[i].site, evidence->events[i].depth, 0};
        if (evidence->events[i].kind != EVENT_ENTER || !is_inside(evidence, i, function))
            continue;
        while (caller_of(evidence, call).depth < call.depth) {
            call = caller_of(evidence, call);
            unsigned line = place_of(evidence, call).line;
            if (is_in_scope(evidence->source, unset->declared, line) &&
                mentions(evidence->source, line, variable))
                spot = call;
        }
    }
    free(variable);
    return spot;
}

bool check_warnings_of(struct evidence *evidence, enum cause_kind kind, struct span span)
{
    const struct build_info *info = evidence->recording->replay.run->info;
    const struct unset_value *found = NULL;
    uint32_t latest = 0;
    for (size_t i = 0; i < COUNT_OF(info->unset_values) && info->unset_values[i].line; i++) {
        const struct unset_value *unset = &info->unset_values[i];
        uint32_t event = (kind == CAUSE_UNSET_LOCAL) == (*unset->variable != '\0')
                             ? find_event_near(evidence, unset->line, span)
                             : 0;
        found = event > latest ? unset : found;
        latest = event > latest ? event : latest;
    }
    if (!found)
        return false;
    struct spot spot = spot_of_warning(evidence, found, latest, span);
    if (kind == CAUSE_UNSET_LOCAL)
        blame(evidence, kind, spot, 0, "can use %.*s before giving it a value",
              (int)sizeof found->variable, found->variable);
    else
        blame(evidence, kind, spot, 0, "can reach its end without returning a value");
    return tell(evidence, "The compiler warns of this, and the function runs during %s.",
                name_call(evidence, call_of(evidence->recording, latest)).text);
}

struct cause find_undefined(struct source *source, const struct recording *recording,
                            const struct fault *fault)
{
    struct evidence evidence = evidence_open(source, &(struct heap_layout){0}, recording);
    while (next_call(&evidence) && fault->stage != STAGE_INIT)
        continue;
    struct span all = {0, evidence.end};
    if (evidence.call &&
        ((fault->kind == FAULT_REALLOC_LOST && check_overlapping_copy(&evidence)) ||
         check_warnings_of(&evidence, CAUSE_UNSET_LOCAL, this_call(&evidence)) ||
         check_warnings_of(&evidence, CAUSE_NO_RETURN, this_call(&evidence)) ||
         check_warnings_of(&evidence, CAUSE_UNSET_LOCAL, all) ||
         check_warnings_of(&evidence, CAUSE_NO_RETURN, all)))
        tell(&evidence, "What comes of it is undefined, and an unoptimized build does not fail.");
    return evidence_close(&evidence);
}
