/*
 * The headers of each edition, and the requests that they share.
 */
#include "trace/trace.h"

#include <inttypes.h>

#include "util/util.h"

/* The old drivers size a table by this, and insist that the last id is used. */
static uint64_t count_ids(const struct trace *trace)
{
    uint64_t ids = 0;
    for (uint32_t i = 0; i < trace->count; i++) {
        const struct request *request = &trace->requests[i];
        if (!is_free_null(request) && request->id >= ids)
            ids = request->id + (request->id < UINT64_MAX);
    }
    return ids;
}

/* The 2002 driver reads it into an int. */
static uint64_t heap_hint(const struct trace *trace)
{
    if (trace->peak_bytes < MIN_HEAP_HINT)
        return MIN_HEAP_HINT;
    return trace->peak_bytes < INT32_MAX ? trace->peak_bytes : INT32_MAX;
}

static void write_header(FILE *out, const struct trace *trace, enum dialect dialect)
{
    uint64_t first = dialect == DIALECT_2002 ? heap_hint(trace) : trace->weight;
    uint64_t last = dialect == DIALECT_2017 ? trace->peak_bytes : dialect == DIALECT_2002 ? 1 : 0;
    fprintf(out, "%" PRIu64 "\n%" PRIu64 "\n%" PRIu32 "\n%" PRIu64 "\n", first, count_ids(trace),
            trace->count, last);
}

static void write_request(FILE *out, const struct request *request)
{
    switch ((enum request_kind)request->kind) {
    case REQUEST_MALLOC:
        fprintf(out, "a %" PRIu64 " %" PRIu64 "\n", request->id, request->size);
        break;
    case REQUEST_REALLOC:
        fprintf(out, "r %" PRIu64 " %" PRIu64 "\n", request->id, request->size);
        break;
    case REQUEST_FREE:
        if (is_free_null(request))
            fputs("f -1\n", out);
        else
            fprintf(out, "f %" PRIu64 "\n", request->id);
        break;
    }
}

void trace_write(FILE *out, const struct trace *trace, enum dialect dialect, const char *comment)
{
    if (comment) {
        print_lines(out, "# ", comment);
        if (!ends_with(comment, "\n"))
            fputc('\n', out);
    }
    if (dialect != DIALECT_HEADERLESS)
        write_header(out, trace, dialect);
    for (uint32_t i = 0; i < trace->count; i++)
        write_request(out, &trace->requests[i]);
}

bool trace_save(const char *path, const struct trace *trace, enum dialect dialect,
                const char *comment)
{
    struct new_file file;
    if (!new_file_open(&file, path))
        return false;
    trace_write(file.stream, trace, dialect, comment);
    return new_file_commit(&file);
}
