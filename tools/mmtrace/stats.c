/*
 * mmtrace stats: what a trace asks of an allocator.
 */
#include <inttypes.h>

#include "mmtrace/mmtrace.h"
#include "trace/trace.h"
#include "util/util.h"

enum { BUCKETS = 65, BAR_COLUMNS = 40 };

/* Bucket 0 counts the values up to 1, and bucket b those above 2^(b-1), up to 2^b. */
struct histogram {
    uint32_t counts[BUCKETS];
    uint32_t total;
};

static void print_stats_help(void)
{
    puts(
        "Usage: mmtrace stats TRACE...\n"
        "Describes each trace: its requests by kind, its peak of live bytes and of live blocks,\n"
        "the best utilization that alignment allows, and histograms of sizes and lifetimes.\n"
        "\n"
        "Example:\n"
        "  mmtrace stats traces/perl.rep");
}

static void tally(struct histogram *histogram, uint64_t value)
{
    histogram->counts[value <= 1 ? 0 : 64 - __builtin_clzll(value - 1)]++;
    histogram->total++;
}

static void print_bucket(const struct histogram *histogram, int bucket)
{
    uint64_t most = bucket < 64 ? (uint64_t)1 << bucket : UINT64_MAX;
    double share = (double)histogram->counts[bucket] / histogram->total;
    printf("    up to %-12" PRIu64 " %10" PRIu32 " %5.1f%%", most, histogram->counts[bucket],
           100 * share);
    for (int column = 0; column + 0.5 < share * BAR_COLUMNS; column++)
        fputs(column ? "#" : " #", stdout);
    putchar('\n');
}

static void print_histogram(const char *title, const struct histogram *histogram)
{
    printf("  %s\n", title);
    uint32_t shown = 0;
    for (int bucket = 0; shown < histogram->total; bucket++) {
        shown += histogram->counts[bucket];
        if (shown > 0)
            print_bucket(histogram, bucket);
    }
}

static void print_requests(const struct trace *trace)
{
    uint32_t kinds[REQUEST_KINDS] = {0}, corner_cases = 0;
    for (uint32_t i = 0; i < trace->count; i++) {
        kinds[trace->requests[i].kind]++;
        corner_cases += is_corner_case(&trace->requests[i]);
    }
    printf("  requests          %" PRIu32 ": %" PRIu32 " malloc, %" PRIu32 " realloc, %" PRIu32
           " free\n",
           trace->count, kinds[REQUEST_MALLOC], kinds[REQUEST_REALLOC], kinds[REQUEST_FREE]);
    printf("  corner cases      %" PRIu32 "\n", corner_cases);
}

static void print_peaks(const struct trace *trace)
{
    uint32_t live = 0, peak = 0;
    for (uint32_t i = 0; i < trace->count; i++) {
        live -= trace->requests[i].origin != NO_BLOCK;
        live += makes_block(&trace->requests[i]);
        peak = live > peak ? live : peak;
    }
    printf("  peak live bytes   %" PRIu64 " (%s), at line %" PRIu32 "\n", trace->peak_bytes,
           size_text(trace->peak_bytes).text, trace->requests[trace->peak_request].line);
    printf("  peak live blocks  %" PRIu32 "\n", peak);
    printf("  never freed       %" PRIu32 "\n", live);
}

static double padded(uint64_t size, uint64_t alignment)
{
    return (double)size + (double)(-size % alignment);
}

/* That of an allocator that loses nothing but the padding up to each block's next neighbour. */
static double best_utilization(const struct trace *trace, uint64_t alignment)
{
    double live = 0, peak = 0;
    for (uint32_t i = 0; i < trace->count; i++) {
        const struct request *request = &trace->requests[i];
        if (request->origin != NO_BLOCK)
            live -= padded(trace->requests[request->origin].size, alignment);
        live += padded(request->size, alignment);
        peak = live > peak ? live : peak;
    }
    return peak > 0 ? (double)trace->peak_bytes / peak : 1;
}

static void print_sizes(const struct trace *trace)
{
    struct histogram sizes = {0};
    for (uint32_t i = 0; i < trace->count; i++)
        if (makes_block(&trace->requests[i]))
            tally(&sizes, trace->requests[i].size);
    print_histogram("sizes, in bytes", &sizes);
}

static void print_lifetimes(const struct trace *trace)
{
    struct histogram lifetimes = {0};
    struct lineages lineages = find_lineages(trace);
    for (uint32_t i = 0; i < lineages.count; i++) {
        struct lineage lineage = lineages.all[i];
        if (lineage.last > lineage.first && !makes_block(&trace->requests[lineage.last]))
            tally(&lifetimes, lineage.last - lineage.first);
    }
    lineages_free(&lineages);
    print_histogram("lifetimes of freed blocks, in requests", &lifetimes);
}

static void print_stats(const struct trace *trace)
{
    static const char *const weights[] = {"not scored", "utilization and speed", "utilization only",
                                          "speed only"};
    print_text(stdout, trace->path);
    printf("\n  weight            %d (%s)\n", (int)trace->weight, weights[trace->weight]);
    print_requests(trace);
    print_peaks(trace);
    printf("  best utilization  %.1f%% at 8-byte alignment, %.1f%% at 16\n",
           100 * best_utilization(trace, 8), 100 * best_utilization(trace, 16));
    print_sizes(trace);
    print_lifetimes(trace);
}

void stats_command(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    static const struct syntax syntax = {":h", options, print_stats_help};
    next_option(argc, argv, &syntax);
    if (optind == argc)
        fatal("stats needs a trace; try: mmtrace stats --help");

    for (int i = optind; i < argc; i++) {
        struct trace trace = trace_load(argv[i]);
        if (i > optind)
            putchar('\n');
        print_stats(&trace);
        trace_free(&trace);
    }
}
