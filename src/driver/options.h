/*
 * mdriver's command line.
 */
#ifndef DRIVER_OPTIONS_H
#define DRIVER_OPTIONS_H

#include "assess/run.h"
#include "assess/suite.h"
#include "report/text.h"

struct options {
    struct settings settings;
    struct text_style style;
    struct suite suite; /* empty if no trace was named */
    uint64_t heap_limit;
    double time_limit; /* in seconds; 0 for none */
    bool json;
    bool autolab;
    bool map;
    uint32_t map_line; /* 0 for the peak */
    const char *html;
};

/* Reads the traces that are named, too. Exits after -h, and on bad usage. */
struct options read_options(int argc, char **argv);

#endif
