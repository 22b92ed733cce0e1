# shellcheck shell=bash
# What a graded student is told about a failure, and whether they can act on it.
# shellcheck source=tests/grade_lib.sh
source "$ROOT/tests/grade_lib.sh"

printed_command_fails_too() {
    run 1 sh -c "$(sed -n 's/^ *shortest trace that fails this way ([^)]*): //p' out)"
    has out 'crashed'
}

test_the_command_in_a_single_report_works_where_it_is_printed() {
    faulty mm.c null-store
    build mm.c
    grade 1 --single text mm.c
    printed_command_fails_too

    # The record of the first run must not bring back a path that is gone.
    mv build/single "it's moved"
    grade 1 --single text -o "it's moved" mm.c
    printed_command_fails_too
}
