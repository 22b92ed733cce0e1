# shellcheck shell=bash
# What the handout holds. tests/full/package.sh builds it, as a student would.

unpack_handout() {
    lab_make handout >/dev/null
    tar -xzf build/malloclab-handout.tar.gz
}

test_the_handout_gives_no_solution_away() {
    unpack_handout
    equal "$(cd malloclab-handout && LC_ALL=C && echo *)" \
        "Makefile README.md driver mm-naive.c mm-textbook.c mm.c traces"
    cmp malloclab-handout/mm.c "$ROOT/allocators/mm-naive.c"

    # Beside the three at the root, one allocator: the bump pointer that the grader tests itself on.
    equal "$(grep -rlE '^void \*mm_malloc\(.*\)$' malloclab-handout/driver)" \
        malloclab-handout/driver/src/grader/control/mm.c
    equal "$(find malloclab-handout -name tests -o -name allocators -o -name '*seed*')" ""
    # The opening line of each solution's description stands for the solution.
    local solution
    for solution in mm.c allocators/mm-{explicit,segregated}.c; do
        ! grep -rqF -- "$(sed -n 2p "$ROOT/$solution")" malloclab-handout || fail "$solution leaked"
    done
    lacks malloclab-handout/mm-textbook.c 'MM_FIT|rover|expect\('

    build malloclab-handout/mm-textbook.c
    run 0 ./mdriver -p --json "$ROOT/traces/sed.rep"
    equal "$(json rules) $(json checker.caught)" "0 0"
}

test_the_handouts_manual_names_nothing_that_it_lacks() {
    unpack_handout
    cat malloclab-handout/driver/docs/*.md >manual
    lacks manual 'make (bench|fit|fuzz|test|lint|format)|(allocators|tests|bench)/|<!--'
    has manual '^## --latency'
}

test_the_assignment_has_this_courses_numbers() {
    unpack_handout
    local text=malloclab-handout/README.md target
    lacks $text '\{\{'
    has $text 'int mm_init'
    lacks $text 'bool mm_init'
    build mm.c
    run 0 ./mdriver "$ROOT/traces/sed.rep"
    target=$(sed -n 's/^Utilization.*full points at \([0-9]*\).*/\1/p' out)
    has $text "^\| Utilization .*% \| $target(\.[0-9])?% \|"
}
