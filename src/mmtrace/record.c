/*
 * mmtrace record: runs a program, then joins the logs of its processes into one trace.
 */
#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "mmtrace/command.h"
#include "mmtrace/launch.h"
#include "mmtrace/transcript.h"

enum { LONGEST_NOTED_COMMAND = 4000, PROGRAMS_NAMED = 6 };

struct recording {
    const char *output;
    const char *only; /* NULL for every program */
    uint32_t limit;
    char **words;
    int word_count;

    struct transcript transcript;
    int logs, logs_used;
    char *programs; /* the first few of those used, for the summary */
};

static void print_help(void)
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

static struct recording read_options(int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"count", required_argument, NULL, 'n'},
        {"only", required_argument, NULL, 'p'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    static const struct syntax syntax = {"+:ho:n:", options, print_help};
    struct recording recording = {.limit = MAX_REQUESTS};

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
static void count_log(struct recording *recording, const char *program)
{
    int place = recording->logs_used++;
    if (place <= PROGRAMS_NAMED)
        append(&recording->programs, "%s%s", place ? ", " : "",
               place < PROGRAMS_NAMED ? program : "...");
}

static void transcribe_logs(struct recording *recording, const char *folder)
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

static _Noreturn void explain_nothing(const struct recording *recording)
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

static char *describe(const struct recording *recording)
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
    struct recording recording = read_options(argc, argv);
    check_writable(recording.output);
    for (char **word = recording.words; *word; word++)
        protect_input(*word, recording.output);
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
