/*
 * similar.html: for each pair, the functions that match, side by side, with the matching statements
 * marked. It has no script, and all that a student wrote is escaped.
 */
#include <stdlib.h>
#include <string.h>

#include "grader/similarity/internal.h"

/* So that a browser can open the page, whatever the class handed in. */
enum { MAX_PAIRS = 300, MAX_FUNCTIONS = 500, MAX_PASSAGES = 60, MAX_PASSAGE_BYTES = 12000 };

static const char page_start[] =
    "<!DOCTYPE html>\n"
    "<html lang=\"en\">\n"
    "<head>\n"
    "<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<title>Files with much in common</title>\n"
    "<style>\n"
    ":root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }\n"
    "body { margin: 1rem 2rem; }\n"
    "p { max-width: 46rem; }\n"
    "details { border-top: 1px solid #8886; padding: .5rem 0; }\n"
    "summary { cursor: pointer; }\n"
    "table { width: 100%; table-layout: fixed; border-collapse: collapse; margin: .5rem 0; }\n"
    "th, td { border: 1px solid #8886; padding: .5rem; text-align: left; vertical-align: top; }\n"
    "th { overflow-wrap: anywhere; }\n"
    "pre { margin: 0; font-size: 13px; tab-size: 4; white-space: pre-wrap; overflow-wrap: "
    "anywhere; }\n"
    "mark { background: #f5c54266; color: inherit; }\n"
    "</style>\n"
    "</head>\n"
    "<body>\n"
    "<h1>Files with much in common</h1>\n"
    "<p>Open a pair to see its matching functions side by side. A statement is <mark>marked</mark> "
    "if both files have it, apart from names and layout, and neither the handout nor much of the "
    "class does. The percentage is how much of one file's uncommon code is in the other.</p>\n"
    "<p>Files can be alike for good reasons, such as a lecture's example or a source that the "
    "course allows. Nothing on this page has changed a grade.</p>\n";

static void print_escaped(FILE *out, const char *text, const char *end)
{
    for (size_t length; text < end; text += length ? length : 1) {
        length = printable_length(text);
        if (*text == '<' || *text == '>' || *text == '&')
            fprintf(out, "&#%d;", *text);
        else if (length > 0 || *text == '\n' || *text == '\t')
            fwrite(text, 1, length ? length : 1, out);
        else if (*text != '\r')
            fputs("&#xFFFD;", out);
    }
}

static void print_name(FILE *out, const char *before, const char *name, const char *after)
{
    fputs(before, out);
    print_escaped(out, name, strchr(name, '\0'));
    fputs(after, out);
}

/* One file of a pair. */
struct side {
    const struct document *document;
    uint32_t *matches;
};

/* The function's type comes before its name. */
static const char *start_of_line(const char *text, const char *at)
{
    enum { LONGEST_TYPE = 60 };
    for (int back = 0; back < LONGEST_TYPE && at - back > text; back++)
        if (at[-back - 1] == '\n')
            return at - back;
    return at;
}

static void print_passage(FILE *out, struct side side, uint32_t function)
{
    const struct outline *outline = &side.document->outline;
    struct text_range text = outline->functions[function].text;
    const char *at = start_of_line(side.document->text, text.start);
    const char *end = text.end - at > MAX_PASSAGE_BYTES ? at + MAX_PASSAGE_BYTES : text.end;
    size_t line = 1;
    for (const char *before = side.document->text; before < at; before++)
        line += *before == '\n';

    fprintf(out, "<td><small>Line %zu</small><pre>", line);
    for (size_t i = 0; i < outline->count; i++) {
        struct statement statement = outline->statements[i];
        if (statement.function != function || side.matches[i] == NO_STATEMENT ||
            statement.text.end > end)
            continue;
        print_escaped(out, at, statement.text.start);
        fputs("<mark>", out);
        print_escaped(out, statement.text.start, at = statement.text.end);
        fputs("</mark>", out);
    }
    print_escaped(out, at, end);
    fputs(end < text.end ? "\n[cut short]</pre></td>" : "</pre></td>", out);
}

/* A line that is matched by itself is as likely to be chance. */
enum { MIN_VOTES = 3 };

/* The function on the right with the most matches with `function`; false if none has enough. */
static bool find_counterpart(struct side left, uint32_t function, struct side right, uint32_t *best)
{
    const struct outline *ours = &left.document->outline, *theirs = &right.document->outline;
    uint32_t *votes = must_calloc(theirs->function_count, sizeof *votes), most = 0;
    for (size_t i = 0; i < ours->count; i++)
        if (left.matches[i] != NO_STATEMENT && ours->statements[i].function == function)
            votes[theirs->statements[left.matches[i]].function]++;
    for (size_t i = 0; i < theirs->count; i++)
        if (right.matches[i] != NO_STATEMENT &&
            ours->statements[right.matches[i]].function == function)
            votes[theirs->statements[i].function]++;
    for (uint32_t i = 0; i < theirs->function_count; i++)
        if (votes[i] > most) {
            most = votes[i];
            *best = i;
        }
    free(votes);
    return most >= MIN_VOTES;
}

static void print_passages(FILE *out, struct side left, struct side right)
{
    size_t count = left.document->outline.function_count, printed = 0;
    uint32_t function = 0, counterpart = 0;
    for (; function < count && function < MAX_FUNCTIONS && printed < MAX_PASSAGES; function++) {
        if (!find_counterpart(left, function, right, &counterpart))
            continue;
        fputs("<tr>", out);
        print_passage(out, left, function);
        print_passage(out, right, counterpart);
        fputs("</tr>\n", out);
        printed++;
    }
    if (printed == 0 || function < count)
        fprintf(out, "<tr><td colspan=\"2\">%s</td></tr>\n",
                function < count ? "The rest is left out." : "No uncommon passage matches.");
}

static void print_pair(FILE *out, const struct corpus *corpus, const struct similar_pair *pair,
                       bool is_open)
{
    size_t first = pair->documents[0], second = pair->documents[1];
    struct side left = {&corpus->documents[first], match_statements(corpus, first, second)};
    struct side right = {&corpus->documents[second], match_statements(corpus, second, first)};
    fputs(is_open ? "<details open>" : "<details>", out);
    print_name(out, "<summary><b>", pair->first, "</b> and ");
    print_name(out, "<b>", pair->second, "</b>: ");
    fprintf(out, "%.0f%%%s</summary>\n", 100 * pair->share,
            pair->has_same_addresses
                ? ", and both return the same address for every request, as few other files do"
                : "");
    print_name(out, "<table><thead><tr><th scope=\"col\">", left.document->path, "</th>");
    print_name(out, "<th scope=\"col\">", right.document->path, "</th></tr></thead><tbody>\n");
    print_passages(out, left, right);
    fputs("</tbody></table></details>\n", out);
    free(left.matches);
    free(right.matches);
}

void print_similarity_page(FILE *out, const struct similarity *similarity)
{
    const struct corpus *corpus = similarity->corpus;
    size_t files = corpus->count - corpus->first_of_class, pairs = similarity->pair_count;
    fprintf(out, "%s<p>Comparing %zu file%s found %zu pair%s.", page_start, files, plural(files),
            pairs, plural(pairs));
    if (pairs > MAX_PAIRS)
        fprintf(out, " This page has the first %d, and similar.csv has them all.", MAX_PAIRS);
    fputs("</p>\n", out);
    for (size_t i = 0; i < pairs && i < MAX_PAIRS; i++)
        print_pair(out, corpus, &similarity->pairs[i], i == 0);
    fputs("</body>\n</html>\n", out);
}
