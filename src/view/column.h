/*
 * Packs a column of numbers into a JSON string, at about two characters each.
 *
 * Each number is stored as its difference from the last, doubled, or for a fall doubled less one.
 * That is written five bits to a character, lowest first, in base 64; the sixth bit says that more
 * follow. A difference of 0 is followed by how many more like it there are.
 */
#ifndef VIEW_COLUMN_H
#define VIEW_COLUMN_H

#include "base/json.h"

struct column {
    FILE *out;
    uint64_t last;
    uint64_t repeats; /* of it, not yet written */
};

struct column column_open(struct json *json, const char *key);
void column_add(struct column *column, uint64_t number); /* below 2^52, for JavaScript's sake */
void column_close(struct column *column);

#endif
