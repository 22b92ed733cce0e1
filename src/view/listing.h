/*
 * Draws part of a heap in the terminal, a row for each payload and for each word of metadata.
 * It shows only what is known, and none of the split's estimates.
 */
#ifndef VIEW_LISTING_H
#define VIEW_LISTING_H

#include "report/style.h"
#include "view/words.h"

void print_listing(FILE *out, const struct text_style *style, const struct trace *trace,
                   const struct snapshot *snapshot, const struct words *words,
                   struct window window);

#endif
