# shellcheck shell=bash
# The grading of mm_checkheap: other configurations, and checkers that take long.
# shellcheck source=tests/measure_lib.sh
source "$ROOT/tests/measure_lib.sh"

test_our_checkers_are_complete_in_every_configuration() {
    local file setting
    for file in mm.c allocators/mm-{implicit,explicit,segregated}.c \
        tests/allocators/checker-{choice,slabs}.c; do
        for setting in EDITION=2017 BITS=32 CC=clang; do
            echo "$file $setting"
            build "$file" $setting
            checker_is_complete lab/traces/tiny-malloc.rep
        done
    done
    for file in allocators/mm-{implicit,explicit}.c; do
        build "$file" FIT=next
        checker_is_complete
    done
}

test_messages_and_debug_count_with_clang_and_at_32_bits() {
    local setting
    for setting in BITS=32 CC=clang; do
        build tests/allocators/checker-choice.c $setting
        REPORT=print CHECKER=talkative checker_is_complete
        CHECKER=debug checker_is_complete
        CHECKER=dump grade_checker
        equal "$caught" 0
    done
}

test_returning_false_is_an_objection() {
    build tests/allocators/checker-choice.c EDITION=2017
    REPORT=nothing checker_is_complete
}

test_a_slow_checker_is_shown_fewer_and_the_same_each_time() {
    build tests/allocators/checker-choice.c
    CHECKER=slow grade_checker
    has out 'it is slow, so it was shown only'
    holds "$planted < 160 && $caught > 0.5 * $planted"

    local first="$planted $caught $crashed"
    CHECKER=slow grade_checker
    equal "$planted $caught $crashed" "$first"
}

test_a_checker_that_sleeps_is_cut_short() {
    build tests/allocators/checker-choice.c
    REPORT=sleep CHECKER=heap grade_checker
    holds "$caught == 0 && $planted == 40"
}

test_copies_get_one_grade_and_a_seed_changes_the_heaps() {
    mkdir class traces
    cp "$ROOT/traces/tiny-free.rep" traces
    sed 's/getenv("CHECKER")/1/; s/is_set("CHECKER", "\(heap\|dump\)")/1/' \
        "$ROOT/tests/allocators/checker-choice.c" | tee class/ann.c >class/bob.c
    run 0 "$ROOT/grade.sh" -o public --traces traces class
    run 0 "$ROOT/grade.sh" -o hidden --traces traces --seed secret class
    local notes=()
    local report
    for report in {public,hidden}/reports/{ann,bob}.txt; do
        notes+=("$(grep -A4 '^Heap checker: reported [1-9]' "$report")")
    done
    equal "${notes[0]}" "${notes[1]}"
    equal "${notes[2]}" "${notes[3]}"
    [[ ${notes[0]} != "${notes[2]}" ]] || fail "the seed changed nothing"
}
