/*
 * The submission's own checker knows its invariants, as we never can. On a short trace it is cheap
 * to call after every request, and so to find the call that broke the heap.
 */
#ifndef EXPLAIN_OBJECTION_H
#define EXPLAIN_OBJECTION_H

#include "explain/culprit.h"
#include "explain/story.h"

/* The replay in which the checker is the first to fail, or NULL. The caller frees it. */
struct sighting *find_objection(const struct trial *trial, const struct trace *trace);

/* The story's sighting is such a replay. `told` is the place that has been described already. */
void tell_objection(const struct story *story, const struct chain *told);

#endif
