/*
 * The two builds of mm.c that are linked into this program, behind the driver's one interface.
 */
#ifndef EDITION_ADAPTER_H
#define EDITION_ADAPTER_H

#include "replay/allocator.h"

struct allocator plain_allocator(void);

/* The instrumented build, which calls inspect/hooks.c. Its functions are NULL if there is none. */
struct allocator inspected_allocator(void);

#endif
