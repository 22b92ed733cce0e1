/*
 * Picks out of a sighting the act that is at fault, and its line.
 */
#ifndef EXPLAIN_CULPRIT_H
#define EXPLAIN_CULPRIT_H

#include "explain/source.h"
#include "explain/trial.h"

enum deed {
    DEED_UNKNOWN,
    DEED_PAYLOAD_STORE, /* `access` */
    DEED_STRAY_STORE,   /* `access` */
    DEED_WILD_ACCESS,   /* `access` */
    DEED_DEATH,         /* of another kind, or a hang outside mm.c: the line that was running */
    DEED_LOOP,
    DEED_RECURSION,
    DEED_QUIT,
    DEED_RETURN,      /* of NULL, failure or the like: the last line that it ran */
    DEED_GROWTH,      /* mem_sbrk refused */
    DEED_PLACEMENT,   /* of a block: who wrote the word before it */
    DEED_OVERWRITE,   /* of a byte that realloc had to keep */
    DEED_EARLY_STORE, /* into the old block, before `access` copied it */
    DEED_BAD_COPY,    /* `access` left a byte out, or took it from the wrong place */
};

struct culprit {
    enum deed deed;
    struct chain chain;
    unsigned last_line;          /* of a loop */
    const struct access *access; /* these two point into the sighting, or are NULL */
    const struct access *origin; /* the load that gave its address or size */
};

struct culprit find_culprit(struct source *source, const struct sighting *sighting);

#endif
