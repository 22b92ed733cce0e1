/*
 * From what the instructor named to the students, and each student's attempts.
 *
 *     platforms.c   each platform's names, in one table
 *     layout.c      decides on one layout for a download, and so whose each of its entries is
 *     students.c    gathers the entries into students and attempts
 *     attempt.c     picks the one file of an attempt that is to be graded, and reads it
 *     files.c       lists and reads folders, archives and commits
 *     archive.c     knows zip, tar and gzip; inflate.c decompresses
 *
 * Nothing here writes to the disk or follows a student's link: archives are read in memory.
 * A string is "" where it is unknown, never NULL, and may hold any bytes.
 */
#ifndef GRADER_SUBMISSIONS_H
#define GRADER_SUBMISSIONS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Tens of times the length of any real mm.c. */
#define SOURCE_LIMIT ((size_t)2 << 20)

/* The file that tells a folder of grades from a student's. */
#define GRADES_MARKER ".malloclab-grades"

/* As strcmp, for numbers. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Start with: struct strings strings = {0}; */
struct strings {
    char **list;
    size_t count;
};

/* Takes `text`, which was allocated. */
void strings_add(struct strings *strings, char *text);
void strings_free(struct strings *strings);

/* Replaces one allocated string with another. */
void set_text(char **text, char *replacement);

enum late_mark { LATE_UNKNOWN, LATE_NO, LATE_YES };

enum time_kind {
    TIME_UNKNOWN,
    TIME_LOCAL, /* the download gives no zone, so its clock was read as if it showed UTC */
    TIME_EXACT,
};

enum upload_status {
    UPLOAD_OK,
    UPLOAD_MISSING,
    UPLOAD_EMPTY,
    UPLOAD_NOT_C,
    UPLOAD_TOO_LARGE,
    UPLOAD_AMBIGUOUS,
    UPLOAD_NOT_A_FILE,
    UPLOAD_UNREADABLE, /* the fault of the machine or the download, never the student's */
};

/* An attempt's file, or the reason why there is nothing to compile. */
struct upload {
    char *text; /* NULL if there is a problem */
    size_t length;
    enum upload_status status;
    char *problem; /* a sentence, for the student; otherwise NULL */
};

/* What a student handed in at one time. */
struct attempt {
    char *path; /* of the file to grade, as the instructor knows it: canvas.zip/x.tar/lab/mm.c */

    /*
     * The platform's part of the name, by which it takes feedback back. Canvas's is
     * "doejane_LATE_12345_678901_", and Moodle's is "Jane Doe_4711_assignsubmission_file".
     */
    char *prefix;

    int64_t time; /* in seconds since 1970 */
    enum time_kind time_kind;
    enum late_mark late; /* the platform's own mark */
    bool is_replacement; /* named after the download, to be graded in place of the others */

    /* For upload_read. A file on the disk is left there until then, as a class may have many. */
    char *disk_path;
    struct upload held;
};

struct student {
    char *name;
    char *id;           /* the platform's: Canvas's user, Moodle's participant, Gradescope's SID */
    char *login;        /* an e-mail address or a user name */
    char *team;         /* partners who handed in together have the same, and nobody else has */
    char *file_name;    /* for the student's reports: safe, and no one else's */
    const char *layout; /* of the download that named the student, as --layout spells it */

    /* At least one, oldest first. Where there is no deadline, the last is the one to grade. */
    struct attempt *attempts;
    size_t attempt_count;

    char *repository;           /* the .git folder, if the student's folder has one */
    char *note;                 /* what the instructor should check */
    struct strings passed_over; /* the paths of files that are no attempt's */
};

struct submissions {
    struct student *students; /* in name order */
    size_t count;
    struct strings layouts;  /* for each download: "x.zip: 8 students, in the layout canvas" */
    struct strings unplaced; /* the paths of files that are nobody's */
};

/*
 * Each path is a download or one student's work. `layout` is NULL to decide by the names. Fatal,
 * with the cause, if a path cannot be read, or if it is not clear whose its files are.
 */
struct submissions submissions_read(char *const *paths, size_t count, const char *layout);
void submissions_free(struct submissions *submissions);

/* From the name and the id. The caller frees it. */
char *safe_file_name(const struct student *student);

static inline const struct attempt *last_attempt(const struct student *student)
{
    return &student->attempts[student->attempt_count - 1];
}

/*
 * The last commit to the student's repository at or before `deadline`, which is INT64_MAX for the
 * last of all. False if there is none. It runs git. The caller frees the attempt.
 */
bool attempt_from_commit(const struct student *student, int64_t deadline, struct attempt *attempt);

/* One student's file, folder or archive, as a replacement. Fatal if there is no such path. */
struct attempt attempt_from_path(const char *path);
void attempt_free(struct attempt *attempt);

struct upload upload_read(const struct attempt *attempt);
void upload_free(struct upload *upload);

/* Calls `take` for each C file at or below `path`, in archives too. It must free `text`. */
typedef void source_taker(void *context, const char *path, char *text);
void read_sources(const char *path, source_taker *take, void *context);

/* The checksum of zip and gzip files. */
uint32_t crc32_of(const void *bytes, size_t length);

#endif
