/*
 * The parts of a diagnosis. A failing trace is shrunk, and then recorded on the unoptimized build.
 * The first call in that recording which breaks a rule of the allocator's own layout, or makes a
 * bad access, holds the cause.
 */
#ifndef ANALYSIS_DIAGNOSIS_DIAGNOSIS_H
#define ANALYSIS_DIAGNOSIS_DIAGNOSIS_H

#include "analysis/layout/recording.h"
#include "util/util.h"

/* message.c has the name of each, and what to try. */
enum cause_kind {
    CAUSE_NONE,

    CAUSE_UNALIGNED_SIZE,
    CAUSE_BLOCK_TOO_SMALL,
    CAUSE_SIZE_CUT,
    CAUSE_NO_ROOM_FOR_LINKS,
    CAUSE_WRONG_SIZE,
    CAUSE_BAD_MERGE,
    CAUSE_BAD_FIT,
    CAUSE_NO_HEADER,
    CAUSE_NO_EPILOGUE,
    CAUSE_TAG_OVERWRITTEN,
    CAUSE_STALE_FOOTER,
    CAUSE_STRAY_FOOTER,
    CAUSE_USED_BIT,
    CAUSE_PREVIOUS_BIT,

    CAUSE_STILL_LISTED,
    CAUSE_BAD_UNLINK,
    CAUSE_NOT_LISTED,
    CAUSE_LISTED_TWICE,
    CAUSE_UNLINKED_TWICE,
    CAUSE_LINKS_DISAGREE,
    CAUSE_LINK_UNSET,
    CAUSE_LIST_LOOP,
    CAUSE_BAD_LINK,
    CAUSE_STALE_POINTER,

    CAUSE_POINTER_CUT,
    CAUSE_STORE_WIDTH,
    CAUSE_WRONG_WORD_READ,
    CAUSE_BAD_VALUE,
    CAUSE_START_UNSET,
    CAUSE_START_TOO_SMALL,
    CAUSE_UNSET_LOCAL,
    CAUSE_NO_RETURN,
    CAUSE_GLOBAL_NOT_RESET,
    CAUSE_COPY_TOO_LONG,
    CAUSE_COPY_OVERLAPS,
    CAUSE_NOT_COPIED,
    CAUSE_WRITTEN_BEFORE_COPY,
    CAUSE_UNALIGNED_BLOCK,

    CAUSE_NOT_FREED,
    CAUSE_NOT_SPLIT,
    CAUSE_NOT_MERGED,
    CAUSE_NOT_REUSED,

    /* From here on, what is known is where it shows, and the mistake may lie elsewhere. */
    CAUSE_NULL_POINTER,
    CAUSE_PAYLOAD_WRITE,
    CAUSE_BAD_ADDRESS,
    CAUSE_BAD_GROWTH,
    CAUSE_WRONG_RESULT,
    CAUSE_ENDLESS_LOOP,
    CAUSE_ENDLESS_RECURSION,
    CAUSE_STOPPED,
    CAUSE_CHECKER,
    CAUSE_HEAP_FULL,
    CAUSE_UNKNOWN,
    CAUSE_KIND_COUNT
};

static inline bool is_symptom(enum cause_kind kind)
{
    return kind >= CAUSE_NULL_POINTER;
}

/* A line of mm.c at one moment: that of an event, or of one of the calls that led to it. */
struct spot {
    uint32_t event;
    uint32_t site;
    unsigned depth;
    unsigned line; /* if it is not the site's own; else 0 */
};

struct cause {
    enum cause_kind kind;
    struct spot spot;
    struct place place; /* valid as long as the source */
    uint32_t request;   /* that did the damage; NO_BLOCK for mm_init */
    uintptr_t word;     /* that is wrong; or 0 */
    unsigned witness;   /* another line, whose macros may be where the mistake is; or 0 */
    char *summary;      /* a sentence that starts with the function's name, without its full stop */
    char *account;      /* more sentences, or NULL */
};

void cause_free(struct cause *cause);

/* What an allocator is held to. */
struct rules {
    struct heap_layout layout; /* as much of it as the allocator depends on */

    /* Lines that seem to break a rule, but do so in traces that pass. */
    struct excuse {
        enum cause_kind kind;
        unsigned line;
    } excuses[8];
    size_t excuse_count;
};

/* A recording, as it is examined call by call. */
struct evidence {
    struct source *source;
    const struct heap_layout *layout;
    const struct rules *rules; /* or NULL, if nothing is excused */
    const struct recording *recording;
    const struct event *events;
    uint32_t bad_event;  /* the first that is wrong in itself, or else the last */
    bool is_bad_write;   /* into a payload, or outside the heap */
    bool trusts_rules;   /* a broken rule counts even if nothing comes of it */
    bool is_wary;        /* a broken rule counts if its word is read, whatever comes of that */
    bool suspects_merge; /* something else in the call breaks a rule */
    bool is_midway;      /* so a block that is free need not be on its list yet */

