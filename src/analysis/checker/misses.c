/*
 * Tells a student which fields mm_checkheap overlooks: by name where the allocator's layout is
 * known, and otherwise by the line that wrote them.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/checker/checker.h"
#include "analysis/layout.h"

enum { GROUPS_SHOWN = 6 };

struct miss {
    const struct trial *trial;
    enum checker_verdict verdict;
    char *field;
    unsigned alike;
};

struct misses {
    struct miss *list;
    size_t count;

    /* For name_fields. */
    struct heap_layout layout;
    const struct test_heap *heap;
};

static char *name_field(const struct heap_layout *layout, const struct decoded_heap *heap,
                        uintptr_t address)
{
    enum heap_field field = field_at(layout, heap, address);
    const struct heap_block *block = block_around(heap, address);
    if (field == FIELD_UNKNOWN)
        return NULL;
    if (!block || field == FIELD_ROOT)
        return must_copy(field_name(field));
    return must_format("%s of %s block", field_name(field),
                       block->is_used ? "an allocated" : "a free");
}

static void name_fields(const struct decoded_heap *heap, uint32_t served, void *context)
{
    struct misses *misses = context;
    for (size_t i = 0; i < misses->count && served == misses->heap->workload.pause; i++) {
        struct miss *miss = &misses->list[i];
        if (!miss->field && miss->trial->question.heap == misses->heap)
            miss->field = name_field(&misses->layout, heap, miss->trial->word->address);
    }
}

static bool is_first_in_heap(const struct misses *misses, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (misses->list[i].trial->question.heap == misses->list[index].trial->question.heap)
            return false;
    return true;
}

static void find_fields(const struct subject *subject, struct misses *misses)
{
    misses->layout = learn_layout(subject->run);
    for (size_t i = 0; i < misses->count; i++) {
        const struct shared_symbol *variable =
            variable_at(subject, misses->list[i].trial->word->address);
        if (variable)
            misses->list[i].field =
                must_format("the variable %.*s", (int)strcspn(variable->name, "."), variable->name);
    }
    for (size_t i = 0; i < misses->count && misses->layout.has_tags; i++) {
        misses->heap = misses->list[i].trial->question.heap;
        if (is_first_in_heap(misses, i))
            visit_heaps(subject->run, &misses->layout, &misses->heap->workload.trace,
                        misses->heap->workload.pause, name_fields, misses);
    }
}

static void name_rest_by_line(const struct subject *subject, struct misses *misses)
{
    uintptr_t *writers = must_calloc(misses->count, sizeof *writers);
    size_t count = 0;
    for (size_t i = 0; i < misses->count; i++)
        if (!misses->list[i].field)
            writers[count++] = misses->list[i].trial->word->writer;

    struct places *places = find_places(&subject->run->binary, writers, count);
    for (size_t i = 0, next = 0; i < misses->count; i++) {
        if (misses->list[i].field)
            continue;
        char *line = describe_places(&places[next++]);
        misses->list[i].field = must_format("the word written at %s", line);
        free(line);
    }
    free_places(places, count);
    free(writers);
}

static bool are_alike(const struct miss *a, const struct miss *b)
{
    return a->verdict == b->verdict && strcmp(a->field, b->field) == 0;
}

/* The first miss of each kind gets the count of them all, and the others keep 0. */
static void count_alike(struct misses *misses)
{
    for (size_t i = 0; i < misses->count; i++) {
        size_t first = 0;
        while (!are_alike(&misses->list[first], &misses->list[i]))
            first++;
        misses->list[first].alike++;
    }
}

static int commonest_first(const void *a, const void *b)
{
    const struct miss *x = a, *y = b;
    if (x->alike != y->alike)
        return x->alike > y->alike ? -1 : 1;
    return (x->trial > y->trial) - (x->trial < y->trial);
}

static void describe_miss(char **notes, const struct miss *miss)
{
    append(notes, "%s %u in %s\n  %s%#" PRIx64 " changed to %#" PRIx64 "\n",
           miss->verdict == VERDICT_MISSED ? "missed" : "crashed or hung on", miss->alike,
           miss->field, miss->alike > 1 ? "such as " : "", miss->trial->word->value,
           miss->trial->question.change.value);
}

void describe_misses(char **notes, const struct subject *subject, const struct trials *trials,
                     const enum checker_verdict *verdicts)
{
    struct misses misses = {.list = must_calloc(trials->count, sizeof *misses.list)};
    unsigned unshown = 0;

    for (size_t i = 0; i < trials->count; i++)
        if (verdicts[i] == VERDICT_MISSED || verdicts[i] == VERDICT_CRASHED)
            misses.list[misses.count++] = (struct miss){&trials->list[i], .verdict = verdicts[i]};
    if (misses.count > 0) {
        find_fields(subject, &misses);
        name_rest_by_line(subject, &misses);
        count_alike(&misses);
        qsort(misses.list, misses.count, sizeof *misses.list, commonest_first);
    }
    for (size_t i = 0; i < misses.count; i++) {
        struct miss *miss = &misses.list[i];
        if (i < GROUPS_SHOWN && miss->alike > 0)
            describe_miss(notes, miss);
        else
            unshown += miss->alike;
        free(miss->field);
    }
    if (unshown > 0)
        append(notes, "and %u more\n", unshown);
    free(misses.list);
}
