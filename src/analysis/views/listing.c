/*
 * Lists part of a heap in the terminal, with the allocator's own words.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/views/views.h"
#include "driver/supervise.h"
#include "util/util.h"
#include "worker/hooks.h"

/* The instrumented build is many times slower, and a map is still of use without its words. */
#define REPLAY_SECONDS 2.0

static bool is_sound(const struct word_list *list, const struct trace *trace)
{
    if (list->count > MAX_WORD_RUNS)
        return false;
    for (uint32_t i = 0; i < list->count; i++) {
        const struct word_run *run = &list->runs[i];
        if ((run->width != sizeof(uint32_t) && run->width != sizeof(uint64_t)) ||
            (run->request != NO_BLOCK && run->request >= trace->count))
            return false;
    }
    return true;
}

static bool has_same_blocks(const struct worker *worker, const struct snapshot *snapshot)
{
    for (uint32_t i = 0; i < snapshot->count; i++) {
        struct extent block = snapshot->blocks[i];
        if ((uintptr_t)worker->shared.pointers[block.request] != HEAP_START + block.offset)
            return false;
    }
    return true;
}

static const char *take_list(const struct worker *worker, const struct trace *trace,
                             const struct snapshot *snapshot, struct word_list *list)
{
    const struct fault *fault = &worker->fault;
    bool got_there = !fault->kind || (fault->kind < FAULT_CRASH && fault->pc == 0 &&
                                      fault->request + 1 == snapshot->request_count);
    if (fault->kind == FAULT_TIMEOUT)
        return "replaying this far with the instrumented build takes too long";
    *list = *(const struct word_list *)worker->shared.scratch;
    if (!got_there || !is_sound(list, trace) || !has_same_blocks(worker, snapshot))
        return "the instrumented build behaves differently";
    return NULL;
}

static const char *replay(struct run *run, const struct trace *trace,
                          const struct snapshot *snapshot, struct word_list *list)
{
    struct limits hurried = run->supervisor.limits;
    if (run_time_left_ns(run) > ns_of(REPLAY_SECONDS))
        hurried.deadline_ns = now_ns() + ns_of(REPLAY_SECONDS);
    struct job job = {
        .level = replay_level(run),
        .build = BUILD_INSTRUMENTED,
        .scratch_bytes = sizeof *list,
        .extra_memory = writers_memory(hurried.heap_limit),
    };
    struct worker *worker = worker_start_within(&run->supervisor, hurried, trace, job);
    *(struct word_list *)worker->shared.scratch = *list;
    worker_do(worker, TASK_VIEW, snapshot->request_count);
    const char *problem = take_list(worker, trace, snapshot, list);
    worker_stop(worker);
    return problem;
}

struct words find_words(struct run *run, const struct layout_log *layout_log,
                        const struct snapshot *snapshot, struct window window)
{
    struct words words = {.list = {.from = window.from, .to = window.to, .marked = window.marked}};
    if (!run->info->has_instrumented)
        words.problem = "there is no instrumented build of this allocator";
    else if (run->supervisor.in_process)
        words.problem = "the instrumented build is not run under a debugger";
    else
        words.problem = replay(run, layout_log->trace, snapshot, &words.list);
    if (words.problem)
        words.list = (struct word_list){0};

    uintptr_t pcs[MAX_WORD_RUNS];
    for (uint32_t i = 0; i < words.list.count; i++)
        pcs[i] = words.list.runs[i].pc;
    words.places = find_places(&run->binary, pcs, words.list.count);
    return words;
}

void words_free(struct words *words)
{
    free_places(words->places, words->list.count);
}

/* A tag is usually written by a one-line helper, so its caller says more than it does. */
enum { PLACES_SHOWN = 2 };

struct listing {
    FILE *out;
    const struct text_style *style;
    const struct trace *trace;
    struct window window;
    uint64_t heap_bytes;
    uint64_t listed_to;
    struct extent last_block; /* the one that ends highest so far */
};

static int offset_digits(const struct listing *listing)
{
    return listing->heap_bytes >> 24 ? 8 : 6;
}

