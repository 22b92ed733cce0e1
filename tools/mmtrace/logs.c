/*
 * Reads the allocation logs of valgrind and of glibc's mtrace.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "mmtrace/mmtrace.h"
#include "trace/text.h"
#include "util/util.h"

/* What one line of a log says. Both tools may spread a call over two lines. */
enum log_line {
    LINE_OTHER,   /* not about allocation: a banner, a report, the program's own output */
    LINE_CALL,    /* a whole call */
    LINE_OPENING, /* a call whose result is yet to come */
    LINE_RESULT,  /* the new address for that call, and with mtrace its size too */
    LINE_UNKNOWN, /* a call of a function that is not in the table */
    LINE_DAMAGED,
};

/* Moves past any blanks and then `text`, if that is what comes next. */
static bool take(const char **cursor, const char *text)
{
    const char *start = skip_blanks(*cursor);
    if (!starts_with(start, text))
        return false;
    *cursor = start + strlen(text);
    return true;
}

/* In hexadecimal after 0x. printf writes a null pointer as (nil). */
static bool take_value(const char **cursor, uint64_t *value)
{
    *value = 0;
    if (take(cursor, "(nil)"))
        return true;
    const char *start = skip_blanks(*cursor);
    char *end;
    errno = 0;
    *value = strtoull(start, &end, strncasecmp(start, "0x", 2) == 0 ? 16 : 10);
    *cursor = end;
    return is_digit(*start) && errno == 0;
}

/* The caller's name may hold anything, so the sign is the last that stands as a word. */
static const char *find_mtrace_sign(const char *line)
{
    for (const char *sign = line + strlen(line); sign-- > line;)
        if (strchr("+-<>!", *sign) && is_blank(sign[1]) && (sign == line || is_blank(sign[-1])))
            return sign;
    return NULL;
}

static enum log_line parse_mtrace_call(const char *sign, struct program_call *call)
{
    const char *cursor = sign + 1;
    uint64_t address, size = 0;
    if (!take_value(&cursor, &address) || (strchr("+>!", *sign) && !take_value(&cursor, &size)) ||
        *skip_blanks(cursor) != '\0')
        return LINE_DAMAGED;

    if (*sign == '!')
        return LINE_OTHER; /* a realloc that failed, and changed nothing */
    if (*sign == '>')
        *call = (struct program_call){call->old_address, size, address};
    else
        *call = *sign == '+' ? (struct program_call){0, size, address}
                             : (struct program_call){address, 0, 0};
    return *sign == '<' ? LINE_OPENING : *sign == '>' ? LINE_RESULT : LINE_CALL;
}

/* "@ CALLER SIGN ADDRESS [SIZE]", without the first two words if the caller is unknown. */
static enum log_line parse_mtrace_line(const char *line, struct program_call *call)
{
    line = skip_blanks(line);
    if (line[0] == '@' && ends_word(line + 1)) {
        const char *sign = find_mtrace_sign(line);
        return sign ? parse_mtrace_call(sign, call) : LINE_DAMAGED;
    }
    bool bare = line[0] && strchr("+-<>!", line[0]) && starts_with(line + 1, " 0x");
    return bare ? parse_mtrace_call(line, call) : LINE_OTHER;
}

/* The program's own output may come first, and --time-stamp=yes puts a time before the PID. */
static const char *find_valgrind_message(const char *line, uint64_t *pid)
{
    for (const char *mark = line; (mark = strstr(mark, "--")); mark++) {
        const char *cursor = mark + 2;
        const char *after_time = cursor + strspn(cursor, "0123456789:.");
        if (*after_time == ' ' && after_time > cursor)
            cursor = after_time;
        if (take_value(&cursor, pid) && take(&cursor, "--"))
            return cursor;
    }
    return NULL;
}

enum { MAX_ARGUMENTS = 3 };

/*
 * Which argument is which, from 1; 0 if there is none. A function is known by how its name starts:
 * _Znw, _Zna, _Zdl and _Zda are C++'s many forms of new and delete.
 */
