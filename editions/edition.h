/*
 * How the rules and the driver differ between the lab's three years. Each of the other headers in
 * this folder is an edition or a course, and follows one of them: 2015.h explains.
 */
#ifndef EDITIONS_EDITION_H
#define EDITIONS_EDITION_H

#include <stdbool.h>

struct edition {
    int year;
    const char *warnings;    /* the compiler's flags for warnings */
    const char *own_options; /* mdriver's, as getopt spells them */
    bool forbids_warnings;   /* its handout has that rule */
    bool frees_scalars;      /* its rule on globals is against arrays and structs only */
    bool has_checker;        /* mm_checkheap is part of the interface */
    bool has_calloc;         /* so is mm_calloc */
    bool has_corner_cases;   /* the default suite may ask for free(NULL) and the like */
    bool has_classic_index;  /* its own index is printed beside ours */
};

enum { EDITION_COUNT = 3 };
extern const struct edition editions[EDITION_COUNT];

/* Fatal if there is none. */
const struct edition *edition_of(int year);

#endif
