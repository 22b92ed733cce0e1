#include "explain/objection.h"

#include <stdlib.h>

#include "explain/account.h"
#include "explain/suspects.h"

enum { MOST_REQUESTS = 5000 };

struct sighting *find_objection(const struct trial *trial, const struct trace *trace)
{
    const struct build_facts *facts = trial->run->facts;
    if (!facts->has_checker || !facts->has_inspected || trial->timed_passes ||
        trial->job.level < CHECK_PAYLOADS || trace->count > MOST_REQUESTS)
        return NULL;

    struct question question = {.passes = 1, .stop = trace->count, .checks_each = true};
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
    if (call->fault.kind != FAULT_TIMEOUT) {
        tell_stores(&inner);
        tell_arithmetic(&inner);
    }
    free(call);
}
