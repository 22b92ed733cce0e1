/*
 * Writes what an inquiry has found into its trace's failure.
 */
#ifndef EXPLAIN_VERDICT_H
#define EXPLAIN_VERDICT_H

#include "explain/inquiry.h"

/* What every failure gets: its source line, its bad word, and the call that really did it. */
void name_culprit(const struct inquiry *inquiry, struct source *source);

/* The explanation but for its last line. `short_name` is the shortest trace's. */
void write_explanation(const struct inquiry *inquiry, struct source *source,
                       const char *short_name);

#endif
