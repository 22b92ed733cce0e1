#include "view/film.h"

#include <stdlib.h>
#include <string.h>

#include "base/common.h"
#include "view/bins.h"
#include "view/column.h"
#include "view/footprint.h"

enum {
    MOST_EXACT_REQUESTS = 12000,
    MOST_SAMPLES = 1000, /* about one for each pixel of the picture */
    FEWEST_SAMPLES = 100,
    MOST_BINS = 256,
    FULL_BIN = 15,
};

struct frame {
    uint32_t moment;
    uint64_t live_bytes;
    uint64_t reach; /* of all blocks so far */
};

struct shown_block {
    uint32_t request;
    uint32_t first_frame, frames;
};

struct film {
    const struct history *history;
    struct footprints *footprints;
    struct frame *frames;
    uint32_t frame_count;
    struct shown_block *blocks;
    uint32_t block_count;
};

static uint64_t footprint_end(const struct film *film, struct extent block)
{
    return block.offset + footprint_of(film->footprints, block.size);
}

static bool frees_placed_block(const struct history *history, uint32_t request)
{
    uint32_t origin = history->trace->requests[request].origin;
    return origin != NO_BLOCK && is_placed(history, origin);
}

static void advance(const struct film *film, struct frame *frame)
{
    const struct history *history = film->history;
    const struct request *requests = history->trace->requests;
    uint32_t request = frame->moment++;
    if (frees_placed_block(history, request))
        frame->live_bytes -= requests[requests[request].origin].size;
    if (!is_placed(history, request))
        return;
    struct extent block = extent_of(history, request);
    frame->live_bytes += block.size;
    if (end_of(block) > frame->reach)
        frame->reach = footprint_end(film, block);
}

/* Every `spacing` requests, and at the peak and the end. */
static void choose_frames(struct film *film, uint32_t spacing)
{
    uint32_t last = film->history->served, peak = peak_moment(film->history);
    film->frames = must_calloc(last / spacing + 3, sizeof *film->frames);
    for (struct frame frame = {0};; advance(film, &frame)) {
        if (frame.moment % spacing == 0 || frame.moment == peak || frame.moment == last)
            film->frames[film->frame_count++] = frame;
        if (frame.moment == last)
            return;
    }
}

static void choose_blocks(struct film *film)
{
    const struct history *history = film->history;
    struct shown_block *blocks = must_calloc(history->served, sizeof *blocks);
    for (uint32_t request = 0, frame = 0; request < history->served; request++) {
        uint32_t origin = history->trace->requests[request].origin;
        frame += film->frames[frame].moment <= request;
        if (is_placed(history, request))
            blocks[request] = (struct shown_block){request, frame, film->frame_count - frame};
        if (frees_placed_block(history, request))
            blocks[origin].frames = frame - blocks[origin].first_frame;
    }
    for (uint32_t request = 0; request < history->served; request++)
        if (blocks[request].frames > 0)
            blocks[film->block_count++] = blocks[request];
    film->blocks = blocks;
}

/*
 * Both tables describe a request in their first columns: the one just served, or the block's.
 * Ids and offsets take two columns, of which one is nearly always 0, and so costs nothing.
 */
enum { MOST_COLUMNS = 9, KIND_FREE_NULL = REQUEST_FREE + 1 };
#define REQUEST_COLUMN_NAMES "line", "idHigh", "idLow", "size"
#define REQUEST_CELLS(request)                                                                     \
    (request).line, (request).id >> 32, (uint32_t)(request).id, (request).size

struct row {
    uint64_t cells[MOST_COLUMNS];
};

struct table {
    const char *name;
    const char *columns[MOST_COLUMNS];
    struct row (*row)(const struct film *film, uint32_t i);
};

static struct row frame_row(const struct film *film, uint32_t i)
{
    const struct history *history = film->history;
    struct frame frame = film->frames[i];
    struct request last =
        frame.moment ? history->trace->requests[frame.moment - 1] : (struct request){0};
    return (struct row){{REQUEST_CELLS(last), is_free_null(&last) ? KIND_FREE_NULL : last.kind,
                         frame.moment, frame.live_bytes, frame.reach,
                         history->growth[frame.moment]}};
}

