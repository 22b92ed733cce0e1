/*
 * The slow side of the id map: growing the array, and the hash table.
 */
#include "trace/id_map.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/common.h"
#include "base/random.h"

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
