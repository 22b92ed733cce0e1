/*
 * A history as the page stores it: JSON, with tables of numbers packed into strings. page/film.js
 * reads it.
 *
 * "frames" has a row for each moment that can be shown. "blocks" has a row for each block that is
 * live in any of them, so that every frame is exact. When that is too much, "bins" stands in for
 * it: for each frame, how full each stretch of the heap is.
 */
#ifndef VIEW_FILM_H
#define VIEW_FILM_H

#include "view/history.h"

/* The best film that takes at most `most_bytes`, or else the smallest. The caller frees it. */
char *make_film(const struct history *history, size_t most_bytes);

#endif