static const struct function {
    const char *start;
    int block, count, size;
} functions[] = {
    {"malloc(", .size = 1},
    {"free(", .block = 1},
    {"realloc(", .block = 1, .size = 2},
    {"reallocarray(", .block = 1, .count = 2, .size = 3},
    {"calloc(", .count = 1, .size = 2},
    {"memalign(", .size = 2},
    {"aligned_alloc(", .size = 2},
    {"posix_memalign(", .size = 3},
    {"valloc(", .size = 1},
    {"pvalloc(", .size = 1},
    {"cfree(", .block = 1},
    {"free_sized(", .block = 1},
    {"free_aligned_sized(", .block = 1},
    {"_Znw", .size = 1},
    {"_Zna", .size = 1},
    {"_Zdl", .block = 1},
    {"_Zda", .block = 1},
    {"__builtin_new(", .size = 1},
    {"__builtin_vec_new(", .size = 1},
    {"__builtin_delete(", .block = 1},
    {"__builtin_vec_delete(", .block = 1},
};

/* A name with arguments after it. "realloc() with size 0" is one of valgrind's complaints. */
static bool is_call(const char *text)
{
    const char *end = text;
    while (is_word_character(*end))
        end++;
    return end > text && end[0] == '(' && end[1] != ')';
}

static const struct function *find_function(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (starts_with(text, functions[i].start))
            return &functions[i];
    return NULL;
}

/* Older versions order the aligned calls' arguments otherwise, and label them: "al 64, size 9". */
static bool take_arguments(const char **cursor, const struct function *function,
                           struct program_call *call)
{
    uint64_t arguments[MAX_ARGUMENTS + 1] = {0};
    int count = 0, size = function->size;
    do {
        count++;
        if (take(cursor, "size") && size)
            size = count;
        take(cursor, "al");
        if (!take_value(cursor, &arguments[count]))
            return false;
    } while (count < MAX_ARGUMENTS && take(cursor, ","));

    *call =
        (struct program_call){.old_address = arguments[function->block], .size = arguments[size]};
    if (function->count &&
        __builtin_mul_overflow(arguments[function->count], call->size, &call->size))
        call->size = UINT64_MAX;
    return count >= size;
}

static bool take_through(const char **cursor, char character)
{
    const char *found = strchr(*cursor, character);
    if (found)
        *cursor = found + 1;
    return found != NULL;
}

/*
 * "NAME(ARGUMENTS) = RESULT". Of several calls on a line the last is the one that took effect: a
 * realloc hands over to malloc or free, and a call that is refused outright does not end its line.
 * A warning about a call pushes its result onto a later line.
 */
static enum log_line parse_valgrind_message(const char *message, struct program_call *call)
{
    const char *cursor = skip_blanks(message);
    enum log_line said = LINE_OTHER;
    take(&cursor, "malloc_usable_size(0x0)");
    if (take(&cursor, "malloc_usable_size("))
        return LINE_OTHER;

    while (is_call(cursor)) {
        const struct function *function = find_function(cursor);
        if (!function)
            return LINE_UNKNOWN;
        if (!take_through(&cursor, '(') || !take_arguments(&cursor, function, call) ||
            !take_through(&cursor, ')'))
            return LINE_DAMAGED;
        said = function->size ? LINE_OPENING : LINE_CALL;
    }
    if (said == LINE_CALL || !take(&cursor, "="))
        return said;
    if (!take_value(&cursor, &call->new_address) || !ends_word(cursor))
        return LINE_DAMAGED;
    return said == LINE_OPENING ? LINE_CALL : LINE_RESULT;
}

/*
 * Valgrind's log interleaves the calls of a program's processes, each with a heap of its own. So
 * calls are sorted out by process, and then transcribed one process after another.
 */

struct process {
    struct program_call *calls;
    size_t count;
    struct program_call current;
    bool awaits_result;
};

struct log {
    struct lines lines;
    struct process *processes; /* in order of appearance */
    uint32_t process_count;
    struct id_map places; /* of each PID in that array, plus one */
    uint32_t call_count;
    uint32_t unknown_count, first_unknown; /* calls that were left out, and the first line */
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
    uint64_t last_result = process->current.new_address;
    enum log_line said = message ? parse_valgrind_message(message, &process->current)
                                 : parse_mtrace_line(line, &process->current);

    /* reallocarray gives its result twice. Any other result with no call is of one not named. */
    uint64_t result = process->current.new_address;
    bool is_stray =
        said == LINE_RESULT && !process->awaits_result && result && result != last_result;
    if ((said == LINE_UNKNOWN || is_stray) && log->unknown_count++ == 0)
        log->first_unknown = log->lines.number;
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
    if (log.unknown_count > 0)
        append(&log.warnings,
               "%s%s:%" PRIu32
               ": warning: left out a call that mmtrace does not know, or whose "
               "size the log does not give (%" PRIu32 " in all)",
               log.warnings ? "\n" : "", path, log.first_unknown, log.unknown_count);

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
