/*
 * The grader, which grade.sh builds and runs. It holds none of a submission's code.
 *
 *     submissions/, class       whose file is whose, in this run and in earlier ones
 *     roster/, adjustments      the roster, and the instructor's own marks
 *     grades                    which attempts may count, given the deadline
 *     jobs                      a process and a core for each one not yet measured, in which:
 *       workdir, jail/          the file is built, confined, into a worker
 *       verdict                 the worker is put through the stages of mdriver -p
 *     load                      who must be measured again, since the machine's load was unusual
 *     grades                    the stored measurements are scored, and the sum is made
 *     feedback, summary, similar    what is published in the store
 */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver/timing.h"
#include "grader/grader.h"

/* In records/. */
#define SETTINGS ".settings"
#define LAST_GRADES ".grades"

/* ---- What a folder of grades remembers, so that no rerun undoes an earlier one ---- */

static bool was_seeded(const struct store *store, const struct fields *settings)
{
    char *reports = store_path(store, "private", "");
    bool is_first_release = settings->count == 0 && access(reports, F_OK) == 0;
    free(reports);
    return is_first_release || *fields_get(settings, "seeded");
}

static bool changes_deadline(const struct fields *settings, const struct grading_options *options)
{
    return settings->count > 0 &&
           (*fields_get(settings, "checkpoint") != '\0') != options->checkpoint;
}

static void recall_option(struct grading_options *options, enum kept_option which,
                          const struct fields *settings)
{
    const char *name = kept_option_name(which), *value = fields_get(settings, name);
    if (options->kept[which] || !*value)
        return;
    options->kept[which] = must_copy(strcmp(value, "none") == 0 ? "" : value);
    if (which <= KEPT_ADJUST && *value == '/' && !strchr(value, '\n') && access(value, F_OK) != 0)
        fatal("%s, which an earlier run was given, is gone; give --%s again, or --%s none", value,
              name, name);
}

static struct fields recall_settings(const struct store *store, struct grading_options *options)
{
    struct fields settings;
    if (store_load(store, "records", SETTINGS, &settings) == LOAD_DAMAGED)
        fatal("%s/records/" SETTINGS " is damaged; remove it, and give every option again",
              store->name);
    if (*fields_get(&settings, "course") && !options->course)
        fatal("%s was graded with --course %s; give that again", store->name,
              fields_get(&settings, "course"));
    if (was_seeded(store, &settings) && !options->seed && !options->public)
        fatal(
            "%s was graded on hidden traces. Give the seed again, or --public to regrade "
            "everybody on the public ones",
            store->name);
    for (enum kept_option which = 0; which < KEPT_COUNT; which++)
        if (which <= KEPT_ROSTER || !changes_deadline(&settings, options))
            recall_option(options, which, &settings);
    return settings;
}

static void save_settings(const struct store *store, const struct grading_options *options)
{
    struct fields settings = {0};
    fields_add(&settings, "course", "%s", options->course ? options->course : "");
    fields_add(&settings, "seeded", "%s", options->seed ? "yes" : "");
    fields_add(&settings, "checkpoint", "%s", options->checkpoint ? "yes" : "");
    for (enum kept_option which = 0; which < KEPT_COUNT; which++)
        if (options->kept[which])
            fields_add(&settings, kept_option_name(which), "%s",
                       *options->kept[which] ? options->kept[which] : "none");
    store_save(store, "records", SETTINGS, &settings);
    fields_free(&settings);
}

/* One deadline's grades must not be lost to the other's, nor its work count towards the other. */
static void check_same_deadline(const struct class *class, const struct fields *settings,
                                const struct grading_options *options)
{
    for (size_t i = 0; i < class->count && changes_deadline(settings, options); i++)
        if (!class->records[i]->is_named || class->records[i]->has_new_work)
            fatal("%s holds the grades of %s; %s --checkpoint, or choose another folder with -o",
                  options->output, options->checkpoint ? "a final deadline" : "a checkpoint",
                  options->checkpoint ? "leave out" : "give");
}

/* ---- A class ---- */

static struct class read_students(const struct store *store, const struct grading_options *options)
{
    struct class class = class_read(store, options);
    if (class.count > 0 && (class.download.count > 0 || options->input_count == 0))
        return class;
    for (size_t i = 0; i < class.download.unplaced.count; i++)
        print_paragraph(stderr, "Whose is this? ", class.download.unplaced.list[i]);
    fatal("found no submissions; docs/submissions.md lists the names that are understood");
}

/* The course's own file is for the final deadline: a checkpoint takes only its teams. */
static void adjust(FILE *summary, struct class *class, const struct roster *roster,
                   const struct store *store, const struct grading_options *options)
{
    const char *given = kept_option(options, KEPT_ADJUST);
    char *courses = options->kept[KEPT_ADJUST] ? NULL : course_file(options, "adjustments.csv");
    bool teams_only = courses && options->checkpoint;
    if (!given && !courses)
        return;
    adjustments_read(given ? given : courses, teams_only, class, roster, store);
    fputs(teams_only ? "Teams, and no other adjustments: " : "Adjustments: ", summary);
    print_text(summary, short_path(given ? given : courses));
    fputs(".\n", summary);
    free(courses);
}

