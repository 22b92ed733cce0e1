/*
 * Follows each request back to the malloc that it descends from.
 */
#include "trace/lineage.h"

#include <stdlib.h>

#include "base/common.h"

struct lineages find_lineages(const struct trace *trace)
{
    struct lineages found = {.all = must_calloc(trace->count, sizeof *found.all),
                             .of_request = must_calloc(trace->count, sizeof *found.of_request)};
    for (uint32_t i = 0; i < trace->count; i++) {
        const struct request *request = &trace->requests[i];
        if (is_free_null(request)) {
            found.of_request[i] = NO_BLOCK;
        } else if (request->origin == NO_BLOCK) {
            found.of_request[i] = found.count;
            found.all[found.count++] = (struct lineage){i, i};
        } else {
            found.of_request[i] = found.of_request[request->origin];
            found.all[found.of_request[i]].last = i;
        }
    }
    return found;
}

void lineages_free(struct lineages *lineages)
{
    free(lineages->all);
    free(lineages->of_request);
    *lineages = (struct lineages){0};
}