/* Frees `text`. */
static void print_row(struct listing *listing, uint64_t offset, uint64_t bytes, enum colour colour,
                      char *text)
{
    int digits = offset_digits(listing);
    fprintf(listing->out, "%s 0x%0*" PRIx64 " %*" PRIu64 "  ", colour == COLOUR_BAD ? "=>" : "  ",
            digits, offset, digits + 2, bytes);
    print_coloured(listing->out, listing->style, colour, text);
    fputc('\n', listing->out);
    free(text);
    if (offset + bytes > listing->listed_to)
        listing->listed_to = offset + bytes;
}

static void skip_to(struct listing *listing, uint64_t offset)
{
    uint64_t end = offset < listing->heap_bytes ? offset : listing->heap_bytes;
    if (end > listing->listed_to)
        print_row(listing, listing->listed_to, end - listing->listed_to, COLOUR_NONE,
                  must_copy("."));
}

static void print_block(struct listing *listing, struct extent block)
{
    const struct request *requests = listing->trace->requests;
    bool overlaps = block.size > 0 && block.offset < end_of(listing->last_block);
    char *text = must_format("######## block %" PRIu64 ", from trace line %u",
                             requests[block.request].id, requests[block.request].line);
    if (overlaps)
        append(&text, "  <= overlaps block %" PRIu64, requests[listing->last_block.request].id);
    skip_to(listing, block.offset);
    print_row(listing, block.offset, block.size, overlaps ? COLOUR_BAD : COLOUR_GOOD, text);
    if (end_of(block) > end_of(listing->last_block))
        listing->last_block = block;
}

static void append_writer(char **text, const struct listing *listing, const struct word_run *run,
                          const struct places *places)
{
    if (run->pc == 0) {
        append(text, "not written by the allocator");
        return;
    }
    if (run->request == NO_BLOCK)
        append(text, "%-10s", "mm_init");
    else
        append(text, "%-10u", listing->trace->requests[run->request].line);
    for (size_t i = 0; i < places->count && i < PLACES_SHOWN; i++) {
        const struct place *place = &places->list[i];
        append(text, "%s%s:%u %s", i ? " < " : " ", i ? "" : place->file, place->line,
               place->function);
    }
}

static void print_word(struct listing *listing, const struct word_run *run,
                       const struct places *places)
{
    uint64_t bytes = (uint64_t)run->width * run->count;
    bool is_marked = listing->window.marked - run->offset < bytes;
    char *value = must_format("%0*" PRIx64, 2 * (int)run->width, run->value);
    if (run->count > 1)
        append(&value, " x%u", run->count);
    char *text = must_format("%-20s ", value);
    free(value);

    append_writer(&text, listing, run, places);
    if (is_marked)
        append(&text, "  <= the bad word");
    if (run->offset < end_of(listing->last_block))
        append(&text, ", inside block %" PRIu64,
               listing->trace->requests[listing->last_block.request].id);
    if (run->offset >= listing->heap_bytes)
        append(&text, ", past the break");
    skip_to(listing, run->offset);
    print_row(listing, run->offset, bytes, is_marked ? COLOUR_BAD : COLOUR_NONE, text);
}

static bool is_in_window(struct extent block, struct window window)
{
    return block.offset < window.to && end_of(block) >= window.from;
}

void print_listing(FILE *out, const struct text_style *style, const struct trace *trace,
                   const struct snapshot *snapshot, const struct words *words, struct window window)
{
    struct listing listing = {out, style, trace, window, snapshot->heap_bytes, window.from, {0}};
    const struct word_list *list = &words->list;
    uint32_t word = 0;

    int width = offset_digits(&listing) + 2;
    fprintf(out, "   %*s %*s  %-20s %-10s %s\n", width, "offset", width, "bytes", "contents",
            "trace line", "written at");
    for (uint32_t i = 0; i < snapshot->count; i++) {
        struct extent block = snapshot->blocks[i];
        if (!is_in_window(block, window))
            continue;
        for (; word < list->count && list->runs[word].offset < block.offset; word++)
            print_word(&listing, &list->runs[word], &words->places[word]);
        print_block(&listing, block);
    }
    for (; word < list->count; word++)
        print_word(&listing, &list->runs[word], &words->places[word]);
    skip_to(&listing, window.to);
    if (words->problem)
        fprintf(out, "   The allocator's words are not shown: %s.\n", words->problem);
}
