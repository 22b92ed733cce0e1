/*
 * A trace file is a header of four numbers or none, then a request a line. The editions' headers
 * differ only in numbers that we have no use for, so nothing here needs to know the edition.
 */
#include "trace/trace.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "trace/text.h"
#include "util/util.h"

#define REQUEST_FORMS "a request is \"a ID BYTES\", \"r ID BYTES\" or \"f ID\""

enum { HEADER_WEIGHT, HEADER_IDS, HEADER_REQUESTS, HEADER_EXTRA, HEADER_NUMBERS };

struct reader {
    struct lines lines;
    struct builder builder;
    char *warnings;

    enum header_count header_count;
    bool has_promise;
    uint64_t promised; /* requests, by the header */
    uint64_t taken;    /* so far, as the header counts them */

    bool has_last_size, warned_of_missing_size;
    uint64_t last_size;
};

PRINTF_LIKE(2, 3) static void warn(struct reader *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *cause = must_vformat(format, arguments);
    va_end(arguments);
    append(&reader->warnings, "%s%s:%" PRIu32 ": warning: %s", reader->warnings ? "\n" : "",
           reader->lines.path, reader->lines.number, cause);
    free(cause);
}

/* The first word of the next line that has one. */
static const char *next_statement(struct lines *lines)
{
    for (const char *line; (line = next_line(lines));) {
        line = skip_blanks(line);
        if (!at_end(line))
            return line;
    }
    return NULL;
}

static bool starts_like_number(const char *word)
{
    return is_digit(word[0]) || (word[0] == '-' && is_digit(word[1]));
}

static bool reject_count(struct lines *lines)
{
    return reject_line(lines, "more requests than the limit of %d", MAX_REQUESTS);
}

/* Where later editions have the weight, 2002 has a heap size. */
static void set_weight(struct reader *reader, uint64_t number)
{
    if (number <= WEIGHT_SPEED)
        reader->builder.trace.weight = (enum weight)number;
    else if (number < MIN_HEAP_HINT)
        warn(reader, "%" PRIu64 " is neither a weight (0 to 3) nor a heap size; using weight 1",
             number);
}

static bool read_header_line(struct reader *reader, const char *cursor, int place)
{
    uint64_t number;
    if (!take_number(&reader->lines, &cursor, "the header's number", &number))
        return false;
    if (!at_end(cursor))
        return reject_word(&reader->lines, "unexpected", cursor,
                           ": a header has one number a line, and a comment starts with #");
    if (place == HEADER_WEIGHT)
        set_weight(reader, number);
    if (place == HEADER_REQUESTS && reader->header_count == OBEY_COUNT) {
        reader->has_promise = true;
        reader->promised = number;
    }
    return reader->promised <= MAX_REQUESTS || reject_count(&reader->lines);
}

/* Returns the first statement after the header, if any. */
static const char *read_header(struct reader *reader)
{
    const char *statement = next_statement(&reader->lines);
    bool has_header = statement && starts_like_number(statement);
    for (int place = 0; has_header && place < HEADER_NUMBERS; place++) {
        if (!statement || !starts_like_number(statement))
            reject_line(&reader->lines,
                        "the header stops after %d of its 4 numbers (weight, ids, requests and "
                        "one more); complete it or remove it",
                        place);
        else
            read_header_line(reader, statement, place);
        statement = next_statement(&reader->lines);
    }
    return statement;
}

static bool expect_end(struct lines *lines, const char *cursor)
{
    return at_end(cursor) ||
           reject_word(lines, "unexpected", cursor, " after the request; a comment starts with #");
}

static bool read_size(struct reader *reader, const char *cursor)
{
    reader->has_last_size = true;
    return take_number(&reader->lines, &cursor, "the size", &reader->last_size) &&
           expect_end(&reader->lines, cursor);
}

/* A published trace leaves sizes out, and its driver's fscanf keeps the last one that it read. */
static void repeat_size(struct reader *reader)
{
    if (!reader->warned_of_missing_size)
        warn(reader,
             "the size is missing; using the previous size (%" PRIu64
             ") here, and likewise on any later such line",
             reader->last_size);
    reader->warned_of_missing_size = true;
}

static bool read_malloc(struct reader *reader, const char *cursor)
{
    uint64_t id;
    if (!take_number(&reader->lines, &cursor, "the id", &id))
        return false;
    if (at_end(cursor) && reader->has_last_size)
        repeat_size(reader);
    else if (!read_size(reader, cursor))
        return false;

    struct builder *builder = &reader->builder;
    if (add_malloc(builder, id, reader->last_size))
        return true;
    return reject_line(&reader->lines,
                       "id %" PRIu64 " is still live, from line %" PRIu32
                       "; free it first, or use another id",
                       id, builder->trace.requests[builder_block(builder, id)].line);
}

static bool read_realloc(struct reader *reader, const char *cursor)
{
    uint64_t id;
    if (!take_number(&reader->lines, &cursor, "the id", &id) || !read_size(reader, cursor))
        return false;
    add_realloc(&reader->builder, id, reader->last_size);
    return true;
}

static bool reject_dead_id(struct reader *reader, uint64_t id)
{
    const struct trace *trace = &reader->builder.trace;
    for (uint32_t i = trace->count; i-- > 0;)
        if (trace->requests[i].id == id && trace->requests[i].origin != NO_BLOCK)
            return reject_line(&reader->lines,
                               "id %" PRIu64 " is not live: it was already freed at line %" PRIu32,
                               id, trace->requests[i].line);
    return reject_line(&reader->lines, "id %" PRIu64 " is not live: it was never allocated", id);
}

