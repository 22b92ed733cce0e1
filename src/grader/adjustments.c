/*
 * Reads the instructor's adjustments: points, overrides, extensions, teams, files and comments. A
 * student may have several rows. Anything unclear stops the run, as it would cost someone points.
 */
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "grader/grader.h"

enum adjustment_column {
    ADJUST_STUDENT,
    ADJUST_POINTS,
    ADJUST_GRADE,
    ADJUST_EXTENSION,
    ADJUST_LATE_DAYS,
    ADJUST_TEAM,
    ADJUST_FILE,
    ADJUST_COMMENT,
    ADJUST_COLUMNS
};

static const char *const headings[ADJUST_COLUMNS] = {
    "student", "points", "grade", "extension_days", "late_days", "team", "file", "comment",
};

/* Far past any real mark or extension: a larger number is a slip, such as an id. */
#define MAX_NUMBER 999

#define DASH "@(-|\xe2\x80\x93|\xe2\x80\x94)"
#define NO_TEAM "@(+(" DASH ")|[.?]|?(#)n?(/)a|no|none|no team|solo|alone|individual)"

struct adjustment_file {
    struct csv csv;
    size_t columns[ADJUST_COLUMNS]; /* NOBODY for one that it lacks */
    const struct csv_row *row;      /* that is being read */
};

static _Noreturn void PRINTF_LIKE(2, 3)
    refuse(const struct adjustment_file *file, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *cause = must_vformat(format, arguments);
    va_end(arguments);
    warning("%s:%zu: %s", file->csv.path, file->row->line, cause);
    free(cause);
    exit(STATUS_FAULT);
}

static const char *cell(const struct adjustment_file *file, enum adjustment_column column)
{
    return csv_text(file->row, file->columns[column]);
}

/* A heading that is misspelt would lose its whole column. */
static void read_headings(struct adjustment_file *file)
{
    file->row = file->csv.rows;
    for (size_t i = 0; i < ADJUST_COLUMNS; i++)
        file->columns[i] = NOBODY;
    for (size_t column = 0; column < file->row->count; column++) {
        const char *text = csv_text(file->row, column);
        size_t i = 0;
        while (i < ADJUST_COLUMNS && !is_heading(text, headings[i]))
            i++;
        if (i == ADJUST_COLUMNS && *text && *text != '#')
            refuse(file,
                   "'%s' is not one of the headings student, points, grade, extension_days, "
                   "late_days, team, file and comment. Put # before a heading of your own",
                   text);
        if (i < ADJUST_COLUMNS && file->columns[i] != NOBODY)
            refuse(file, "two columns are headed %s", headings[i]);
        if (i < ADJUST_COLUMNS)
            file->columns[i] = column;
    }
    if (file->columns[ADJUST_STUDENT] == NOBODY)
        refuse(file, "no column is headed student");
}

static void check_width(const struct adjustment_file *file)
{
    for (size_t column = 0; column < file->row->count; column++)
        if (*csv_text(file->row, column) && !*csv_text(file->csv.rows, column))
            refuse(file, "'%s' is under no heading; a cell with '%c' in it needs quotes",
                   csv_text(file->row, column), file->csv.separator);
}

/* NAN for an empty cell. */
static double read_number(const struct adjustment_file *file, enum adjustment_column column)
{
    double number = NAN, least = column == ADJUST_POINTS ? -MAX_NUMBER : 0;
    const char *text = cell(file, column);
    if (*text && (!parse_decimal(text, &number) || number < least || number > MAX_NUMBER))
        refuse(file, "%s takes a number from %g to %d, not '%s'", headings[column], least,
               MAX_NUMBER, text);
    return round(number * 100) / 100;
}

static void set_once(const struct adjustment_file *file, enum adjustment_column column,
                     double *setting)
{
    double number = read_number(file, column);
    if (!isnan(number) && !isnan(*setting) && number != *setting)
        refuse(file, "an earlier row gives this student another %s, %g", headings[column],
               *setting);
    *setting = isnan(number) ? *setting : number;
}

/* Those who work alone must not become one team, with the best of their grades. */
static const char *team_in_row(const struct adjustment_file *file)
{
    const char *team = cell(file, ADJUST_TEAM);
    if (strcmp(team, "0") == 0)
        refuse(file, "a spreadsheet may write 0 for no team; empty the cell, or rename the team");
    return fnmatch(NO_TEAM, team, FNM_EXTMATCH | FNM_CASEFOLD) == 0 ? "" : team;
}

static void read_team(const struct adjustment_file *file, struct adjustment *adjustment)
{
    const char *team = team_in_row(file);
    if (*team && adjustment->team && strcasecmp(team, adjustment->team) != 0)
        refuse(file, "an earlier row puts this student in another team, %s", adjustment->team);
    if (*team)
        set_text(&adjustment->team, must_copy(team));
}

