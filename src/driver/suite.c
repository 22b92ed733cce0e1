/*
 * Finds and reads the traces of a run.
 */
#include "driver/driver.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#include "editions/edition.h"
#include "mm.h"
#include "trace/trace.h"
#include "util/util.h"

void suite_add_file(struct suite *suite, const char *path)
{
    suite->traces = make_room(suite->traces, suite->count, sizeof *suite->traces);
    suite->traces[suite->count++] = trace_load(path);
}

/* Not hidden files: a Mac leaves "._NAME.rep" beside each file that it copies. */
static int is_trace(const struct dirent *entry)
{
    return fnmatch("*.rep", entry->d_name, FNM_PERIOD | FNM_CASEFOLD) == 0;
}

void suite_add_folder(struct suite *suite, const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_trace, alphasort);
    if (count < 0)
        fatal_errno("cannot read the folder %s", folder);
    if (count == 0)
        fatal("there are no .rep files in %s", folder);

    for (int i = 0; i < count; i++) {
        char *path =
            must_format("%s%s%s", folder, ends_with(folder, "/") ? "" : "/", entries[i]->d_name);
        suite_add_file(suite, path);
        free(path);
        free(entries[i]);
    }
    free(entries);
}

/* If the lab has been moved since it was built, its traces are beside the program. */
static char *default_folder(const char *home)
{
    char *folder = must_format("%s/traces", home);
    if (access(folder, F_OK) == 0)
        return folder;
    char *program = program_path(), *beside = folder_of(program);
    free(folder);
    folder = must_format("%s/traces", beside);
    free(beside);
    free(program);
    return folder;
}

void suite_add_default(struct suite *suite, const char *home)
{
    char *folder = default_folder(home);
    size_t kept = suite->count;
    suite_add_folder(suite, folder);
    free(folder);

    for (size_t i = kept; i < suite->count; i++) {
        if (suite->traces[i].has_corner_cases && !edition_of(MM_EDITION)->has_corner_cases)
            trace_free(&suite->traces[i]);
        else
            suite->traces[kept++] = suite->traces[i];
    }
    suite->count = kept;
}

void suite_free(struct suite *suite)
{
    for (size_t i = 0; i < suite->count; i++)
        trace_free(&suite->traces[i]);
    free(suite->traces);
    *suite = (struct suite){0};
}
