# shellcheck shell=bash
# What the tests of explanations share. They run tests/allocators/student.c with one bug or another.

STUDENT=$ROOT/tests/allocators/student.c

# at MARK: the place of the line with that "@mark", as a report gives it.
at() {
    echo "student.c:$(grep -n "@$1 " "$STUDENT" | cut -d: -f1)"
}

# explains BUG KIND MARK [ARGUMENT...]: the driver blames that line, and the command that it prints
# fails there too, in ten requests or fewer. Leaves the first report in ./report.
explains() {
    local expected command
    expected="$1 $2 $(at "$3")"
    (($# > 3)) || set -- "$@" -c lab/traces/sed.rep
    BUG=$1 run 1 ./mdriver --json "${@:4}"
    { json traces.0.error.message && json traces.0.error.explanation; } >report
    equal "$1 $(json traces.0.error.kind) $(json traces.0.error.source)" "$expected"
    holds "$(wc -l <"$(json traces.0.error.reproducer)") <= 10"

    command=$(sed -n '$s/^shortest trace that fails this way ([0-9]* requests\?): //p' report)
    BUG=$1 run 1 sh -c "$command --json"
    equal "$1 $(json traces.0.error.kind) $(json traces.0.error.source)" "$expected"
}

# trace REQUEST...: as t.rep
trace() {
    printf '%s\n' "$@" >t.rep
}

typical_bugs_are_explained() {
    explains no-null-check crash through-next
    has report "writing . bytes through NULL, at $(at through-next) in take_out, called from place"
    has report "last written during malloc.* at $(at insert-next) in insert"

    explains prev-left-unset crash through-prev
    has report 'last written by the program, as the payload of block'

    explains neighbour-stays-listed crash through-prev
    has report 'the payload replaced what had been written at student.c:[0-9]+ in'

    explains epilogue-past-break crash epilogue
    has report 'first went wrong when malloc.472. at sed.rep:6 wrote outside the heap'
    has report "the heap last grew by 512 bytes.* $(at sbrk) in extend"

    explains placed-block-stays-listed overlap footer
    has report 'block 0: 472 bytes at heap\+0x10, allocated at sed.rep:6'

    explains frees-before-copying realloc-lost-data insert-next
    has report 'before it was copied.* from mm_free .* from mm_realloc'

    explains copies-too-little realloc-lost-data copy
    has report 'it copied 512 bytes'

    explains failed-assert crash assert
}