    /* The call under examination, from the event `start` to the event `end`. */
    const struct call *call;
    const struct request *request; /* NULL unless it serves one */
    uint32_t start, end;
    uintptr_t result;   /* 0 unless it has returned one */
    uintptr_t old;      /* the payload that it was given, or 0 */
    struct image image; /* at `end` */
    struct decoded_heap before, after;

    struct cause cause;
};

/*
 * evidence.c: questions about a recording. Event 0 means none.
 */

struct evidence evidence_open(struct source *source, const struct heap_layout *layout,
                              const struct recording *recording);

/* Moves on to the next call. False if the last one held the bad event. */
bool next_call(struct evidence *evidence);

/* Looks at the same call, but as far as another event. */
void rewind_to(struct evidence *evidence, uint32_t event);

/* Likewise, but from another event on. */
void start_from(struct evidence *evidence, uint32_t event);

/* Goes back to an earlier call, which the cause has turned out to lie in. */
void return_to_call(struct evidence *evidence, const struct call *call);

/* Returns the cause, if one was found. The caller frees it. */
struct cause evidence_close(struct evidence *evidence);

static inline bool is_last_call(const struct evidence *evidence)
{
    return evidence->bad_event < evidence->call->end;
}

static inline bool is_in_call(const struct evidence *evidence, uint32_t event)
{
    return event > evidence->start;
}

/* Some checks cost a search for each event, so they look at only the start of a runaway call. */
static inline bool is_within_reach(const struct evidence *evidence, uint32_t event)
{
    enum { MAX_EVENTS_STUDIED = 20000 };
    return event < evidence->end && event - evidence->start < MAX_EVENTS_STUDIED;
}

/* As near as a field or a tag is to the pointer that leads to it. */
static inline bool is_near(uint64_t a, uint64_t b)
{
    enum { REACH = 32 };
    return (uintptr_t)(a - b + REACH) <= 2 * REACH;
}

/* Outside any accessor. */
struct spot spot_of(struct evidence *evidence, uint32_t event);

/* The start of the mm_init that began the last pass. */
struct spot spot_of_init(struct evidence *evidence);

/* Of the call under examination. */
struct spot last_line(struct evidence *evidence);

/* Each is the spot itself if the driver called its function. */
struct spot caller_of(struct evidence *evidence, struct spot spot);
struct spot outermost(struct evidence *evidence, struct spot spot);

/* Whether that function is running at that event, itself or through another. */
bool is_inside(struct evidence *evidence, uint32_t event, const char *function);

struct place place_of(struct evidence *evidence, struct spot spot);
unsigned line_of(struct evidence *evidence, uint32_t event);
const char *function_of(struct evidence *evidence, uint32_t event);

/* The events of one call of a function, and of those that it calls. */
struct span {
    uint32_t first, end;
};

struct span span_of(const struct evidence *evidence, struct spot spot);

/* The call under examination, and all that follows it up to the bad event. */
struct span this_call(const struct evidence *evidence);
struct span afterwards(const struct evidence *evidence);

/* Events of that kind which touch the byte at `address`. */
uint32_t first_access(const struct evidence *evidence, enum event_kind kind, uintptr_t address,
                      struct span span);
uint32_t last_access(const struct evidence *evidence, enum event_kind kind, uintptr_t address,
                     struct span span);

/* At any address. */
uint32_t first_event(const struct evidence *evidence, enum event_kind kind, struct span span);
uint32_t last_event(const struct evidence *evidence, enum event_kind kind, struct span span);

/* To the header of a block that is there before the call, or after it. */
uint32_t last_header_store(const struct evidence *evidence, struct span span);

/* A helper is any function that mm.c calls, except an accessor. */
bool starts_helper(struct evidence *evidence, uint32_t event);

/* The helper that has just returned; or a spot whose event is 0. */
struct spot helper_returning_at(struct evidence *evidence, uint32_t event);

/* The heap just before an event. The caller frees it. */
struct decoded_heap heap_at(const struct evidence *evidence, uint32_t event);

bool reads_heap(const struct evidence *evidence, struct span span);

/* Whether the spot's function has any of those roles. */
bool acts_as(struct evidence *evidence, struct spot spot, unsigned roles);

/* The caller, if that function has touched no other word of the heap, and so goes by its arguments
 * alone. */
struct spot giver_of_arguments(struct evidence *evidence, struct spot spot);

/* A function that changes links and no header does as it is told, so its caller is to blame. */
struct spot outside_list_code(struct evidence *evidence, struct spot spot);

/* The first load of that word, as it now stands, by a later call. */
uint32_t later_load(const struct evidence *evidence, struct heap_word word);

