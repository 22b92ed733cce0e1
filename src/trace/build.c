/*
 * Builds a trace in memory, request by request.
 */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "trace/trace.h"
#include "util/util.h"

/*
 * The slow side of the id map: growing the array, and the hash table.
 */

enum { FIRST_SIZE = 256, ALWAYS_DENSE = 1 << 16 };

struct id_entry {
    uint64_t id;
    uint32_t value;
    bool used;
};

/* The array stays in proportion to the work done so far, and clear of the table's ids. */
static bool grow_array(struct id_map *map, uint64_t id)
{
    if (id >= ALWAYS_DENSE + 2 * (uint64_t)map->lookups)
        return false;
    size_t size = FIRST_SIZE;
    while (size <= id)
        size *= 2;
    if (map->table && map->lowest_hashed < size)
        return false;

    map->dense = must_resize(map->dense, size, sizeof *map->dense);
    memset(map->dense + map->dense_size, 0, (size - map->dense_size) * sizeof *map->dense);
    map->dense_size = size;
    return true;
}

static struct id_entry *find_entry(const struct id_map *map, uint64_t id)
{
    size_t mask = map->table_size - 1;
    size_t place = scramble(id ^ map->salt) & mask;
    while (map->table[place].used && map->table[place].id != id)
        place = (place + 1) & mask;
    return &map->table[place];
}

/* The salt comes from the clock, so that no file can be written to make its ids collide. */
static void start_table(struct id_map *map)
{
    map->table = must_calloc(FIRST_SIZE, sizeof *map->table);
    map->table_size = FIRST_SIZE;
    map->lowest_hashed = UINT64_MAX;
    map->salt = scramble((uint64_t)now_ns());
}

/* Ids whose value is 0 again are dropped, so the size follows what is live and stays in cache. */
static void rebuild_table(struct id_map *map)
{
    struct id_entry *old = map->table;
    map->table_used = 0;
    for (size_t i = 0; i < map->table_size; i++) {
        old[map->table_used] = old[i];
        map->table_used += old[i].value != 0;
    }

    map->table_size = FIRST_SIZE;
    while (map->table_size < 4 * map->table_used)
        map->table_size *= 2;
    map->table = must_calloc(map->table_size, sizeof *map->table);
    for (size_t i = 0; i < map->table_used; i++)
        *find_entry(map, old[i].id) = old[i];
    free(old);
}

uint32_t *id_map_add(struct id_map *map, uint64_t id)
{
    if (grow_array(map, id))
        return &map->dense[id];

    if (!map->table)
        start_table(map);
    if (2 * map->table_used >= map->table_size)
        rebuild_table(map);
    if (id < map->lowest_hashed)
        map->lowest_hashed = id;

    struct id_entry *entry = find_entry(map, id);
    if (!entry->used) {
        *entry = (struct id_entry){.id = id, .used = true};
        map->table_used++;
    }
    return &entry->value;
}

void id_map_free(struct id_map *map)
{
    free(map->dense);
    free(map->table);
    *map = (struct id_map){0};
}

/*
 * Turns ids into blocks, and keeps a trace's summary up to date as it grows.
 */

_Static_assert(MAX_REQUESTS < NO_BLOCK, "every request must be able to name a block");

struct builder builder_start(const char *path, enum weight weight)
{
    return (struct builder){.trace = {.path = must_copy(path), .weight = weight}};
}

static uint32_t block_in(uint32_t slot)
{
    return slot ? slot - 1 : NO_BLOCK;
}

uint32_t builder_block(struct builder *builder, uint64_t id)
{
    return block_in(*id_map_at(&builder->blocks, id));
}

