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
#include <tar.h>
#include <unistd.h>

#include "grader/submissions/internal.h"

/* Bounds every recursion over a tree. What is deeper in an archive stays in the last name. */
enum { MAX_DEPTH = 32, LONGEST_NAME = 512 };

/* Entries whose names are still whole paths. */
struct members {
    struct entry *list;
    size_t count, limit;
};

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

static int add_member(struct members *members, struct entry member)
{
    members->list = make_room(members->list, members->count, sizeof *members->list);
    members->list[members->count++] = member;
    return members->count > members->limit ? EFBIG : 0;
}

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

/* ---- Zip files: PKWARE's APPNOTE, section 4.3 ---- */

/* Empty unless all of it is within `whole`, so that a false offset reads nothing. */
static struct slice part_of(struct slice whole, uint64_t start, uint64_t length)
{
    if (start > whole.length || length > whole.length - start)
        return (struct slice){whole.bytes, 0};
    return (struct slice){whole.bytes + start, (size_t)length};
}

static struct slice after(struct slice whole, uint64_t start)
{
    return part_of(whole, start, whole.length - start);
}

static uint64_t number_at(struct slice whole, uint64_t start, size_t bytes)
{
    struct slice part = part_of(whole, start, bytes);
    uint64_t number = 0;
    for (size_t i = part.length; i > 0; i--)
        number = number << 8 | part.bytes[i - 1];
    return number;
}

static bool begins_with(struct slice whole, const char *mark)
{
    return whole.length >= strlen(mark) && memcmp(whole.bytes, mark, strlen(mark)) == 0;
}

static char *text_of(struct slice part)
{
    return must_format("%.*s", (int)part.length, (const char *)part.bytes);
}

/* The members' records, and what follows them. The last record of the file says where they are. */
static struct slice find_directory(struct slice zip)
{
    enum { END_BYTES = 22, END_START = 16, LONGEST_COMMENT = 0xffff };
    enum { LOCATOR_BYTES = 20, LOCATOR_END = 8, LONG_END_START = 48 };
    for (size_t back = END_BYTES; back <= END_BYTES + LONGEST_COMMENT; back++) {
        struct slice end = after(zip, zip.length - back);
        struct slice locator = after(zip, zip.length - back - LOCATOR_BYTES);
        if (!begins_with(end, "PK\5\6"))
            continue;
        if (!begins_with(locator, "PK\6\7"))
            return after(zip, number_at(end, END_START, 4));
        struct slice long_end = after(zip, number_at(locator, LOCATOR_END, 8));
        return after(zip, number_at(long_end, LONG_END_START, 8));
    }
    return part_of(zip, 0, 0);
}

static struct slice find_long_numbers(struct slice extras)
{
    enum { LONG_NUMBERS = 1 };
    while (extras.length > 0 && number_at(extras, 0, 2) != LONG_NUMBERS)
        extras = after(extras, 4 + number_at(extras, 2, 2));
    return after(extras, 4);
}

/* A field that is all ones stands for the next of the record's long numbers. */
static uint64_t wide_number_at(struct slice record, size_t start, struct slice *long_numbers)
{
    uint64_t number = number_at(record, start, 4);
    if (number != UINT32_MAX)
        return number;
    number = number_at(*long_numbers, 0, 8);
    *long_numbers = after(*long_numbers, 8);
    return number;
}

static struct entry zip_member(struct slice zip, struct slice record, struct slice name,
                               struct slice extras)
{
    enum { HOST = 5, FLAGS = 8, METHOD = 10, CRC = 16, PACKED = 20, SIZE = 24, MODE = 40, AT = 42 };
    enum { LOCAL_NAME_LENGTH = 26, LOCAL_EXTRAS_LENGTH = 28, LOCAL_NAME = 30 };
    enum { HOST_DOS = 0, ENCRYPTED = 1, STORED = 0, DEFLATED = 8 };
    struct slice numbers = find_long_numbers(extras);
    struct entry member = {.name = text_of(name), .crc = (uint32_t)number_at(record, CRC, 4)};
    member.size = wide_number_at(record, SIZE, &numbers);
    uint64_t packed = wide_number_at(record, PACKED, &numbers);
    struct slice local = after(zip, wide_number_at(record, AT, &numbers));
    member.stored = part_of(local,
                            LOCAL_NAME + number_at(local, LOCAL_NAME_LENGTH, 2) +
                                number_at(local, LOCAL_EXTRAS_LENGTH, 2),
                            packed);

    uint64_t method = number_at(record, METHOD, 2);
    member.storage = number_at(record, FLAGS, 2) & ENCRYPTED ? LOCKED_IN_ZIP
                     : method == STORED                      ? IN_ZIP
                     : method == DEFLATED                    ? DEFLATED_IN_ZIP
                                                             : LOCKED_IN_ZIP;
    /* Windows PowerShell writes its own slashes. */
    for (char *at = member.name; number_at(record, HOST, 1) == HOST_DOS && (at = strchr(at, '\\'));)
        *at = '/';
    member.kind = ends_with(member.name, "/")           ? ENTRY_FOLDER
                  : S_ISLNK(number_at(record, MODE, 2)) ? ENTRY_LINK
                                                        : ENTRY_FILE;
    return member;
}

