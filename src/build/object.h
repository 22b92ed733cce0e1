/*
 * What an object file holds, as objdump lists it. The rules are checked on this, not on source
 * text, which macros can disguise.
 */
#ifndef BUILD_OBJECT_H
#define BUILD_OBJECT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "build/recipe.h"

struct section {
    const char *name;
    uint64_t size;
    bool writable;
};

struct symbol {
    const char *name;
    const char *section;
    uint64_t size;
    bool defined;
    bool global;
    bool indirect; /* resolved by code that runs as the program loads */
};

struct object {
    const struct recipe *recipe;
    char *path;
    char *listing; /* the names point into this */
    struct section *sections;
    size_t section_count;
    struct symbol *symbols;
    size_t symbol_count;
    char *code; /* disassembled on first use */
};

/* Reads FOLDER/VARIANT.raw.o. */
struct object object_read(const struct recipe *recipe, enum variant variant);
void object_free(struct object *object);

/* NULL if the object neither defines nor uses that name. */
const struct symbol *object_symbol(const struct object *object, const char *name);
bool object_exports(const struct object *object, const char *name);
bool object_is_writable(const struct object *object, const char *section);

/*
 * "mm.c:88" for the first instruction or relocation that matches the extended regular expression
 * `pattern`, or NULL if none does. The caller frees it.
 */
char *object_find_code(struct object *object, const char *pattern);

#endif
