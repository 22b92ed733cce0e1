/*
 * The grader's parts, from the plumbing up. main.c has the map, and the order of a run.
 */
#ifndef GRADER_GRADER_H
#define GRADER_GRADER_H

#include "driver/driver.h"
#include "driver/score.h"
#include "grader/digest.h"
#include "grader/submissions/submissions.h"

#define SECONDS_PER_DAY (24 * 60 * 60)

/*
 * options.c: the command line.
 */

/* What to print for a single submission, in place of a class's summary. */
enum single { SINGLE_NONE, SINGLE_TEXT, SINGLE_AUTOLAB, SINGLE_GRADESCOPE };

/* The options that a folder of grades remembers, so that a rerun cannot forget one. */
enum kept_option {
    KEPT_TRACES,
    KEPT_AGAINST, /* a path a line */
    KEPT_ROSTER,
    KEPT_ADJUST,
    KEPT_COLUMN,
    KEPT_OUT_OF,
    KEPT_DUE,
    KEPT_COUNT
};

struct grading_options {
    const char *output;
    const char *layout; /* NULL to decide by the names */
    char *course;       /* absolute, or NULL */
    char *seed;         /* or NULL */
    bool public;        /* asked for by name */
    bool checkpoint;
    bool calibrate;
    unsigned jobs; /* 0 for one a core */
    enum single single;
    char *kept[KEPT_COUNT]; /* NULL if it was not given, and "" if it was given as "none" */
    char **inputs;
    size_t input_count;
};

/* Exits after -h and --version, and on bad usage. */
struct grading_options read_grading_options(int argc, char **argv);
void grading_options_free(struct grading_options *options);

/* As it is typed, without the dashes. */
const char *kept_option_name(enum kept_option option);

/* NULL if it is not in force. */
static inline const char *kept_option(const struct grading_options *options, enum kept_option which)
{
    return options->kept[which] && *options->kept[which] ? options->kept[which] : NULL;
}

/* The end of an absolute path that leads to it from the current folder, or else all of it. */
const char *short_path(const char *path);

/* The path of a file in the course's folder, or NULL if there is none. The caller frees it. */
char *course_file(const struct grading_options *options, const char *name);

/*
 * course.c: all that is the same for every student: the tools, the traces and the seed.
 */

struct course {
    const struct grading_options *options;
    char *home;          /* the lab's folder */
    char *supplied;      /* the folder of files that every submission is built with, or "" */
    char *tools;         /* holds the programs and objects that build a submission */
    char *jail_options;  /* one a line, as make wrote them */
    char *build_options; /* likewise */
    struct suite public;
    struct suite hidden;     /* empty without a seed */
    uint64_t checker_seed;   /* 0 without a seed, as in mdriver -p */
    struct strings starters; /* the text of each allocator in the handout */
    char *failure_prefix;    /* see struct settings; NULL if a report is read beside its traces */

    /* Of everything that could change what is measured, and of nothing that only scores it. */
    struct digest fingerprint;
};

struct course course_open(const struct grading_options *options);
void course_close(struct course *course);

static inline bool is_seeded(const struct course *course)
{
    return course->hidden.count > 0;
}

/* Whether `text` is an allocator of the handout's, but for its comments, strings and layout. */
bool is_starter(const struct course *course, const char *text);

/*
 * csv.c: spreadsheets, as programs and people save them.
 */

struct csv_cell {
    char *text;        /* without quotes, or spaces around it */
    size_t start, end; /* of the cell as it was written, in the file's text */
};

struct csv_row {
    struct csv_cell *cells;
    size_t count;
    size_t line; /* in the file, from 1 */
};

struct csv {
    char *path;
    char *text; /* UTF-8, whatever the file was */
    bool is_utf16;
    char separator;
    struct csv_row *rows; /* at least one; none is blank */
    size_t count;
};

/* Fatal, with the cause, if the file is no spreadsheet's. */
struct csv csv_read(const char *path);
void csv_free(struct csv *csv);

/* "" for a cell that the row is too short to have. */
const char *csv_text(const struct csv_row *row, size_t column);

/* Whether two headings differ in nothing but letter case, spaces and punctuation. */
bool is_heading(const char *text, const char *heading);

/* With a decimal point or comma. False if it is no plain number. */
bool parse_decimal(const char *text, double *number);

/* Whether a spreadsheet would run `text` as a formula. */
bool is_formula(const char *text);

