/*
 * mmtrace fix: rewrites a trace for the drivers that came with the editions. They need a header
 * with exact counts and ids that run from 0 without a gap, and they read no comments.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "editions/include/edition_defaults.h"
#include "mmtrace/mmtrace.h"
#include "trace/trace.h"
#include "util/util.h"

struct repair {
    const char *output;
    enum dialect dialect;
    bool add_frees;
    enum header_count header_count;
};

static void print_fix_help(void)
{
    printf(
        "Usage: mmtrace fix [OPTION...] TRACE\n"
        "Writes a trace out with a right header, ids from 0 and no comments, so that an\n"
        "edition's own driver reads it. The input is never changed.\n"
        "\n"
        "  -o, --output FILE   where to write it (default: standard output)\n"
        "      --edition YEAR  2002, 2015 or 2017 (default: %d). For 2002, corner cases become\n"
        "                      ordinary requests\n"
        "      --add-frees     free, at the end, the blocks that are still live\n"
        "      --recount       take every request in the file, however many its header says\n"
        "\n"
        "Example:\n"
        "  mmtrace fix --edition 2002 --add-frees -o perl-bal.rep traces/perl.rep\n",
        MM_EDITION);
}

static enum dialect dialect_of(uint64_t edition)
{
    if (edition != 2002 && edition != 2015 && edition != 2017)
        fatal("--edition takes 2002, 2015 or 2017, not %" PRIu64, edition);
    return edition == 2002 ? DIALECT_2002 : edition == 2015 ? DIALECT_2015 : DIALECT_2017;
}

static struct repair read_fix_options(int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'}, {"edition", required_argument, NULL, 'e'},
        {"add-frees", no_argument, NULL, 'f'},    {"recount", no_argument, NULL, 'r'},
        {"help", no_argument, NULL, 'h'},         {0},
    };
    static const struct syntax syntax = {":ho:", options, print_fix_help};
    struct repair repair = {.dialect = dialect_of(MM_EDITION), .header_count = OBEY_COUNT};

    for (int option; (option = next_option(argc, argv, &syntax)) != -1;) {
        if (option == 'o')
            repair.output = optarg;
        else if (option == 'e')
            repair.dialect = dialect_of(number_option("--edition", 2002, 2017));
        else if (option == 'f')
            repair.add_frees = true;
        else
            repair.header_count = IGNORE_COUNT;
    }
    return repair;
}

/* Makes the ordinary request that is nearest in effect. False if there is no effect. */
static bool make_ordinary(struct request *request)
{
    if (!makes_block(request)) {
        request->kind = REQUEST_FREE;
        return request->origin != NO_BLOCK;
    }
    if (takes_pointer(request->kind) && request->origin == NO_BLOCK)
        request->kind = REQUEST_MALLOC;
    if (request->size == 0)
        request->size = 1;
    return true;
}

/* Each lineage gets the next id. An old driver's realloc of a reused id passes a stale pointer. */
static struct trace rewrite(const struct trace *trace, const struct repair *repair)
{
    struct builder builder = builder_start(trace->path, trace->weight);
    struct lineages lineages = find_lineages(trace);
    uint32_t dropped = 0; /* lineages, so far */
    uint32_t *ids = must_calloc(lineages.count, sizeof *ids);

    for (uint32_t i = 0; i < trace->count; i++) {
        struct request request = trace->requests[i];
        uint32_t lineage = lineages.of_request[i];
        if (repair->dialect == DIALECT_2002 && !make_ordinary(&request)) {
            dropped += lineage != NO_BLOCK;
            continue;
        }
        if (lineage != NO_BLOCK && request.origin == NO_BLOCK)
            ids[lineage] = lineage - dropped;
        request.id = lineage == NO_BLOCK ? 0 : ids[lineage];
        add_request(&builder, &request);
    }
    for (uint32_t id = 0; repair->add_frees && id < lineages.count; id++)
        add_free(&builder, id);

    free(ids);
    lineages_free(&lineages);
    return builder_finish(&builder);
}

static void warn_of_losses(const struct trace *trace, enum dialect dialect)
{
    if (dialect == DIALECT_2002 && trace->has_corner_cases)
        warning("%s: 2002 has no free(NULL), realloc(NULL, n) or size 0, so those were rewritten",
                trace->path);
    if (dialect == DIALECT_2002 && trace->weight != WEIGHT_BOTH)
        warning("%s: a 2002 header cannot hold weight %d, so the trace will count in full",
                trace->path, (int)trace->weight);
    if (dialect != DIALECT_2017 && trace->peak_bytes > INT32_MAX)
        warning("%s: its peak of %s is beyond the drivers before 2017", trace->path,
                size_text(trace->peak_bytes).text);
}

void fix_command(int argc, char **argv)
{
    struct repair repair = read_fix_options(argc, argv);
    const char *input = only_operand(argc, argv, "trace");
    protect_input(input, repair.output);

    struct trace trace = trace_load_as(input, repair.header_count);
    struct trace fixed = rewrite(&trace, &repair);
    warn_of_losses(&trace, repair.dialect);
    trace_free(&trace);
    if (fixed.count == 0)
        fatal("%s: none of its requests has an effect, so nothing is left to write", input);
    deliver(repair.output, &fixed, repair.dialect, NULL);
}
