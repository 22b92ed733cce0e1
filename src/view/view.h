/*
 * Shows the heap, and where its bytes went.
 */
#ifndef VIEW_VIEW_H
#define VIEW_VIEW_H

#include <stdio.h>

#include "assess/run.h"
#include "score/result.h"

/* Fills in each passing trace's `split`, and `advice`. The result has been scored. */
void split_heaps(struct result *result);

/* Draws each heap after that line of its trace, or at the peak if `line` is 0. */
void print_maps(struct run *run, const struct result *result, uint32_t line, FILE *out,
                bool colour);

/* Writes the self-contained page. */
void write_page(struct run *run, const struct result *result, FILE *out);

#endif
