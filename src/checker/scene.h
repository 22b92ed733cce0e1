/*
 * The workloads on which mm_checkheap is tested. They are built in, so that the result does not
 * depend on the traces of the run, and they ask only what every edition allows.
 */
#ifndef CHECKER_SCENE_H
#define CHECKER_SCENE_H

#include "trace/trace.h"

/*
 * At the pause, free and allocated blocks are well mixed. The requests after it use the heap
 * further and free every block. The last asks for more than all of them held, to show whether the
 * heap is in one piece again.
 */
struct scene {
    struct trace trace;
    uint32_t pause; /* the number of requests before it */
};

/* A heap of about 10 KB; or of 250 KB, for what an allocator builds only when it pays. */
enum scene_size { SCENE_SMALL, SCENE_LARGE };

struct scene make_scene(uint64_t seed, enum scene_size size, bool with_realloc);

/* One of the blocks that are live at the pause. */
uint32_t pick_live_block(const struct scene *scene, uint64_t choice);

#endif
