/* Virginia Tech's CS 3214. The course supplies list.h and list.c. */
#define MM_EDITION 2002
#define MM_OWN_ALIGNMENT 16
#define MM_SIGN "/list\\.h && \\blist_elem\\b && \\bteam_t\\b"

/* Its assertions are on unless NDEBUG is defined, as it is for grading. */
#if defined(DRIVER) && !defined(DEBUG) && !defined(NDEBUG)
#define NDEBUG
#endif

#ifdef IN_MM_H
typedef struct {
    char *teamname, *name1, *id1, *name2, *id2;
} team_t;
extern team_t team;
#endif