/* Prints `text` as one cell that no spreadsheet runs. */
void print_csv_cell(FILE *out, const char *text);

/* Replaces `*text`, of `*length` bytes of UTF-8, with the same in the encoding that `csv` had. */
void csv_encode(const struct csv *csv, char **text, size_t *length);

/*
 * lookup.c: finds a student by what people and platforms call them.
 */

enum key_kind {
    KEY_EXACT,  /* as it is */
    KEY_LOGIN,  /* in any letter case; an e-mail address also by what comes before its @ */
    KEY_NUMBER, /* with or without zeros in front */
    KEY_NAME,   /* by its letters alone; "Doe, Jane" also as "Jane Doe" */
};

#define NOBODY SIZE_MAX
#define SEVERAL (SIZE_MAX - 1)

/* Start with: struct lookup lookup = {0}; */
struct lookup {
    void *tree;
};

/* An empty `text` is left out. */
void lookup_add(struct lookup *lookup, enum key_kind kind, const char *text, size_t item);

/* Each gives the one item that fits, or NOBODY, or SEVERAL. The second tries each kind in turn. */
size_t lookup_find(const struct lookup *lookup, enum key_kind kind, const char *text);
size_t lookup_any(const struct lookup *lookup, const char *text);
void lookup_free(struct lookup *lookup);

/*
 * store.c: the folder of grades, which is private and has one grader at a time.
 *
 *     grades.csv  gradebook.csv  summary.txt  reports/ ...   published: made anew by every run
 *     edited/         published files that someone had changed
 *     sources/        each file that was handed in, by its hash
 *     measurements/   what running each found, by a hash of all that it depends on
 *     records/        who each student is, and what they handed in; and the options in force
 *     work/           scratch
 */

/* Named texts, as the store keeps them. Start with: struct fields fields = {0}; */
struct fields {
    struct field {
        char *name, *value;
    } * list;
    size_t count;
};

void fields_add(struct fields *fields, const char *name, const char *format, ...) PRINTF_LIKE(3, 4);

/* The first by that name, or "". */
const char *fields_get(const struct fields *fields, const char *name);
void fields_free(struct fields *fields);

struct store {
    const char *name; /* as it was given */
    char *folder;     /* absolute, as is the next */
    char *work;
    int lock;

    struct fields before, after; /* the hash of each file that the last run published, and this */
    struct lookup before_index, after_index;
    struct strings edited; /* a line for each file that was moved to edited/ */
};

bool is_store(const char *path);

/* Makes the folder if need be. Fatal if it holds anything else, or is in use. */
struct store store_open(const char *folder);
void store_close(struct store *store);

/* The absolute path of PART/NAME. The caller frees it. */
char *store_path(const struct store *store, const char *part, const char *name);

enum load_status {
    LOAD_WHOLE,
    LOAD_UNCHECKED, /* a record from the first release, which has no checksum */
    LOAD_DAMAGED,
    LOAD_ABSENT
};

void store_save(const struct store *store, const char *part, const char *name,
                const struct fields *fields);
enum load_status store_load(const struct store *store, const char *part, const char *name,
                            struct fields *fields);

/* Puts a file for people at `name`, within the folder. One that was edited there is kept. */
void publish(struct store *store, const char *name, const char *bytes, size_t length);

/* The same for all that was put in `printed`, which it closes and frees. */
void publish_text(struct store *store, const char *name, struct text_stream *printed);

/* Whether a file is as the last run left it; and if so, publishes it in this run too. */
bool is_as_published(const struct store *store, const char *name);
void publish_again(struct store *store, const char *name);

/* Removes what the last run published and this one did not. */
void publish_finish(struct store *store);

/*
 * row.c: one student's line of grades.csv.
 */

enum row_status {
    ROW_OK,
    ROW_RULES,
    ROW_CHECKER,
    ROW_FAILED,
    ROW_TIMEOUT,
    ROW_COMPILE_ERROR,
    ROW_STARTER,
    ROW_EMPTY,
    ROW_NOT_C,
    ROW_TOO_LARGE,
    ROW_MISSING,
    ROW_ABSENT,
    /* These are for the instructor to settle, and have no grade. */
    ROW_UNVERIFIED,
    ROW_AMBIGUOUS,
    ROW_NOT_A_FILE,
    ROW_GRADER_ERROR,
    ROW_STATUS_COUNT
};

static inline bool has_grade(enum row_status status)
{
    return status < ROW_UNVERIFIED;
}

const char *status_name(enum row_status status);

