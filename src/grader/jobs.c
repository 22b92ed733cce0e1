/*
 * Grades a class, a job to a core. Each student has a process of their own, so that a fault of the
 * grader's costs one row and not the class.
 */
#include "grader/grader.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "grader/box.h"
#include "grader/copies.h"
#include "util/util.h"

typedef void printer(FILE *out, const struct verdict *verdict, const struct row *row);

static void draft(const char *path, printer *print, const struct verdict *verdict,
                  const struct row *row)
{
    struct new_file file = file_begin(path);
    print(file.stream, verdict, row);
    file_finish(&file);
}

static void publish(const struct store *store, const char *draft, const char *part,
                    const struct student *student, const char *extension)
{
    char *name = must_format("%s%s", student->stem, extension);
    store_publish(store, draft, part, name);
    free(name);
}

static void draft_reports(const struct course *course, struct verdict *verdict, struct row *row)
{
    if (verdict->is_hidden) {
        row_set_status(row, verdict->status);
        draft("private.txt", print_feedback, verdict, row);
        redact(&verdict->graded, course->public.traces);
    }
    record_verdict(verdict, row);
    draft("report.txt", print_feedback, verdict, row);
    draft("report.json", print_feedback_json, verdict, row);
    if (course->single) {
        struct new_file file = file_begin("single");
        print_single(file.stream, verdict, row, course->single);
        file_finish(&file);
    }
}

/* Works in the current folder. The record comes last: once it is there, so is all the rest. */
static void grade_student(const struct course *course, const struct store *store,
                          struct student *student, const struct upload *upload, const char *key)
{
    static struct verdict verdict; /* lasts as long as the process */
    char *failures = must_format("%s.failures", student->stem);
    char *hidden_failures = must_format("%s.hidden", student->stem);

    reach_verdict(&verdict, course, upload, (struct failure_folders){failures, hidden_failures});
    draft_reports(course, &verdict, &student->row);
    struct new_file record = file_begin("record");
    store_print_record(record.stream, key, &student->row);
    file_finish(&record);

    publish(store, NULL, "records", student, "");
    publish(store, "private.txt", "private", student, ".txt");
    publish(store, hidden_failures, "private", student, ".hidden");
    publish(store, failures, "reports", student, ".failures");
    publish(store, "report.txt", "reports", student, ".txt");
    publish(store, "report.json", "reports", student, ".json");
    publish(store, "single", "reports", student, ".single");
    publish(store, "record", "records", student, "");
    free(hidden_failures);
    free(failures);
}

/* A core, and the job that has it to itself: two that shared one would spoil each other's timing.
 */
struct slot {
    int core;
    pid_t pid; /* 0 while it is free */
    struct student *student;
    struct digest_text key;
    char *workdir;
    int errors; /* the job's standard error */
};

