/*
 * Runs the grader's comparison on files that it has not graded, which takes far longer:
 *
 *     compare_files LAB HANDOUT FILE[:TEAM[:BEHAVIOUR]]...
 *
 * It prints each pair and each copy of the lab's allocators, and writes similar.html.
 */
#include <stdlib.h>
#include <string.h>

#include "grader/similarity/similarity.h"
#include "util/util.h"

static struct compared_file file_of(char *argument)
{
    const char *path = strsep(&argument, ":"), *team = strsep(&argument, ":");
    struct compared_file file = {path, path, team ? team : "", read_file(path, 1 << 21, NULL),
                                 .behaviour = argument ? strtoull(argument, NULL, 10) : 0};
    if (!file.text)
        fatal_errno("cannot read %s", path);
    return file;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        fatal("usage: compare_files LAB HANDOUT FILE[:TEAM[:BEHAVIOUR]]...");
    size_t count = (size_t)argc - 3;
    struct compared_file *files = must_calloc(count, sizeof *files);
    for (size_t i = 0; i < count; i++)
        files[i] = file_of(argv[3 + i]);

    char *handout = (char *)file_of(argv[2]).text;
    struct similarity found =
        find_similar(files, count, (struct comparison_settings){argv[1], .handout = {&handout, 1}});
    for (const struct similar_pair *pair = found.pairs; pair < found.pairs + found.pair_count;
         pair++)
        printf("%s %s %.2f%s\n", pair->first, pair->second, pair->share,
               pair->has_same_addresses ? " addresses" : "");
    FILE *page = fopen("similar.html", "we");
    if (!page)
        fatal_errno("cannot write similar.html");
    print_similarity_page(page, &found);
    if (fclose(page) != 0)
        fatal_errno("cannot write similar.html");

    for (size_t i = 0; i < count; i++) {
        if (files[i].copy_of)
            printf("%s copies %s\n", files[i].name, files[i].copy_of);
        free((char *)files[i].text);
    }
    similarity_free(&found);
    free(handout);
    free(files);
    finish_output();
    return STATUS_PASSED;
}
