/*
 * A watched replay as the supervisor holds it: its events, the heap that they build up, and the
 * lines of mm.c that they came from. Layouts, diagnoses, stories and maps are all read from one.
 */
#ifndef ANALYSIS_LAYOUT_RECORDING_H
#define ANALYSIS_LAYOUT_RECORDING_H

#include "analysis/layout.h"
#include "driver/driver.h"
#include "trace/trace.h"
#include "util/symbols.h"
#include "worker/access_log.h"
#include "worker/heap.h"

/*
 * Replays a trace on the unoptimized build, and checks the log that it leaves.
 */

/* Numbered as in a failure's `timed_pass`. The second follows another mm_init, in one process. */
enum replayed_pass { PASS_FIRST, PASS_TIMED, PASS_SECOND };

struct replay {
    struct run *run;
    struct job job;
    enum replayed_pass pass;
    struct watch_options options;
    uint32_t checks;     /* mm_checkheap follows this many of the last calls */
    bool keeps_output;   /* call by call, which is slow */
    int64_t deadline_ns; /* of effort_ns; past it, a replay ends in FAULT_TIMEOUT */
};

/* One call of the allocator by the driver. */
struct call {
    enum stage stage;
    uint32_t request;    /* NO_BLOCK for mm_init */
    uint32_t first, end; /* events */
    bool has_returned;   /* so its last event is its result */
    char *output;
};

/* Every number in it is in range. Its first event is a call, so event 0 can mean none. */
struct recording {
    struct replay replay;
    const struct trace *trace;
    struct fault fault; /* FAULT_TIMEOUT if the log filled up */
    struct event *events;
    struct site *sites;
    struct call *calls;
    uint32_t event_count, site_count, call_count;
    uint32_t last_init; /* the call that starts the last pass */
    uintptr_t heap_end;
};

/* A clock of the CPU time spent, so that a busy machine explains as much as an idle one. */
int64_t effort_ns(const struct run *run);

/* The reading of that clock after so many seconds' work, which a sanitizer makes far slower. */
int64_t deadline_after(const struct run *run, double seconds);

/* A checked pass, which may take that long. */
struct replay usual_replay(struct run *run, double seconds);

struct worker *start_replay(const struct replay *replay, const struct trace *trace, struct job job);

/* Without an unoptimized build, or under a debugger, it is empty and ends in FAULT_TIMEOUT. */
struct recording record(const struct replay *replay, const struct trace *trace);
void recording_free(struct recording *recording);

/* For a recording that ends in FAULT_TIMEOUT. */
const char *why_unrecorded(const struct run *run);

/* What came of an experiment. */
struct experiment_result {
    struct fault fault;
    bool is_reached; /* the observed event came, and from the same instruction as before */
    struct event event;
};

/* The same replay again, with those bits flipped in what one load reads. Both are event numbers. */
struct experiment_result run_experiment(const struct recording *recording, uint32_t load,
                                        uint64_t flipped, bool is_lasting, uint32_t observed);

const struct call *call_of(const struct recording *recording, uint32_t event);

/* The program lies far below the heap. */
enum { GLOBALS_START = 1 << 20, GLOBALS_END = 1 << 28 };

static inline bool is_global(uintptr_t address)
{
    return address >= GLOBALS_START && address < GLOBALS_END;
}

static inline bool is_write(const struct event *event)
{
    return event->kind == EVENT_STORE || event->kind == EVENT_COPY || event->kind == EVENT_FILL;
}

/*
 * The heap and the globals at one moment of a recording. It only moves forwards.
 */

enum { WORD_BYTES = 4 };

struct image {
    const struct recording *recording;
    uint32_t next; /* event */
    uint32_t request;
    uintptr_t end; /* the break */

    struct id_map *writers; /* a table for each size of cell: see image.c */
    int levels_used;
    uint32_t heap_emptied; /* the event at which mm_init was last called again */

    uintptr_t *payloads; /* by request, while they are live; else 0 */
    uint32_t *live, *live_index;
    uint32_t live_count;

    uintptr_t *global_words; /* those that have been stored to */
    size_t global_count;
};

struct image image_open(const struct recording *recording);
void image_close(struct image *image);

/* To just before that event. */
void image_advance(struct image *image, uint32_t until);

/* The event that last wrote there; for a payload, the result of the call that handed it out. */
uint32_t writer_at(const struct image *image, uintptr_t address);

struct heap_word word_at(const struct image *image, uintptr_t address, unsigned width);

/* The word that one store wrote at that very address, whatever its width; else one not set. */
struct heap_word stored_word_at(const struct image *image, uintptr_t address);

/* The live block whose payload holds that byte, untouched; or NO_BLOCK. */
uint32_t owner_of(const struct image *image, uintptr_t address);

/* The first such byte that an access is about to touch, or 0. */
uintptr_t first_payload_byte(const struct image *image, const struct event *access);

