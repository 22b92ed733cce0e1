/*
 * Learns which words are live metadata from what the allocator does, assuming nothing about its
 * layout. mm_checkheap is not called, so it has no say. Runs in the worker.
 */
#ifndef CHECKER_SURVEY_H
#define CHECKER_SURVEY_H

#include "checker/task.h"

/* Plays the whole scene, and answers with the words that are live at its pause. */
void survey_scene(struct session *session, struct checker_exchange *exchange);

#endif
