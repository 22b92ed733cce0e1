/* CMU in 2014: mm_checkheap returns 0 for a sound heap. */
#define MM_EDITION 2015
#define MM_SIGN "\\bint mm_checkheap ?\\( ?int && \\bint mm_init\\b && \\bmm_calloc\\b"
#define MM_CHECKER int mm_checkheap(int verbose)

/* Its assertions are on unless NDEBUG is defined, as it is for grading. */
#if defined(DRIVER) && !defined(DEBUG) && !defined(NDEBUG)
#define NDEBUG
#endif
