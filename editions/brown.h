/* Brown's CS 33. Each student writes an mminline.h, which goes beside mm.c. */
#define MM_EDITION 2002
#define MM_SIGN "/mminline\\.h && \\bmm_malloc ?\\( ?long\\b"
#define MM_SIZE long

#if defined(IN_MM_H) && defined(DRIVER)
#define ALIGNMENT 8
#define WORD_SIZE ((long)sizeof(long))
#define TAGS_SIZE (2 * WORD_SIZE)
#define MINBLOCKSIZE (4 * WORD_SIZE)

typedef struct block {
    long size;
    long payload[];
} block_t;
#endif
