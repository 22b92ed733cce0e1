/*
 * Draws a whole heap in the terminal, a character for each stretch, by how much of it is in use.
 */
#ifndef VIEW_OCCUPANCY_H
#define VIEW_OCCUPANCY_H

#include "report/style.h"
#include "view/split.h"

/* The stretch that holds the offset `marked`, if any does, is pointed out. */
void print_occupancy(FILE *out, const struct text_style *style, const struct snapshot *snapshot,
                     struct footprints *footprints, uint32_t rows, uint64_t marked);

#endif
