/*
 * Packs the course of a replay for the page.
 */
#include <stdlib.h>
#include <string.h>

#include "analysis/views/views.h"
#include "util/util.h"

struct bins bins_new(uint64_t heap_bytes, uint32_t most)
{
    uint64_t width = aligned(heap_bytes > most ? (heap_bytes + most - 1) / most : 1);
    uint32_t count = (uint32_t)((heap_bytes + width - 1) / width);
    return (struct bins){must_calloc(count, sizeof(int64_t)), count, width};
}

void bins_free(struct bins *bins)
{
    free(bins->used);
}

void bins_cover(struct bins *bins, uint64_t start, uint64_t end, int sign)
{
    for (uint64_t bin = start / bins->width; start < end && bin < bins->count; bin++) {
        uint64_t stop = (bin + 1) * bins->width < end ? (bin + 1) * bins->width : end;
        bins->used[bin] += sign * (int64_t)(stop - start);
        start = stop;
    }
}

enum { DIGIT_BITS = 5, MORE = 1 << DIGIT_BITS };

static void write_number(FILE *out, uint64_t number)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (; number >= MORE; number >>= DIGIT_BITS)
        fputc_unlocked(digits[MORE + number % MORE], out);
    fputc_unlocked(digits[number], out);
}

static void write_repeats(struct packed_column *column)
{
    if (column->repeats == 0)
        return;
    write_number(column->out, 0);
    write_number(column->out, column->repeats - 1);
    column->repeats = 0;
}

struct packed_column column_open(struct json *json, const char *key)
{
    fprintf(json->out, "%s\"%s\": \"", json->after_value ? ", " : "", key);
    json->after_value = true;
    return (struct packed_column){.out = json->out};
}

void column_add(struct packed_column *column, uint64_t number)
{
    uint64_t last = column->last;
    if (number == last) {
        column->repeats++;
        return;
    }
    write_repeats(column);
    write_number(column->out, number > last ? 2 * (number - last) : 2 * (last - number) - 1);
    column->last = number;
}

void column_close(struct packed_column *column)
{
    write_repeats(column);
    fputc('"', column->out);
}

enum {
    MAX_EXACT_REQUESTS = 12000,
    MAX_SAMPLES = 1000, /* about one for each pixel of the picture */
    FEWEST_SAMPLES = 100,
    MAX_BINS = 256,
    FULL_BIN = 15,
};

struct frame {
    uint32_t request_count;
    uint64_t live_bytes;
    uint64_t reach; /* of all blocks so far */
};

struct shown_block {
    uint32_t request;
    uint32_t first_frame, frames;
};

struct timeline {
    const struct layout_log *layout_log;
    struct footprints *footprints;
    struct frame *frames;
    uint32_t frame_count;
    struct shown_block *blocks;
    uint32_t block_count;
};

static uint64_t footprint_end(const struct timeline *timeline, struct extent block)
{
    return block.offset + footprint_of(timeline->footprints, block.size);
}

static bool frees_placed_block(const struct layout_log *layout_log, uint32_t request)
{
    uint32_t origin = layout_log->trace->requests[request].origin;
    return origin != NO_BLOCK && is_placed(layout_log, origin);
}

static void advance(const struct timeline *timeline, struct frame *frame)
{
    const struct layout_log *layout_log = timeline->layout_log;
    const struct request *requests = layout_log->trace->requests;
    uint32_t request = frame->request_count++;
    if (frees_placed_block(layout_log, request))
        frame->live_bytes -= requests[requests[request].origin].size;
    if (!is_placed(layout_log, request))
        return;
    struct extent block = extent_of(layout_log, request);
    frame->live_bytes += block.size;
    if (end_of(block) > frame->reach)
        frame->reach = footprint_end(timeline, block);
}

