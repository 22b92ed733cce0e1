#include "grader/job.h"

#include <stdlib.h>

#include "grader/conceal.h"
#include "grader/feedback.h"

typedef void printer(FILE *out, const struct verdict *verdict, const struct row *row);

static void draft(const char *path, printer *print, const struct verdict *verdict,
                  const struct row *row)
{
    FILE *out = draft_open(path);
    print(out, verdict, row);
    draft_close(out);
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
        conceal(&verdict->graded, course->public.traces);
    }
    record_verdict(verdict, row);
    draft("report.txt", print_feedback, verdict, row);
    draft("report.json", print_feedback_json, verdict, row);
    if (course->single) {
        FILE *out = draft_open("single");
        print_single(out, verdict, row, course->single);
        draft_close(out);
    }
}

void grade_student(const struct course *course, const struct store *store, struct student *student,
                   const struct upload *upload, const char *key)
{
    static struct verdict verdict; /* lasts as long as the process */
    char *failures = must_format("%s.failures", student->stem);
    char *hidden_failures = must_format("%s.hidden", student->stem);

    reach_verdict(&verdict, course, upload, (struct failure_folders){failures, hidden_failures});
    draft_reports(course, &verdict, &student->row);
    FILE *record = draft_open("record");
    store_print_record(record, key, &student->row);
    draft_close(record);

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
