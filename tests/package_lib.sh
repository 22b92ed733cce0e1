# shellcheck shell=bash
# What the tests of the handout, an installed lab and the bundles share.
# shellcheck source=tests/grade_lib.sh
source "$ROOT/tests/grade_lib.sh"

COURSE_FOLDER='my course'

# A course with one of everything. What must stay with the staff holds $SECRET.
write_course() {
    put "$COURSE_FOLDER/config.h" '#define LAB_EDITION 2017'
    put "$COURSE_FOLDER/traces.txt" lab:sed.rep 'own/ours.rep 2'
    put "$COURSE_FOLDER/own/ours.rep" 'a 0 24' 'a 1 200' 'r 0 77' 'f 1'
    put "$COURSE_FOLDER/assignment.md" '## Deadline' '' 'It is due on Friday.'
    put "$COURSE_FOLDER/supplied/course.h" 'int course_answer(void);'
    put "$COURSE_FOLDER/supplied/course.c" 'int course_answer(void) { return 42; }'
    put "$COURSE_FOLDER/roster.csv" jdoe "$SECRET"
    for private in seed solution.c archive/old.c; do
        put "$COURSE_FOLDER/$private" "$SECRET"
    done
}

# course_solution FILE: an allocator that builds only under that course's edition and with its files.
course_solution() {
    put "$1" '#include "course.h"' "$(sed 's/^mm_init_result_t mm_init(void)/bool mm_init(void)/;
        /^bool mm_init/,/^{/s/^{/{ (void)course_answer();/' "$ROOT/allocators/mm-segregated.c")"
}

holds_nothing_private() {
    ! grep -rl -- "$SECRET" "$1" || fail "$1 holds the course's private files"
}
