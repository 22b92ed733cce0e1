/*
 * The line from which Autolab takes a grade. It must be the last that is printed.
 */
#ifndef REPORT_AUTOLAB_H
#define REPORT_AUTOLAB_H

#include <stdio.h>

#include "score/result.h"

/* The scoreboard is the grade, thousands of requests a second, and utilization in percent. */
void print_autolab_line(FILE *out, const struct scores *scores);

#endif
