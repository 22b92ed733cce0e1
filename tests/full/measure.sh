# shellcheck shell=bash
# --cost, --latency and make profile: the slower tests.
# shellcheck source=tests/measure_lib.sh
source "$ROOT/tests/measure_lib.sh"

test_every_way_of_hiding_work_is_noticed() {
    build_with_prelude '__attribute__((no_sanitize("thread"))) void hidden(void) {}' 'hidden()'
    is_uncounted 'uses no_sanitize'
    build_with_prelude '' 'size += __builtin_constant_p(strlen("x")) * MM_ALIGNMENT'
    is_uncounted 'places blocks differently'
    build_with_prelude '' 'char text[9000]; snprintf(text, sizeof text, "%8000.4000f", 1.0 / size)'
    is_uncounted 'takes far longer'
}

test_traces_whose_speed_is_not_scored_do_not_dilute_hidden_work() {
    build_with_prelude '' 'char text[900];
        if (size == 77) snprintf(text, sizeof text, "%800.400f", 1.0 / size)'
    "$ROOT/mmtrace" gen churn --count 4000 --sizes 77 -o scored.rep
    "$ROOT/mmtrace" gen churn --count 4000 --sizes 24 --weight 2 |
        tee unscored-{1..12}.rep >/dev/null
    run 0 ./mdriver --cost ./*scored*.rep
    has out 'takes far longer'
}

test_harmless_code_is_counted() {
    build_with_prelude $'#include <assert.h>\nstatic _Atomic int calls;' \
        'calls++; __asm__ volatile("" ::: "memory"); assert(size != 987654321 && "asm(nop)")'
    run 0 ./mdriver --cost -c lab/traces/sed.rep
    has out '^Costliest lines'
    lacks out 'Not all of the work'
}

test_an_accessor_that_calls_memcpy_costs_what_a_dereference_does() {
    local compiler costs read
    for compiler in gcc clang; do
        costs=()
        for read in 'memcpy(&word, at, sizeof word)' 'word = *(int *)at'; do
            build_with_prelude "static int get(void *at) { int word; $read; return word; }" \
                'if (get(mem_heap_lo()) == 12345) return NULL' CC=$compiler
            run 0 ./mdriver --json --cost -c lab/traces/sed.rep
            costs+=("$(json traces.0.cost)")
        done
        holds "${costs[0]} < 1.02 * ${costs[1]}"
    done
}

# A twentieth of the speed is worth less than a point.
test_variants_hardly_move_the_counted_speed() {
    local trace public
    build allocators/mm-segregated.c
    for trace in lab/traces/*.rep; do
        run 0 "$ROOT/mmtrace" gen --variant "$trace" --seed 4 -o "${trace##*/}"
    done
    run 0 ./mdriver --json --cost -c lab/traces/*.rep
    public=$(json cost_speed)
    run 0 ./mdriver --json --cost -c ./*.rep
    holds "($(json cost_speed) / $public - 1) ^ 2 < 0.05 ^ 2"
}

test_a_course_can_score_the_counted_speed() {
    mkdir course
    echo '#define LAB_SPEED_BY_COST 1' >course/config.h
    local file index last=-1 traces=(lab/traces/{git,ld,make,perl,sed}.rep)
    for file in allocators/mm-{implicit,explicit}.c; do
        build "$file" COURSE=course
        run 0 ./mdriver --json "${traces[@]}"
        index=$(json index)
        holds "$index > $last"
        last=$index
    done
    run 0 ./mdriver --json "${traces[@]}"
    equal "$(json index)" "$index"
    lacks out 'Not all of the work'

    local speed
    speed=$(json cost_speed)
    run 0 ./mdriver -A "${traces[@]}"
    tail -n 1 out >last
    holds "($(json scoreboard.1 last) - 100 * $speed) ^ 2 < 0.26"
}

# Each stall is some 100,000 times an ordinary request, so no load on the machine can blur it.
# Only a timed pass has no canary past the break. Two stalls would not fit in the round's time.
test_a_stall_does_not_leave_a_quick_allocator_with_one_sample() {
    build_with_prelude '#include <time.h>
        static int has_stalled;' 'if (!has_stalled++ && !((char *)mem_heap_hi())[1])
            for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC * 0.45;) {}'
    seq 0 3999 | sed 's/.*/a & 8/' >long.rep
    run 0 ./mdriver --json long.rep
    equal "$(json traces.0.passes)" 3
}

test_latency_keeps_a_slow_request_and_drops_an_interruption() {
    build_with_prelude 'static void stall(int n) { for (volatile int i = n; i--;); }' \
        'if (size == 77) stall(1000000); if (size == 99 && !getenv("SEEN")) stall(50000000);
        if (size == 99) setenv("SEEN", "", 1)'
    printf '%s\n' 'a 0 8' 'a 1 99' 'a 2 77' 'a 3 8' >t.rep
    run 0 ./mdriver --json --latency t.rep
    equal "$(json traces.0.latency.malloc.worst_line)" 3
}

test_profile_in_every_edition_and_on_bad_input() {
    local setting
    for setting in EDITION=2002 EDITION=2017 CC=clang; do
        run 0 lab_make profile MM=lab/allocators/mm-explicit.c $setting TRACE=lab/traces/perl.rep
        has out '[0-9] +find_fit$'
    done
    run 2 lab_make profile MM=lab/mm.c TRACE='no such.rep'
    has err 'no such\.rep'
    BREAK=realloc run 2 lab_make profile MM=lab/tests/allocators/checker-choice.c \
        TRACE=lab/traces/tiny-realloc.rep
    has err 'tiny-realloc\.rep:[0-9]+: realloc'
}
