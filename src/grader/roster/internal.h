/*
 * What the files that read a roster share.
 */
#ifndef GRADER_ROSTER_INTERNAL_H
#define GRADER_ROSTER_INTERNAL_H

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

#define NAME_HEADINGS "@(student|name|student?name|full?name|roster_identifier|identifier)"
#define FIRST_NAME_HEADINGS "@(first|given)?(?)name"
#define LAST_NAME_HEADINGS "@(last|family|sur)?(?)name"
#define LOGIN_HEADINGS                                                                             \
    "@(*login*|*user?(?)name|user|*e?(-)mail*|netid|student|roster_identifier|identifier)"
#define NUMBER_HEADINGS                                                                            \
    "@(id|sid|sis?user?id|orgdefinedid|student?(?)@(id|number)|id?number|student|identifier)"

/*
 * roster.c: the platform, and its headings and cells.
 */

bool fits_pattern(const char *text, const char *pattern);
bool is_format(const struct roster *roster, int format);

/* Whether the roster is a bare list, in which a line such as "Doe, Jane" needs no quotes. */
bool is_one_column(const struct roster *roster);
bool is_student_row(const struct roster *roster, size_t row);
const char *heading_of(const struct roster *roster, size_t column);

/* The first whose heading fits; or NOBODY, and then the cell is empty. */
size_t find_column(const struct roster *roster, const char *pattern);
const char *cell_under(const struct roster *roster, size_t row, const char *pattern);

/* Moodle's maximum grade, just after the grade: the last column with one number for everybody. */
size_t find_constant_column(const struct csv *csv);
const char *number_at_end(const char *text);

/*
 * column.c. Each is fatal if the roster and the options leave it unclear.
 */

void choose_column(struct roster *roster, const struct grading_options *options);
void choose_scale(struct roster *roster, const struct grading_options *options);

/*
 * match.c
 */

/* Gives each row its student, and adds to the class those who are absent. */
void match_students(struct roster *roster, struct class *class);

#endif
