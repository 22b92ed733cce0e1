#include "checker/scene.h"

#include <assert.h>

#include "base/common.h"
#include "base/random.h"
#include "trace/build.h"

struct script {
    uint64_t ids;
    int mixing_requests, later_requests;
    uint64_t last_request_bytes;
};

static const struct script scripts[] = {
    [SCENE_SMALL] = {72, 48, 96, 32 << 10},
    [SCENE_LARGE] = {400, 160, 160, 512 << 10},
};

struct author {
    struct builder builder;
    struct random random;
    enum scene_size size;
};

/* Mostly small, as in real programs, and spread over the usual size classes. */
static uint64_t pick_spread_size(struct author *author, unsigned doublings)
{
    return 1 +
           random_below(&author->random, (uint64_t)16 << random_below(&author->random, doublings));
}

/* Slabs come of sizes that are popular, and trees of blocks that are large. */
static uint64_t pick_size(struct author *author)
{
    static const uint64_t popular[] = {16, 48};
    if (author->size == SCENE_SMALL)
        return pick_spread_size(author, 6);
    uint64_t choice = random_below(&author->random, COUNT_OF(popular) + 1);
    return choice < COUNT_OF(popular) ? popular[choice] : pick_spread_size(author, 11);
}

/* Allocates a random id if it is not live. Otherwise frees it, or with `resizing` may resize it. */
static void stir(struct author *author, bool resizing)
{
    uint64_t id = random_below(&author->random, scripts[author->size].ids);
    if (add_malloc(&author->builder, id, pick_size(author)))
        return;
    if (resizing && random_below(&author->random, 3) > 0)
        add_realloc(&author->builder, id, 2 * pick_size(author));
    else
        add_free(&author->builder, id);
}

struct scene make_scene(uint64_t seed, enum scene_size size, bool with_realloc)
{
    const struct script *script = &scripts[size];
    struct author author = {builder_start("the checker's test", WEIGHT_NONE), {seed}, size};

    assert(script->ids > 0);
    for (uint64_t id = 0; id < script->ids; id++)
        add_malloc(&author.builder, id, pick_size(&author));
    for (int i = 0; i < script->mixing_requests; i++)
        stir(&author, false);
    for (uint64_t id = 0; id < script->ids; id += 4)
        add_free(&author.builder, id);
    uint32_t pause = author.builder.trace.count;

    for (int i = 0; i < script->later_requests; i++)
        stir(&author, with_realloc);
    for (uint64_t id = 0; id < script->ids; id++)
        add_free(&author.builder, id);
    add_malloc(&author.builder, 0, script->last_request_bytes);
    return (struct scene){builder_finish(&author.builder), pause};
}

static bool is_live_at_pause(const struct scene *scene, uint32_t block)
{
    for (uint32_t i = block + 1; i < scene->pause; i++)
        if (scene->trace.requests[i].origin == block)
            return false;
    return scene->trace.requests[block].size > 0;
}

uint32_t pick_live_block(const struct scene *scene, uint64_t choice)
{
    uint32_t block = (uint32_t)(choice % scene->pause);
    while (!is_live_at_pause(scene, block))
        block = (block + 1) % scene->pause;
    return block;
}
