#include "view/footprint.h"

#include <stdlib.h>

#include "base/common.h"

enum {
    /* No size class more than doubles a payload, give or take this much for tags and a minimum. */
    MOST_TAG_BYTES = 128,
    /* A header, two links and a footer: a gap of this size may well be a free block. */
    USUAL_LEAST_BLOCK = 4 * sizeof(void *),
    /* A distance that turns up in this many places is a size class, and no chance hole. */
    CONVINCING_SIGHTINGS = 3,
    /* Room for any table of lists. More than this below the lowest block is just room. */
    MOST_PROLOGUE_BYTES = 2048,
    /* By then the common sizes have been seen, and the peak's blocks supply the rest. */
    REQUESTS_STUDIED = 20000,
};

#define NEVER_SEEN UINT64_MAX

struct size_facts {
    uint32_t size;
    uint32_t sightings, last_sighted_at; /* of `distance` */
    uint64_t distance;                   /* the least from such a payload to another */
    uint64_t footprint;
};

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static struct size_facts *facts_for(struct footprints *footprints, uint32_t size)
{
    uint32_t *place = id_map_at(&footprints->index, size);
    if (*place == 0) {
        footprints->sizes =
            make_room(footprints->sizes, footprints->count, sizeof *footprints->sizes);
        footprints->sizes[footprints->count] =
            (struct size_facts){.size = size, .distance = NEVER_SEEN};
        *place = ++footprints->count;
    }
    return &footprints->sizes[*place - 1];
}

/* The two blocks are live together. */
static void note_pair(struct footprints *footprints, struct extent low, struct extent high)
{
    uint64_t distance = high.offset - low.offset;
    if (low.size == 0 || distance < low.size || distance > 2 * (uint64_t)low.size + MOST_TAG_BYTES)
        return;
    struct size_facts *facts = facts_for(footprints, low.size);
    if (distance < facts->distance)
        *facts = (struct size_facts){low.size, 1, low.offset, distance, 0};
    else if (distance == facts->distance && low.offset != facts->last_sighted_at)
        *facts = (struct size_facts){low.size, facts->sightings + 1, low.offset, distance, 0};
    footprints->tag_bytes = least(footprints->tag_bytes, distance - low.size);
}

/* At the peak, every block of a size may have a hole after it. When it was new, it had none. */
static void study_births(struct footprints *footprints, const struct history *history)
{
    uint32_t last = NO_BLOCK;
    for (uint32_t request = 0; request < least(history->served, REQUESTS_STUDIED); request++) {
        if (history->trace->requests[request].origin == last)
            last = NO_BLOCK;
        if (!is_placed(history, request))
            continue;
        if (last != NO_BLOCK) {
            struct extent a = extent_of(history, last), b = extent_of(history, request);
            note_pair(footprints, a.offset < b.offset ? a : b, a.offset < b.offset ? b : a);
        }
        last = request;
    }
}

static void study_neighbours(struct footprints *footprints, const struct snapshot *snapshot)
{
    for (uint32_t i = 0; i < snapshot->count; i++) {
        facts_for(footprints, snapshot->blocks[i].size);
        if (i > 0)
            note_pair(footprints, snapshot->blocks[i - 1], snapshot->blocks[i]);
    }
}

static int by_size(const void *a, const void *b)
{
    uint32_t first = ((const struct size_facts *)a)->size;
    uint32_t second = ((const struct size_facts *)b)->size;
    return (first > second) - (first < second);
}

/* A payload takes no more room than a larger one does, so those lend it their evidence. */
static void bound_by_larger(struct footprints *footprints)
{
    struct size_facts larger = {.distance = NEVER_SEEN};
    for (uint32_t i = footprints->count; i-- > 0;) {
        struct size_facts *facts = &footprints->sizes[i];
        if (facts->distance < larger.distance)
            larger = *facts;
        else if (facts->distance == larger.distance)
            facts->sightings = larger.sightings += facts->sightings;
        else
            facts->distance = NEVER_SEEN;
        facts->footprint = larger.distance;
    }
}

static uint64_t tagged(const struct footprints *footprints, uint32_t size)
{
    return aligned(size + footprints->tag_bytes);
}

static bool is_convincing(const struct footprints *footprints, const struct size_facts *facts)
{
    return facts->distance != NEVER_SEEN &&
           (facts->sightings >= CONVINCING_SIGHTINGS ||
            facts->distance < tagged(footprints, facts->size) + USUAL_LEAST_BLOCK);
}

/* Without evidence of its own, a size gets the usual tags, and no less room than a smaller one. */
static void settle_footprints(struct footprints *footprints)
{
    uint64_t smaller = 0;
    for (uint32_t i = 0; i < footprints->count; i++) {
        struct size_facts *facts = &footprints->sizes[i];
        uint64_t usual = tagged(footprints, facts->size);
        if (!is_convincing(footprints, facts))
            facts->footprint = least(facts->footprint, usual > smaller ? usual : smaller);
        smaller = facts->footprint = aligned(facts->footprint);
        *id_map_at(&footprints->index, facts->size) = i + 1;
    }
}

struct footprints learn_footprints(const struct history *history, const struct snapshot *peak)
{
    struct footprints footprints = {
        .tag_bytes = NEVER_SEEN,
        .prologue = least(peak->lowest.offset, MOST_PROLOGUE_BYTES),
    };
    study_births(&footprints, history);
    study_neighbours(&footprints, peak);
    if (footprints.tag_bytes > MOST_TAG_BYTES)
        footprints.tag_bytes = 0;
    if (footprints.count == 0)
        return footprints;

    qsort(footprints.sizes, footprints.count, sizeof *footprints.sizes, by_size);
    bound_by_larger(&footprints);
    settle_footprints(&footprints);
    footprints.least_hole = least(footprints.sizes[0].footprint, USUAL_LEAST_BLOCK);
    return footprints;
}

struct footprints learn_at_peak(const struct history *history)
{
    struct snapshot peak = take_snapshot(history, peak_moment(history), 0);
    struct footprints footprints = learn_footprints(history, &peak);
    snapshot_free(&peak);
    return footprints;
}

void footprints_free(struct footprints *footprints)
{
    free(footprints->sizes);
    id_map_free(&footprints->index);
}

uint64_t footprint_of(struct footprints *footprints, uint32_t size)
{
    uint32_t place = *id_map_at(&footprints->index, size);
    return place ? footprints->sizes[place - 1].footprint : tagged(footprints, size);
}
