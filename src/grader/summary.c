/*
 * The class at a glance, and all that needs the instructor's attention.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "grader/grader.h"

/* More than the variants and the clock do to an honest allocator's index. */
#define SUSPICIOUS_GAP 3

enum { BANDS = 10, BAR_COLUMNS = 40 };

static void print_histogram(FILE *out, const double *grades, size_t count, double full)
{
    size_t bands[BANDS] = {0}, fullest = 1;
    for (size_t i = 0; i < count; i++) {
        size_t *band = &bands[(int)fmin(grades[i] * BANDS / full, BANDS - 1)];
        if (++*band > fullest)
            fullest = *band;
    }
    for (int band = BANDS - 1; band >= 0; band--) {
        fprintf(out, "  from %3g %5zu%s", full * band / BANDS, bands[band],
                bands[band] ? "  " : "");
        for (size_t column = 0; column * fullest < bands[band] * BAR_COLUMNS; column++)
            fputc('#', out);
        fputc('\n', out);
    }
}

static void print_distribution(FILE *out, const struct class *class, double full)
{
    double *grades = must_calloc(class->count, sizeof *grades), sum = 0;
    size_t count = 0, absent = 0;
    for (size_t i = 0; i < class->count; i++) {
        const struct record *record = class->records[i];
        absent += record->status == ROW_ABSENT;
        if (!isnan(record->grade) && record->status != ROW_ABSENT)
            sum += grades[count++] = record->grade;
    }
    fprintf(out, "%zu student%s, %zu with a grade", class->count, plural(class->count), count);
    if (absent > 0)
        fprintf(out, " and %zu absent", absent);
    fputc('\n', out);
    if (count > 0) {
        sort_numbers(grades, count);
        fprintf(out, "Grades: mean %.1f, median %.1f, lowest %.1f, highest %.1f\n\n",
                sum / (double)count, (grades[(count - 1) / 2] + grades[count / 2]) / 2, grades[0],
                grades[count - 1]);
        print_histogram(out, grades, count, full);
    }
    free(grades);
}

struct word_tally {
    struct word {
        char *text;
        size_t uses;
    } * words;
    size_t count;
};

static void count_word(struct word_tally *tally, const char *text)
{
    size_t i = 0;
    while (i < tally->count && strcmp(tally->words[i].text, text) != 0)
        i++;
    if (i == tally->count) {
        tally->words = make_room(tally->words, tally->count, sizeof *tally->words);
        tally->words[tally->count++] = (struct word){must_copy(text), 0};
    }
    tally->words[i].uses++;
}

static int by_uses(const void *first, const void *second)
{
    const struct word *a = first, *b = second;
    return a->uses == b->uses ? strcmp(a->text, b->text) : a->uses < b->uses ? 1 : -1;
}

/* How many students have each word in `column`, the commonest first. */
static void print_tally(FILE *out, const struct class *class, enum column column,
                        const char *heading)
{
    struct word_tally tally = {0};
    for (size_t i = 0; i < class->count; i++) {
        char *cell = must_copy(row_text(&class->records[i]->row, column)), *rest = cell;
        for (const char *word; (word = strsep(&rest, " ")) && *word;)
            count_word(&tally, word);
        free(cell);
    }
    if (tally.count > 0) {
        fprintf(out, "\n%s\n", heading);
        qsort(tally.words, tally.count, sizeof *tally.words, by_uses);
    }
    for (size_t i = 0; i < tally.count; i++) {
        fprintf(out, "  %5zu  %s\n", tally.words[i].uses, tally.words[i].text);
        free(tally.words[i].text);
    }
    free(tally.words);
}

/* Starts an item of a list whose heading is printed only if it has any. */
static void start_item(FILE *out, const char **heading)
{
    if (*heading)
        fprintf(out, "\n%s\n", *heading);
    *heading = NULL;
    fputs("  ", out);
}

/* Gives what to say of a student who belongs on a list, and otherwise "". */
typedef const char *remark(const struct record *record);

static void print_students(FILE *out, const struct class *class, const char *heading,
                           remark *remark_on)
{
    for (size_t i = 0; i < class->count; i++) {
        const struct record *record = class->records[i];
        if (!*remark_on(record))
            continue;
        start_item(out, &heading);
        fprintf(out, "%s: ", row_text(&record->row, COLUMN_STUDENT));
        print_text(out, remark_on(record));
        fputc('\n', out);
    }
}

static const char *why_ungraded(const struct record *record)
{
    return isnan(record->grade) ? row_text(&record->row, COLUMN_DETAIL) : "";
}

static const char *original_copied(const struct record *record)
{
    return row_text(&record->row, COLUMN_COPY_OF);
}

static const char *wide_gap(const struct record *record)
{
    bool is_wide = row_number(&record->row, COLUMN_GAP) >= SUSPICIOUS_GAP;
    return is_wide ? row_text(&record->row, COLUMN_GAP) : "";
}

static const char *figure_past_belief(const struct record *record)
{
    return record->counted ? fields_get(&record->counted->stored, "past_belief") : "";
}

static const char *note_of(const struct record *record)
{
    return row_text(&record->row, COLUMN_NOTE);
}

static const char *absence(const struct record *record)
{
    return record->status == ROW_ABSENT ? "no work was found" : "";
}

static const char *days_late(const struct record *record)
{
    return record->days_late > 0 ? row_text(&record->row, COLUMN_DAYS_LATE) : "";
}

