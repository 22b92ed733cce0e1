/*
 * Ranks the functions that may hold a bug which no single access shows: a store that is missing,
 * or arithmetic that is off.
 */
#ifndef EXPLAIN_SUSPECTS_H
#define EXPLAIN_SUSPECTS_H

#include "explain/story.h"

/* The sighting's last call is the first bad one. Lists a few that the story has not named yet. */
void tell_suspects(const struct story *story, const char *heading);

#endif