/* The path starts from the adjustments' own folder, or else from the current one. */
static void read_replacement(const struct adjustment_file *file, struct adjustment *adjustment,
                             const struct store *store)
{
    const char *given = cell(file, ADJUST_FILE);
    if (!*given)
        return;
    if (adjustment->file.count > 0)
        refuse(file, "an earlier row gives this student a file too");
    char *folder = folder_of(file->csv.path), *beside = must_format("%s/%s", folder, given);
    const char *path = *given != '/' && access(beside, F_OK) == 0 ? beside : given;
    if (access(path, F_OK) != 0)
        refuse(file, "there is no file %s, in %s or in the current folder", given, folder);

    struct attempt attempt = attempt_from_path(path);
    attempt.is_replacement = true;
    handins_add(&adjustment->file, store, &attempt);
    attempt_free(&attempt);
    free(beside);
    free(folder);
}

static void read_marks(const struct adjustment_file *file, struct adjustment *adjustment)
{
    struct adjustment_line line = {read_number(file, ADJUST_POINTS), NULL};
    set_once(file, ADJUST_GRADE, &adjustment->grade);
    set_once(file, ADJUST_EXTENSION, &adjustment->extension_days);
    set_once(file, ADJUST_LATE_DAYS, &adjustment->late_days);
    if (isnan(line.points) && !*cell(file, ADJUST_COMMENT))
        return;
    line.comment = must_copy(cell(file, ADJUST_COMMENT));
    adjustment->lines = make_room(adjustment->lines, adjustment->line_count, sizeof line);
    adjustment->lines[adjustment->line_count++] = line;
}

/* With no roster, a partner or someone who is yet to hand in is known from this file alone. */
static size_t find_student(const struct adjustment_file *file, struct lookup *students,
                           struct class *class, bool has_roster)
{
    const char *name = cell(file, ADJUST_STUDENT);
    size_t found = lookup_any(students, name);
    bool is_mark_alone =
        *cell(file, ADJUST_POINTS) && !*team_in_row(file) && !*cell(file, ADJUST_FILE);
    if (!*name)
        refuse(file, "the row names no student");
    if (found == SEVERAL)
        refuse(file, "several students are called '%s'; use the id or the login", name);
    if (found == NOBODY && (has_roster || is_mark_alone))
        refuse(file, "no student %s is called '%s'",
               has_roster ? "on the roster" : "who handed in work", name);
    if (found != NOBODY)
        return found;

    struct record *record = class_add(class, name, "", "");
    add_note(record, "known only from %s:%zu", file_name(file->csv.path), file->row->line);
    lookup_add_record(students, record, class->count - 1);
    return class->count - 1;
}

/* A stray jdoe.c, which is not in the gradebook, must not take the marks of the roster's jdoe. */
static struct lookup list_students(const struct class *class, const struct roster *roster)
{
    struct lookup students = {0}, rows = {0};
    for (size_t i = 0; i < class->count; i++)
        if (class->records[i]->roster_row != NOBODY)
            lookup_add_row(&rows, roster, class->records[i]->roster_row, i);
    for (size_t i = 0; i < class->count; i++) {
        const struct record *record = class->records[i];
        if (record->roster_row != NOBODY)
            lookup_add_row(&students, roster, record->roster_row, i);
        else if (!is_on_platform(record) && lookup_any(&rows, record->name) < SEVERAL)
            continue;
        lookup_add_record(&students, record, i);
    }
    lookup_free(&rows);
    return students;
}

void adjustments_read(const char *path, bool teams_only, struct class *class,
                      const struct roster *roster, const struct store *store)
{
    struct adjustment_file file = {.csv = csv_read(path)};
    struct lookup students = list_students(class, roster);
    read_headings(&file);
    while (++file.row < file.csv.rows + file.csv.count) {
        check_width(&file);
        if (teams_only && !*team_in_row(&file))
            continue;
        size_t student = find_student(&file, &students, class, roster->csv.count > 0);
        struct adjustment *adjustment = &class->records[student]->adjustment;
        read_team(&file, adjustment);
        if (teams_only)
            continue;
        read_marks(&file, adjustment);
        read_replacement(&file, adjustment, store);
    }
    lookup_free(&students);
    csv_free(&file.csv);
}

void adjustment_free(struct adjustment *adjustment)
{
    for (size_t i = 0; i < adjustment->line_count; i++)
        free(adjustment->lines[i].comment);
    free(adjustment->lines);
    free(adjustment->team);
    handins_free(&adjustment->file);
}
