/*
 * The bug is nearly always on a line that the bad call ran. Each such line gets a weight, and a
 * suspect, which is a function's neighbouring lines, has their sum.
 */
#include "explain/suspects.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "explain/coverage.h"

enum { MOST_SHOWN = 7, LINE_COLUMNS = 70 };

/* Debugging information gives a function a stray line of another now and then. */
enum { WIDEST_GAP = 16 };

/* Of the whole weight. Where a few lines stand out, this keeps the list to them. */
#define LEAST_SHARE 0.02

struct suspect {
    struct place first; /* its least tried lines run from here to `last_line` */
    unsigned last_line;
    uint32_t earlier_calls; /* of those lines */
    double weight;
};

struct lineup {
    struct suspect all[MOST_COVERED_LINES];
    size_t count;
    double weight;
};

/* Each good call that ran a line speaks for it; and most bugs show soon after they strike. */
static double weigh(const struct covered_line *line)
{
    return 1 / (pow(1.0 + line->earlier_calls, 2) * sqrt(1.0 + line->age));
}

static int by_place(const void *a, const void *b)
{
    const struct place *x = &((const struct covered_line *)a)->place;
    const struct place *y = &((const struct covered_line *)b)->place;
    int order = strcmp(x->function, y->function);
    return order ? order : (x->line > y->line) - (x->line < y->line);
}

static bool follows(const struct place *place, const struct place *last)
{
    return last && strcmp(place->function, last->function) == 0 &&
           place->line - last->line <= WIDEST_GAP;
}

static void add_line(struct suspect *suspect, const struct covered_line *line)
{
    if (!suspect->first.function || line->earlier_calls < suspect->earlier_calls) {
        suspect->first = line->place;
        suspect->earlier_calls = line->earlier_calls;
    }
    if (line->earlier_calls == suspect->earlier_calls)
        suspect->last_line = line->place.line;
    suspect->weight += weigh(line);
}

static int likeliest_first(const void *a, const void *b)
{
    const struct suspect *x = a, *y = b;
    if (x->weight != y->weight)
        return x->weight > y->weight ? -1 : 1;
    return (x->first.line > y->first.line) - (x->first.line < y->first.line);
}

/* The caller frees it. */
static struct lineup *line_up(struct source *source, const struct evidence *evidence)
{
    struct lineup *lineup = must_calloc(1, sizeof *lineup);
    struct coverage *coverage = find_coverage(source, evidence);
    const struct place *last = NULL;

    qsort(coverage->lines, coverage->count, sizeof *coverage->lines, by_place);
    for (size_t i = 0; i < coverage->count; i++) {
        const struct covered_line *line = &coverage->lines[i];
        if (!line->ran_last)
            continue;
        lineup->count += !follows(&line->place, last);
        add_line(&lineup->all[lineup->count - 1], line);
        lineup->weight += weigh(line);
        last = &line->place;
    }
    free(coverage);
    qsort(lineup->all, lineup->count, sizeof *lineup->all, likeliest_first);
    return lineup;
}

static bool is_among(const struct lineup *lineup, size_t count, const char *function)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(lineup->all[i].first.function, function) == 0)
            return true;
    return false;
}

static void keep_worth_telling(struct lineup *lineup, const char *told)
{
    size_t kept = 0;
    for (size_t i = 0; i < lineup->count && kept < MOST_SHOWN; i++) {
        struct suspect suspect = lineup->all[i];
        if (suspect.weight >= LEAST_SHARE * lineup->weight &&
            !names_function(told, suspect.first.function) &&
            !is_among(lineup, kept, suspect.first.function))
            lineup->all[kept++] = suspect;
    }
    lineup->count = kept;
}

static bool is_line_full(const struct story *story)
{
    const char *last_break = strrchr(*story->text, '\n');
    return strlen(last_break ? last_break : *story->text) > LINE_COLUMNS;
}

/* Adds "place at mm.c:248-252; release at mm.c:208". */
static void list_suspects(const struct story *story, const struct lineup *lineup)
{
    struct story inner = indented(story);
    for (size_t i = 0; i < lineup->count; i++) {
        const struct place *first = &lineup->all[i].first;
        append(story->text, "%s", i > 0 ? ";" : "");
        if (i == 0 || is_line_full(story))
            say(&inner, "%s", "");
        else
            append(story->text, " ");
        append(story->text, "%s at %s:%u", first->function, first->file, first->line);
        if (lineup->all[i].last_line > first->line)
            append(story->text, "-%u", lineup->all[i].last_line);
    }
}

void tell_suspects(const struct story *story, const char *heading)
{
    if (story->sighting->fault.kind == FAULT_TIMEOUT)
        return;
    struct lineup *lineup = line_up(story->source, &story->sighting->evidence);
    keep_worth_telling(lineup, *story->text ? *story->text : "");
    if (lineup->count > 0) {
        say(story, "%s, likeliest first:", heading);
        list_suspects(story, lineup);
    }
    free(lineup);
}
