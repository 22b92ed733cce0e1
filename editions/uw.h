/* The University of Washington's CSE 351. */
#define MM_EDITION 2002
#define MM_SIGN "\\b(searchFreeList|search_free_list|mm_garbage_collect)\\b"
#define MM_NO_REALLOC
#define MM_INCREMENT ssize_t
