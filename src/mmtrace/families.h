/*
 * The families of synthetic traces. Each isolates one thing that real programs do to an allocator.
 */
#ifndef MMTRACE_FAMILIES_H
#define MMTRACE_FAMILIES_H

#include "mmtrace/workload.h"

struct family {
    const char *name;
    void (*play)(struct workload *work); /* called again for as long as there is budget */
    const char *summary;

    /* Defaults. */
    const char *sizes;
    uint32_t count, lifetime;
    enum weight weight;
};

/* The last has no name. */
extern const struct family families[];

#endif