/* Every `spacing` requests, and at the peak and the end. */
static void choose_frames(struct timeline *timeline, uint32_t spacing)
{
    uint32_t last = timeline->layout_log->served, peak = peak_request_count(timeline->layout_log);
    timeline->frames = must_calloc(last / spacing + 3, sizeof *timeline->frames);
    for (struct frame frame = {0};; advance(timeline, &frame)) {
        if (frame.request_count % spacing == 0 || frame.request_count == peak ||
            frame.request_count == last)
            timeline->frames[timeline->frame_count++] = frame;
        if (frame.request_count == last)
            return;
    }
}

static void choose_blocks(struct timeline *timeline)
{
    const struct layout_log *layout_log = timeline->layout_log;
    struct shown_block *blocks = must_calloc(layout_log->served, sizeof *blocks);
    for (uint32_t request = 0, frame = 0; request < layout_log->served; request++) {
        uint32_t origin = layout_log->trace->requests[request].origin;
        frame += timeline->frames[frame].request_count <= request;
        if (is_placed(layout_log, request))
            blocks[request] = (struct shown_block){request, frame, timeline->frame_count - frame};
        if (frees_placed_block(layout_log, request))
            blocks[origin].frames = frame - blocks[origin].first_frame;
    }
    for (uint32_t request = 0; request < layout_log->served; request++)
        if (blocks[request].frames > 0)
            blocks[timeline->block_count++] = blocks[request];
    timeline->blocks = blocks;
}

/*
 * Both tables describe a request in their first columns: the one just served, or the block's.
 * Ids and offsets take two columns, of which one is nearly always 0, and so costs nothing.
 */
enum { MAX_COLUMNS = 9, KIND_FREE_NULL = REQUEST_FREE + 1 };
#define REQUEST_COLUMN_NAMES "line", "idHigh", "idLow", "size"
#define REQUEST_CELLS(request)                                                                     \
    (request).line, (request).id >> 32, (uint32_t)(request).id, (request).size

struct packed_row {
    uint64_t cells[MAX_COLUMNS];
};

struct packed_table {
    const char *name;
    const char *columns[MAX_COLUMNS];
    struct packed_row (*row)(const struct timeline *timeline, uint32_t i);
};

static struct packed_row frame_row(const struct timeline *timeline, uint32_t i)
{
    const struct layout_log *layout_log = timeline->layout_log;
    struct frame frame = timeline->frames[i];
    struct request last = frame.request_count ? layout_log->trace->requests[frame.request_count - 1]
                                              : (struct request){0};
    return (struct packed_row){
        {REQUEST_CELLS(last), is_free_null(&last) ? KIND_FREE_NULL : last.kind, frame.request_count,
         frame.live_bytes, frame.reach, layout_log->growth[frame.request_count]}};
}

static struct packed_row block_row(const struct timeline *timeline, uint32_t i)
{
    struct shown_block shown = timeline->blocks[i];
    struct extent block = extent_of(timeline->layout_log, shown.request);
    uint64_t overhead = footprint_of(timeline->footprints, block.size) - aligned(block.size);
    return (struct packed_row){{REQUEST_CELLS(timeline->layout_log->trace->requests[shown.request]),
                                block.offset / MM_ALIGNMENT, block.offset % MM_ALIGNMENT, overhead,
                                shown.first_frame, shown.frames}};
}

static const struct packed_table frame_table = {
    "frames", {REQUEST_COLUMN_NAMES, "kind", "moment", "live", "reach", "heap"}, frame_row};
static const struct packed_table block_table = {
    "blocks",
    {REQUEST_COLUMN_NAMES, "offsetHigh", "offsetLow", "overhead", "firstFrame", "frames"},
    block_row};

static void write_table(struct json *json, const struct timeline *timeline,
                        const struct packed_table *table, uint32_t count)
{
    json_open_object(json, table->name);
    for (int cell = 0; cell < MAX_COLUMNS && table->columns[cell]; cell++) {
        struct packed_column column = column_open(json, table->columns[cell]);
        for (uint32_t i = 0; i < count; i++)
            column_add(&column, table->row(timeline, i).cells[cell]);
        column_close(&column);
    }
    json_close_object(json);
}

