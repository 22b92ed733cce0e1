/*
 * Builds a submission in a folder of its own, which is all that the jailed compiler can write, and
 * is the current folder of the process that grades it.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "config.h"
#include "driver/supervise.h"
#include "grader/grader.h"
#include "util/symbols.h"

/* The files of the lab that a compiler may read. */
static const char *const public_files[] = {"mm.h", "memlib.h", "editions"};

enum { MESSAGE_BYTES = 16 * 1024 };

/* More than one build can write before the jail stops it. */
#define AMPLE_DISK ((uint64_t)256 << 20)

/* The links keep this machine's paths out of commands, and so out of students' reports. */
void workdir_enter(const struct course *course, const char *folder)
{
    if (mkdir(folder, S_IRWXU) != 0 || chdir(folder) != 0 || symlink(course->home, "lab") != 0 ||
        symlink(course->tools, "tools") != 0 ||
        (*course->supplied && symlink(course->supplied, "supplied") != 0))
        fatal_errno("cannot prepare the folder %s", folder);
}

static void add_lines(struct command *command, const char *lines)
{
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
        command_add(command, "%.*s", (int)(end - lines), lines);
}

static struct command build_command(const struct course *course)
{
    struct command command = {0};
    command_add_words(&command, "tools/mmjail --hide lab --hide .. --read tools --write .");
    for (size_t i = 0; i < COUNT_OF(public_files); i++)
        command_add(&command, "--read=lab/%s", public_files[i]);
    if (*course->supplied)
        command_add(&command, "--read=supplied");
    add_lines(&command, course->jail_options);
    command_add_words(&command, "-- tools/mmbuild");
    add_lines(&command, course->build_options);
    if (*course->supplied)
        command_add(&command, "--supplied=supplied");
    command_add_words(&command, "--lines-only --home lab --source mm.c --folder build --");
    command_add_words(&command, "tools/worker.o tools/ignored_calls.o -static -lm -o worker");
    return command;
}

static struct build_info read_build_info(void)
{
    struct build_info info;
    size_t length;
    char *bytes = read_file("build/info", sizeof info, &length);
    if (!bytes || length != sizeof info)
        fatal("the build left no build/info");
    memcpy(&info, bytes, sizeof info);
    free(bytes);
    return info;
}

/* The end is kept too, since that is where a hint is, or the limit that was reached. */
static char *shorten(char *messages)
{
    size_t length = strlen(messages), tail = MESSAGE_BYTES / 8;
    if (length <= MESSAGE_BYTES)
        return messages;
    char *shorter = must_format("%.*s\n[%zu bytes left out]\n%s", (int)(MESSAGE_BYTES - tail),
                                messages, length - MESSAGE_BYTES, messages + length - tail);
    free(messages);
    return shorter;
}

static struct build build_once(const struct course *course, const char *text, size_t length)
{
    struct build build = {0};
    struct command command = build_command(course);
    if (!write_file("mm.c", text, length))
        fatal_errno("cannot copy the submission");
    build.succeeded = tool_run(&command, &build.messages);
    build.messages = shorten(build.messages);
    if (build.succeeded)
        build.info = read_build_info();
    return build;
}

static bool is_disk_low(void)
{
    struct statvfs disk;
    return statvfs(".", &disk) != 0 || (uint64_t)disk.f_bavail * disk.f_frsize < AMPLE_DISK;
}

/* A file can say these things too, with #error, so they are never taken at their word. */
static bool speaks_of_full_disk(const struct build *build)
{
    return strstr(build->messages, "No space left") || strstr(build->messages, "quota exceeded");
}

static bool speaks_of_passing_trouble(const struct build *build)
{
    return speaks_of_full_disk(build) || strstr(build->messages, "Killed") ||
           strstr(build->messages, "temporarily unavailable");
}

struct build workdir_build(const struct course *course, const char *text, size_t length)
{
    struct build build = build_once(course, text, length);
    if (build.succeeded && build.info.has_build[BUILD_INSTRUMENTED])
        return build;
    try_control(course);
    if (build.succeeded || speaks_of_passing_trouble(&build)) {
        free(build.messages);
        build = build_once(course, text, length);
    }
    if (!build.succeeded && speaks_of_full_disk(&build) && is_disk_low())
        fatal("the disk is full");
    return build;
}

struct run workdir_run(const struct build_info *info)
{
    static char program[] = "./worker";
    return (struct run){
        .info = info,
        .binary = {program,
                   .jail = "tools/mmjail --tool addr2line --tool objdump --read worker --"},
        .supervisor =
            {
                .program = program,
                .confinement = CONFINE_FULLY,
                .limits =
                    {
                        .heap_limit = (uint64_t)LAB_HEAP_LIMIT_MIB << 20,
                        .cpu_limit_ns = ns_of(LAB_GRADING_SECONDS),
                    },
            },
        .settings = {.level = CHECK_PAYLOADS,
                     .timed = true,
                     .graded = true,
                     .jobs = 1,
                     .driver = "./mdriver"},
    };
}

static void start_control(const struct build_info *info)
{
    static const struct trace no_trace;
    struct run run = workdir_run(info);
    struct worker *worker = worker_start(&run.supervisor, &no_trace, (struct job){0});
    if (!worker_do(worker, TASK_CHECK, 0)) {
        const char *said = output_text(&worker->output);
        fatal("a file that is known to be good cannot run confined here: %s",
              said ? said : describe_fault(&run, &no_trace, &worker->fault));
    }
    if (!can_audit(worker))
        fatal(
            "this system does not let a parent read its child's memory, which checking a "
            "submission from outside takes; see kernel.yama.ptrace_scope");
    worker_stop(worker);
}

void try_control(const struct course *course)
{
    size_t length;
    char *text = read_file("lab/src/grader/control/mm.c", SIZE_MAX / 4, &length);
    if (!text)
        fatal_errno("cannot read %s/src/grader/control/mm.c", course->home);

    workdir_enter(course, "control");
    struct build build = build_once(course, text, length);
    if (!build.succeeded)
        fatal("a file that is known to be good cannot be built here:\n%s", build.messages);
    if (!build.info.has_build[BUILD_INSTRUMENTED])
        fatal("the compiler cannot make the instrumented build, which testing a checker takes");
    start_control(&build.info);
    if (chdir("..") != 0 || !remove_tree("control"))
        fatal_errno("cannot clear the control's folder");
    free(build.messages);
    free(text);
}

/* ---- Calls that grading refuses ---- */

#define OBJECT "build/plain.raw.o"

/* Each of these needs a system call that driver/confine.c refuses. Names end with a space. */
static const struct {
    const char *action, *names;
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

static void add_calls(char **lines, const struct symbol_table *table, const char *action,
                      const char *names)
{
    for (const char *end; (end = strchr(names, ' ')); names = end + 1) {
        char *name = must_format("%.*s", (int)(end - names), names);
        if (is_listed(table, name))
            append(lines, "%s: a submission may not %s\n", name, action);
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
        add_calls(&lines, &table, refusals[i].action, refusals[i].names);
    free_symbols(&table);
    return lines;
}
