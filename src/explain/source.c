#include "explain/source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/tool.h"

/* Far more than any allocator has; it bounds what a hostile worker can make us look up. */
enum { MOST_PCS = 1 << 14 };

void source_free(struct source *source)
{
    free_places(source->places, source->count);
    free(source->pcs);
    id_map_free(&source->indexes);
    free(source->symbols);
}

static void add_pc(struct source *source, uintptr_t pc)
{
    if (pc == 0 || source->count == MOST_PCS || *id_map_at(&source->indexes, pc))
        return;
    source->pcs = make_room(source->pcs, source->count, sizeof *source->pcs);
    source->pcs[source->count++] = pc;
    *id_map_at(&source->indexes, pc) = (uint32_t)source->count;
}

/* Along with `pc`, every other one that the evidence may bring up. */
static void look_up(struct source *source, const struct evidence *evidence, uintptr_t pc)
{
    size_t known = source->count;
    add_pc(source, pc);
    if (source->count == known)
        return;
    for (size_t i = 0; evidence && i <= evidence->last_site; i++)
        add_pc(source, evidence->sites[i].pc);

    struct places *found = find_places(source->binary, source->pcs + known, source->count - known);
    source->places = must_resize(source->places, source->count, sizeof *found);
    memcpy(source->places + known, found, (source->count - known) * sizeof *found);
    free(found);
}

bool is_same_place(const struct place *a, const struct place *b)
{
    return a->line == b->line && strcmp(a->function, b->function) == 0;
}

/* Recursion shows once, and so does a function that the compiler has split in two. */
static void add_link(struct chain *chain, const struct place *place)
{
    for (size_t i = 0; i < chain->count; i++)
        if (strcmp(chain->links[i].function, place->function) == 0)
            return;
    if (chain->count < COUNT_OF(chain->links))
        chain->links[chain->count++] = *place;
}

struct chain chain_of_pc(struct source *source, const struct evidence *evidence, uintptr_t pc,
                         uint32_t caller)
{
    struct chain chain = {.count = 0};
    for (size_t depth = 0; depth < COUNT_OF(chain.links); depth++) {
        look_up(source, evidence, pc);
        size_t index = *id_map_at(&source->indexes, pc) - (size_t)1;
        for (size_t i = 0; index < source->count && i < source->places[index].count; i++)
            add_link(&chain, &source->places[index].list[i]);
        if (caller == 0 || caller >= MOST_SITES || chain.count == 0)
            break;
        pc = evidence->sites[caller].pc;
        caller = evidence->sites[caller].caller;
    }
    return chain;
}

struct chain chain_of_site(struct source *source, const struct evidence *evidence, uint32_t site)
{
    if (site == 0 || site >= MOST_SITES)
        return (struct chain){.count = 0};
    return chain_of_pc(source, evidence, evidence->sites[site].pc, evidence->sites[site].caller);
}

bool chains_agree(const struct chain *a, const struct chain *b, size_t depth)
{
    for (size_t i = 0; i < depth && i < a->count && i < b->count; i++)
        if (!is_same_place(&a->links[i], &b->links[i]))
            return false;
    return a->count > 0 && b->count > 0;
}

void append_chain(char **text, const struct chain *chain)
{
    if (chain->count == 0)
        append(text, "an unknown line");
    for (size_t i = 0; i < chain->count; i++) {
        const struct place *place = &chain->links[i];
        if (i == 0)
            append(text, "%s:%u in %s", place->file, place->line, place->function);
        else
            append(text, ", %sfrom %s at %s:%u", i == 1 ? "called " : "", place->function,
                   place->file, place->line);
    }
}

static const char *list_symbols(struct source *source)
{
    if (!source->symbols) {
        struct command command = binary_command(source->binary);
        command_add_words(&command, "nm --defined-only --format=posix --radix=x --");
        command_add(&command, "%s", source->binary->path);
        tool_run(&command, &source->symbols);
    }
    return source->symbols;
}

/* A function's static variable is "count.0" to gcc and "mm_malloc.count" to clang. */
static char *name_in_source(const char *symbol)
{
    const char *dot = strchr(symbol, '.');
    const char *name = dot && !strchr("0123456789", dot[1]) ? dot + 1 : symbol;
    return must_format("%.*s", (int)strcspn(name, "."), name);
}

/* Each line is "name kind address size". */
char *find_variable(struct source *source, uintptr_t address, uintptr_t *offset)
{
    char *listing = must_copy(list_symbols(source)), *rest = listing, *name = NULL;
    for (char *line; !name && (line = strsep(&rest, "\n"));) {
        const char *symbol = strsep(&line, " ");
        if (!line || !strsep(&line, " ") || !line)
            continue;
        *offset = address - (uintptr_t)strtoull(line, &line, 16);
        if (*offset < strtoull(line, NULL, 16))
            name = name_in_source(symbol);
    }
    free(listing);
    return name;
}
