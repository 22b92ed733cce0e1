/*
 * Reads and samples a distribution of sizes.
 */
#include "mmtrace/sizes.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* Small enough that draw_power can tell it from the next size. */
#define LARGEST_SIZE ((uint64_t)1 << 31)

static bool parse_term(char *text, struct size_term *term)
{
    term->shape = starts_with(text, "power:") ? SHAPE_POWER : SHAPE_UNIFORM;
    if (term->shape == SHAPE_POWER || starts_with(text, "uniform:"))
        text += strcspn(text, ":") + 1;
    const char *least = strsep(&text, "-");
    return parse_size(least, &term->least) && parse_size(text ? text : least, &term->most) &&
           term->least >= 1 && term->least <= term->most && term->most <= LARGEST_SIZE;
}

struct sizes parse_sizes(const char *text)
{
    struct sizes sizes = {0};
    char *copy = must_copy(text);
    for (char *rest = copy; rest;) {
        if (sizes.count == MAX_SIZE_TERMS)
            fatal("--sizes takes at most %d terms", MAX_SIZE_TERMS);
        if (!parse_term(strsep(&rest, ","), &sizes.terms[sizes.count++]))
            fatal("--sizes takes terms such as 24,1-100,power:64-8K, each from 1 to 2G, not \"%s\"",
                  text);
    }
    free(copy);
    return sizes;
}

/* The reciprocal of a uniform number: twice the size is a quarter as likely. */
static uint64_t draw_power(const struct size_term *term, struct random *random)
{
    const uint64_t scale = (uint64_t)1 << 62;
    uint64_t low = scale / (term->most + 1) + 1, high = scale / term->least;
    return scale / (low + random_below(random, high - low + 1));
}

uint64_t draw_size(const struct sizes *sizes, struct random *random)
{
    const struct size_term *term = &sizes->terms[random_below(random, sizes->count)];
    if (term->shape == SHAPE_POWER)
        return draw_power(term, random);
    return term->least + random_below(random, term->most - term->least + 1);
}
