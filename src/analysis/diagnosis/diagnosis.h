/*
 * The parts of a diagnosis, from replaying a failure to explaining it.
 */
#ifndef ANALYSIS_DIAGNOSIS_DIAGNOSIS_H
#define ANALYSIS_DIAGNOSIS_DIAGNOSIS_H

#include <stdbool.h>

#include "driver/driver.h"
#include "driver/result.h"
#include "trace/trace.h"
#include "util/symbols.h"
#include "util/util.h"
#include "worker/access_log_ring.h"

/*
 * Turns the numbers in the access log into the lines and variables of mm.c. What a tool has looked
 * up is kept, since starting one costs as much as many replays.
 */

/* Start with: struct source source = {.binary = binary}; */
struct source {
    const struct binary *binary;
    uintptr_t *pcs;
    struct places *places; /* of each of those */
    size_t count;
    size_t known;                /* how many of them have been looked up */
    struct id_map indexes;       /* of each pc, plus one */
    struct symbol_table symbols; /* read on first use */
};

/* A place and its callers, innermost first. It is valid as long as the source. */
struct backtrace {
    struct place frames[24];
    size_t count; /* 0 if unknown */
};

void places_cache_free(struct source *source);

/* Has it looked up along with the next one that is needed. */
void ask_for_pc(struct source *source, uintptr_t pc);

/* Valid as long as the source. */
struct places places_of_pc(struct source *source, uintptr_t pc);

struct backtrace backtrace_of_site(struct source *source, const struct access_log *access_log,
                                   uint32_t site);

/* For a pc of either build, in a function that was called at `caller`, which may be 0. */
struct backtrace backtrace_of_pc(struct source *source, const struct access_log *access_log,
                                 uintptr_t pc, uint32_t caller);

bool is_same_place(const struct place *a, const struct place *b);

/* Whether both are known, and agree in their innermost `depth` places. */
bool backtraces_agree(const struct backtrace *a, const struct backtrace *b, size_t depth);

/* Adds "mm.c:141 in coalesce, called from mm_free at mm.c:203": its innermost `depth` places. */
void append_backtrace(char **text, const struct backtrace *backtrace, size_t depth);

/* Whether append_backtrace has put that function into the text. */
bool names_function(const char *text, const char *function);

/* The global that holds `address`, or NULL. The caller frees it. */
char *find_variable(struct source *source, uintptr_t address, uintptr_t *offset);

/*
 * Which lines of mm.c ran in a traced run's last call, and how often in the calls before it.
 */

struct covered_line {
    struct place place;
    uint32_t earlier_calls;
    bool ran_last;
    uint32_t age; /* if so, how many basic blocks before that call's end */
};

enum { MAX_COVERED_LINES = 2048 };

struct coverage {
    struct covered_line lines[MAX_COVERED_LINES];
    size_t count;
};

/* The caller frees it. It is valid as long as the source. */
struct coverage *find_coverage(struct source *source, const struct access_log *access_log);

/*
 * One more replay of a trace that has failed, or of a shorter one, on either build.
 */

/* The way of replaying a trace that makes it fail, and how it then fails. */
struct replay {
    struct run *run;
    struct job job;
    uint32_t timed_passes; /* 0 for the checked pass */
    struct fault fault;
    int64_t deadline_ns; /* of spent_ns; past it, every replay ends in FAULT_TIMEOUT */
};

/* What the instrumented build did. Each number in it is in range. */
struct traced_run {
    const struct trace *trace;
    struct fault fault;
    struct access_log access_log;
};

/* A clock of the CPU time spent, so that a busy machine explains as much as an idle one. */
int64_t spent_ns(const struct run *run);

/* On the plain build. A call counts as hung after `hang_ns`. */
struct fault replay_plainly(const struct replay *replay, const struct trace *trace,
                            int64_t hang_ns);

/* The question that follows `trace` to its end; a hang is looked for from `request` on. */
struct replay_request usual_request(const struct replay *replay, const struct trace *trace,
                                    uint32_t request);

/* On the instrumented build, which must exist. The caller frees the result. */
struct traced_run *replay_watched(const struct replay *replay, const struct trace *trace,
                                  struct replay_request replay_request);

/* The most payload that is live at once during the first `count` requests. */
uint64_t peak_until(const struct trace *trace, uint32_t count);

/* Whether they are the same kind of failure, wherever in a trace. */
bool are_alike(const struct fault *a, const struct fault *b);

/* A hang or a stack overflow: a compiler may turn recursion into a loop in one build only. */
bool is_endless(const struct fault *fault);

