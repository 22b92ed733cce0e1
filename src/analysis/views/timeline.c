/*
 * Packs the course of a replay for the page.
 */
#include <stdlib.h>
#include <string.h>

#include "analysis/views/views.h"
#include "util/util.h"

struct bins bins_new(uint64_t heap_bytes, uint32_t max_count)
{
    uint64_t width = aligned(heap_bytes > max_count ? (heap_bytes + max_count - 1) / max_count : 1);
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

/*
 * A column of numbers is packed into a JSON string, at about two characters each.
 *
 * Each number is stored as its difference from the last, doubled, or for a fall doubled less one.
 * That is written five bits to a character, lowest first, in base 64; the sixth bit says that more
 * follow. A difference of 0 is followed by how many more like it there are.
 */
struct packed_column {
    struct text_stream text;
    FILE *out;
    uint64_t last;
    uint64_t repeats; /* of it, not yet written */
};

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

static void column_open(struct packed_column *column)
{
    *column = (struct packed_column){0};
    column->out = text_open(&column->text);
}

/* JavaScript's numbers are exact below 2^52. */
static void column_add(struct packed_column *column, uint64_t number)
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

static void column_close(struct packed_column *column, struct json *json, const char *key)
{
    write_repeats(column);
    char *text = text_close(&column->text);
    fprintf(json->out, "%s\"%s\": \"%s\"", json->after_value ? ", " : "", key, text);
    json->after_value = true;
    free(text);
}

enum {
    MAX_SAMPLES = 1000, /* about one for each pixel of the picture */
    MIN_SAMPLES = 100,
    FRAMES_AROUND_FAILURE = 20, /* on each side, so that a reader can step through it */
    MAX_BINS = 256,
    FULL_BIN = 15,
};

struct timeline_frame {
    uint32_t request_count;
    bool is_before_failure; /* it is about the next request, which was never served */
    uint64_t live_bytes;
    uint64_t reach; /* of all blocks so far */
};

struct shown_block {
    uint32_t request;
    uint32_t first_frame, frames;
};

struct timeline {
    const struct timeline_input *input;
    const struct layout_log *layout_log;
    struct footprints *footprints;
    uint32_t peak, failure, damage; /* request counts; the last two may be NOWHERE */
    struct timeline_frame *frames;
    uint32_t frame_count;
    struct shown_block *blocks;
    uint32_t block_count;
};

#define NOWHERE UINT32_MAX

/* Whether the block's own header was read, and makes sense. */
static bool has_known_size(const struct timeline *timeline, struct extent block)
{
    const uint64_t *known = timeline->input->block_bytes;
    return known && known[block.request] > 0 && known[block.request] >= aligned(block.size);
}

static bool has_known_sizes(const struct timeline *timeline)
{
    for (uint32_t i = 0; i < timeline->block_count; i++)
        if (!has_known_size(timeline, extent_of(timeline->layout_log, timeline->blocks[i].request)))
            return false;
    return timeline->block_count > 0;
}

static uint64_t block_bytes(const struct timeline *timeline, struct extent block)
{
    return has_known_size(timeline, block) ? timeline->input->block_bytes[block.request]
                                           : footprint_of(timeline->footprints, block.size);
}

static uint64_t block_start(const struct timeline *timeline, struct extent block)
{
    uint64_t header = timeline->input->layout->header_offset;
    return block.offset > header ? block.offset - header : 0;
}

static uint64_t block_end(const struct timeline *timeline, struct extent block)
{
    uint64_t end = block_start(timeline, block) + block_bytes(timeline, block);
    return end > end_of(block) ? end : end_of(block);
}

static void advance(const struct timeline *timeline, struct timeline_frame *frame)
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
        frame->reach = block_end(timeline, block);
}

static bool is_near(uint32_t request_count, uint32_t point)
{
    return llabs((long long)request_count - point) <= FRAMES_AROUND_FAILURE;
}

