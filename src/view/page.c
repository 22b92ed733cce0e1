/*
 * --html: fills in page/page.html with the style, the script, the result and a film of each trace.
 */
#include "view/view.h"

#include <stdlib.h>
#include <string.h>

#include "base/common.h"
#include "config.h"
#include "report/json.h"
#include "score/score.h"
#include "view/film.h"

/* The films share this much, which leaves the whole page under 5 MB. */
enum { FILM_BYTES = 4750000 };

/* The assembler finds the files on the include path. mk/targets/view.mk has the dependencies. */
#define FILE_BYTES(name) ".incbin \"view/page/" name "\"\n"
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

struct reel {
    size_t trace;
    const char *problem; /* why it has no history */
    struct history history;
    size_t bytes; /* of its best film */
};

static struct reel load_reel(struct run *run, const struct result *result, size_t trace)
{
    struct reel reel = {.trace = trace};
    reel.problem = find_history(run, &result->traces[trace], &reel.history);
    char *film = reel.problem ? NULL : make_film(&reel.history, FILM_BYTES);
    reel.bytes = film ? strlen(film) : 0;
    free(film);
    return reel;
}

static int by_bytes(const void *a, const void *b)
{
    size_t first = ((const struct reel *)a)->bytes, second = ((const struct reel *)b)->bytes;
    return (first > second) - (first < second);
}

/* Returns the bytes that it took. */
static size_t write_reel(FILE *out, const struct reel *reel, size_t most_bytes)
{
    char *film = reel->problem ? must_format("{\"problem\": \"%s\"}", reel->problem)
                               : make_film(&reel->history, most_bytes);
    size_t bytes = strlen(film);
    fprintf(out, "<script type=\"application/json\" id=\"film-%zu\">%s</script>\n", reel->trace,
            film);
    free(film);
    return bytes;
}

/* Smallest first, each with an equal share of what is left, so that only the largest lose detail.
 */
static void write_films(struct run *run, const struct result *result, FILE *out)
{
    size_t count = result->trace_count, left = FILM_BYTES;
    struct reel *reels = must_calloc(count, sizeof *reels);
    for (size_t i = 0; i < count; i++) {
        report_progress(run, "drawing", (double)i / (double)count);
        reels[i] = load_reel(run, result, i);
    }
    qsort(reels, count, sizeof *reels, by_bytes);
    for (size_t i = 0; i < count; i++) {
        size_t bytes = write_reel(out, &reels[i], left / (count - i));
        left -= bytes < left ? bytes : left;
        history_free(&reels[i].history);
    }
    free(reels);
}

static void write_scale(struct json *json)
{
    const struct scale *scale = current_scale();
    json_open_object(json, "scale");
    json_number(json, "util_points", LAB_UTIL_POINTS);
    json_number(json, "speed_points", LAB_SPEED_POINTS);
    json_number(json, "utilization", scale->utilization.target);
    json_number(json, "speed", LAB_SPEED_BY_COST ? scale->cost_speed.target : scale->speed.target);
    json_bool(json, "by_cost", LAB_SPEED_BY_COST);
    json_close_object(json);
}

static void write_result(const struct result *result, FILE *out)
{
    struct json json = {.out = out};
    fputs("<script type=\"application/json\" id=\"result\">", out);
    json_open_object(&json, NULL);
    write_result_fields(&json, result);
    json_bool(&json, "timed", result->timed);
    json_string(&json, "index_note", result->scores.index_note);
    write_scale(&json);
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
