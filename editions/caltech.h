/* Caltech's CS 24. */
#define MM_EDITION 2015
#define MM_OWN_ALIGNMENT 16
#define MM_SIGN "\\b(_Bool|bool) mm_init\\b && \\bvoid mm_checkheap ?\\( ?(void)? ?\\)"
#define MM_BOOL_INIT
#define MM_CHECKER void mm_checkheap(void)
#define MM_INCREMENT ssize_t
