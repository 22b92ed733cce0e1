# shellcheck shell=bash
# Every way for an allocator to be wrong, or to die, is that trace's failure and nothing worse.
# shellcheck source=tests/driver_lib.sh
source "$ROOT/tests/driver_lib.sh"

test_wrong_results() {
    build_faulty
    run 0 ./mdriver t.rep
    fails misaligned misaligned 3 'malloc\(77\) .* not aligned to 8'
    fails outside outside-heap 3 'does not lie within the heap'
    fails too-short outside-heap 3 'does not lie within the heap'
    fails overlap overlap 3 'overlaps block 0 .*line 1'
    fails null null-returned 3 'although memory was available'
    fails realloc-zero realloc-zero 6 'realloc\(block 2, 0\)'
    fails short-copy realloc-lost-data 4 'block 1'
    fails payload payload-changed 5 'byte 3 of block 0' 3
}

test_damage_to_a_block_that_is_never_freed() {
    build_faulty
    printf '%s\n' 'a 0 24' 'a 1 77' 'a 2 8' 'f 2' >t.rep
    fails payload payload-changed 4 'byte 3 of block 0' 2
    FAULT=payload run 1 ./mdriver -D --json -c t.rep
    equal "$(json traces.0.error.line)" 2
    FAULT=payload run 0 ./mdriver -d 0 -c t.rep
}

test_writes_outside_the_heap() {
    build_faulty
    fails past-break write-outside-heap 3 ' 1 byte past'
    fails beyond-writable write-outside-heap 3 'outside the heap'
    fails below-heap write-outside-heap 3 'heap-0x1'
    fails far-past-break write-outside-heap 8 'or an earlier call wrote outside'
    FAULT=read-past-break run 0 ./mdriver t.rep
}

test_deaths() {
    build_faulty
    fails null-store crash 3 'SIGSEGV.* NULL'
    fails abort crash 3 SIGABRT
    fails sigkill crash 3 SIGKILL
    fails sigterm crash 3 SIGTERM
    fails recursion stack-overflow 3 stack
    fails exit exit 3 'status 0'
    fails _exit exit 3 'status 0'
    fails free-null crash 7 'free\(NULL\)'
}

test_failures_before_the_first_request() {
    build_faulty
    FAULT=init-fails run 1 ./mdriver t.rep
    has out '^t.rep: mm_init reported failure'
    FAULT=constructor-crashes run 1 ./mdriver t.rep
    has out '^t.rep: a constructor crashed'
    FAULT=constructor-exits run 1 ./mdriver t.rep
    has out '^  \| Perf index = 60'
    has out '^Perf index = 0 '
    lacks out '^Perf index = 60'
    FAULT=constructor-exits run 0 ./mdriver -h
    has out '^Usage'
}

test_running_out_of_heap() {
    build_faulty
    FAULT=greedy run 1 ./mdriver --json --heap-limit 2M t.rep
    equal "$(json traces.0.error.kind) $(json traces.0.error.line)" "out-of-memory 2"
    FAULT=greedy run 0 ./mdriver --heap-limit 4G -c t.rep
}

test_hangs_and_a_slow_allocator_after_one() {
    build_faulty
    cp t.rep again.rep
    FAULT=loop run 1 on_one_core ./mdriver --json t.rep again.rep ok.rep
    equal "$(json traces.0.error.kind) $(json traces.0.error.line)" "hang 3"
    has <(json traces.0.error.message) 'after [01]\.[0-9]+ s'
    has <(json traces.1.error.message) 'after 0\.[0-3][0-9]* s'
    equal "$(json traces.2.valid)" true
}

test_the_limit_on_the_whole_run() {
    build_faulty
    # This limit is on the wall, so it leaves a stalled machine time to reach line 3.
    FAULT=print-forever run 1 ./mdriver --json -s 3 t.rep
    equal "$(json traces.0.error.kind) $(json traces.0.error.line)" "timeout 3"
    has <(json traces.0.output) 'that line [0-9]+ more times'
    holds "$(wc -c <out) < 10000"
    FAULT=print-forever run 1 ./mdriver -s 0.3 t.rep
    lacks out $'\033'
    # Checked in 0.4 s, and then there is no time to measure it.
    FAULT=slow run 1 ./mdriver --json -s 0.5 ok.rep
    equal "$(json traces.0.error.kind) $(json index)" "timeout 0"
}

test_behaving_differently_after_a_second_mm_init() {
    build_faulty
    FAULT=stops-when-timed run 0 ./mdriver -c t.rep
    FAULT=stops-when-timed run 1 ./mdriver --json t.rep
    has <(json traces.0.error.message) 'after a second mm_init'
    fails no-copy-when-timed realloc-lost-data 4 'after a second mm_init'
    fails stashes-when-timed write-outside-heap 8 'after a second mm_init'
    FAULT=wasteful-when-timed run 0 ./mdriver --json t.rep
    holds "$(json traces.0.heap_bytes) > 4000000"
}

test_a_broken_checker_costs_only_its_own_points() {
    build_faulty
    local fault
    for fault in checker-exits checker-crashes; do
        FAULT=$fault run 1 ./mdriver -p --json t.rep
        equal "$(json traces.0.valid) $(json traces.0.error.kind)" "false checker"
        equal "$(json points.traces.earned) $(json checker.caught)" "20 0"
        holds "$(json index) > 0"
    done
    FAULT=checker-prints run 0 ./mdriver t.rep
    has out 'checking from line 0'
    FAULT=checker-exits run 0 ./mdriver -d 0 t.rep
}

test_the_checker_is_called_at_spaced_points_and_thinned_when_slow() {
    build_faulty
    seq 0 999 | sed 's/.*/a & 8/' >long.rep
    calls() {
        FAULT=$1 run 0 ./mdriver --json "${@:2}" -c long.rep
        json traces.0.output | tr -cd . | wc -c
    }
    equal "$(calls checker-counts -D)" 1000
    holds "$(calls checker-counts) >= 12 && $(calls checker-counts) <= 14"
    equal "$(calls checker-slow)" 2
}

test_ctrl_c_leaves_no_process() {
    build_faulty
    local driver worker=
    FAULT=loop env --default-signal=INT ./mdriver t.rep >out &
    driver=$!
    until [[ $worker ]]; do
        read -r worker _ <"/proc/$driver/task/$driver/children" || sleep 0.05
    done
    kill -INT "$driver"
    wait "$driver" && fail "the driver survived"
    for _ in {1..100}; do
        grep -qs '^State:.[^Z]' "/proc/$worker/status" || return 0
        sleep 0.05
    done
    fail "the worker is still running"
}
