#include "grader/conceal.h"

#include <stdlib.h>

#include "util/util.h"

static const char *call_of(const struct trace_result *trace)
{
    const struct fault *fault = &trace->failure.fault;
    if (fault->stage == STAGE_CHECKER)
        return "mm_checkheap";
    if (fault->request == NO_BLOCK)
        return "the start";
    return request_kind_name(trace->trace->requests[fault->request].kind);
}

/* Built anew from what may be shown, so that a field which is added later stays hidden. */
static struct failure bare_failure(const struct trace_result *trace)
{
    const struct failure *full = &trace->failure;
    const char *source = full->source;
    return (struct failure){
        .fault = {.kind = full->fault.kind, .stage = full->fault.stage},
        .kind = full->kind,
        .message = must_format("%s (hidden variant): %s, at %s%s%.40s", trace->name, full->kind,
                               call_of(trace), source ? ", in " : "", source ? source : ""),
        .source = source ? must_format("%.40s", source) : NULL,
        .same_as = full->same_as,
    };
}

static void conceal_trace(struct trace_result *trace, const struct trace *public)
{
    struct trace_result bare = {
        .trace = public,
        .name = trace->name,
        .outcome = trace->outcome,
        .utilization = trace->utilization,
        .speed = trace->speed,
        .cost = trace->cost,
        .cost_speed = trace->cost_speed,
    };
    if (has_failure(trace))
        bare.failure = bare_failure(trace);
    failure_free(&trace->failure);
    free(trace->output);
    free(trace->layout);
    *trace = bare;
}

/* Failures that were not explained, and are of one kind, now read alike: one can speak for all. */
static void join_earlier(const struct trace_result *traces, struct trace_result *trace)
{
    struct failure *failure = &trace->failure;
    for (; traces < trace && !failure->same_as && !failure->source; traces++)
        if (has_failure(traces) && traces->failure.kind == failure->kind &&
            !traces->failure.same_as && !traces->failure.source)
            failure->same_as = traces->name;
}

void conceal(struct result *result, const struct trace *public)
{
    for (size_t i = 0; i < result->trace_count; i++) {
        conceal_trace(&result->traces[i], &public[i]);
        join_earlier(result->traces, &result->traces[i]);
    }
}
