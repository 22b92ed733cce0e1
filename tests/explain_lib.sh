# shellcheck shell=bash
# What the tests of diagnosis share. Most run tests/allocators/student.c with one bug or another.

STUDENT=$ROOT/tests/allocators/student.c

# at MARK: the number of the line with that "@mark".
at() {
    grep -n "@$1 " "$STUDENT" | cut -d: -f1
}

# trace REQUEST...: as t.rep
trace() {
    printf '%s\n' "$@" >t.rep
}

# padded_trace REQUEST...: the same, after 16 needless requests that the reproducer must drop.
# Shrinking has a time limit, which a slow build can reach on a real program's trace.
padded_trace() {
    local padding=()
    for _ in {1..8}; do padding+=('a 0 8' 'f 0'); done
    trace "${padding[@]}" "$@"
}

# diagnoses KIND FUNCTION [ARGUMENT...]: that is the cause, and the command that the report prints
# shows it too, in $LONGEST requests or ten. Leaves the explanation in ./report, on one line.
diagnoses() {
    local expected="${BUG:-} $1 $2" command
    (($# > 2)) || set -- "$@" -c lab/traces/sed.rep
    run 1 ./mdriver --json "${@:3}"
    equal "${BUG:-} $(json cause.kind) $(json cause.function)" "$expected"
    holds "$(wc -l <"$(json cause.reproducer)") <= ${LONGEST:-10}"
    json traces.0.error.explanation >lines
    lacks lines '^.{81}'
    tr '\n' ' ' <lines >report

    command=$(sed 's/.*See it happen, in [0-9]* requests\?: *//' report)
    sh -c "$command" >story || true
    has story "^(mm_init|line 1: |.*: $2 )"
}

# explains BUG KIND FUNCTION [ARGUMENT...]
explains() {
    BUG=$1 diagnoses "${@:2}"
}

# mutant NAME SED_SCRIPT [VARIABLE=VALUE...]: builds an allocator of bench/mutants/ with that change.
mutant() {
    sed "$2" "$ROOT/bench/mutants/$1.c" >mm.c
    ! cmp -s mm.c "$ROOT/bench/mutants/$1.c" || fail "no change to $1.c: $2"
    build mm.c "${@:3}"
}

typical_bugs_are_explained() {
    explains no-null-check null-pointer take_out
    has report "^student.c:$(at through-next): take_out used a pointer that is NULL"

    explains prev-left-unset link-not-set insert
    has report 'did not set its previous link'

    explains neighbour-stays-listed stale-list-entry coalesce
    has report 'coalesce merged a free block, but left it on the free list'

    explains placed-block-stays-listed stale-list-entry place
    has report 'is in use, but .* still leads to it'

    explains epilogue-past-break bad-address extend
    has report "^student.c:$(at epilogue): extend wrote at heap\+0x210, which is outside the heap"

    explains frees-before-copying data-overwritten mm_realloc
    has report "before copying it.* line $(at insert-next) in insert changed byte 0"

    explains copies-too-little data-not-copied mm_realloc
    has report 'copied only [0-9]+ bytes of the [0-9]+ that realloc must keep'

    explains failed-assert stopped mm_malloc
    has report "^student.c:$(at assert): "
}
