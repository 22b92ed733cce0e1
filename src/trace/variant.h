/*
 * Makes a trace that an honest allocator cannot tell from the original by its score, and that one
 * tuned to the original's exact sizes or sequence does not recognise.
 */
#ifndef TRACE_VARIANT_H
#define TRACE_VARIANT_H

#include "trace/trace.h"

/*
 * The variant has the same path, weight, count and corner cases, and is the same on every platform.
 * A size of 64 bytes or more grows by at most a quarter. The caller frees the variant.
 */
struct trace trace_variant(const struct trace *trace, uint64_t seed);

#endif
