/*
 * Traces in memory, and how to read, build, write and vary them.
 */
#ifndef TRACE_TRACE_H
#define TRACE_TRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/*
 * A trace in memory: requests that are known to be valid, whatever dialect they came in.
 *
 * A block is named by the index of the request that made it (a realloc makes a new one), so its
 * size, id and line are that request's, and a replay needs no table of ids.
 */

/* Switch on it with no default, so that the compiler asks about a new kind. A free stays last. */
enum request_kind { REQUEST_MALLOC, REQUEST_REALLOC, REQUEST_FREE };
enum { REQUEST_KINDS = REQUEST_FREE + 1 };

/* Whether the call is given a pointer to an earlier block. */
static inline bool takes_pointer(enum request_kind kind)
{
    switch (kind) {
    case REQUEST_MALLOC:
        return false;
    case REQUEST_REALLOC:
    case REQUEST_FREE:
        break;
    }
    return true;
}

#define NO_BLOCK ((1u << 30) - 1)

struct request {
    uint64_t size;        /* 0 for a free */
    uint64_t id;          /* as the file has it; meaningless for free(NULL) */
    uint32_t line;        /* in the file, from 1 */
    uint32_t origin : 30; /* the block that is freed or resized; NO_BLOCK for malloc and NULL */
    uint32_t kind : 2;
};

/* Which scores a trace counts towards, numbered as in a header. It must pass in any case. */
enum weight { WEIGHT_NONE, WEIGHT_BOTH, WEIGHT_UTILIZATION, WEIGHT_SPEED };

/* In place of a weight, a 2002 header has a suggested heap size, which is at least this. */
#define MIN_HEAP_HINT 100

struct trace {
    char *path; /* as it was given */
    enum weight weight;
    struct request *requests;
    uint32_t count;
    uint64_t peak_bytes;   /* the most payload that is live at once */
    uint32_t peak_request; /* the first request after which that much is live */
    unsigned scale_shift;  /* its large sizes have been divided by 2 to this power */
    bool has_corner_cases; /* free(NULL), realloc(NULL, n) or a size of 0 */
};

/* Whether a block is live after `request`: malloc(0) makes one, and realloc to 0 does not. */
static inline bool makes_block(const struct request *request)
{
    return !takes_pointer(request->kind) || request->size > 0;
}

static inline bool is_free_null(const struct request *request)
{
    return request->kind == REQUEST_FREE && request->origin == NO_BLOCK;
}

static inline bool is_corner_case(const struct request *request)
{
    return (takes_pointer(request->kind) && request->origin == NO_BLOCK) ||
           (request->kind != REQUEST_FREE && request->size == 0);
}

void trace_free(struct trace *trace);

/*
 * A map from any 64-bit number to a 32-bit one. The small, dense ids of ordinary traces index an
 * array. Any others go to a hash table, so that a huge id costs no more than a small one.
 */

/* Start with: struct id_map map = {0}; */
struct id_map {
    uint32_t *dense; /* for every id below dense_size; no such id is in the table */
    size_t dense_size;
    size_t lookups;

    struct id_entry *table;
    size_t table_size, table_used; /* the size is a power of two, and at least twice what is used */
    uint64_t lowest_hashed;
    uint64_t salt;
};

uint32_t *id_map_add(struct id_map *map, uint64_t id);

/* Where the value for `id` is kept, until the next call. It is 0 at first. */
static inline uint32_t *id_map_at(struct id_map *map, uint64_t id)
{
    map->lookups++;
    return id < map->dense_size ? &map->dense[id] : id_map_add(map, id);
}

void id_map_free(struct id_map *map);

/*
 * Makes a trace one request at a time. Whatever reads, generates or shrinks a trace goes through
 * here, so that what an id means is decided in one place.
 */

#define MAX_REQUESTS 120000000

struct builder {
    struct trace trace;
    uint32_t line; /* for the next request; while it is 0, requests are numbered from 1 */
    uint64_t live_bytes;
    struct id_map blocks; /* the live block of each id, plus one */
};

struct builder builder_start(const char *path, enum weight weight);

/* The block that `id` names now, or NO_BLOCK. */
uint32_t builder_block(struct builder *builder, uint64_t id);

