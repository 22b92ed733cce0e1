# shellcheck shell=bash
# A whole term, as docs/grading.md tells it: from an installed lab, with a course of its own.
# shellcheck source=tests/grade_lib.sh
source "$ROOT/tests/grade_lib.sh"

# work FILE SEED: a sound allocator that needs the course's files, and is like no other seed's.
work() {
    naive "$1" '#include "course.h"' \
        '__attribute__((constructor)) static void ask(void) { (void)course_answer(); }' \
        '#ifdef NOT_BUILT' "$(awk -v seed="$2" -v functions=10 -f "$ROOT/tests/invent.awk")" '#endif'
}

# Passing the trace earns all 100 points, so that no grade depends on a clock.
start_course() {
    lab_make install PREFIX="$PWD/usr" >log 2>&1 || fail "cannot install: $(<log)"
    put cs/config.h '#define LAB_TRACE_POINTS 100' '#define LAB_CHECKER_POINTS 0' \
        '#define LAB_CONTRACT_POINTS 0' '#define LAB_CHECKPOINT_INDEX 1'
    put cs/traces.txt own.rep
    put cs/own.rep 'a 0 2400' 'a 1 20000' 'a 2 7700'
    put cs/seed "$SECRET"
    put cs/supplied/course.h 'int course_answer(void);'
    put cs/supplied/course.c 'int course_answer(void) { return 42; }'
    put cs/adjustments.csv student,points,team,comment 'ann,-3,red,Style' 'bob,,red,'
}

mmgrade() {
    run 0 usr/bin/mmgrade --course cs "$@"
}

# column N: of the students' rows of the gradebook.
column() {
    grep -E '^(Participant|[A-Z][a-z]*,)' "$2/gradebook.csv" | grep -vE '^(Student|Identifier),' | cut -d, -f"$1" | xargs
}

canvas_term() {
    put cs/roster.csv 'Student,ID,SIS Login ID,Section,Malloc Checkpoint (1),Malloc Lab (2)' \
        '  Points Possible,,,,10,100' Ann,11,ann,A,, Bob,12,bob,A,, Cy,13,cy,A,, Di,14,di,A,, Ed,15,ed,A,,
    work early/ann_11_1_mm.c 1
    put early/cy_13_2_mm.c
    mmgrade -o checkpoint --checkpoint --column checkpoint early
    equal "$(column 5 checkpoint)" '10.0 10.0 0.0 0.0 0.0'

    work c/ann_11_3_mm.c 1
    work c/cy_LATE_13_4_mm.c 2
    work c/ed_15_5_mm.c 2
    (cd c && zip -q ../submissions.zip ./*)
    cp checkpoint/gradebook.csv cs/roster.csv
    mmgrade --column 'Malloc Lab' --due 2026-11-30T23:59-05:00 submissions.zip
    equal "$(column 5 grades) / $(column 6 grades)" '10.0 10.0 0.0 0.0 0.0 / 97.0 100.0 90.0 0.0 100.0'
    graded Di absent 0.0
    equal "$(tail -n +2 grades/similar.csv)" cy,ed,1.00
    has out 'Bob: not in feedback\.zip'
    unzip -p grades/feedback.zip 'ann_11_3_*' | grep -q '^ *-3\.0  Style$'
    nothing_leaked "$SECRET"
    run 2 usr/bin/mmgrade
    has err 'graded with --course'
}

changes_of_policy() {
    echo '#define LAB_GRACE_DAYS 1' >>cs/config.h
    mmgrade
    has out '^Graded 0 now'
    equal "$(grep ', from .* to ' out)" '  cy, from 90.0 to 100.0: the late penalty changed'

    # An older file that is put back counts, whatever its date.
    sed '$d' cs/config.h >older && touch -d 2001-01-01 older && mv older cs/config.h
    mmgrade
    graded cy ok 90.0

    FORMULA=2002 mmgrade --out-of 100
    has out '^Graded 0 now'
    has out '^Formula: that of 2002'
    has out '^  ed, from 100\.0 to 55\.0: the policy changed'
}

moodle_term() {
    local on_time='"Monday, 30 November 2026, 9:00 PM"' late='"Wednesday, 2 December 2026, 9:00 AM"'
    put cs/roster.csv 'Identifier,Full name,Email address,Grade,Maximum Grade,Last modified (submission),Last modified (grade)' \
        "Participant 1,Ann A,ann@example.edu,,100,$on_time,-" 'Participant 2,Bob B,bob@example.edu,,100,-,-' \
        "Participant 3,Cy C,cy@example.edu,,100,$late,-" 'Participant 4,Di D,di@example.edu,,100,-,-' \
        "Participant 5,Ed E,ed@example.edu,,100,$on_time,-"
    work 'm/Ann A_1_assignsubmission_file/mm.c' 1
    work 'm/Cy C_3_assignsubmission_file/mm.c' 2
    work 'm/Ed E_5_assignsubmission_file/mm.c' 2
    mmgrade -o first --checkpoint m/Ann*
    equal "$(column 4 first)" '100.0 100.0 0.0 0.0 0.0'
    mmgrade -o second --due 2026-11-30T23:59-05:00 m
    equal "$(column 4 second)" '97.0 100.0 80.0 0.0 100.0'
    equal "$(tail -n +2 second/similar.csv)" 'Cy C,Ed E,1.00'
    equal "$(unzip -Z1 second/feedback.zip | cut -d_ -f2 | xargs)" '1 2 3 5'
}

# One test, since each would build the lab anew.
test_a_term_on_canvas_and_on_moodle() {
    start_course
    canvas_term
    changes_of_policy
    moodle_term
}
