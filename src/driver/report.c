/*
 * The text report: tables, what went wrong, and the score.
 */
#include "driver/report.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "mm.h"
#include "util/util.h"

/* A failing run must fit on one screen, whatever the allocator prints. -V shows all. */
enum { OUTPUTS_SHOWN = 2, LAST_LINES_SHOWN = 3, MAX_TABLE_ROWS = 6, NAMES_SHOWN = 8 };

/* Where a row that starts at `text` must end, to take no more than `room` columns. */
static const char *end_of_row(const char *text, const char *end, int room)
{
    for (size_t length; text < end; text += length ? length : 1) {
        length = printable_length(text);
        /* A character beyond ASCII may be two columns wide, and a tab is shown as two blanks. */
        if ((room -= length == 1 ? 1 : 2) < 0)
            break;
    }
    return text;
}

const char *print_cut_line(FILE *out, const char *start, const char *text, int rows)
{
    const char *end = strchrnul(text, '\n');
    int margin = (int)strlen(start), room = REPORT_COLUMNS - margin;
    for (int row = 1; row <= rows && (row == 1 || text < end); row++) {
        const char *stop = end_of_row(text, end, room);
        const char *gap = stop;
        while (gap > text && !strchr(" ,(", gap[-1]))
            gap--;
        if (stop < end && row == rows)
            stop = end_of_row(text, end, room - (int)strlen("..."));
        else if (stop < end && gap > text + room / 2)
            stop = gap;
        fprintf(out, "%*s", margin, row == 1 ? start : "| ");
        for (size_t length; text < stop; text += length ? length : 1) {
            length = printable_length(text);
            fprintf(out, "%.*s", length ? (int)length : 2, length ? text : "  ");
        }
        fputs(text < end && row == rows ? "...\n" : "\n", out);
    }
    return end + (*end == '\n');
}

static void print_heading(FILE *out, const struct build_info *info)
{
    print_text(out, info->source);
    if (*info->fit)
        fprintf(out, " with FIT=%s", info->fit);
    fprintf(out, " (%s edition, %zu-bit, %d-byte alignment)\n", info->edition,
            sizeof(void *) * CHAR_BIT, MM_ALIGNMENT);
    if (*info->flags) {
        fputs("This is not the build that is graded: it was compiled with ", out);
        print_paragraph(out, "", info->flags);
    }
    fputc('\n', out);
}

static void print_output(FILE *out, const struct trace_result *trace, bool is_whole)
{
    const char *start = trace->output + strlen(trace->output);
    for (int lines = 0; start > trace->output && (is_whole || lines <= LAST_LINES_SHOWN);)
        lines += *--start == '\n';
    fputs(start > trace->output ? "the last that the allocator printed, during "
                                : "the allocator printed, during ",
          out);
    print_text(out, trace->name);
    fputs(":\n", out);
    start += start > trace->output;
    if (is_whole)
        print_paragraph(out, "  | ", start);
    while (!is_whole && *start)
        start = print_cut_line(out, "  | ", start, 1);
}

void print_cause_of(FILE *out, const struct trace_result *trace, const struct text_style *style)
{
    const struct failure *failure = &trace->failure;
    print_wrapped(out, "", failure->message, REPORT_COLUMNS);
    if (trace->outcome == OUTCOME_CHECKER_FAILED)
        fputs("The trace passes without mm_checkheap, so it is scored as passed.\n", out);
    if (failure->hint)
        print_wrapped(out, "", failure->hint, REPORT_COLUMNS);
    if (failure->detail && style->verbosity >= VERBOSITY_DETAIL)
        print_lines(out, "  ", failure->detail);
    if (!failure->explanation)
        return;
    char *headline =
        must_format("%.*s", (int)strcspn(failure->explanation, "\n"), failure->explanation);
    fputc('\n', out);
    print_coloured(out, style, COLOUR_BAD, headline);
    print_paragraph(out, "", failure->explanation + strlen(headline));
    free(headline);
}

void print_failure(FILE *out, const struct trace_result *trace, const struct text_style *style)
{
    if (trace->output)
        print_output(out, trace, true);
    print_cause_of(out, trace, style);
}

static void print_skip(FILE *out, const struct result *result, const struct trace_result *trace)
{
    print_text(out, trace->name);
    fprintf(out, ": skipped, since its own peak of %s does not fit the heap limit of %s\n\n",
            size_text(trace->trace->peak_bytes).text, size_text(result->heap_limit).text);
}

static bool is_timeout(const struct trace_result *trace)
{
    return trace->failure.fault.kind == FAULT_TIMEOUT;
}

static bool is_in_full(const struct result *result, const struct text_style *style)
{
    return result->graded || style->verbosity >= VERBOSITY_DETAIL;
}

/* The one to fix first, or NULL. */
static const struct trace_result *first_failure(const struct result *result)
{
    const struct trace_result *first = NULL;
    for (const struct trace_result *trace = result->traces;
         trace < result->traces + result->trace_count; trace++)
        if (has_failure(trace) && !is_timeout(trace) && (!first || trace->failure.is_first))
            first = trace;
    return first;
}

