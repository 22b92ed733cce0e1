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

/* The films share this much, which leaves the whole page under 5 MB. */
enum { TIMELINE_BYTES = 4750000 };

/* The assembler finds the files on the include path. mk/targets/view.mk has the dependencies. */
#define FILE_BYTES(name) ".incbin \"analysis/views/page/" name "\"\n"
#define EMBED(name, bytes)                                                                         \
    __asm__(".pushsection .rodata\n" #name ":\n" bytes ".byte 0\n.popsection");                    \
    extern const char(name)[] __attribute__((visibility("hidden")))

/* clang-format off */
EMBED(page_html, FILE_BYTES("page.html"));
EMBED(page_style, FILE_BYTES("page.css"));
EMBED(page_script, FILE_BYTES("format.js") FILE_BYTES("dom.js") FILE_BYTES("film.js")
                   FILE_BYTES("paint.js") FILE_BYTES("timeline.js") FILE_BYTES("heap.js")
                   FILE_BYTES("summary.js") FILE_BYTES("table.js") FILE_BYTES("viewer.js")
                   FILE_BYTES("controls.js") FILE_BYTES("main.js"));
/* clang-format on */

struct trace_timeline {
    size_t trace;
    const char *problem; /* why it has no layout log */
    struct layout_log layout_log;
    size_t bytes; /* of its best timeline */
};

static struct trace_timeline load_trace_timeline(struct run *run, const struct result *result,
                                                 size_t trace)
{
    struct trace_timeline trace_timeline = {.trace = trace};
    trace_timeline.problem =
        find_layout_log(run, &result->traces[trace], &trace_timeline.layout_log);
    char *timeline =
        trace_timeline.problem ? NULL : make_timeline(&trace_timeline.layout_log, TIMELINE_BYTES);
    trace_timeline.bytes = timeline ? strlen(timeline) : 0;
    free(timeline);
    return trace_timeline;
}

static int by_bytes(const void *a, const void *b)
{
    size_t first = ((const struct trace_timeline *)a)->bytes,
           second = ((const struct trace_timeline *)b)->bytes;
    return (first > second) - (first < second);
}

/* Returns the bytes that it took. */
static size_t write_trace_timeline(FILE *out, const struct trace_timeline *trace_timeline,
                                   size_t max_bytes)
{
    char *timeline = trace_timeline->problem
                         ? must_format("{\"problem\": \"%s\"}", trace_timeline->problem)
                         : make_timeline(&trace_timeline->layout_log, max_bytes);
    size_t bytes = strlen(timeline);
    fprintf(out, "<script type=\"application/json\" id=\"film-%zu\">%s</script>\n",
            trace_timeline->trace, timeline);
    free(timeline);
    return bytes;
}

/* Smallest first, each with an equal share of what is left, so that only the largest lose detail.
 */
static void write_films(struct run *run, const struct result *result, FILE *out)
{
    size_t count = result->trace_count, left = TIMELINE_BYTES;
    struct trace_timeline *trace_timelines = must_calloc(count, sizeof *trace_timelines);
    for (size_t i = 0; i < count; i++) {
        report_progress(run, "drawing", (double)i / (double)count);
        trace_timelines[i] = load_trace_timeline(run, result, i);
    }
    qsort(trace_timelines, count, sizeof *trace_timelines, by_bytes);
    for (size_t i = 0; i < count; i++) {
        size_t bytes = write_trace_timeline(out, &trace_timelines[i], left / (count - i));
        left -= bytes < left ? bytes : left;
        layout_log_free(&trace_timelines[i].layout_log);
    }
    free(trace_timelines);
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

static void write_result(const struct result *result, FILE *out)
{
    struct json json = {.out = out};
    fputs("<script type=\"application/json\" id=\"result\">", out);
    json_open_object(&json, NULL);
    write_result_fields(&json, result);
    json_bool(&json, "timed", result->timed);
    json_string(&json, "index_note", result->scores.index_note);
    write_index_parts(&json, &result->scores);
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
    write_films(run, result, out);
    fprintf(out, "<script type=\"module\">\n%s</script>%s", page_script, rest);
}
