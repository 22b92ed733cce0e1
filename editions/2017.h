/* CMU since 2017, and Penn State. */
#define MM_EDITION 2017
#define MM_OWN_ALIGNMENT 16
#define MM_SIGN "\\b(_Bool|bool) mm_init\\b"
#define MM_BOOL_INIT
#define MM_CHECKER bool mm_checkheap(int lineno)
#define MM_INCREMENT intptr_t

/* Penn State's names for memlib. */
#ifdef DRIVER
#define mm_sbrk mem_sbrk
#define mm_heap_lo mem_heap_lo
#define mm_heap_hi mem_heap_hi
#define mm_heapsize mem_heapsize
#define mm_pagesize mem_pagesize
#define mm_memcpy mem_memcpy
#define mm_memset mem_memset
#endif