static void print_failed_names(FILE *out, const struct result *result)
{
    char *text = must_copy("Failed:");
    size_t count = 0;
    for (size_t i = 0; i < result->trace_count; i++)
        if (has_failure(&result->traces[i]) && count++ < NAMES_SHOWN)
            append(&text, " %s", result->traces[i].name);
    if (count > NAMES_SHOWN)
        append(&text, " and %zu more", count - NAMES_SHOWN);
    append(&text, " (-V shows each)");
    print_wrapped(out, "", text, REPORT_COLUMNS);
    free(text);
}

/* Those with a cause of their own are explained, and the rest get a line. */
static void print_other_failures(FILE *out, const struct result *result,
                                 const struct text_style *style)
{
    const struct trace_result *end = result->traces + result->trace_count,
                              *first = first_failure(result);
    bool has_printed = false;
    for (const struct trace_result *trace = result->traces; trace < end; trace++) {
        if (!has_failure(trace) || is_timeout(trace) || trace == first ||
            trace->failure.explanation)
            continue;
        print_text(out, trace->failure.message);
        if (trace->failure.same_as) {
            fputs("\n  the same cause as ", out);
            print_text(out, trace->failure.same_as);
        }
        fputc('\n', out);
        has_printed = true;
    }
    fputs(has_printed ? "\n" : "", out);
    for (const struct trace_result *trace = result->traces; trace < end; trace++) {
        if (trace != first && trace->failure.explanation) {
            print_failure(out, trace, style);
            fputc('\n', out);
        }
    }
}

static void print_first_failure(FILE *out, const struct result *result,
                                const struct text_style *style)
{
    const struct trace_result *first = first_failure(result);
    if (first->output)
        print_output(out, first, is_in_full(result, style) || result->trace_count == 1);
    print_cause_of(out, first, style);
}

static void print_notes(FILE *out, const char *notes)
{
    for (size_t length; notes && *notes; notes += length + (notes[length] != '\0')) {
        length = strcspn(notes, "\n");
        char *note = must_format("%.*s", (int)length, notes);
        print_wrapped(out, "", note, REPORT_COLUMNS);
        fputc('\n', out);
        free(note);
    }
}

static void print_timeouts(FILE *out, const struct result *result, const struct text_style *style)
{
    size_t count = 0;
    for (size_t i = 0; i < result->trace_count; i++)
        if (is_timeout(&result->traces[i]) && count++ == 0)
            print_failure(out, &result->traces[i], style);
    if (count > 1)
        fprintf(out, "  time ran out for %zu traces in all\n", count);
    if (count > 0)
        fputc('\n', out);
}

static void print_trace_notes(FILE *out, const struct result *result,
                              const struct text_style *style)
{
    size_t outputs = 0, most = style->verbosity >= VERBOSITY_DETAIL ? SIZE_MAX
                               : first_failure(result)              ? 0
                                                                    : OUTPUTS_SHOWN;
    for (size_t i = 0; i < result->trace_count; i++) {
        const struct trace_result *trace = &result->traces[i];
        if (trace->outcome == OUTCOME_SKIPPED) {
            print_skip(out, result, trace);
        } else if (!has_failure(trace) && trace->output && outputs++ < most) {
            print_output(out, trace, true);
            fputc('\n', out);
        }
    }
    if (outputs > most && most > 0)
        fprintf(out, "It printed during %zu more trace%s; -V shows them.\n\n", outputs - most,
                plural(outputs - most));
}

bool fails_without_table(size_t trace_count, const struct text_style *style)
{
    return style->verbosity < VERBOSITY_DETAIL && !style->tab_separated &&
           trace_count > MAX_TABLE_ROWS;
}

void print_report(FILE *out, const struct result *result, const struct text_style *style)
{
    bool has_cause = first_failure(result) != NULL;
    bool omits_table =
        has_cause && !result->graded && fails_without_table(result->trace_count, style);
    if (style->verbosity >= VERBOSITY_TABLE && !style->tab_separated)
        print_heading(out, result->info);
    if (style->with_libc)
        print_libc_table(out, result, style);
    if (omits_table)
        print_failed_names(out, result);
    else if (style->verbosity >= VERBOSITY_TABLE)
        print_trace_table(out, result, style);
    if (style->verbosity >= VERBOSITY_DETAIL)
        print_split_table(out, result, style);
    print_latency_table(out, result, style);
    if (result->costly_lines) {
        print_paragraph(out, "", result->costly_lines);
        fputc('\n', out);
    }
    print_trace_notes(out, result, style);
    print_timeouts(out, result, style);
    if (is_in_full(result, style))
        print_other_failures(out, result, style);
    if (!has_cause || is_in_full(result, style))
        print_notes(out, result->notes);

    /* What comes last is read first: the grade if there is one, and otherwise the cause. */
    if (has_cause && result->graded) {
        print_first_failure(out, result, style);
        fputc('\n', out);
    }
    print_summary(out, result, style);
    if (has_cause && !result->graded) {
        fputc('\n', out);
        print_first_failure(out, result, style);
    }
}
