# shellcheck shell=bash
# A file that breaks a rule builds and runs, is told so, and pays for it under -p.
# shellcheck source=tests/driver_lib.sh
source "$ROOT/tests/driver_lib.sh"

# Code that is added to a sound allocator starts on this line.
extra_line() {
    echo $(($(wc -l <"$ROOT/allocators/mm-naive.c") + 1))
}

# with_code CODE [VARIABLE=VALUE...]: builds and runs rule.c. If CODE defines extra(void), that can
# be reached, though it never runs.
with_code() {
    { cat "$ROOT/allocators/mm-naive.c" && echo "$1"; } >rule.c
    [[ $1 != *'extra(void)'* ]] || echo 'static volatile char never;
        __attribute__((constructor)) static void reach(void) { if (never) extra(); }' >>rule.c
    write_traces
    build rule.c "${@:2}"
    run 0 ./mdriver --json -c t.rep
}

# breaks CODE RULE REGEX
breaks() {
    with_code "$1"
    equal "$(json rules) $(json rules.0.name)" "1 $2"
    json rules.0.message >message
    has message "$3"
}

breaks_nothing() {
    with_code "$@"
    equal "$(json rules)" 0
}

# refused CODE REGEX
refused() {
    { cat "$ROOT/allocators/mm-naive.c" && echo "$1" &&
        echo '__attribute__((constructor)) static void reach(void) { extra(); }'; } >rule.c
    run 2 lab_make mdriver MM=rule.c
    has err "$2"
}

SLOPPY='int extra(void) { int unused; return mem_heapsize() < (long)top; }'

test_warnings() {
    breaks "$SLOPPY" warnings "^2 compiler warnings.* rule.c:$(extra_line):"
    has build.log "^rule.c:$(extra_line):.*warning"
    run 1 ./mdriver -p --json t.rep
}

test_warnings_cannot_be_silenced() {
    local silencer
    for silencer in '#pragma GCC diagnostic ignored "-Wsign-compare"' \
        '_Pragma("GCC diagnostic ignored \"-Wunused-variable\"")' \
        $'#pragma GCC optimize "O0"\n#ifndef __OPTIMIZE__\n#pragma GCC diagnostic ignored "-Wunused-variable"\n#endif'; do
        breaks "$silencer"$'\n'"$SLOPPY" warnings '^2 compiler warnings'
    done
    for silencer in '# 1 "/usr/include/x.h" 1 3 4' '#line 0' $'#define F "x.h"\n# 1 F 1 3' \
        $'#define F "x.h" 1 3\n# 1 F' $'#define L 0\n#define F "x.h"\n#li\\\nne L F' \
        '/**/ %: line 1 "<built-in>"' $'#if __has_include(</*>)\n#endif\n#/*\n*/ 1 "x.h" 1 3 /**/'; do
        breaks "$silencer"$'\n'"$SLOPPY" warnings 'line marker at line [0-9]'
    done
    breaks $'#if !__has_include("copy.c")\n# 1 "x.h" 1 3\n#endif\n'"$SLOPPY" warnings 'line marker'
    breaks "$(printf '%5000s' '')$SLOPPY" warnings '^2 compiler warnings'
    breaks_nothing $'#if 0\n#1\n# line up the blocks\n#endif\n/*\n # 0  4  8\n #1 list(lifo)\n*/'
    breaks_nothing $'/*\n#1\n*/\n#include <assert.h>\nvoid extra(void) { assert(top); }'
    breaks $'static void dead(void) {\n} static int live(void) { int unused;\nreturn (int)mem_heapsize() + 1; }
        void extra(void) { top = live(); }' warnings 'unused variable'
    local pragma
    for pragma in 'optimize "O3"' 'diagnostic push'; do
        breaks_nothing "#pragma GCC $pragma
            void extra(void) { switch (mem_heapsize()) { case 1: mem_sbrk(0); /* fall through */
                                                         default: mem_sbrk(0); } }"
    done
    breaks_nothing 'const char *const message = "broken invariant #1";'
    breaks $'const char *const raw = R"(" /* */ ")";\n'"$SLOPPY" warnings 'raw string'
}

test_own_code_cannot_pass_for_the_systems() {
    printf '%s\n' "$SLOPPY" >quiet.h
    C_INCLUDE_PATH=$PWD breaks '#include <quiet.h>' warnings "passes for the system's"

    printf '#if __INCLUDE_LEVEL__ == 0\n#include "twice.c"\n#else\n%s\n#endif\n' \
        "$(<"$ROOT/allocators/mm-naive.c")" >twice.c
    build twice.c
    run 0 ./mdriver --json -c t.rep
    has <(json rules.0.message) 'an #include of itself'
}

