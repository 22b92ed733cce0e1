/*
 * Measures the attempts that have not been measured yet, a job to a core. Each has a process of its
 * own, so that a fault of the grader's costs one row and not the class.
 */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "grader/grader.h"

/* ---- In a job's own process ---- */

static void add_single_report(struct candidate *candidate, const struct verdict *verdict,
                              const struct grading_options *options)
{
    struct text_stream report;
    struct record *record = candidate->owner;
    FILE *out = text_open(&report);
    score_candidate(candidate, options);
    add_up(&(struct class){.records = &record, .count = 1}, options);
    print_single(out, verdict, record, options);
    text_close(&report);
    fields_add(&candidate->stored, "single", "%s", report.text);
    free(report.text);
}

/* Works in the current folder. The process ends with it, so nothing is freed. */
static _Noreturn void measure(const struct course *course, const struct store *store,
                              struct candidate *candidate)
{
    const struct handin *handin = candidate->handin;
    struct verdict verdict = {.status = handin->status,
                              .problem = *handin->problem ? handin->problem : NULL};
    struct failure_folders folders = {must_format("%s.failures", candidate->owner->file_name),
                                      must_format("%s.hidden", candidate->owner->file_name)};
    if (!verdict.problem) {
        size_t length;
        char *text = handin_text(store, handin, &length);
        if (!text)
            fatal("its copy in sources/ is lost or damaged; give this student's work again");
        reach_verdict(&verdict, course, text, length, folders);
    }
    candidate->stored = verdict_fields(&verdict, course, folders);
    if (course->options->single)
        add_single_report(candidate, &verdict, course->options);
    umask(S_IRWXG | S_IRWXO);
    store_save(store, "measurements", candidate->key.text, &candidate->stored);
    _exit(STATUS_PASSED);
}

/* ---- The pool ---- */

/* A core, and the job that has it to itself: two on one would spoil each other's timing. */
struct slot {
    int core;
    pid_t pid; /* 0 while it is free */
    struct candidate *candidate;
    char *workdir;
    int errors; /* the job's standard error */
};

struct job_pool {
    const struct course *course;
    const struct store *store;
    struct slot *slots;
    size_t size, busy;
    size_t done, total;
    bool needs_compiler;
};

