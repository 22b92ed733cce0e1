# shellcheck shell=bash
# mdriver's options, reports and scores.
# shellcheck source=tests/driver_lib.sh
source "$ROOT/tests/driver_lib.sh"

test_the_default_suite_from_another_folder() {
    build mm.c
    mkdir elsewhere
    (cd elsewhere && ../mdriver) >out
    has out '^perl\.rep +yes +both'
    has out '^Perf index = [0-9]+ \(util\) \+ [0-9]+ \(thru\) = [0-9]+/100$'
    lacks out $'\033'
}

test_utilization_is_peak_payload_over_the_heap() {
    build_faulty
    run 0 ./mdriver --json t.rep
    # 24 + 400 + 77 at the peak; five blocks of 32, 208, 80, 400 and 16, with a header of 16 each.
    equal "$(json traces.0.peak_bytes) $(json traces.0.heap_bytes)" "501 816"
    equal "$(json traces.0.utilization) $(json utilization) $(json traces.0.ops)" "0.613971 0.613971 8"
    holds "$(json traces.0.kops) > 0 && $(json traces.0.libc_kops) > 0"
    holds "($(json speed) * $(json traces.0.libc_kops) / $(json traces.0.kops) - 1)^2 < 1e-8"
    holds "$(json traces.0.passes) >= 10"
}

test_weights() {
    build_faulty
    local weight
    for weight in 0 1 2 3; do
        printf '%s\n' "$weight" 1 1 0 "a 0 $((16 << weight))" >"w$weight.rep"
    done
    run 0 ./mdriver --json w0.rep w1.rep w2.rep w3.rep
    equal "$(json utilization)" 0.733333 # (32/48 + 64/80) / 2
    run 0 ./mdriver --json w0.rep w3.rep
    equal "$(json utilization)" 0.694444 # neither has the weight, so both count
    holds "($(json speed) * $(json traces.1.libc_kops) / $(json traces.1.kops) - 1)^2 < 1e-8"
}

test_no_speed_points_at_low_utilization() {
    build allocators/mm-naive.c
    run 0 ./mdriver --json "$ROOT/traces/bash.rep"
    equal "$(json speed_points) $(json valid)" "0 true"
}

test_choosing_traces() {
    build_faulty
    mkdir 'my traces'
    cp t.rep 'my traces/b c.rep'
    cp ok.rep 'my traces/a.rep'
    echo junk | tee 'my traces/notes.txt' >'my traces/._a.rep'
    run 0 ./mdriver --json -t 'my traces' -f t.rep ok.rep
    equal "$(json traces) $(json traces.0.name) $(json traces.1.name)" "4 a.rep b c.rep"
    run 0 ./mdriver -c t.rep
    has out '^1 of 1 trace passed'
    lacks out 'Perf index|Kops'
}

test_a_trace_too_big_for_the_heap_is_skipped() {
    build_faulty
    echo 'a 0 72057594037927936' >giant.rep
    run 0 ./mdriver giant.rep t.rep
    has out '^giant.rep: skipped.*64.0 PiB'
    has out '^Perf index'
    run 2 ./mdriver -A giant.rep
    lacks out scores
}

test_bad_usage_and_bad_traces_are_not_the_allocators_fault() {
    build_faulty
    local arguments
    for arguments in --nonsense '-d 3' '-s soon' '--heap-limit 5G' '--heap-limit 1Q' '-v x' \
        missing.rep '-t missing' '-t lab/src' '-p -c t.rep' '-A --json' '--map=0' '--html t.rep'; do
        # shellcheck disable=SC2086
        run 2 ./mdriver $arguments
        has err '^mdriver: '
        lacks out .
    done
    printf 'a 0 8\nf 1\n' >bad.rep
    run 2 ./mdriver -A bad.rep
    has err 'bad.rep:2'
    lacks out .
    run 2 ./mdriver -g
    has err 'add EDITION=2002 to your make command'
    ./mdriver t.rep >/dev/full 2>err && fail "a lost report went unnoticed"
    has err 'cannot write'
}