/*
 * Each adds one request; going past MAX_REQUESTS is fatal. False, with nothing added, for a malloc
 * of an id that is live or a free of one that is not. A realloc of an id that is not live is
 * realloc(NULL, size), and after a realloc to size 0 the id is not live.
 */
bool add_malloc(struct builder *builder, uint64_t id, uint64_t size);
void add_realloc(struct builder *builder, uint64_t id, uint64_t size);
bool add_free(struct builder *builder, uint64_t id);
void add_free_null(struct builder *builder);

/* Whichever of those makes a request like this one, which is from another trace. */
bool add_request(struct builder *builder, const struct request *request);

/* Ends the builder. The caller frees the trace. */
struct trace builder_finish(struct builder *builder);

/*
 * A lineage is a block together with all that realloc makes of it: what one id means in a file that
 * never uses an id twice.
 */

struct lineage {
    uint32_t first, last; /* requests */
};

struct lineages {
    struct lineage *all; /* in order of birth */
    uint32_t count;
    uint32_t *of_request; /* an index into `all`; NO_BLOCK for free(NULL) */
};

struct lineages find_lineages(const struct trace *trace);
void lineages_free(struct lineages *lineages);

/*
 * The one reader of .rep files, for every edition's dialect. docs/traces.md has the format.
 */

/* Each is NULL, or text that names the file, the line and the cause. The caller frees them. */
struct read_messages {
    char *error;
    char *warnings; /* one a line, with no line break after the last */
};

/* Prints any warnings, and an error is fatal. */
struct trace trace_load(const char *path);

/* Whether the number of requests in a header is believed. trace_load obeys it. */
enum header_count { OBEY_COUNT, IGNORE_COUNT };

struct trace trace_load_as(const char *path, enum header_count header_count);

/* From an open stream that messages call `path`. False, with an error, if it is not a trace. */
bool trace_read_stream(FILE *in, const char *path, enum header_count header_count,
                       struct trace *trace, struct read_messages *messages);

/* Prints and frees the warnings. An error is fatal. */
void heed_messages(struct read_messages *messages);

/*
 * The traces of a run. A trace or a list that cannot be read is fatal.
 */

/* Start with: struct suite suite = {0}; */
struct suite {
    struct trace *traces;
    size_t count;
};

/* In a folder, the file that lists its suite: a path and an optional weight on each line. */
#define SUITE_LIST "traces.txt"

void suite_add_file(struct suite *suite, const char *path);

/* The traces that the folder lists; with no list, all that it holds, in name order. */
void suite_add_folder(struct suite *suite, const char *folder);

/* The traces that the course lists; with no list, or no course (NULL or ""), the lab's own. */
void suite_add_course(struct suite *suite, const char *course, const char *lab_traces);

/* The largest size that --huge asks for: 32 GiB, less a byte. */
#define MAX_HUGE_SIZE (((uint64_t)1 << 35) - 1)

/* The traces that --huge runs when none is named. */
void suite_add_huge(struct suite *suite);

/* Divides the large sizes until none is above MAX_HUGE_SIZE, and the peak is about `max_peak`. */
void trace_scale_to_fit(struct trace *trace, uint64_t max_peak);

/* Frees the traces for which `is_unwanted` holds. */
void suite_drop(struct suite *suite, bool (*is_unwanted)(const struct trace *trace));

void suite_free(struct suite *suite);

/*
 * Writes a trace as a .rep file, with its ids as they are.
 */

/* Which header the file gets. Only the last two can hold a weight. */
enum dialect { DIALECT_HEADERLESS, DIALECT_2002, DIALECT_2015, DIALECT_2017 };

/* `comment`, unless NULL, goes first, on # lines. The caller checks the stream for errors. */
void trace_write(FILE *out, const struct trace *trace, enum dialect dialect, const char *comment);

/* The same to a file, which is replaced whole or not at all. False leaves the cause in errno. */
bool trace_save(const char *path, const struct trace *trace, enum dialect dialect,
                const char *comment);

/*
 * Makes a trace that an honest allocator cannot tell from the original by its score, and that one
 * tuned to the original's exact sizes or sequence does not recognise.
 */

/*
 * The variant has the same path, weight, count and corner cases, and is the same on every platform.
 * No size much more than doubles. The caller frees the variant.
 */
struct trace trace_variant(const struct trace *trace, uint64_t seed);

#endif
