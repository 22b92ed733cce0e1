/*
 * Sets up a run of the allocator that is linked into this program.
 */
#ifndef DRIVER_OWN_RUN_H
#define DRIVER_OWN_RUN_H

#include "driver/options.h"

struct own_run {
    struct options options; /* with the default suite, if no trace was named */
    struct build_facts facts;
    struct run run; /* points to `facts` */
};

/* From mdriver's command line. */
void own_run_open(struct own_run *own, int argc, char **argv);
void own_run_close(struct own_run *own);

#endif
