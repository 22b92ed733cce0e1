/*
 * Tests mm_checkheap, by corrupting sound heaps.
 */
#ifndef CHECKER_CHECKER_H
#define CHECKER_CHECKER_H

#include "assess/run.h"
#include "score/result.h"

/* Fills in `checker`. */
void test_checker(struct run *run, struct result *result);

#endif