/* ROW_STATUS_COUNT if there is none by that name. */
enum row_status status_named(const char *name);

/* Courses' scripts count columns, so a new one goes last. */
enum column {
    COLUMN_STUDENT,
    COLUMN_ID,
    COLUMN_LATE,
    COLUMN_FILE,
    COLUMN_STATUS,
    COLUMN_GRADE,
    COLUMN_CHECKPOINT,
    COLUMN_INDEX,
    COLUMN_UTILIZATION,
    COLUMN_SPEED,
    COLUMN_TRACES_PASSED,
    COLUMN_TRACES,
    COLUMN_CHECKER,
    COLUMN_PUBLIC_INDEX,
    COLUMN_GAP,
    COLUMN_CAUSES,
    COLUMN_DETAIL,
    COLUMN_COPY_OF,
    COLUMN_COPY_SHARE,
    COLUMN_NOTE,
    COLUMN_REPORT,
    COLUMN_EARNED,
    COLUMN_DAYS_LATE,
    COLUMN_TEAM,
    COLUMN_COUNT
};

/* Start with: struct row row = {0}; A cell is one line of printable UTF-8. */
struct row {
    char *cells[COLUMN_COUNT];
};

void row_set(struct row *row, enum column column, const char *format, ...) PRINTF_LIKE(3, 4);

/* NAN leaves the cell empty. */
void row_set_number(struct row *row, enum column column, double number, int decimals);

/* For an empty cell: "" and NAN. */
const char *row_text(const struct row *row, enum column column);
double row_number(const struct row *row, enum column column);
void row_free(struct row *row);

void print_csv_heading(FILE *out);
void print_csv_row(FILE *out, const struct row *row);

/* Fills the row from a record of the first release. False if a cell cannot be what it was. */
bool row_from_fields(struct row *row, const struct fields *fields);

/* "87.5", or "87.25" if an adjustment has hundredths; "" for NAN. */
struct short_text points_text(double points);

/*
 * class.c: everybody whom the folder of grades knows, from this run and from earlier ones.
 */

/* An attempt, as the store keeps it. */
struct handin {
    char *path, *prefix; /* as in struct attempt, like the next four */
    int64_t time;
    enum time_kind time_kind;
    enum late_mark late;
    bool is_replacement;
    enum row_status status;  /* ROW_OK if there is a file to build */
    char *problem;           /* otherwise a sentence */
    struct digest_text hash; /* of the file, which is in sources/; "" if there is none */
};

struct handins {
    struct handin *list; /* oldest first */
    size_t count;
};

/* What the instructor's file says of one student. A number that it does not give is NAN. */
struct adjustment {
    struct adjustment_line {
        double points;
        char *comment;
    } * lines;
    size_t line_count;
    double grade, extension_days, late_days;
    struct handins file; /* one, or none */
    char *team;          /* or NULL */
};

/* An attempt that may be the one that counts, and what running it found. */
struct candidate {
    struct record *owner; /* the student, or a partner */
    const struct handin *handin;
    double days_late; /* NAN if nothing tells */
    struct digest_text key;

    struct fields stored; /* see verdict_fields */
    enum row_status status;
    bool was_run; /* and so has scores */
    struct scores scores, public_scores;
    double earned; /* towards this deadline; NAN if it has no grade */
};

struct record {
    char *name, *id, *login, *team, *file_name, *layout, *repository; /* as in struct student */
    struct handins handins;
    bool is_named;     /* by this run's inputs */
    bool has_new_work; /* which they add to an earlier run's */

    /* A grade from the first release has no handins or measurements: only its row. */
    bool is_unmeasured;
    struct row row;

    size_t roster_row; /* or NOBODY */
    struct adjustment adjustment;
    struct record *next_partner; /* in a ring, which is of one without a team */
    struct candidate *candidates;
    size_t candidate_count;

    /* The sum. */
    const struct candidate *counted; /* maybe a partner's; NULL if there is none */
    enum row_status status;
    double earned, days_late, late_percent, late_penalty, points, grade;
};

struct class
{
    struct record **records;
    size_t count;
    struct lookup file_names;
    struct submissions download; /* of this run */
    struct strings merged;       /* the file names of records that class_merge has dropped */
};

/* Those of earlier runs, and then those of `options`' inputs. */
struct class class_read(const struct store *store, const struct grading_options *options);
void class_save(const struct class *class, const struct store *store);
void class_sort(struct class *class);
void class_free(struct class *class);

