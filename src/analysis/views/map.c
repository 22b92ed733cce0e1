/*
 * --map: draws a heap in the terminal.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/analysis.h"
#include "analysis/layout/recording.h"
#include "analysis/views/views.h"
#include "driver/driver.h"
#include "util/util.h"

enum { COLUMNS = 64 };

#define NO_MARK UINT64_MAX

/* The unoptimized build is many times slower, and a map is still of use without it. */
#define REPLAY_SECONDS 2.0

enum mark { FULL, MOSTLY_USED, MOSTLY_FREE, EMPTY, NEVER_USED, BAD };

static const struct {
    const char *symbol, *meaning;
    enum colour colour;
} marks[] = {
    [FULL] = {"#", "in use", COLOUR_GOOD},
    [MOSTLY_USED] = {"+", "over half", COLOUR_NONE},
    [MOSTLY_FREE] = {"-", "under half", COLOUR_NOTE},
    [EMPTY] = {".", "free", COLOUR_NOTE},
    [NEVER_USED] = {"_", "never used", COLOUR_NONE},
    [BAD] = {"X", "the bad word", COLOUR_BAD},
};

struct occupancy {
    struct bins bins;
    uint64_t heap_bytes;
    uint64_t unused_from;
    uint64_t marked;
};

static void add_region(struct region region, void *context)
{
    struct occupancy *occupancy = context;
    if (region.part == PART_UNUSED_TOP)
        occupancy->unused_from = region.start;
    else if (region.part != PART_FREE)
        bins_cover(&occupancy->bins, region.start, region.end, 1);
}

static enum mark mark_of(const struct occupancy *occupancy, uint32_t bin)
{
    uint64_t start = bin * occupancy->bins.width, left = occupancy->heap_bytes - start;
    uint64_t width = left < occupancy->bins.width ? left : occupancy->bins.width;
    double share = (double)occupancy->bins.used[bin] / (double)width;
    if (occupancy->marked - start < width)
        return BAD;
    if (start >= occupancy->unused_from)
        return NEVER_USED;
    return share >= 0.95 ? FULL : share > 0.5 ? MOSTLY_USED : share > 0 ? MOSTLY_FREE : EMPTY;
}

static void print_key(FILE *out, const struct text_style *style, const struct occupancy *occupancy)
{
    enum mark last = occupancy->marked < occupancy->heap_bytes ? BAD : NEVER_USED;
    fprintf(out, "   each is %s:", size_text(occupancy->bins.width).text);
    for (enum mark mark = FULL; mark <= last; mark++) {
        fputs("  ", out);
        print_coloured(out, style, marks[mark].colour, marks[mark].symbol);
        fprintf(out, " %s", marks[mark].meaning);
    }
    fputc('\n', out);
}

/* The stretch that holds the offset `marked`, if any does, is pointed out. */
static void print_occupancy(FILE *out, const struct text_style *style,
                            const struct snapshot *snapshot, struct footprints *footprints,
                            uint32_t rows, uint64_t marked)
{
    uint64_t heap_bytes = snapshot->heap_bytes;
    struct occupancy occupancy = {bins_new(heap_bytes, rows * COLUMNS), heap_bytes, heap_bytes,
                                  marked};
    visit_regions(snapshot, footprints, add_region, &occupancy);

    for (uint32_t bin = 0; bin < occupancy.bins.count; bin++) {
        enum mark mark = mark_of(&occupancy, bin);
        if (bin % COLUMNS == 0)
            fprintf(out, "   0x%08" PRIx64 " ", bin * occupancy.bins.width);
        print_coloured(out, style, marks[mark].colour, marks[mark].symbol);
        if (bin % COLUMNS == COLUMNS - 1 || bin + 1 == occupancy.bins.count)
            fputc('\n', out);
    }
    print_key(out, style, &occupancy);
    bins_free(&occupancy.bins);
}

/*
 * --map: chooses the moment of each trace to draw, and the drawing that suits its heap.
 */

enum {
    MAX_LISTED_BLOCKS = 32,
    ROWS_ALONE = 16,
    ROWS_IN_A_SUITE = 4,
    AROUND_BAD_WORD = 64, /* bytes listed on each side, when the whole heap is too much */
};

struct map {
    FILE *out;
    struct text_style style;
    struct run *run;
    uint32_t line; /* as asked for */
    uint32_t rows;
    struct source source;
    struct heap_layout layout;

    const struct trace_result *result;
    struct layout_log layout_log;
    struct snapshot snapshot;
    struct footprints footprints;
};

static uint32_t choose_request_count(const struct map *map)
{
    const struct layout_log *layout_log = &map->layout_log;
    if (map->line == 0)
        return fails_when_checked(map->result) ? failure_request_count(map->result)
                                               : peak_request_count(layout_log);
    uint32_t request_count = 0;
    while (request_count < layout_log->served &&
           layout_log->trace->requests[request_count].line <= map->line)
        request_count++;
    return request_count;
}

static bool is_at_failure(const struct map *map)
{
    return fails_when_checked(map->result) &&
           map->snapshot.request_count == failure_request_count(map->result);
}

static void append_occasion(char **title, const struct map *map)
{
    const struct trace *trace = map->layout_log.trace;
    const struct failure *failure = &map->result->failure;
    uint32_t request_count = map->snapshot.request_count,
             line = request_count ? trace->requests[request_count - 1].line : 0;
    if (is_at_failure(map) && line == failure->line)
        append(title, ", where it fails");
    else if (is_at_failure(map))
        append(title, ", just before it fails at line %u", failure->line);
    else if (map->line == 0)
        append(title, ", at the peak");
    else if (map->line != line && request_count == trace->count)
        append(title, ", the last request");
    else if (map->line != line)
        append(title, " (line %u holds no request)", map->line);
}

