#include "explain/objection.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "explain/account.h"
#include "explain/origin.h"

enum { MOST_REQUESTS = 500, MOST_PATHS = 8, MOST_LINES = 6 };

/* The stores that one function made, when reached by one series of calls. */
struct path {
    char *calls;
    const char *file;
    unsigned lines[MOST_LINES];
    size_t line_count;
};

struct paths {
    struct path all[MOST_PATHS];
    size_t count;
    bool has_more;
};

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

static struct path *find_path(struct paths *paths, const struct chain *chain)
{
    char *calls = NULL;
    for (size_t i = chain->count; i-- > 0;)
        append(&calls, "%s%s", calls ? " > " : "", chain->links[i].function);
    size_t i = 0;
    while (i < paths->count && strcmp(paths->all[i].calls, calls) != 0)
        i++;
    if (i == paths->count && i < MOST_PATHS)
        paths->all[paths->count++] = (struct path){.calls = calls, .file = chain->links[0].file};
    else
        free(calls);
    paths->has_more |= i == MOST_PATHS;
    return i < MOST_PATHS ? &paths->all[i] : NULL;
}

static void add_line(struct path *path, unsigned line)
{
    for (size_t i = 0; i < path->line_count; i++)
        if (path->lines[i] == line)
            return;
    if (path->line_count < MOST_LINES)
        path->lines[path->line_count++] = line;
}

static struct paths find_stores(struct source *source, const struct evidence *evidence,
                                uint32_t request)
{
    struct paths paths = {.count = 0};
    for (uint32_t age = ACCESSES_KEPT; age-- > 0;) {
        const struct access *store = recent_access(evidence, age);
        if (!store || !is_store(store) || store->request != request ||
            store->stage == STAGE_CONSTRUCTOR)
            continue;
        struct chain chain = chain_of_site(source, evidence, store->site);
        struct path *path = chain.count > 0 ? find_path(&paths, &chain) : NULL;
        if (path)
            add_line(path, chain.links[0].line);
    }
    return paths;
}

static void tell_stores(const struct story *story, uint32_t request)
{
    struct sighting *sighting = look_back(story, request, 0);
    struct paths paths = find_stores(story->source, &sighting->evidence, request);
    struct story inner = indented(story);

    if (paths.count > 0)
        say(story,
            "a store is wrong or missing in that call, unless the checker is; it made these:");
    for (const struct path *path = paths.all; path < paths.all + paths.count; path++) {
        say(&inner, "%s at %s:", path->calls, path->file);
        for (size_t i = 0; i < path->line_count; i++)
            append(story->text, "%s%u", i > 0 ? ", " : "", path->lines[i]);
        free(path->calls);
    }
    if (paths.has_more)
        say(&inner, "and more");
    free(sighting);
}

void tell_objection(const struct story *story, const struct chain *told)
{
    struct culprit culprit = find_culprit(story->source, story->sighting);
    struct story inner = indented(story);

    say(story, "in the short trace, mm_checkheap first fails after ");
    add_request_name(story, story->sighting->fault.request);
    if (culprit.chain.count > 0 && !chains_agree(&culprit.chain, told, SIZE_MAX))
        tell_culprit(&inner, &culprit);
    tell_stores(&inner, story->sighting->fault.request);
}
