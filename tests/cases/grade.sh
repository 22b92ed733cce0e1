# shellcheck shell=bash
# grade.sh, from a download to grades.csv. Empty files stand in wherever only names matter.
# shellcheck source=tests/grade_lib.sh
source "$ROOT/tests/grade_lib.sh"

test_a_class_gets_rows_reports_and_a_summary() {
    naive class/good.c
    faulty class/crasher.c null-store
    put class/typo.c 'int mm_init(void) { return 0 }'
    put class/paper.c '%PDF-1.7'
    put class/blank.c
    grade 0 class
    graded good ok
    graded crasher failed
    graded typo compile-error 0.0
    graded paper not-c 0.0
    graded blank empty 0.0
    holds "$(cell good grade) >= 30 && $(json grade grades/reports/good.json) == $(cell good grade)"
    equal "$(cell good copy_of) $(cell crasher copy_of)" "allocators/mm-naive.c "
    has grades/reports/crasher.txt 't\.rep:3: .*SIGSEGV'
    has grades/reports/crasher.txt 'mm\.c:[0-9]+ in die'
    has grades/reports/typo.txt "mm\.c:1:.*error: expected ';'"
    equal "$(json status grades/reports/paper.json)" not-c
    has grades/summary.txt '^5 students, 5 with a grade'
    has grades/summary.txt ' 1  crash$'
    has err '^\[5/5\]'
    ! grep -rF "$PWD" grades/reports || fail "a report shows a path of this machine"
}

test_each_platforms_names_and_latest_versions() {
    put c/doejane_12345_999_mm.c
    put c/doejane_LATE_12345_1000_mm-1.c
    put c/doejane_12345_1001_notes.pdf
    put c/müllerjörg_7_8_victim_1_2_mm.c
    put 'c/Jane Roe_4711_assignsubmission_file/mm.c'
    put 'c/Jane Roe_4712_assignsubmission_file_mm.c'
    put 'c/Al Poe_4713_assignsubmission_file_/src/mm.c'
    put 'c/Malloc Lab_j_doe_attempt_2026-11-30-23-58-01_mm.c'
    put 'c/Malloc Lab_j_doe_attempt_2026-12-01-00-01-00_mm.c'
    put 'c/Malloc Lab_k_doe_attempt_2026-11-30-23-58-01_mm.c'
    put 'c/Malloc Lab_lee_attempt_2026-11-30-23-58-01.txt'
    put c/jdoe@example.edu_9_mm.c
    put c/jdoe@example.edu_10_mm.c
    put c/TEAM-9-mm.c
    put c/TEAM-10-mm.c
    put c/repo/lab/mm.c
    put c/repo/lab/mdriver.c
    put c/repo/lab/old/mm.c
    put c/plain.c
    put c/notes.txt
    put c/__MACOSX/._plain.c
    grade 0 c
    cut -d, -f1-5 grades/grades.csv | diff - <(
        cat <<'END'
student,id,late,file,status
Al Poe,4713,no,c/Al Poe_4713_assignsubmission_file_/src/mm.c,empty
doejane,12345,yes,c/doejane_LATE_12345_1000_mm-1.c,empty
j_doe,,no,c/Malloc Lab_j_doe_attempt_2026-12-01-00-01-00_mm.c,empty
Jane Roe,4711,no,c/Jane Roe_4711_assignsubmission_file/mm.c,empty
Jane Roe,4712,no,c/Jane Roe_4712_assignsubmission_file_mm.c,empty
jdoe@example.edu,,no,c/jdoe@example.edu_10_mm.c,empty
k_doe,,no,c/Malloc Lab_k_doe_attempt_2026-11-30-23-58-01_mm.c,empty
lee,,no,c/Malloc Lab_lee_attempt_2026-11-30-23-58-01.txt,missing
müllerjörg,7,no,c/müllerjörg_7_8_victim_1_2_mm.c,empty
plain,,no,c/plain.c,empty
repo,,no,c/repo/lab/mm.c,empty
TEAM,,no,c/TEAM-10-mm.c,empty
END
    )
    has out '^  c/notes\.txt'
    has grades/summary.txt '^  c/TEAM-9-mm\.c'
}

test_nothing_is_merged_followed_or_taken_for_a_formula() {
    put c/torn/a/mm.c 'int a;'
    put c/torn/b/mm.c 'int b;'
    mkdir c/idle c/linker
    put private.c "$SECRET"
    ln -s ../../private.c c/linker/mm.c
    put c/twin.c
    put late/twin.c
    put 'c/=SUM(1).c'
    # shellcheck disable=SC2016 # a name, not a command
    put 'c/o"neil, $(touch ran).c'
    put $'c/red\e[31m\n\xff.c'
    put 'c/a b.c'
    put 'c/a;b.c'
    grade 0 c late
    graded torn ambiguous ''
    graded idle missing 0.0
    graded linker not-a-file ''
    graded c/twin empty
    graded late/twin empty
    graded "'=SUM(1)" empty
    graded 'red\x1b[31m\x0a\xff' empty
    has grades/grades.csv '^"o""neil, \$\(touch ran\)",'
    equal "$(find grades/reports -name '*.txt' | wc -l)" 10
    [[ ! -e ran ]]
    nothing_leaked
    nothing_leaked $'\e'
}

