/*
 * Fuzzes the importers of mtrace's and valgrind's logs.
 */
#include "check.h"
#include "mmtrace/mmtrace.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    FILE *in = open_bytes(bytes, length);
    struct trace trace;
    struct read_messages messages;
    bool valid = log_read(in, "input", &trace, &messages);
    fclose(in);
    check_outcome(valid, &trace, &messages);
    assert(!trace.has_corner_cases);
    trace_free(&trace);
    return 0;
}