/* Every `spacing` requests, at the peak and the end, and all around a failure and its cause. */
static void choose_frames(struct timeline *timeline, uint32_t spacing)
{
    uint32_t last = timeline->layout_log->served;
    timeline->frames =
        must_calloc(last / spacing + 3 * FRAMES_AROUND_FAILURE + 5, sizeof *timeline->frames);
    struct timeline_frame frame = {0};
    for (;; advance(timeline, &frame)) {
        uint32_t count = frame.request_count;
        if (count % spacing == 0 || count == timeline->peak || count == last ||
            is_near(count, timeline->failure) || is_near(count, timeline->damage))
            timeline->frames[timeline->frame_count++] = frame;
        if (count == last)
            break;
    }
    frame.is_before_failure = timeline->failure != NOWHERE && timeline->failure > last;
    if (frame.is_before_failure)
        timeline->frames[timeline->frame_count++] = frame;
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
 * Both tables describe a request in their first columns: the frame's, or the block's. Ids and
 * offsets may take two columns, of which one is nearly always 0, and so costs nothing.
 */
enum { MAX_COLUMNS = 12, KIND_FREE_NULL = REQUEST_KINDS, KIND_REALLOC_NULL };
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

static unsigned kind_of(const struct request *request)
{
    switch ((enum request_kind)request->kind) {
    case REQUEST_MALLOC:
        break;
    case REQUEST_REALLOC:
        return request->origin == NO_BLOCK ? KIND_REALLOC_NULL : REQUEST_REALLOC;
    case REQUEST_FREE:
        return request->origin == NO_BLOCK ? KIND_FREE_NULL : REQUEST_FREE;
    }
    return REQUEST_MALLOC;
}

/* The payloads that the request made and gave up are their offsets plus 1, or 0 for none. */
static struct packed_row frame_row(const struct timeline *timeline, uint32_t i)
{
    const struct layout_log *layout_log = timeline->layout_log;
    struct timeline_frame frame = timeline->frames[i];
    struct request request = {0};
    uint64_t made = 0, old = 0, old_size = 0;
    if (frame.request_count > 0 || frame.is_before_failure) {
        uint32_t index = frame.request_count - !frame.is_before_failure;
        request = layout_log->trace->requests[index];
        if (!frame.is_before_failure && is_placed(layout_log, index))
            made = offset_of(layout_log, index) + 1ULL;
        if (frees_placed_block(layout_log, index)) {
            old = offset_of(layout_log, request.origin) + 1ULL;
            old_size = layout_log->trace->requests[request.origin].size;
        }
    }
    return (struct packed_row){{REQUEST_CELLS(request), kind_of(&request), made, old, old_size,
                                frame.request_count, frame.live_bytes, frame.reach,
                                layout_log->growth[frame.request_count]}};
}

static struct packed_row block_row(const struct timeline *timeline, uint32_t i)
{
    struct shown_block shown = timeline->blocks[i];
    struct extent block = extent_of(timeline->layout_log, shown.request);
    uint64_t overhead = block_bytes(timeline, block) - aligned(block.size);
    return (struct packed_row){{REQUEST_CELLS(timeline->layout_log->trace->requests[shown.request]),
                                block.offset / MM_ALIGNMENT, block.offset % MM_ALIGNMENT, overhead,
                                shown.first_frame, shown.frames}};
}

static const struct packed_table frame_table = {
    "frames",
    {REQUEST_COLUMN_NAMES, "kind", "made", "old", "oldSize", "served", "live", "reach", "heap"},
    frame_row};
static const struct packed_table block_table = {
    "blocks",
    {REQUEST_COLUMN_NAMES, "offsetHigh", "offsetLow", "overhead", "firstFrame", "frames"},
    block_row};

static void write_table(struct json *json, const struct timeline *timeline,
                        const struct packed_table *table, uint32_t count)
{
    struct packed_column columns[MAX_COLUMNS];
    size_t width = 0;
    for (; width < MAX_COLUMNS && table->columns[width]; width++)
        column_open(&columns[width]);
    for (uint32_t i = 0; i < count; i++) {
        struct packed_row row = table->row(timeline, i);
        for (size_t cell = 0; cell < width; cell++)
            column_add(&columns[cell], row.cells[cell]);
    }
    json_open_object(json, table->name);
    for (size_t cell = 0; cell < width; cell++)
        column_close(&columns[cell], json, table->columns[cell]);
    json_close_object(json);
}

static void cover(const struct timeline *timeline, struct bins *bins, uint32_t request, int sign)
{
    struct extent block = extent_of(timeline->layout_log, request);
    bins_cover(bins, block_start(timeline, block), block_end(timeline, block), sign);
}

static void write_bins(struct json *json, const struct timeline *timeline)
{
    const struct layout_log *layout_log = timeline->layout_log;
    struct bins bins = bins_new(layout_log->heap_bytes, MAX_BINS);
    json_count(json, "binBytes", bins.width);
    struct packed_column column;
    column_open(&column);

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
    column_close(&column, json, "bins");
    bins_free(&bins);
}

/* An overrun a little past the break is still worth a mark. */
static void write_offset(struct json *json, const char *key, const struct timeline *timeline,
                         uintptr_t address)
{
    if (address - HEAP_START < timeline->layout_log->heap_bytes + WATCHED_PAST_BREAK)
        json_count(json, key, address - HEAP_START);
}

static void write_failure(struct json *json, const struct timeline *timeline)
{
    const struct failure *failure = &timeline->input->result->failure;
    json_open_object(json, "failure");
    if (timeline->damage != NOWHERE)
        json_count(json, "damageLine", failure->bad_line);
    write_offset(json, "badWord", timeline, failure->bad_word);
    write_offset(json, "noticed", timeline, noticed_address(&failure->fault));
    json_close_object(json);
}

static char *timeline_text(const struct timeline *timeline, bool with_blocks)
{
    const struct heap_layout *layout = timeline->input->layout;
    struct text_stream text;
    struct json json = {.out = text_open(&text)};
    json_open_object(&json, NULL);
    json_count(&json, "peak", timeline->peak);
    json_count(&json, "prologue",
               layout->has_tags ? layout->first_header - HEAP_START
                                : timeline->footprints->prologue);
    json_count(&json, "headerBytes", layout->header_offset);
    json_bool(&json, "readsHeaders", has_known_sizes(timeline));
    json_count(&json, "alignment", MM_ALIGNMENT);
    if (timeline->failure != NOWHERE)
        write_failure(&json, timeline);
    write_table(&json, timeline, &frame_table, timeline->frame_count);
    if (with_blocks)
        write_table(&json, timeline, &block_table, timeline->block_count);
    else
        write_bins(&json, timeline);
    json_close_object(&json);
    return text_close(&text);
}

/* NULL if it would take more than `max_bytes`. */
static char *try_timeline(struct timeline timeline, uint32_t samples, bool with_blocks,
                          size_t max_bytes)
{
    enum { MIN_BYTES_A_BLOCK = 3 };
    uint32_t served = timeline.layout_log->served;
    choose_frames(&timeline, served > samples ? (served + samples - 1) / samples : 1);
    if (with_blocks)
        choose_blocks(&timeline);
    char *text = timeline.block_count <= max_bytes / MIN_BYTES_A_BLOCK
                     ? timeline_text(&timeline, with_blocks)
                     : NULL;
    free(timeline.blocks);
    free(timeline.frames);
    if (text && strlen(text) <= max_bytes)
        return text;
    free(text);
    return NULL;
}

static struct timeline start_timeline(const struct timeline_input *input)
{
    const struct layout_log *layout_log = &input->layout_log;
    const struct failure *failure = &input->result->failure;
    struct timeline timeline = {
        .input = input,
        .layout_log = layout_log,
        .peak = peak_request_count(layout_log),
        .failure = NOWHERE,
        .damage = NOWHERE,
    };
    if (!fails_when_checked(input->result) || failure->fault.request == NO_BLOCK)
        return timeline;
    timeline.failure = failure->fault.request + 1;
    for (uint32_t request = 0; request < timeline.failure; request++)
        if (layout_log->trace->requests[request].line == failure->bad_line)
            timeline.damage = request + 1;
    return timeline;
}

char *make_timeline(const struct timeline_input *input, size_t max_bytes)
{
    struct footprints footprints = learn_at_peak(&input->layout_log);
    struct timeline timeline = start_timeline(input);
    timeline.footprints = &footprints;
    char *text = NULL;
    if (input->layout_log.served <= input->max_exact_requests)
        text = try_timeline(timeline, input->max_exact_requests, true, max_bytes);
    for (uint32_t samples = MAX_SAMPLES; !text && samples >= MIN_SAMPLES; samples /= 2)
        text = try_timeline(timeline, samples, true, max_bytes);
    for (uint32_t samples = MAX_SAMPLES; !text; samples /= 2)
        text = try_timeline(timeline, samples, false, samples > 1 ? max_bytes : SIZE_MAX);
    footprints_free(&footprints);
    return text;
}
