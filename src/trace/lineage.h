/*
 * A lineage is a block together with all that realloc makes of it: what one id means in a file that
 * never uses an id twice.
 */
#ifndef TRACE_LINEAGE_H
#define TRACE_LINEAGE_H

#include "trace/trace.h"

struct lineage {
    uint32_t first, last; /* requests */
};

struct lineages {
    struct lineage *all; /* in order of birth */
    uint32_t count;
    uint32_t *of_request; /* an index into `all`; NO_BLOCK for free(NULL) */
};

struct lineages find_lineages(const struct trace *trace);
void lineages_free(struct lineages *lineages);

#endif
