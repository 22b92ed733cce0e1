/*
 * trace_properties PROPERTY: checks one property of the trace library on seeded random traces.
 * It names the first seed for which the property is false, and exits with status 1.
 */
#include <ctype.h>
#include <string.h>

#include "same_trace.h"
#include "trace/trace.h"
#include "util/util.h"

enum { SEEDS = 150, IDS = 200, MAX_GENERATED = 1500 };

/* Dense, sparse, huge, or just where the id map passes from its array to its table. */
static uint64_t spread_id(uint64_t seed, uint64_t number)
{
    switch ((seed + (seed % 3 ? 0 : number)) % 4) {
    case 0:
        return number;
    case 1:
        return number << 32;
    case 2:
        return UINT64_MAX - number;
    default:
        return 60000 + 70 * number;
    }
}

/* Builds a trace, and keeps its own simple account of the peak beside the builder's. */
static struct trace random_trace(uint64_t seed, uint64_t *peak)
{
    struct random random = {seed};
    struct builder builder = builder_start("random", (enum weight)(seed % 4));
    uint64_t sizes[IDS] = {0}, live = 0, least_size = seed % 2;

    *peak = 0;
    for (uint64_t left = 1 + random_below(&random, MAX_GENERATED); left > 0; left--) {
        uint64_t number = random_below(&random, IDS), id = spread_id(seed, number);
        uint64_t bound = (uint64_t)1 << random_below(&random, 14);
        uint64_t size = least_size + random_below(&random, bound);
        uint64_t choice = random_below(&random, 8);

        if (choice == 0 && least_size == 0)
            add_free_null(&builder);
        if (choice == 1 && (least_size == 0 || sizes[number]))
            add_realloc(&builder, id, size);
        else if (add_free(&builder, id))
            size = 0;
        else
            add_malloc(&builder, id, size);
        live += size - sizes[number];
        sizes[number] = size;
        *peak = live > *peak ? live : *peak;
    }
    return builder_finish(&builder);
}

static bool reads_back(const struct trace *trace, struct random *random)
{
    return survives_writing(trace, (enum dialect)random_below(random, DIALECT_2017 + 1));
}

static const char *pick(struct random *random, const char *const choices[4])
{
    return choices[random_below(random, 4)];
}

/* Copies a clean file as a careless person might have typed it. */
static void retype(FILE *out, const char *text, struct random *random)
{
    static const char *const spaces[] = {" ", "\t", "   ", " 00"};
    static const char *const endings[] = {"\r\n", " \n\n\t", "# a 1 2\n", "\r"};
    fputs("\xEF\xBB\xBF", out);
    for (; text[1]; text++) {
        if (*text == ' ' && text[1] != '-')
            fputs(pick(random, spaces), out);
        else if (*text == '\n')
            fputs(pick(random, endings), out);
        else
            fputc(random_below(random, 2) ? toupper((unsigned char)*text) : *text, out);
    }
}

static bool reads_as_typed(const struct trace *trace, struct random *random)
{
    size_t length;
    char *clean = text_of(trace, DIALECT_2015, &length), *typed;
    FILE *out = open_memstream(&typed, &length);
    if (!out)
        fatal_errno("cannot write to memory");
    retype(out, clean, random);
    fclose(out);

    bool same = reads_as(typed, length, trace, trace->weight);
    free(typed);
    free(clean);
    return same;
}

static uint32_t count_kind(const struct trace *trace, enum request_kind kind)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < trace->count; i++)
        count += trace->requests[i].kind == kind;
    return count;
}

static bool variant_keeps_character(const struct trace *trace, struct random *random)
{
    uint64_t seed = random_next(random);
    struct trace variant = trace_variant(trace, seed), again = trace_variant(trace, seed);
    bool kept = same_requests(&variant, &again) && survives_writing(&variant, DIALECT_2015) &&
                variant.count == trace->count && variant.weight == trace->weight &&
                variant.has_corner_cases == trace->has_corner_cases &&
                count_kind(&variant, REQUEST_MALLOC) == count_kind(trace, REQUEST_MALLOC) &&
                count_kind(&variant, REQUEST_FREE) == count_kind(trace, REQUEST_FREE) &&
                variant.peak_bytes <= trace->peak_bytes * 5 / 4 + 2 &&
                variant.peak_bytes + 2 >= trace->peak_bytes * 9 / 10;
    trace_free(&variant);
    trace_free(&again);
    return kept;
}

static const struct property {
    const char *name;
    bool (*holds)(const struct trace *trace, struct random *random);
} properties[] = {
    {"reads-back", reads_back},
    {"reads-as-typed", reads_as_typed},
    {"variant-keeps-character", variant_keeps_character},
};

static int check(const struct property *property)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t peak;
        struct trace trace = random_trace(seed, &peak);
        bool holds = trace.peak_bytes == peak && property->holds(&trace, &(struct random){~seed});
        trace_free(&trace);
        if (!holds) {
            printf("%s is false for seed %d\n", property->name, (int)seed);
            return STATUS_FAILED;
        }
    }
    return STATUS_PASSED;
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && i < COUNT_OF(properties); i++)
        if (strcmp(argv[1], properties[i].name) == 0)
            return check(&properties[i]);
    fatal("name one property");
}
