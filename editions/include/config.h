/* What a file gets that includes the old labs' config.h, and has none beside it. */
#ifndef ALIGNMENT
#define ALIGNMENT MM_ALIGNMENT
#endif
#ifndef MAX_HEAP
#define MAX_HEAP (MM_HEAP_LIMIT_MIB * (1L << 20))
#endif
