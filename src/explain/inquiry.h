/*
 * What is known of one trace's failure, as replays find it out.
 */
#ifndef EXPLAIN_INQUIRY_H
#define EXPLAIN_INQUIRY_H

#include "explain/culprit.h"
#include "score/result.h"

struct inquiry {
    struct trace_result *result;
    struct trial trial;
    struct trace prefix; /* as far as the failure; it shares the whole trace's memory */

    /* NULL if the instrumented build does not exist, or was not replayed. */
    struct sighting *sighting;
    bool is_reproduced; /* by that build */
    struct culprit culprit;

    struct trace shortest; /* its path is NULL until it has been found */
    bool is_minimal;
    struct sighting *objection; /* see objection.h */
};

/* Replays the failure on the instrumented build, and finds the culprit. */
void inquiry_open(struct inquiry *inquiry, struct run *run, struct source *source,
                  struct trace_result *result, int64_t deadline_ns);

/* The same again on the shortest trace, for when the whole one took too long. */
void inquiry_watch_shortest(struct inquiry *inquiry, struct source *source);

void inquiry_close(struct inquiry *inquiry);

/* Whether the instrumented build ran out of time, or had none. */
bool is_unfinished(const struct inquiry *inquiry);

bool are_same_culprit(const struct culprit *a, const struct culprit *b);

/* By the culprit, by the line that wrote its bad value, or by the checker's first objection. */
bool share_cause(struct source *source, const struct inquiry *a, const struct inquiry *b);

/* It failed only after a second mm_init, which left some global other than the first did. */
bool has_stale_globals(const struct inquiry *inquiry);

#endif