static void print_title(const struct map *map)
{
    const struct trace *trace = map->layout_log.trace;
    uint32_t request_count = map->snapshot.request_count;
    char *title = must_copy(map->result->name);
    if (request_count == 0) {
        append(&title, ": after mm_init");
    } else {
        char *request = describe_request(trace, request_count - 1);
        append(&title, ":%u: after %s", trace->requests[request_count - 1].line, request);
        free(request);
    }
    append_occasion(&title, map);
    print_coloured(map->out, &map->style, COLOUR_STRONG, title);
    fputc('\n', map->out);
    free(title);
}

/* A timed pass keeps no record of its heap, and a healthy one must not be taken for it. */
static void print_which_pass(const struct map *map)
{
    if (has_failure(map->result) && !fails_when_checked(map->result))
        fputs("   this is the first pass, which passed; the later one that fails is not drawn\n",
              map->out);
}

static void print_totals(struct map *map)
{
    static const char *const names[] = {"payload", "padding", "overhead", "free", "unused top"};
    const struct snapshot *snapshot = &map->snapshot;
    struct split split = split_snapshot(snapshot, &map->footprints);
    const char *separator = ":";

    fprintf(map->out, "   %u block%s in %s", snapshot->count, plural(snapshot->count),
            size_text(snapshot->heap_bytes).text);
    for (size_t part = 0; part < COUNT_OF(names); part++) {
        double percent = 100 * (double)split.parts[part] / (double)snapshot->heap_bytes;
        if (!(percent > 0.5))
            continue;
        fprintf(map->out, "%s %s%.0f%% %s", separator, part >= PART_OVERHEAD ? "~" : "", percent,
                names[part]);
        separator = ",";
    }
    fputc('\n', map->out);
}

/* An overrun a little past the break is still worth a row. */
static uint64_t find_mark(const struct map *map)
{
    uint64_t offset = damaged_address(&map->result->failure) - HEAP_START;
    if (!is_at_failure(map) || offset >= map->snapshot.heap_bytes + AROUND_BAD_WORD)
        return NO_MARK;
    return offset - offset % WORD_BYTES;
}

/* The blocks come from another build, which an allocator with a bug may not repeat exactly. */
static bool matches_snapshot(const struct image *image, const struct snapshot *snapshot)
{
    for (uint32_t i = 0; i < snapshot->count; i++) {
        uintptr_t payload = image->payloads[snapshot->blocks[i].request];
        if (payload && payload != HEAP_START + snapshot->blocks[i].offset)
            return false;
    }
    return true;
}

/* Lists the heap between those offsets. False, having printed nothing, if that is too much. */
static bool list_window(struct map *map, uint64_t from, uint64_t to, uint64_t marked)
{
    struct replay replay = usual_replay(map->run, REPLAY_SECONDS);
    struct trace prefix = *map->layout_log.trace;
    prefix.count = map->snapshot.request_count;
    replay.options.omits_details = true;
    struct recording recording = record(&replay, &prefix);
    struct image image = image_open(&recording);
    image_advance(&image, recording.event_count);

    struct listing listing = {map->out,
                              &map->style,
                              &map->source,
                              &map->layout,
                              &image,
                              HEAP_START + (uintptr_t)from,
                              HEAP_START + (uintptr_t)to,
                              .marked = marked == NO_MARK ? 0 : HEAP_START + (uintptr_t)marked};
    bool is_listed = false;
    if (recording.fault.kind == FAULT_TIMEOUT)
        fprintf(map->out, "   Its blocks are not listed, since %s.\n", why_unrecorded(map->run));
    else if (recording.call_count != prefix.count + 1 || !matches_snapshot(&image, &map->snapshot))
        fputs("   Its blocks are not listed, since the unoptimized build behaves differently.\n",
              map->out);
    else
        is_listed = print_listing(&listing, true);
    image_close(&image);
    recording_free(&recording);
    return is_listed;
}

static void print_heap(struct map *map)
{
    uint64_t marked = find_mark(map);
    if (map->snapshot.count <= MAX_LISTED_BLOCKS &&
        list_window(map, 0, map->snapshot.heap_bytes + AROUND_BAD_WORD, marked))
        return;
    print_occupancy(map->out, &map->style, &map->snapshot, &map->footprints, map->rows, marked);
    if (marked != NO_MARK && !map->result->failure.same_as)
        list_window(map, marked > AROUND_BAD_WORD ? marked - AROUND_BAD_WORD : 0,
                    marked + AROUND_BAD_WORD, marked);
}

static void print_map(struct map *map)
{
    uint32_t request_count = choose_request_count(map);
    map->footprints = learn_at_peak(&map->layout_log);
    map->snapshot =
        take_snapshot(&map->layout_log, request_count, map->layout_log.growth[request_count]);
    print_title(map);
    print_which_pass(map);
    print_totals(map);
    print_heap(map);
    snapshot_free(&map->snapshot);
    footprints_free(&map->footprints);
}

void print_maps(struct run *run, const struct result *result, uint32_t line, FILE *out, bool colour)
{
    struct map map = {
        .out = out,
        .style = {.colour = colour},
        .run = run,
        .line = line,
        .rows = result->trace_count == 1 ? ROWS_ALONE : ROWS_IN_A_SUITE,
        .source = {.binary = &run->binary},
        .layout = learn_layout(run),
    };
    for (size_t i = 0; i < result->trace_count; i++) {
        map.result = &result->traces[i];
        const char *problem = find_layout_log(run, map.result, &map.layout_log);
        if (problem) {
            print_text(out, map.result->name);
            fprintf(out, ": no map, since %s\n", problem);
        } else {
            print_map(&map);
        }
        fputc('\n', out);
        layout_log_free(&map.layout_log);
    }
    source_free(&map.source);
}