/* From the current core on, so that two small runs at once are likely to keep apart. */
static void choose_cores(struct job_pool *pool, unsigned jobs)
{
    cpu_set_t allowed;
    int first = sched_getcpu();
    if (first < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        fatal_errno("cannot list the cores");
    unsigned cores = (unsigned)CPU_COUNT(&allowed);
    if (jobs > cores)
        warning("grading %u at once, not %u: for fair timing, each needs a core", cores, jobs);

    pool->slots = must_calloc(cores, sizeof *pool->slots);
    for (int i = 0; i < CPU_SETSIZE && (jobs == 0 || pool->size < jobs); i++)
        if (CPU_ISSET((first + i) % CPU_SETSIZE, &allowed))
            pool->slots[pool->size++].core = (first + i) % CPU_SETSIZE;
}

/* As fork. The child is on the slot's core and in its folder, and does not outlive us. */
static pid_t fork_job(struct job_pool *pool, struct slot *slot)
{
    pid_t parent = getpid();
    cpu_set_t core;
    CPU_ZERO(&core);
    CPU_SET(slot->core, &core);
    slot->workdir = must_format("%s/%ld-%d", pool->store->work, (long)parent, slot->core);
    fflush(NULL);
    if ((slot->errors = memory_file("errors")) < 0 || (slot->pid = fork()) < 0)
        fatal_errno("cannot start a job");
    if (slot->pid > 0)
        return slot->pid;

    if (dup2(slot->errors, STDERR_FILENO) < 0 || prctl(PR_SET_PDEATHSIG, (long)SIGKILL) != 0 ||
        getppid() != parent || sched_setaffinity(0, sizeof core, &core) != 0)
        fatal_errno("cannot set up a job");
    umask(S_IWGRP | S_IWOTH); /* work/ is private, and a compiler may run as another user */
    workdir_enter(pool->course, slot->workdir);
    return 0;
}

/* Frees the slot of a job that has ended. Returns why it failed, or NULL if it did not. */
static char *end_job(struct slot *slot, int status)
{
    char said[4096] = "", *name = must_format("%s: ", program_invocation_short_name);
    if (pread(slot->errors, said, sizeof said - 1, 0) < 0 || !remove_tree(slot->workdir))
        fatal_errno("cannot clear up after a job");
    const char *reason = said + (starts_with(said, name) ? strlen(name) : 0);
    close(slot->errors);
    free(slot->workdir);
    free(name);
    slot->workdir = NULL;
    slot->pid = 0;
    if (WIFSIGNALED(status))
        return must_format("the grading process died: %s", strsignal(WTERMSIG(status)));
    return status ? must_format("%.*s", (int)(strlen(reason) - ends_with(reason, "\n")), reason)
                  : NULL;
}

/* Before the first student: a machine that cannot build, or cannot confine, grades nobody. */
static void try_machine(struct job_pool *pool)
{
    int status;
    if (fork_job(pool, pool->slots) == 0) {
        try_control(pool->course);
        _exit(STATUS_PASSED);
    }
    if (TEMP_FAILURE_RETRY(waitpid(pool->slots->pid, &status, 0)) < 0)
        fatal_errno("cannot wait for a job");
    char *reason = end_job(pool->slots, status);
    if (reason)
        fatal("refusing to grade, since %s", reason);
}

static void show_done(struct job_pool *pool, const struct candidate *candidate)
{
    if (pool->course->options->single)
        return;
    fprintf(stderr, "[%zu/%zu] %-13s %5s  ", ++pool->done, pool->total,
            status_name(candidate->status), points_text(candidate->earned).text);
    print_text(stderr, candidate->owner->name);
    fputc('\n', stderr);
}

static void set_grader_error(const struct course *course, struct candidate *candidate,
                             const char *reason)
{
    fields_add(&candidate->stored, "status", "%s", status_name(ROW_GRADER_ERROR));
    fields_add(&candidate->stored, "detail", "%s", reason);
    score_candidate(candidate, course->options);
    warning("%s has no grade: %s", candidate->owner->file_name, reason);
}

static bool recall(const struct job_pool *pool, struct candidate *candidate)
{
    if (store_load(pool->store, "measurements", candidate->key.text, &candidate->stored) !=
        LOAD_WHOLE) {
        fields_free(&candidate->stored);
        return false;
    }
    score_candidate(candidate, pool->course->options);
    return true;
}

/* The first that is held by `pid`, which is 0 for a free one; or NULL. */
static struct slot *find_slot(const struct job_pool *pool, pid_t pid)
{
    for (size_t i = 0; i < pool->size; i++)
        if (pool->slots[i].pid == pid)
            return &pool->slots[i];
    return NULL;
}

static void finish_one(struct job_pool *pool)
{
    int status;
    pid_t pid = TEMP_FAILURE_RETRY(wait(&status));
    if (pid < 0)
        fatal_errno("cannot wait for a job");
    struct slot *slot = find_slot(pool, pid);
    if (!slot)
        return;

    char *reason = end_job(slot, status);
    if (reason || !recall(pool, slot->candidate))
        set_grader_error(pool->course, slot->candidate,
                         reason ? reason : "the result was not saved");
    show_done(pool, slot->candidate);
    free(reason);
    pool->busy--;
}

static void start_one(struct job_pool *pool, struct candidate *candidate)
{
    while (pool->busy == pool->size)
        finish_one(pool);
    struct slot *slot = find_slot(pool, 0);
    if (fork_job(pool, slot) == 0)
        measure(pool->course, pool->store, candidate);
    slot->candidate = candidate;
    pool->busy++;
}

/* Not the file's folder or date: a fresh download of the same work is not a change. */
static struct digest_text key_of(const struct course *course, const struct candidate *candidate)
{
    struct digest digest = course->fingerprint;
    digest_add_text(&digest, candidate->owner->file_name);
    digest_add_text(&digest, candidate->handin->problem);
    digest_add_text(&digest, candidate->handin->hash.text);
    digest_add_text(&digest, course->options->single ? file_name(candidate->handin->path) : "");
    return digest_text(digest);
}

/* A new policy can rest points on a trace that had none, and so was never audited. */
static bool still_stands(struct candidate *candidate)
{
    struct measurements measurements;
    if (!parse_measurements(fields_get(&candidate->stored, "measurements"), &measurements))
        return true;
    const char *done = fields_get(&candidate->stored, "audited");
    char *due = list_audited(&measurements);
    bool stands = strlen(done) == strlen(due);
    for (size_t i = 0; stands && due[i]; i++)
        stands = due[i] == '0' || done[i] == '1';

    free(due);
    measurements_free(&measurements);
    if (!stands)
        fields_free(&candidate->stored);
    return stands;
}

/* Loads what is stored, and returns the other candidates. `pool->total` counts them. */
static struct candidate **list_unmeasured(struct job_pool *pool, struct class *class)
{
    struct candidate **waiting = NULL;
    for (size_t i = 0; i < class->count; i++) {
        for (size_t j = 0; j < class->records[i]->candidate_count; j++) {
            struct candidate *candidate = &class->records[i]->candidates[j];
            candidate->key = key_of(pool->course, candidate);
            if (candidate->handin->status == ROW_GRADER_ERROR) {
                set_grader_error(pool->course, candidate, candidate->handin->problem);
            } else if (!recall(pool, candidate) || !still_stands(candidate)) {
                waiting = make_room(waiting, pool->total, sizeof(struct candidate *));
                waiting[pool->total++] = candidate;
                pool->needs_compiler |= candidate->handin->status == ROW_OK;
            }
        }
    }
    return waiting;
}

static void measure_all(struct job_pool *pool, struct candidate **candidates, size_t count)
{
    pool->done = 0;
    pool->total = count;
    for (size_t i = 0; i < count; i++)
        start_one(pool, candidates[i]);
    while (pool->busy > 0)
        finish_one(pool);
}

/* Each is measured once more. The load decides which measurement stands, and never the grade. */
static void repeat_unusual(struct job_pool *pool, struct candidate **measured,
                           size_t measured_count, double usual)
{
    struct candidate *firsts = must_calloc(measured_count, sizeof *firsts);
    size_t count = 0;
    for (size_t i = 0; i < measured_count; i++) {
        if (!was_moved_by_load(measured[i], usual, pool->course->options->checkpoint))
            continue;
        firsts[count] = *measured[i];
        measured[i]->stored = (struct fields){0};
        measured[count++] = measured[i];
    }
    if (count > 0)
        fprintf(stderr, "Measuring %zu again, since the machine's load was unusual.\n", count);
    measure_all(pool, measured, count);

    for (size_t i = 0; i < count; i++) {
        if (distance_from_usual(measured[i], usual) < distance_from_usual(&firsts[i], usual)) {
            fields_free(&firsts[i].stored);
            continue;
        }
        fields_free(&measured[i]->stored);
        *measured[i] = firsts[i];
        store_save(pool->store, "measurements", firsts[i].key.text, &firsts[i].stored);
    }
    free(firsts);
}

size_t measure_class(const struct course *course, const struct store *store, struct class *class)
{
    struct job_pool pool = {.course = course, .store = store};
    struct candidate **waiting = list_unmeasured(&pool, class);
    choose_cores(&pool, course->options->jobs);
    if (pool.needs_compiler)
        try_machine(&pool);
    size_t count = pool.total;
    measure_all(&pool, waiting, count);
    repeat_unusual(&pool, waiting, count, usual_libc_speed(class));
    free(pool.slots);
    free(waiting);
    return count;
}