/* What follows -1 at `cursor`, or NULL if something else is there. */
static const char *skip_null_id(const char *cursor)
{
    if (*cursor != '-')
        return NULL;
    cursor += 1 + strspn(cursor + 1, "0");
    return *cursor == '1' && ends_word(cursor + 1) ? skip_blanks(cursor + 1) : NULL;
}

static bool read_free(struct reader *reader, const char *cursor)
{
    const char *after_null = skip_null_id(cursor);
    if (after_null) {
        add_free_null(&reader->builder);
        return expect_end(&reader->lines, after_null);
    }
    uint64_t id;
    return take_number(&reader->lines, &cursor, "the id", &id) &&
           expect_end(&reader->lines, cursor) &&
           (add_free(&reader->builder, id) || reject_dead_id(reader, id));
}

/* MIT's traces say when the program writes to a block. The driver fills every block anyway. */
static bool read_write(struct reader *reader, const char *cursor)
{
    uint64_t id, bytes;
    return take_number(&reader->lines, &cursor, "the id", &id) &&
           take_number(&reader->lines, &cursor, "the size", &bytes) &&
           expect_end(&reader->lines, cursor) &&
           (builder_block(&reader->builder, id) != NO_BLOCK || reject_dead_id(reader, id));
}

static bool read_request(struct reader *reader, const char *word)
{
    if (reader->builder.trace.count == MAX_REQUESTS)
        return reject_count(&reader->lines);
    reader->builder.line = reader->lines.number;

    switch (ends_word(word + 1) ? word[0] : '?') {
    case 'a':
    case 'A':
        return read_malloc(reader, skip_blanks(word + 1));
    case 'r':
    case 'R':
        return read_realloc(reader, skip_blanks(word + 1));
    case 'f':
    case 'F':
        return read_free(reader, skip_blanks(word + 1));
    case 'w':
    case 'W':
        return read_write(reader, skip_blanks(word + 1));
    default:
        return reject_word(&reader->lines, "unknown request", word,
                           ": " REQUEST_FORMS ", and a title or comment starts with #");
    }
}

static void read_requests(struct reader *reader, const char *statement)
{
    const struct trace *trace = &reader->builder.trace;
    for (; statement; statement = next_statement(&reader->lines)) {
        if (reader->has_promise && reader->taken == reader->promised) {
            warn(reader,
                 "the header says %" PRIu64
                 " request%s, so the file is ignored from this line on "
                 "(mmtrace fix --recount keeps it all)",
                 reader->promised, plural(reader->promised));
            break;
        }
        reader->taken += read_request(reader, statement);
    }

    if (reader->taken < reader->promised)
        reject_line(&reader->lines,
                    "the file ends after %" PRIu64 " request%s, but its header says %" PRIu64,
                    reader->taken, plural(reader->taken), reader->promised);
    if (trace->count == 0)
        reject_line(&reader->lines, "the trace is empty%s: " REQUEST_FORMS,
                    reader->has_promise ? ", for its header says 0 requests" : "");
}

static bool could_pass_limit(FILE *in)
{
    struct stat status;
    return fstat(fileno(in), &status) == 0 && S_ISREG(status.st_mode) &&
           status.st_size / (off_t)strlen("f 0\n") >= MAX_REQUESTS;
}

/* Counting first spares a huge file gigabytes of memory on its way to being refused. */
static char *check_length(FILE *in, const char *path)
{
    struct lines lines = lines_start(in, path);
    const char *statement = next_statement(&lines);
    if (statement && !starts_like_number(statement)) {
        for (uint32_t count = 1; next_statement(&lines);)
            if (++count > MAX_REQUESTS)
                reject_count(&lines);
    }
    if (fseeko(in, 0, SEEK_SET) != 0)
        reject_line(&lines, "cannot go back to its start: %s", strerror(errno));
    lines_finish(&lines);
    return lines.error;
}

bool trace_read_stream(FILE *in, const char *path, enum header_count header_count,
                       struct trace *trace, struct read_messages *messages)
{
    *trace = (struct trace){0};
    *messages = (struct read_messages){0};
    if (could_pass_limit(in))
        messages->error = check_length(in, path);
    if (messages->error)
        return false;

    struct reader reader = {.lines = lines_start(in, path),
                            .builder = builder_start(path, WEIGHT_BOTH),
                            .header_count = header_count};
    read_requests(&reader, read_header(&reader));
    lines_finish(&reader.lines);

    *trace = builder_finish(&reader.builder);
    *messages = (struct read_messages){.error = reader.lines.error, .warnings = reader.warnings};
    if (messages->error)
        trace_free(trace);
    return !messages->error;
}

void heed_messages(struct read_messages *messages)
{
    for (char *rest = messages->warnings; rest;)
        warning("%s", strsep(&rest, "\n"));
    free(messages->warnings);
    messages->warnings = NULL;
    if (messages->error)
        fatal("%s", messages->error);
}

struct trace trace_load_as(const char *path, enum header_count header_count)
{
    FILE *in = fopen(path, "rbe");
    if (!in)
        fatal_errno("%s: cannot open it", path);
    struct trace trace;
    struct read_messages messages;
    trace_read_stream(in, path, header_count, &trace, &messages);
    fclose(in);
    heed_messages(&messages);
    return trace;
}

struct trace trace_load(const char *path)
{
    return trace_load_as(path, OBEY_COUNT);
}