students() {
    equal "$(tail -n +2 grades/grades.csv | cut -d, -f1 | xargs)" "$*"
}

test_a_top_folder_is_not_one_student() {
    put stray/top/doe_1_2_mm.c
    put stray/top/roe_3_4_mm.c
    put stray/top/mm.c
    grade 0 stray
    students doe roe top
    put dated/cs213_2026_01_lab/ann/mm.c
    put dated/cs213_2026_01_lab/bob/mm.c
    grade 0 dated
    students ann bob
}

test_what_else_a_repository_holds_is_no_student() {
    local file
    for file in c/{ann,bob}/{mm.c,mm-naive.c,Makefile,driver/{grade.sh,mdriver.c,control/mm.c}} \
        c/cy/{notes_2026_11_30.txt,lab/mm.c}; do
        put "$file"
    done
    grade 0 c/ann c/bob
    students ann bob
    rm c/bob/mm.c
    grade 0 c
    students ann bob cy
    equal "$(cell bob file)" c/bob/mm-naive.c
}

test_names_that_only_look_like_a_platforms_merge_and_invent_nobody() {
    local file
    for file in c/{ann/bovik-1-mm.c,bob/bovik-2-mm.c,cs213_6_101_cy/mm.c,cs213_6_102_di/mm.c} \
        c/ed/{lab/mm.c,mm_11_30_backup.c,old_12_01_mm.c} c/late/doe_1_2_mm.c \
        c/roe_1234_56789_lab/mm.c; do
        put "$file"
    done
    grade 0 c
    students ann bob cs213_6_101_cy cs213_6_102_di doe ed roe
    equal "$(cell ed file) $(cell roe id)" 'c/ed/lab/mm.c 1234'
}

test_the_staffs_files_do_not_make_a_class_one_student() {
    local file
    for file in c/{ann.c,bob.c,mm.c,Makefile} lab/{mm.c,mdriver.c,clock.c,fcyc.c,Makefile}; do
        put "$file"
    done
    grade 0 c lab
    students ann bob c lab
}

test_an_earlier_runs_grades_are_no_student() {
    put c/ann.c
    grade 0 -o c/checkpoint c
    grade 0 c
    students ann
}

test_a_file_that_may_be_the_real_one_is_pointed_out() {
    put c/doe_1_2_mm.c
    put c/doe_1_3_mm.c.txt
    put c/roe_4_5_mm.c
    put c/roe_4_6_essay.pdf
    put c/section/ann/mm.c
    put c/section/bob/lab/mm.c 'int b;'
    grade 0 c
    has out '^  doe: mm\.c\.txt came later'
    has out '^  section: c/section/bob/lab/mm\.c is different'
    lacks out '^  roe:'
}

test_only_changes_are_regraded_and_nothing_is_lost() {
    put c/ann.c
    put c/bob.c
    grade 0 c
    grade 0 c
    has out '^Graded 0 now'
    put c/bob.c '%PDF'
    grade 0 c/bob.c
    has out '^Graded 1 now'
    graded bob not-c
    has grades/earlier.csv '^ann,.*,empty,0\.0'

    put mine/thesis.txt precious
    grade 2 -o mine c
    has err "not grade.sh's"
    equal "$(ls -A mine)" thesis.txt
    echo 'format 2' >grades/.malloclab-grades
    grade 2 c
    has err 'later release'
}

test_bad_usage() {
    grade 2
    grade 2 nowhere
    has err 'nowhere: No such file'
    mkdir empty
    grade 2 empty
    has err 'found no submissions'
    grade 2 --seed '' empty
    grade 2 -j 0 empty
    grade 0 --help
    has out '^Usage: grade\.sh'
}

test_a_submission_is_confined_on_an_old_kernel() {
    make_decoys
    escaper
    put class/includer.c "#include \"$DECOY\""
    KERNEL=4.14 grade 0 class
    escaper_was_held
    graded includer compile-error
    has grades/reports/includer.txt 'decoy\.h.*(No such file|not found)'
    nothing_leaked
}

test_a_platforms_report_holds_the_short_trace() {
    faulty mm.c overlap
    mkdir traces
    printf '%s\n' 'a 0 24' 'a 1 200' 'a 2 77' >traces/t.rep
    grade 0 --single autolab --seed "$SECRET" mm.c
    has out '^The short trace for t\.rep'
    has out '^    a [0-9]+ 77$'
}

test_hidden_traces_stay_hidden() {
    faulty class/chatty.c chatty
    put traces/t.rep 'a 0 5000' 'a 1 7000' 'f 0'
    grade 0 --seed "$SECRET" class
    size=$(grep -oEm1 'malloc\(5[0-9]{3}' grades/private/chatty.txt | cut -c8-)
    holds "$size > 5000"
    nothing_leaked "malloc($size)"
    nothing_leaked
    has grades/reports/chatty.txt 'on the public traces .* a gap of'
    [[ -n $(cell chatty gap) ]]
}
