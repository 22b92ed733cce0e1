/* The book's public handout: no calloc, no checker, and written for 32 bits. */
#define MM_EDITION 2002
#define MM_OWN_BITS 32
#define MM_SIGN "\\bteam_t\\b"

#ifdef IN_MM_H
/* Optional, and not read by the driver. */
typedef struct {
    char *teamname, *name1, *id1, *name2, *id2;
} team_t;
extern team_t team;
#endif
