/*
 * Finds and reads the traces of a run: single files, folders, and a course's list.
 */
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "trace/text.h"
#include "trace/trace.h"
#include "util/util.h"

/* In a list, this stands for the lab's own folder of traces. */
#define LAB_PREFIX "lab:"

void suite_add_file(struct suite *suite, const char *path)
{
    suite->traces = make_room(suite->traces, suite->count, sizeof *suite->traces);
    suite->traces[suite->count++] = trace_load(path);
}

static char *path_in(const char *folder, const char *name)
{
    return must_format("%s%s%s", folder, ends_with(folder, "/") ? "" : "/", name);
}

/* MIT's have names like trace_c0_v1. A Mac leaves a hidden "._NAME.rep" beside what it copies. */
static int is_trace(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return fnmatch("*.rep", name, FNM_PERIOD | FNM_CASEFOLD) == 0 ||
           (strstr(name, "trace_") && !strpbrk(name, ".~") && entry->d_type != DT_DIR);
}

static void add_all_in(struct suite *suite, const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_trace, alphasort);
    if (count < 0)
        fatal_errno("cannot read the folder %s", folder);
    if (count == 0)
        fatal("there are no .rep files in %s", folder);

    for (int i = 0; i < count; i++) {
        char *path = path_in(folder, entries[i]->d_name);
        suite_add_file(suite, path);
        free(path);
        free(entries[i]);
    }
    free(entries);
}

struct list {
    struct lines lines;
    const char *folder;
    const char *lab_traces; /* NULL unless the list is a course's */
};

/* Cuts off the comment, and the blanks at the end. A # within a word is part of a file's name. */
static void trim(char *line)
{
    char *end = line;
    while (*end && !(*end == '#' && (end == line || is_blank(end[-1]))))
        end++;
    while (end > line && is_blank(end[-1]))
        end--;
    *end = '\0';
}

/* Cuts off a last word that is a number, and returns it; or NULL. */
static const char *cut_weight(char *line)
{
    char *word = line + strlen(line);
    while (word > line && !is_blank(word[-1]))
        word--;
    if (word == line || word[strspn(word, "-.0123456789")] != '\0')
        return NULL;
    word[-1] = '\0';
    trim(line);
    return word;
}

static char *resolve(const struct list *list, const char *name)
{
    if (starts_with(name, LAB_PREFIX))
        return path_in(list->lab_traces, name + strlen(LAB_PREFIX));
    return *name == '/' ? must_copy(name) : path_in(list->folder, name);
}

/* Reports and short failing traces go by a trace's name alone. */
static void require_new_name(const struct suite *suite, size_t index, struct lines *lines)
{
    const char *name = file_name(suite->traces[index].path);
    for (size_t i = 0; i < index; i++)
        if (strcmp(file_name(suite->traces[i].path), name) == 0)
            reject_line(lines, "the suite has a trace named %s already", name);
}

static void read_entry(struct suite *suite, struct list *list, char *line)
{
    const char *weight_word = cut_weight(line);
    uint64_t weight = 0;
    if (weight_word && (!parse_count(weight_word, &weight) || weight > WEIGHT_SPEED)) {
        reject_line(&list->lines,
                    "%s is not a weight: 0 is no score, 1 both scores, 2 utilization and 3 speed",
                    weight_word);
        return;
    }

    if (starts_with(line, LAB_PREFIX) && !list->lab_traces) {
        reject_line(&list->lines, "only a course can name the lab's traces; try: make COURSE=%s",
                    list->folder);
        return;
    }

    char *path = resolve(list, line);
    size_t first = suite->count;
    struct stat status;
    if (stat(path, &status) != 0)
        reject_line(&list->lines, "cannot open %s: %m", path);
    else if (S_ISDIR(status.st_mode))
        add_all_in(suite, path);
    else
        suite_add_file(suite, path);
    free(path);

    for (size_t i = first; i < suite->count; i++) {
        require_new_name(suite, i, &list->lines);
        if (weight_word)
            suite->traces[i].weight = (enum weight)weight;
    }
}

static void read_list(struct suite *suite, struct list *list)
{
    size_t before = suite->count;
    for (char *line; (line = next_line(&list->lines));) {
        line += skip_blanks(line) - line;
        trim(line);
        if (*line)
            read_entry(suite, list, line);
    }
    if (suite->count == before)
        reject_line(&list->lines, "it lists no traces");
    lines_finish(&list->lines);
    if (list->lines.error)
        fatal("%s", list->lines.error);
}

/* False if the folder has no list. */
static bool add_listed(struct suite *suite, const char *folder, const char *lab_traces)
{
    char *path = path_in(folder, SUITE_LIST);
    FILE *in = fopen(path, "rbe");
    if (!in && errno != ENOENT && errno != ENOTDIR)
        fatal_errno("cannot read %s", path);
    bool has_list = in != NULL;
    if (has_list) {
        read_list(suite, &(struct list){lines_start(in, path), folder, lab_traces});
        fclose(in);
    }
    free(path);
    return has_list;
}

void suite_add_folder(struct suite *suite, const char *folder)
{
    if (!add_listed(suite, folder, NULL))
        add_all_in(suite, folder);
}

void suite_add_course(struct suite *suite, const char *course, const char *lab_traces)
{
    if (!course || !*course || !add_listed(suite, course, lab_traces))
        suite_add_folder(suite, lab_traces);
}

void suite_drop(struct suite *suite, bool (*is_unwanted)(const struct trace *trace))
{
    size_t kept = 0;
    for (size_t i = 0; i < suite->count; i++) {
        if (is_unwanted(&suite->traces[i]))
            trace_free(&suite->traces[i]);
        else
            suite->traces[kept++] = suite->traces[i];
    }
    suite->count = kept;
}

void suite_free(struct suite *suite)
{
    for (size_t i = 0; i < suite->count; i++)
        trace_free(&suite->traces[i]);
    free(suite->traces);
    *suite = (struct suite){0};
}
