/*
 * A verdict as the student gets it: as text, as JSON, and in the form of a platform.
 */
#include "grader/grader.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "driver/report.h"
#include "grader/jail/jail.h"
#include "util/util.h"

static const struct text_style style = {.verbosity = VERBOSITY_TABLE, .without_scores = true};

/* ---- The findings, which are put into words once, when the file is run ---- */

static void print_public_failures(FILE *out, const struct result *public)
{
    fputs("\nIt fails on the public traces too, where you can reproduce it:\n\n", out);
    for (size_t i = 0; i < public->trace_count; i++)
        if (has_failure(&public->traces[i]) && !public->traces[i].failure.same_as)
            print_failure(out, &public->traces[i], &style);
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

static void print_findings(FILE *out, const struct verdict *verdict)
{
    print_compiler_messages(out, verdict->build.messages);
    if (verdict->problem) {
        print_paragraph(out, "", verdict->problem);
        return;
    }
    print_limits_reached(out, verdict);
    print_report(out, &verdict->graded, &style);
    if (verdict->has_public && !result_is_valid(&verdict->public))
        print_public_failures(out, &verdict->public);
    print_refused_calls(out, verdict->refused_calls);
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

/* The members of an object, without its braces. */
static void print_json_findings(FILE *out, const struct verdict *verdict)
{
    struct json json = {.out = out};
    json_string(&json, "compiler", verdict->build.messages);
    if (verdict->problem) {
        json_string(&json, "version", LAB_VERSION);
        json_string(&json, "problem", verdict->problem);
        json_bool(&json, "valid", false);
        return;
    }
    json_bool(&json, "hidden", verdict->is_hidden);
    json_string(&json, "refused_calls", verdict->refused_calls);
    write_finding_fields(&json, &verdict->graded);
}

static void print_public_json_findings(FILE *out, const struct verdict *verdict)
{
    struct result public = verdict->public;
    public.graded = false;
    write_finding_fields(&(struct json){.out = out}, &public);
}

static void add_printed(struct fields *fields, const char *name,
                        void (*print)(FILE *, const struct verdict *),
                        const struct verdict *verdict)
{
    struct text_stream printed;
    FILE *out = text_open(&printed);
    print(out, verdict);
    text_close(&printed);
    fields_add(fields, name, "%s", printed.text);
    free(printed.text);
}

void add_private_findings(struct fields *fields, const struct verdict *verdict)
{
    add_printed(fields, "private_findings", print_findings, verdict);
}

void add_findings(struct fields *fields, const struct verdict *verdict)
{
    add_printed(fields, "findings", print_findings, verdict);
    add_printed(fields, "short_traces", print_short_traces, verdict);
    add_printed(fields, "json", print_json_findings, verdict);
    if (verdict->has_public)
        add_printed(fields, "public_json", print_public_json_findings, verdict);
}

/* ---- A report: the stored findings, with the scores and the sum as they are today ---- */

static const char *stored(const struct record *record, const char *name)
{
    return record->counted ? fields_get(&record->counted->stored, name) : "";
}

static void print_heading(FILE *out, const struct record *record)
{
    const struct candidate *counted = record->counted;
    if (counted)
        fprintf(out, "File:    %s\n", file_name(row_text(&record->row, COLUMN_FILE)));
    if (counted && *counted->handin->hash.text)
        fprintf(out, "SHA-256: %s\n", counted->handin->hash.text);
    if (*row_text(&record->row, COLUMN_TEAM))
        fprintf(out, "Team:    %s\n", row_text(&record->row, COLUMN_TEAM));
    if (counted)
        fprintf(out, "Graded:  %s, by version %s of the lab\n", stored(record, "date"),
                LAB_VERSION);
    fprintf(out, "Status:  %s\n\n", status_name(record->status));
}

static void print_gap(FILE *out, const struct candidate *counted)
{
    fputs(
        "\nThe grade is from hidden variants of the traces: the same kinds of work, with other\n"
        "sizes and in another order. Their requests, and what the allocator printed, are "
        "withheld.\n",
        out);
    if (!isnan(counted->public_scores.index))
        fprintf(out, "Index on the public traces %.1f, on the hidden ones %.1f: a gap of %.1f.\n",
                counted->public_scores.index, counted->scores.index,
                counted->public_scores.index - counted->scores.index);
}

static void print_line_of_sum(FILE *out, double points, const char *sign, const char *label)
{
    char *number = must_format("%s%s", points >= 0 ? sign : "", points_text(points).text);
    fprintf(out, "  %7s  ", number);
    print_text(out, label);
    fputc('\n', out);
    free(number);
}

static void print_lateness(FILE *out, const struct record *record)
{
    char *label = must_format("%g day%s late, which costs %g%%", record->days_late,
                              plural((uint64_t)record->days_late), record->late_percent);
    print_line_of_sum(out, 0 - record->late_penalty, "", label);
    free(label);
}

static void print_comments(FILE *out, const struct record *record)
{
    const struct adjustment *adjustment = &record->adjustment;
    const struct candidate *counted = record->counted;
    if (counted && counted->owner == record && counted != record->candidates)
        fputs("A later attempt would have earned no more, so this one counts.\n", out);
    if (adjustment->extension_days > 0)
        fprintf(out, "Days of extension: %g\n", adjustment->extension_days);
    for (size_t i = 0; i < adjustment->line_count; i++)
        if (isnan(adjustment->lines[i].points))
            print_paragraph(out, "Comment: ", adjustment->lines[i].comment);
}

static void print_sum(FILE *out, const struct record *record, const struct grading_options *options)
{
    const struct adjustment *adjustment = &record->adjustment;
    fputc('\n', out);
    if (!isnan(record->earned))
        print_line_of_sum(out, record->earned, "",
                          options->checkpoint ? "the checkpoint score" : "earned by the file");
    if (record->days_late > 0 && !isnan(record->earned))
        print_lateness(out, record);
    for (const struct adjustment_line *line = adjustment->lines;
         line < adjustment->lines + adjustment->line_count; line++)
        if (!isnan(line->points))
            print_line_of_sum(out, line->points, "+",
                              *line->comment ? line->comment : "from the instructor");
    if (!isnan(adjustment->grade))
        print_line_of_sum(out, adjustment->grade, "=",
                          "set by the instructor, in place of the sum");
    if (!isnan(record->grade))
        fprintf(out, "Final grade = %s/%g\n", points_text(record->grade).text, full_marks(options));
    print_comments(out, record);
}

static void print_sum_if_any(FILE *out, const struct record *record,
                             const struct grading_options *options)
{
    const struct adjustment *adjustment = &record->adjustment;
    if (options->checkpoint || record->days_late > 0 || record->candidate_count > 1 ||
        adjustment->line_count > 0 || !isnan(adjustment->grade) || adjustment->extension_days > 0)
        print_sum(out, record, options);
}

/* `findings` names the field that has them. */
static void print_body(FILE *out, const struct record *record, const char *findings,
                       const struct grading_options *options)
{
    const struct candidate *counted = record->counted;
    print_heading(out, record);
    fputs(counted ? stored(record, findings) : "Nothing was handed in.\n", out);
    if (counted && counted->was_run) {
        fputc('\n', out);
        print_scores(out, &counted->scores, &style);
    } else {
        fputs(has_grade(record->status) ? "Grade = 0.0\n" : "It has not been graded.\n", out);
    }
    if (counted && *stored(record, "private_findings"))
        print_gap(out, counted);
    print_sum_if_any(out, record, options);
}

static void print_feedback(FILE *out, const struct record *record, const char *findings,
                           const struct grading_options *options)
{
    const char *id = row_text(&record->row, COLUMN_ID);
    fprintf(out, "Student: %s%s%s\n", row_text(&record->row, COLUMN_STUDENT), *id ? ", " : "", id);
    print_body(out, record, findings, options);
}

static void write_stored(struct json *json, const struct record *record, const char *name,
                         const struct scores *scores)
{
    struct build_info info = {0};
    for (int rule = 0; rule < RULE_COUNT; rule++)
        snprintf(info.broken[rule], sizeof info.broken[rule], "%s",
                 stored(record, rule_name(rule)));
    if (scores)
        write_score_fields(json, scores, &info);
    if (*stored(record, name))
        fprintf(json->out, ",%s", stored(record, name));
}

static void write_public(struct json *json, const struct record *record)
{
    struct scores public = record->counted->public_scores;
    public.graded = false;
    json_number(json, "gap", public.index - record->counted->scores.index);
    json_open_object(json, "public");
    write_stored(json, record, "public_json", &public);
    json_close_object(json);
}

static void print_feedback_json(FILE *out, const struct record *record)
{
    const struct candidate *counted = record->counted;
    struct json json = {.out = out};
    json_open_object(&json, NULL);
    json_string(&json, "student", row_text(&record->row, COLUMN_STUDENT));
    json_string(&json, "id", row_text(&record->row, COLUMN_ID));
    json_string(&json, "file", file_name(row_text(&record->row, COLUMN_FILE)));
    json_string(&json, "sha256", counted ? counted->handin->hash.text : "");
    json_string(&json, "date", stored(record, "date"));
    json_string(&json, "status", status_name(record->status));
    json_number(&json, "final_grade", record->grade);
    json_number(&json, "days_late", record->days_late);
    if (!counted || !counted->was_run)
        json_number(&json, "grade", record->earned);
    write_stored(&json, record, "json", counted && counted->was_run ? &counted->scores : NULL);
    if (counted && *stored(record, "public_json"))
        write_public(&json, record);
    json_close_object(&json);
    fputc('\n', out);
}

void print_single(FILE *out, const struct verdict *verdict, const struct record *record,
                  const struct grading_options *options)
{
    struct text_stream report;
    FILE *text = text_open(&report);
    print_body(text, record, "findings", options);
    if (options->single != SINGLE_TEXT)
        fputs(stored(record, "short_traces"), text);
    text_close(&report);

    struct result result = verdict->graded;
    result.scores.grade = record->grade;
    if (options->single == SINGLE_GRADESCOPE)
        print_gradescope(out, verdict->problem || isnan(record->grade) ? NULL : &result,
                         report.text, options->checkpoint);
    else
        fputs(report.text, out);
    if (options->single == SINGLE_AUTOLAB)
        print_autolab_line(out, &result.scores);
    free(report.text);
}

/* ---- Publishing ---- */

/* The first release's report cannot be made again, so a copy is kept before a sum is added. */
static void print_unmeasured(FILE *out, const struct store *store, const struct record *record,
                             const struct grading_options *options)
{
    struct fields kept;
    char *name = must_format("%s.txt", record->file_name);
    char *path = store_path(store, "reports", name);
    if (store_load(store, "measurements", name, &kept) != LOAD_WHOLE) {
        char *report = read_file(path, SIZE_MAX / 4, NULL);
        if (!report && errno != ENOENT)
            fatal_errno("cannot read %s", path);
        fields_add(&kept, "report", "%s", report ? report : "");
        store_save(store, "measurements", name, &kept);
        free(report);
    }
    fputs(fields_get(&kept, "report"), out);
    print_sum_if_any(out, record, options);
    fields_free(&kept);
    free(path);
    free(name);
}

static void publish_as(struct store *store, const char *part, const struct record *record,
                       const char *extension, struct text_stream *printed)
{
    char *name = must_format("%s/%s.%s", part, record->file_name, extension);
    publish_text(store, name, printed);
    free(name);
}

static void publish_stored_files(struct store *store, const struct fields *fields)
{
    for (const struct field *field = fields->list; field < fields->list + fields->count; field++) {
        if (strcmp(field->name, "file") != 0)
            continue;
        const char *text = strchr(field->value, '\n') + 1;
        char *name = must_format("%.*s", (int)(text - 1 - field->value), field->value);
        publish(store, name, text, strlen(text));
        free(name);
    }
}

void publish_reports(struct store *store, const struct record *record,
                     const struct grading_options *options)
{
    struct text_stream report;
    if (record->status == ROW_GRADER_ERROR)
        return;
    FILE *out = text_open(&report);
    if (record->is_unmeasured)
        print_unmeasured(out, store, record, options);
    else
        print_feedback(out, record, "findings", options);
    publish_as(store, "reports", record, "txt", &report);
    if (record->is_unmeasured)
        return;

    print_feedback_json(text_open(&report), record);
    publish_as(store, "reports", record, "json", &report);
    if (*stored(record, "private_findings")) {
        print_feedback(text_open(&report), record, "private_findings", options);
        publish_as(store, "private", record, "txt", &report);
    }
    if (record->counted)
        publish_stored_files(store, &record->counted->stored);
}

void print_platform_feedback(FILE *out, const struct record *record,
                             const struct grading_options *options)
{
    print_feedback(out, record, "findings", options);
    fputs(stored(record, "short_traces"), out);
}
