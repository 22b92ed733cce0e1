/* Reykjavik University, where a team may have three members. */
#define MM_EDITION 2002
#define MM_OWN_BITS 32
#define MM_SIGN "\\bteam_t team ?= ?\\{( ?\" ?\" ?,){6} ?\""

#ifdef IN_MM_H
typedef struct {
    char *teamname, *name1, *id1, *name2, *id2, *name3, *id3;
} team_t;
extern team_t team;
#endif
