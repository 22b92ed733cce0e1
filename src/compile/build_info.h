/*
 * What building a submission found out about it. mmbuild saves this struct as a file, and embeds
 * it in the program, which may have another word size: hence the fixed widths.
 */
#ifndef COMPILE_BUILD_INFO_H
#define COMPILE_BUILD_INFO_H

#include <stdint.h>

#include "compile/builds.h"

enum rule { RULE_WARNINGS, RULE_STATIC_DATA, RULE_FOREIGN_MEMORY, RULE_DRIVER_CALL, RULE_COUNT };

/* A warning of a variable that may be used unset, or without a name, of a missing return. */
struct unset_value {
    uint32_t line;
    uint32_t declared; /* the variable's own line, if the compiler gives it; or 0 */
    char variable[56];
};

struct build_info {
    _Alignas(8) uint64_t static_bytes;
    uint8_t debug;       /* built for a debugger, so not to be scored */
    uint8_t has_checker; /* it defines mm_checkheap, and its edition has one */
    uint8_t has_calloc;  /* likewise */
    uint8_t has_realloc; /* likewise */
    uint8_t has_build[BUILD_COUNT];
    char broken[RULE_COUNT][512]; /* for each rule, how it is broken; "" if it is kept */
    char uncounted[256];          /* work that the instrumented build hides; "" if there is none */
    char hint[512];    /* for when it fails: other settings that it was seen to need; or "" */
    char flags[256];   /* the user's own, for the compiler, which grading leaves out; or "" */
    char edition[32];  /* its header's name: a year, or a course */
    char make[8192];   /* a word a line: the make that builds under the same settings; or "" */
    char inputs[8192]; /* the submission's own files, as inputs.c lists them */
    char fit[16];      /* FIT, or "" */
    char source[4096]; /* the file, as it was named */
    char course[4096]; /* the course's folder, as an absolute path; or "" */
    char home[4096];   /* the folder that holds traces/ */

    struct unset_value unset_values[8]; /* up to the first with line 0 */
};

/* A file that has changed since the running program was built, or NULL. The caller frees it. */
char *find_stale_source(const struct build_info *info);

#endif
