#include "view/view.h"

#include <stdlib.h>
#include <string.h>

#include "base/common.h"
#include "view/advice.h"
#include "view/split.h"

void split_heaps(struct result *result)
{
    struct split *splits = must_calloc(result->trace_count, sizeof *splits);
    for (size_t i = 0; i < result->trace_count; i++) {
        struct trace_result *trace = &result->traces[i];
        trace->has_split = counts_as_passed(trace) && trace->heap_bytes > 0;
        if (trace->has_split)
            splits[i] = split_trace(trace);
        memcpy(trace->split, splits[i].parts, sizeof trace->split);
    }
    result->advice = advise(result, splits);
    free(splits);
}
