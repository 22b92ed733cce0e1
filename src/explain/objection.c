#include "explain/objection.h"

#include <stdlib.h>

#include "explain/account.h"
#include "explain/suspects.h"

/* Under watch, a checker is too slow to follow more calls than this. */
enum { MOST_CHECKS = 128 };

static bool can_check(const struct trial *trial)
{
    return trial->run->facts->has_checker && !trial->timed_passes &&
           trial->job.level >= CHECK_PAYLOADS;
}

/* A replay calls the checker after its last request, so halving finds where the heap goes bad. */
static uint32_t count_until_unsound(const struct trial *trial, const struct trace *trace)
{
    enum { HANG_NS = 20000000 };
    struct trial checked = *trial;
    struct trace prefix = *trace;
    uint32_t sound = 0, unsound = trace->count;

    checked.job = (struct job){.level = CHECK_PAYLOADS, .use_checker = true};
    while (unsound - sound > 1) {
        prefix.count = sound + (unsound - sound) / 2;
        struct fault fault = replay_plainly(&checked, &prefix, HANG_NS);
        if (fault.kind == FAULT_TIMEOUT)
            break;
        if (fault.kind == FAULT_NONE)
            sound = prefix.count;
        else
            unsound = prefix.count;
    }
    return unsound;
}

struct sighting *find_objection(const struct trial *trial, const struct trace *trace)
{
    if (!can_check(trial) || !trial->run->facts->has_inspected)
        return NULL;

    struct question question = {.passes = 1, .stop = trace->count, .checks = MOST_CHECKS};
    if (trace->count >= MOST_CHECKS) {
        question.stop = count_until_unsound(trial, trace);
        question.checks = 2; /* the first request cannot be told from mm_init by halving */
    }
    struct sighting *sighting = replay_watched(trial, trace, question);
    uint32_t act = sighting->evidence.act.kind;
    if (sighting->fault.stage == STAGE_CHECKER && sighting->fault.kind != FAULT_TIMEOUT &&
        act != ACT_PAYLOAD_STORE && act != ACT_STRAY_STORE)
        return sighting;
    free(sighting);
    return NULL;
}

void tell_objection(const struct story *story, const struct chain *told)
{
    struct culprit culprit = find_culprit(story->source, story->sighting);
    struct story inner = indented(story);

    say(story, "in the short trace, mm_checkheap first fails after ");
    add_request_name(story, story->sighting->fault.request);
    if (culprit.chain.count > 0 && !chains_agree(&culprit.chain, told, SIZE_MAX))
        tell_culprit(&inner, &culprit);

    struct sighting *call = look_back(story, story->sighting->fault.request, 0);
    inner.sighting = call;
    tell_suspects(&inner, "if the checker is right, other suspects in that call");
    free(call);
}