struct job_pool {
    const struct course *course;
    const struct store *store;
    struct slot *slots;
    size_t size, busy;
    size_t started, done, total;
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

static char *workdir_path(const struct job_pool *pool, const char *label)
{
    return must_format("%s/%ld-%s", pool->store->work, (long)getpid(), label);
}

/* As fork. The child is on the slot's core and in its folder, and does not outlive us. */
static pid_t fork_job(struct job_pool *pool, struct slot *slot, const char *label)
{
    pid_t parent = getpid();
    cpu_set_t core;
    CPU_ZERO(&core);
    CPU_SET(slot->core, &core);
    slot->workdir = workdir_path(pool, label);
    fflush(NULL);
    if ((slot->errors = memfd_create("errors", MFD_CLOEXEC)) < 0 || (slot->pid = fork()) < 0)
        fatal_errno("cannot start a job");
    if (slot->pid > 0)
        return slot->pid;

    if (dup2(slot->errors, STDERR_FILENO) < 0 || prctl(PR_SET_PDEATHSIG, (long)SIGKILL) != 0 ||
        getppid() != parent || sched_setaffinity(0, sizeof core, &core) != 0)
        fatal_errno("cannot set up a job");
    box_enter(pool->course, slot->workdir);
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
    if (fork_job(pool, pool->slots, "trial") == 0) {
        box_try_control(pool->course);
        _exit(STATUS_PASSED);
    }
    if (TEMP_FAILURE_RETRY(waitpid(pool->slots->pid, &status, 0)) < 0)
        fatal_errno("cannot wait for a job");
    char *reason = end_job(pool->slots, status);
    if (reason)
        fatal("refusing to grade, since %s", reason);
}

static void show_done(struct job_pool *pool, const struct row *row)
{
    pool->done++;
    if (!pool->course->single)
        fprintf(stderr, "[%zu/%zu] %-13s %5s  %s\n", pool->done, pool->total,
                row_text(row, COLUMN_STATUS), row_text(row, COLUMN_GRADE),
                row_text(row, COLUMN_STUDENT));
}

static void set_grader_error(struct job_pool *pool, struct row *row, const char *reason)
{
    row_set_status(row, ROW_GRADER_ERROR);
    row_set(row, COLUMN_DETAIL, "%s", reason);
    row_set(row, COLUMN_REPORT, "%s", "");
    show_done(pool, row);
    warning("%s has no grade: %s", row_text(row, COLUMN_STUDENT), reason);
}

static bool recall(const struct job_pool *pool, struct student *student, const char *key)
{
    struct row stored;
    if (!store_recall(pool->store, student->stem, key, &stored))
        return false;
    row_take_result(&student->row, &stored);
    row_free(&stored);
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
    if (!reason && recall(pool, slot->student, slot->key.text))
        show_done(pool, &slot->student->row);
    else
        set_grader_error(pool, &slot->student->row, reason ? reason : "the result was not saved");
    free(reason);
    pool->busy--;
}

static void start_one(struct job_pool *pool, struct student *student, const struct upload *upload,
                      struct digest_text key)
{
    if (pool->started++ == 0)
        try_machine(pool);
    while (pool->busy == pool->size)
        finish_one(pool);

    struct slot *slot = find_slot(pool, 0);
    if (fork_job(pool, slot, key.text) == 0) {
        grade_student(pool->course, pool->store, student, upload, key.text);
        _exit(STATUS_PASSED);
    }
    slot->student = student;
    slot->key = key;
    pool->busy++;
}

/* Not the file's folder or date: a fresh download of the same work is not a change. */
static struct digest_text key_of(const struct course *course, const struct student *student,
                                 const struct upload *upload)
{
    struct digest digest = course->fingerprint;
    digest_add_text(&digest, student->stem);
    digest_add_text(&digest, row_text(&student->row, COLUMN_STUDENT));
    digest_add_text(&digest, file_name(row_text(&student->row, COLUMN_FILE)));
    digest_add_text(&digest, upload->problem ? upload->problem : "");
    digest_add(&digest, upload->text, upload->length);
    return digest_text(digest);
}

static void take_up(struct job_pool *pool, const struct originals *originals,
                    struct student *student)
{
    struct upload upload = upload_read(student);
    struct digest_text key = key_of(pool->course, student, &upload);
    if (upload.text)
        flag_copy(originals, upload.text, &student->row);
    if (upload.status == ROW_GRADER_ERROR)
        set_grader_error(pool, &student->row, upload.problem);
    else if (recall(pool, student, key.text))
        pool->done++;
    else
        start_one(pool, student, &upload, key);
    upload_free(&upload);
}

size_t grade_roster(const struct course *course, const struct store *store, struct roster *roster,
                    unsigned jobs)
{
    struct job_pool pool = {.course = course, .store = store, .total = roster->count};
    struct originals originals = originals_read(course->home);
    choose_cores(&pool, jobs);
    for (size_t i = 0; i < roster->count; i++)
        take_up(&pool, &originals, &roster->students[i]);
    while (pool.busy > 0)
        finish_one(&pool);
    originals_free(&originals);
    free(pool.slots);
    return pool.started;
}