/*
 * Finds where a bad value came from. The hooks show accesses and not arithmetic, so a load counts
 * as the origin of an address when its value leads there: as a pointer, a size or an offset.
 * Each function looks only at the last call of the allocator.
 */

/* As recent_access, but NULL once it is of an earlier call than the driver's last. */
const struct access *in_last_call(const struct access_log *access_log, uint32_t age);

/* A global that no request has changed, such as the heap's base. */
bool is_setting(const struct access *load);

bool is_word_load(const struct access *access);

/* For an address that is known: the program lies well below the heap. */
bool is_global(uintptr_t address);

/* The latest load that leads to `address`, or NULL. It is before `use`, if that is given. */
const struct access *origin_of_address(const struct access_log *access_log, uintptr_t address,
                                       const struct access *use);

/* Another word just read with the same value as `origin`, so as likely to be the one; or NULL. */
const struct access *twin_of(const struct access_log *access_log, const struct access *origin);

/* The latest load of a header that gives the size of that copy or fill, or NULL. */
const struct access *origin_of_size(const struct access_log *access_log, const struct access *bulk);

/* The first load of a word that the program's own data had filled, or NULL. */
const struct access *first_payload_load(const struct access_log *access_log);

/* The age of the last store to `address` in the last call, from `age` back; or ACCESSES_KEPT. */
uint32_t find_store(const struct access_log *access_log, uintptr_t address, uint32_t age);

/* The load of that very value from elsewhere, before the last store to its word; or NULL. */
const struct access *origin_of_copy(const struct access_log *access_log, const struct access *load);

/*
 * Picks out of a traced run the event that is at fault, and its line.
 */

enum blame_kind {
    BLAME_UNKNOWN,
    BLAME_PAYLOAD_STORE, /* `access` */
    BLAME_STRAY_STORE,   /* `access` */
    BLAME_WILD_ACCESS,   /* `access` */
    BLAME_DEATH,         /* of another kind, or a hang outside mm.c: the line that was running */
    BLAME_LOOP,
    BLAME_RECURSION,
    BLAME_QUIT,
    BLAME_RETURN,      /* of NULL, failure or the like: the last line that it ran */
    BLAME_GROWTH,      /* mem_sbrk refused */
    BLAME_PLACEMENT,   /* of a block: who wrote the word before it */
    BLAME_OVERWRITE,   /* of a byte that realloc had to keep */
    BLAME_EARLY_STORE, /* into the old block, before `access` copied it */
    BLAME_BAD_COPY,    /* `access` left a byte out, or took it from the wrong place */
};

struct blame {
    enum blame_kind kind;
    struct backtrace backtrace;
    unsigned last_line;          /* of a loop */
    const struct access *access; /* these two point into the traced run, or are NULL */
    const struct access *origin; /* the load that gave its address or size */
};

struct blame find_blame(struct source *source, const struct traced_run *traced_run);

/*
 * An explanation as it is being written, and the phrases that it is made of.
 */

/* Only the bad event is told with all of its callers. Any other place gets this many links. */
enum { BRIEF_BACKTRACE = 3 };

struct message {
    struct source *source;
    const struct replay *replay;
    const struct traced_run *traced_run;
    const char *name; /* of the traced run's trace */
    char **text;      /* lines are added to it */
    int indent;
};

/* Starts a line. Everything else here adds to the last one. */
void print_line(const struct message *message, const char *format, ...) PRINTF_LIKE(2, 3);

/* "mm.c:141 in coalesce, called from mm_free at mm.c:203" */
void add_site(const struct message *message, uint32_t site);

/* "free(block 57) at perl.rep:212", or "mm_init" */
void add_request_name(const struct message *message, uint32_t request);

/* "heap+0x4f0", "free_lists+0x18" */
void add_word(const struct message *message, uintptr_t address);

/* "0x21 from heap+0x4f0" */
void add_load(const struct message *message, const struct access *load);

/* A line: "block 58: 24 bytes at heap+0x4f0, allocated at perl.rep:97" */
void print_block(const struct message *message, uint32_t block, uintptr_t address);

/* Lines, one level in, on who last wrote the word at `address`. */
void print_writer(const struct message *message, uintptr_t address, struct writer writer);

/* The same for a loaded word; and if it was copied there, on the word that it came from. */
void print_history(const struct message *message, const struct access *load);

/* The same trace, as far as `request` and with no checker. The caller frees it. */
struct traced_run *look_back(const struct message *message, uint32_t request, uintptr_t word);

