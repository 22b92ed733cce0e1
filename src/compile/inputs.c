/*
 * Tells by their contents, never their dates, whether the files of a build have changed since.
 * A list of inputs has a line for each file: its hash in hexadecimal, a space, and its path.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compile/compile.h"

void add_input(char **inputs, const char *path)
{
    /* A name that would break the list stands as one that has always changed. */
    if (strchr(path, '\n'))
        append(inputs, "1 /dev/null/\n");
    else
        append(inputs, "%" PRIx64 " %s\n", hash_file(path), path);
}

char *find_changed_input(const char *inputs, const char *folder)
{
    for (const char *end; (end = strchr(inputs, '\n')); inputs = end + 1) {
        char *space;
        uint64_t hash = strtoull(inputs, &space, 16);
        char *path = must_format("%s/%.*s", space[1] == '/' ? "" : folder, (int)(end - space - 1),
                                 space + 1);
        if (hash_file(path) != hash)
            return path;
        free(path);
    }
    return NULL;
}

/* A file that has gone says nothing: a program may have been moved away from its source. */
char *find_stale_source(const struct build_info *info)
{
    char *program = program_path(), *folder = folder_of(program);
    char *changed = find_changed_input(info->inputs, folder);
    char *name = changed && access(changed, F_OK) == 0 ? must_copy(file_name(changed)) : NULL;
    free(changed);
    free(folder);
    free(program);
    return name;
}
