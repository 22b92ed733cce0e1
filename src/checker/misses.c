#include "checker/misses.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { GROUPS_SHOWN = 8 };

/* The trials with one verdict on the words that one line wrote. */
struct group {
    char *origin;
    const struct trial *first;
    unsigned count;
};

struct groups {
    struct group *list;
    size_t count;
};

static bool is_miss(const struct trial *trial)
{
    return trial->word && (trial->verdict == VERDICT_SILENT || trial->verdict == VERDICT_CRASHED);
}

static void add_to_group(struct groups *groups, const struct trial *trial, char *origin)
{
    for (size_t i = 0; i < groups->count; i++) {
        struct group *group = &groups->list[i];
        if (group->first->verdict == trial->verdict && strcmp(group->origin, origin) == 0) {
            group->count++;
            free(origin);
            return;
        }
    }
    groups->list = make_room(groups->list, groups->count, sizeof *groups->list);
    groups->list[groups->count++] = (struct group){origin, trial, 1};
}

static struct groups group_misses(const struct trials *trials, const struct binary *binary)
{
    struct groups groups = {0};
    uintptr_t *writers = must_calloc(trials->count, sizeof *writers);
    size_t count = 0;

    for (size_t i = 0; i < trials->count; i++)
        if (is_miss(&trials->list[i]))
            writers[count++] = trials->list[i].word->writer;
    struct places *places = find_places(binary, writers, count);
    for (size_t i = 0, next = 0; i < trials->count; i++)
        if (is_miss(&trials->list[i]))
            add_to_group(&groups, &trials->list[i], describe_places(&places[next++]));
    free_places(places, count);
    free(writers);
    return groups;
}

static int commonest_first(const void *a, const void *b)
{
    const struct group *x = a, *y = b;
    if (x->count != y->count)
        return x->count > y->count ? -1 : 1;
    return (x->first > y->first) - (x->first < y->first);
}

static void describe_group(char **notes, const struct group *group)
{
    const struct trial *trial = group->first;
    append(notes, "%s %u: the word written at %s, changed from %#" PRIx64 " to %#" PRIx64 "%s\n",
           trial->verdict == VERDICT_SILENT ? "missed" : "crashed or hung on", group->count,
           group->origin, trial->word->value, trial->word->value ^ trial->change.flipped_bits,
           group->count > 1 ? ", for one" : "");
}

void describe_misses(char **notes, const struct trials *trials, const struct binary *binary)
{
    struct groups groups = group_misses(trials, binary);
    unsigned unshown = 0;

    if (groups.count > 0)
        qsort(groups.list, groups.count, sizeof *groups.list, commonest_first);
    for (size_t i = 0; i < groups.count; i++) {
        if (i < GROUPS_SHOWN)
            describe_group(notes, &groups.list[i]);
        else
            unshown += groups.list[i].count;
        free(groups.list[i].origin);
    }
    if (unshown > 0)
        append(notes, "and %u more\n", unshown);
    free(groups.list);
}
