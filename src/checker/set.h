/*
 * A set is where a scene is played: the supervisor has workers survey it, rehearse changes to it,
 * and show it to mm_checkheap.
 */
#ifndef CHECKER_SET_H
#define CHECKER_SET_H

#include "checker/scene.h"
#include "checker/task.h"
#include "replay/worker.h"

struct set {
    struct supervisor *supervisor;
    struct scene scene;

    /* From a run with nothing changed. The addresses are a worker's word, and never followed. */
    struct live_word words[MOST_LIVE_WORDS];
    uint32_t word_count;
    uintptr_t *layout;
    uint64_t heap_bytes;
    uint64_t scene_blocks;
    uint64_t checker_blocks;

    struct worker *rehearser; /* or NULL */
};

enum verdict { VERDICT_SILENT, VERDICT_OBJECTED, VERDICT_CRASHED, VERDICT_UNASKED };

/* NULL if the allocator cannot get through the scene. */
struct set *set_open(struct supervisor *supervisor, uint64_t seed, enum scene_size size);
void set_close(struct set *set);

/* Whether the allocator goes wrong after this change, or loses memory for good. */
bool does_harm(struct set *set, struct change change);

/* Call this first. If it is not silent, `output` gets what it printed, or NULL. */
enum verdict ask_about_sound_heap(struct set *set, char **output);

/* In a fresh process, which knows of no other trial and learns of the change as it is made. */
enum verdict ask_about(struct set *set, struct change change);

/* Whether it prints something about this change that it does not print about the sound heap. */
bool remarks_on(struct set *set, struct change change);

#endif
