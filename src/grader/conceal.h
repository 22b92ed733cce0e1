/*
 * Takes out of a result on the hidden suite what would give its traces away.
 */
#ifndef GRADE_CONCEAL_H
#define GRADE_CONCEAL_H

#include "driver/result.h"

/*
 * Leaves which traces failed, how, and at which line of mm.c. Sizes, addresses, request numbers
 * and all that the allocator printed go. `public` has the traces that the hidden ones stand for.
 */
void conceal(struct result *result, const struct trace *public);

#endif
