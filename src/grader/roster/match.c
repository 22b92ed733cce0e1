/*
 * Finds each student's row of the roster, and the rows of those who are absent.
 */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "grader/roster/internal.h"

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
        if (roster->format->id && fits_pattern(heading, roster->format->id))
            continue;
        if (is_one_column(roster) || fits_pattern(heading, NAME_HEADINGS))
            lookup_add(lookup, KEY_NAME, text, item);
        if (is_one_column(roster) || fits_pattern(heading, LOGIN_HEADINGS) ||
            fits_pattern(text, "+([! ])@?*.?*"))
            lookup_add(lookup, KEY_LOGIN, text, item);
        if (is_one_column(roster) || fits_pattern(heading, NUMBER_HEADINGS))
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

void match_students(struct roster *roster, struct class *class)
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
    for (size_t row = 0; row < roster->csv.count; row++)
        if (is_student_row(roster, row) && !roster->records[row])
            settle_unclaimed(roster, row, class);
}
