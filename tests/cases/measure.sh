# shellcheck shell=bash
# Timing, --cost, --latency, make profile, and what an allocator prints.
# shellcheck source=tests/measure_lib.sh
source "$ROOT/tests/measure_lib.sh"

counted() {
    run 0 "$@" --json --cost -c lab/traces/sed.rep
    echo "$(json traces.0.cost) $(json traces.0.cost_speed) $(json traces.0.work.mispredictions)"
}

test_cost_is_the_same_on_every_run_and_after_unrelated_changes() {
    local first
    cp "$ROOT/allocators/mm-segregated.c" a.c
    build a.c
    first=$(counted ./mdriver)
    lacks out 'Not all of the work'
    equal "$(counted env "PADDING=$(printf %5000s '')" ./mdriver)" "$first"

    { echo 'long spare[3] = {1}; void unused(void) { spare[1]++; }' && cat a.c; } >b.c
    build b.c
    equal "$(counted ./mdriver)" "$first"
}

test_cost_counts_each_kind_of_work() {
    build_with_prelude 'static volatile int word; static char from[40], to[40]; char *seen = to;' \
        'if (size == 7) { word = word + word; memcpy(to, from, size * 5); from[0]++; }'
    echo 'a 0 8' >idle.rep
    echo 'a 0 7' >busy.rep
    run 0 ./mdriver --json --cost -c idle.rep busy.rep
    equal "$(json traces.0.work.bytes_copied) $(json traces.1.work.bytes_copied)" "0 35"
    holds "$(json traces.1.work.loads) - $(json traces.0.work.loads) == 4"
    holds "$(json traces.1.work.stores) - $(json traces.0.work.stores) == 3"
    holds "$(json traces.1.cost) > $(json traces.0.cost)"
}

test_cost_and_profile_name_the_search_of_an_implicit_list() {
    build allocators/mm-implicit.c
    run 0 ./mdriver --cost -c lab/traces/ld.rep
    grep -A1 '^Costliest lines' out >costliest
    has costliest '% +mm-implicit\.c:[0-9]+ in .*(find_fit|fits|next_block|size_of)'
    has out 'cost of 1 trace is estimated'

    run 0 lab_make profile MM=lab/allocators/mm-implicit.c TRACE=lab/traces/ld.rep
    grep -A1 '^ time' out >hottest
    has hottest ' find_fit$'
    lacks out 'serve_all|mcount'
    has out 'call graph is in build/profile/call-graph.txt'
    has build/profile/call-graph.txt 'mm_malloc'
}

test_work_that_cannot_be_counted_earns_no_advantage() {
    build_with_prelude '' '__asm__ volatile("nop")'
    is_uncounted 'uses inline assembly'
    build_with_prelude '' 'if (memchr(mem_heap_lo(), 1, size / 987654)) return NULL'
    is_uncounted 'calls memchr'
    build_with_prelude '' '(void)R"(")"'
    is_uncounted 'uses a raw string'
}

test_latency_covers_each_kind_of_request() {
    build allocators/mm-naive.c
    printf '%s\n' 'a 0 8' 'a 1 8' 'r 0 99' 'a 2 8' 'f 1' 'f 0' >t.rep
    run 0 ./mdriver --json --latency t.rep
    local at=traces.0.latency
    equal "$(json $at.malloc.count) $(json $at.realloc.count) $(json $at.free.count)" "3 1 2"
    equal "$(json $at.realloc.worst_line)" 3
    holds "0 <= $(json $at.malloc.median_ns) && $(json $at.malloc.median_ns) <= $(json $at.malloc.p99_ns)"
    holds "$(json $at.malloc.p99_ns) <= $(json $at.malloc.worst_ns)"
}

test_one_trace_shows_all_that_is_printed_under_its_request() {
    build_with_prelude '#include <unistd.h>' \
        'for (size_t i = 0; i < size; i++) printf("byte %zu\n", i); if (size == 2) dprintf(2, "end")'
    printf '%s\n' 'a 0 2' 'f 0' 'a 1 20000' >t.rep
    for option in -c -f; do
        run 0 ./mdriver --json "$option" t.rep
        json traces.0.output >printed
        equal "$(head -n 6 printed | xargs)" \
            '[line 1: malloc(2)] byte 0 byte 1 end [line 3: malloc(20000)] byte 0'
        equal "$(grep -c '^byte' printed)" 20002
    done
}

test_grading_folds_repeated_lines_and_cuts_at_line_ends() {
    build_with_prelude '' \
        'for (size_t i = 0; i < size; i++) size == 500 ? puts("same") : printf("byte %zu.\n", i)'
    printf '%s\n' 'a 0 500' 'a 1 2000' >t.rep
    run 0 ./mdriver --json -p t.rep
    json traces.0.output >printed
    equal "$(head -n 3 printed | xargs)" 'same [that line 499 more times] byte 0.'
    equal "$(grep -vE '^(byte [0-9]+\.)?$' printed | sed -n '3,$s/[0-9]\+/N/p')" '[N bytes left out]'
    has printed '^byte 1999\.$'
    holds "$(wc -c <printed) < 2100"
}

test_the_timing_estimate_on_known_samples() {
    run 0 "$PROGRAMS/estimate"
}

test_the_environment_cannot_tune_the_c_library() {
    build_with_prelude '' 'printf("%d\n", getenv("MALLOC_PERTURB_") || getenv("GLIBC_TUNABLES") ||
        getenv("LD_PRELOAD") || !getenv("KEPT"))'
    echo 'a 0 8' >t.rep
    MALLOC_PERTURB_=1 GLIBC_TUNABLES=glibc.malloc.tcache_count=0 LD_PRELOAD=libm.so.6 KEPT=1 \
        ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 \
        run 0 ./mdriver --json t.rep
    equal "$(json traces.0.output | sed -n 2p)" 0
    equal "$(json libc)" "$(getconf GNU_LIBC_VERSION)"
}

test_a_failure_does_not_wait_for_slow_traces_unless_all_are_asked_for() {
    build_with_prelude '#include <time.h>' 'if (size == 77) return NULL;
        if (size == 99) for (clock_t end = clock() + CLOCKS_PER_SEC / 6; clock() < end;)'
    printf '%s\n' 'a 0 99' 'f 0' | tee slow-{1..20}.rep >/dev/null
    echo 'a 0 77' >the-last.rep
    run 1 ./mdriver ./*-*.rep
    has out '^Failed: the-last.rep '
    has out '[0-9]+ were not finished'
    run 1 ./mdriver --json -c slow-[1-6].rep the-last.rep
    equal "$(json traces.5.valid)" true
}
