/*
 * Puts a culprit into words: the act, the blocks that it involves, and where its values came from.
 */
#ifndef EXPLAIN_ACCOUNT_H
#define EXPLAIN_ACCOUNT_H

#include "explain/culprit.h"
#include "explain/story.h"

void tell_culprit(const struct story *story, const struct culprit *culprit);

/* "perl.rep:212: free(block 57) changed byte 3 of block 58, which...". The caller frees it. */
char *describe_payload_store(const struct sighting *sighting, const char *name);

/* The word that was corrupted, or that held the bad value; 0 if no word of the heap is known. */
uintptr_t find_bad_word(const struct sighting *sighting, const struct culprit *culprit);

#endif
