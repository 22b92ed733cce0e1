/*
 * What the files of this folder share, from the lowest up. The rest of the grader needs only
 * submissions.h.
 */
#ifndef GRADER_SUBMISSIONS_INTERNAL_H
#define GRADER_SUBMISSIONS_INTERNAL_H

#include "grader/submissions/submissions.h"
#include "util/util.h"

/* ---- inflate.c ---- */

/* Bytes that someone else owns. */
struct slice {
    const unsigned char *bytes;
    size_t length;
};

/* Start with: struct buffer buffer = {.limit = BYTES}; The caller frees `bytes`. */
struct buffer {
    unsigned char *bytes;
    size_t length, capacity, limit;
};

/*
 * Decompresses the stream at the start of `in` onto the end of `out`, and moves `in` past it.
 * Returns 0, EFBIG at the buffer's limit, or EBADMSG.
 */
int inflate(struct slice *in, struct buffer *out);

/* ---- archive.c ---- */

enum entry_kind {
    ENTRY_FILE,
    ENTRY_FOLDER,
    ENTRY_LINK, /* or a device or a pipe: never opened */
    ENTRY_UNREADABLE,
    ENTRY_GRADES, /* the output of a run of ours: not looked into */
};

enum storage { ON_DISK, IN_TAR, IN_ZIP, DEFLATED_IN_ZIP, LOCKED_IN_ZIP, IN_GIT };

/* A file or folder on the disk, in an archive or in a commit. */
struct entry {
    char *name; /* at the top of a tree, the whole path */
    enum entry_kind kind;
    struct entry *parent, *children, *next; /* in name order */

    enum storage storage;
    struct slice stored; /* the packed bytes, or the name of git's object */
    uint64_t size;
    uint32_t crc;

    /* At the top of an archive or a commit: what the entries below refer to. */
    struct slice memory;
    bool is_mapped;
    const char *repository;
};

/* Entries whose names are still whole paths. */
struct members {
    struct entry *list;
    size_t count, limit;
};

/* These return 0, EFBIG at the limit of what they add to, or EBADMSG. */
int add_member(struct members *members, struct entry member);
int list_archive(struct slice archive, struct members *members); /* a zip or a tar file */
int gunzip(struct slice gzip, struct buffer *out);

bool is_gzip(struct slice file);

/* ---- files.c ---- */

/* What is left of the limits on the archives of one attempt, or of one download. */
struct archive_limits {
    uint64_t archive_bytes; /* of each archive as it is */
    uint64_t unpacked_bytes;
    size_t members;
};

/* A download is read in place, unless it is a gzipped tar file. */
#define DOWNLOAD_ALLOWANCE ((struct archive_limits){SIZE_MAX, 1 << 30, SIZE_MAX})

/* Of `path` and all that is below it, hidden folders' contents aside. Fatal if it is not there. */
struct entry *tree_of_path(const char *path);

/* Of a zip, tar or gzipped tar file. NULL on failure, with errno as for entry_read. */
struct entry *tree_of_archive(const struct entry *archive, struct archive_limits *allowance);

/* Of the last commit by `deadline`, whose time it gives; NULL if there is none. */
struct entry *tree_of_commit(const char *repository, int64_t deadline, int64_t *time);

void tree_free(struct entry *top);

/* As read_file. errno is EBADMSG for a damaged archive, and ENOTSUP for one that is locked. */
char *entry_read(const struct entry *file, size_t limit, size_t *length);
const char *read_error(int error);

/* The caller frees it. */
char *entry_path(const struct entry *entry);

/* `pattern` is the shell's, with @(a|b), and matches in either case. */
bool is_named(const char *name, const char *pattern);
const struct entry *child_named(const struct entry *folder, const char *pattern);

/* ---- platforms.c ---- */

/* An entry of a download, and what its name says. Its strings are allocated. */
struct download_item {
    const struct entry *entry;
    const struct platform *platform; /* NULL if the name is only the student's */
    char *key;                       /* the same for all of one student's, and no one else's */
    char *name, *id, *login, *team;
    char *prefix;    /* the platform's part of the entry's name */
    char *upload;    /* the student's part */
    bool is_receipt; /* the platform wrote it, in place of a file or beside one */

    int64_t version;  /* the same for all of one attempt, and greater for a later one */
    uint64_t file_id; /* greater for a later file of the same attempt */
    int64_t time;
    enum time_kind time_kind;
    enum late_mark late;

    size_t batch;  /* which download, or run of single paths, it came in */
    bool is_alone; /* it was named by itself, and not found in a download */
};

struct items {
    struct download_item *list;
    size_t count;
};

/* The numbers are of groups in `pattern`, and are 0 for what a platform's names leave out. */
struct platform {
    const char *layout;
    const char *pattern; /* its first match parts the student's name from the upload's */
    int name;            /* 0 for all that is before the match */
    int id, version, file_id, late, receipt, upload;
    int time, minutes;

    bool makes_no_folders; /* so a folder with such a name is no sign of this platform */
    bool numbers_files;    /* in a student's folder, each attempt is N_FILE */

    const char *time_formats[3];
    const char *own_files; /* that come with the download, and are nobody's */

    /* Adds what takes all the names, or another file, to know. */
    void (*complete)(struct items *own);
};

/* Ends with one that has no layout. Of two that fit a download as well, the earlier is meant. */
extern const struct platform platforms[];

bool platform_matches(const struct platform *platform, const struct entry *entry);

void add_platform_items(struct items *items, const struct platform *platform,
                        const struct entry *entry);

/* For a student who is known by nothing but `name`. `path` tells them from a namesake. */
struct download_item *add_plain_item(struct items *items, const struct entry *entry,
                                     const char *name, const char *path);

/* Once all the downloads have been read. */
void complete_items(struct items *items);
void items_free(struct items *items);

/* ---- attempt.c ---- */

/* How likely a file is to be the submission. */
enum rank {
    RANK_NOTHING,
    RANK_HIDDEN,
    RANK_NOT_C,
    RANK_ARCHIVE, /* that is not, or cannot be, opened */
    RANK_STARTER,
    RANK_C,
    RANK_UNTOUCHED_MM, /* as the handout had it, so the work may be in another folder */
    RANK_UNREADABLE,
    RANK_RENAMED_MM,
    RANK_MM,
};

/* By the name alone. */
enum rank rank_of_name(const char *name);
bool is_readable_archive(const char *name);
bool is_hidden(const struct entry *entry);

/* A hidden entry that nobody would miss, such as .git. */
bool is_clutter(const struct entry *entry);

/* The handout's driver/, which comes back in students' folders with C files that are ours. */
bool is_our_driver(const struct entry *folder);

struct chosen_file {
    struct attempt attempt;
    enum rank rank;
    char *note; /* or NULL */
};

/* `items` are all of one attempt. Adds the other files in them to `passed_over`. */
struct chosen_file choose_file(const struct download_item *items, size_t count,
                               struct strings *passed_over);

/* ---- layout.c ---- */

/* Fatal unless `layout` is NULL or the name of one. */
void check_layout(const char *layout);

/* Returns the tree that the new items refer to. Adds what is nobody's to `unplaced`. */
struct entry *read_input(const char *path, const char *layout, struct items *items,
                         struct strings *unplaced);

const char *layout_of(const struct download_item *item);

#endif
