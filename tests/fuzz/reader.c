/*
 * Fuzzes the trace reader, and the writer and the variant maker with whatever it accepts.
 */
#include "check.h"
#include "trace/trace.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    FILE *in = open_bytes(bytes, length);
    struct trace trace;
    struct read_messages messages;
    enum header_count header_count = length % 4 ? OBEY_COUNT : IGNORE_COUNT;
    bool valid = trace_read_stream(in, "input", header_count, &trace, &messages);
    fclose(in);
    check_outcome(valid, &trace, &messages);

    if (valid) {
        struct trace variant = trace_variant(&trace, length);
        assert(variant.count == trace.count);
        assert(variant.has_corner_cases == trace.has_corner_cases);
        trace_free(&variant);
    }
    trace_free(&trace);
    return 0;
}
