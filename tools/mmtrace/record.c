/*
 * mmtrace record: runs a program, and makes a trace of its calls.
 */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mmtrace/call.h"
#include "mmtrace/mmtrace.h"
#include "util/util.h"

/*
 * Finds the recorder, gives it a folder, and starts the program with both in its environment.
 */

#define RECORDER "build/mmtrace-recorder.so"

/* An exit handler and a signal handler take no arguments. */
static char *log_folder;
static volatile pid_t running_pid;
static volatile sig_atomic_t early_signal; /* that came before `running_pid` was known */

static void remove_log_folder(void)
{
    if (!remove_tree(log_folder))
        warning("cannot remove %s: %s", log_folder, strerror(errno));
}

/* The path goes into LD_PRELOAD, which has no way to quote a space or a colon. */
static void make_log_folder(void)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || parent[0] != '/' || strpbrk(parent, " :"))
        parent = "/tmp";
    log_folder = must_format("%s/mmtrace-XXXXXX", parent);
    if (!mkdtemp(log_folder))
        fatal_errno("cannot make a folder in %s", parent);
    if (atexit(remove_log_folder) != 0)
        fatal("cannot arrange to remove %s", log_folder);
}

static char *find_recorder(void)
{
    char *self = program_path();
    char *home = folder_of(self);
    char *recorder = must_format("%s/" RECORDER, home);
    if (access(recorder, R_OK) != 0)
        fatal_errno("cannot find the recorder, which make builds as %s", recorder);
    free(home);
    free(self);
    return recorder;
}

/* Through a link, for the sake of a recorder whose own path has a space in it. */
static void preload_recorder(void)
{
    char *recorder = find_recorder();
    char *link = must_format("%s/" RECORDER_LINK, log_folder);
    if (symlink(recorder, link) != 0)
        fatal_errno("cannot make %s", link);

    const char *others = getenv("LD_PRELOAD");
    char *preload = must_format("%s%s%s", link, others ? ":" : "", others ? others : "");
    if (setenv("LD_PRELOAD", preload, 1) != 0 || setenv(LOG_FOLDER_VARIABLE, log_folder, 1) != 0)
        fatal_errno("cannot set the program's environment");
    free(preload);
    free(link);
    free(recorder);
}

/* The terminal sends its signals to the program as well; any other sender means them for it. */
static void pass_on(int number, siginfo_t *info, void *context)
{
    (void)context;
    int interrupted_errno = errno;
    if (info->si_code == SI_KERNEL)
        return;
    if (running_pid > 0)
        kill(running_pid, number);
    else
        early_signal = number;
    errno = interrupted_errno;
}

/* Ctrl-C is how a server is stopped, and should leave its trace. */
static void outlive_signals(void)
{
    static const int numbers[] = {SIGINT, SIGQUIT, SIGTERM};
    struct sigaction action = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (sigaction(numbers[i], &action, NULL) != 0)
            fatal_errno("cannot handle signals");
}

static int run(char **words)
{
    pid_t child;
    errno = posix_spawnp(&child, words[0], NULL, NULL, words, environ);
    if (errno)
        fatal_errno("cannot run %s", words[0]);

    int status;
    running_pid = child;
    if (early_signal && kill(child, early_signal) != 0)
        fatal_errno("cannot signal %s", words[0]);
    if (waitpid(child, &status, 0) < 0)
        fatal_errno("cannot wait for %s", words[0]);
    running_pid = 0;
    return status;
}

const char *run_recorded(char **words)
{
    make_log_folder();
    preload_recorder();
    outlive_signals();

    int status = run(words);
    if (WIFSIGNALED(status))
        warning("%s was ended by a signal: %s", words[0], strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) != 0)
        warning("%s exited with status %d", words[0], WEXITSTATUS(status));
    return log_folder;
}

enum { LONGEST_NOTED_COMMAND = 4000, PROGRAMS_NAMED = 6 };

struct record_options {
    const char *output;
    const char *only; /* NULL for every program */
    uint32_t limit;
    char **words;
    int word_count;

    struct transcript transcript;
    int logs, logs_used;
    char *programs; /* the first few of those used, for the summary */
};

static void print_record_help(void)
{
    puts(
        "Usage: mmtrace record -o FILE [OPTION...] -- PROGRAM [ARGUMENT...]\n"
        "Runs a dynamically linked program, and writes its allocations as a trace. The processes\n"
        "that it starts follow one another in the trace; threads share their process's part.\n"
        "\n"
        "  -o, --output FILE  where to write the trace\n"
        "  -n, --count N      keep only the first N requests\n"
        "      --only NAME    keep only the processes that run the program of this name\n"
        "\n"
        "Examples:\n"
        "  mmtrace record -o ls.rep -- ls -l /usr\n"
        "  mmtrace record -o cc1.rep --only cc1 -n 50000 -- gcc -O2 -c hello.c");
}

