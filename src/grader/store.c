/*
 * The folder of grades: its lock, the files in which it keeps what it knows, and the files that it
 * publishes. Each is written whole or not at all, so a run may be killed at any time.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "grader/grader.h"

/* Raise this only for a change that an older release would misread. New fields are not one. */
#define FORMAT_LINE "format 1\n"

#define PUBLISHED ".published" /* in records/ */
#define CHECKSUM_LINE "sha256 %s\n"
#define FILE_LIMIT ((size_t)1 << 30)

/* ---- Fields: "NAME VALUE" a line, with a space before each further line of a value ---- */

void fields_add(struct fields *fields, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fields->list = make_room(fields->list, fields->count, sizeof *fields->list);
    fields->list[fields->count++] =
        (struct field){must_copy(name), must_vformat(format, arguments)};
    va_end(arguments);
}

const char *fields_get(const struct fields *fields, const char *name)
{
    for (size_t i = 0; i < fields->count; i++)
        if (strcmp(fields->list[i].name, name) == 0)
            return fields->list[i].value;
    return "";
}

void fields_free(struct fields *fields)
{
    for (size_t i = 0; i < fields->count; i++) {
        free(fields->list[i].name);
        free(fields->list[i].value);
    }
    free(fields->list);
    *fields = (struct fields){0};
}

static void print_field(FILE *out, const struct field *field)
{
    const char *line = field->value;
    fputs(field->name, out);
    do {
        int length = (int)strcspn(line, "\n");
        fprintf(out, " %.*s\n", length, line);
        line += length;
    } while (*line++);
}

/* Takes `text` apart. */
static void parse_fields(char *text, struct fields *fields)
{
    while (*text) {
        char *name = text, *value = name + strcspn(name, " \n");
        char *end = text = value + (*value == ' ');
        for (; *text && (*text != '\n' || text[1] == ' '); text += *text == '\n' ? 2 : 1)
            *end++ = *text;
        text += *text == '\n';
        *end = '\0';
        if (*value)
            *value++ = '\0';
        fields_add(fields, name, "%s", value);
    }
}

char *store_path(const struct store *store, const char *part, const char *name)
{
    return must_format("%s/%s/%s", store->folder, part, name);
}

static void must_write(const char *path, const char *bytes, size_t length)
{
    char *folder = folder_of(path);
    if (!make_folders(folder) || !write_file(path, bytes, length))
        fatal_errno("cannot write %s", path);
    free(folder);
}

static bool holds(const char *path, const char *bytes, size_t length)
{
    size_t found_length;
    char *found = read_file(path, length, &found_length);
    bool is_same = found && found_length == length && memcmp(found, bytes, length) == 0;
    free(found);
    return is_same;
}

void store_save(const struct store *store, const char *part, const char *name,
                const struct fields *fields)
{
    struct text_stream printed;
    FILE *out = text_open(&printed);
    fputs(FORMAT_LINE, out);
    for (size_t i = 0; i < fields->count; i++)
        print_field(out, &fields->list[i]);
    if (fflush(out) == 0)
        fprintf(out, CHECKSUM_LINE, digest_of(printed.text, printed.length).text);
    text_close(&printed);

    char *path = store_path(store, part, name);
    if (!holds(path, printed.text, printed.length))
        must_write(path, printed.text, printed.length);
    free(path);
    free(printed.text);
}

/* Cuts off the last line, which tells whether the rest is as it was written. */
static enum load_status check_text(char *text, size_t length)
{
    char *last = length > 1 ? memrchr(text, '\n', length - 1) : NULL;
    if (!last++ || !starts_with(text, FORMAT_LINE))
        return LOAD_DAMAGED;
    char *checksum = must_format(CHECKSUM_LINE, digest_of(text, (size_t)(last - text)).text);
    enum load_status status = strcmp(last, checksum) == 0  ? LOAD_WHOLE
                              : strcmp(last, "end\n") == 0 ? LOAD_UNCHECKED
                                                           : LOAD_DAMAGED;
    *last = '\0';
    free(checksum);
    return status;
}

enum load_status store_load(const struct store *store, const char *part, const char *name,
                            struct fields *fields)
{
    size_t length;
    char *path = store_path(store, part, name), *text = read_file(path, FILE_LIMIT, &length);
    if (!text && errno != ENOENT)
        fatal_errno("cannot read %s", path);
    enum load_status status = text ? check_text(text, length) : LOAD_ABSENT;
    *fields = (struct fields){0};
    if (status == LOAD_WHOLE || status == LOAD_UNCHECKED)
        parse_fields(text + strlen(FORMAT_LINE), fields);
    free(text);
    free(path);
    return status;
}

/* ---- Publishing. A field's name is the file's hash, and its value the file's name. ---- */

/* "" if there is no such file. */
static struct digest_text hash_of_file(const char *path)
{
    size_t length;
    char *bytes = read_file(path, FILE_LIMIT, &length);
    if (!bytes && errno != ENOENT)
        fatal_errno("cannot read %s", path);
    struct digest_text hash = bytes ? digest_of(bytes, length) : (struct digest_text){""};
    free(bytes);
    return hash;
}

static const char *last_hash(const struct store *store, const char *name)
{
    size_t index = lookup_find(&store->before_index, KEY_EXACT, name);
    return index < store->before.count ? store->before.list[index].name : NULL;
}

/* With no hash to go by, a sheet is taken for edited, and a report is not. */
static bool was_edited(const struct store *store, const char *name, const char *path)
{
    const char *written = last_hash(store, name);
    struct digest_text found = hash_of_file(path);
    return *found.text && (written ? strcmp(found.text, written) != 0 : ends_with(name, ".csv"));
}