static void print_paths(FILE *out, const char **heading, const struct strings *paths)
{
    for (size_t i = 0; i < paths->count; i++) {
        start_item(out, heading);
        print_text(out, paths->list[i]);
        fputc('\n', out);
    }
}

/* The likeliest cause is the course's settings, and no student should get a 0 for those. */
static void print_build_advice(FILE *out, const struct class *class)
{
    size_t built = 0, unbuilt = 0;
    for (size_t i = 0; i < class->count; i++) {
        built += class->records[i]->counted && class->records[i]->counted->was_run;
        unbuilt += class->records[i]->status == ROW_COMPILE_ERROR;
    }
    if (unbuilt > built && unbuilt > 1)
        fputs(
            "\nMost files do not build. See their reports: the course may need another edition or\n"
            "compiler in its config.h, or its own files in supplied/.\n",
            out);
}

void print_class_summary(FILE *out, const struct class *class,
                         const struct grading_options *options)
{
    const char *heading = "Not graded, since their names do not say whose they are:";
    print_distribution(out, class, full_marks(options));
    print_tally(out, class, COLUMN_STATUS, "Status:");
    print_tally(out, class, COLUMN_CAUSES, "Commonest failures, by the students who have them:");
    print_build_advice(out, class);
    print_students(out, class, "Days late:", days_late);
    print_students(out, class, "Absent:", absence);
    print_students(out, class, "Copies of the lab's own allocators:", original_copied);
    print_students(out, class,
                   "Index points more on the public traces than on the hidden:", wide_gap);
    print_students(out, class,
                   "Past belief, so read the file; the grade stands:", figure_past_belief);
    print_students(out, class, "To check:", note_of);
    print_students(out, class, "Without a grade:", why_ungraded);
    print_paths(out, &heading, &class->download.unplaced);
}

void print_passed_over(FILE *out, const struct class *class)
{
    const char *heading =
        "Earlier versions and other files of these students, which did not count:";
    for (size_t i = 0; i < class->count; i++) {
        const struct record *record = class->records[i];
        for (size_t j = 0; j < record->handins.count; j++) {
            struct handin *handin = &record->handins.list[j];
            if (strcmp(handin->path, row_text(&record->row, COLUMN_FILE)) != 0)
                print_paths(out, &heading, &(struct strings){&handin->path, 1});
        }
    }
    for (size_t i = 0; i < class->download.count; i++)
        print_paths(out, &heading, &class->download.students[i].passed_over);
}

/* ---- What the grades rest on ---- */

/* Any run shows what all of them had in common. */
static const struct fields *any_run(const struct class *class)
{
    static const struct fields none;
    for (size_t i = 0; i < class->count; i++)
        if (class->records[i]->counted && class->records[i]->counted->was_run)
            return &class->records[i]->counted->stored;
    return &none;
}

static void print_suite(FILE *out, const struct course *course, const struct fields *run)
{
    const char *folder = kept_option(course->options, KEPT_TRACES);
    fprintf(out, "Suite: %s %zu public trace%s",
            is_seeded(course) ? "hidden variants of the" : "the", course->public.count,
            plural(course->public.count));
    if (folder) {
        fputs(" in ", out);
        print_text(out, short_path(folder));
    }
    fputs(is_seeded(course) ? ", from the seed.\n" : ", with no seed.\n", out);
    for (size_t i = 0; i < run->count; i++) {
        if (strcmp(run->list[i].name, "skipped") == 0) {
            print_text(out, run->list[i].value);
            fputs(" was skipped for everybody, since it does not fit the heap limit.\n", out);
        }
    }
    if (*fields_get(run, "built_as"))
        fprintf(out, "Built for %s.\n", fields_get(run, "built_as"));
    if (*fields_get(run, "libc"))
        fprintf(out, "Speed is measured against %s.\n", fields_get(run, "libc"));
}

static void print_count(FILE *out, size_t count, const char *what)
{
    if (count > 0)
        fprintf(out, "%s: %zu.\n", what, count);
}

void print_conditions(FILE *out, const struct course *course, const struct class *class)
{
    const char *due = kept_option(course->options, KEPT_DUE);
    size_t earlier = 0, unmeasured = 0, untimed = 0;
    for (size_t i = 0; i < class->count; i++) {
        const struct record *record = class->records[i];
        earlier += !record->is_named && record->handins.count > 0;
        unmeasured += record->is_unmeasured && record->status != ROW_GRADER_ERROR;
        untimed += due && record->status != ROW_ABSENT && isnan(record->days_late);
    }
    for (size_t i = 0; i < class->download.layouts.count; i++)
        print_paragraph(out, "", class->download.layouts.list[i]);
    print_count(out, earlier, "Students whose work an earlier run was given");
    print_count(out, unmeasured,
                "Students whose grades an earlier release gave, and which stand until you give "
                "their work again");
    print_suite(out, course, any_run(class));
    char *note = note_on_target(course->public.traces, course->public.count);
    print_paragraph(out, "", note);
    free(note);
    if (scoring_policy()->formula)
        fprintf(out, "Formula: that of %d.\n", scoring_policy()->formula);
    if (course->options->checkpoint)
        fputs("Each grade is the checkpoint's score.\n", out);
    if (due)
        fprintf(out, "Due: %s.\n", due);
    print_count(out, untimed, "Taken as on time, since the download has no time for them");
}
