/*
 * Tells a student what mm_checkheap missed, by the line of mm.c that wrote each word.
 */
#ifndef CHECKER_MISSES_H
#define CHECKER_MISSES_H

#include "checker/trials.h"
#include "inspect/places.h"

/* Adds lines to `*notes`, the commonest misses first. */
void describe_misses(char **notes, const struct trials *trials, const struct binary *binary);

#endif
