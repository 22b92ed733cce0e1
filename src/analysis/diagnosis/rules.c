/*
 * Finds out which rules an allocator is to be held to. A layout is a guess, and some designs depart
 * from the usual rules, so whatever an allocator does while it passes a trace is not held against
 * it.
 */
#include "analysis/diagnosis/diagnosis.h"

static void forget_rule(struct heap_layout *layout, enum cause_kind kind)
{
    if (kind == CAUSE_PREVIOUS_BIT)
        layout->previous_used_bit = 0;
    else if (kind >= CAUSE_TAG_OVERWRITTEN && kind <= CAUSE_STRAY_FOOTER && layout->footers &&
             !layout->doubts_footers)
        layout->doubts_footers = true;
    else if (kind == CAUSE_NOT_LISTED && layout->has_roots)
        layout->has_roots = false;
    else if (kind >= CAUSE_STILL_LISTED && kind <= CAUSE_BAD_LINK && layout->link_count > 0)
        layout->link_count = 0;
    else
        *layout = (struct heap_layout){.has_tags = false};
}

/*
 * A bug too may go unpunished once or twice, but a design breaks a rule all the time. Some keep a
 * free block off the lists, however, and do so just once.
 */
static enum cause_kind find_false_rule(struct evidence evidence)
{
    enum { OFTEN = 4 };
    unsigned counts[CAUSE_KIND_COUNT] = {0}, unwalkable = 0;
    enum cause_kind found = CAUSE_NONE;
    while (!found && next_call(&evidence)) {
        enum cause_kind kind = breaks_rule(&evidence) ? evidence.cause.kind : CAUSE_NONE;
        /* These two are mistakes in any design, though they seldom do harm. */
        if (kind != CAUSE_STALE_POINTER && kind != CAUSE_LINK_UNSET &&
            (++counts[kind] == OFTEN || kind == CAUSE_NOT_LISTED))
            found = kind;
        if (!evidence.after.is_whole && ++unwalkable > evidence.recording->call_count / 2)
            found = CAUSE_NO_HEADER;
        cause_free(&evidence.cause);
    }
    evidence_close(&evidence);
    return found;
}

/* False if the allocator fails that trace, so that nothing is learned from it. */
static bool forget_false_rules(struct source *source, struct run *run, struct heap_layout *layout)
{
    enum { REQUESTS = 300, IDS = 32 };
    struct trace trace = make_random_trace(0, REQUESTS, IDS, NULL);
    struct replay replay = usual_replay(run, 0.15);
    struct recording recording = record(&replay, &trace);
    bool passes = recording.fault.kind == FAULT_NONE;
    for (enum cause_kind kind; passes && layout->has_tags &&
                               (kind = find_false_rule(evidence_open(source, layout, &recording)));)
        forget_rule(layout, kind);
    recording_free(&recording);
    trace_free(&trace);
    return passes;
}

/* What these do has no time to show, so they only test the requests before them. */
enum { LAST_REQUESTS = 5 };

static struct trace make_easy_trace(bool frees)
{
    enum { BLOCKS = 9, LARGE = 70000 };
    struct builder builder = builder_start("easy", WEIGHT_NONE);
    for (uint64_t id = 0; id < BLOCKS; id++)
        add_malloc(&builder, id, 112 + 32 * id);
    for (uint64_t id = 1; frees && id < BLOCKS - 1; id += 2)
        add_free(&builder, id);
    for (uint64_t id = 1; frees && id < BLOCKS - 1; id += 2)
        add_malloc(&builder, id, 48);
    add_malloc(&builder, BLOCKS, LARGE);
    for (uint64_t id = 1; id <= LAST_REQUESTS; id++)
        add_malloc(&builder, BLOCKS + id, 80 * id * id);
    return builder_finish(&builder);
}

struct trace make_gentle_trace(void)
{
    return make_easy_trace(true);
}

/* Each of these is found only if the allocator goes on to use the word. */
static bool can_be_excused(enum cause_kind kind)
{
    return kind == CAUSE_BAD_LINK || kind == CAUSE_NOT_LISTED || kind == CAUSE_PREVIOUS_BIT;
}

/* Returns whether it passes. */
static bool add_excuses(struct source *source, struct run *run, struct rules *rules, bool frees)
{
    struct trace trace = make_easy_trace(frees);
    struct replay replay = usual_replay(run, 0.1);
    struct recording recording = record(&replay, &trace);
    struct evidence evidence = evidence_open(source, &rules->layout, &recording);
    bool passes = recording.fault.kind == FAULT_NONE;
    evidence.rules = rules;
    for (uint32_t i = 0; passes && i + LAST_REQUESTS <= trace.count && next_call(&evidence); i++) {
        while (rules->excuse_count < COUNT_OF(rules->excuses) && breaks_any_rule(&evidence) &&
               can_be_excused(evidence.cause.kind)) {
            rules->excuses[rules->excuse_count++] =
                (struct excuse){evidence.cause.kind, evidence.cause.place.line};
            cause_free(&evidence.cause);
        }
        cause_free(&evidence.cause);
    }
    evidence_close(&evidence);
    recording_free(&recording);
    trace_free(&trace);
    return passes;
}

/* An allocator with a bug seldom passes a busy trace, and an easy one proves less. */
struct rules learn_rules(struct source *source, struct run *run, struct heap_layout layout)
{
    struct rules rules = {.layout = layout};
    if (!forget_false_rules(source, run, &rules.layout) && layout.has_tags &&
        !add_excuses(source, run, &rules, true))
        add_excuses(source, run, &rules, false);
    return rules;
}
