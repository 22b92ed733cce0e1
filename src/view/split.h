/*
 * Divides a heap into the parts of enum heap_part. Payload and padding are exact; where overhead
 * ends and free space begins rests on footprint.h's estimate.
 */
#ifndef VIEW_SPLIT_H
#define VIEW_SPLIT_H

#include "view/footprint.h"

struct region {
    enum heap_part part;
    uint64_t start, end;
    const struct extent *block; /* that it is charged to, if any */
};

typedef void region_visitor(struct region region, void *context);

/* Visits every byte of the heap once, in address order. A header is charged to the block before. */
void visit_regions(const struct snapshot *snapshot, struct footprints *footprints,
                   region_visitor *visit, void *context);

/* Class 0 holds payloads of up to 16 bytes, and each later one doubles that. */
enum { SMALLEST_CLASS_BYTES = 16, SIZE_CLASSES = 29 };

struct split {
    uint64_t parts[PART_COUNT];
    uint64_t overhead_by_class[SIZE_CLASSES]; /* the rest belongs to no block */
};

struct split split_snapshot(const struct snapshot *snapshot, struct footprints *footprints);

/* At the peak of a trace that counts as passed. The parts add up to its `heap_bytes`. */
struct split split_trace(const struct trace_result *result);

#endif