/* These replay the trace with one value changed, so no coincidence can mislead them. */
bool changes_outcome(const struct evidence *evidence, uint32_t load, uint64_t flipped,
                     uint32_t observed);
bool mending_helps(const struct evidence *evidence, uint32_t load, uint64_t flipped);
bool word_matters(const struct evidence *evidence, struct heap_word word);
uint32_t load_behind(const struct evidence *evidence, uint32_t access);

/* The function that worked out that access's address, if it passed it down to the one that used it.
 */
struct spot giver_of_address(struct evidence *evidence, uint32_t access);

/* The store that gave a word's bits their values, which that store may only have repeated. */
uint32_t first_store_of_bits(const struct evidence *evidence, uint32_t store, uint64_t bits);

/* The same for a header as it stands, if it was in this call; or 0. */
uint32_t store_of_bits(const struct evidence *evidence, struct heap_word header, uint64_t bits);

/* The store in this call that first had that one's value, which later ones only copied. */
uint32_t store_of_value(const struct evidence *evidence, uint32_t store);

/* The line that worked out a size which that event uses. */
struct spot origin_of_size(struct evidence *evidence, uint32_t event, uint64_t size);

/*
 * message.c: a cause in words.
 */

/* Returned by value, like struct short_text. */
struct name {
    char text[128];
};

/* "malloc(24)", "mm_init" */
struct name name_call(const struct evidence *evidence, const struct call *call);

/* "After malloc(24)", or "Partway through malloc(24)" */
struct name name_moment(const struct evidence *evidence);

/* "free_listp", "the next link of the block at heap+0x10", "the word at heap+0x14" */
struct name name_field(struct evidence *evidence, uintptr_t address);

#define AT(address) (address_text(address).text)

/* Sets the cause, unless it is excused. Its summary is the spot's function, and then that text. */
void blame(struct evidence *evidence, enum cause_kind kind, struct spot spot, uintptr_t word,
           const char *format, ...) PRINTF_LIKE(5, 6);

/* For a bad access, which `deed` describes: blames whichever function chose its address. */
void blame_access(struct evidence *evidence, enum cause_kind kind, uint32_t access, uintptr_t word,
                  const char *deed);

/* Adds a sentence to its account. Returns whether there is a cause, for `return tell()`. */
bool tell(struct evidence *evidence, const char *format, ...) PRINTF_LIKE(2, 3);

/* As line_of, and makes that line the cause's witness. */
unsigned cite(struct evidence *evidence, uint32_t event);

/* Adds the line that read the wrong word. */
bool tell_reader(struct evidence *evidence, uint32_t load);

/* Adds where an address came from: that load, and whoever wrote what it read. */
void tell_origin(struct evidence *evidence, uint32_t load);

/* Adds what came of the cause, if the failure showed only later. */
void tell_consequence(struct evidence *evidence);

const char *cause_kind_name(enum cause_kind kind);

/* The headline, the quoted lines and the account; and then what to try. */
void print_cause(FILE *out, struct source *source, const struct recording *recording,
                 const struct cause *cause);
void print_advice(FILE *out, const struct cause *cause);

/* For -V: the layout, and the calls that led to the cause. The caller frees it. */
char *describe_detail(struct source *source, const struct heap_layout *layout,
                      const struct recording *recording, const struct cause *cause);

/*
 * Each of these looks at the call under examination, and returns true if it has set the cause.
 */

/* sizes.c, for a call that is known to go wrong. */
bool check_header_stores(struct evidence *evidence);
bool check_room_for_links(struct evidence *evidence);
bool check_small_blocks(struct evidence *evidence, bool counts_footer);
uint64_t room_in(const struct heap_layout *layout, uint64_t size);

/* tags.c */
bool check_previous_bits(struct evidence *evidence);
bool check_tags(struct evidence *evidence);

/* Whether that store is the footer for the one before it, and has missed its place. */
bool check_stray_footer(struct evidence *evidence, uint32_t store);

/* `header` is the store that the footer at that address should have followed. */
void blame_missing_footer(struct evidence *evidence, uint32_t header, uintptr_t footer);

/* list_operations.c, for a call that goes wrong. `load` read a word that nothing had set. */
bool check_list_operations(struct evidence *evidence);
bool check_unset_link(struct evidence *evidence, uint32_t load);

/* A block that a function comes upon in the list is not the one that it was given. */
bool has_come_upon(const struct evidence *evidence, struct span span, uintptr_t payload);

/* If a function that starts at that event is to unlink a block, that block; or else 0. */
uintptr_t find_unlinked(struct evidence *evidence, uint32_t entry);

/* lists.c */
bool check_link_pairs(struct evidence *evidence);
bool check_lists(struct evidence *evidence);
bool check_lost_blocks(struct evidence *evidence);

