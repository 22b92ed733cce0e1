#include "grade/refusals.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/tool.h"

#define OBJECT "build/plain.raw.o"

/* Each of these needs a system call that replay/confine.c refuses. Names end with a space. */
static const struct {
    const char *deed, *names;
} refusals[] = {
    {"open a file", "fopen freopen open openat creat tmpfile mkstemp opendir "},
    {"change a file or folder", "remove unlink rename mkdir rmdir truncate "},
    {"start a process",
     "system popen fork vfork posix_spawn posix_spawnp execl execle execlp execv execve execvp "},
    {"start a thread", "pthread_create thrd_create "},
    {"use the network", "socket socketpair connect bind listen accept "},
};

/* The headers turn open into open64, __open_2 or __open64_2, as the compiler's options decide. */
static bool is_listed(const char *listing, const char *name)
{
    static const char *const forms[][2] = {{"", ""}, {"", "64"}, {"__", "_2"}, {"__", "64_2"}};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(forms) && !found; i++) {
        char *line = must_format("\n%s%s%s U", forms[i][0], name, forms[i][1]);
        found = starts_with(listing, line + 1) || strstr(listing, line);
        free(line);
    }
    return found;
}

static void add_calls(char **lines, const char *listing, const char *deed, const char *names)
{
    for (const char *end; (end = strchr(names, ' ')); names = end + 1) {
        char *name = must_format("%.*s", (int)(end - names), names);
        if (is_listed(listing, name))
            append(lines, "%s: a submission may not %s\n", name, deed);
        free(name);
    }
}

char *find_refused_calls(void)
{
    struct command command = {0};
    char *listing, *lines = NULL;
    command_add_words(&command, "tools/mmjail --tool nm --read " OBJECT " --");
    command_add_words(&command, "nm --undefined-only --format=posix " OBJECT);
    if (tool_run(&command, &listing))
        for (size_t i = 0; i < COUNT_OF(refusals); i++)
            add_calls(&lines, listing, refusals[i].deed, refusals[i].names);
    free(listing);
    return lines;
}
