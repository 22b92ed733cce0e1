/*
 * The shortest trace that fails as a long one did: finding it, saving it, and the command for it.
 */
#ifndef EXPLAIN_REPRODUCER_H
#define EXPLAIN_REPRODUCER_H

#include "explain/inquiry.h"

/* Sets `shortest`, unless the failure does not come back. Shrinks until `deadline_ns`. */
void find_shortest(struct inquiry *inquiry, struct source *source, int64_t deadline_ns);

/* In the folder for failures; neither an input nor another reproducer. The caller frees it. */
char *choose_path(const struct inquiry *inquiry, const struct result *result);

/*
 * Saves it and sets the failure's `reproducer`, or says why not, in the explanation's last line.
 * `shown_path` is where the reader of that line will find the file.
 */
void save_shortest(const struct inquiry *inquiry, const char *path, const char *shown_path);

#endif
