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
    has grades/reports/crasher.txt 't\.rep:3: .*SIGSEGV'
    has grades/reports/crasher.txt '^mm\.c:[0-9]+: die wrote'
    has grades/reports/typo.txt "mm\.c:1:.*error: expected ';'"
    equal "$(json status grades/reports/paper.json)" not-c
    has grades/summary.txt '^5 students, 5 with a grade'
    has grades/summary.txt ' 1  crash$'
    has err '^\[5/5\]'
    ! grep -rF "$PWD" grades/reports || fail "a report shows a path of this machine"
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
    graded ann empty 0.0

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
    round_sizes
    grade 0 --seed "$SECRET" class
    size=$(grep -oE 'malloc\([0-9]+' grades/private/chatty.txt | cut -c8- | awk '$1 % 1000 && !seen++')
    holds "$size > 0"
    nothing_leaked "malloc($size)"
    nothing_leaked
    has grades/reports/chatty.txt 'on the public traces .* a gap of'
    [[ -n $(cell chatty gap) ]]
}
