/*
 * Reads the edition's header for mm.h and memlib.h, and fills in what it leaves unsaid.
 */

/* make names the edition. A program that is compiled without make gets the one in config.h. */
#if !defined(MM_EDITION_NAME) && defined(MM_EDITION)
#define MM_EDITION_NAME MM_EDITION
#elif !defined(MM_EDITION_NAME)
#include "../../src/config.h"
#define MM_EDITION_NAME LAB_EDITION
#endif

/* clang-format off */
#define MM_QUOTE(text) #text
#define MM_DOT_H(name) MM_QUOTE(name.h)      /* NOLINT: part of a path, not an expression */
#define MM_HEADER_OF(name) MM_DOT_H(../name) /* NOLINT: likewise */
/* clang-format on */
#include MM_HEADER_OF(MM_EDITION_NAME)

#ifndef MM_ALIGNMENT
#if defined(LAB_ALIGNMENT) && LAB_ALIGNMENT != 0
#define MM_ALIGNMENT LAB_ALIGNMENT
#elif defined(MM_OWN_ALIGNMENT)
#define MM_ALIGNMENT MM_OWN_ALIGNMENT
#else
#define MM_ALIGNMENT 8
#endif
#endif

#ifndef MM_CHECKER
#define MM_CHECKER void mm_checkheap(int lineno)
#endif
#ifndef MM_SIZE
#define MM_SIZE size_t
#endif
#ifndef MM_INCREMENT
#define MM_INCREMENT int
#endif
