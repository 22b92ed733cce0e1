#include "assess/contract.h"

#include <stdlib.h>

#include "assess/failure.h"
#include "base/clock.h"
#include "config.h"
#include "edition/edition.h"
#include "mm.h"
#include "replay/probes.h"
#include "replay/worker.h"

/* A probe's calls are few and small, and a heap of this size is soon exhausted by a wrong one. */
#define PROBE_HEAP_LIMIT ((uint64_t)16 << 20)

static char *run_probe(struct run *run, size_t number)
{
    static const struct trace no_trace;
    struct supervisor supervisor = run->supervisor;
    supervisor.heap_limit = PROBE_HEAP_LIMIT;

    struct job job = {.scratch_bytes = sizeof(struct probe_notes)};
    struct worker *worker = worker_start(&supervisor, &no_trace, job);
    const struct probe_notes *notes = worker->shared.scratch;
    char *problem = NULL;

    worker->hang_ns = ns_of(LAB_REPEAT_HANG_SECONDS);
    if (!worker_do(worker, TASK_CONTRACT, number)) {
        char *what = describe_fault(run, &no_trace, &worker->fault);
        problem = must_format("%.*s %s", (int)sizeof notes->call, notes->call, what);
        free(what);
    } else if (*notes->problem) {
        problem = must_format("%.*s %.*s", (int)sizeof notes->call, notes->call,
                              (int)sizeof notes->problem, notes->problem);
    }
    worker_stop(worker);
    run->supervisor.cpu_used_ns = supervisor.cpu_used_ns;
    return problem;
}

void probe_contract(struct run *run, struct result *result)
{
    /* Advice is not worth waiting for more hangs. */
    bool scored = run->settings.graded && LAB_CONTRACT_POINTS > 0;
    if (!scored && (run->supervisor.has_hung[STAGE_REQUEST] || result_timed_out(result)))
        return;

    result->probes = must_calloc(PROBE_COUNT, sizeof *result->probes);
    for (size_t i = 0; i < PROBE_COUNT; i++) {
        if (probes[i].needs_calloc && !edition_of(MM_EDITION)->has_calloc)
            continue;
        bool possible = !probes[i].needs_calloc || run->facts->has_calloc;
        result->probes[result->probe_count++] = (struct contract_probe){
            .name = probes[i].name,
            .problem = possible ? run_probe(run, i) : must_copy("mm_calloc is not defined"),
        };
    }
}
