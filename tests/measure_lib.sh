# shellcheck shell=bash
# What the tests of mm_checkheap's grading, --cost and --latency share.

# grade_checker [TRACE]: runs the full test. $planted, $caught and $crashed are its figures.
# shellcheck disable=SC2034 # read by the callers
grade_checker() {
    ./mdriver -p --json "${1:-lab/traces/tiny-free.rep}" >out 2>err || [[ $? == 1 ]] || fail "fault"
    planted=$(json checker.planted) caught=$(json checker.caught) crashed=$(json checker.crashed)
}

checker_is_complete() {
    grade_checker "$@"
    holds "$planted >= 50 && $caught >= 0.9 * $planted"
}

# build_with_prelude CODE STATEMENT: the naive allocator, whose malloc first does STATEMENT.
build_with_prelude() {
    cat >prelude.c <<EOF
#define mm_malloc plain_malloc
#include "$ROOT/allocators/mm-naive.c"
#undef mm_malloc
$1
void *mm_malloc(size_t size)
{
    $2;
    return plain_malloc(size);
}
EOF
    build prelude.c "${@:3}"
}

# is_uncounted REGEX: --cost gives that reason, and no more speed than the clock does.
is_uncounted() {
    run 0 ./mdriver --json --cost lab/traces/sed.rep
    json costly_lines >notes
    has notes "Not all of the work can be counted: the allocator $1"
    holds "$(json cost_speed) <= $(json speed)"
}
