/*
 * The one interface behind which mm.c, its instrumented build and the C library's malloc all run.
 */
#ifndef REPLAY_ALLOCATOR_H
#define REPLAY_ALLOCATOR_H

#include <stdbool.h>
#include <stddef.h>

typedef void constructor(void);

struct allocator {
    bool (*init)(void); /* false on failure */
    void *(*malloc)(size_t size);
    void (*free)(void *pointer);
    void *(*realloc)(void *pointer, size_t size);
    void *(*calloc)(size_t count, size_t size); /* may be NULL */
    bool (*checkheap)(void);                    /* false if it objects; may be NULL */
    constructor *const *constructors;
    constructor *const *constructors_end;
};

#endif