/* Adds a student who has handed in nothing. */
struct record *class_add(struct class *class, const char *name, const char *id, const char *login);

/* Drops the record at `index`, whose last file replaces `owner`'s. Later records move down. */
void class_merge(struct class *class, size_t index, struct record *owner);

/* Whether the student has an id or a login, and is not known by a file's name alone. */
bool is_on_platform(const struct record *record);

/* Makes `record` known in `lookup` by its name, id and login. */
void lookup_add_record(struct lookup *lookup, const struct record *record, size_t item);

/* Adds to what the instructor should check. */
void add_note(struct record *record, const char *format, ...) PRINTF_LIKE(2, 3);

/* Reads the attempt's file into the store, and adds it as the last. */
void handins_add(struct handins *handins, const struct store *store, const struct attempt *attempt);
void handins_free(struct handins *handins);

/* The last that the student handed in themselves, and that is no replacement; or NULL. */
struct handin *own_handin(const struct record *record);

/* The file's text, which the caller frees; NULL if the store has lost it. */
char *handin_text(const struct store *store, const struct handin *handin, size_t *length);

/*
 * roster/: reads a platform's roster, and gives it back with the grades in it.
 */

struct roster {
    struct csv csv; /* with no rows if there is no roster */
    const struct roster_format *format;
    size_t first_row;      /* 0 if there is no heading */
    size_t column;         /* for the grades; NOBODY if one must be added */
    double maximum, scale; /* that column's points, or NAN; and what it gets for one of ours */
    bool has_decimal_comma;
    struct record **records; /* by row; NULL for a row that is no student's */

    size_t place;              /* of the grades in the gradebook: `column`, or the new one */
    const char *new_heading;   /* a format, for the assignment's name */
    size_t first_staff_column; /* before it, a cell may hold what a student typed */
    bool stops_at_maximum;     /* Moodle passes over a higher grade in silence */
};

/* Reads the roster, gives each row its student, and adds to the class those who are absent. */
struct roster roster_read(const struct grading_options *options, struct class *class);
void roster_free(struct roster *roster);

/* Makes the student of `row` known in `lookup` by all that the roster calls them. */
void lookup_add_row(struct lookup *lookup, const struct roster *roster, size_t row, size_t item);

/* The participant's number, if the roster is Moodle's and has the student; or NULL. */
const char *moodle_participant(const struct roster *roster, const struct record *record);

/* Whether it is Canvas's row of the points possible. */
bool is_points_row(const struct csv_row *row);

void print_roster_line(FILE *out, const struct roster *roster);
void publish_gradebook(struct store *store, const struct roster *roster,
                       const struct grading_options *options);

/*
 * adjustments.c: the instructor's own marks, extensions, teams and comments.
 */

/* Fatal, with the line and the cause, for anything in the file that is not clear. */
void adjustments_read(const char *path, bool teams_only, struct class *class,
                      const struct roster *roster, const struct store *store);
void adjustment_free(struct adjustment *adjustment);

/*
 * grades.c: which attempt counts, and the sum that makes it a grade.
 */

struct deadline {
    bool is_set;
    int64_t time; /* the last second that is on time */
    long offset;  /* of its zone, in which a download's own times are read */
};

/* Fatal unless `text` is NULL, or ISO 8601 with a zone. */
struct deadline parse_deadline(const char *text);

/* Of the grade, or of the checkpoint. */
double full_marks(const struct grading_options *options);

/* Forms the teams, and gives each student the attempts that must be measured. */
void choose_candidates(struct class *class, const struct store *store, struct deadline deadline);

/* Scores what the candidate has stored, by today's policy. */
void score_candidate(struct candidate *candidate, const struct grading_options *options);

/* Once every candidate is scored: completes each student's sum and row. */
void add_up(struct class *class, const struct grading_options *options);

/* Lists whose grades differ from the last run's, and why. `grades` gets this run's. */
void print_changes(FILE *out, const struct class *class, const struct fields *last,
                   struct fields *grades);

/*
 * load.c: whether the machine was as busy for one candidate as for the others.
 */

/* The median of the C library's speeds beside the candidates; NAN if too few were timed. */
double usual_libc_speed(const struct class *class);

/* Of the speed beside this candidate, as a logarithm; NAN if it was not timed. */
double distance_from_usual(const struct candidate *candidate, double usual);

/* Whether its points would likely have been others under the usual load. */
bool was_moved_by_load(const struct candidate *candidate, double usual, bool is_checkpoint);

