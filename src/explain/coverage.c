/*
 * An inlined function calls no hook of its own, but its instructions lie between those that do. So
 * the code after each site is sampled, and each sample is looked up.
 */
#include "explain/coverage.h"

#include <stdlib.h>
#include <string.h>

#include "base/common.h"

/* No instruction that computes anything is shorter. */
enum { SAMPLE_BYTES = 2 };

static void look_up_samples(struct source *source, const struct evidence *evidence)
{
    for (uint32_t number = 1; number <= evidence->last_site; number++) {
        const struct site *site = &evidence->sites[number];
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
    if (coverage->count == MOST_COVERED_LINES)
        return NULL;
    coverage->lines[coverage->count] = (struct covered_line){.place = *place, .age = UINT32_MAX};
    return &coverage->lines[coverage->count++];
}

static void cover(struct covered_line *line, const struct evidence *evidence,
                  const struct site *site)
{
    bool ran_last = site->last_call == evidence->calls;
    uint32_t earlier_calls = site->calls - ran_last, age = evidence->step_count - site->last_step;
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
                       const struct evidence *evidence, const struct site *site)
{
    const char *function = outermost_function(places_of_pc(source, site->pc));
    for (unsigned byte = 0; byte <= site->stretch; byte += SAMPLE_BYTES) {
        struct places places = places_of_pc(source, site->pc + byte);
        /* A stretch that ends a function reaches into the next. */
        if (places.count == 0 || strcmp(outermost_function(places), function) != 0)
            continue;
        struct covered_line *line = find_line(coverage, &places.list[0]);
        if (line)
            cover(line, evidence, site);
    }
}

struct coverage *find_coverage(struct source *source, const struct evidence *evidence)
{
    /* Far more than any allocator has; it bounds the work that a hostile worker can give us. */
    enum { MOST_COVERED_SITES = 1 << 13 };
    struct coverage *coverage = must_calloc(1, sizeof *coverage);
    if (evidence->last_site > MOST_COVERED_SITES)
        return coverage;
    look_up_samples(source, evidence);
    for (uint32_t number = 1; number <= evidence->last_site; number++)
        cover_site(coverage, source, evidence, &evidence->sites[number]);
    return coverage;
}
