# shellcheck shell=bash
# The test of 64-bit sizes.

test_the_explicit_allocator_passes_huge_and_giant_traces() {
    build allocators/mm-explicit.c
    run 0 ./mdriver --huge --json
    equal "$(json traces) $(json traces.0.valid) $(json traces.2.valid)" "3 true true"

    printf '%s\n' 'a 0 24' "a 1 $((1 << 58))" "a 2 $((1 << 57))" 'f 1' "a 1 $((1 << 56))" >giant.rep
    run 0 ./mdriver --huge giant.rep
    has out '^giant\.rep is scaled to fit'
    has out '^1 of 1 trace passed'
    run 2 ./mdriver --huge -p
}

test_huge_finds_what_is_cut_to_32_bits() {
    build tests/allocators/wide.c
    run 0 ./mdriver --huge
    FAULT=cut-size run 0 ./mdriver -c lab/traces/sed.rep
    for pair in cut-size:outside-heap cut-offset:overlap damages-end:payload-changed; do
        FAULT=${pair%:*} run 1 ./mdriver --huge --json
        equal "$(json traces.0.error.kind)" "${pair#*:}"
    done
    FAULT=cut-size run 1 ./mdriver --huge --json
    short=$(json traces.0.error.reproducer)
    has out 'mdriver --huge --story'
    FAULT=cut-size run 1 ./mdriver --huge -c "$short"
}

test_an_allocator_that_touches_a_huge_block_is_stopped() {
    build tests/allocators/wide.c
    echo "a 0 $((30 << 30))" >one.rep
    FAULT=touches-all run 1 ./mdriver --huge --json one.rep
    equal "$(json traces.0.error.kind)" not-sparse
}
