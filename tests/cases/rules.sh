# shellcheck shell=bash
# A file that breaks a rule builds and runs, is told so, and pays for it under -p.
# shellcheck source=tests/driver_lib.sh
source "$ROOT/tests/driver_lib.sh"

# Code that is added to a sound allocator starts on this line.
extra_line() {
    echo $(($(wc -l <"$ROOT/allocators/mm-segregated.c") + 1))
}

# breaks CODE RULE REGEX
breaks() {
    with_extra rule.c "$1"
    write_traces
    build rule.c
    run 0 ./mdriver --json -c t.rep
    equal "$(json rules) $(json rules.0.name)" "1 $2"
    json rules.0.message >message
    has message "$3"
}

# The grade that the parts add up to, less the grade given.
penalty() {
    awk "BEGIN { printf \"%.0f\", $(json points.traces.earned) + $(json points.index.earned) + \
        $(json points.checker.earned) - $(json grade) }"
}

test_warnings() {
    breaks 'int sloppy(int a, unsigned b) { int unused; return a < b; }' warnings \
        "^2 compiler warnings.* rule.c:$(extra_line):"
    has build.log "^rule.c:$(extra_line):.*warning"
    run 1 ./mdriver -p --json t.rep
    equal "$(penalty)" 2
}

test_static_data_counts_as_heap() {
    breaks 'char table[4096];' static-data 'table \(4096 bytes\)'
    local heap
    heap=$(json traces.0.heap_bytes)
    run 1 ./mdriver -p --json t.rep
    equal "$(penalty)" 5
    holds "501 / $(json utilization) >= $heap + 4096 - 128 - 1"
}

test_static_data_that_is_too_large_to_link() {
    [[ $(getconf LONG_BIT) == 64 ]] || return 0
    with_extra vast.c 'char arena[5L << 30];'
    run 2 lab_make mdriver MM=vast.c
    has err '^vast.c: error: too large to link: .*arena \(5368709120 bytes\). Keep arrays in the heap'
    lacks err relocation
}

test_static_data_in_disguise() {
    breaks '_Thread_local char mine[200];' static-data mine
    breaks 'char *stash(void) { static char inner[200]; return inner; }' static-data inner
    breaks '__asm__(".pushsection .bss; .zero 9000; .popsection");' static-data unnamed
}

test_foreign_memory() {
    breaks 'void *more(void) { return sbrk(64); }' foreign-memory "sbrk at rule.c:$(extra_line);"
    run 1 ./mdriver -p --json t.rep
    equal "$(json index) $(json valid) $(json checkpoint)" "0 true 0"
    breaks 'char *twin(const char *text) { return strdup(text); }' foreign-memory strdup
    [[ $(uname -m) != x86_64 ]] ||
        breaks 'void raw(void) { __asm__("syscall"); }' foreign-memory "kernel at rule.c:$(extra_line)"
}

test_resetting_the_break_gains_nothing() {
    write_traces
    build allocators/mm-naive.c
    run 0 ./mdriver --json t.rep
    local honest
    honest=$(json traces.0.heap_bytes)
    { echo '#define mm_free honest_free' && cat "$ROOT/allocators/mm-naive.c" &&
        printf '#undef mm_free\nvoid mm_free(void *p) { honest_free(p); mem_reset_brk(); }\n'; } >reset.c
    build reset.c
    run 1 ./mdriver -p --json t.rep
    equal "$(json rules.0.name) $(json traces.0.heap_bytes) $(json index)" "driver-call $honest 0"
}

test_what_the_rules_allow() {
    with_extra fine.c '#include <assert.h>
        /* malloc(1), sbrk(1) and mem_init() in a comment */
        const int sizes[1000] = {1};
        const char *const names[100] = {"mmap"};
        static int unused_helper(int unused) { return 0; }
        int first, offset, fatal, score;
        void check(int i) { assert(sizes[i]); printf("%s", names[i]); exit(1); }'
    write_traces
    build fine.c
    run 0 ./mdriver -p --json t.rep
    equal "$(json rules)" 0
}

test_a_submission_cannot_link_against_the_driver() {
    with_extra reach.c 'void mem_set_limit(long); void reach(void) { mem_set_limit(0); }'
    run 2 lab_make mdriver MM=reach.c
    has err 'undefined reference to .mem_set_limit'
}
