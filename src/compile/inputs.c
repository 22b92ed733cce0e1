/*
 * Tells by their contents, never their dates, whether the files of a build have changed since.
 * A list of inputs has a line for each file: its hash in hexadecimal, a space, and its path.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "compile/compile.h"

void add_input(char **inputs, const char *path)
{
    append(inputs, "%" PRIx64 " %s\n", hash_file(path), path);
}

char *find_changed_input(const char *inputs)
{
    for (const char *end; (end = strchr(inputs, '\n')); inputs = end + 1) {
        char *space;
        uint64_t hash = strtoull(inputs, &space, 16);
        char *path = must_format("%.*s", (int)(end - space - 1), space + 1);
        if (hash_file(path) != hash)
            return path;
        free(path);
    }
    return NULL;
}
