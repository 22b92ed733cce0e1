/*
 * Turns code and data addresses into the lines and variables of mm.c.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/diagnosis/diagnosis.h"
#include "util/util.h"

/* Far more than any allocator has; it bounds what a hostile worker can make us look up. */
enum { MAX_PCS = 1 << 16 };

void places_cache_free(struct source *source)
{
    free_places(source->places, source->known);
    free(source->pcs);
    id_map_free(&source->indexes);
    free_symbols(&source->symbols);
}

void ask_for_pc(struct source *source, uintptr_t pc)
{
    if (pc == 0 || source->count == MAX_PCS || *id_map_at(&source->indexes, pc))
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

/* If `pc` is new, so may be every other one that the access log can bring up. */
static void ask_for_sites(struct source *source, const struct access_log *access_log, uintptr_t pc)
{
    if (!access_log || pc == 0 || source->count == MAX_PCS || *id_map_at(&source->indexes, pc))
        return;
    ask_for_pc(source, pc);
    for (size_t i = 0; i <= access_log->last_site; i++)
        ask_for_pc(source, access_log->sites[i].pc);
}

bool is_same_place(const struct place *a, const struct place *b)
{
    return a->line == b->line && strcmp(a->function, b->function) == 0;
}

/* Recursion shows once, and so does a function that the compiler has split in two. */
static void add_link(struct backtrace *backtrace, const struct place *place)
{
    for (size_t i = 0; i < backtrace->count; i++)
        if (strcmp(backtrace->frames[i].function, place->function) == 0)
            return;
    if (backtrace->count < COUNT_OF(backtrace->frames))
        backtrace->frames[backtrace->count++] = *place;
}

struct backtrace backtrace_of_pc(struct source *source, const struct access_log *access_log,
                                 uintptr_t pc, uint32_t caller)
{
    struct backtrace backtrace = {.count = 0};
    for (size_t depth = 0; depth < COUNT_OF(backtrace.frames); depth++) {
        ask_for_sites(source, access_log, pc);
        struct places places = places_of_pc(source, pc);
        for (size_t i = 0; i < places.count; i++)
            add_link(&backtrace, &places.list[i]);
        if (caller == 0 || caller >= MAX_SITES || backtrace.count == 0)
            break;
        pc = access_log->sites[caller].pc;
        caller = access_log->sites[caller].caller;
    }
    return backtrace;
}

struct backtrace backtrace_of_site(struct source *source, const struct access_log *access_log,
                                   uint32_t site)
{
    if (site == 0 || site >= MAX_SITES)
        return (struct backtrace){.count = 0};
    return backtrace_of_pc(source, access_log, access_log->sites[site].pc,
                           access_log->sites[site].caller);
}

bool backtraces_agree(const struct backtrace *a, const struct backtrace *b, size_t depth)
{
    for (size_t i = 0; i < depth && i < a->count && i < b->count; i++)
        if (!is_same_place(&a->frames[i], &b->frames[i]))
            return false;
    return a->count > 0 && b->count > 0;
}

void append_backtrace(char **text, const struct backtrace *backtrace, size_t depth)
{
    if (backtrace->count == 0)
        append(text, "an unknown line");
    for (size_t i = 0; i < backtrace->count && i < depth; i++) {
        const struct place *place = &backtrace->frames[i];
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

static const struct symbol_table *list_symbols(struct source *source)
{
    if (!source->symbols.listing) {
        struct command objdump = binary_command(source->binary);
        command_add(&objdump, "objdump");
        read_symbols(&objdump, source->binary->path, &source->symbols);
    }
    return &source->symbols;
}

/* A function's static variable is "count.0" to gcc and "mm_malloc.count" to clang. */
static char *name_in_source(const char *symbol)
{
    const char *dot = strchr(symbol, '.');
    const char *name = dot && !strchr("0123456789", dot[1]) ? dot + 1 : symbol;
    return must_format("%.*s", (int)strcspn(name, "."), name);
}

char *find_variable(struct source *source, uintptr_t address, uintptr_t *offset)
{
    const struct symbol_table *table = list_symbols(source);
    for (size_t i = 0; i < table->symbol_count; i++) {
        *offset = address - (uintptr_t)table->symbols[i].address;
        if (*offset < table->symbols[i].size)
            return name_in_source(table->symbols[i].name);
    }
    return NULL;
}

/*
 * An inlined function calls no hook of its own, but its instructions lie between those that do. So
 * the code after each site is sampled, and each sample is looked up.
 */

/* No instruction that computes anything is shorter. */
enum { SAMPLE_BYTES = 2 };

static void look_up_samples(struct source *source, const struct access_log *access_log)
{
    for (uint32_t number = 1; number <= access_log->last_site; number++) {
        const struct site *site = &access_log->sites[number];
        for (unsigned byte = 0; byte <= site->stretch; byte += SAMPLE_BYTES)
            ask_for_pc(source, site->pc + byte);
    }
}

/* NULL if there are too many. */
static struct covered_line *find_line(struct coverage *coverage, const struct place *place)
{
    for (size_t i = coverage->count; i-- > 0;)
        if (is_same_place(&coverage->lines[i].place, place))
            return &coverage->lines[i];
    if (coverage->count == MAX_COVERED_LINES)
        return NULL;
    coverage->lines[coverage->count] = (struct covered_line){.place = *place, .age = UINT32_MAX};
    return &coverage->lines[coverage->count++];
}

static void cover(struct covered_line *line, const struct access_log *access_log,
                  const struct site *site)
{
    bool ran_last = site->last_call == access_log->calls;
    uint32_t earlier_calls = site->calls - ran_last, age = access_log->step_count - site->last_step;
    line->ran_last |= ran_last;
    if (earlier_calls > line->earlier_calls)
        line->earlier_calls = earlier_calls;
    if (ran_last && age < line->age)
        line->age = age;
}

static const char *outermost_function(struct places places)
{
    return places.count > 0 ? places.list[places.count - 1].function : "";
}

static void cover_site(struct coverage *coverage, struct source *source,
                       const struct access_log *access_log, const struct site *site)
{
    const char *function = outermost_function(places_of_pc(source, site->pc));
    for (unsigned byte = 0; byte <= site->stretch; byte += SAMPLE_BYTES) {
        struct places places = places_of_pc(source, site->pc + byte);
        /* A stretch that ends a function reaches into the next. */
        if (places.count == 0 || strcmp(outermost_function(places), function) != 0)
            continue;
        struct covered_line *line = find_line(coverage, &places.list[0]);
        if (line)
            cover(line, access_log, site);
    }
}

struct coverage *find_coverage(struct source *source, const struct access_log *access_log)
{
    /* Far more than any allocator has; it bounds the work that a hostile worker can give us. */
    enum { MAX_COVERED_SITES = 1 << 13 };
    struct coverage *coverage = must_calloc(1, sizeof *coverage);
    if (access_log->last_site > MAX_COVERED_SITES)
        return coverage;
    look_up_samples(source, access_log);
    for (uint32_t number = 1; number <= access_log->last_site; number++)
        cover_site(coverage, source, access_log, &access_log->sites[number]);
    return coverage;
}
