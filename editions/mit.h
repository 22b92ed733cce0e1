/* MIT's 6.172. Its files include allocator_interface.h in place of mm.h. */
#define MM_EDITION 2002
#define MM_SIGN "\\bmy_init\\b && \\bmy_malloc\\b && \\bmy_free\\b"

/* Its assertions are on unless NDEBUG is defined, as it is for grading. */
#if defined(DRIVER) && !defined(DEBUG) && !defined(NDEBUG)
#define NDEBUG
#endif

#define my_init mm_init
#define my_malloc mm_malloc
#define my_realloc mm_realloc
#define my_free mm_free
