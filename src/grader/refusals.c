#include "grader/refusals.h"

#include <stdlib.h>
#include <string.h>

#include "util/symbols.h"

#define OBJECT "build/plain.raw.o"

/* Each of these needs a system call that driver/confine.c refuses. Names end with a space. */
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
static bool is_listed(const struct symbol_table *table, const char *name)
{
    static const char *const forms[][2] = {{"", ""}, {"", "64"}, {"__", "_2"}, {"__", "64_2"}};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(forms) && !found; i++) {
        char *spelling = must_format("%s%s%s", forms[i][0], name, forms[i][1]);
        const struct symbol *symbol = find_symbol(table, spelling);
        found = symbol && !symbol->defined;
        free(spelling);
    }
    return found;
}

static void add_calls(char **lines, const struct symbol_table *table, const char *deed,
                      const char *names)
{
    for (const char *end; (end = strchr(names, ' ')); names = end + 1) {
        char *name = must_format("%.*s", (int)(end - names), names);
        if (is_listed(table, name))
            append(lines, "%s: a submission may not %s\n", name, deed);
        free(name);
    }
}

char *find_refused_calls(void)
{
    struct command command = {0};
    struct symbol_table table;
    char *lines = NULL;
    command_add_words(&command, "tools/mmjail --tool objdump --read " OBJECT " -- objdump");
    read_symbols(&command, OBJECT, &table);
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        add_calls(&lines, &table, refusals[i].deed, refusals[i].names);
    free_symbols(&table);
    return lines;
}
