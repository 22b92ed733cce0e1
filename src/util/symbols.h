/*
 * What binutils can tell about a compiled file: its sections and symbols, and the source line of
 * each code address.
 */
#ifndef UTIL_SYMBOLS_H
#define UTIL_SYMBOLS_H

#include <stddef.h>
#include <stdint.h>

#include "util/util.h"

/* The program that holds the submission. */
struct binary {
    char *path;
    const char *jail;   /* if set, the words that go before a tool that is to read it */
    const char *source; /* the submission's own file, for quoting; NULL to quote nothing */
};

/* The start of a command that reads it. */
struct command binary_command(const struct binary *binary);

struct section {
    const char *name;
    uint64_t size;
    bool writable;
};

struct symbol {
    const char *name;
    const char *section;
    uint64_t address;
    uint64_t size;
    bool defined;
    bool global;
    bool indirect; /* resolved by code that runs as the program loads */
};

struct symbol_table {
    char *listing; /* the names point into this */
    struct section *sections;
    size_t section_count;
    struct symbol *symbols;
    size_t symbol_count;
};

/*
 * Runs `objdump`, a command with no arguments yet, on the file at `path`. If that fails, the table
 * is empty, and its `listing` has the tool's complaint.
 */
bool read_symbols(struct command *objdump, const char *path, struct symbol_table *table);
void free_symbols(struct symbol_table *table);

/* NULL if the file neither defines nor uses that name. */
const struct symbol *find_symbol(const struct symbol_table *table, const char *name);

struct place {
    char *file; /* without its folder */
    unsigned line;
    char *function;
};

/* One address is several places when calls were inlined: innermost first. None if unknown. */
struct places {
    struct place *list;
    size_t count;
};

/*
 * The places of the call that returns to each of `pcs`; add 1 to the pc of a crash. One run of the
 * tool serves them all, so ask for many at once.
 */
struct places *find_places(const struct binary *binary, const uintptr_t *pcs, size_t count);
void free_places(struct places *places, size_t count);

/*
 * "mm.c:88 in set_next (from insert_free, line 102)": the innermost place is often a one-line
 * accessor, so its caller is named too. The caller frees it.
 */
char *describe_places(const struct places *places);

#endif