/* A peak too great for 64 bits stays at the most that they hold, which no heap can reach. */
static void track_peak(struct builder *builder, uint32_t origin, uint64_t size)
{
    struct trace *trace = &builder->trace;
    if (origin != NO_BLOCK)
        builder->live_bytes -= trace->requests[origin].size;
    bool overflow = __builtin_add_overflow(builder->live_bytes, size, &builder->live_bytes);
    uint64_t live = overflow ? UINT64_MAX : builder->live_bytes;
    if (live > trace->peak_bytes) {
        trace->peak_bytes = live;
        trace->peak_request = trace->count;
    }
}

/* `slot` holds the id's block before the request, and is left holding the one after it. */
static inline void add(struct builder *builder, enum request_kind kind, uint64_t id, uint64_t size,
                       uint32_t *slot)
{
    struct trace *trace = &builder->trace;
    if (trace->count == MAX_REQUESTS)
        fatal("%s: a trace may have at most %d requests", trace->path, MAX_REQUESTS);

    struct request request = {
        .size = size,
        .id = id,
        .line = builder->line ? builder->line : trace->count + 1,
        .origin = block_in(*slot),
        .kind = kind,
    };
    track_peak(builder, request.origin, size);
    trace->has_corner_cases |= is_corner_case(&request);
    trace->requests = make_room(trace->requests, trace->count, sizeof request);
    /* Assigning would read the bit-fields first, and so fault a fresh page in twice. */
    memcpy(&trace->requests[trace->count++], &request, sizeof request);
    *slot = makes_block(&request) ? trace->count : 0;
}

bool add_malloc(struct builder *builder, uint64_t id, uint64_t size)
{
    uint32_t *slot = id_map_at(&builder->blocks, id);
    if (*slot)
        return false;
    add(builder, REQUEST_MALLOC, id, size, slot);
    return true;
}

void add_realloc(struct builder *builder, uint64_t id, uint64_t size)
{
    add(builder, REQUEST_REALLOC, id, size, id_map_at(&builder->blocks, id));
}

bool add_free(struct builder *builder, uint64_t id)
{
    uint32_t *slot = id_map_at(&builder->blocks, id);
    if (!*slot)
        return false;
    add(builder, REQUEST_FREE, id, 0, slot);
    return true;
}

void add_free_null(struct builder *builder)
{
    uint32_t no_block = 0;
    add(builder, REQUEST_FREE, 0, 0, &no_block);
}

bool add_request(struct builder *builder, const struct request *request)
{
    switch ((enum request_kind)request->kind) {
    case REQUEST_MALLOC:
        return add_malloc(builder, request->id, request->size);
    case REQUEST_REALLOC:
        add_realloc(builder, request->id, request->size);
        break;
    case REQUEST_FREE:
        if (!is_free_null(request))
            return add_free(builder, request->id);
        add_free_null(builder);
        break;
    }
    return true;
}

struct trace builder_finish(struct builder *builder)
{
    struct trace trace = builder->trace;
    id_map_free(&builder->blocks);
    *builder = (struct builder){0};
    return trace;
}

void trace_free(struct trace *trace)
{
    free(trace->path);
    free(trace->requests);
    *trace = (struct trace){0};
}

/*
 * Follows each request back to the malloc that it descends from.
 */

struct lineages find_lineages(const struct trace *trace)
{
    struct lineages found = {.all = must_calloc(trace->count, sizeof *found.all),
                             .of_request = must_calloc(trace->count, sizeof *found.of_request)};
    for (uint32_t i = 0; i < trace->count; i++) {
        const struct request *request = &trace->requests[i];
        if (is_free_null(request)) {
            found.of_request[i] = NO_BLOCK;
        } else if (request->origin == NO_BLOCK) {
            found.of_request[i] = found.count;
            found.all[found.count++] = (struct lineage){i, i};
        } else {
            found.of_request[i] = found.of_request[request->origin];
            found.all[found.of_request[i]].last = i;
        }
    }
    return found;
}

void lineages_free(struct lineages *lineages)
{
    free(lineages->all);
    free(lineages->of_request);
    *lineages = (struct lineages){0};
}
