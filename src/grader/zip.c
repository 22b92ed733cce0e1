#include "grader/zip.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/util.h"

/* Offsets in the archive's last record and in a member's, from PKWARE's APPNOTE, section 4.3. */
enum { END_DIRECTORY = 16, END_BYTES = 22, LONGEST_COMMENT = 0xffff };
enum { HOST = 5, FLAGS = 8, NAME_LENGTH = 28, EXTRA_LENGTH = 30, COMMENT_LENGTH = 32, NAME = 46 };
enum { HOST_FAT = 0, HOST_HPFS = 6, HOST_VFAT = 14, FLAG_UTF8 = 1 << 11 };

static size_t read_16(const unsigned char *at)
{
    return at[0] | (size_t)at[1] << 8;
}

/* Where the members' records start, or `size` if that cannot be told. */
static size_t find_directory(const unsigned char *zip, size_t size)
{
    for (size_t back = END_BYTES; back <= size && back <= END_BYTES + LONGEST_COMMENT; back++) {
        const unsigned char *end = zip + size - back;
        if (memcmp(end, "PK\5\6", 4) == 0)
            return read_16(end + END_DIRECTORY) | read_16(end + END_DIRECTORY + 2) << 16;
    }
    return size;
}

/*
 * unzip recodes the names from these two hosts as DOS text, even those that are marked as UTF-8.
 * It leaves VFAT's alone, but takes a backslash for a slash only in FAT's.
 */
static void protect_name(unsigned char *member)
{
    bool is_recoded = member[HOST] == HOST_FAT || member[HOST] == HOST_HPFS;
    if (is_recoded && (read_16(member + FLAGS) & FLAG_UTF8) &&
        !memchr(member + NAME, '\\', read_16(member + NAME_LENGTH)))
        member[HOST] = HOST_VFAT;
}

/* A damaged archive is left for unzip to complain of. */
static void protect_names(unsigned char *zip, size_t size)
{
    size_t at = find_directory(zip, size);
    while (at < size && size - at >= NAME && memcmp(zip + at, "PK\1\2", 4) == 0) {
        unsigned char *member = zip + at;
        size_t length = NAME + read_16(member + NAME_LENGTH) + read_16(member + EXTRA_LENGTH) +
                        read_16(member + COMMENT_LENGTH);
        if (length > size - at)
            return;
        protect_name(member);
        at += length;
    }
}

static void protect_names_in(const char *path)
{
    int file = open(path, O_RDWR | O_CLOEXEC);
    off_t size = file < 0 ? -1 : lseek(file, 0, SEEK_END);
    if (size < 0)
        fatal_errno("cannot read %s", path);
    if (size > 0) {
        void *zip = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        if (zip == MAP_FAILED)
            fatal_errno("cannot read %s", path);
        protect_names(zip, (size_t)size);
        munmap(zip, (size_t)size);
    }
    close(file);
}

/* unzip reads an archive from Windows PowerShell rightly, yet exits as if it had not. */
static bool is_only_about_backslashes(const char *messages)
{
    return ends_with(messages, "appears to use backslashes as path separators\n") &&
           strchr(messages, '\n') == strrchr(messages, '\n');
}

static void run_step(const char *words, const char *first, const char *second, const char *shown)
{
    struct command command = {0};
    char *messages;
    command_add_words(&command, words);
    command_add(&command, "%s", first);
    command_add(&command, "%s", second);
    if (!tool_run(&command, &messages) && !is_only_about_backslashes(messages))
        fatal("cannot unpack %s; if another program can, name the folder instead:\n%.1000s", shown,
              messages);
    free(messages);
}

char *zip_unpack(const char *path, const char *shown, const char *scratch)
{
    char *folder = must_format("%s/zip-XXXXXX", scratch);
    if (!tool_exists("unzip"))
        fatal("unzip is not installed; install it, or unpack %s and name the folder", shown);
    if (!mkdtemp(folder))
        fatal_errno("cannot unpack %s", shown);

    /* The copy is ours to change, and its name has no [ or *, which unzip takes for a pattern. */
    char *copy = must_format("%s.zip", folder), *destination = must_format("-d%s", folder);
    run_step("install -m 600", path, copy, shown);
    protect_names_in(copy);
    /* -B keeps both of two members that have one name; -P keeps it from asking for a password. */
    run_step("env LC_ALL=C.UTF-8 unzip -q -o -B -P none", copy, destination, shown);
    free(destination);
    free(copy);
    return folder;
}