static void publish_sheet(struct store *store, const struct class *class)
{
    struct text_stream sheet;
    FILE *out = text_open(&sheet);
    print_csv_heading(out);
    for (size_t i = 0; i < class->count; i++)
        print_csv_row(out, &class->records[i]->row);
    publish_text(store, "grades.csv", &sheet);
}

/* Also leaves in the store what the next run will compare with. */
static void report_changes(FILE *summary, const struct store *store, const struct class *class)
{
    struct fields last, grades = {0};
    store_load(store, "records", LAST_GRADES, &last);
    print_changes(summary, class, &last, &grades);
    store_save(store, "records", LAST_GRADES, &grades);
    fields_free(&grades);
    fields_free(&last);
}

static void publish_class(FILE *summary, struct store *store, const struct course *course,
                          struct class *class, const struct roster *roster)
{
    for (size_t i = 0; i < class->count; i++)
        publish_reports(store, class->records[i], course->options);
    publish_gradebook(store, roster, course->options);
    publish_feedback_zip(store, class, roster, course->options);
    size_t pairs = publish_similarity(store, course, class);
    publish_sheet(store, class);

    print_conditions(summary, course, class);
    print_roster_line(summary, roster);
    fputc('\n', summary);
    print_class_summary(summary, class, course->options);
    if (pairs > 0)
        fprintf(summary, "\nPairs of files with much in common: %zu. similar.html shows them.\n",
                pairs);
    report_changes(summary, store, class);
}

static int print_outcome(const struct store *store, const struct class *class, size_t measured)
{
    size_t errors = 0;
    for (size_t i = 0; i < class->count; i++)
        errors += class->records[i]->status == ROW_GRADER_ERROR;
    putchar('\n');
    for (size_t i = 0; i < store->edited.count; i++)
        print_paragraph(stdout, "", store->edited.list[i]);
    printf("Graded %zu now. The grades, the reports and summary.txt are in ", measured);
    print_paragraph(stdout, "", store->name);
    if (errors > 0)
        warning("the grader failed on %zu student%s; fix the cause, and run it again", errors,
                plural(errors));
    return errors > 0 ? STATUS_FAULT : STATUS_PASSED;
}

static int grade_class(struct store *store, struct grading_options *options)
{
    struct text_stream printed;
    FILE *summary = text_open(&printed);
    struct fields settings = recall_settings(store, options);
    struct deadline deadline = parse_deadline(kept_option(options, KEPT_DUE));
    struct course course = course_open(options);
    struct class class = read_students(store, options);
    check_same_deadline(&class, &settings, options);
    struct roster roster = roster_read(options, &class);
    adjust(summary, &class, &roster, store, options);
    class_sort(&class);
    choose_candidates(&class, store, deadline);

    /* Nothing has been refused, so from here on the folder changes. */
    save_settings(store, options);
    size_t measured = measure_class(&course, store, &class);
    add_up(&class, options);
    class_save(&class, store);
    publish_class(summary, store, &course, &class, &roster);
    if (fflush(summary) == 0)
        fputs(printed.text, stdout);
    print_passed_over(summary, &class);
    publish_text(store, "summary.txt", &printed);
    publish_finish(store);

    int status = print_outcome(store, &class, measured);
    if (options->calibrate && !calibrate(stdout, &class, &course.public))
        status = STATUS_FAULT;
    roster_free(&roster);
    class_free(&class);
    course_close(&course);
    fields_free(&settings);
    return status;
}

/* ---- One student, for a platform or at a terminal ---- */

static int grade_single(struct store *store, const struct grading_options *options)
{
    struct course course = course_open(options);
    struct class class = read_students(store, options);
    struct record *record = class.records[0];
    choose_candidates(&class, store, parse_deadline(NULL));
    measure_class(&course, store, &class);
    add_up(&class, options);
    publish_reports(store, record, options);
    fputs(fields_get(&record->counted->stored, "single"), stdout);

    int status = record->status == ROW_GRADER_ERROR                           ? STATUS_FAULT
                 : options->single == SINGLE_TEXT && record->status != ROW_OK ? STATUS_FAILED
                                                                              : STATUS_PASSED;
    class_free(&class);
    course_close(&course);
    return status;
}

int main(int argc, char **argv)
{
    static char name[] = "grade.sh";
    ignore_malloc_settings(argv);
    argv[0] = program_invocation_short_name = name;
    umask(S_IRWXG | S_IRWXO);
    /* If whoever started us ignores this signal, the kernel discards our jobs' statuses. */
    if (signal(SIGCHLD, SIG_DFL) == SIG_ERR)
        fatal_errno("cannot wait for jobs");

    struct grading_options options = read_grading_options(argc, argv);
    struct store store = store_open(options.output);
    int status = options.single ? grade_single(&store, &options) : grade_class(&store, &options);
    finish_output();
    store_close(&store);
    grading_options_free(&options);
    return status;
}
