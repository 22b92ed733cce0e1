# shellcheck shell=bash
# Explanations of hangs, which the driver first has to wait for, and under other configurations.
# shellcheck source=tests/explain_lib.sh
source "$ROOT/tests/explain_lib.sh"

test_a_cycle_in_the_free_list() {
    build "$STUDENT"
    trace 'a 0 100' 'a 1 100' 'a 2 30' 'f 0' 'f 2' 'a 3 4000' 'f 1'
    explains inserted-twice block-listed-twice mm_free -c t.rep
    has report 'went into an endless loop, at line [0-9]+ in find_fit'
}

test_a_graded_run_gives_a_call_all_the_time_that_it_is_promised() {
    build tests/allocators/faulty.c
    trace 'a 0 8' 'a 1 77'
    FAULT=loop run 1 ./mdriver -p --json t.rep
    has <(json traces.0.error.message) 'after 5 s'
}

test_a_checker_that_hangs() {
    build "$STUDENT"
    trace 'a 0 100' 'a 1 100' 'f 0'
    CHECK=1 explains inserted-twice block-listed-twice mm_free -c t.rep
}

test_recursion_that_the_compiler_turns_into_a_loop() {
    build "$STUDENT"
    explains retries-without-growing endless-recursion mm_malloc
    has report "^student.c:$(at retry): "
}

test_explanations_in_other_configurations() {
    local settings
    for settings in CC=clang DEBUG=1 EDITION=2017 EDITION=2002 'CC=clang BITS=32'; do
        echo "$settings"
        # shellcheck disable=SC2086 # two words in one case
        build "$STUDENT" $settings
        typical_bugs_are_explained
    done
}

# A timed pass leaves payloads unfilled.
test_a_hang_in_a_timed_pass_is_not_waited_out() {
    mutant links 's/^        merge(block);/{ while (BYTES(HEAD(block)) > 512 \&\& !((volatile long *)block)[9]) {} & }/'
    run 1 ./mdriver --json lab/traces/awk.rep
    has <(json traces.0.error.message) 'after [01]\.[0-9]+ s, in a timed pass'
}
