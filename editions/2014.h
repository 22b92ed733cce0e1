/* CMU in 2014: mm_checkheap returns 0 for a sound heap. */
#define MM_EDITION 2015
#define MM_SIGN "\\bint mm_checkheap ?\\( ?int && \\bint mm_init\\b && \\bmm_calloc\\b"
#define MM_CHECKER int mm_checkheap(int verbose)
