/*
 * read_traces SCRATCH_FILE: how fast traces are read, by their length and by the kind of their ids.
 * Beside each figure is the ratio to a bare fscanf loop, which is how a driver usually reads them.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "trace/trace.h"
#include "util/util.h"

enum { LIVE_BLOCKS = 5000, PASSES = 3 };

static uint64_t dense_id(uint64_t number)
{
    return number;
}

/* The worst case for a table that takes an id's low bits as its hash. */
static uint64_t sparse_id(uint64_t number)
{
    return number << 32;
}

static void write_sample(const char *path, uint32_t count, uint64_t (*id_of)(uint64_t))
{
    FILE *out = fopen(path, "we");
    if (!out)
        fatal_errno("cannot write %s", path);
    struct random random = {1};
    uint64_t live[LIVE_BLOCKS];
    for (uint64_t i = 0, written = 0; written < count; i++, written++) {
        uint64_t *place = &live[i < LIVE_BLOCKS ? i : random_below(&random, LIVE_BLOCKS)];
        if (i >= LIVE_BLOCKS && ++written < count)
            fprintf(out, "f %" PRIu64 "\n", *place);
        *place = id_of(i);
        uint64_t bound = (uint64_t)16 << random_below(&random, 9);
        fprintf(out, "a %" PRIu64 " %" PRIu64 "\n", *place, 1 + random_below(&random, bound));
    }
    if (fclose(out) != 0)
        fatal_errno("cannot write %s", path);
}

static void read_as_trace(const char *path)
{
    struct trace trace = trace_load(path);
    trace_free(&trace);
}

static void read_with_fscanf(const char *path)
{
    FILE *in = fopen(path, "re");
    if (!in)
        fatal_errno("cannot open %s", path);
    char kind;
    uint64_t id, size;
    while (fscanf(in, " %c %" SCNu64, &kind, &id) == 2)
        if (kind == 'a' && fscanf(in, "%" SCNu64, &size) != 1)
            fatal("%s is damaged", path);
    fclose(in);
}

/* CPU time, the kernel's included: reading the file and faulting memory in are part of the job. */
static double best_seconds(void (*read_whole)(const char *), const char *path)
{
    int64_t best = INT64_MAX;
    for (int pass = 0; pass < PASSES; pass++) {
        int64_t start = read_clock(CLOCK_PROCESS_CPUTIME_ID);
        read_whole(path);
        int64_t spent = read_clock(CLOCK_PROCESS_CPUTIME_ID) - start;
        best = spent < best ? spent : best;
    }
    return seconds_of(best);
}

static void measure(const char *path, const char *ids, uint64_t (*id_of)(uint64_t))
{
    for (uint32_t count = 100000; count <= 10000000; count *= 10) {
        write_sample(path, count, id_of);
        double ours = best_seconds(read_as_trace, path);
        double plain = best_seconds(read_with_fscanf, path);
        printf("%-7s %9" PRIu32 " %13.1f %13.1fx\n", ids, count, count / ours / 1e6, plain / ours);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2)
        fatal("name a scratch file");
    puts(
        "Reading traces (target: 20 million requests a second with dense ids)\n"
        "ids      requests  M requests/s  against fscanf");
    measure(argv[1], "dense", dense_id);
    measure(argv[1], "sparse", sparse_id);
    if (unlink(argv[1]) != 0)
        fatal_errno("cannot remove %s", argv[1]);
    return STATUS_PASSED;
}
