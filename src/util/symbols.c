/*
 * Reads what objdump and addr2line print about a compiled file.
 */
#include "util/symbols.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"

/* "  3 .bss  00000010  0000  0000  00000040  2**3  ALLOC" */
static void read_section(struct symbol_table *table, char *line)
{
    int name_start = 0, name_end = 0, flags = 0;
    uint64_t size;
    if (sscanf(line, "%*u %n%*s%n %" SCNx64 " %*x %*x %*x 2**%*u %n", &name_start, &name_end, &size,
               &flags) != 1 ||
        flags == 0)
        return;
    line[name_end] = '\0';
    table->sections = make_room(table->sections, table->section_count, sizeof(struct section));
    table->sections[table->section_count++] = (struct section){
        .name = line + name_start,
        .size = size,
        .writable = strstr(line + flags, "ALLOC") && !strstr(line + flags, "READONLY"),
    };
}

/* "00000008 l     O .bss<tab>00000008 heap_start", with seven columns of flags. */
static void read_symbol(struct symbol_table *table, char *line)
{
    enum { FLAG_COLUMNS = 7, SCOPE = 0, WEAKNESS = 1, INDIRECTION = 4 };
    char *flags = strchr(line, ' '), *tab = strchr(line, '\t');
    if (!flags++ || !tab || tab - flags <= FLAG_COLUMNS + 1 || !strchr(tab, ' '))
        return;
    *tab = '\0';
    const char *section = flags + FLAG_COLUMNS + 1;
    table->symbols = make_room(table->symbols, table->symbol_count, sizeof(struct symbol));
    table->symbols[table->symbol_count++] = (struct symbol){
        .name = strrchr(tab + 1, ' ') + 1,
        .section = section,
        .address = strtoull(line, NULL, 16),
        /* A common symbol has its size where others have an address. */
        .size = strtoull(strcmp(section, "*COM*") == 0 ? line : tab + 1, NULL, 16),
        .defined = strcmp(section, "*UND*") != 0,
        .global = flags[SCOPE] != 'l',
        .indirect = flags[INDIRECTION] == 'i',
    };
}

bool read_symbols(struct command *objdump, const char *path, struct symbol_table *table)
{
    *table = (struct symbol_table){0};
    command_add_words(objdump, "--wide --section-headers --syms --");
    command_add(objdump, "%s", path);
    if (!tool_run(objdump, &table->listing))
        return false;

    bool in_symbols = false;
    for (char *rest = table->listing, *line; (line = strsep(&rest, "\n"));) {
        if (in_symbols)
            read_symbol(table, line);
        else if (!(in_symbols = strcmp(line, "SYMBOL TABLE:") == 0))
            read_section(table, line);
    }
    return true;
}

void free_symbols(struct symbol_table *table)
{
    free(table->listing);
    free(table->sections);
    free(table->symbols);
}

const struct symbol *find_symbol(const struct symbol_table *table, const char *name)
{
    for (size_t i = 0; i < table->symbol_count; i++)
        if (strcmp(table->symbols[i].name, name) == 0)
            return &table->symbols[i];
    return NULL;
}

/* Keeps a command line well within the kernel's limit. */
enum { ADDRESSES_PER_RUN = 4096 };

/* `position` is "mm.c:88", perhaps with a remark after it; or "??:0". */
static void add_place(struct places *places, const char *function, char *position)
{
    char *colon = strrchr(position, ':');
    unsigned line = colon ? (unsigned)strtoul(colon + 1, NULL, 10) : 0;
    if (line == 0)
        return;
    *colon = '\0';
    places->list = make_room(places->list, places->count, sizeof *places->list);
    /* The compiler adds suffixes such as ".part.0" to the copies that it makes of a function. */
    char *name = must_format("%.*s", (int)strcspn(function, "."), function);
    places->list[places->count++] = (struct place){must_copy(position), line, name};
}

/* For each address: a line that repeats it, then two lines for each place. */
static void read_listing(char *listing, struct places *places, size_t count)
{
    size_t seen = 0;
    for (char *line; (line = strsep(&listing, "\n"));) {
        if (starts_with(line, "0x"))
            seen++;
        else if (seen > 0 && seen <= count && listing)
            add_place(&places[seen - 1], line, strsep(&listing, "\n"));
    }
}

struct command binary_command(const struct binary *binary)
{
    struct command command = {0};
    command_add_words(&command, binary->jail ? binary->jail : "");
    return command;
}

static void look_up(const struct binary *binary, const uintptr_t *pcs, struct places *places,
                    size_t count)
{
    struct command command = binary_command(binary);
    char *listing;
    command_add_words(&command, "addr2line --addresses --functions --inlines --basenames");
    command_add(&command, "--exe=%s", binary->path);
    for (size_t i = 0; i < count; i++)
        command_add(&command, "%#" PRIxPTR, pcs[i] - 1);
    if (tool_run(&command, &listing))
        read_listing(listing, places, count);
    free(listing);
}

struct places *find_places(const struct binary *binary, const uintptr_t *pcs, size_t count)
{
    struct places *places = must_calloc(count, sizeof *places);
    for (size_t done = 0; done < count; done += ADDRESSES_PER_RUN)
        look_up(binary, pcs + done, places + done,
                count - done < ADDRESSES_PER_RUN ? count - done : ADDRESSES_PER_RUN);
    return places;
}

void free_places(struct places *places, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < places[i].count; j++) {
            free(places[i].list[j].file);
            free(places[i].list[j].function);
        }
        free(places[i].list);
    }
    free(places);
}

char *describe_places(const struct places *places)
{
    if (places->count == 0)
        return must_copy("an unknown line");
    const struct place *place = places->list;
    char *text = must_format("%s:%u in %s", place->file, place->line, place->function);
    /* A function that the compiler has split seems to call itself. */
    size_t caller = 1;
    while (caller < places->count && strcmp(place[caller].function, place->function) == 0)
        caller++;
    if (caller < places->count)
        append(&text, " (from %s, line %u)", place[caller].function, place[caller].line);
    return text;
}
