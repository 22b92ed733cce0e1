#include "view/listing.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"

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
static void print_row(struct listing *listing, uint64_t offset, uint64_t bytes, enum tint tint,
                      char *text)
{
    int digits = offset_digits(listing);
    fprintf(listing->out, "%s 0x%0*" PRIx64 " %*" PRIu64 "  ", tint == TINT_BAD ? "=>" : "  ",
            digits, offset, digits + 2, bytes);
    print_tinted(listing->out, listing->style, tint, text);
    fputc('\n', listing->out);
    free(text);
    if (offset + bytes > listing->listed_to)
        listing->listed_to = offset + bytes;
}

static void skip_to(struct listing *listing, uint64_t offset)
{
    uint64_t end = offset < listing->heap_bytes ? offset : listing->heap_bytes;
    if (end > listing->listed_to)
        print_row(listing, listing->listed_to, end - listing->listed_to, TINT_NONE, must_copy("."));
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
    print_row(listing, block.offset, block.size, overlaps ? TINT_BAD : TINT_GOOD, text);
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
    print_row(listing, run->offset, bytes, is_marked ? TINT_BAD : TINT_NONE, text);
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
