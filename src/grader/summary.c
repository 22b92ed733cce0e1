/*
 * The class at a glance, and all that needs the instructor's attention.
 */
#include "grader/grader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "util/util.h"

#define FULL_MARKS (LAB_TRACE_POINTS + LAB_INDEX_POINTS + LAB_CHECKER_POINTS + LAB_CONTRACT_POINTS)

/* More than the variants and the clock do to an honest allocator's index. */
#define SUSPICIOUS_GAP 3

enum { BANDS = 10, BAR_COLUMNS = 40 };

static int by_value(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static void print_histogram(FILE *out, const double *grades, size_t count)
{
    size_t bands[BANDS] = {0}, fullest = 1;
    for (size_t i = 0; i < count; i++) {
        size_t *band = &bands[(int)fmin(grades[i] * BANDS / FULL_MARKS, BANDS - 1)];
        if (++*band > fullest)
            fullest = *band;
    }
    for (int band = BANDS - 1; band >= 0; band--) {
        fprintf(out, "  from %3g %5zu%s", (double)FULL_MARKS * band / BANDS, bands[band],
                bands[band] ? "  " : "");
        for (size_t column = 0; column * fullest < bands[band] * BAR_COLUMNS; column++)
            fputc('#', out);
        fputc('\n', out);
    }
}

static void print_distribution(FILE *out, const struct roster *roster)
{
    double *grades = must_calloc(roster->count, sizeof *grades), sum = 0;
    size_t count = 0;
    for (size_t i = 0; i < roster->count; i++) {
        double grade = row_number(&roster->students[i].row, COLUMN_GRADE);
        if (!isnan(grade))
            sum += grades[count++] = grade;
    }
    fprintf(out, "%zu student%s, %zu with a grade\n", roster->count, plural(roster->count), count);
    if (count > 0) {
        qsort(grades, count, sizeof *grades, by_value);
        fprintf(out, "Grades: mean %.1f, median %.1f, lowest %.1f, highest %.1f\n\n",
                sum / (double)count, (grades[(count - 1) / 2] + grades[count / 2]) / 2, grades[0],
                grades[count - 1]);
        print_histogram(out, grades, count);
    }
    free(grades);
}

struct cause_count {
    struct word {
        char *text;
        size_t uses;
    } * words;
    size_t count;
};

static void count_word(struct cause_count *tally, const char *text)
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
static void print_tally(FILE *out, const struct roster *roster, enum column column,
                        const char *heading)
{
    struct cause_count tally = {0};
    for (size_t i = 0; i < roster->count; i++) {
        char *cell = must_copy(row_text(&roster->students[i].row, column)), *rest = cell;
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

static void print_students(FILE *out, const struct roster *roster, const char *heading,
                           bool (*is_listed)(const struct row *), enum column shown)
{
    for (size_t i = 0; i < roster->count; i++) {
        const struct row *row = &roster->students[i].row;
        if (!is_listed(row))
            continue;
        start_item(out, &heading);
        fprintf(out, "%s: %s\n", row_text(row, COLUMN_STUDENT), row_text(row, shown));
    }
}

static bool is_ungraded(const struct row *row)
{
    return !*row_text(row, COLUMN_GRADE);
}

static bool is_copy(const struct row *row)
{
    return *row_text(row, COLUMN_COPY_OF);
}

static bool has_wide_gap(const struct row *row)
{
    return row_number(row, COLUMN_GAP) >= SUSPICIOUS_GAP;
}

static bool has_note(const struct row *row)
{
    return *row_text(row, COLUMN_NOTE);
}

static void print_path(FILE *out, const char **heading, const struct entry *entry)
{
    start_item(out, heading);
    print_text(out, entry->shown);
    fputc('\n', out);
}

static bool is_passed_over(const struct student *student, size_t file)
{
    return (file > 0 || student->is_ambiguous) && rank_of(&student->files[file]) != RANK_NOTHING;
}

static void print_count_passed_over(FILE *out, const struct roster *roster)
{
    size_t count = 0;
    for (size_t i = 0; i < roster->count; i++)
        for (size_t j = 0; j < roster->students[i].file_count; j++)
            count += is_passed_over(&roster->students[i], j);
    if (count > 0)
        fprintf(out,
                "\nEarlier versions and other files of these students, not graded: %zu. "
                "summary.txt lists them.\n",
                count);
}

void print_class_summary(FILE *out, const struct roster *roster, const struct claims *claims)
{
    const char *heading = "Not graded, since their names do not say whose they are:";
    print_distribution(out, roster);
    print_tally(out, roster, COLUMN_STATUS, "Status:");
    print_tally(out, roster, COLUMN_CAUSES, "Commonest failures, by the students who have them:");
    print_students(out, roster, "Copies of the lab's own allocators:", is_copy, COLUMN_COPY_OF);
    print_students(out, roster,
                   "Index points more on the public traces than on the hidden:", has_wide_gap,
                   COLUMN_GAP);
    print_students(out, roster, "To check:", has_note, COLUMN_NOTE);
    print_students(out, roster, "Without a grade:", is_ungraded, COLUMN_DETAIL);
    for (size_t i = 0; i < claims->unplaced_count; i++)
        print_path(out, &heading, claims->unplaced[i]);
    print_count_passed_over(out, roster);
}

void print_passed_over(FILE *out, const struct roster *roster)
{
    const char *no_heading = NULL;
    for (size_t i = 0; i < roster->count; i++)
        for (size_t j = 0; j < roster->students[i].file_count; j++)
            if (is_passed_over(&roster->students[i], j))
                print_path(out, &no_heading, roster->students[i].files[j].entry);
}
