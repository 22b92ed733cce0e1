/*
 * How the editions of the lab differ, as data. Their declarations are in mm.h and memlib.h, and
 * adapter.c hides those from the driver.
 */
#ifndef EDITIONS_EDITION_H
#define EDITIONS_EDITION_H

#include <stdbool.h>

struct edition {
    int year;
    const char *warnings;     /* the compiler's flags for the rule against warnings */
    const char *own_options;  /* mdriver's, as getopt spells them */
    bool has_checker;         /* mm_checkheap is part of the interface */
    bool has_calloc;          /* so is mm_calloc */
    bool has_corner_cases;    /* the default suite may ask for free(NULL) and the like */
    bool has_classic_index;   /* its own index is printed beside ours */
    bool has_narrow_pointers; /* its files were written for 32 bits */
    bool accepts_2002_files;  /* one of those may compile under it, and then fail */
};

enum { EDITION_COUNT = 3 };
extern const struct edition editions[EDITION_COUNT];

/* Fatal if there is none. */
const struct edition *edition_of(int year);

/* "try: make SETTINGS", naming `source` unless make would take it anyway. The caller frees it. */
char *suggest_make(const char *settings, const char *source);

#endif