test_detail_and_libc() {
    build_faulty
    run 0 ./mdriver -V -l t.rep
    has out 'peak +heap'
    has out '^t.rep +8 +n/a +[0-9]+$'
    run 0 ./mdriver -v 0 t.rep
    lacks out 't\.rep'
    has out '^Perf index'
}

test_output_and_names_stay_text() {
    build_faulty
    cp t.rep $'q"\033[2J\xff\n.rep'
    FAULT=chatty run 0 ./mdriver --json q*.rep
    equal "$(json traces.0.output | head -n 2)" $'[line 1: malloc(24)]\nmalloc(24)'
    FAULT=chatty run 0 ./mdriver q*.rep
    has out '^q"\\x1b\[2J\\xff\\x0a\.rep +yes'
    has out '^  \| malloc\(200\)'
}

test_the_grade_and_autolabs_line() {
    build allocators/mm-segregated.c
    run 0 ./mdriver -p --json "$ROOT/traces/git.rep"
    holds "$(json traces.0.passes) >= 10"
    holds "($(json grade) - 30 - 0.7 * $(json index))^2 < 0.01"

    build_faulty
    FAULT='exit' run 0 ./mdriver -A t.rep ok.rep
    has out '^Checkpoint score = 0/100'
    tail -n 1 out >last
    has out '^  traces passed +10.0 / 20'
    has out "^Grade = $(printf %.1f "$(json 'scores.Autograded Score' last)")/100"
    equal "$(json scoreboard last)" 3
}

test_a_debug_build_is_never_scored() {
    with_extra debug.c '#include "contracts.h"
        __attribute__((constructor)) static void early(void) { REQUIRES(getenv("FINE")); }'
    write_traces
    build debug.c
    run 0 ./mdriver t.rep
    build debug.c DEBUG=1
    run 1 ./mdriver t.rep
    FINE=1 run 0 ./mdriver t.rep
    lacks out 'Perf index'
    run 2 ./mdriver -p t.rep
}

test_contract_probes() {
    write_traces
    verdicts() {
        for i in 0 1 2 3 4 5; do json "contract.$i.ok"; done | xargs
    }
    build tests/allocators/careless.c
    run 0 ./mdriver --json t.rep
    equal "$(json contract.0.name) $(verdicts)" "calloc-zeroes false false false false false false"
    run 0 ./mdriver t.rep
    has out '^Contract \(calloc-zeroes\): calloc\(1, 12\) returned a block that is not all zero'

    local allocator
    for allocator in mm.c allocators/mm-{naive,implicit,explicit,segregated}.c; do
        build "$allocator"
        run 0 ./mdriver --json t.rep
        equal "$allocator $(verdicts) $(json rules)" "$allocator true true true true true true 0"
    done
}

# The word must survive mem_sbrk, even where one of its bytes is the same as the canary's.
test_a_write_ahead_of_the_break_stands_if_the_heap_grows_over_it() {
    cat >ahead.c <<'END'
#include "memlib.h"
#include "mm.h"
int mm_init(void) { return 0; }
void mm_free(void *block) { (void)block; }
void *mm_realloc(void *block, size_t size) { (void)size; return block; }
void *mm_malloc(size_t size)
{
    char *block = (char *)mem_heap_hi() + 1;
    volatile unsigned *footer = (unsigned *)(block + size);
    *footer = 0x1A5A5;
    mem_sbrk(size + (size == 24 ? 0 : 8));
    return footer[0] == 0x1A5A5 && (size == 24 || footer[1] == 0) ? block : NULL;
}
END
    build ahead.c
    seq -f 'a %g 100000' 0 50 >grows.rep
    run 0 ./mdriver -f grows.rep
    echo 'a 0 24' >short.rep
    run 1 ./mdriver --json -f short.rep
    equal "$(json traces.0.error.kind)" write-outside-heap
}
