/*
 * The parts of the contract that no trace can ask about: calloc, sizes that overflow, and a heap
 * that has run out. They run in the worker.
 */
#ifndef REPLAY_PROBES_H
#define REPLAY_PROBES_H

#include "replay/session.h"

/* In the scratch memory. */
struct probe_notes {
    char call[96];    /* the last one that was made, so that a crash in it can be named */
    char problem[96]; /* "" if there was none */
};

struct probe {
    const char *name;
    bool needs_calloc;
    bool (*passes)(struct session *session);
};

enum { PROBE_COUNT = 6 };
extern const struct probe probes[PROBE_COUNT];

void perform_probe(struct session *session, size_t number);

#endif
