/*
 * Sets up a run of the allocator that is linked into this program.
 */
#ifndef DRIVER_OWN_RUN_H
#define DRIVER_OWN_RUN_H

#include "driver/options.h"

struct run own_run(const struct options *options, const struct build_facts *facts);

#endif
