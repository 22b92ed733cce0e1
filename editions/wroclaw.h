/* The University of Wroclaw's operating systems course. */
#define MM_EDITION 2015
#define MM_OWN_ALIGNMENT 16
#define MM_SIGN "\\bmem_sbrk ?\\( ?long \\w+ ?\\) && \\bmm_calloc\\b"
#define MM_INCREMENT long

#if defined(IN_MEMLIB_H) && defined(DRIVER)
#include "include/config.h"
#endif
