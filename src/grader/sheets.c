#include "grader/sheets.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "grader/summary.h"

static int by_text(const void *first, const void *second)
{
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

static const char **sorted_stems(const struct roster *roster)
{
    const char **stems = must_calloc(roster->count, sizeof *stems);
    for (size_t i = 0; i < roster->count; i++)
        stems[i] = roster->students[i].stem;
    qsort(stems, roster->count, sizeof *stems, by_text);
    return stems;
}

static size_t print_earlier(FILE *out, const struct store *store, const struct roster *roster)
{
    struct dirent **records;
    const char **stems = sorted_stems(roster);
    char *folder = must_format("%s/records", store->folder);
    int count = scandir(folder, &records, NULL, alphasort);
    size_t printed = 0;
    if (count < 0)
        fatal_errno("cannot read %s", folder);

    print_csv_heading(out);
    for (int i = 0; i < count; i++) {
        const char *name = records[i]->d_name;
        struct row row;
        if (!bsearch(&name, stems, roster->count, sizeof *stems, by_text) &&
            store_recall(store, name, NULL, &row)) {
            print_csv_row(out, &row);
            row_free(&row);
            printed++;
        }
        free(records[i]);
    }
    free(records);
    free(folder);
    free(stems);
    return printed;
}

size_t publish_sheets(const struct store *store, const struct roster *roster,
                      const struct claims *claims)
{
    char *path = must_format("%s/sheet", store->work);

    FILE *out = draft_open(path);
    size_t earlier = print_earlier(out, store, roster);
    draft_close(out);
    store_publish(store, earlier ? path : NULL, ".", "earlier.csv");

    out = draft_open(path);
    print_csv_heading(out);
    for (size_t i = 0; i < roster->count; i++)
        print_csv_row(out, &roster->students[i].row);
    draft_close(out);
    store_publish(store, path, ".", "grades.csv");

    out = draft_open(path);
    print_class_summary(out, roster, claims);
    print_passed_over(out, roster);
    draft_close(out);
    store_publish(store, path, ".", "summary.txt");
    free(path);
    return earlier;
}