/* The same message, one level in. */
struct message indented(const struct message *message);

/*
 * Puts a blame into words: the event, the blocks that it involves, and where its values came from.
 */

void print_blame(const struct message *message, const struct blame *blame);

/* "perl.rep:212: free(block 57) changed byte 3 of block 58, which...". The caller frees it. */
char *describe_payload_store(const struct traced_run *traced_run, const char *name);

/* The word that was corrupted, or that held the bad value; 0 if no word of the heap is known. */
uintptr_t find_bad_word(const struct traced_run *traced_run, const struct blame *blame);

/*
 * The submission's own checker knows its invariants, as we never can. On a short trace it is cheap
 * to call after every request, and so to find the call that broke the heap.
 */

/* The replay in which the checker is the first to fail, or NULL. The caller frees it. */
struct traced_run *find_checker_failure(const struct replay *replay, const struct trace *trace);

/* The message's traced run is such a replay. `told` is the place that has been described already.
 */
void print_checker_failure(const struct message *message, const struct backtrace *told);

/*
 * Ranks the functions that may hold a bug which no single access shows: a store that is missing,
 * or arithmetic that is off.
 */

/* The traced run's last call is the first bad one. Lists a few that the message has not named yet.
 */
void print_suspects(const struct message *message, const char *heading);

/*
 * What is known of one trace's failure, as replays find it out.
 */

struct diagnosis {
    struct trace_result *result;
    struct replay replay;
    struct trace prefix; /* as far as the failure; it shares the whole trace's memory */

    /* NULL if the instrumented build does not exist, or was not replayed. */
    struct traced_run *traced_run;
    bool is_reproduced; /* by that build */
    struct blame blame;

    struct trace shortest; /* its path is NULL until it has been found */
    bool is_minimal;
    struct traced_run *checker_failure; /* see objection.h */
};

/* Replays the failure on the instrumented build, and finds the blame. */
void diagnosis_open(struct diagnosis *diagnosis, struct run *run, struct source *source,
                    struct trace_result *result, int64_t deadline_ns);

/* The same again on the shortest trace, for when the whole one took too long. */
void diagnosis_watch_shortest(struct diagnosis *diagnosis, struct source *source);

void diagnosis_close(struct diagnosis *diagnosis);

/* Whether the instrumented build ran out of time, or had none. */
bool is_unfinished(const struct diagnosis *diagnosis);

bool are_same_blame(const struct blame *a, const struct blame *b);

/* By the blame, by the line that wrote its bad value, or by the checker's first objection. */
bool share_cause(struct source *source, const struct diagnosis *a, const struct diagnosis *b);

/* It failed only after a second mm_init, which left some global other than the first did. */
bool has_stale_globals(const struct diagnosis *diagnosis);

/*
 * Writes what a diagnosis has found into its trace's failure.
 */

/* What every failure gets: its source line, its bad word, and the call that really did it. */
void name_blame(const struct diagnosis *diagnosis, struct source *source);

/* The explanation but for its last line. `short_name` is the shortest trace's. */
void write_explanation(const struct diagnosis *diagnosis, struct source *source,
                       const char *short_name);

/*
 * Shrinks a trace for as long as it goes on failing. It knows nothing of allocators.
 */

struct judge {
    /* How many of the trace's first requests it takes to fail; 0 if it does not. */
    uint32_t (*requests_to_fail)(void *context, const struct trace *trace);
    bool (*has_time)(void *context);
    void *context;
};

/* The first `count` requests, with ids from 0 and lines from 1. The caller frees it. */
struct trace trace_prefix(const struct trace *trace, uint32_t count);

/* Replaces `trace`, which fails, by a valid one that does too. False if time ran out first. */
bool shrink(struct trace *trace, const struct judge *judge);

/*
 * The shortest trace that fails as a long one did: finding it, saving it, and the command for it.
 */

/* Sets `shortest`, unless the failure does not come back. Shrinks until `deadline_ns`. */
void find_shortest(struct diagnosis *diagnosis, struct source *source, int64_t deadline_ns);

/* In the folder for failures; neither an input nor another reproducer. The caller frees it. */
char *choose_path(const struct diagnosis *diagnosis, const struct result *result);

/*
 * Saves it and sets the failure's `reproducer`, or says why not, in the explanation's last line.
 * `shown_path` is where the reader of that line will find the file.
 */
void save_shortest(const struct diagnosis *diagnosis, const char *path, const char *shown_path);

#endif