static void keep_if_edited(struct store *store, const char *name, const char *path)
{
    if (!was_edited(store, name, path))
        return;
    char *kept_name = NULL, *kept = NULL, *folder = store_path(store, "edited", "");
    for (unsigned number = 1; !kept || access(kept, F_OK) == 0; number++) {
        set_text(&kept_name, must_format("%u-%s", number, file_name(name)));
        set_text(&kept, store_path(store, "edited", kept_name));
    }
    if (!make_folders(folder) || rename(path, kept) != 0)
        fatal_errno("cannot move %s to %s", path, kept);
    strings_add(&store->edited,
                must_format("%s %s, so it is kept as %s/edited/%s", name,
                            last_hash(store, name) ? "was edited" : "may have been edited",
                            store->name, kept_name));
    free(folder);
    free(kept);
    free(kept_name);
}

static bool is_published(const struct store *store, const char *name)
{
    return lookup_find(&store->after_index, KEY_EXACT, name) != NOBODY;
}

static void note_published(struct store *store, const char *name, const char *hash)
{
    lookup_add(&store->after_index, KEY_EXACT, name, store->after.count);
    fields_add(&store->after, hash, "%s", name);
}

void publish(struct store *store, const char *name, const char *bytes, size_t length)
{
    if (is_published(store, name))
        return;
    char *path = store_path(store, ".", name);
    if (!holds(path, bytes, length)) {
        keep_if_edited(store, name, path);
        must_write(path, bytes, length);
    }
    note_published(store, name, digest_of(bytes, length).text);
    free(path);
}

void publish_text(struct store *store, const char *name, struct text_stream *printed)
{
    text_close(printed);
    publish(store, name, printed->text, printed->length);
    free(printed->text);
}

bool is_as_published(const struct store *store, const char *name)
{
    const char *written = last_hash(store, name);
    char *path = store_path(store, ".", name);
    bool is_same = written && strcmp(hash_of_file(path).text, written) == 0;
    free(path);
    return is_same;
}

void publish_again(struct store *store, const char *name)
{
    note_published(store, name, last_hash(store, name));
}

static void withdraw(struct store *store, const char *name)
{
    char *path = must_format("%s/%s", store->folder, name);
    keep_if_edited(store, name, path);
    if (unlink(path) != 0 && errno != ENOENT)
        fatal_errno("cannot remove %s", path);
    do
        *strrchr(path, '/') = '\0';
    while (rmdir(path) == 0); /* which stops at the first folder that holds anything */
    free(path);
}

void publish_finish(struct store *store)
{
    withdraw(store, "earlier.csv"); /* the first release's, whose rows are now in grades.csv */
    for (size_t i = 0; i < store->before.count; i++)
        if (!is_published(store, store->before.list[i].value))
            withdraw(store, store->before.list[i].value);
    store_save(store, "records", PUBLISHED, &store->after);
}

/* ---- The folder ---- */

bool is_store(const char *path)
{
    char *marker = must_format("%s/" GRADES_MARKER, path);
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
    char *path = must_format("%s/" GRADES_MARKER, folder), text[64] = "";
    int marker = open(path, O_RDWR | O_CLOEXEC | (is_empty(folder) ? O_CREAT : 0), 0666);
    if (marker < 0 && errno == ENOENT)
        fatal("%s holds files that are not grade.sh's; choose another folder with -o", folder);
    if (marker < 0)
        fatal_errno("cannot open %s", path);
    if (lockf(marker, F_TLOCK, 0) != 0)
        fatal_errno("cannot lock %s; is another grade.sh using it?", folder);

    ssize_t length = read(marker, text, sizeof text - 1);
    if (length < 0 || (length == 0 && dprintf(marker, FORMAT_LINE) < 0))
        fatal_errno("cannot write %s", path);
    if (length > 0 && strcmp(text, FORMAT_LINE) != 0)
        fatal("%s was written by a later release of the lab; use that one, or another folder",
              folder);
    free(path);
    return marker;
}

static void make_part(const struct store *store, const char *part)
{
    char *path = store_path(store, part, "");
    if (!make_folders(path))
        fatal_errno("cannot make %s", path);
    free(path);
}

struct store store_open(const char *folder)
{
    struct store store = {.name = folder};
    if (!make_folders(folder) || !(store.folder = realpath(folder, NULL)))
        fatal_errno("cannot make %s", folder);
    store.lock = take_marker(folder);
    store.work = must_format("%s/work", store.folder);
    /* A killed run's last compiler may still be writing there. What is left does no harm. */
    (void)remove_tree(store.work);
    make_part(&store, "work");
    make_part(&store, "records");
    make_part(&store, "sources");

    /* The folder may have been there before. Some file systems have no modes to change. */
    if (store_load(&store, "records", PUBLISHED, &store.before) == LOAD_ABSENT &&
        chmod(store.folder, S_IRWXU) != 0)
        warning("cannot make %s private: %s", folder, strerror(errno));
    for (size_t i = 0; i < store.before.count; i++)
        lookup_add(&store.before_index, KEY_EXACT, store.before.list[i].value, i);
    return store;
}

void store_close(struct store *store)
{
    if (!remove_tree(store->work))
        warning("cannot remove %s", store->work);
    close(store->lock);
    strings_free(&store->edited);
    lookup_free(&store->after_index);
    lookup_free(&store->before_index);
    fields_free(&store->after);
    fields_free(&store->before);
    free(store->work);
    free(store->folder);
}
