/*
 * Finds which of the lab's rules a submission breaks. What that costs is for score/ to say.
 */
#ifndef BUILD_RULES_H
#define BUILD_RULES_H

#include "build/facts.h"
#include "build/object.h"

void check_rules(struct object *object, const char *compiler_messages, struct build_facts *facts);

#endif
