/*
 * Collects what an allocator prints, within a fixed amount of memory.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver/supervise.h"
#include "util/util.h"

static bool has_room(const struct output_piece *piece, size_t length)
{
    return length <= OUTPUT_KEPT - piece->length;
}

static void drop_line_of_tail(struct output *output)
{
    struct output_piece *tail = &output->tail;
    const char *end = memchr(tail->bytes, '\n', tail->length);
    size_t dropped = end ? (size_t)(end + 1 - tail->bytes) : tail->length;

    tail->length -= dropped;
    memmove(tail->bytes, tail->bytes + dropped, tail->length);
    output->left_out += dropped;
}

/* `length` is at most OUTPUT_KEPT. */
static void keep_line(struct output *output, const char *bytes, size_t length)
{
    bool in_head = output->tail.length == 0 && has_room(&output->head, length);
    struct output_piece *piece = in_head ? &output->head : &output->tail;

    while (!has_room(piece, length))
        drop_line_of_tail(output);
    memcpy(piece->bytes + piece->length, bytes, length);
    piece->length += length;
}

static void keep_repeats(struct output *output)
{
    if (output->repeats == 1) {
        keep_line(output, output->last_line.bytes, output->last_line.length);
    } else if (output->repeats > 1) {
        char *note = must_format("[that line %" PRIu64 " more times]\n", output->repeats);
        keep_line(output, note, strlen(note));
        free(note);
    }
    output->repeats = 0;
}

static bool is_repeat(const struct output_piece *line, const struct output_piece *last)
{
    return line->length > 0 && line->bytes[line->length - 1] == '\n' &&
           line->length == last->length && memcmp(line->bytes, last->bytes, line->length) == 0;
}

static void end_line(struct output *output)
{
    if (is_repeat(&output->line, &output->last_line)) {
        output->repeats++;
    } else {
        keep_repeats(output);
        keep_line(output, output->line.bytes, output->line.length);
        output->last_line = output->line;
    }
    output->line.length = 0;
}

static void add_lines(struct output *output, const char *bytes, const char *end)
{
    struct output_piece *line = &output->line;
    while (bytes < end) {
        size_t room = OUTPUT_KEPT - line->length, left = (size_t)(end - bytes);
        size_t length = left < room ? left : room;
        const char *newline = memchr(bytes, '\n', length);
        length = newline ? (size_t)(newline + 1 - bytes) : length;
        memcpy(line->bytes + line->length, bytes, length);
        line->length += length;
        bytes += length;
        if (newline || length == room)
            end_line(output);
    }
}

static void add_bytes(struct output *output, char *bytes, size_t count)
{
    for (char *nul = bytes; (nul = memchr(nul, '\0', (size_t)(bytes + count - nul)));)
        *nul = '?';
    if (!output->whole) {
        add_lines(output, bytes, bytes + count);
    } else if (output->total < MAX_WHOLE_OUTPUT) {
        size_t room = (size_t)(MAX_WHOLE_OUTPUT - output->total);
        fwrite(bytes, 1, count < room ? count : room, output->whole);
    }
    output->total += count;
}

void output_read(struct output *output)
{
    char bytes[64 * 1024];
    if (output->fd < 0)
        return;
    ssize_t count = read(output->fd, bytes, sizeof bytes);
    if (count < 0 && errno != EAGAIN && errno != EINTR)
        fatal_errno("cannot read the allocator's output");
    if (count > 0)
        add_bytes(output, bytes, (size_t)count);
    if (count == 0) {
        close(output->fd);
        output->fd = -1;
    }
}

char *output_text(const struct output *output)
{
    if (output->total == 0)
        return NULL;
    struct output ended = *output;
    end_line(&ended);

    const struct output_piece *head = &ended.head, *tail = &ended.tail;
    char *text = must_format("%.*s", (int)head->length, head->bytes);
    if (ended.left_out > 0)
        append(&text, "%s[%" PRIu64 " bytes left out]\n", ends_with(text, "\n") ? "" : "\n",
               ended.left_out);
    append(&text, "%.*s", (int)tail->length, tail->bytes);
    return text;
}
