/*
 * Reads a platform's roster: whose row is whose, and which column is for the grades. To add a
 * platform, add a row to `formats`.
 */
#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "grader/grader.h"

/*
 * Patterns are the shell's, with its extensions, and match in any letter case. Within @(...), only
 * brackets make a sign stand for itself: a backslash does not.
 */
struct roster_format {
    const char *name;
    const char *marks[2];   /* headings that it always has */
    const char *layout;     /* of downloads that name students by `id`; NULL if none does */
    const char *id;         /* the heading of the platform's own number for a student */
    const char *assignment; /* the headings of columns that hold grades */
    const char *maximum;    /* what comes before the points possible, in such a heading */
    const char *new_column; /* a format for the heading of one that we add */
};

enum { CANVAS, BRIGHTSPACE, BLACKBOARD, MOODLE, CLASSROOM, PLAIN };

static const struct roster_format formats[] = {
    [CANVAS] = {"Canvas's gradebook",
                {"id", "section"},
                "canvas",
                "id",
                "* (+([0-9]))",
                .new_column = "%s"},
    [BRIGHTSPACE] = {"Brightspace's grades",
                     {"end?of?line?indicator", "*"},
                     .assignment = "* points grade*",
                     .maximum = "MaxPoints:",
                     .new_column = "%s Points Grade"},
    [BLACKBOARD] = {"Blackboard's grades",
                    {"username", "@(last access|availability|*[|]+([0-9]))"},
                    .assignment = "!(*total [[]*)[|]+([0-9])",
                    .maximum = "Total Pts:",
                    .new_column = "%s"},
    [MOODLE] = {"Moodle's worksheet",
                {"identifier", "last modified (grade)"},
                "moodle",
                "identifier",
                .assignment = "grade"},
    [CLASSROOM] = {"GitHub Classroom's roster",
                   {"identifier", "github_username"},
                   .assignment = "grade",
                   .new_column = "grade"},
    [PLAIN] = {"a list of students",
               {"*", "*"},
               .assignment = "@(grade|*malloc*)",
               .new_column = "grade"},
};

#define NAME_HEADINGS "@(student|name|student?name|full?name|roster_identifier|identifier)"
#define FIRST_NAME_HEADINGS "@(first|given)?(?)name"
#define LAST_NAME_HEADINGS "@(last|family|sur)?(?)name"
#define LOGIN_HEADINGS                                                                             \
    "@(*login*|*user?(?)name|user|*e?(-)mail*|netid|student|roster_identifier|identifier)"
#define NUMBER_HEADINGS                                                                            \
    "@(id|sid|sis?user?id|orgdefinedid|student?(?)@(id|number)|id?number|student|identifier)"