static struct row block_row(const struct film *film, uint32_t i)
{
    struct shown_block shown = film->blocks[i];
    struct extent block = extent_of(film->history, shown.request);
    uint64_t overhead = footprint_of(film->footprints, block.size) - aligned(block.size);
    return (struct row){{REQUEST_CELLS(film->history->trace->requests[shown.request]),
                         block.offset / MM_ALIGNMENT, block.offset % MM_ALIGNMENT, overhead,
                         shown.first_frame, shown.frames}};
}

static const struct table frame_table = {
    "frames", {REQUEST_COLUMN_NAMES, "kind", "moment", "live", "reach", "heap"}, frame_row};
static const struct table block_table = {
    "blocks",
    {REQUEST_COLUMN_NAMES, "offsetHigh", "offsetLow", "overhead", "firstFrame", "frames"},
    block_row};

static void write_table(struct json *json, const struct film *film, const struct table *table,
                        uint32_t count)
{
    json_open_object(json, table->name);
    for (int cell = 0; cell < MOST_COLUMNS && table->columns[cell]; cell++) {
        struct column column = column_open(json, table->columns[cell]);
        for (uint32_t i = 0; i < count; i++)
            column_add(&column, table->row(film, i).cells[cell]);
        column_close(&column);
    }
    json_close_object(json);
}

static void cover(const struct film *film, struct bins *bins, uint32_t request, int sign)
{
    struct extent block = extent_of(film->history, request);
    bins_cover(bins, block.offset, footprint_end(film, block), sign);
}

static void write_bins(struct json *json, const struct film *film)
{
    const struct history *history = film->history;
    struct bins bins = bins_new(history->heap_bytes, MOST_BINS);
    json_count(json, "binBytes", bins.width);
    struct column column = column_open(json, "bins");

    for (uint32_t frame = 0, request = 0; frame < film->frame_count; frame++) {
        for (; request < film->frames[frame].moment; request++) {
            if (frees_placed_block(history, request))
                cover(film, &bins, history->trace->requests[request].origin, -1);
            if (is_placed(history, request))
                cover(film, &bins, request, 1);
        }
        for (uint32_t bin = 0; bin < bins.count; bin++)
            column_add(&column,
                       ((uint64_t)bins.used[bin] * FULL_BIN + bins.width / 2) / bins.width);
    }
    column_close(&column);
    bins_free(&bins);
}

static void write_film(FILE *out, struct film *film, bool with_blocks)
{
    struct json json = {.out = out};
    json_open_object(&json, NULL);
    json_count(&json, "peak", peak_moment(film->history));
    json_count(&json, "prologue", film->footprints->prologue);
    json_count(&json, "alignment", MM_ALIGNMENT);
    write_table(&json, film, &frame_table, film->frame_count);
    if (with_blocks)
        write_table(&json, film, &block_table, film->block_count);
    else
        write_bins(&json, film);
    json_close_object(&json);
}

static char *film_text(struct film *film, bool with_blocks)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (out)
        write_film(out, film, with_blocks);
    if (!out || ferror(out) || fclose(out) != 0)
        fatal_errno("cannot put the page together");
    return text;
}

/* NULL if it would take more than `most_bytes`. */
static char *try_film(struct film film, uint32_t samples, bool with_blocks, size_t most_bytes)
{
    enum { FEWEST_BYTES_A_BLOCK = 3 };
    uint32_t served = film.history->served;
    choose_frames(&film, served > samples ? (served + samples - 1) / samples : 1);
    if (with_blocks)
        choose_blocks(&film);
    char *text = film.block_count <= most_bytes / FEWEST_BYTES_A_BLOCK
                     ? film_text(&film, with_blocks)
                     : NULL;
    free(film.blocks);
    free(film.frames);
    if (text && strlen(text) <= most_bytes)
        return text;
    free(text);
    return NULL;
}

char *make_film(const struct history *history, size_t most_bytes)
{
    struct footprints footprints = learn_at_peak(history);
    struct film film = {.history = history, .footprints = &footprints};
    char *text = NULL;
    if (history->served <= MOST_EXACT_REQUESTS)
        text = try_film(film, MOST_EXACT_REQUESTS, true, most_bytes);
    for (uint32_t samples = MOST_SAMPLES; !text && samples >= FEWEST_SAMPLES; samples /= 2)
        text = try_film(film, samples, true, most_bytes);
    for (uint32_t samples = MOST_SAMPLES; !text; samples /= 2)
        text = try_film(film, samples, false, samples > 1 ? most_bytes : SIZE_MAX);
    footprints_free(&footprints);
    return text;
}
