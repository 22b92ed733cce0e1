/*
 * mmtrace gen: a trace of a synthetic family, or a variant of an existing trace.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "mmtrace/mmtrace.h"
#include "trace/trace.h"
#include "util/util.h"

/*
 * Reads and samples a distribution of sizes.
 */

/* Small enough that draw_power can tell it from the next size. */
#define LARGEST_SIZE ((uint64_t)1 << 31)

static bool parse_term(char *text, struct size_term *term)
{
    term->shape = starts_with(text, "power:") ? SHAPE_POWER : SHAPE_UNIFORM;
    if (term->shape == SHAPE_POWER || starts_with(text, "uniform:"))
        text += strcspn(text, ":") + 1;
    const char *least = strsep(&text, "-");
    return parse_size(least, &term->least) && parse_size(text ? text : least, &term->most) &&
           term->least >= 1 && term->least <= term->most && term->most <= LARGEST_SIZE;
}

struct sizes parse_sizes(const char *text)
{
    struct sizes sizes = {0};
    char *copy = must_copy(text);
    for (char *rest = copy; rest;) {
        if (sizes.count == MAX_SIZE_TERMS)
            fatal("--sizes takes at most %d terms", MAX_SIZE_TERMS);
        if (!parse_term(strsep(&rest, ","), &sizes.terms[sizes.count++]))
            fatal("--sizes takes terms such as 24,1-100,power:64-8K, each from 1 to 2G, not \"%s\"",
                  text);
    }
    free(copy);
    return sizes;
}

/* The reciprocal of a uniform number: twice the size is a quarter as likely. */
static uint64_t draw_power(const struct size_term *term, struct random *random)
{
    const uint64_t scale = (uint64_t)1 << 62;
    uint64_t low = scale / (term->most + 1) + 1, high = scale / term->least;
    return scale / (low + random_below(random, high - low + 1));
}

uint64_t draw_size(const struct sizes *sizes, struct random *random)
{
    const struct size_term *term = &sizes->terms[random_below(random, sizes->count)];
    if (term->shape == SHAPE_POWER)
        return draw_power(term, random);
    return term->least + random_below(random, term->most - term->least + 1);
}

enum { MAX_LIFETIME = 10000000 };

/* What is 0 or NULL was not given. */
struct order {
    const char *output, *original, *sizes;
    uint32_t count, lifetime;
    uint64_t seed;
    bool has_weight;
    enum weight weight;
};

static void print_gen_help(void)
{
    puts(
        "Usage: mmtrace gen FAMILY [OPTION...]\n"
        "       mmtrace gen --variant TRACE [--seed N] [-o FILE]\n"
        "Generates a trace. The same options give the same trace on every platform.\n"
        "\n"
        "  -o, --output FILE    where to write it (default: standard output)\n"
        "  -n, --count N        how many requests\n"
        "      --sizes SIZES    terms with commas between, each as likely as the next:\n"
        "                       24 (that size), 1-32K (uniform), power:16-4K (mostly small)\n"
        "      --lifetime N     about how many allocations a block outlives, and so how many\n"
        "                       blocks are live at once\n"
        "      --seed N         which of the possible traces (default: 1)\n"
        "      --weight N       0 not scored, 1 both scores, 2 utilization, 3 speed\n"
        "      --variant TRACE  a trace of the same character, with other sizes and order\n"
        "\n"
        "Families, and their defaults:");
    for (const struct family *family = families; family->name; family++)
        printf("  %-10s %s\n%13s--count %" PRIu32 " --lifetime %" PRIu32 " --sizes %s\n",
               family->name, family->summary, "", family->count, family->lifetime, family->sizes);
    puts(
        "\nExamples:\n"
        "  mmtrace gen churn --sizes 16,24,48 --lifetime 5000 -o nodes.rep\n"
        "  mmtrace gen --variant traces/perl.rep --seed 7 -o perl-7.rep");
}

static void set_option(struct order *order, int option)
{
    if (option == 'o')
        order->output = optarg;
    else if (option == 'v')
        order->original = optarg;
    else if (option == 'z')
        order->sizes = optarg;
    else if (option == 'n')
        order->count = (uint32_t)number_option("--count", 1, MAX_REQUESTS);
    else if (option == 'l')
        order->lifetime = (uint32_t)number_option("--lifetime", 1, MAX_LIFETIME);
    else if (option == 's')
        order->seed = number_option("--seed", 0, UINT64_MAX);
    else {
        order->weight = weight_option();
        order->has_weight = true;
    }
}

static struct order read_gen_options(int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"variant", required_argument, NULL, 'v'},
        {"sizes", required_argument, NULL, 'z'},
        {"count", required_argument, NULL, 'n'},
        {"lifetime", required_argument, NULL, 'l'},
        {"seed", required_argument, NULL, 's'},
        {"weight", required_argument, NULL, 'w'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    static const struct syntax syntax = {":ho:n:", options, print_gen_help};
    struct order order = {.seed = 1};
    for (int option; (option = next_option(argc, argv, &syntax)) != -1;)
        set_option(&order, option);
    return order;
}

static const struct family *find_family(const char *name)
{
    for (const struct family *family = families; family->name; family++)
        if (strcmp(family->name, name) == 0)
            return family;
    fatal("there is no family \"%s\"; for the list, try: mmtrace gen --help", name);
}

static void generate_family(const struct family *family, const struct order *order)
{
    const char *sizes = order->sizes ? order->sizes : family->sizes;
    struct workload work = {
        .sizes = parse_sizes(sizes),
        .random = {order->seed},
        .budget = order->count ? order->count : family->count,
        .lifetime = order->lifetime ? order->lifetime : family->lifetime,
    };
    work.builder = builder_start(family->name, order->has_weight ? order->weight : family->weight);
    while (has_budget(&work))
        family->play(&work);

    struct trace trace = workload_finish(&work);
    char *note = must_format("Synthetic: %s.\nmmtrace gen %s --count %" PRIu32
                             " --lifetime %" PRIu32 " --sizes %s --seed %" PRIu64 " --weight %d",
                             family->summary, family->name, work.budget, work.lifetime, sizes,
                             order->seed, (int)trace.weight);
    deliver(order->output, &trace, DIALECT_2015, note);
    free(note);
}

static void generate_variant(const struct order *order)
{
    protect_input(order->original, order->output);
    struct trace original = trace_load(order->original);
    struct trace variant = trace_variant(&original, order->seed);
    trace_free(&original);
    if (order->has_weight)
        variant.weight = order->weight;

    char *note = must_format("A variant of %s, with seed %" PRIu64 ".", file_name(order->original),
                             order->seed);
    deliver(order->output, &variant, DIALECT_2015, note);
    free(note);
}

void gen_command(int argc, char **argv)
{
    struct order order = read_gen_options(argc, argv);
    if (!order.original)
        generate_family(find_family(only_operand(argc, argv, "family")), &order);
    else if (optind < argc || order.count || order.lifetime || order.sizes)
        fatal("a variant takes no family, --count, --lifetime or --sizes: its original gives them");
    else
        generate_variant(&order);
}
