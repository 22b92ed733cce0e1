/*
 * The parts of mmtrace, the trace author's tool.
 */
#ifndef MMTRACE_MMTRACE_H
#define MMTRACE_MMTRACE_H

#include <getopt.h>
#include <stdbool.h>
#include <stddef.h>

#include "mmtrace/call.h"
#include "trace/trace.h"
#include "util/util.h"

/*
 * mmtrace's commands, and what they share: reading options and writing the result.
 */

/* argv[0] is the command's name. Each returns only if it succeeded. */
void record_command(int argc, char **argv);
void gen_command(int argc, char **argv);
void stats_command(int argc, char **argv);
void import_command(int argc, char **argv);
void fix_command(int argc, char **argv);
void suite_command(int argc, char **argv);

struct syntax {
    const char *letters; /* for getopt_long, with ':' first, and 'h' */
    const struct option *options;
    void (*print_help)(void);
};

/* As getopt_long, but it answers --help and refuses bad options itself. */
int next_option(int argc, char **argv, const struct syntax *syntax);

/* The one argument that is left after the options. `what` names it for a message. */
const char *only_operand(int argc, char **argv, const char *what);

/* The current option's value. Anything else is fatal. */
uint64_t number_option(const char *name, uint64_t least, uint64_t most);
enum weight weight_option(void);

/* The words as one line for a shell, after `start`. The caller frees it. */
char *command_line(const char *start, int count, char **words);

/* Fatal if writing to `output`, which may be NULL, would replace `input`. */
void protect_input(const char *input, const char *output);

/* Writes `trace` to `output`, or to standard output if that is NULL or "-", and frees it. */
void deliver(const char *output, struct trace *trace, enum dialect dialect, const char *comment);

/*
 * Distributions of sizes. They use whole numbers only, so that every platform draws the same.
 */

enum { MAX_SIZE_TERMS = 32 };

/* One term is picked, each as likely as the next, and then a size from it. */
struct sizes {
    struct size_term {
        enum { SHAPE_UNIFORM, SHAPE_POWER } shape;
        uint64_t least, most;
    } terms[MAX_SIZE_TERMS];
    size_t count;
};

/* From terms such as "24,1-100,power:64-8K". Anything else is fatal. */
struct sizes parse_sizes(const char *text);

uint64_t draw_size(const struct sizes *sizes, struct random *random);

/*
 * What a synthetic program is written with. A workload has a budget of requests, and keeps back
 * enough of it to free what is live. Once the rest is spent, its calls do nothing, so a family need
 * not check after each one.
 */

/* Ids of live blocks, in no lasting order. Start with: struct pool pool = {0}; */
struct pool {
    uint32_t *ids;
    uint32_t count, room;
};

struct workload {
    struct builder builder;
    struct random random;
    struct sizes sizes;
    uint32_t budget;
    uint32_t lifetime; /* about how many allocations a block outlives */
    uint32_t next_id, live_blocks;
};

bool has_budget(const struct workload *work);

/* From 0 to `bound` - 1. C does not say which argument is computed first: draw once a statement. */
uint64_t roll(struct workload *work, uint64_t bound);
uint64_t any_size(struct workload *work);

/* Returns the new block's id. */
uint32_t allocate(struct workload *work, uint64_t size);
void resize(struct workload *work, uint32_t id, uint64_t size);
void release(struct workload *work, uint32_t id);

void allocate_into(struct workload *work, struct pool *pool, uint64_t size);

/* Frees blocks picked at random until only `kept` are left. */
void thin_out(struct workload *work, struct pool *pool, uint32_t kept);

/* Frees every block, and the pool's own memory. It can be used again. */
void drain(struct workload *work, struct pool *pool);

/* Frees what is still live, and ends the workload. */
struct trace workload_finish(struct workload *work);

/*
 * The families of synthetic traces. Each isolates one thing that real programs do to an allocator.
 */

struct family {
    const char *name;
    void (*play)(struct workload *work); /* called again for as long as there is budget */
    const char *summary;

    /* Defaults. */
    const char *sizes;
    uint32_t count, lifetime;
    enum weight weight;
};

/* The last has no name. */
extern const struct family families[];

/*
 * Turns a real program's calls, which speak of addresses, into requests, which speak of ids.
 *
 * The result has no corner cases, so that every edition can run it: free(NULL) and failed calls are
 * dropped, realloc becomes the malloc or free that it amounts to, and 0 bytes become 1.
 */

struct transcript {
    struct builder builder;
    uint32_t limit;       /* on requests; later calls are dropped */
    bool cut_short;       /* by that limit */
    struct id_map ids;    /* of the block at each address, plus one */
    uint32_t next_id;     /* no id is used twice */
    uint32_t first_id;    /* of the current process */
    bool process_is_over; /* but its blocks are still live */
};

struct transcript transcript_start(const char *path, uint32_t limit);
void transcribe(struct transcript *transcript, const struct program_call *call);

/* Later calls are another process's. If there are any, what this one left live is freed first. */
void end_process(struct transcript *transcript);

struct trace transcript_finish(struct transcript *transcript);

/*
 * Reads the allocation logs of other tools: glibc's mtrace, and valgrind --trace-malloc=yes.
 */

/* As trace_read_stream. Each line shows by its form which tool wrote it. */
bool log_read(FILE *in, const char *path, struct trace *trace, struct read_messages *messages);

/*
 * Runs a program under the recorder.
 */

/*
 * Waits for the program, and says so if it failed. Returns the folder that holds its processes'
 * logs (see call.h), which lasts until this program exits.
 */
const char *run_recorded(char **words);

#endif
