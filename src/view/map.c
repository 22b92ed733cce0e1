/*
 * --map: chooses the moment of each trace to draw, and the drawing that suits its heap.
 */
#include "view/view.h"

#include <stdlib.h>

#include "assess/failure.h"
#include "base/text.h"
#include "inspect/writers.h"
#include "view/listing.h"
#include "view/occupancy.h"

enum {
    MOST_LISTED_BLOCKS = 32,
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

    const struct trace_result *result;
    struct history history;
    struct snapshot snapshot;
    struct footprints footprints;
};

static uint32_t choose_moment(const struct map *map)
{
    const struct history *history = &map->history;
    if (map->line == 0)
        return fails_when_checked(map->result) ? failure_moment(map->result) : peak_moment(history);
    uint32_t moment = 0;
    while (moment < history->served && history->trace->requests[moment].line <= map->line)
        moment++;
    return moment;
}

static bool is_at_failure(const struct map *map)
{
    return fails_when_checked(map->result) && map->snapshot.moment == failure_moment(map->result);
}

static void append_occasion(char **title, const struct map *map)
{
    const struct trace *trace = map->history.trace;
    const struct failure *failure = &map->result->failure;
    uint32_t moment = map->snapshot.moment, line = moment ? trace->requests[moment - 1].line : 0;
    if (is_at_failure(map) && line == failure->line)
        append(title, ", where it fails");
    else if (is_at_failure(map))
        append(title, ", just before it fails at line %u", failure->line);
    else if (map->line == 0)
        append(title, ", at the peak");
    else if (map->line != line && moment == trace->count)
        append(title, ", the last request");
    else if (map->line != line)
        append(title, " (line %u holds no request)", map->line);
}

static void print_title(const struct map *map)
{
    const struct trace *trace = map->history.trace;
    uint32_t moment = map->snapshot.moment;
    char *title = must_copy(map->result->name);
    if (moment == 0) {
        append(&title, ": after mm_init");
    } else {
        char *request = describe_request(trace, moment - 1);
        append(&title, ":%u: after %s", trace->requests[moment - 1].line, request);
        free(request);
    }
    append_occasion(&title, map);
    print_tinted(map->out, &map->style, TINT_STRONG, title);
    fputc('\n', map->out);
    free(title);
}

/* A timed pass keeps no record of its heap, and a healthy one must not be taken for it. */
static void print_which_pass(const struct map *map)
{
    if (has_failure(map->result) && !fails_when_checked(map->result))
        fprintf(map->out,
                "   this is the first pass, which passed; the failure is in timed pass %u, which "
                "is not drawn\n",
                map->result->failure.timed_pass);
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

static uintptr_t bad_address(const struct failure *failure)
{
    enum fault_kind kind = failure->fault.kind;
    bool names_a_byte =
        kind == FAULT_PAYLOAD_CHANGED || kind == FAULT_REALLOC_LOST || kind == FAULT_STRAY_WRITE;
    return failure->bad_word ? failure->bad_word : names_a_byte ? failure->fault.address : 0;
}

/* An overrun a little past the break is still worth a row. */
static uint64_t find_mark(const struct map *map)
{
    uint64_t offset = bad_address(&map->result->failure) - HEAP_START;
    if (!is_at_failure(map) || offset >= map->snapshot.heap_bytes + AROUND_BAD_WORD)
        return NO_MARK;
    return offset - offset % WRITTEN_WORD;
}

static struct window window_of(const struct map *map, uint64_t from, uint64_t to, uint64_t marked)
{
    uint64_t end = map->snapshot.heap_bytes;
    if (marked != NO_MARK && marked >= end)
        end = marked + WRITTEN_WORD;
    return (struct window){from, to < end ? to : end, marked};
}

/* False, having printed nothing, if there are too many words. */
static bool list_window(struct map *map, struct window window)
{
    struct words words = find_words(map->run, &map->history, &map->snapshot, window);
    bool fits = !words.list.is_cut_short;
    if (fits)
        print_listing(map->out, &map->style, map->history.trace, &map->snapshot, &words, window);
    words_free(&words);
    return fits;
}

static void print_heap(struct map *map)
{
    uint64_t marked = find_mark(map);
    if (map->snapshot.count <= MOST_LISTED_BLOCKS &&
        list_window(map, window_of(map, 0, UINT64_MAX, marked)))
        return;
    print_occupancy(map->out, &map->style, &map->snapshot, &map->footprints, map->rows, marked);
    if (marked != NO_MARK && !map->result->failure.same_as)
        list_window(map, window_of(map, marked > AROUND_BAD_WORD ? marked - AROUND_BAD_WORD : 0,
                                   marked + AROUND_BAD_WORD, marked));
}

static void print_map(struct map *map)
{
    uint32_t moment = choose_moment(map);
    map->footprints = learn_at_peak(&map->history);
    map->snapshot = take_snapshot(&map->history, moment, map->history.growth[moment]);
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
    };
    for (size_t i = 0; i < result->trace_count; i++) {
        map.result = &result->traces[i];
        const char *problem = find_history(run, map.result, &map.history);
        if (problem) {
            print_text(out, map.result->name);
            fprintf(out, ": no map, since %s\n", problem);
        } else {
            print_map(&map);
        }
        fputc('\n', out);
        history_free(&map.history);
    }
}
