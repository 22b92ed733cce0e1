/*
 * What the driver can find out about an allocator beyond its score.
 */
#ifndef ANALYSIS_ANALYSIS_H
#define ANALYSIS_ANALYSIS_H

#include <stdio.h>

#include "driver/driver.h"
#include "driver/report.h"
#include "driver/result.h"

/*
 * Says why a trace failed: the line of mm.c at fault, and a short trace that shows it.
 */

/* Fills in the explained part of each failure. */
void explain_failures(struct run *run, struct result *result);

/* Fills in `notes`. Unless the run is graded, only one that has something to note pays for it. */
void note_silent_bugs(struct run *run, struct result *result);

/*
 * Tests mm_checkheap, by corrupting sound heaps.
 */

/* Fills in `checker`. */
void test_checker(struct run *run, struct result *result);

/*
 * Speed without a clock: counts the work that the instrumented build does.
 */

/* Fills in each passing trace's `cost` and `cost_speed`, and `costly_lines`. */
void measure_cost(struct run *run, struct result *result);

/*
 * Times requests one by one.
 */

/* Fills in each passing trace's `latency`. */
void measure_latency(struct run *run, struct result *result);

/*
 * Shows the heap, and where its bytes went.
 */

/* Fills in `findings` and `advice`. The result has been scored. */
void advise(struct run *run, struct result *result);

/* What an allocator with none of the flaws that advice looks for would reach. */
double good_utilization(const struct trace *trace);

/* Fills in each passing trace's `split`. */
void split_heaps(struct result *result);

/* Draws each heap after that line of its trace, or at the peak if `line` is 0. */
void print_maps(struct run *run, const struct result *result, uint32_t line, FILE *out,
                bool colour);

/* Tells each trace request by request, and then the cause if it fails. */
void print_stories(struct run *run, const struct result *result, FILE *out,
                   const struct text_style *style);

/* Writes the self-contained page. */
void write_page(struct run *run, const struct result *result, FILE *out);

#endif
