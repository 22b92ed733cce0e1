#include "cost/lines.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { LINES_SHOWN = 10 };

/* Sites below this share are not looked up, which also bounds their number. */
#define LEAST_SHARE 0.0005

struct line {
    char *place;
    double share;
};

struct lines {
    struct line *list;
    size_t count;
};

void add_line_costs(struct line_costs *costs, const struct tally *tally)
{
    size_t count = *(volatile const uint32_t *)&tally->site_count;
    double total = 1;

    count = count < SITE_COUNT ? count : SITE_COUNT;
    for (size_t site = 0; site < count; site++)
        total += (double)tally->site_costs[site];
    for (size_t site = 0; site < count; site++)
        costs->shares[site] += (double)tally->site_costs[site] / total;
    costs->code_start = tally->code_start;
}

static void add_share(struct lines *lines, char *place, double share)
{
    for (size_t i = 0; i < lines->count; i++) {
        if (strcmp(lines->list[i].place, place) == 0) {
            lines->list[i].share += share;
            free(place);
            return;
        }
    }
    lines->list = make_room(lines->list, lines->count, sizeof *lines->list);
    lines->list[lines->count++] = (struct line){place, share};
}

static struct lines gather_lines(const struct line_costs *costs, const struct binary *binary)
{
    uintptr_t *pcs = must_calloc(SITE_COUNT, sizeof *pcs);
    struct lines lines = {0};
    size_t count = 0;
    double total = 0;

    for (size_t site = 0; site < SITE_COUNT; site++)
        total += costs->shares[site];
    /* A site's first byte is at most 3 before the end of its call, and so still inside it. */
    for (size_t site = 0; site < SITE_COUNT; site++)
        if (costs->shares[site] > LEAST_SHARE * total)
            pcs[count++] = costs->code_start + site * SITE_BYTES;

    struct places *places = find_places(binary, pcs, count);
    for (size_t i = 0; i < count; i++)
        add_share(&lines, describe_places(&places[i]),
                  costs->shares[(pcs[i] - costs->code_start) / SITE_BYTES] / total);
    free_places(places, count);
    free(pcs);
    return lines;
}

static int costliest_first(const void *a, const void *b)
{
    const struct line *x = a, *y = b;
    if (x->share != y->share)
        return x->share > y->share ? -1 : 1;
    return strcmp(x->place, y->place);
}

void describe_costly_lines(char **text, const struct line_costs *costs, const struct binary *binary)
{
    struct lines lines = gather_lines(costs, binary);
    if (lines.count == 0)
        return;

    qsort(lines.list, lines.count, sizeof *lines.list, costliest_first);
    append(text, "Costliest lines:\n");
    for (size_t i = 0; i < lines.count; i++) {
        if (i < LINES_SHOWN)
            append(text, "  %5.1f%%  %s\n", 100 * lines.list[i].share, lines.list[i].place);
        free(lines.list[i].place);
    }
    free(lines.list);
}
