/*
 * Runs another program, and collects what it prints.
 */
#include "util/util.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Far more than any useful message, symbol table or disassembly of one source file. */
#define OUTPUT_LIMIT (64 << 20)

static void add_word(struct command *command, char *word)
{
    command->words = make_room(command->words, command->count, sizeof *command->words);
    command->words[command->count++] = word;
}

void command_add(struct command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_word(command, must_vformat(format, arguments));
    va_end(arguments);
}

void command_add_words(struct command *command, const char *words)
{
    while (*(words += strspn(words, " "))) {
        int length = (int)strcspn(words, " ");
        command_add(command, "%.*s", length, words);
        words += length;
    }
}

static void command_free(struct command *command)
{
    for (size_t i = 0; i < command->count; i++)
        free(command->words[i]);
    free(command->words);
    *command = (struct command){0};
}

/* Returns only on failure. The locale is fixed because callers read the tool's messages. */
static void become_tool(const struct command *command, int output)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing < 0 || dup2(nothing, STDIN_FILENO) < 0 || dup2(output, STDOUT_FILENO) < 0 ||
        dup2(output, STDERR_FILENO) < 0 || setenv("LC_ALL", "C", 1) != 0)
        return;
    execvp(command->words[0], command->words);
}

struct running_tool tool_start(struct command *command)
{
    /* Output goes to a file in memory: unlike a pipe, it needs no reader until the end. */
    struct running_tool tool = {.output = memory_file("output")};
    int bad_news[2]; /* carries errno if the program cannot start; closes if it does */

    add_word(command, NULL);
    if (tool.output < 0 || pipe2(bad_news, O_CLOEXEC) != 0 || (tool.pid = fork()) < 0)
        fatal_errno("cannot start %s", command->words[0]);
    if (tool.pid == 0) {
        become_tool(command, tool.output);
        _exit(write(bad_news[1], &errno, sizeof errno) < 0 ? 126 : 127);
    }
    close(bad_news[1]);
    if (read(bad_news[0], &errno, sizeof errno) != 0)
        fatal_errno("cannot run %s", command->words[0]);
    close(bad_news[0]);
    command_free(command);
    return tool;
}

static char *read_output(int output)
{
    off_t length = lseek(output, 0, SEEK_END);
    if (length < 0)
        fatal_errno("cannot read a tool's output");
    size_t kept = length < OUTPUT_LIMIT ? (size_t)length : OUTPUT_LIMIT;
    char *text = must_calloc(kept + 1, 1);
    if (pread(output, text, kept, 0) < 0)
        fatal_errno("cannot read a tool's output");
    return text;
}

bool tool_finish(struct running_tool tool, char **output)
{
    int status;
    if (TEMP_FAILURE_RETRY(waitpid(tool.pid, &status, 0)) < 0)
        fatal_errno("cannot wait for a tool");
    if (output)
        *output = read_output(tool.output);
    close(tool.output);
    return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

bool tool_run(struct command *command, char **output)
{
    return tool_finish(tool_start(command), output);
}

bool tool_exists(const char *name)
{
    struct command command = {0};
    command_add_words(&command, "/bin/sh -c");
    command_add(&command, "command -v \"$0\"");
    command_add(&command, "%s", name);
    return tool_run(&command, NULL);
}
