#include "explain/verdict.h"

#include <stdlib.h>
#include <string.h>

#include "assess/failure.h"
#include "base/file.h"
#include "explain/account.h"
#include "explain/objection.h"
#include "explain/suspects.h"

static bool is_of_shortest(const struct inquiry *inquiry)
{
    return inquiry->sighting && inquiry->sighting->trace == &inquiry->shortest;
}

/* The driver finds a changed payload late, so its own headline names the wrong call. */
static bool has_new_headline(const struct inquiry *inquiry)
{
    return inquiry->culprit.deed == DEED_PAYLOAD_STORE && !is_of_shortest(inquiry) &&
           inquiry->trial.fault.kind == FAULT_PAYLOAD_CHANGED;
}

/* Without the instrumented build, a crash inside mm.c still has its line. */
static struct chain find_chain(const struct inquiry *inquiry, struct source *source)
{
    const struct fault *fault = &inquiry->trial.fault;
    if (inquiry->culprit.chain.count > 0 || fault->pc == 0)
        return inquiry->culprit.chain;
    struct chain chain = chain_of_pc(source, NULL, fault->pc + 1, 0);
    const char *file = file_name(inquiry->trial.run->facts->source);
    if (chain.count > 0 && strcmp(chain.links[chain.count - 1].file, file) != 0)
        chain.count = 0;
    return chain;
}

void name_culprit(const struct inquiry *inquiry, struct source *source)
{
    struct failure *failure = &inquiry->result->failure;
    struct chain chain = find_chain(inquiry, source);
    if (chain.count > 0)
        failure->source = must_format("%s:%u", chain.links[0].file, chain.links[0].line);
    if (inquiry->culprit.deed != DEED_UNKNOWN && !is_of_shortest(inquiry))
        failure->bad_word = find_bad_word(inquiry->sighting, &inquiry->culprit);
    if (has_new_headline(inquiry)) {
        free(failure->message);
        failure->message = describe_payload_store(inquiry->sighting, inquiry->result->name);
    }
}

static void add_stale_globals(const struct story *story)
{
    const struct evidence *evidence = &story->sighting->evidence;
    char *names[MOST_STALE_WORDS];
    size_t count = 0;
    for (uint32_t i = 0; i < evidence->stale_count; i++) {
        uintptr_t offset;
        char *name = find_variable(story->source, evidence->stale[i], &offset);
        size_t same = 0;
        while (name && same < count && strcmp(names[same], name) != 0)
            same++;
        if (name && same == count)
            names[count++] = name;
        else
            free(name);
    }
    for (size_t i = 0; i < count; i++) {
        append(story->text, "%s%s", i == 0 ? ": " : ", ", names[i]);
        free(names[i]);
    }
}

static void tell_why_timed(const struct story *story)
{
    const struct evidence *evidence = &story->sighting->evidence;
    if (evidence->pass <= 1) {
        say(story,
            "in a timed pass, blocks and the bytes past the heap hold zeros; mm.c must not "
            "depend on what they hold");
        return;
    }
    say(story, "the trace passes in a fresh process, but fails after a second mm_init");
    if (evidence->stale_count > 0) {
        say(story, "a global was not reset; these differ from the first time");
        add_stale_globals(story);
    }
}

static void tell_why_unseen(const struct inquiry *inquiry, const struct story *story)
{
    if (!inquiry->trial.run->facts->has_inspected)
        say(story, "this file has no instrumented build, so the first bad act is not known");
    else if (is_unfinished(inquiry))
        say(story, "there was no time to follow this failure on the instrumented build");
    else
        say(story,
            "the instrumented build does not reproduce this failure; look for an "
            "uninitialized local, or other undefined behavior");
}

/* The headline is what the driver saw, which may be only a consequence. */
static void tell_earlier_act(const struct inquiry *inquiry, const struct story *story)
{
    const struct culprit *culprit = &inquiry->culprit;
    const struct fault *fault = &inquiry->trial.fault;
    const struct act *act = &story->sighting->evidence.act;

    if (culprit->deed == DEED_PAYLOAD_STORE && !has_new_headline(inquiry)) {
        char *store = describe_payload_store(story->sighting, story->name);
        say(story, "it first went wrong at %s", store);
        free(store);
    } else if (culprit->deed == DEED_STRAY_STORE &&
               (fault->kind != FAULT_STRAY_WRITE || fault->address - act->address >= WRITTEN_WORD ||
                fault->request != culprit->access->request)) {
        say(story, "it first went wrong when ");
        add_request_name(story, culprit->access->request);
        append(story->text, " wrote outside the heap, at %s", address_text(act->address).text);
    }
}

static void tell_sighting(const struct inquiry *inquiry, const struct story *story)
{
    if (is_of_shortest(inquiry))
        say(story, "this is how the short trace fails; the whole one is too slow to follow");
    tell_earlier_act(inquiry, story);
    tell_culprit(story, &inquiry->culprit);
    if (has_new_headline(inquiry) &&
        inquiry->culprit.access->request != inquiry->trial.fault.request)
        say(story, "the driver noticed at %s:%u", story->name, inquiry->result->failure.line);
}

static void tell_plain_crash(const struct inquiry *inquiry, const struct story *story)
{
    struct chain chain = find_chain(inquiry, story->source);
    if (chain.count > 0) {
        say(story, "it crashed at ");
        append_chain(story->text, &chain, SIZE_MAX);
    }
}

/* A timed pass is checked only when it is over, and a checker finds what an earlier call did. */
static bool ends_in_bad_call(const struct inquiry *inquiry)
{
    return inquiry->is_reproduced && inquiry->shortest.path && !inquiry->trial.timed_passes &&
           inquiry->trial.fault.stage != STAGE_CHECKER;
}

static void tell_last_call(const struct inquiry *inquiry, struct story story)
{
    const struct trial *trial = &inquiry->trial;
    const struct trace *trace = &inquiry->shortest;
    struct sighting *sighting = replay_watched(trial, trace, usual_question(trial, trace, 0));
    story.sighting = sighting;
    tell_suspects(&story, "other suspects in the call that goes wrong in the short trace");
    free(sighting);
}

void write_explanation(const struct inquiry *inquiry, struct source *source, const char *short_name)
{
    struct story story = {
        .source = source,
        .trial = &inquiry->trial,
        .sighting = inquiry->sighting,
        .name = is_of_shortest(inquiry) ? short_name : inquiry->result->name,
        .text = &inquiry->result->failure.explanation,
    };
    if (inquiry->trial.timed_passes && (inquiry->is_reproduced || has_stale_globals(inquiry)))
        tell_why_timed(&story);
    else if (!inquiry->is_reproduced)
        tell_why_unseen(inquiry, &story);
    if (inquiry->culprit.deed != DEED_UNKNOWN)
        tell_sighting(inquiry, &story);
    else
        tell_plain_crash(inquiry, &story);

    story.sighting = inquiry->objection;
    story.name = short_name;
    if (inquiry->objection)
        tell_objection(&story, &inquiry->culprit.chain);
    else if (ends_in_bad_call(inquiry))
        tell_last_call(inquiry, story);
}
