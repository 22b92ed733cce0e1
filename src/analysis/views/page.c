/*
 * --html: fills in page/page.html with the style, the script, the result and a timeline of each
 * trace.
 */
#include "analysis/analysis.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/views/views.h"
#include "driver/report.h"
#include "driver/score.h"
#include "util/util.h"

enum {
    DATA_BYTES = 4750000, /* for all traces together, which leaves the page under 5 MB */
    BYTES_A_REQUEST = 24, /* about, in a timeline that has every request */
    ALWAYS_EXACT_REQUESTS = 12000,
};

/* The assembler finds the files on the include path. mk/targets/view.mk has the dependencies. */
#define FILE_BYTES(name) ".incbin \"analysis/views/page/" name "\"\n"
#define EMBED(name, bytes)                                                                         \
    __asm__(".pushsection .rodata\n" #name ":\n" bytes ".byte 0\n.popsection");                    \
    extern const char(name)[] __attribute__((visibility("hidden")))

/* clang-format off */
EMBED(page_html, FILE_BYTES("page.html"));
EMBED(page_style, FILE_BYTES("page.css"));
EMBED(page_script, FILE_BYTES("format.js") FILE_BYTES("dom.js") FILE_BYTES("timeline.js")
                   FILE_BYTES("describe.js") FILE_BYTES("paint.js") FILE_BYTES("charts.js")
                   FILE_BYTES("heap.js") FILE_BYTES("tags.js") FILE_BYTES("summary.js")
                   FILE_BYTES("table.js") FILE_BYTES("viewer.js") FILE_BYTES("controls.js")
                   FILE_BYTES("main.js"));
/* clang-format on */

struct page_writer {
    struct run *run;
    const struct result *result;
    FILE *out;
    struct heap_layout layout;
    struct source source;
    size_t bytes_left;
};

struct page_trace {
    size_t index;
    const char *problem; /* why it has no layout log */
    struct timeline_input input;
    char *timeline;
    size_t bytes; /* of that */
};

/* Takes the text, and counts it against the page's size. */
static void write_data(struct page_writer *writer, const char *kind, size_t index, char *text)
{
    size_t bytes = strlen(text);
    fprintf(writer->out, "<script type=\"application/json\" id=\"%s-%zu\">%s</script>\n", kind,
            index, text);
    writer->bytes_left -= bytes < writer->bytes_left ? bytes : writer->bytes_left;
    free(text);
}

/* Writes its tags, and makes its best timeline, whatever the other traces need. */
static struct page_trace load_trace(struct page_writer *writer, size_t index)
{
    size_t share = DATA_BYTES / writer->result->trace_count;
    uint32_t requests = (uint32_t)(share / BYTES_A_REQUEST);
    struct page_trace trace = {
        .index = index,
        .input.result = &writer->result->traces[index],
        .input.max_exact_requests =
            requests > ALWAYS_EXACT_REQUESTS ? requests : ALWAYS_EXACT_REQUESTS,
        .input.layout = &writer->layout,
    };
    trace.problem = find_layout_log(writer->run, trace.input.result, &trace.input.layout_log);
    char *tags =
        trace.problem ? NULL : decode_tags(writer->run, &writer->source, &trace.input, share / 2);
    if (tags)
        write_data(writer, "tags", index, tags);
    trace.timeline = trace.problem ? must_format("{\"problem\": \"%s\"}", trace.problem)
                                   : make_timeline(&trace.input, DATA_BYTES);
    trace.bytes = strlen(trace.timeline);
    return trace;
}

static int by_bytes(const void *a, const void *b)
{
    size_t first = ((const struct page_trace *)a)->bytes;
    size_t second = ((const struct page_trace *)b)->bytes;
    return (first > second) - (first < second);
}

static void write_timeline(struct page_writer *writer, struct page_trace *trace, size_t max_bytes)
{
    if (!trace->problem && trace->bytes > max_bytes) {
        free(trace->timeline);
        trace->timeline = make_timeline(&trace->input, max_bytes);
    }
    write_data(writer, "timeline", trace->index, trace->timeline);
    free(trace->input.block_bytes);
    layout_log_free(&trace->input.layout_log);
}

/* Smallest first, each with an equal share of what is left, so only the largest lose detail. */
static void write_traces(struct run *run, const struct result *result, FILE *out)
{
    struct page_writer writer = {
        run, result, out, learn_layout(run), {.binary = &run->binary}, DATA_BYTES};
    size_t count = result->trace_count;
    struct page_trace *traces = must_calloc(count, sizeof *traces);
    for (size_t i = 0; i < count; i++) {
        report_progress(run, "drawing", (double)i / (double)count);
        traces[i] = load_trace(&writer, i);
    }
    qsort(traces, count, sizeof *traces, by_bytes);
    for (size_t i = 0; i < count; i++)
        write_timeline(&writer, &traces[i], writer.bytes_left / (count - i));
    free(traces);
    source_free(&writer.source);
}

static void write_index_parts(struct json *json, const struct scores *scores)
{
    json_open_array(json, "index_parts");
    for (int i = 0; i < INDEX_PART_COUNT; i++) {
        const struct part *part = &scores->index_parts[i];
        json_open_object(json, NULL);
        json_string(json, "name", part->name);
        json_number(json, "earned", part->earned);
        json_number(json, "possible", part->possible);
        json_string(json, "measured", part->measured);
        json_string(json, "target", part->target);
        json_close_object(json);
    }
    json_close_array(json);
}

/* What the page needs to know of each trace, beyond what --json gives. */
static void write_trace_extras(struct json *json, const struct result *result)
{
    json_open_array(json, "trace_extras");
    for (size_t i = 0; i < result->trace_count; i++) {
        const struct trace_result *trace = &result->traces[i];
        json_open_object(json, NULL);
        json_string(json, "path", trace->trace->path);
        json_bool(json, "is_first", trace->failure.is_first);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_result(const struct result *result, FILE *out)
{
    struct json json = {.out = out};
    fputs("<script type=\"application/json\" id=\"result\">", out);
    json_open_object(&json, NULL);
    write_result_fields(&json, result);
    json_bool(&json, "timed", result->timed);
    json_string(&json, "index_note", result->scores.index_note);
    write_index_parts(&json, &result->scores);
    write_trace_extras(&json, result);
    json_close_object(&json);
    fputs("</script>\n", out);
}

/* Copies the template up to `marker`, and returns what follows that. */
static const char *copy_until(FILE *out, const char *template, const char *marker)
{
    const char *at = strstr(template, marker);
    if (!at)
        fatal("page.html lacks %s", marker);
    fwrite(template, 1, (size_t)(at - template), out);
    return at + strlen(marker);
}

void write_page(struct run *run, const struct result *result, FILE *out)
{
    const char *rest = copy_until(out, page_html, "<!-- style -->");
    fprintf(out, "<style>\n%s</style>", page_style);
    rest = copy_until(out, rest, "<!-- data and script -->");
    write_result(result, out);
    write_traces(run, result, out);
    fprintf(out, "<script type=\"module\">\n%s</script>%s", page_script, rest);
}
