/* POSTECH's CSED 211, where students work alone. */
#define MM_EDITION 2002
#define MM_OWN_BITS 32
#define MM_SIGN "\\bstudent_t student\\b"

#ifdef IN_MM_H
typedef struct {
    char *id, *name, *email;
} student_t;
extern student_t student;
#endif