/* Makes a store to a word's first byte or two, such as a flag's, stand for the whole word. */
void widen_store(struct event *store, const struct event *whole);

/* Fills in each event's `writer` and `is_in_payload`. */
void link_events(struct recording *recording);

/*
 * Reads an image by a layout.
 */

struct decoded_heap decode_heap(const struct heap_layout *layout, const struct image *image);

static inline uint64_t size_in(const struct heap_layout *layout, uint64_t tag)
{
    return (tag & layout->size_mask) << layout->size_shift;
}

static inline bool says_used(const struct heap_layout *layout, uint64_t tag)
{
    return (tag ^ layout->inverted_bits) & layout->used_bit;
}

static inline bool says_previous_used(const struct heap_layout *layout, uint64_t tag)
{
    return (tag ^ layout->inverted_bits) & layout->previous_used_bit;
}

/* One line, for a reader who wants to know whether it is right. */
void print_layout(FILE *out, const struct heap_layout *layout);

/* Wherever it leads, in the heap or not. */
uintptr_t link_target(const struct link_format *format, uint64_t value, uintptr_t holder);

bool is_landmark(const struct heap_layout *layout, uintptr_t address);
bool is_cursor(const struct heap_layout *layout, uintptr_t address);

/* The least that a free block needs for its tags and links. */
uint64_t room_for_links(const struct heap_layout *layout);

/* Whether what could be a header has been stored below `payload`, and is still there. */
bool has_header(const struct heap_layout *layout, const struct image *image, uintptr_t payload);

/*
 * Turns addresses into the lines and variables of mm.c, and reads those lines. What a tool has
 * looked up is kept, since starting one costs as much as many replays.
 */

/* Start with: struct source source = {.binary = binary}; */
struct source {
    const struct binary *binary;
    uintptr_t *pcs;
    struct places *places; /* of each of those */
    size_t count;
    struct id_map indexes;       /* of each pc, plus one */
    struct symbol_table symbols; /* read on first use, like the text */

    bool has_read;
    char *text, *code; /* the second without comments */
    size_t *line_starts;
    size_t line_count;
    struct id_map roles; /* by the address of a place's function */
};

void source_free(struct source *source);

/* The innermost place of a site, valid as long as the source. Its line is 0 if it is unknown. */
struct place place_of_site(struct source *source, const struct recording *recording, uint32_t site);

/* Whether a global holds that byte. An index that is out of range may lead between them. */
bool is_variable(struct source *source, uintptr_t address);

/* "free_lists+0x18" for a global, or else as address_text. The caller frees it. */
char *name_word(struct source *source, uintptr_t address);

/* Whether the text of that place's file is at hand. The functions below know nothing otherwise. */
bool can_quote(struct source *source, struct place place);

/* As it was typed, or without its comments. NULL if there is none. The caller frees it. */
char *line_text(struct source *source, unsigned line);
char *line_code(struct source *source, unsigned line);
char *line_before_comment(struct source *source, unsigned line);

/* What a function is for. This goes by its name, since a bug may keep it from doing its job. */
enum role {
    ROLE_INTERFACE = 1, /* the driver calls it, whoever has called it now */
    ROLE_MERGE = 2,
    ROLE_UNLINK = 4,
    ROLE_LIST = 8,
    ROLE_LOOK = 16,     /* searches, checks or prints */
    ROLE_TAGS = 32,     /* writes all of a block's tags */
    ROLE_ACCESSOR = 64, /* only gets or sets a word or two; its size counts too */
};

/* Whether the function around that place has any of those roles. */
bool has_role(struct source *source, struct place place, unsigned roles);

static inline bool is_accessor(struct source *source, struct place place)
{
    return has_role(source, place, ROLE_ACCESSOR);
}

/* The place of the first site, from this one outwards, that is not in an accessor. */
struct place outside_accessors(struct source *source, const struct recording *recording,
                               uint32_t site);

/* 1 if the store at that site is to what its line calls the next link, -1 for the previous; or 0.
 */
int direction_of_store(struct source *source, const struct recording *recording, uint32_t site);

/* The last line with any arithmetic, at or shortly before the end of a function. */
unsigned line_of_result(struct source *source, struct place end);

enum { MAX_DEFINITIONS = 4 };

struct definitions {
    struct definition {
        unsigned line;
        char function[48]; /* whose line that is; empty for a macro */
    } list[MAX_DEFINITIONS];
    size_t count;
    bool shows_types; /* so even one that only casts is wanted */
};

/* Adds the constants that `line` uses, and the macros and accessors that do arithmetic for it. */
void find_definitions(struct source *source, unsigned line, struct definitions *found);

/* With the lines that continue it, and one blank between words. The caller frees it. */
char *definition_text(struct source *source, unsigned line);

#endif
