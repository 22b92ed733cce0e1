/*
 * Has similarity/ compare the files that count, and publishes what it finds. That takes longer than
 * all the rest of a rescoring, so the result is kept for as long as no file changes.
 */
#include <stdlib.h>
#include <string.h>

#include "grader/grader.h"
#include "grader/similarity/similarity.h"

#define STORED ".similarity" /* in records/ */

/* A team's file is compared once, as its owner's. */
static bool is_compared(const struct record *record)
{
    return record->counted && record->counted->owner == record &&
           *record->counted->handin->hash.text && record->status != ROW_STARTER;
}

static void add_folder(struct strings *folders, const char *path)
{
    for (size_t i = 0; i < folders->count; i++)
        if (strcmp(folders->list[i], short_path(path)) == 0)
            return;
    strings_add(folders, must_copy(short_path(path)));
}

/* The course's archive, and those of --against. */
static struct strings list_folders(const struct grading_options *options)
{
    struct strings folders = {0};
    const char *against = kept_option(options, KEPT_AGAINST);
    char *archive = course_file(options, "archive"), *lines = must_copy(against ? against : "");
    if (archive)
        add_folder(&folders, archive);
    for (char *rest = lines, *path; (path = strsep(&rest, "\n")) && *path;)
        add_folder(&folders, path);
    free(lines);
    free(archive);
    return folders;
}

static void add_to_digest(void *digest, const char *path, char *text)
{
    digest_add_text(digest, path);
    digest_add_text(digest, text);
    free(text);
}

static struct digest_text key_of_class(const struct course *course, const struct class *class,
                                       const struct strings *folders)
{
    struct digest digest = course->fingerprint;
    for (size_t i = 0; i < class->count; i++) {
        const struct record *record = class->records[i];
        if (!is_compared(record))
            continue;
        digest_add_text(&digest, record->name);
        digest_add_text(&digest, row_text(&record->row, COLUMN_TEAM));
        digest_add_text(&digest, record->counted->key.text);
        digest_add_text(&digest, row_text(&record->row, COLUMN_FILE));
    }
    for (size_t i = 0; i < folders->count; i++)
        read_sources(folders->list[i], add_to_digest, &digest);
    return digest_text(digest);
}

static void publish_pairs(struct store *store, const struct similarity *similarity)
{
    struct text_stream printed;
    FILE *out = text_open(&printed);
    fputs("first,second,share\n", out);
    for (size_t i = 0; i < similarity->pair_count; i++) {
        print_csv_cell(out, similarity->pairs[i].first);
        fputc(',', out);
        print_csv_cell(out, similarity->pairs[i].second);
        fprintf(out, ",%.2f\n", similarity->pairs[i].share);
    }
    publish_text(store, "similar.csv", &printed);
    print_similarity_page(text_open(&printed), similarity);
    publish_text(store, "similar.html", &printed);
}

static struct compared_file file_of(const struct store *store, const struct record *record)
{
    size_t length;
    char *text = handin_text(store, record->counted->handin, &length);
    return (struct compared_file){
        .name = row_text(&record->row, COLUMN_STUDENT),
        .path = row_text(&record->row, COLUMN_FILE),
        .team = row_text(&record->row, COLUMN_TEAM),
        .text = text ? text : must_copy(""),
        .behaviour = strtoull(fields_get(&record->counted->stored, "behaviour"), NULL, 10),
    };
}

/* After the count of pairs, `found` gets a field for each student compared, in order. */
static void compare(struct store *store, const struct course *course, const struct class *class,
                    const struct strings *folders, struct fields *found)
{
    struct compared_file *files = must_calloc(class->count, sizeof *files);
    size_t count = 0;
    for (size_t i = 0; i < class->count; i++)
        if (is_compared(class->records[i]))
            files[count++] = file_of(store, class->records[i]);

    struct similarity similarity = find_similar(
        files, count, (struct comparison_settings){course->home, course->starters, *folders});
    publish_pairs(store, &similarity);
    fields_add(found, "pairs", "%zu", similarity.pair_count);
    for (size_t i = 0; i < count; i++)
        fields_add(found, "copy", "%.2f %s", files[i].copy_share,
                   files[i].copy_of ? files[i].copy_of : "");
    similarity_free(&similarity);
    for (size_t i = 0; i < count; i++)
        free((char *)files[i].text);
    free(files);
}

static void record_copies(struct class *class, const struct field *copy)
{
    for (size_t i = 0; i < class->count; i++) {
        if (!is_compared(class->records[i]))
            continue;
        char *original;
        double share = strtod(copy++->value, &original);
        if (*++original) {
            row_set(&class->records[i]->row, COLUMN_COPY_OF, "%s", original);
            row_set_number(&class->records[i]->row, COLUMN_COPY_SHARE, share, 2);
        }
    }
}

size_t publish_similarity(struct store *store, const struct course *course, struct class *class)
{
    struct fields found;
    struct strings folders = list_folders(course->options);
    struct digest_text key = key_of_class(course, class, &folders);
    store_load(store, "records", STORED, &found);
    if (strcmp(fields_get(&found, "key"), key.text) != 0 ||
        !is_as_published(store, "similar.csv") || !is_as_published(store, "similar.html")) {
        fields_free(&found);
        fields_add(&found, "key", "%s", key.text);
        compare(store, course, class, &folders, &found);
        store_save(store, "records", STORED, &found);
    } else {
        publish_again(store, "similar.csv");
        publish_again(store, "similar.html");
    }
    size_t pairs = strtoul(fields_get(&found, "pairs"), NULL, 10);
    record_copies(class, found.list + 2); /* past the key and the pairs */
    fields_free(&found);
    strings_free(&folders);
    return pairs;
}
