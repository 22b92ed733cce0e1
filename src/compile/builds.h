/*
 * The builds of one submission. They are linked into the same program, and a job chooses one.
 *
 * The plain build is the one that is timed, and the only one that must exist. The others are
 * instrumented: each load, store, call and basic block calls a function of worker/hooks.c.
 * All come from one preprocessed text, so that a file cannot be a different program in each. Only
 * a row with a definition gets a text of its own, and it is left out if that text is no different.
 */
#ifndef COMPILE_BUILDS_H
#define COMPILE_BUILDS_H

/* clang-format off */
#define FOR_EACH_BUILD(X)                                                                          \
    /* constant            name          symbols' suffix  optimization  definition */              \
    X(BUILD_PLAIN,         plain,        "",              "-O2",        NULL)                      \
    X(BUILD_INSTRUMENTED,  instrumented, ".instrumented", "-O2",        NULL)    /* counts work */ \
    X(BUILD_UNOPTIMIZED,   unoptimized,  ".unoptimized",  "-O0",        NULL)    /* explains */    \
    X(BUILD_DEBUG,         debug,        ".debug",        "-O1",        "DEBUG") /* for checkers */
/* clang-format on */

#define BUILD_CONSTANT(constant, ...) constant,
enum build_kind { FOR_EACH_BUILD(BUILD_CONSTANT) BUILD_COUNT };
#undef BUILD_CONSTANT

#endif
