/*
 * Keeps the recorder in the environment of every program that is started, even by one that makes
 * up an environment of its own, as `env -i` does. libc's exec functions call one another
 * privately, so each needs its own stand-in. They may run after vfork, so they use only the stack.
 */
#include <dlfcn.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "mmtrace/call.h"
#include "mmtrace/recorder/recorder.h"

#define PRELOAD "LD_PRELOAD="
#define FOLDER LOG_FOLDER_VARIABLE "="

/* One call that starts a program. `pid` and what follows are posix_spawn's alone. */
struct start {
    enum { EXEC, EXEC_FROM_PATH, SPAWN, SPAWN_FROM_PATH } way;
    const char *file;
    char *const *words;
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static __typeof__(execve) *real_execve, *real_execvpe;
static __typeof__(posix_spawn) *real_spawn, *real_spawnp;

/* Done early, because dlsym is not safe in a signal handler, where exec is. */
__attribute__((constructor)) static void find_real_functions(void)
{
    real_execve = dlsym(RTLD_NEXT, "execve");
    real_execvpe = dlsym(RTLD_NEXT, "execvpe");
    real_spawn = dlsym(RTLD_NEXT, "posix_spawn");
    real_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
}

static int start_really(const struct start *start, char *const *environment)
{
    if (!real_execve)
        find_real_functions(); /* another library's constructor got in first */
    if (start->way == EXEC)
        return real_execve(start->file, start->words, environment);
    if (start->way == EXEC_FROM_PATH)
        return real_execvpe(start->file, start->words, environment);
    return (start->way == SPAWN ? real_spawn : real_spawnp)(
        start->pid, start->file, start->actions, start->attributes, start->words, environment);
}

static bool sets(const char *setting, const char *name)
{
    return strncmp(setting, name, strlen(name)) == 0;
}

static const char *value_of(const char *name, char *const *environment)
{
    for (; environment && *environment; environment++)
        if (sets(*environment, name))
            return *environment + strlen(name);
    return "";
}

static int start_recorded(const struct start *start, char *const *environment)
{
    const char *others = value_of(PRELOAD, environment);
    if (!log_folder[0] || (strstr(others, RECORDER_LINK) && *value_of(FOLDER, environment)))
        return start_really(start, environment);

    char folder[sizeof FOLDER + strlen(log_folder)];
    char preload[sizeof PRELOAD + strlen(log_folder) + sizeof "/:" RECORDER_LINK + strlen(others)];
    snprintf(folder, sizeof folder, FOLDER "%s", log_folder);
    snprintf(preload, sizeof preload, PRELOAD "%s/" RECORDER_LINK ":%s", log_folder, others);

    size_t count = 0, kept = 0;
    while (environment && environment[count])
        count++;
    char *mended[count + 3];
    for (size_t i = 0; i < count; i++)
        if (!sets(environment[i], PRELOAD) && !sets(environment[i], FOLDER))
            mended[kept++] = environment[i];
    mended[kept++] = folder;
    mended[kept++] = preload;
    mended[kept] = NULL;
    return start_really(start, mended);
}

int execve(const char *file, char *const words[], char *const environment[])
{
    return start_recorded(&(struct start){.way = EXEC, .file = file, .words = words}, environment);
}

int execvpe(const char *file, char *const words[], char *const environment[])
{
    return start_recorded(&(struct start){.way = EXEC_FROM_PATH, .file = file, .words = words},
                          environment);
}

int execv(const char *file, char *const words[])
{
    return execve(file, words, environ);
}

int execvp(const char *file, char *const words[])
{
    return execvpe(file, words, environ);
}

int posix_spawn(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const words[], char *const environment[])
{
    return start_recorded(&(struct start){SPAWN, file, words, pid, actions, attributes},
                          environment);
}

int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const words[],
                 char *const environment[])
{
    return start_recorded(&(struct start){SPAWN_FROM_PATH, file, words, pid, actions, attributes},
                          environment);
}

/* `rest` has the words after the first, then NULL, and for execle an environment. */
static int exec_list(__typeof__(execve) *exec, const char *file, const char *first, va_list rest,
                     bool has_environment)
{
    size_t count = 1;
    va_list counted;
    va_copy(counted, rest);
    while (va_arg(counted, char *))
        count++;
    va_end(counted);

    char *words[count + 1];
    words[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        words[i] = va_arg(rest, char *);
    return exec(file, words, has_environment ? va_arg(rest, char *const *) : environ);
}

int execl(const char *file, const char *first, ...)
{
    va_list rest;
    va_start(rest, first);
    int result = exec_list(execve, file, first, rest, false);
    va_end(rest);
    return result;
}

int execlp(const char *file, const char *first, ...)
{
    va_list rest;
    va_start(rest, first);
    int result = exec_list(execvpe, file, first, rest, false);
    va_end(rest);
    return result;
}

int execle(const char *file, const char *first, ...)
{
    va_list rest;
    va_start(rest, first);
    int result = exec_list(execve, file, first, rest, true);
    va_end(rest);
    return result;
}
