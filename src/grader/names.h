/*
 * What the name of a file or folder in a bulk download says about its owner.
 */
#ifndef GRADE_NAMES_H
#define GRADE_NAMES_H

#include <stdbool.h>
#include <stdint.h>

/* The strings are allocated. */
struct identity {
    char *key; /* the same for all the files of one student, and for no one else's */
    char *name;
    char *id;       /* "" if the download has none */
    char *title;    /* of a Blackboard download: the part that may hold the start of the name */
    char *filename; /* the name that the student gave the file; "" for a folder or a receipt */
    uint64_t version;
    bool late;
    bool is_made_up; /* by the student, so that another may have chosen the same */
};

/* False if `name` is in no platform's form. */
bool identify(const char *name, bool is_folder, struct identity *identity);

#define PLAIN_KEY "path/"

/* The owner of the file or folder at `path`, known by nothing but `name`. The key has the path. */
struct identity plain_identity(const char *name, const char *path);

struct identity identity_copy(const struct identity *identity);
void identity_free(struct identity *identity);

#endif
