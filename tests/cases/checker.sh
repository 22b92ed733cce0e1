# shellcheck shell=bash
# The grading of mm_checkheap.
# shellcheck source=tests/measure_lib.sh
source "$ROOT/tests/measure_lib.sh"

test_a_complete_checker_of_any_layout_catches_nine_in_ten() {
    local file
    for file in mm.c allocators/mm-naive.c tests/allocators/checker-slabs.c; do
        build $file
        checker_is_complete
    done
    BUMP=1 grade_checker
    equal "$planted" 0
    has out 'nothing to corrupt'
}

test_partial_checkers_earn_part_and_hear_what_they_missed() {
    build tests/allocators/checker-choice.c
    CHECKER=list grade_checker
    holds "$caught > 0.2 * $planted && $caught < 0.8 * $planted"
    has out 'missed [0-9]+: the word written at checker-choice.c:[0-9]+ in set_tags'

    CHECKER=heap grade_checker
    holds "$caught > 0.2 * $planted && $caught < 0.8 * $planted"
    has out 'missed [0-9]+: the word written at checker-choice.c:[0-9]+ in insert_free'
    lacks out 'in set_tags'

    local first
    first="$caught $(json checker.notes)"
    CHECKER=heap grade_checker lab/traces/tiny-malloc.rep
    equal "$caught $(json checker.notes)" "$first"
}

test_a_quarter_of_the_corruptions_are_in_a_large_heap() {
    build tests/allocators/checker-choice.c
    CHECKER=small-heaps grade_checker
    holds "$caught > 0.6 * $planted && $caught < 0.85 * $planted"
}

test_a_checker_gains_nothing_by_guessing() {
    build tests/allocators/checker-choice.c
    local kind
    for kind in empty later-calls always first-call random unheard; do
        CHECKER=$kind grade_checker
        equal "$kind $caught $crashed" "$kind 0 0"
    done
    has out 'objects to a sound heap'
}

test_aborting_reports_and_crashing_does_not() {
    build tests/allocators/checker-choice.c
    CHECKER=aborts checker_is_complete
    CHECKER=crashes grade_checker
    holds "$caught == 0 && $crashed >= 0.9 * $planted && $planted > 0"
}

test_a_broken_realloc_does_not_cost_the_checker_its_points() {
    build tests/allocators/checker-choice.c
    BREAK=realloc checker_is_complete lab/traces/tiny-realloc.rep
    equal "$(json valid) $(json index) $(json grade)" "false 0 10"
}

test_a_checker_that_only_prints_is_told_to_exit() {
    sed 's/exit(1);/(void)0;/' "$ROOT/allocators/mm-naive.c" >prints.c
    build prints.c
    run 0 ./mdriver -p --json "$ROOT/traces/tiny-free.rep"
    equal "$(json checker.caught)" 0
    has out 'printing is not reporting'
}
