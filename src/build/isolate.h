/*
 * Makes a compiled submission fit to link with the driver: only the interface's names leave it,
 * and none of its code runs until a worker asks.
 */
#ifndef BUILD_ISOLATE_H
#define BUILD_ISOLATE_H

#include "build/recipe.h"

/*
 * Turns FOLDER/VARIANT.raw.o into FOLDER/VARIANT.o. The plain one also gets FOLDER/facts, as the
 * section submission_facts. False, with the tools' `messages`, if they reject the object.
 */
bool isolate(const struct recipe *recipe, enum variant variant, char **messages);

#endif
