/*
 * mdriver's command line.
 */
#ifndef DRIVER_OPTIONS_H
#define DRIVER_OPTIONS_H

#include "config.h"
#include "driver/driver.h"
#include "driver/report.h"

#define DEFAULT_HEAP_LIMIT ((uint64_t)LAB_HEAP_LIMIT_MIB << 20)

struct options {
    struct settings settings;
    struct text_style style;
    struct suite suite; /* empty if no trace was named */
    uint64_t heap_limit;
    double time_limit; /* in seconds; 0 for none */
    bool huge;
    bool json;
    bool autolab;
    bool story;
    bool map;
    uint32_t map_line; /* 0 for the peak */
    const char *html;
    const char *compare;
    bool figures; /* this is the other driver of a --compare */
};

/* Reads the traces that are named, too. Exits after -h, and on bad usage. */
struct options read_options(int argc, char **argv);

/*
 * Sets up a run of the allocator that is linked into this program.
 */

struct local_run {
    struct options options; /* with the default suite, if no trace was named */
    struct build_info info;
    struct run run; /* points to `info` */
};

/* From mdriver's command line. */
void local_run_open(struct local_run *local, int argc, char **argv);
void local_run_close(struct local_run *local);

/*
 * mdriver -h
 */

void print_help(void);

#endif
