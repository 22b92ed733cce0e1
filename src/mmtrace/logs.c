/*
 * Valgrind's log interleaves the calls of a program's processes, each with a heap of its own. So
 * calls are sorted out by process, and then transcribed one process after another.
 */
#include "mmtrace/logs.h"

#include <inttypes.h>
#include <stdlib.h>

#include "mmtrace/log_line.h"
#include "mmtrace/transcript.h"
#include "trace/lines.h"

struct process {
    struct call *calls;
    size_t count;
    struct call current;
    bool awaits_result;
};

struct log {
    struct lines lines;
    struct process *processes; /* in order of appearance */
    uint32_t process_count;
    struct id_map places; /* of each PID in that array, plus one */
    uint32_t call_count;
    char *warnings;
};

static struct process *find_process(struct log *log, uint64_t pid)
{
    uint32_t *place = id_map_at(&log->places, pid);
    if (*place == 0) {
        log->processes = make_room(log->processes, log->process_count, sizeof *log->processes);
        log->processes[log->process_count] = (struct process){0};
        *place = ++log->process_count;
    }
    return &log->processes[*place - 1];
}

static void keep_call(struct log *log, struct process *process)
{
    if (++log->call_count > MAX_REQUESTS)
        reject_line(&log->lines, "more calls than the limit of %d", MAX_REQUESTS);
    process->calls = make_room(process->calls, process->count, sizeof *process->calls);
    process->calls[process->count++] = process->current;
}

/* A program that crashes leaves half a line at the end of its log. Anywhere else it is an error. */
static void handle_damage(struct log *log)
{
    uint32_t damaged = log->lines.number;
    if (next_line(&log->lines)) {
        log->lines.number = damaged;
        reject_line(&log->lines, "this line starts as an allocation call does, but is damaged");
    } else {
        log->warnings = must_format("%s:%" PRIu32 ": warning: the log ends in the middle of a call",
                                    log->lines.path, damaged);
    }
}

static void read_line(struct log *log, const char *line)
{
    uint64_t pid = 0;
    const char *message = find_valgrind_message(line, &pid);
    struct process *process = find_process(log, message ? pid : 0);
    enum log_line said = message ? parse_valgrind_message(message, &process->current)
                                 : parse_mtrace_line(line, &process->current);

    if (said == LINE_DAMAGED)
        handle_damage(log);
    if (said == LINE_CALL || (said == LINE_RESULT && process->awaits_result))
        keep_call(log, process);
    if (said != LINE_OTHER)
        process->awaits_result = said == LINE_OPENING;
}

/* Frees the processes as it goes. */
static struct trace transcribe_processes(struct log *log)
{
    struct transcript transcript = transcript_start(log->lines.path, MAX_REQUESTS);
    for (uint32_t i = 0; i < log->process_count; i++) {
        struct process *process = &log->processes[i];
        for (size_t j = 0; j < process->count && !log->lines.error; j++)
            transcribe(&transcript, &process->calls[j]);
        end_process(&transcript);
        free(process->calls);
    }
    free(log->processes);
    if (transcript.cut_short)
        reject_line(&log->lines, "more requests than the limit of %d", MAX_REQUESTS);
    return transcript_finish(&transcript);
}

bool log_read(FILE *in, const char *path, struct trace *trace, struct read_messages *messages)
{
    struct log log = {.lines = lines_start(in, path)};
    for (const char *line; (line = next_line(&log.lines));)
        read_line(&log, line);
    lines_finish(&log.lines);
    id_map_free(&log.places);

    *trace = transcribe_processes(&log);
    log.lines.number = 0; /* what follows is about the whole file */
    if (trace->count == 0)
        reject_line(&log.lines,
                    "no allocations found; expected the log of glibc's mtrace, or of "
                    "valgrind --trace-malloc=yes");
    *messages = (struct read_messages){.error = log.lines.error, .warnings = log.warnings};
    if (messages->error)
        trace_free(trace);
    return !messages->error;
}
