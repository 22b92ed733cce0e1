#include "explain/inquiry.h"

#include <stdlib.h>

/*
 * The quickest replay that should fail. A trace's last request gets every check, so ending it at
 * the failure does all that -D did.
 */
static struct trial quick_trial(struct run *run, const struct failure *failure)
{
    struct trial trial = {.run = run, .fault = failure->fault};
    if (failure->timed_pass) {
        /* The level is for a watched replay, which needs payloads only to see them lost. */
        trial.job.level =
            failure->fault.kind == FAULT_REALLOC_LOST ? CHECK_PAYLOADS : CHECK_PLACEMENT;
        trial.job.unguarded = true;
        trial.timed_passes = failure->timed_pass + 1;
    } else {
        trial.job.level =
            run->settings.level == CHECK_ALWAYS ? CHECK_PAYLOADS : run->settings.level;
        trial.job.use_checker = failure->fault.stage == STAGE_CHECKER;
    }
    return trial;
}

/* A timed pass checks placement only at its end, so a watched one may stop sooner. */
static bool reproduces(const struct trial *trial, const struct sighting *sighting)
{
    const struct fault *fault = &sighting->fault;
    if (trial->timed_passes)
        return fault->kind != FAULT_NONE && fault->kind != FAULT_TIMEOUT;
    return are_alike(fault, &trial->fault);
}

static void watch(struct inquiry *inquiry, struct source *source, const struct trace *trace,
                  uint32_t request)
{
    const struct trial *trial = &inquiry->trial;
    free(inquiry->sighting);
    inquiry->sighting = replay_watched(trial, trace, usual_question(trial, trace, request));
    inquiry->is_reproduced = reproduces(trial, inquiry->sighting);

    /* A bad store is a fact, whatever came of it in this build. */
    uint32_t act = inquiry->sighting->evidence.act.kind;
    bool has_culprit = inquiry->is_reproduced || act == ACT_PAYLOAD_STORE || act == ACT_STRAY_STORE;
    inquiry->culprit = has_culprit ? find_culprit(source, inquiry->sighting) : (struct culprit){0};
}

/* For a checker that does harm itself, which takes calling it just as the driver did. */
static void watch_exactly(struct inquiry *inquiry, struct source *source)
{
    const struct run *run = inquiry->trial.run;
    inquiry->trial.job = (struct job){.level = run->settings.level, .use_checker = true};
    inquiry->prefix = *inquiry->result->trace;
    watch(inquiry, source, &inquiry->prefix, inquiry->trial.fault.request);
}

void inquiry_open(struct inquiry *inquiry, struct run *run, struct source *source,
                  struct trace_result *result, int64_t deadline_ns)
{
    const struct failure *failure = &result->failure;
    uint32_t request = failure->fault.request;
    *inquiry = (struct inquiry){
        .result = result,
        .trial = quick_trial(run, failure),
        .prefix = *result->trace,
    };
    inquiry->trial.deadline_ns = deadline_ns;
    if (!failure->timed_pass)
        inquiry->prefix.count = request == NO_BLOCK ? 1 : request + 1;
    if (!run->facts->has_inspected || effort_ns(run) >= deadline_ns)
        return;

    watch(inquiry, source, &inquiry->prefix, request);
    if (!inquiry->is_reproduced && !is_unfinished(inquiry) && run->facts->has_checker &&
        !failure->timed_pass && run->settings.level >= CHECK_PAYLOADS)
        watch_exactly(inquiry, source);
}

void inquiry_watch_shortest(struct inquiry *inquiry, struct source *source)
{
    watch(inquiry, source, &inquiry->shortest, 0);
}

void inquiry_close(struct inquiry *inquiry)
{
    free(inquiry->sighting);
    free(inquiry->objection);
    trace_free(&inquiry->shortest);
}

bool is_unfinished(const struct inquiry *inquiry)
{
    return inquiry->trial.run->facts->has_inspected &&
           (!inquiry->sighting || inquiry->sighting->fault.kind == FAULT_TIMEOUT);
}

/* Every complaint of a checker may end at one exit(), so there its caller tells them apart. */
bool are_same_culprit(const struct culprit *a, const struct culprit *b)
{
    return chains_agree(&a->chain, &b->chain, a->deed == DEED_QUIT ? 2 : 1);
}

static struct chain find_writer(struct source *source, const struct inquiry *inquiry)
{
    const struct access *origin = inquiry->culprit.origin;
    if (!origin || origin->writer.kind != WRITER_ALLOCATOR)
        return (struct chain){.count = 0};
    return chain_of_site(source, &inquiry->sighting->evidence, origin->writer.site);
}

static bool share_writer(struct source *source, const struct inquiry *a, const struct inquiry *b)
{
    struct chain first = find_writer(source, a), second = find_writer(source, b);
    return chains_agree(&first, &second, SIZE_MAX);
}

static bool share_objection(struct source *source, const struct inquiry *a, const struct inquiry *b)
{
    if (!a->objection || !b->objection)
        return false;
    struct culprit first = find_culprit(source, a->objection);
    struct culprit second = find_culprit(source, b->objection);
    return are_same_culprit(&first, &second);
}

bool has_stale_globals(const struct inquiry *inquiry)
{
    return inquiry->result->failure.timed_pass > 1 && inquiry->sighting &&
           inquiry->sighting->evidence.stale_count > 0;
}

bool share_cause(struct source *source, const struct inquiry *a, const struct inquiry *b)
{
    if (a->result->outcome != b->result->outcome)
        return share_objection(source, a, b) && a->result->outcome == OUTCOME_FAILED;
    return are_same_culprit(&a->culprit, &b->culprit) || share_writer(source, a, b) ||
           share_objection(source, a, b) || (has_stale_globals(a) && has_stale_globals(b));
}
