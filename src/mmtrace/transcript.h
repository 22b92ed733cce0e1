/*
 * Turns a real program's calls, which speak of addresses, into requests, which speak of ids.
 *
 * The result has no corner cases, so that every edition can run it: free(NULL) and failed calls are
 * dropped, realloc becomes the malloc or free that it amounts to, and 0 bytes become 1.
 */
#ifndef MMTRACE_TRANSCRIPT_H
#define MMTRACE_TRANSCRIPT_H

#include "mmtrace/call.h"
#include "trace/build.h"

struct transcript {
    struct builder builder;
    uint32_t limit;       /* on requests; later calls are dropped */
    bool cut_short;       /* by that limit */
    struct id_map ids;    /* of the block at each address, plus one */
    uint32_t next_id;     /* no id is used twice */
    uint32_t first_id;    /* of the current process */
    bool process_is_over; /* but its blocks are still live */
};

struct transcript transcript_start(const char *path, uint32_t limit);
void transcribe(struct transcript *transcript, const struct call *call);

/* Later calls are another process's. If there are any, what this one left live is freed first. */
void end_process(struct transcript *transcript);

struct trace transcript_finish(struct transcript *transcript);

#endif
