#include "explain/suspects.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { MOST_PLACES = 512, MOST_SAMPLES = 4096, LINE_COLUMNS = 70 };

/* A longer list is worth narrowing; and one past the most would only bury the rest. */
enum { FEW_FUNCTIONS = 10, MOST_FUNCTIONS = 16 };

/* No instruction that computes anything is shorter. */
enum { SAMPLE_BYTES = 2 };

struct place_set {
    struct place all[MOST_PLACES];
    size_t count;
};

static bool has_function(const struct place_set *set, size_t count, const char *function)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(set->all[i].function, function) == 0)
            return true;
    return false;
}

static bool has_place(const struct place_set *set, const struct place *place)
{
    for (size_t i = 0; i < set->count; i++)
        if (is_same_place(&set->all[i], place))
            return true;
    return false;
}

static void add_place(struct place_set *set, const struct place *place)
{
    if (set->count < MOST_PLACES && !has_place(set, place))
        set->all[set->count++] = *place;
}

static bool runs_now(const struct evidence *evidence, const struct site *site)
{
    return site->last_call == evidence->calls;
}

static bool stores_now(const struct evidence *evidence, const struct site *site)
{
    return runs_now(evidence, site) && site->uses & USE_STORE;
}

static bool stored_before(const struct evidence *evidence, const struct site *site)
{
    return site->first_call != evidence->calls && site->uses & USE_STORE;
}

static bool accesses_now(const struct evidence *evidence, const struct site *site)
{
    return runs_now(evidence, site) && site->uses & (USE_LOAD | USE_STORE);
}

/* The places of the sites that `is_wanted`, and of their callers. */
static void gather(const struct story *story,
                   bool (*is_wanted)(const struct evidence *, const struct site *),
                   struct place_set *set)
{
    const struct evidence *evidence = &story->sighting->evidence;
    set->count = 0;
    for (uint32_t site = 1; site <= evidence->last_site && set->count < MOST_PLACES; site++) {
        if (!is_wanted(evidence, &evidence->sites[site]))
            continue;
        struct chain chain = chain_of_site(story->source, evidence, site);
        for (size_t i = 0; i < chain.count; i++)
            add_place(set, &chain.links[i]);
    }
}

static size_t count_functions(const struct place_set *set)
{
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++)
        count += !has_function(set, i, set->all[i].function);
    return count;
}

static int by_line(const void *a, const void *b)
{
    const struct place *first = a, *second = b;
    return (first->line > second->line) - (first->line < second->line);
}

static bool is_line_full(const struct story *story)
{
    const char *last_break = strrchr(*story->text, '\n');
    return strlen(last_break ? last_break : *story->text) > LINE_COLUMNS;
}

/* Adds " place at mm.c:248, 249; release at mm.c:208". */
static void list_places(const struct story *story, struct place_set *set)
{
    struct story inner = indented(story);
    qsort(set->all, set->count, sizeof *set->all, by_line);
    for (size_t i = 0; i < set->count; i++) {
        const struct place *place = &set->all[i];
        if (i > 0 && strcmp(place->function, place[-1].function) == 0) {
            append(story->text, ", %u", place->line);
            continue;
        }
        append(story->text, "%s", i > 0 ? ";" : "");
        if (i == 0 || is_line_full(story))
            say(&inner, "%s", "");
        else
            append(story->text, " ");
        append(story->text, "%s at %s:%u", place->function, place->file, place->line);
    }
}

/* A line that has run before, and left a sound heap, is the less likely to be wrong. */
static void keep_untried(const struct story *story, struct place_set *set)
{
    struct place_set tried;
    size_t kept = 0;
    gather(story, stored_before, &tried);
    for (size_t i = 0; i < set->count; i++)
        if (!has_place(&tried, &set->all[i]))
            set->all[kept++] = set->all[i];
    set->count = kept;
}

void tell_stores(const struct story *story)
{
    struct place_set set;
    gather(story, stores_now, &set);
    bool is_long = count_functions(&set) > FEW_FUNCTIONS;
    if (is_long)
        keep_untried(story, &set);
    if (set.count == 0 || count_functions(&set) > MOST_FUNCTIONS)
        return;
    say(story, "if the checker is right, a store of that call is wrong or missing; it stored%s in:",
        is_long ? " for the first time" : "");
    list_places(story, &set);
}

static size_t sample_stretches(const struct evidence *evidence, uintptr_t *pcs)
{
    size_t count = 0;
    for (uint32_t number = 1; number <= evidence->last_site; number++) {
        const struct site *site = &evidence->sites[number];
        size_t bytes = runs_now(evidence, site) ? site->stretch : 0;
        for (size_t byte = 1; byte <= bytes && count < MOST_SAMPLES; byte += SAMPLE_BYTES)
            pcs[count++] = site->pc + byte;
    }
    return count;
}

/* An inlined function calls no hook of its own, but its instructions lie between those that do. */
void tell_arithmetic(const struct story *story)
{
    struct place_set running, accessing, computing = {.count = 0};
    uintptr_t pcs[MOST_SAMPLES] = {0};
    size_t count = sample_stretches(&story->sighting->evidence, pcs);
    struct places *places = find_places(story->source->binary, pcs, count);

    gather(story, runs_now, &running);
    gather(story, accesses_now, &accessing);
    for (size_t i = 0; i < count; i++) {
        /* A stretch that ends a function reaches into the next. */
        if (places[i].count == 0 ||
            !has_function(&running, running.count, places[i].list[places[i].count - 1].function))
            continue;
        for (size_t j = 0; j < places[i].count; j++) {
            const struct place *place = &places[i].list[j];
            if (!has_function(&accessing, accessing.count, place->function) &&
                !has_function(&computing, computing.count, place->function))
                add_place(&computing, place);
        }
    }
    if (computing.count > 0 && computing.count <= FEW_FUNCTIONS) {
        say(story, "that call worked out sizes or addresses in:");
        list_places(story, &computing);
    }
    free_places(places, count);
}