static void cover(const struct timeline *timeline, struct bins *bins, uint32_t request, int sign)
{
    struct extent block = extent_of(timeline->layout_log, request);
    bins_cover(bins, block.offset, footprint_end(timeline, block), sign);
}

static void write_bins(struct json *json, const struct timeline *timeline)
{
    const struct layout_log *layout_log = timeline->layout_log;
    struct bins bins = bins_new(layout_log->heap_bytes, MAX_BINS);
    json_count(json, "binBytes", bins.width);
    struct packed_column column = column_open(json, "bins");

    for (uint32_t frame = 0, request = 0; frame < timeline->frame_count; frame++) {
        for (; request < timeline->frames[frame].request_count; request++) {
            if (frees_placed_block(layout_log, request))
                cover(timeline, &bins, layout_log->trace->requests[request].origin, -1);
            if (is_placed(layout_log, request))
                cover(timeline, &bins, request, 1);
        }
        for (uint32_t bin = 0; bin < bins.count; bin++)
            column_add(&column,
                       ((uint64_t)bins.used[bin] * FULL_BIN + bins.width / 2) / bins.width);
    }
    column_close(&column);
    bins_free(&bins);
}

static void write_timeline(FILE *out, struct timeline *timeline, bool with_blocks)
{
    struct json json = {.out = out};
    json_open_object(&json, NULL);
    json_count(&json, "peak", peak_request_count(timeline->layout_log));
    json_count(&json, "prologue", timeline->footprints->prologue);
    json_count(&json, "alignment", MM_ALIGNMENT);
    write_table(&json, timeline, &frame_table, timeline->frame_count);
    if (with_blocks)
        write_table(&json, timeline, &block_table, timeline->block_count);
    else
        write_bins(&json, timeline);
    json_close_object(&json);
}

static char *timeline_text(struct timeline *timeline, bool with_blocks)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (out)
        write_timeline(out, timeline, with_blocks);
    if (!out || ferror(out) || fclose(out) != 0)
        fatal_errno("cannot put the page together");
    return text;
}

/* NULL if it would take more than `max_bytes`. */
static char *try_timeline(struct timeline timeline, uint32_t samples, bool with_blocks,
                          size_t max_bytes)
{
    enum { FEWEST_BYTES_A_BLOCK = 3 };
    uint32_t served = timeline.layout_log->served;
    choose_frames(&timeline, served > samples ? (served + samples - 1) / samples : 1);
    if (with_blocks)
        choose_blocks(&timeline);
    char *text = timeline.block_count <= max_bytes / FEWEST_BYTES_A_BLOCK
                     ? timeline_text(&timeline, with_blocks)
                     : NULL;
    free(timeline.blocks);
    free(timeline.frames);
    if (text && strlen(text) <= max_bytes)
        return text;
    free(text);
    return NULL;
}

char *make_timeline(const struct layout_log *layout_log, size_t max_bytes)
{
    struct footprints footprints = learn_at_peak(layout_log);
    struct timeline timeline = {.layout_log = layout_log, .footprints = &footprints};
    char *text = NULL;
    if (layout_log->served <= MAX_EXACT_REQUESTS)
        text = try_timeline(timeline, MAX_EXACT_REQUESTS, true, max_bytes);
    for (uint32_t samples = MAX_SAMPLES; !text && samples >= FEWEST_SAMPLES; samples /= 2)
        text = try_timeline(timeline, samples, true, max_bytes);
    for (uint32_t samples = MAX_SAMPLES; !text; samples /= 2)
        text = try_timeline(timeline, samples, false, samples > 1 ? max_bytes : SIZE_MAX);
    footprints_free(&footprints);
    return text;
}
