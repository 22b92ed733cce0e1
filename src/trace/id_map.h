/*
 * A map from any 64-bit number to a 32-bit one. The small, dense ids of ordinary traces index an
 * array. Any others go to a hash table, so that a huge id costs no more than a small one.
 */
#ifndef TRACE_ID_MAP_H
#define TRACE_ID_MAP_H

#include <stddef.h>
#include <stdint.h>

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

#endif