/*
 * jobs.c: measures the candidates, a job to a core.
 */

/* Loads and scores every candidate, measuring those that are new. Returns how many were. */
size_t measure_class(const struct course *course, const struct store *store, struct class *class);

/*
 * workdir.c: builds a submission, confined, in a folder of its own.
 */

struct build {
    bool succeeded;
    char *messages; /* the compiler's, cut short if there are very many */
    struct build_info info;
};

/* Makes the folder, and goes into it. The other functions work there. */
void workdir_enter(const struct course *course, const char *folder);

/* A failure here is the file's fault: one of the machine's is fatal. */
struct build workdir_build(const struct course *course, const char *text, size_t length);

/* How to run what was built, as `mdriver -p` would. Refers to `info`. */
struct run workdir_run(const struct build_info *info);

/* Fatal, with the reason, unless a file that is known to be good builds and runs here now. */
void try_control(const struct course *course);

/* A line for each function that the built file names and that grading makes fail; or NULL. */
char *find_refused_calls(void);

/*
 * verdict.c: all that running one submission finds out.
 */

struct verdict {
    enum row_status status;
    const char *problem; /* a sentence, if nothing could be run; otherwise NULL */
    struct build build;
    char *refused_calls; /* lines, if it failed and makes any that grading refuses; else NULL */
    struct result graded;
    bool is_hidden;       /* `graded` is of the hidden suite */
    bool has_public;      /* and the public one was run too */
    struct result public; /* only to show the gap, and failures that a student can reproduce */
};

/* Where, in the current folder, the short traces that reproduce failures are left. */
struct failure_folders {
    const char *public, *hidden;
};

/* Builds and runs `text` in the current folder. Fatal on a fault of the grader's. */
void reach_verdict(struct verdict *verdict, const struct course *course, const char *text,
                   size_t length, struct failure_folders folders);

/* Whether a fault came before the worker had got as far as calling the allocator. */
bool failed_to_start(const struct result *result);

/*
 * The verdict as the store keeps it: its measurements, and in words all that no policy changes.
 * It takes out of `verdict` what would give the hidden traces away.
 */
struct fields verdict_fields(struct verdict *verdict, const struct course *course,
                             struct failure_folders folders);

/*
 * feedback.c: what a student gets, as text, as JSON, and in the form of a platform.
 */

/* Each adds the words for a verdict to its fields: before, and after, the redaction. */
void add_private_findings(struct fields *fields, const struct verdict *verdict);
void add_findings(struct fields *fields, const struct verdict *verdict);

/* What --single prints, for a student whose one candidate has this verdict. */
void print_single(FILE *out, const struct verdict *verdict, const struct record *record,
                  const struct grading_options *options);

void publish_reports(struct store *store, const struct record *record,
                     const struct grading_options *options);

/* The report with its short traces in it, for a platform that hands back one file. */
void print_platform_feedback(FILE *out, const struct record *record,
                             const struct grading_options *options);

/*
 * gradescope.c: results.json.
 */

/* `result` is NULL if nothing was run, or there is no grade. A checkpoint lists no tests. */
void print_gradescope(FILE *out, const struct result *result, const char *report, bool checkpoint);

/*
 * feedback_zip.c: the reports, named as Canvas and Moodle take them back.
 */

/* For the students whose platform takes feedback back; no file if there are none. */
void publish_feedback_zip(struct store *store, const struct class *class,
                          const struct roster *roster, const struct grading_options *options);

/*
 * similar.c: has similarity/ compare the files that count.
 */

/*
 * Publishes similar.csv and similar.html, and fills in the columns on copying. Returns the number
 * of pairs. It compares again only if a file, or what it is compared with, has changed.
 */
size_t publish_similarity(struct store *store, const struct course *course, struct class *class);

/*
 * calibrate.c: a scale for the course's traces.
 */

/* Prints one that fits the class, with the grades that it gives. If none does, warns and is false.
 */
bool calibrate(FILE *out, const struct class *class, const struct suite *suite);

/*
 * summary.c: the class at a glance, and all that needs the instructor's attention.
 */

/* The traces, the deadline and the downloads that the grades rest on. */
void print_conditions(FILE *out, const struct course *course, const struct class *class);
void print_class_summary(FILE *out, const struct class *class,
                         const struct grading_options *options);

/* Each file of the download that has an owner but did not count. */
void print_passed_over(FILE *out, const struct class *class);

#endif
