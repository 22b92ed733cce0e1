/*
 * CMU's edition of 2015, the default. Every other header here says only how it differs:
 *
 *   MM_EDITION        2002, 2015 or 2017: whose rules and driver options it has (see edition.c)
 *   MM_OWN_ALIGNMENT  16, if not 8
 *   MM_OWN_BITS       32, if not the machine's
 *   MM_SIGN           how make knows one of its files: extended regular expressions, joined by
 *                     " && ", for the preprocessed text with each run of white space as one space
 *   MM_BOOL_INIT      mm_init returns true for success
 *   MM_CHECKER        mm_checkheap's declaration
 *   MM_NO_REALLOC     mm_realloc is not part of the assignment
 *   MM_SIZE           the type of a size, if not size_t
 *   MM_INCREMENT      the type that mem_sbrk takes, if not int
 *
 * A header is read before the file, and again by mm.h and memlib.h, so it has no guard. What only
 * our mm.h or memlib.h should give goes under IN_MM_H or IN_MEMLIB_H: a file may bring its own.
 */
#define MM_EDITION 2015
