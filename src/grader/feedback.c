/*
 * A verdict as the student gets it: as text, as JSON, and in the form of a platform.
 */
#include "grader/grader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "driver/report.h"
#include "grader/gradescope.h"
#include "grader/jail/jail.h"
#include "util/util.h"

static const struct text_style style = {.verbosity = VERBOSITY_TABLE};

static void print_heading(FILE *out, const struct row *row)
{
    fprintf(out, "File:    %s\n", file_name(row_text(row, COLUMN_FILE)));
    fprintf(out, "Status:  %s\n\n", row_text(row, COLUMN_STATUS));
}

static void print_public_failures(FILE *out, const struct result *public)
{
    fputs("\nIt fails on the public traces too, where you can reproduce it:\n\n", out);
    for (size_t i = 0; i < public->trace_count; i++)
        if (has_failure(&public->traces[i]) && !public->traces[i].failure.same_as)
            print_failure(out, &public->traces[i], &style);
}

static void print_gap(FILE *out, const struct verdict *verdict)
{
    fputs(
        "\nThe grade is from hidden variants of the traces: the same kinds of work, with other\n"
        "sizes and in another order. Their requests, and what the allocator printed, are "
        "withheld.\n",
        out);
    if (!verdict->has_public)
        return;
    fprintf(out, "Index on the public traces %.1f, on the hidden ones %.1f: a gap of %.1f.\n",
            verdict->public.scores.index, verdict->graded.scores.index, gap_of(verdict));
    if (!result_is_valid(&verdict->public))
        print_public_failures(out, &verdict->public);
}

static void print_compiler_messages(FILE *out, const char *messages)
{
    if (!messages || !*messages)
        return;
    fputs("The compiler said:\n", out);
    print_paragraph(out, "  | ", messages);
    if (strstr(messages, "out of memory") || strstr(messages, "File size limit"))
        fprintf(out, "In grading, a compiler has %d MiB of memory, and its files %d MiB each.\n",
                JAIL_MEMORY_MIB, JAIL_FILE_MIB);
    fputc('\n', out);
}

static void print_limits_reached(FILE *out, const struct verdict *verdict)
{
    if (verdict->status == ROW_TIMEOUT)
        fprintf(out,
                "It used up the %g s of CPU time that a submission has. "
                "The traces that it had passed still count.\n\n",
                (double)LAB_GRADING_SECONDS);
    if (failed_to_start(&verdict->graded))
        fputs(
            "The program stopped before it could call mm_init. The usual cause is a static "
            "array too\nlarge for the memory that a submission has.\n\n",
            out);
}

/* The object file shows that a call is there, not that it was reached. */
static void print_refused_calls(FILE *out, const char *calls)
{
    if (!calls)
        return;
    fputs("\nThe file has calls that always fail in grading:\n", out);
    print_paragraph(out, "  ", calls);
    fputs(
        "Whether they caused the failure is not known. Take them out, and try again.\n"
        "./mdriver -p refuses them too. Without -p it refuses fewer, so a trace may pass there.\n",
        out);
}

static void print_findings(FILE *out, const struct verdict *verdict, const struct row *row)
{
    print_heading(out, row);
    print_compiler_messages(out, verdict->build.messages);
    if (verdict->problem) {
        print_text(out, verdict->problem);
        fputs(*row_text(row, COLUMN_GRADE) ? "\nGrade = 0.0\n" : "\nIt has not been graded.\n",
              out);
        return;
    }
    print_limits_reached(out, verdict);
    print_report(out, &verdict->graded, &style);
    if (verdict->is_hidden)
        print_gap(out, verdict);
    print_refused_calls(out, verdict->refused_calls);
}

void print_feedback(FILE *out, const struct verdict *verdict, const struct row *row)
{
    const char *id = row_text(row, COLUMN_ID);
    fprintf(out, "Student: %s%s%s\n", row_text(row, COLUMN_STUDENT), *id ? ", " : "", id);
    print_findings(out, verdict, row);
}

static void write_public(struct json *json, const struct verdict *verdict)
{
    struct result public = verdict->public;
    public.graded = false;
    json_number(json, "gap", gap_of(verdict));
    json_open_object(json, "public");
    write_result_fields(json, &public);
    json_close_object(json);
}

void print_feedback_json(FILE *out, const struct verdict *verdict, const struct row *row)
{
    struct json json = {.out = out};
    json_open_object(&json, NULL);
    json_string(&json, "student", row_text(row, COLUMN_STUDENT));
    json_string(&json, "id", row_text(row, COLUMN_ID));
    json_string(&json, "file", file_name(row_text(row, COLUMN_FILE)));
    json_string(&json, "status", row_text(row, COLUMN_STATUS));
    json_string(&json, "compiler", verdict->build.messages);
    if (verdict->problem) {
        json_string(&json, "problem", verdict->problem);
        json_bool(&json, "valid", false);
        json_number(&json, "grade", row_number(row, COLUMN_GRADE));
    } else {
        json_bool(&json, "hidden", verdict->is_hidden);
        json_string(&json, "refused_calls", verdict->refused_calls);
        write_result_fields(&json, &verdict->graded);
    }
    if (verdict->has_public)
        write_public(&json, verdict);
    json_close_object(&json);
    fputc('\n', out);
}

/* A platform hands back no files. Only those cut from the public traces may be shown. */
static void print_short_traces(FILE *out, const struct verdict *verdict)
{
    enum { LONGEST_BYTES = 4096 };
    const struct result *public = verdict->is_hidden ? &verdict->public : &verdict->graded;
    for (size_t i = 0; i < public->trace_count; i++) {
        const struct failure *failure = &public->traces[i].failure;
        if (!failure->reproducer || failure->same_as)
            continue;
        char *requests = read_file(failure->reproducer, LONGEST_BYTES, NULL);
        if (!requests && errno != EFBIG)
            fatal_errno("cannot read %s", failure->reproducer);
        fprintf(out, "\nThe short trace for %s%s\n", public->traces[i].name,
                requests ? ", to save in a file and replay:" : " is long; ./mdriver makes it too.");
        print_paragraph(out, "    ", requests);
        free(requests);
    }
}

void print_single(FILE *out, const struct verdict *verdict, const struct row *row, enum single form)
{
    char *report;
    size_t length;
    FILE *text = open_memstream(&report, &length);
    if (!text)
        fatal("out of memory");
    print_findings(text, verdict, row);
    if (form != SINGLE_TEXT)
        print_short_traces(text, verdict);
    if (fclose(text) != 0)
        fatal("out of memory");

    if (form == SINGLE_GRADESCOPE)
        print_gradescope(out, verdict->problem ? NULL : &verdict->graded, report);
    else
        fputs(report, out);
    if (form == SINGLE_AUTOLAB)
        print_autolab_line(out, &verdict->graded.scores);
    free(report);
}
