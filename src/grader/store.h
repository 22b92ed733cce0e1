/*
 * For tree.c, until src/grader/submissions/ replaces it.
 */
#include "grader/grader.h"
