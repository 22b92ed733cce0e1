/*
 * Turns the numbers in the evidence into the lines and variables of mm.c. What a tool has looked
 * up is kept, since starting one costs as much as many replays.
 */
#ifndef EXPLAIN_SOURCE_H
#define EXPLAIN_SOURCE_H

#include <stdbool.h>

#include "explain/evidence.h"
#include "inspect/places.h"
#include "trace/id_map.h"

/* Start with: struct source source = {.binary = binary}; */
struct source {
    const struct binary *binary;
    uintptr_t *pcs;
    struct places *places; /* of each of those */
    size_t count;
    size_t known;          /* how many of them have been looked up */
    struct id_map indexes; /* of each pc, plus one */
    char *symbols;         /* as nm lists them */
};

/* A place and its callers, innermost first. It is valid as long as the source. */
struct chain {
    struct place links[24];
    size_t count; /* 0 if unknown */
};

void source_free(struct source *source);

/* Has it looked up along with the next one that is needed. */
void ask_for_pc(struct source *source, uintptr_t pc);

/* Valid as long as the source. */
struct places places_of_pc(struct source *source, uintptr_t pc);

struct chain chain_of_site(struct source *source, const struct evidence *evidence, uint32_t site);

/* For a pc of either build, in a function that was called at `caller`, which may be 0. */
struct chain chain_of_pc(struct source *source, const struct evidence *evidence, uintptr_t pc,
                         uint32_t caller);

bool is_same_place(const struct place *a, const struct place *b);

/* Whether both are known, and agree in their innermost `depth` places. */
bool chains_agree(const struct chain *a, const struct chain *b, size_t depth);

/* Adds "mm.c:141 in coalesce, called from mm_free at mm.c:203": its innermost `depth` places. */
void append_chain(char **text, const struct chain *chain, size_t depth);

/* Whether append_chain has put that function into the text. */
bool names_function(const char *text, const char *function);

/* The global that holds `address`, or NULL. The caller frees it. */
char *find_variable(struct source *source, uintptr_t address, uintptr_t *offset);

#endif
