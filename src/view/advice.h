/*
 * Says where the most points are to be had.
 */
#ifndef VIEW_ADVICE_H
#define VIEW_ADVICE_H

#include "view/split.h"

/* Up to two lines, the larger gain first; or NULL. `splits` has one for each of the traces. */
char *advise(const struct result *result, const struct split *splits);

#endif
