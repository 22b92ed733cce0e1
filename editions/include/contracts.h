/*
 * Assertions that some files of the 2015 edition expect to find. They are checked under
 * `make DEBUG=1`, and cost nothing otherwise.
 */
#ifndef LAB_CONTRACTS_H
#define LAB_CONTRACTS_H

#include <assert.h>

/* A file may bring its own. */
#undef ASSERT
#undef REQUIRES
#undef ENSURES

#ifdef DEBUG
#define ASSERT(condition) assert(condition)
#else
#define ASSERT(condition) ((void)0)
#endif

#define REQUIRES(condition) ASSERT(condition)
#define ENSURES(condition) ASSERT(condition)

#endif
