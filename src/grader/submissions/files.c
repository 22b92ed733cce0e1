/*
 * Lists a folder, a zip or tar file, or a git commit as a tree of entries, and reads a file from
 * any of them. Nothing is unpacked to the disk, so a member's name is never more than a name, and
 * only the members that are asked for are decompressed.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "grader/submissions/internal.h"

/* Bounds every recursion over a tree. What is deeper in an archive stays in the last name. */
enum { MAX_DEPTH = 32, LONGEST_NAME = 512 };

void strings_add(struct strings *strings, char *text)
{
    strings->list = make_room(strings->list, strings->count, sizeof *strings->list);
    strings->list[strings->count++] = text;
}

void strings_free(struct strings *strings)
{
    for (size_t i = 0; i < strings->count; i++)
        free(strings->list[i]);
    free(strings->list);
}

bool is_named(const char *name, const char *pattern)
{
    /* Matching takes more than linear time, and only an archive can hold a name this long. */
    return strnlen(name, LONGEST_NAME) < LONGEST_NAME &&
           fnmatch(pattern, name, FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

const struct entry *child_named(const struct entry *folder, const char *pattern)
{
    for (const struct entry *child = folder->children; child; child = child->next)
        if (is_named(child->name, pattern))
            return child;
    return NULL;
}

char *entry_path(const struct entry *entry)
{
    if (!entry->parent)
        return must_copy(entry->name);
    char *above = entry_path(entry->parent);
    char *path = must_format("%s/%s", above, entry->name);
    free(above);
    return path;
}

/* It goes first among its parent's children, so they are added from last to first. */
static struct entry *add_entry(struct entry *parent, struct entry contents)
{
    struct entry *entry = must_calloc(1, sizeof *entry);
    *entry = contents;
    if ((entry->parent = parent)) {
        entry->next = parent->children;
        parent->children = entry;
    }
    return entry;
}

void tree_free(struct entry *top)
{
    for (struct entry *child = top->children, *next; child; child = next) {
        next = child->next;
        tree_free(child);
    }
    if (top->is_mapped)
        munmap((void *)top->memory.bytes, top->memory.length);
    else
        free((void *)top->memory.bytes);
    free(top->name);
    free(top);
}

/* ---- The disk ---- */

static enum entry_kind kind_of_mode(mode_t mode)
{
    return S_ISDIR(mode) ? ENTRY_FOLDER : S_ISREG(mode) ? ENTRY_FILE : ENTRY_LINK;
}

static int is_child(const struct dirent *found)
{
    return strcmp(found->d_name, ".") != 0 && strcmp(found->d_name, "..") != 0;
}

/* The marker's name is not enough, or a student's stray file would cost them their row. */
static bool holds_grades(const struct entry *folder)
{
    size_t length;
    const struct entry *marker = child_named(folder, GRADES_MARKER);
    char *text =
        marker && marker->kind == ENTRY_FILE ? entry_read(marker, LONGEST_NAME, &length) : NULL;
    bool is_marked = text && starts_with(text, "format ");
    free(text);
    return is_marked && child_named(folder, "records") && !child_named(folder, "*.c");
}

static void list_folder(struct entry *folder, int depth)
{
    struct dirent **found;
    char *path = entry_path(folder);
    int count = scandir(path, &found, is_child, alphasort);
    for (int i = count - 1; i >= 0; i--) {
        struct stat status;
        struct entry *child =
            add_entry(folder, (struct entry){.name = must_copy(found[i]->d_name)});
        char *child_path = entry_path(child);
        child->kind =
            lstat(child_path, &status) == 0 ? kind_of_mode(status.st_mode) : ENTRY_UNREADABLE;
        free(child_path);
        free(found[i]);
    }
    if (count >= 0)
        free(found);
    free(path);

    folder->kind = count < 0              ? ENTRY_UNREADABLE
                   : holds_grades(folder) ? ENTRY_GRADES
                                          : ENTRY_FOLDER;
    for (struct entry *child = folder->children; child; child = child->next)
        if (folder->kind == ENTRY_FOLDER && child->kind == ENTRY_FOLDER && *child->name != '.' &&
            depth < MAX_DEPTH)
            list_folder(child, depth + 1);
}

/* A link that the instructor named is followed. */
struct entry *tree_of_path(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || access(path, S_ISDIR(status.st_mode) ? R_OK | X_OK : R_OK) != 0)
        fatal_errno("cannot read %s", path);
    struct entry *top = add_entry(
        NULL, (struct entry){.name = must_copy(path), .kind = kind_of_mode(status.st_mode)});
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
        top->name[end - 1] = '\0';
    if (top->kind == ENTRY_FOLDER)
        list_folder(top, 0);
    return top;
}

/* ---- From a list of paths to a tree ---- */

/* Without any empty parts or ".", so that one folder has one spelling. */
static char *tidy_path(const struct entry *member)
{
    char *tidy = must_calloc(strlen(member->name) + 2, 1), *end = tidy, *rest = member->name;
    for (const char *part; (part = strsep(&rest, "/"));)
        if (*part && strcmp(part, ".") != 0)
            end = stpcpy(stpcpy(end, part), "/");
    if (end > tidy && member->kind != ENTRY_FOLDER)
        end[-1] = '\0';
    free(member->name);
    return tidy;
}

static int by_name_backwards(const void *first, const void *second)
{
    return strcmp(((const struct entry *)second)->name, ((const struct entry *)first)->name);
}

/* In sorted order, a folder that is needed again is the one that was added last. */
static void place_member(struct entry *folder, struct entry member)
{
    char *rest = member.name;
    for (int depth = 0; depth < MAX_DEPTH && strchr(rest, '/'); depth++) {
        const char *name = strsep(&rest, "/");
        struct entry *last = folder->children;
        if (!last || last->kind != ENTRY_FOLDER || strcmp(last->name, name) != 0)
            last = add_entry(folder, (struct entry){.name = must_copy(name), .kind = ENTRY_FOLDER});
        folder = last;
    }
    member.name = rest;
    if (member.kind != ENTRY_FOLDER && *rest)
        add_entry(folder, member)->name = must_copy(rest);
}

static void place_members(struct entry *top, struct members *members)
{
    for (size_t i = 0; i < members->count; i++)
        members->list[i].name = tidy_path(&members->list[i]);
    if (members->count > 0)
        qsort(members->list, members->count, sizeof *members->list, by_name_backwards);
    for (size_t i = 0; i < members->count; i++) {
        place_member(top, members->list[i]);
        free(members->list[i].name);
    }
    free(members->list);
}

/* ---- Archives ---- */

/* A download may be larger than the machine's memory, and most of it is never looked at. */
static int map_archive(struct entry *top, uint64_t limit)
{
    struct stat status;
    int file = open(top->name, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno;
    int error = fstat(file, &status) != 0          ? errno
                : (uint64_t)status.st_size > limit ? EFBIG
                : status.st_size == 0              ? EBADMSG
                                                   : 0;
    if (!error) {
        void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
        if ((top->is_mapped = bytes != MAP_FAILED))
            top->memory = (struct slice){bytes, (size_t)status.st_size};
        error = top->is_mapped ? 0 : errno;
    }
    close(file);
    return error;
}

static int load_archive(struct entry *top, const struct entry *archive,
                        struct archive_limits *allowance)
{
    if (archive->storage == ON_DISK)
        return map_archive(top, allowance->archive_bytes);
    uint64_t limit = allowance->archive_bytes < allowance->unpacked_bytes
                         ? allowance->archive_bytes
                         : allowance->unpacked_bytes;
    allowance->unpacked_bytes -= archive->size <= limit ? archive->size : 0;
    top->memory.bytes = (unsigned char *)entry_read(archive, (size_t)limit, &top->memory.length);
    return top->memory.bytes ? 0 : errno;
}

/* The same tree, with the tar file in place of the gzip file that held it. */
static int decompress_archive(struct entry **top, struct archive_limits *allowance)
{
    struct buffer tar = {.limit = (size_t)allowance->unpacked_bytes};
    int error = gunzip((*top)->memory, &tar);
    char *name = must_copy((*top)->name);
    allowance->unpacked_bytes -= tar.length;
    tree_free(*top);
    *top = add_entry(NULL, (struct entry){name, ENTRY_FOLDER, .memory = {tar.bytes, tar.length}});
    return error;
}

/* The contents say what kind it is: `tar cf x.tar.gz` and `tar czf x.tar` are both common. */
struct entry *tree_of_archive(const struct entry *archive, struct archive_limits *allowance)
{
    struct entry *top = add_entry(NULL, (struct entry){entry_path(archive), .kind = ENTRY_FOLDER});
    struct members members = {.limit = allowance->members};
    int error = load_archive(top, archive, allowance);
    if (top->memory.bytes && is_gzip(top->memory))
        error = decompress_archive(&top, allowance);
    if (!error && !top->memory.bytes)
        error = EBADMSG;
    if (!error)
        error = list_archive(top->memory, &members);
    allowance->members -= members.count < allowance->members ? members.count : allowance->members;
    place_members(top, &members);
    if (!error)
        return top;
    tree_free(top);
    errno = error;
    return NULL;
}

/* ---- Commits ---- */

/*
 * A repository's settings may be a student's. These commands run no program that those can name,
 * as `git log` and `git archive` would, and with no protocol allowed they fetch nothing.
 */
static char *ask_git(const char *repository, const char *words, const char *last_word)
{
    struct command command = {0};
    char *output;
    command_add_words(&command, "env GIT_ALLOW_PROTOCOL=none git -c core.fsmonitor=false");
    command_add(&command, "--git-dir=%s", repository);
    command_add_words(&command, words);
    command_add_words(&command, last_word);
    if (tool_run(&command, &output))
        return output;
    warning("git cannot read %s: %.200s", repository, output);
    free(output);
    return NULL;
}

/* Each line is "MODE TYPE OBJECT SIZE\tPATH", and ends with a '\0'. */
static void list_commit(char *lines, struct members *members)
{
    for (char *line = lines, *path; (path = strchr(line, '\t')); line = strchr(path, '\0') + 1) {
        int object = 0, object_end = 0;
        mode_t mode = (mode_t)strtoul(line, NULL, 8);
        if (sscanf(line, "%*s %*s %n%*s%n", &object, &object_end) != 0)
            return;
        (void)add_member(
            members, (struct entry){
                         .name = must_copy(path + 1),
                         .kind = kind_of_mode(mode),
                         .storage = IN_GIT,
                         .stored = {(unsigned char *)line + object, (size_t)(object_end - object)},
                         .size = strtoull(line + object_end, NULL, 10),
                     });
    }
}

struct entry *tree_of_commit(const char *repository, int64_t deadline, int64_t *time)
{
    char *limit = must_format("--min-age=%" PRId64 " HEAD --", deadline), commit[65];
    char *found = ask_git(repository, "rev-list -1 --first-parent --timestamp", limit), *rest;
    char *lines = NULL;
    if (found && (*time = strtoll(found, &rest, 10)) > 0 &&
        sscanf(rest, " %64[0-9a-f]", commit) == 1)
        lines = ask_git(repository, "ls-tree -r -l -z --full-tree", commit);
    free(found);
    free(limit);
    if (!lines)
        return NULL;

    char *folder = folder_of(repository);
    struct members members = {.limit = SIZE_MAX};
    struct entry *top = add_entry(NULL, (struct entry){must_format("%s@%.7s", folder, commit),
                                                       ENTRY_FOLDER, .repository = repository});
    top->memory.bytes = (unsigned char *)lines;
    list_commit(lines, &members);
    place_members(top, &members);
    free(folder);
    return top;
}

/* ---- Reading ---- */

static char *read_from_git(const struct entry *file)
{
    const struct entry *top = file;
    while (top->parent)
        top = top->parent;
    char *object = must_format("%.*s", (int)file->stored.length, (const char *)file->stored.bytes);
    char *bytes = ask_git(top->repository, "cat-file blob", object);
    free(object);
    errno = EIO;
    return bytes ? must_resize(bytes, (size_t)file->size + 1, 1) : NULL;
}

/* No more is unpacked than the archive says that there is, whatever its stream would give. */
static char *unpack(const struct entry *file)
{
    struct slice stored = file->stored;
    struct buffer out = {.limit = (size_t)file->size};
    int error = 0;
    if (file->storage == DEFLATED_IN_ZIP) {
        error = inflate(&stored, &out);
    } else if (stored.length == file->size) {
        out.bytes = memcpy(must_calloc(stored.length + 1, 1), stored.bytes, stored.length);
        out.length = stored.length;
    }
    if (!error && out.bytes && out.length == file->size &&
        (file->storage == IN_TAR || crc32_of(out.bytes, out.length) == file->crc)) {
        out.bytes[out.length] = '\0';
        return (char *)out.bytes;
    }
    free(out.bytes);
    errno = EBADMSG;
    return NULL;
}

char *entry_read(const struct entry *file, size_t limit, size_t *length)
{
    if (file->storage == ON_DISK) {
        char *path = entry_path(file), *bytes = read_file(path, limit, length);
        int error = errno;
        free(path);
        errno = error;
        return bytes;
    }
    if (file->storage == LOCKED_IN_ZIP || file->size > limit || file->stored.length / 2 > limit) {
        errno = file->storage == LOCKED_IN_ZIP ? ENOTSUP : EFBIG;
        return NULL;
    }
    *length = (size_t)file->size;
    return file->storage == IN_GIT ? read_from_git(file) : unpack(file);
}

const char *read_error(int error)
{
    return error == EBADMSG   ? "the archive is damaged"
           : error == ENOTSUP ? "the archive has a password, or an unusual kind of compression"
                              : strerror(error);
}
