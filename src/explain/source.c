#include "explain/source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/tool.h"

/* Far more than any allocator has; it bounds what a hostile worker can make us look up. */
enum { MOST_PCS = 1 << 16 };

void source_free(struct source *source)
{
    free_places(source->places, source->known);
    free(source->pcs);
    id_map_free(&source->indexes);
    free(source->symbols);
}

void ask_for_pc(struct source *source, uintptr_t pc)
{
    if (pc == 0 || source->count == MOST_PCS || *id_map_at(&source->indexes, pc))
        return;
    source->pcs = make_room(source->pcs, source->count, sizeof *source->pcs);
    source->pcs[source->count++] = pc;
    *id_map_at(&source->indexes, pc) = (uint32_t)source->count;
}

static void look_up_the_rest(struct source *source)
{
    size_t count = source->count - source->known;
    struct places *found = find_places(source->binary, source->pcs + source->known, count);
    source->places = must_resize(source->places, source->count, sizeof *found);
    memcpy(source->places + source->known, found, count * sizeof *found);
    source->known = source->count;
    free(found);
}

struct places places_of_pc(struct source *source, uintptr_t pc)
{
    ask_for_pc(source, pc);
    size_t number = *id_map_at(&source->indexes, pc);
    if (number > source->known)
        look_up_the_rest(source);
    return number > 0 ? source->places[number - 1] : (struct places){0};
}

/* If `pc` is new, so may be every other one that the evidence can bring up. */
static void ask_for_sites(struct source *source, const struct evidence *evidence, uintptr_t pc)
{
    if (!evidence || pc == 0 || source->count == MOST_PCS || *id_map_at(&source->indexes, pc))
        return;
    ask_for_pc(source, pc);
    for (size_t i = 0; i <= evidence->last_site; i++)
        ask_for_pc(source, evidence->sites[i].pc);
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
        ask_for_sites(source, evidence, pc);
        struct places places = places_of_pc(source, pc);
        for (size_t i = 0; i < places.count; i++)
            add_link(&chain, &places.list[i]);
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

void append_chain(char **text, const struct chain *chain, size_t depth)
{
    if (chain->count == 0)
        append(text, "an unknown line");
    for (size_t i = 0; i < chain->count && i < depth; i++) {
        const struct place *place = &chain->links[i];
        if (i == 0)
            append(text, "%s:%u in %s", place->file, place->line, place->function);
        else
            append(text, ", %sfrom %s at %s:%u", i == 1 ? "called " : "", place->function,
                   place->file, place->line);
    }
}

static bool has_phrase(const char *text, const char *before, const char *name)
{
    char *phrase = must_format("%s%s", before, name);
    size_t length = strlen(phrase);
    const char *found = strstr(text, phrase);
    while (found && !strchr(", \n", found[length]))
        found = strstr(found + 1, phrase);
    free(phrase);
    return found != NULL;
}

bool names_function(const char *text, const char *function)
{
    return has_phrase(text, " in ", function) || has_phrase(text, " from ", function);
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
