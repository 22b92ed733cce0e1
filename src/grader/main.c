/*
 * The grader, which grade.sh builds and runs. It holds none of a submission's code.
 *
 *     tree, claims, roster     from a download to a file for each student
 *     jobs                     a process and a core for each of them, in which:
 *       box, jail/             the file is built, confined, into a worker
 *       verdict                the worker is put through the stages of mdriver -p
 *       feedback               the reports are written
 *     store, summary           the output folder
 */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "grader/grader.h"
#include "util/util.h"

struct class
{
    struct entry *inputs;
    size_t input_count;
    struct claims claims;
    struct roster roster;
};

static struct class class_read(const struct grading_options *options, const struct store *store)
{
    struct class class = {
        .inputs = must_calloc(options->input_count, sizeof *class.inputs),
        .input_count = options->input_count,
    };
    for (size_t i = 0; i < class.input_count; i++) {
        class.inputs[i] = tree_read(options->inputs[i], store->work);
        (options->single ? claim_student : claim_class)(&class.claims, &class.inputs[i]);
    }
    class.roster = roster_of(&class.claims);
    if (class.roster.count == 0) {
        print_class_summary(stderr, &class.roster, &class.claims);
        fatal("found no submissions; docs/grading.md lists the names that are understood");
    }
    return class;
}

static void class_free(struct class *class)
{
    roster_free(&class->roster);
    claims_free(&class->claims);
    for (size_t i = 0; i < class->input_count; i++)
        tree_free(&class->inputs[i]);
    free(class->inputs);
}

static int report_single(const struct store *store, const struct student *student,
                         const struct grading_options *options)
{
    if (row_has_status(&student->row, ROW_GRADER_ERROR))
        return STATUS_FAULT;
    char *path = must_format("%s/reports/%s.single", store->folder, student->stem);
    char *text = read_file(path, SIZE_MAX / 4, NULL);
    if (!text)
        fatal_errno("cannot read %s", path);
    fputs(text, stdout);
    free(text);
    free(path);
    if (options->single != SINGLE_TEXT)
        return STATUS_PASSED;
    return row_has_status(&student->row, ROW_OK) ? STATUS_PASSED : STATUS_FAILED;
}

static int report_class(const struct store *store, const struct class *class, size_t graded,
                        const char *output)
{
    size_t earlier = write_class_files(store, &class->roster, &class->claims), errors = 0;
    for (size_t i = 0; i < class->roster.count; i++)
        errors += row_has_status(&class->roster.students[i].row, ROW_GRADER_ERROR);

    print_class_summary(stdout, &class->roster, &class->claims);
    printf("\nGraded %zu now. grades.csv, summary.txt and reports/ are in ", graded);
    print_text(stdout, output);
    putchar('\n');
    if (earlier > 0)
        printf("earlier.csv there has the %zu whom only an earlier run was given.\n", earlier);
    if (errors > 0)
        warning("the grader failed on %zu student%s; fix the cause, and run it again", errors,
                plural(errors));
    return errors > 0 ? STATUS_FAULT : STATUS_PASSED;
}

int main(int argc, char **argv)
{
    static char name[] = "grade.sh";
    argv[0] = program_invocation_short_name = name;
    /* If whoever started us ignores this signal, the kernel discards our jobs' statuses. */
    if (signal(SIGCHLD, SIG_DFL) == SIG_ERR)
        fatal_errno("cannot wait for jobs");

    struct grading_options options = read_grading_options(argc, argv);
    struct course course = course_open(&options);
    struct store store = store_open(options.output);
    struct class class = class_read(&options, &store);

    size_t graded = grade_roster(&course, &store, &class.roster, options.jobs);
    int status = options.single ? report_single(&store, class.roster.students, &options)
                                : report_class(&store, &class, graded, options.output);
    finish_output();
    class_free(&class);
    store_close(&store);
    course_close(&course);
    free(options.seed);
    return status;
}