static int list_zip(struct slice zip, struct members *members)
{
    enum { NAME_LENGTH = 28, EXTRAS_LENGTH = 30, COMMENT_LENGTH = 32, NAME = 46 };
    struct slice record = find_directory(zip);
    int error = 0;
    while (!error && begins_with(record, "PK\1\2")) {
        struct slice name = part_of(record, NAME, number_at(record, NAME_LENGTH, 2));
        struct slice extras =
            part_of(record, NAME + name.length, number_at(record, EXTRAS_LENGTH, 2));
        error = add_member(members, zip_member(zip, record, name, extras));
        record = after(record,
                       NAME + name.length + extras.length + number_at(record, COMMENT_LENGTH, 2));
    }
    /* Anything but a last record here would mean that members are missing. */
    return error || begins_with(record, "PK\5\6") || begins_with(record, "PK\6\6") ? error
                                                                                   : EBADMSG;
}

/* ---- Tar files, as POSIX describes them under pax, and gzip: RFC 1952 ---- */

enum { TAR_BLOCK = 512, TAR_NAME_BYTES = 100, TAR_SIZE = 124, TAR_SUM = 148, TAR_TYPE = 156 };
enum { TAR_MAGIC = 257, TAR_PREFIX = 345, TAR_PREFIX_BYTES = 155, TAR_LONGEST_PATH = 4096 };

static uint64_t octal_at(struct slice header, size_t start, size_t bytes)
{
    char digits[16] = "";
    memcpy(digits, header.bytes + start, bytes);
    return strtoull(digits, NULL, 8);
}

static bool is_tar_header(struct slice header)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < header.length; i++)
        sum += i >= TAR_SUM && i < TAR_TYPE ? ' ' : header.bytes[i];
    return header.length > 0 && sum == octal_at(header, TAR_SUM, TAR_TYPE - TAR_SUM);
}

/* A long path comes in a member of its own, before the one that it names. */
static struct slice long_path_in(struct slice data, int type)
{
    if (type == 'L')
        return data;
    const unsigned char *field = memmem(data.bytes, data.length, " path=", strlen(" path="));
    data = after(data, field ? (size_t)(field - data.bytes) + strlen(" path=") : data.length);
    const unsigned char *end = memchr(data.bytes, '\n', data.length);
    return part_of(data, 0, end ? (size_t)(end - data.bytes) : 0);
}

static struct entry tar_member(struct slice header, struct slice data, struct slice long_path)
{
    const char *text = (const char *)header.bytes;
    bool has_prefix = memcmp(text + TAR_MAGIC, TMAGIC, TMAGLEN) == 0;
    char *name = long_path.length > 0 ? text_of(long_path)
                                      : must_format("%.*s/%.*s", has_prefix ? TAR_PREFIX_BYTES : 0,
                                                    text + TAR_PREFIX, TAR_NAME_BYTES, text);
    char type = text[TAR_TYPE];
    return (struct entry){
        .name = name,
        .kind = type == DIRTYPE || ends_with(name, "/") ? ENTRY_FOLDER
                : type == REGTYPE || type == AREGTYPE   ? ENTRY_FILE
                                                        : ENTRY_LINK,
        .storage = IN_TAR,
        .stored = data,
        .size = data.length,
    };
}

static int list_tar(struct slice tar, struct members *members)
{
    struct slice long_path = {0};
    int error = 0;
    do {
        struct slice header = part_of(tar, 0, TAR_BLOCK);
        if (!is_tar_header(header))
            return EBADMSG;
        uint64_t size = octal_at(header, TAR_SIZE, 12);
        struct slice data = part_of(tar, TAR_BLOCK, size);
        int type = header.bytes[TAR_TYPE];
        if (data.length != size || long_path.length > TAR_LONGEST_PATH)
            return EBADMSG;
        if (type == 'L' || type == 'x') {
            long_path = long_path_in(data, type);
        } else if (type != 'g' && type != 'K') {
            error = add_member(members, tar_member(header, data, long_path));
            long_path.length = 0;
        }
        tar = after(tar, TAR_BLOCK + (size + TAR_BLOCK - 1) / TAR_BLOCK * TAR_BLOCK);
    } while (!error && number_at(tar, 0, 1) != 0);
    return error;
}

#define GZIP_MARK "\x1f\x8b\x08"

static struct slice after_gzip_header(struct slice gzip)
{
    enum {
        FLAGS = 3,
        FIXED_BYTES = 10,
        HAS_CRC = 2,
        HAS_EXTRA = 4,
        HAS_NAME = 8,
        HAS_COMMENT = 16
    };
    uint64_t flags = number_at(gzip, FLAGS, 1);
    gzip = after(gzip, FIXED_BYTES);
    if (flags & HAS_EXTRA)
        gzip = after(gzip, 2 + number_at(gzip, 0, 2));
    for (unsigned text = HAS_NAME; text <= HAS_COMMENT; text <<= 1)
        if (flags & text)
            gzip = after(gzip, strnlen((const char *)gzip.bytes, gzip.length) + 1);
    return after(gzip, flags & HAS_CRC ? 2 : 0);
}

static int gunzip(struct slice gzip, struct buffer *out)
{
    enum { TRAILER_BYTES = 8 };
    for (; begins_with(gzip, GZIP_MARK); gzip = after(gzip, TRAILER_BYTES)) {
        size_t start = out->length;
        gzip = after_gzip_header(gzip);
        int error = inflate(&gzip, out);
        if (error || number_at(gzip, 0, 4) != crc32_of(out->bytes + start, out->length - start))
            return error ? error : EBADMSG;
    }
    return 0;
}

/* ---- Any archive ---- */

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
    if (top->memory.bytes && begins_with(top->memory, GZIP_MARK))
        error = decompress_archive(&top, allowance);
    if (!error && !top->memory.bytes)
        error = EBADMSG;
    if (!error)
        error = (is_tar_header(part_of(top->memory, 0, TAR_BLOCK)) ? list_tar : list_zip)(
            top->memory, &members);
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
    char *object = text_of(file->stored);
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