static bool matches(const char *text, const char *pattern)
{
    return fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static bool is_format(const struct roster *roster, int format)
{
    return roster->format == &formats[format];
}

static const char *heading_of(const struct roster *roster, size_t column)
{
    return roster->first_row > 0 ? csv_text(roster->csv.rows, column) : "";
}

static size_t find_column(const struct roster *roster, const char *pattern)
{
    for (size_t column = 0; column < roster->csv.rows->count; column++)
        if (matches(heading_of(roster, column), pattern))
            return column;
    return NOBODY;
}

static const char *cell_under(const struct roster *roster, size_t row, const char *pattern)
{
    return csv_text(&roster->csv.rows[row], find_column(roster, pattern));
}

/* ---- Moodle, whose headings are in the teacher's language ---- */

static const char *number_at_end(const char *text)
{
    const char *start = text + strlen(text);
    while (start > text && isdigit((unsigned char)start[-1]))
        start--;
    return start;
}

/* Each row starts with the word for "Participant", and a number. */
static bool lists_participants(const struct csv *csv)
{
    const char *first = csv->count > 1 ? csv_text(&csv->rows[1], 0) : "";
    size_t word = (size_t)(number_at_end(first) - first);
    for (size_t row = 1; row < csv->count; row++) {
        const char *cell = csv_text(&csv->rows[row], 0);
        if (strncmp(cell, first, word) != 0 || number_at_end(cell) != cell + word || !cell[word])
            return false;
    }
    return word > 0;
}

/* The maximum grade, which follows the grade, is the last column with one number for everybody. */
static size_t find_constant_column(const struct csv *csv)
{
    double number;
    for (size_t column = csv->rows->count; column-- > 2;) {
        const char *first = csv_text(&csv->rows[csv->count - 1], column);
        size_t row = 1;
        while (row < csv->count && strcmp(csv_text(&csv->rows[row], column), first) == 0)
            row++;
        if (row == csv->count && parse_decimal(first, &number) && number > 0)
            return column;
    }
    return NOBODY;
}

/* In any language, a later heading ends with the word for "grade" or "submission" in brackets. */
static bool is_translated_worksheet(const struct roster *roster)
{
    size_t maximum = find_constant_column(&roster->csv);
    size_t bracketed = find_column(roster, "*@([)]|\xef\xbc\x89)");
    return lists_participants(&roster->csv) && bracketed != NOBODY && maximum < bracketed;
}

/* A worksheet that was not exported with the download has the time of some other file. */
static void set_moodle_time(struct record *record, struct handin *handin, int64_t time)
{
    if (handin->time_kind == TIME_UNKNOWN) {
        handin->time = time;
        handin->time_kind = TIME_LOCAL;
    }
    if (time > handin->time)
        add_note(record, "the worksheet has a later time than this file; give a new download");
    else if (handin > record->handins.list && handin[-1].time_kind == TIME_LOCAL &&
             handin[-1].time >= handin->time)
        add_note(record, "the worksheet has no new time for this new file; export it again");
}

/* The worksheet has the time of each submission, which the download lacks. */
static void take_moodle_time(const struct roster *roster, size_t row, struct record *record)
{
    static const char *const time_formats[] = {"%A, %d %B %Y, %I:%M %p", "%A, %B %d, %Y, %I:%M %p",
                                               "%A, %d %B %Y, %H:%M"};
    const char *text = cell_under(roster, row, "last modified (submission)");
    struct handin *handin = own_handin(record);
    for (size_t i = 0; i < COUNT_OF(time_formats) && handin; i++) {
        struct tm time = {0};
        const char *end = strptime(text, time_formats[i], &time);
        if (end && !*end) {
            set_moodle_time(record, handin, timegm(&time));
            return;
        }
    }
}

/* The download puts "TEAM-" before a name, so only this shows that Jean-Luc has no team. */
static void check_moodle_team(const struct roster *roster, size_t row, struct record *record)
{
    const char *full_name = csv_text(&roster->csv.rows[row], 1);
    size_t before_dash = strcspn(record->name, "-");
    if (strcmp(record->layout, "moodle") == 0 &&
        !ends_with(record->name + before_dash, full_name) &&
        strncmp(record->name, full_name, before_dash + 1) == 0)
        *record->team = '\0';
}

/* ---- Which platform's it is ---- */

static bool has_marks(const struct roster *roster, int format)
{
    return find_column(roster, formats[format].marks[0]) != NOBODY &&
           find_column(roster, formats[format].marks[1]) != NOBODY &&
           (format != CANVAS || matches(heading_of(roster, 0), "@(student|lastname)"));
}

/* How many cells of a row could head a column that says who a student is. */
static size_t count_headings(const struct csv_row *row)
{
    size_t count = 0;
    for (const struct csv_cell *cell = row->cells; cell < row->cells + row->count; cell++)
        count += !strchr(cell->text, '@') &&
                 matches(cell->text, "@(" NAME_HEADINGS "|" LAST_NAME_HEADINGS "|" LOGIN_HEADINGS
                                     "|" NUMBER_HEADINGS ")");
    return count;
}

/* A title would be taken for the headings, and they for a student. */
static void check_headings_are_first(const struct csv *csv)
{
    enum { LONGEST_TITLE = 8 };
    for (size_t row = 1; row < csv->count && row <= LONGEST_TITLE; row++)
        if (count_headings(&csv->rows[row]) > count_headings(csv->rows))
            fatal("%s:%zu looks like the headings; remove the lines above it", csv->path,
                  csv->rows[row].line);
}

static void find_format(struct roster *roster)
{
    int format = 0;
    roster->first_row = 1;
    while (!has_marks(roster, format))
        format++;
    if (format == PLAIN && is_translated_worksheet(roster))
        format = MOODLE;
    roster->format = &formats[format];
    if (format == PLAIN)
        check_headings_are_first(&roster->csv);
    if (format == PLAIN && count_headings(roster->csv.rows) == 0)
        roster->first_row = 0;
}

/* Canvas has rows for the points possible, and for how each assignment's grades are posted. */
static bool is_student_row(const struct roster *roster, size_t row)
{
    const char *first = csv_text(&roster->csv.rows[row], 0);
    return row >= roster->first_row &&
           (!is_format(roster, CANVAS) || *cell_under(roster, row, "id") ||
            (*first && !is_points_row(&roster->csv.rows[row])));
}

/* A stray separator would put a grade in the wrong column. */
static void check_widths(const struct roster *roster)
{
    const struct csv *csv = &roster->csv;
    for (size_t row = 1; row < csv->count && roster->first_row > 0; row++)
        for (size_t column = csv->rows->count; column < csv->rows[row].count; column++)
            if (*csv_text(&csv->rows[row], column) && csv->rows->count > 1)
                fatal("%s:%zu has more cells than the heading; a name with '%c' in it needs quotes",
                      csv->path, csv->rows[row].line, csv->separator);
}

/* ---- Which column is the assignment's ---- */

static bool is_column_empty(const struct roster *roster, size_t column)
{
    for (size_t row = 0; row < roster->csv.count; row++)
        if (is_student_row(roster, row) && *csv_text(&roster->csv.rows[row], column))
            return false;
    return true;
}

struct column_choice {
    size_t *columns;
    size_t count;
};

/* Those whose headings fit `pattern`, and have `part` in them. */
static struct column_choice columns_with(const struct roster *roster, const char *pattern,
                                         const char *part)
{
    struct column_choice choice = {must_calloc(roster->csv.rows->count, sizeof(size_t)), 0};
    for (size_t column = 0; column < roster->csv.rows->count; column++)
        if (matches(heading_of(roster, column), pattern) &&
            strcasestr(heading_of(roster, column), part))
            choice.columns[choice.count++] = column;
    return choice;
}

static _Noreturn void ask_for_column(const struct roster *roster, const char *problem,
                                     struct column_choice choice)
{
    warning("%s %s. Give --column and part of the heading of one of these:", roster->csv.path,
            problem);
    for (size_t i = 0; i < choice.count; i++)
        print_paragraph(stderr, "  ", heading_of(roster, choice.columns[i]));
    exit(STATUS_FAULT);
}

/* "Lab 1" is the title of "Lab 1 (77)", though it is part of "Lab 10 (78)" too. */
static bool has_title(const char *heading, const char *title)
{
    return strncasecmp(heading, title, strlen(title)) == 0 &&
           matches(heading + strlen(title), "?( @([(]+([0-9])[)]|[[|]*|points grade*))");
}

static size_t named_column(const struct roster *roster, const char *pattern, const char *name)
{
    struct column_choice choice = columns_with(roster, pattern, name);
    size_t titled = 0, column = choice.columns[0];
    for (size_t i = 0; i < choice.count; i++)
        if (has_title(heading_of(roster, choice.columns[i]), name) && titled++ == 0)
            column = choice.columns[i];
    if (choice.count == 0)
        ask_for_column(roster, "has no such column", columns_with(roster, pattern, ""));
    if (choice.count > 1 && titled != 1)
        ask_for_column(roster, "has several such columns", choice);
    free(choice.columns);
    return column;
}

/* Unasked, we fill only a column that is clearly this deadline's, or the only one and empty. */
static size_t evident_column(const struct roster *roster, bool is_checkpoint)
{
    struct column_choice all = columns_with(roster, roster->format->assignment, "");
    struct column_choice ours = columns_with(roster, roster->format->assignment, "malloc");
    size_t column = all.count == 0 ? NOBODY : ours.count == 1 ? ours.columns[0] : all.columns[0];
    bool is_ours =
        ours.count == 1 && matches(heading_of(roster, column), "*checkpoint*") == is_checkpoint;
    bool is_only = all.count == 1 && (matches(heading_of(roster, column), "grade") ||
                                      is_column_empty(roster, column));
    if (all.count > 0 && !is_ours && !is_only)
        ask_for_column(roster, "does not show which column is for these grades",
                       ours.count > 1 ? ours : all);
    free(ours.columns);
    free(all.columns);
    return column;
}

static void choose_column(struct roster *roster, const struct grading_options *options)
{
    const char *name = kept_option(options, KEPT_COLUMN);
    if (name)
        roster->column = named_column(
            roster,
            roster->format->id || roster->format->maximum ? roster->format->assignment : "*", name);
    else if (is_format(roster, MOODLE) && find_column(roster, "grade") == NOBODY)
        roster->column = find_constant_column(&roster->csv) - 1;
    else
        roster->column = evident_column(roster, options->checkpoint);
    if (is_format(roster, MOODLE) && roster->column >= roster->csv.rows->count)
        fatal("%s has no column Grade; download the grading worksheet again", roster->csv.path);
}

/* ---- How many points the column has ---- */

/* The caller frees it. */
static char *maximum_text(const struct roster *roster)
{
    const struct csv *csv = &roster->csv;
    const char *mark = roster->format->maximum, *text = "";
    if (mark && (text = strcasestr(heading_of(roster, roster->column), mark))) {
        text += strlen(mark) + strspn(text + strlen(mark), " ");
        return must_format("%.*s", (int)strspn(text, "0123456789.,"), text);
    }
    for (size_t row = 1; row < csv->count; row++) {
        if (is_format(roster, MOODLE))
            return must_copy(csv_text(&csv->rows[row], roster->column + 1));
        if (is_points_row(&csv->rows[row]))
            return must_copy(csv_text(&csv->rows[row], roster->column));
    }
    return must_copy("");
}

static void choose_scale(struct roster *roster, const struct grading_options *options)
{
    const char *given = kept_option(options, KEPT_OUT_OF);
    char *text = maximum_text(roster);
    double full = full_marks(options);
    if (!is_format(roster, MOODLE) && matches(text, "[1-9][,.][0-9][0-9][0-9]?([,.]*)"))
        memmove(text + 1, text + 2, strlen(text + 1)); /* it separates thousands */
    bool has_maximum = parse_decimal(text, &roster->maximum) && roster->maximum > 0;
    if (is_format(roster, MOODLE) && !has_maximum)
        fatal("%s has no maximum grade; in Moodle, grade the assignment in points, not on a scale",
              roster->csv.path);
    if (given && (!parse_decimal(given, &full) || full <= 0))
        fatal("--out-of takes a number above 0, not '%s'", given);
    if (!given && has_maximum && roster->maximum > full)
        fatal(
            "in %s the assignment has %g points, and the lab gives %g. If you add the rest by "
            "hand, give --out-of %g. To scale the grades up, give --out-of %g",
            roster->csv.path, roster->maximum, full, roster->maximum, full);

    roster->maximum = has_maximum ? roster->maximum : NAN;
    roster->scale = has_maximum ? roster->maximum / full : 1;
    /* Moodle takes a point in every language, and a comma only in some. */
    roster->has_decimal_comma =
        strchr(text, ',') ||
        (roster->csv.separator == ';' && !strchr(text, '.') && !is_format(roster, MOODLE));
    free(text);
}

/* ---- Whose row is whose ---- */

static const char *platform_id(const struct roster *roster, size_t row)
{
    if (is_format(roster, MOODLE)) {
        size_t column = find_column(roster, roster->format->id);
        return number_at_end(csv_text(&roster->csv.rows[row], column == NOBODY ? 0 : column));
    }
    return roster->format->id ? cell_under(roster, row, roster->format->id) : "";
}

const char *moodle_participant(const struct roster *roster, const struct record *record)
{
    return record->roster_row != NOBODY && is_format(roster, MOODLE)
               ? platform_id(roster, record->roster_row)
               : NULL;
}

/* Whether the roster is a bare list, in which a line such as "Doe, Jane" needs no quotes. */
static bool is_one_column(const struct roster *roster)
{
    return roster->first_row == 0 || roster->csv.rows->count == 1;
}

/* The caller frees it. */
static char *name_in_row(const struct roster *roster, size_t row)
{
    const struct csv_row *cells = &roster->csv.rows[row];
    const char *last = cell_under(roster, row, LAST_NAME_HEADINGS);
    const char *first = cell_under(roster, row, FIRST_NAME_HEADINGS);
    const char *name = cell_under(roster, row, NAME_HEADINGS);
    if (is_one_column(roster))
        last = csv_text(cells, 0), first = csv_text(cells, 1);
    if (is_format(roster, MOODLE))
        name = csv_text(cells, 1);
    if (*last && *first)
        return must_format("%s, %s", last, first);
    return must_copy(*name ? name : *last ? last : csv_text(cells, 0));
}

/* A platform's own number is left out: the same digits may be another student's school number. */
void lookup_add_row(struct lookup *lookup, const struct roster *roster, size_t row, size_t item)
{
    const struct csv_row *cells = &roster->csv.rows[row];
    char *name = name_in_row(roster, row);
    lookup_add(lookup, KEY_NAME, name, item);
    free(name);
    for (size_t column = 0; column < cells->count; column++) {
        const char *heading = heading_of(roster, column), *text = csv_text(cells, column);
        if (roster->format->id && matches(heading, roster->format->id))
            continue;
        if (is_one_column(roster) || matches(heading, NAME_HEADINGS))
            lookup_add(lookup, KEY_NAME, text, item);
        if (is_one_column(roster) || matches(heading, LOGIN_HEADINGS) ||
            matches(text, "+([! ])@?*.?*"))
            lookup_add(lookup, KEY_LOGIN, text, item);
        if (is_one_column(roster) || matches(heading, NUMBER_HEADINGS))
            lookup_add(lookup, KEY_NUMBER, text, item);
    }
}

struct roster_index {
    struct lookup ids, others;
};

static bool has_platform_id(const struct roster *roster, const struct record *record)
{
    return *record->id && roster->format->layout &&
           (!*record->layout || strcmp(record->layout, roster->format->layout) == 0);
}

/* Gradescope's ids are the school's. Canvas's may be in a list that was made from its gradebook. */
static bool has_listed_id(const struct roster *roster, const struct record *record)
{
    return strcmp(record->layout, "gradescope") == 0 ||
           (strcmp(record->layout, "canvas") == 0 && is_format(roster, PLAIN));
}

/* All that a student is called must lead to one row, as far as it leads to any. */
static size_t find_row(const struct roster *roster, const struct roster_index *index,
                       const struct record *record)
{
    if (has_platform_id(roster, record))
        return lookup_find(&index->ids, KEY_NUMBER, record->id);
    size_t row = NOBODY, by_name = lookup_any(&index->others, record->name);
    size_t found[] = {
        has_listed_id(roster, record) ? lookup_find(&index->others, KEY_NUMBER, record->id)
                                      : NOBODY,
        lookup_find(&index->others, KEY_LOGIN, record->login),
        by_name == NOBODY && !*record->id ? lookup_find(&index->ids, KEY_NUMBER, record->name)
                                          : by_name,
    };
    for (size_t i = 0; i < COUNT_OF(found); i++) {
        if (row < SEVERAL && found[i] < SEVERAL && row != found[i])
            return SEVERAL;
        row = found[i] < row ? found[i] : row;
    }
    return row;
}

/* Of two who claim one row, only one that has the platform's id for it keeps it. */
static void claim_row(struct roster *roster, size_t row, struct record *record)
{
    struct record *rival = roster->records[row];
    if (!rival) {
        roster->records[row] = record;
        record->roster_row = row;
        return;
    }
    if (has_platform_id(roster, record) && !has_platform_id(roster, rival)) {
        roster->records[row] = record;
        record->roster_row = row;
        record = rival, rival = roster->records[row];
    }
    record->roster_row = NOBODY;
    add_note(record, "not in the gradebook, since %s has the same row of the roster", rival->name);
    if (!has_platform_id(roster, rival) && rival->roster_row != NOBODY) {
        rival->roster_row = NOBODY;
        add_note(rival, "not in the gradebook, since %s has the same row of the roster",
                 record->name);
    }
}

static void add_absent(struct roster *roster, size_t row, struct class *class)
{
    char *name = name_in_row(roster, row);
    const char *id = roster->format->id
                         ? platform_id(roster, row)
                         : cell_under(roster, row, "@(id|sid|orgdefinedid|student?id)");
    roster->records[row] = class_add(class, name, id + (*id == '#'), "");
    roster->records[row]->roster_row = row;
    free(name);
}

static struct roster_index index_rows(const struct roster *roster, size_t start, size_t end)
{
    struct roster_index index = {0};
    for (size_t row = start; row < end; row++) {
        if (!is_student_row(roster, row))
            continue;
        lookup_add(&index.ids, KEY_NUMBER, platform_id(roster, row), row);
        lookup_add_row(&index.others, roster, row, row);
    }
    return index;
}

static void index_free(struct roster_index *index)
{
    lookup_free(&index->others);
    lookup_free(&index->ids);
}

/* A row is not given an absentee's 0 while there is work that could be its student's. */
static void settle_unclaimed(struct roster *roster, size_t row, struct class *class)
{
    struct roster_index index = index_rows(roster, row, row + 1);
    for (size_t i = 0; i < class->count; i++)
        if (class->records[i]->roster_row == NOBODY &&
            find_row(roster, &index, class->records[i]) == row)
            roster->records[row] = class->records[i];
    if (!roster->records[row])
        add_absent(roster, row, class);
    index_free(&index);
}

/* Only the roster can tell that late/jdoe.c is from the download's doejane. */
static void merge_replacements(const struct roster *roster, const struct roster_index *index,
                               struct class *class)
{
    struct record **owners = must_calloc(roster->csv.count, sizeof(struct record *));
    for (size_t i = class->count; i-- > 0;) {
        size_t row = find_row(roster, index, class->records[i]);
        if (row < SEVERAL && is_on_platform(class->records[i]))
            owners[row] = class->records[i];
    }
    for (size_t i = class->count; i-- > 0;) {
        const struct record *record = class->records[i];
        bool is_file = record->is_named && !is_on_platform(record);
        size_t row = is_file ? find_row(roster, index, record) : NOBODY;
        if (row < SEVERAL && owners[row])
            class_merge(class, i, owners[row]);
    }
    free(owners);
}

static void match_students(struct roster *roster, struct class *class)
{
    struct roster_index index = index_rows(roster, 0, roster->csv.count);
    merge_replacements(roster, &index, class);
    size_t matched = 0;
    for (size_t i = 0; i < class->count; i++) {
        struct record *record = class->records[i];
        size_t row = find_row(roster, &index, record);
        matched += row != NOBODY;
        if (row >= SEVERAL)
            add_note(record, "not in the gradebook, since %s of the roster",
                     row == NOBODY ? "this matches no row" : "this matches several rows");
        else
            claim_row(roster, row, record);
        if (moodle_participant(roster, record)) {
            take_moodle_time(roster, row, record);
            check_moodle_team(roster, row, record);
        }
    }
    if (matched == 0)
        fatal("nobody who handed in work, such as %s, is in %s; is it this class's roster?",
              class->records[0]->name, roster->csv.path);
    index_free(&index);
}

/* ---- What gradebook.c must know of the platform ---- */

/* A new column goes last, but for Brightspace's, which must stay so. */
static size_t new_column_place(const struct roster *roster)
{
    size_t width = roster->csv.rows->count;
    for (size_t row = 0; row < roster->csv.count && is_one_column(roster); row++)
        width = roster->csv.rows[row].count > width ? roster->csv.rows[row].count : width;
    return is_format(roster, BRIGHTSPACE) ? find_column(roster, roster->format->marks[0]) : width;
}

static void describe_gradebook(struct roster *roster)
{
    roster->place = roster->column == NOBODY ? new_column_place(roster) : roster->column;
    roster->new_heading = roster->format->new_column;
    roster->stops_at_maximum = is_format(roster, MOODLE);
    /* Students write their names, and Moodle's "Online text". Its last column is the teacher's. */
    roster->first_staff_column = is_format(roster, CANVAS)   ? find_column(roster, "section")
                                 : is_format(roster, MOODLE) ? roster->csv.rows->count - 1
                                                             : NOBODY;
}

bool is_points_row(const struct csv_row *row)
{
    return matches(csv_text(row, 0), "points*possible");
}

struct roster roster_read(const struct grading_options *options, struct class *class)
{
    const char *given = kept_option(options, KEPT_ROSTER);
    char *path = given                        ? must_copy(given)
                 : options->kept[KEPT_ROSTER] ? NULL
                                              : course_file(options, "roster.csv");
    if (!path)
        return (struct roster){0};
    struct roster roster = {.csv = csv_read(path)};
    roster.records = must_calloc(roster.csv.count, sizeof(struct record *));
    find_format(&roster);
    check_widths(&roster);
    choose_column(&roster, options);
    choose_scale(&roster, options);
    describe_gradebook(&roster);
    match_students(&roster, class);
    for (size_t row = 0; row < roster.csv.count; row++)
        if (is_student_row(&roster, row) && !roster.records[row])
            settle_unclaimed(&roster, row, class);
    free(path);
    return roster;
}

void roster_free(struct roster *roster)
{
    csv_free(&roster->csv);
    free(roster->records);
}

void print_roster_line(FILE *out, const struct roster *roster)
{
    if (roster->csv.count == 0)
        return;
    fputs("Roster: ", out);
    print_text(out, roster->csv.path);
    fprintf(out, ", read as %s. The grades are in ", roster->format->name);
    print_text(out, roster->column == NOBODY ? "a new column" : heading_of(roster, roster->column));
    if (roster->scale != 1)
        fprintf(out, ", scaled to %g points", roster->maximum);
    fputs(".\n", out);
}