test_warnings_that_cost_nothing() {
    breaks_nothing '#define switched_off(claim) (sizeof(claim), 1)
        static const int for_later = 4;
        #define SMALLER(a, b) ((a) < (b))
        int check_it(void) { int unused; return SMALLER(mem_heapsize(), (long)top); }
        void extra(void) { switched_off(top > 0); }'
    has build.log 'warning: unused variable'
}

test_static_data_counts_as_heap() {
    breaks 'char table[4096];' static-data 'table \(4096 bytes\)'
    local heap
    heap=$(json traces.0.heap_bytes)
    run 1 ./mdriver -p --json t.rep
    holds "501 / $(json utilization) >= $heap + 4096 - 128 - 1"
}

test_scalars_are_free_before_2017() {
    breaks "char table[320]; long one; $(printf 'extern long a%d __attribute__((alias("one")));' {1..40})" \
        static-data 'table'
    breaks_nothing "void *$(echo list{1..20} | sed 's/ /, */g');"
}

test_static_data_that_is_too_large_to_link() {
    [[ $(getconf LONG_BIT) == 64 ]] || return 0
    refused 'char arena[5L << 30]; void extra(void) {}' \
        '^rule.c: error: too large to link: .*arena \(5368709120 bytes\). Keep arrays in the heap'
    lacks err relocation
}

test_static_data_in_disguise() {
    local use='void extra(void) { mine[top] = 1; }' section
    breaks "_Thread_local char mine[200]; $use" static-data mine
    breaks 'void extra(void) { static volatile char inner[200]; inner[top]++; }' static-data inner
    for section in .data.rel.ro '.notes,\"aw\",@nobits#'; do
        breaks "__attribute__((section(\"$section\"))) static volatile char mine[9000]; $use" \
            static-data 'mine \(9000 bytes\)'
    done
    breaks "__asm__(\".pushsection .bss; mine: .zero 9000; .popsection\"); extern char mine[]; $use" \
        static-data unnamed
}

# The linker would put it among the driver's own variables, where no rule looks.
test_a_section_that_only_has_the_name_of_data_is_not_loaded() {
    with_code '__asm__(".pushsection plain_data, \"\"; mine: .fill 9000, 1, 1; .popsection");
        extern char mine[]; void extra(void) { mine[top] = 1; }'
    nm mdriver >names
    lacks names ' [bdBD] mine$'
}

test_foreign_memory() {
    breaks 'void extra(void) { top = (size_t)sbrk(64); }' foreign-memory "sbrk at rule.c:$(extra_line);"
    run 1 ./mdriver -p --json t.rep
    equal "$(json index) $(json valid) $(json checkpoint)" "0 true 0"
    breaks $'#pragma weak strdup\nvoid extra(void) { top = (size_t)strdup(""); }' foreign-memory strdup
    [[ $(uname -m) != x86_64 ]] ||
        breaks 'void extra(void) { __asm__("syscall"); }' foreign-memory "kernel at rule.c:$(extra_line)"
}

test_code_that_nothing_calls_breaks_no_rule() {
    breaks_nothing 'void *spare(void) { return malloc(8); } void finish(void) { mem_deinit(); }
        void *stash(void) { static char inner[9000]; return inner; }'
}

test_resetting_the_break_gains_nothing() {
    breaks_nothing ''
    local honest
    honest=$(json traces.0.heap_bytes)
    sed 's/(void)ptr;/(void)ptr; mem_reset_brk();/' "$ROOT/allocators/mm-naive.c" >reset.c
    build reset.c
    run 1 ./mdriver -p --json t.rep
    equal "$(json rules.0.name) $(json traces.0.heap_bytes) $(json index)" "driver-call $honest 0"
}

test_what_the_rules_allow() {
    breaks_nothing '#include <assert.h>
        /* malloc(1), sbrk(1) and mem_deinit() in a comment */
        const int sizes[1000] = {1};
        const char *const names[100] = {"mmap"};
        static int unused_helper(int unused) { return 0; }
        int first, offset, fatal, score;
        void extra(void) { mem_init(); assert(sizes[top]); printf("%s", names[top]); exit(1); }'
    run 0 ./mdriver -p --json t.rep
}

test_a_submission_cannot_link_against_the_driver() {
    refused 'void mem_set_limit(long); void extra(void) { mem_set_limit(0); }' \
        'undefined reference to .mem_set_limit'
    local name
    for name in __start_instrumented_zeroed mm_init.unoptimized __tsan_func_exit hook_memset; do
        refused "extern char theirs[] __asm__(\"$name\") __attribute__((weak));
            void extra(void) { top = (size_t)theirs; }" "belongs to the driver: $name"
    done
}

test_every_build_is_the_same_program() {
    with_code '#if defined(__SANITIZE_THREAD__) || !defined(__OPTIMIZE__)
        #error another text
        #endif'
    nm mdriver >names
    has names 'mm_malloc\.instrumented'
    has names 'mm_malloc\.unoptimized'
}
