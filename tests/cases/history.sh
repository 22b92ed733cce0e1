# shellcheck shell=bash
# What mdriver remembers from run to run, and --compare.

# version FILE: builds that allocator as this student's mm.c.
version() {
    cp "$1" mm.c
    build mm.c
}

test_a_run_says_what_changed_and_keeps_the_best_file() {
    version "$ROOT/allocators/mm-segregated.c"
    run 0 ./mdriver
    has out '^This is your best index so far'
    lacks out 'ince the last run|real one'
    run 0 ./mdriver
    has out '^Nothing has changed since the last run'
    lacks out 'best index'

    version "$ROOT/allocators/mm-explicit.c"
    run 0 ./mdriver
    has out '^[a-z0-9-]+\.rep +[0-9.]+% -> [0-9.]+%'
    has out '^The index went from [0-9]+ to [0-9]+\.$'
    cmp "$(sed -n 's/^Your best index so far is .* kept as //p' out)" "$ROOT/allocators/mm-segregated.c"

    # A part of the suite is never the best, and a program's output has no history in it.
    run 0 ./mdriver -f lab/traces/sed.rep
    has out 'The real one needs the whole suite'
    lacks out 'best index'
    run 0 ./mdriver --json
    equal "$(json valid)" true
    run 0 ./mdriver -v 0
    lacks out 'last run'

    echo damaged | tee .mdriver/mm.c/last >.mdriver/mm.c/best
    run 0 ./mdriver
    lacks out 'last run'
}

test_a_short_failing_trace_becomes_a_regression_test() {
    printf '%s\n' 'a 0 24' 'a 1 123457' 'f 0' >t.rep
    version "$ROOT/allocators/mm-segregated.c"
    run 0 ./mdriver t.rep
    sed '/^void \*mm_malloc(/,/^{/s/^{/{ if (size == 123457) return NULL;/' mm.c >faulty.c
    version faulty.c
    run 1 ./mdriver t.rep
    has out '^Since the last run: 0 traces newly passed, 1 newly failed'

    # The suite never meets the bug. The kept trace fails a plain run, and never a graded one.
    run 1 ./mdriver
    head -n 1 out >first
    has first '^A trace kept from an earlier bug fails: \.mdriver/mm\.c/[0-9a-f]+\.rep$'
    has out '^The suite passes, but a trace kept from an earlier bug does not'
    run 0 ./mdriver -p
    lacks out 'kept from'

    lab_make clean CACHE=build
    version "$ROOT/allocators/mm-segregated.c"
    run 0 ./mdriver
    has out '^Traces kept from earlier bugs: ([0-9]) of \1 pass'
}

test_compare_puts_two_allocators_side_by_side() {
    build allocators/mm-segregated.c
    cp "$ROOT/allocators/mm-naive.c" 'the other.c'
    cp mdriver before
    run 0 ./mdriver --json -f lab/traces/sed.rep
    own=$(printf %.1f "$(json utilization | awk '{ print 100 * $1 }')")
    run 0 ./mdriver --compare 'the other.c' -f lab/traces/sed.rep
    read -r _ first second _ < <(grep '^sed\.rep' out)
    equal "$first" "$own%"
    holds "${second%\%} < ${first%\%} - 10"
    has out '^B: the other\.c, with an index of [0-9]+$'
    cmp mdriver before
    [[ ! -e .mdriver ]] || fail 'a comparison left history'

    echo 'int broken(void) { return }' >>'the other.c'
    run 2 ./mdriver --compare 'the other.c' -f lab/traces/sed.rep
    has err 'cannot build the other\.c'
    run 2 ./mdriver --compare absent.c
    has err 'absent\.c'
}
