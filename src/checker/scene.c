#include "checker/scene.h"

#include "base/random.h"
#include "trace/build.h"

enum { IDS = 72, MIXING_REQUESTS = 48, LATER_REQUESTS = 96, LAST_REQUEST_BYTES = 32 * 1024 };

struct author {
    struct builder builder;
    struct random random;
};

/* Mostly small, as in real programs, and spread over the usual size classes. */
static uint64_t pick_size(struct author *author)
{
    return 1 + random_below(&author->random, (uint64_t)16 << random_below(&author->random, 6));
}

/* Allocates a random id if it is not live. Otherwise frees it, or with `resizing` may resize it. */
static void stir(struct author *author, bool resizing)
{
    uint64_t id = random_below(&author->random, IDS);
    if (add_malloc(&author->builder, id, pick_size(author)))
        return;
    if (resizing && random_below(&author->random, 3) > 0)
        add_realloc(&author->builder, id, 2 * pick_size(author));
    else
        add_free(&author->builder, id);
}

struct scene make_scene(uint64_t seed, bool with_realloc)
{
    struct author author = {builder_start("the checker's test", WEIGHT_NONE), {seed}};

    for (uint64_t id = 0; id < IDS; id++)
        add_malloc(&author.builder, id, pick_size(&author));
    for (int i = 0; i < MIXING_REQUESTS; i++)
        stir(&author, false);
    for (uint64_t id = 0; id < IDS; id += 4)
        add_free(&author.builder, id);
    uint32_t pause = author.builder.trace.count;

    for (int i = 0; i < LATER_REQUESTS; i++)
        stir(&author, with_realloc);
    for (uint64_t id = 0; id < IDS; id++)
        add_free(&author.builder, id);
    add_malloc(&author.builder, 0, LAST_REQUEST_BYTES);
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
