# shellcheck shell=bash
# What a graded student is told about a failure, and whether they can act on it.
# shellcheck source=tests/grade_lib.sh
source "$ROOT/tests/grade_lib.sh"

printed_command_fails_too() {
    run 1 sh -c "$(grep -o '\./mdriver --story .*' out)"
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

# with_log FILE STATEMENT: a sound allocator that opens a log as it starts, and then does that.
with_log() {
    naive "$1" '#include <stdio.h>' '#include <stdlib.h>' \
        '__attribute__((constructor)) static void start_log(void)' \
        "{ FILE *log = fopen(\"log.txt\", \"a\"); $2 }"
}

test_a_failing_file_is_told_of_its_calls_that_grading_refuses() {
    with_log class/trusting.c 'fputs("started", log); if (getenv("UNSET")) exit(system("true"));'
    with_log class/careful.c 'if (log) fclose(log);'
    naive class/namesake.c '#include <stdlib.h>' 'int connect(void) { abort(); }' \
        '__attribute__((constructor)) static void start(void) { connect(); }'
    grade 0 class

    graded trusting failed
    has grades/reports/trusting.txt '^  fopen: a submission may not open a file$'
    has grades/reports/trusting.txt '^  system: a submission may not start a process$'
    equal "$(json refused_calls grades/reports/trusting.json | cut -d: -f1 | xargs)" 'fopen system'
    graded careful ok
    lacks grades/reports/careful.txt fopen
    graded namesake failed
    lacks grades/reports/namesake.txt 'fail in grading'
}
