/*
 * The output folder: its lock, its records, and the files about the whole class.
 */
#include "grader/grader.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/util.h"

/* Raise this only for a change that an older release would misread. New columns are not one. */
#define FORMAT "1"

#define MARKER ".malloclab-grades"
#define MARKER_TEXT "format " FORMAT "\n"
#define RECORD_END "end\n"

bool is_store(const char *path)
{
    char *marker = must_format("%s/" MARKER, path);
    bool exists = access(marker, F_OK) == 0;
    free(marker);
    return exists;
}

static bool is_empty(const char *folder)
{
    DIR *listing = opendir(folder);
    size_t count = 0;
    if (!listing)
        fatal_errno("cannot use %s for the grades", folder);
    while (readdir(listing))
        count++;
    closedir(listing);
    return count <= 2; /* . and .. */
}

/* The kernel drops the lock however we die. An empty marker is one whose writer was killed. */
static int take_marker(const char *folder)
{
    char *path = must_format("%s/" MARKER, folder), text[64] = "";
    int marker = open(path, O_RDWR | O_CLOEXEC | (is_empty(folder) ? O_CREAT : 0), 0666);
    if (marker < 0 && errno == ENOENT)
        fatal("%s holds files that are not grade.sh's; choose another folder with -o", folder);
    if (marker < 0)
        fatal_errno("cannot open %s", path);
    if (lockf(marker, F_TLOCK, 0) != 0)
        fatal_errno("cannot lock %s; is another grade.sh using it?", folder);

    ssize_t length = read(marker, text, sizeof text - 1);
    if (length < 0 || (length == 0 && dprintf(marker, MARKER_TEXT) < 0))
        fatal_errno("cannot write %s", path);
    if (length > 0 && strcmp(text, MARKER_TEXT) != 0)
        fatal("%s was written by a later release of the lab; use that one, or another folder",
              folder);
    free(path);
    return marker;
}

static void make_part(const struct store *store, const char *part, mode_t mode)
{
    char *path = must_format("%s/%s", store->folder, part);
    if (mkdir(path, mode) != 0 && errno != EEXIST)
        fatal_errno("cannot make %s", path);
    free(path);
}

struct store store_open(const char *folder)
{
    struct store store;
    if (!make_folders(folder) || !(store.folder = realpath(folder, NULL)))
        fatal_errno("cannot make %s", folder);
    store.lock = take_marker(folder);
    store.work = must_format("%s/work", store.folder);
    /* A killed run's last compiler may still be writing there. What is left does no harm. */
    (void)remove_tree(store.work);
    make_part(&store, "work", S_IRWXU);
    make_part(&store, "records", S_IRWXU);
    make_part(&store, "reports", 0777);
    return store;
}

void store_close(struct store *store)
{
    if (!remove_tree(store->work))
        warning("cannot remove %s", store->work);
    close(store->lock);
    free(store->work);
    free(store->folder);
}

struct new_file file_begin(const char *path)
{
    struct new_file file;
    if (!new_file_open(&file, path))
        fatal_errno("cannot write %s", path);
    return file;
}

void file_finish(struct new_file *file)
{
    if (!new_file_commit(file))
        fatal_errno("cannot write the results");
}

void store_publish(const struct store *store, const char *draft, const char *part, const char *name)
{
    char *path = must_format("%s/%s/%s", store->folder, part, name);
    struct stat status;
    bool exists = draft && stat(draft, &status) == 0;
    if (exists)
        make_part(store, part, S_IRWXU);
    if ((!exists || S_ISDIR(status.st_mode)) && !remove_tree(path))
        fatal_errno("cannot remove %s", path);
    if (exists && rename(draft, path) != 0)
        fatal_errno("cannot write %s", path);
    free(path);
}

void store_print_record(FILE *out, const char *key, const struct row *row)
{
    fprintf(out, MARKER_TEXT "key %s\n", key);
    print_record(out, row);
    fputs(RECORD_END, out);
}

static bool has_report(const struct store *store, const char *name, const char *extension)
{
    char *path = must_format("%s/reports/%s.%s", store->folder, name, extension);
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

bool store_recall(const struct store *store, const char *name, const char *key, struct row *row)
{
    char *path = must_format("%s/records/%s", store->folder, name);
    char *start = must_format(MARKER_TEXT "key %s", key ? key : "");
    char *text = read_file(path, 1 << 20, NULL);
    bool found = text && starts_with(text, start) && ends_with(text, "\n" RECORD_END) &&
                 has_report(store, name, "txt") && has_report(store, name, "json");
    if (found)
        *row = parse_record(text);
    free(text);
    free(start);
    free(path);
    return found;
}

static int by_text(const void *first, const void *second)
{
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

static const char **sorted_stems(const struct roster *roster)
{
    const char **stems = must_calloc(roster->count, sizeof *stems);
    for (size_t i = 0; i < roster->count; i++)
        stems[i] = roster->students[i].stem;
    qsort(stems, roster->count, sizeof *stems, by_text);
    return stems;
}

static size_t print_earlier(FILE *out, const struct store *store, const struct roster *roster)
{
    struct dirent **records;
    const char **stems = sorted_stems(roster);
    char *folder = must_format("%s/records", store->folder);
    int count = scandir(folder, &records, NULL, alphasort);
    size_t printed = 0;
    if (count < 0)
        fatal_errno("cannot read %s", folder);

    print_csv_heading(out);
    for (int i = 0; i < count; i++) {
        const char *name = records[i]->d_name;
        struct row row;
        if (!bsearch(&name, stems, roster->count, sizeof *stems, by_text) &&
            store_recall(store, name, NULL, &row)) {
            print_csv_row(out, &row);
            row_free(&row);
            printed++;
        }
        free(records[i]);
    }
    free(records);
    free(folder);
    free(stems);
    return printed;
}

size_t write_class_files(const struct store *store, const struct roster *roster,
                         const struct claims *claims)
{
    char *path = must_format("%s/sheet", store->work);

    struct new_file file = file_begin(path);
    size_t earlier = print_earlier(file.stream, store, roster);
    file_finish(&file);
    store_publish(store, earlier ? path : NULL, ".", "earlier.csv");

    file = file_begin(path);
    print_csv_heading(file.stream);
    for (size_t i = 0; i < roster->count; i++)
        print_csv_row(file.stream, &roster->students[i].row);
    file_finish(&file);
    store_publish(store, path, ".", "grades.csv");

    file = file_begin(path);
    print_class_summary(file.stream, roster, claims);
    print_passed_over(file.stream, roster);
    file_finish(&file);
    store_publish(store, path, ".", "summary.txt");
    free(path);
    return earlier;
}