/* What it shares with list_operations.c. */
uintptr_t link_address(const struct heap_layout *layout, uintptr_t payload, unsigned link);
bool is_list(const struct heap_layout *layout);
bool can_be_root(const struct heap_layout *layout, uintptr_t address);
uint32_t find_unlinking(struct evidence *evidence, uintptr_t payload, struct span whole);
uintptr_t find_list(const struct evidence *evidence, uintptr_t payload, uint32_t event);
bool blame_late_unlinking(struct evidence *evidence, uint32_t unlinking, uintptr_t payload,
                          struct heap_word holder);
bool blame_unset_link(struct evidence *evidence, uint32_t listing, uintptr_t payload,
                      unsigned link);
bool blame_never_listed(struct evidence *evidence, uint32_t freed, uintptr_t payload);

/* copies.c */
bool check_copies(struct evidence *evidence);

/* ends.c. `load` read a word that nothing had set. */
bool check_heap_ends(struct evidence *evidence);
bool check_globals_reset(struct evidence *evidence);
bool check_unset_edge(struct evidence *evidence, uint32_t load);

/* Whether that load reads one of the last words of mm_init's own growth. */
bool is_before_first_block(const struct evidence *evidence, uint32_t load);

/* accesses.c */
bool check_pointer_widths(struct evidence *evidence);
bool check_loads(struct evidence *evidence, uint32_t observed);
bool check_early_header_reads(struct evidence *evidence);

/* If what that load read cannot be right for the word that held it, blames whoever stored it. */
bool check_stored_value(struct evidence *evidence, uint32_t load);

/* undefined.c. If the compiler warns of that kind of mistake in a function that runs in `span`. */
bool check_warnings_of(struct evidence *evidence, enum cause_kind kind, struct span span);

/* For a recording that passes, although the optimized build ends in `fault` at its last request. */
struct cause find_undefined(struct source *source, const struct recording *recording,
                            const struct fault *fault);

/* habits.c: moves the blame for a list's contents to a function that has left its usual way. */
void compare_with_habits(struct evidence *evidence);

/* symptoms.c: says what the bad event itself is. It always sets the cause. */
void blame_bad_event(struct evidence *evidence);

/* "perl.rep:212: free(block 57) changed byte 3 of block 58...", or NULL. The caller frees it. */
char *describe_payload_write(const struct recording *recording, const char *trace_name);

/* cause.c: all of those, in order, for a recording that shows a failure. */
struct cause find_cause(struct source *source, const struct rules *rules,
                        const struct recording *recording);

/* These set the cause if the heap breaks a rule at `end`; or for the second, before that. */
bool breaks_rule(struct evidence *evidence);
bool breaks_any_rule(struct evidence *evidence);

/* rules.c: what an allocator does while it passes a trace is its design, and no mistake. */
struct rules learn_rules(struct source *source, struct run *run, struct heap_layout layout);

/* The heap grows, and blocks are split, freed between used ones and taken again. Little merges. */
struct trace make_gentle_trace(void);

/*
 * shrink.c: short traces.
 */

struct judge {
    /* How many of the trace's first requests it takes to fail; 0 if it does not. */
    uint32_t (*requests_to_fail)(void *context, const struct trace *trace);
    void *context;
    const struct run *run;
    int64_t deadline_ns; /* of effort_ns */
};

/* Few blocks are live, so neighbours meet often. A model, if any, supplies the requests. */
struct trace make_random_trace(uint64_t seed, uint32_t count, uint32_t ids,
                               const struct trace *model);

/* The first `count` requests, with ids from 0 and lines from 1. The caller frees it. */
struct trace trace_prefix(const struct trace *trace, uint32_t count);

/* Replaces `trace`, which fails, by a valid one that does too, as short as time allows. */
void shrink(struct trace *trace, const struct judge *judge);

/* The most payload that is live at once during the first `count` requests. */
uint64_t peak_until(const struct trace *trace, uint32_t count);

/* Whether they are the same kind of failure, wherever in a trace. */
bool are_alike(const struct fault *a, const struct fault *b);

/* A short trace that ends in that fault too. Its path is NULL if the fault does not come back. */
struct trace find_shortest(const struct replay *replay, const struct trace *trace,
                           const struct fault *fault, int64_t deadline_ns);

/*
 * waste.c: a heap that fills up gradually has no bad event, and no short trace fails as it does.
 */

/* A short trace that shows memory going to waste. Its path is NULL if there is none. */
struct trace find_wasteful_trace(struct source *source, const struct heap_layout *layout,
                                 const struct replay *replay, const struct trace *trace,
                                 enum cause_kind *kind);

/* Whether the call leaves two free blocks side by side; if so, it sets the cause. */
bool check_merged(struct evidence *evidence);

/* The first waste of that kind; or CAUSE_NONE. */
struct cause find_waste(struct source *source, const struct heap_layout *layout,
                        const struct recording *recording, enum cause_kind kind);

#endif
