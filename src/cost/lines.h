/*
 * The costliest lines of mm.c. Each trace weighs the same, as it does in the speed score.
 */
#ifndef COST_LINES_H
#define COST_LINES_H

#include "cost/task.h"
#include "inspect/places.h"

/* Start with all zeros. */
struct line_costs {
    uintptr_t code_start;
    double shares[SITE_COUNT];
};

/* `tally` may be a worker's own, and hold anything. */
void add_line_costs(struct line_costs *costs, const struct tally *tally);

/* Adds lines to `*text`, unless nothing was counted. */
void describe_costly_lines(char **text, const struct line_costs *costs,
                           const struct binary *binary);

#endif
