/*
 * Calls mm_init and mm_checkheap, whichever of their signatures the file gave them.
 *
 * mmbuild adds a constant to the file for each, which says what it returns. An argument that a
 * function does not expect is harmless in every calling convention that Linux has.
 */
#ifndef COMPILE_INTERFACE_H
#define COMPILE_INTERFACE_H

#include <stdbool.h>
#include <stddef.h>

/* It is unknown if the function takes unusual arguments. */
enum return_type { RETURNS_UNKNOWN, RETURNS_INT, RETURNS_BOOL, RETURNS_VOID };

/* Weak, since the grader has no submission linked in. */
extern const unsigned char mm_init_returns __attribute__((weak));
extern const unsigned char mm_checkheap_returns __attribute__((weak));

typedef void any_function(void);

/* One course's mm_init takes a pointer to the driver's own records, which may be NULL. */
static inline bool init_succeeds(any_function *init)
{
    if (mm_init_returns == RETURNS_BOOL)
        return ((bool (*)(void *))init)(NULL);
    return ((int (*)(void *))init)(NULL) >= 0 || mm_init_returns == RETURNS_VOID;
}

/* A checker that returns nothing has approved by returning at all. */
static inline bool checker_approves(any_function *checkheap, int argument)
{
    enum return_type type = mm_checkheap_returns;
    if (type == RETURNS_BOOL)
        return ((bool (*)(int))checkheap)(argument);
    return ((int (*)(int))checkheap)(argument) == 0 || type != RETURNS_INT;
}

#endif
