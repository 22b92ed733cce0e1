# shellcheck shell=bash
# The driver's slow cases, and those that need a debugger or a terminal.
# shellcheck source=tests/driver_lib.sh
source "$ROOT/tests/driver_lib.sh"

test_gdb_stops_in_the_allocator() {
    write_traces
    build mm.c
    run 0 gdb -q -nx -batch -ex 'break mm_malloc' -ex run -ex bt --args ./mdriver -c t.rep
    has out '^#0 .* at lab/mm\.c:[0-9]+'
    has out ' in main '
}

test_endless_printing_is_a_hang() {
    build_faulty
    fails print-forever hang 3 hung
}

test_endless_sleeping_is_a_hang() {
    build_faulty
    fails sleep hang 3 hung
}

test_only_the_first_hang_of_a_full_test_gets_all_its_time() {
    build_faulty
    cp t.rep again.rep
    FAULT=loop run 1 on_one_core ./mdriver -p --json t.rep again.rep ok.rep
    has <(json traces.0.error.message) 'after 5 s'
    has <(json traces.1.error.message) 'after 0\.[0-2][0-9]* s'
    equal "$(json traces.2.valid)" true
}

test_a_hanging_checker_costs_only_its_own_points() {
    build_faulty
    FAULT=checker-hangs run 1 ./mdriver --json t.rep
    equal "$(json traces.0.error.kind) $(json traces.0.passes_without_checker)" "checker true"
}

test_a_slow_allocator_is_not_hung_and_shows_progress() {
    build_faulty
    seq 0 29 | sed 's/.*/a & 8/' >long.rep
    FAULT=slow run 0 ./mdriver -c long.rep
    has err '^checking: [0-9]+%, about [0-9]+ s left'
}

test_colour_only_on_a_terminal() {
    build_faulty
    TERM=xterm NO_COLOR='' script -qec './mdriver t.rep' /dev/null >out
    has out $'\033\\[32myes'
    TERM=xterm NO_COLOR=1 script -qec './mdriver t.rep' /dev/null >out
    has out yes
    lacks out $'\033\\[[0-9;]*m'
}

test_a_block_of_nearly_4_gib() {
    build mm.c
    printf '%s\n' 'a 0 2000000000' 'a 1 2000000000' 'f 0' 'a 2 1000000000' >big.rep
    run 0 ./mdriver --json --heap-limit 4G -c big.rep
    holds "$(json traces.0.heap_bytes) > 4000000000"
}

test_the_2017_formula_charges_for_huge_only_where_it_can_be_tested() {
    build allocators/mm-segregated.c FORMULA=2017 CACHE=build SANITIZE=
    run 0 ./mdriver -p -f lab/traces/sed.rep
    has out '^64-bit sizes: huge-'
    has out '^  64-bit sizes +-30\.0$'
    (
        ulimit -v 8000000
        run 0 ./mdriver -p -f lab/traces/sed.rep
        has out '^64-bit sizes: not tested, at no cost'
        lacks out ' -30\.0$'
        run 2 ./mdriver --huge
        has err 'your allocator is not at fault'
    )
}
