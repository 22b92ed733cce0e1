/*
 * What every program here shares: errors, memory, clocks, text, files, JSON and other programs.
 */
#ifndef UTIL_UTIL_H
#define UTIL_UTIL_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>
#include <time.h>

#define LAB_VERSION "2.0"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

enum exit_status {
    STATUS_PASSED = 0,
    STATUS_FAILED = 1, /* the allocator's fault */
    STATUS_FAULT = 2,  /* bad usage, bad input or a fault of ours: never the allocator's */
};

/* Each prints "program: message" on standard error. The fatal ones exit with STATUS_FAULT. */
void warning(const char *format, ...) PRINTF_LIKE(1, 2);
_Noreturn void fatal(const char *format, ...) PRINTF_LIKE(1, 2);
_Noreturn void fatal_errno(const char *format, ...) PRINTF_LIKE(1, 2);

/* These never return NULL: running out of memory is fatal. */
void *must_calloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *must_resize(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
char *must_copy(const char *text) __attribute__((returns_nonnull));
char *must_format(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
char *must_vformat(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

/* Returns `array`, which holds `count` items and grew only this way, with room for one more. */
void *make_room(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

/* The least first. None may be NAN. */
void sort_numbers(double *numbers, size_t count);

/* Fatal if anything written to standard output was lost, as on a full disk. */
void finish_output(void);

/*
 * Zeroed memory straight from the kernel, which costs nothing until it is touched. For large,
 * sparse tables, and for a worker's state, which should not share a heap with a submission.
 */

/* Fatal on failure. */
void *pages_map(size_t bytes) __attribute__((returns_nonnull));

/* Does nothing for NULL. */
void pages_unmap(void *pages, size_t bytes);

/*
 * Whether processes forked from now on get the whole pages within any range. Copying page tables is
 * most of the cost of a fork. Memory must be inheritable again before it is freed.
 */
void pages_set_inherited(void *start, size_t bytes, bool inherited);

/*
 * Clocks, in nanoseconds.
 */

#define NS_PER_SECOND 1000000000

static inline int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    if (clock_gettime(clock, &time) != 0)
        fatal_errno("cannot read the clock");
    return (int64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static inline int64_t now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static inline double seconds_of(int64_t ns)
{
    return (double)ns / NS_PER_SECOND;
}

static inline int64_t ns_of(double seconds)
{
    return (int64_t)(seconds * NS_PER_SECOND);
}

/*
 * Seeded random numbers, the same on every platform. Not for secrets.
 */

/* Any seed will do: struct random random = {seed}; */
struct random {
    uint64_t state;
};

/* Maps nearby numbers to unrelated ones, one to one. The constants are SplitMix64's. */
static inline uint64_t scramble(uint64_t bits)
{
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
}

static inline uint64_t random_next(struct random *random)
{
    random->state += 0x9E3779B97F4A7C15;
    return scramble(random->state);
}

/* From 0 to `bound` - 1. The bias is negligible for bounds far below 2^64. */
static inline uint64_t random_below(struct random *random, uint64_t bound)
{
    return random_next(random) % bound;
}

/*
 * Text on its way to or from a person. File names and an allocator's output may hold any bytes:
 * print them through here, so that they stay text.
 */

/* The length of the printable UTF-8 character at `text`; 0 for a control or a malformed byte. */
size_t printable_length(const char *text);

/* Prints on one line, with anything unprintable as \xNN. Returns the columns used. */
int print_text(FILE *out, const char *text);

/* The columns that it would use. */
int text_columns(const char *text);

/* The same, but keeps tabs and line breaks, and starts each line with `indent`. */
void print_lines(FILE *out, const char *indent, const char *text);

/* The same, with a line break at the end. Prints nothing for NULL. */
void print_paragraph(FILE *out, const char *indent, const char *text);

/* One paragraph, broken between words so that each line, with its `indent`, fits in `columns`. */
void print_wrapped(FILE *out, const char *indent, const char *text, int columns);

/* Builds a string with stdio. The struct must stay where it is until text_close. */
struct text_stream {
    FILE *stream;
    char *text;
    size_t length;
};

FILE *text_open(struct text_stream *text);
char *text_close(struct text_stream *text); /* the caller frees it */

/* `word` as one word of a shell command, quoted only if need be. The caller frees it. */
char *shell_word(const char *word);

/* Adds to the end of `*text`, which is NULL or was allocated. */
void append(char **text, const char *format, ...) PRINTF_LIKE(2, 3);

bool starts_with(const char *text, const char *start);
bool ends_with(const char *text, const char *end);

/* "" or "s" */
const char *plural(uint64_t count);

/* A whole decimal number; for a size, with K, M or G after it if wanted. False if it is not. */
bool parse_count(const char *text, uint64_t *count);
bool parse_size(const char *text, uint64_t *bytes);

/* Returned by value, so that it can be used in place: printf("%s", size_text(n).text). */
struct short_text {
    char text[32];
};

/* "512 B", "1.5 KiB", "50.0 MiB" */
struct short_text size_text(uint64_t bytes);

/*
 * Just enough of C's lexical rules to tell a name from the same letters inside a literal.
 */

/* Of a name or a number. Names may be UTF-8. */
bool is_word_character(char character);

/* Whether `text` starts with that word, and not with a longer one. */
bool is_word(const char *text, const char *word);

/* The end of the word, literal or single character at `text`, which is not empty. */
const char *token_end(const char *text);

/*
 * Whole files and folders. A function that returns false or NULL leaves the cause in errno.
 */

/* The contents with a '\0' after them; EFBIG if over `limit` bytes. `length` may be NULL. */
char *read_file(const char *path, size_t limit, size_t *length);

/* Hashes that guard against accidents, not attacks. That of a file which cannot be read is 0. */
uint64_t hash_bytes(const void *bytes, size_t length);
uint64_t hash_file(const char *path);

/* A file that takes its name only once it is whole, so that a crash leaves the old one intact. */
struct new_file {
    FILE *stream;
    char *path;
    char *draft; /* NULL when writing to a pipe or device, which cannot be replaced */
};

bool new_file_open(struct new_file *file, const char *path);
bool new_file_commit(struct new_file *file);
void new_file_discard(struct new_file *file);

/* All of the above in one step. */
bool write_file(const char *path, const void *bytes, size_t length);

/* A new file that is only in memory, can be sealed, and is closed by exec; or -1. */
int memory_file(const char *name);

/* As mkdir -p and rm -r. */
bool make_folders(const char *path);
bool remove_tree(const char *path);

/* The part of `path` after its last slash. */
const char *file_name(const char *path);

/* The running program's file, and the folder that holds `path`. The caller frees them. */
char *program_path(void);
char *folder_of(const char *path);

/*
 * Writes JSON. `key` names the value inside an object, and is NULL anywhere else.
 * The output is valid UTF-8 whatever bytes a string holds, and is safe inside an HTML <script>.
 */

/* Start with: struct json json = {.out = stream}; */
struct json {
    FILE *out;
    bool after_value;
};

void json_open_object(struct json *json, const char *key);
void json_close_object(struct json *json);
void json_open_array(struct json *json, const char *key);
void json_close_array(struct json *json);

void json_string(struct json *json, const char *key, const char *text); /* NULL is null */
void json_number(struct json *json, const char *key, double number);    /* NAN is null */
void json_count(struct json *json, const char *key, uint64_t count);
void json_bool(struct json *json, const char *key, bool truth);

/*
 * Runs another program, such as the compiler, and collects what it prints. No shell is involved,
 * so an argument may hold any text.
 */

/* Start with: struct command command = {0}; Running it frees it. */
struct command {
    char **words;
    size_t count;
};

/* Adds one argument. */
void command_add(struct command *command, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds each space-separated word of `words`, as for CC="ccache gcc". */
void command_add_words(struct command *command, const char *words);

struct running_tool {
    pid_t pid;
    int output;
};

/* Fatal if the program is missing, since that is never the fault of its input. */
struct running_tool tool_start(struct command *command);

/* Whether it exited with 0. Unless NULL, `output` gets all that it printed; the caller frees it. */
bool tool_finish(struct running_tool tool, char **output);

bool tool_run(struct command *command, char **output);

/* Whether `name` is a program on the PATH. */
bool tool_exists(const char *name);

#endif