static struct record_options read_record_options(int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"count", required_argument, NULL, 'n'},
        {"only", required_argument, NULL, 'p'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    static const struct syntax syntax = {"+:ho:n:", options, print_record_help};
    struct record_options recording = {.limit = MAX_REQUESTS};

    for (int option; (option = next_option(argc, argv, &syntax)) != -1;) {
        if (option == 'o')
            recording.output = optarg;
        else if (option == 'n')
            recording.limit = (uint32_t)number_option("--count", 1, MAX_REQUESTS);
        else
            recording.only = optarg;
    }
    if (!recording.output || optind == argc)
        fatal("record needs a file and a program, as in: mmtrace record -o ls.rep -- ls -l");
    recording.words = argv + optind;
    recording.word_count = argc - optind;
    return recording;
}

/* Better to hear of this before a long run than after it. */
static void check_writable(const char *path)
{
    struct new_file file;
    if (!new_file_open(&file, path))
        fatal_errno("cannot write %s", path);
    new_file_discard(&file);
}

static const char *program_of(const char *log_name)
{
    int start = 0;
    (void)sscanf(log_name, "%*[0-9]-%*[0-9]-%n", &start);
    return log_name + start;
}

static void transcribe_log(struct transcript *transcript, const char *path)
{
    FILE *in = fopen(path, "rbe");
    if (!in)
        fatal_errno("cannot open %s", path);
    struct log_entry entry;
    while (!transcript->cut_short && fread(&entry, sizeof entry, 1, in) == 1 && entry.filled)
        transcribe(transcript, &entry.call);
    if (ferror(in))
        fatal_errno("cannot read %s", path);
    if (feof(in))
        warning("the end of %s's calls is missing: it could not extend its log (is the disk full?)",
                program_of(file_name(path)));
    fclose(in);
    end_process(transcript);
}

static int is_log(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* Naming them shows up a program that escaped, such as a static one behind a script. */
static void count_log(struct record_options *recording, const char *program)
{
    int place = recording->logs_used++;
    if (place <= PROGRAMS_NAMED)
        append(&recording->programs, "%s%s", place ? ", " : "",
               place < PROGRAMS_NAMED ? program : "...");
}

static void transcribe_logs(struct record_options *recording, const char *folder)
{
    struct dirent **logs;
    recording->logs = scandir(folder, &logs, is_log, alphasort);
    if (recording->logs < 0)
        fatal_errno("cannot list %s", folder);

    for (int i = 0; i < recording->logs; i++) {
        const char *program = program_of(logs[i]->d_name);
        if (!recording->only || strcmp(recording->only, program) == 0) {
            char *path = must_format("%s/%s", folder, logs[i]->d_name);
            transcribe_log(&recording->transcript, path);
            count_log(recording, program);
            free(path);
        }
        free(logs[i]);
    }
    free(logs);
}

static _Noreturn void explain_nothing(const struct record_options *recording)
{
    const char *program = recording->words[0];
    if (recording->logs == 0)
        fatal(
            "recorded nothing: %s did not load the recorder. It may be statically linked, "
            "set-user-ID, or built for another word size",
            program);
    if (recording->logs_used == 0)
        fatal("recorded nothing: no process ran a program named %s", recording->only);
    fatal("recorded nothing: %s never called malloc, or has an allocator of its own", program);
}

static char *describe(const struct record_options *recording)
{
    char *command = command_line("Recorded from:", recording->word_count, recording->words);
    char *note = must_format("%.*s%s\n", LONGEST_NOTED_COMMAND, command,
                             strlen(command) > LONGEST_NOTED_COMMAND ? " ..." : "");
    free(command);
    if (recording->only)
        append(&note, "Only the calls of %s.\n", recording->only);
    if (recording->transcript.cut_short)
        append(&note, "Only the first %" PRIu32 " requests.\n", recording->limit);
    return note;
}

void record_command(int argc, char **argv)
{
    struct record_options recording = read_record_options(argc, argv);
    check_writable(recording.output);
    for (int i = 0; i < recording.word_count; i++)
        protect_input(recording.words[i], recording.output);
    const char *folder = run_recorded(recording.words);

    recording.transcript = transcript_start(recording.output, recording.limit);
    transcribe_logs(&recording, folder);
    uint32_t count = recording.transcript.builder.trace.count;
    if (count == 0)
        explain_nothing(&recording);

    char *note = describe(&recording);
    struct trace trace = transcript_finish(&recording.transcript);
    deliver(recording.output, &trace, DIALECT_2015, note);
    free(note);
    warning("wrote %s%" PRIu32 " request%s to %s, from %s",
            recording.transcript.cut_short ? "the first " : "", count, plural(count),
            recording.output, recording.programs);
    free(recording.programs);
}
