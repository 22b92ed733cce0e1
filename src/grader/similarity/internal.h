/*
 * What the files of this folder share.
 */
#ifndef GRADER_SIMILARITY_INTERNAL_H
#define GRADER_SIMILARITY_INTERNAL_H

#include "grader/similarity/similarity.h"
#include "util/util.h"

/* ---- outline.c ---- */

struct text_range {
    const char *start, *end;
};

struct token {
    uint64_t hash;
    bool is_name;
};

struct statement {
    uint32_t start, length; /* in the outline's tokens */
    uint32_t function;      /* in its functions */
    struct text_range text;
};

/* Or a macro. */
struct function_body {
    uint64_t name; /* a hash */
    struct text_range text;
};

/* It refers to the text. */
struct outline {
    struct token *tokens;
    struct statement *statements;
    struct function_body *functions;
    size_t token_count, count, function_count;
};

struct outline outline_of(const char *text);
void outline_free(struct outline *outline);

/* ---- compare.c ---- */

struct document {
    char *name, *path, *text;
    struct compared_file *file; /* NULL unless it is a student's */
    struct outline outline;
    bool has_rare_behaviour; /* false until it has been compared */
};

/* A phrase is one statement or a few, known by a hash that renaming does not change. */
struct posting {
    uint64_t phrase;
    uint32_t document, statement;
};

/* The handout's files come first, then our allocators, the students', and those of --against. */
struct corpus {
    struct document *documents;
    size_t first_of_lab, first_of_class, count;
    struct posting *postings; /* in order, with one for each document that has the phrase */
    size_t posting_count;
};

#define NO_STATEMENT UINT32_MAX

/* For each statement of `document`, one of `other` that shares an uncommon phrase with it. */
uint32_t *match_statements(const struct corpus *corpus, size_t document, size_t other);

#endif
