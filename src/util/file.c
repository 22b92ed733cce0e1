/*
 * Reads and writes whole files and folders.
 */
#include "util/util.h"

#include <errno.h>
#include <ftw.h>
#include <libgen.h>
#include <linux/memfd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

char *read_file(const char *path, size_t limit, size_t *length)
{
    FILE *in = fopen(path, "rbe");
    if (!in)
        return NULL;

    char *bytes = NULL;
    size_t used = 0;
    for (size_t room = 4096; !feof(in) && !ferror(in) && used <= limit; room *= 2) {
        bytes = must_resize(bytes, room + 1, 1);
        used += fread(bytes + used, 1, room - used, in);
        bytes[used] = '\0';
    }
    int cause = ferror(in) ? errno : used > limit ? EFBIG : 0;
    fclose(in);
    if (cause) {
        free(bytes);
        errno = cause;
        return NULL;
    }
    if (length)
        *length = used;
    return bytes;
}

uint64_t hash_bytes(const void *bytes, size_t length)
{
    uint64_t hash = length + 1;
    for (size_t at = 0; at < length; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at,
               length - at < sizeof word ? length - at : sizeof word);
        hash = scramble(hash ^ word);
    }
    return hash;
}

uint64_t hash_file(const char *path)
{
    enum { MAX_BYTES = 64 << 20 };
    size_t length;
    char *bytes = read_file(path, MAX_BYTES, &length);
    uint64_t hash = bytes ? hash_bytes(bytes, length) : 0;
    free(bytes);
    return hash;
}

bool new_file_open(struct new_file *file, const char *path)
{
    /* Through any symbolic link, so that the file is replaced and not the link. */
    char *target = realpath(path, NULL);
    struct stat existing;

    *file = (struct new_file){.path = target ? target : must_copy(path)};
    if (stat(path, &existing) != 0 || S_ISREG(existing.st_mode))
        file->draft = must_format("%s.%ld.tmp", file->path, (long)getpid());
    file->stream = fopen(file->draft ? file->draft : path, "wbe");
    if (file->stream)
        return true;
    new_file_discard(file);
    return false;
}

bool new_file_commit(struct new_file *file)
{
    bool whole = fflush(file->stream) == 0 && !ferror(file->stream);
    whole = fclose(file->stream) == 0 && whole;
    file->stream = NULL;
    if (whole && file->draft)
        whole = rename(file->draft, file->path) == 0;
    new_file_discard(file);
    return whole;
}

void new_file_discard(struct new_file *file)
{
    int cause = errno;
    if (file->stream)
        fclose(file->stream);
    if (file->draft)
        (void)unlink(file->draft); /* already gone, after a commit */
    free(file->draft);
    free(file->path);
    *file = (struct new_file){0};
    errno = cause;
}

bool write_file(const char *path, const void *bytes, size_t length)
{
    struct new_file file;
    if (!new_file_open(&file, path))
        return false;
    fwrite(bytes, 1, length, file.stream);
    return new_file_commit(&file);
}

/* The C library has had memfd_create only since 2.27. */
int memory_file(const char *name)
{
    return (int)syscall(SYS_memfd_create, name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
}

bool make_folders(const char *path)
{
    if (mkdir(path, 0777) == 0 || errno == EEXIST)
        return true;
    if (errno != ENOENT)
        return false;
    char *parent = folder_of(path);
    bool made = strcmp(parent, path) != 0 && make_folders(parent);
    free(parent);
    return made && (mkdir(path, 0777) == 0 || errno == EEXIST);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

bool remove_tree(const char *path)
{
    enum { OPEN_FOLDERS = 16 };
    return nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT;
}

const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *program_path(void)
{
    char *path = realpath("/proc/self/exe", NULL);
    if (!path)
        fatal_errno("cannot find this program's own file");
    return path;
}

char *folder_of(const char *path)
{
    char *scratch = must_copy(path);
    char *folder = must_copy(dirname(scratch));
    free(scratch);
    return folder;
}
