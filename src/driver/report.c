/*
 * The text report: tables, what went wrong, and the score.
 */
#include "driver/report.h"

#include <limits.h>

#include "mm.h"
#include "util/util.h"

/* An allocator that prints or fails on every trace would bury the report. -V shows all. */
enum { OUTPUTS_SHOWN = 2, FAILURES_SHOWN = 3 };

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

static void print_output(FILE *out, const struct trace_result *trace, const char *indent)
{
    fprintf(out, "%sthe allocator printed, during ", indent);
    print_text(out, trace->name);
    fputs(":\n", out);
    print_paragraph(out, "  | ", trace->output);
}

void print_failure(FILE *out, const struct trace_result *trace, const struct text_style *style)
{
    const struct failure *failure = &trace->failure;
    print_coloured(out, style, COLOUR_BAD, failure->message);
    fputc('\n', out);
    print_paragraph(out, "  ", failure->explanation);
    print_paragraph(out, "  ", failure->hint);
    if (trace->outcome == OUTCOME_CHECKER_FAILED)
        fputs("  the trace passes without mm_checkheap, so only the checker's points are lost\n",
              out);
    if (trace->output)
        print_output(out, trace, "  ");
}

/* In brief, the traces that failed for the same cause as `first`. */
static void print_repeats(FILE *out, const struct result *result, const struct trace_result *first,
                          const struct text_style *style)
{
    enum { LINE_COLUMNS = 80 };
    int columns = 0;
    for (size_t i = 0; i < result->trace_count; i++) {
        const struct trace_result *trace = &result->traces[i];
        if (!has_failure(trace) || trace->failure.same_as != first->name)
            continue;
        if (columns == 0)
            columns = fprintf(out, "  the same cause fails:");
        if (style->verbosity >= VERBOSITY_DETAIL) {
            fputs("\n    ", out);
            print_text(out, trace->failure.message);
            continue;
        }
        if (columns > LINE_COLUMNS)
            columns = fprintf(out, "\n   ");
        columns += fprintf(out, " ");
        columns += print_text(out, trace->name);
        if (trace->failure.line)
            columns += fprintf(out, ":%u", trace->failure.line);
    }
    fputs(columns ? "\n\n" : "\n", out);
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

/* Later failures are mostly symptoms of the first, which must not scroll away. */
static void print_failures(FILE *out, const struct result *result, const struct text_style *style)
{
    bool in_full = result->graded || style->verbosity >= VERBOSITY_DETAIL;
    size_t shown = 0, most = in_full ? SIZE_MAX : FAILURES_SHOWN;
    for (size_t i = 0; i < result->trace_count; i++) {
        const struct trace_result *trace = &result->traces[i];
        if (!has_failure(trace) || trace->failure.same_as || is_timeout(trace))
            continue;
        if (shown++ < most) {
            print_failure(out, trace, style);
            print_repeats(out, result, trace, style);
        }
    }
    if (shown > most)
        fprintf(out, "Fix those first. -V shows the other %zu failure%s.\n\n", shown - most,
                plural(shown - most));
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
    size_t outputs = 0, most = style->verbosity >= VERBOSITY_DETAIL ? SIZE_MAX : OUTPUTS_SHOWN;
    for (size_t i = 0; i < result->trace_count; i++) {
        const struct trace_result *trace = &result->traces[i];
        if (trace->outcome == OUTCOME_SKIPPED) {
            print_skip(out, result, trace);
        } else if (!has_failure(trace) && trace->output && outputs++ < most) {
            print_output(out, trace, "");
            fputc('\n', out);
        }
    }
    if (outputs > most)
        fprintf(out, "It printed during %zu more trace%s; -V shows them.\n\n", outputs - most,
                plural(outputs - most));
}

void print_report(FILE *out, const struct result *result, const struct text_style *style)
{
    if (style->verbosity >= VERBOSITY_TABLE && !style->tab_separated)
        print_heading(out, result->info);
    if (style->with_libc)
        print_libc_table(out, result, style);
    if (style->verbosity >= VERBOSITY_TABLE)
        print_trace_table(out, result, style);
    if (style->verbosity >= VERBOSITY_DETAIL)
        print_split_table(out, result, style);
    print_latency_table(out, result, style);
    if (result->costly_lines) {
        print_paragraph(out, "", result->costly_lines);
        fputc('\n', out);
    }
    print_trace_notes(out, result, style);
    print_failures(out, result, style);
    print_timeouts(out, result, style);
    print_summary(out, result, style);
}
