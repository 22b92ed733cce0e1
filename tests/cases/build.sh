# shellcheck shell=bash
# What make builds, when it builds again, and what it says when it cannot.
# shellcheck source=tests/driver_lib.sh
source "$ROOT/tests/driver_lib.sh"

# starter_with CODE: the starter, with CODE after it, as mm.c.
starter_with() {
    { cat "$ROOT/allocators/mm-naive.c" && echo "$1"; } >mm.c
    write_traces
}

# wrap_program NAME CODE: bin/NAME, which runs that shell code and then the real program.
wrap_program() {
    mkdir bin
    printf '#!/bin/sh\n%s\nexec %s "$@"\n' "$2" "$(command -v "$1")" >"bin/$1"
    chmod +x "bin/$1"
}

test_a_file_of_the_2015_edition_however_it_was_saved() {
    write_traces
    local name="it's \$mine, #1.c"
    { printf '\xef\xbb\xbf/* caf\xe9 */\n' && cat "$ROOT/tests/allocators/editions/2015.c"; } |
        sed 's/$/\r/' >"$name"
    build "$name"
    run 0 ./mdriver --json t.rep
    equal "$(json allocator) $(json rules)" "$name 0"
}

test_utf16_gets_one_line() {
    local encoding
    for encoding in UTF-16 UTF-16BE; do
        iconv -t "$encoding" "$ROOT/allocators/mm-naive.c" >mm.c
        run 2 lab_make mdriver
        has err '^mm.c: error: .*UTF-16; save .* as UTF-8'
        holds "$(wc -c <err) < 400"
    done
}

test_inline_functions_link_in_either_dialect() {
    local keywords
    for keywords in inline 'extern inline' '/* extern inline */ inline'; do
        starter_with "$keywords int depth(int n) { return n < 2 ? n : depth(n - 1) + depth(n - 2); }
            __attribute__((constructor)) void start(void) { top = depth((int)top); }"
        build mm.c
        run 0 ./mdriver --json -c t.rep
        equal "$(json rules)" 0
    done
}

test_what_old_compilers_only_warned_of() {
    starter_with 'int old(int x) { if (x) return; return 1; } void older(void) { return old(0); }
        oldest(char *text) { long *word = text; int number = text; return later(number + *word); }
        int later(long x) { return x; }'
    build mm.c
    run 0 ./mdriver -c t.rep
}

test_headers_and_sources_beside_the_file_are_used() {
    mkdir old
    write_traces
    cp "$ROOT/tests/allocators/editions/2015.c" old/mm.c
    echo '#include "steps.h"' >old/mm.h
    echo 'void *take(int bytes);' >old/steps.h
    echo 'void *mem_sbrk(int); void *take(int bytes) { return mem_sbrk(bytes); }' >old/steps.c
    echo '#error a driver of its own' >old/memlib.c
    echo '#include <stddef.h>' >old/memlib.h
    sed -i 's/mem_sbrk/take/; s/^void mm_checkheap/void *mm_calloc(size_t n, size_t size);\n&/' old/mm.c
    build old/mm.c EDITION=2015
    run 0 ./mdriver -c t.rep

    # A supporting source is part of the allocator, for the rules and for rebuilding.
    echo 'char table[999]; void *mem_sbrk(int);
        void *take(int bytes) { return mem_sbrk(bytes + table[bytes % 9]); }' >old/steps.c
    build old/mm.c EDITION=2015
    run 0 ./mdriver --json -c t.rep
    equal "$(json rules.0.name)" static-data
}

test_make_rebuilds_what_changed_and_only_that() {
    local before
    starter_with '#include "mine.h"'
    echo '#define MINE 1' >mine.h
    build mm.c
    before=$(stat -c %y mdriver)
    touch mm.c mine.h
    build mm.c
    equal "$(stat -c %y mdriver)" "$before"

    echo '#error changed' >mine.h
    touch -d 2001-01-01 mine.h
    run 2 lab_make mdriver
    [[ ! -e mdriver ]] || fail "the old driver was left behind"
}

test_make_rebuilds_for_another_fit() {
    local fit heaps=()
    for fit in first best; do
        build allocators/mm-explicit.c FIT=$fit
        run 0 ./mdriver --json -c "$ROOT/traces/sed.rep"
        heaps+=("$(json traces.0.heap_bytes)")
    done
    holds "${heaps[0]} != ${heaps[1]}"
}

test_a_stale_driver_says_so() {
    starter_with '#include "mine.h"'
    touch mine.h
    build mm.c
    run 0 ./mdriver -c t.rep
    lacks err 'has changed'
    echo '/* mended */' >mine.h
    mkdir elsewhere
    (cd elsewhere && run 0 ../mdriver -c ../t.rep && has err 'mine.h has changed .* Run make')
}

test_a_build_that_is_killed_while_it_links() {
    starter_with ''
    # shellcheck disable=SC2016 # for the script
    wrap_program ld 'case "$*" in *mdriver*) while [ "$1" != -o ]; do shift; done
        echo half >"$2"; kill -9 0;; esac'
    build mm.c
    echo '/* changed */' >>mm.c
    ! COMPILER_PATH=$PWD/bin setsid -w make -s -f lab/Makefile CACHE=lab/build mdriver ||
        fail "the link was not killed"
    [[ ! -e mdriver ]] || fail "a killed build left a driver"
    build mm.c
    run 0 ./mdriver -c t.rep
}

test_two_builds_at_once() {
    starter_with ''
    ln -s "$ROOT" lab
    local pids=() pid
    for _ in 1 2 3; do
        lab_make mdriver &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid" || fail "one of the builds failed"; done
    run 0 ./mdriver -c t.rep
}

# Before 4.3, make runs a simple command without a shell, where there is no program named command.
test_the_makefiles_suit_make_4_2() {
    # shellcheck disable=SC2016 # make's syntax
    run 1 grep -rE '\$\(shell command [^;]*$' "$ROOT/Makefile" "$ROOT/mk"
}

test_cflags_reach_the_file_and_are_marked() {
    starter_with '_Static_assert(WANTED == 3, "");'
    build mm.c CFLAGS='-DWANTED=3 -Wconversion'
    run 0 ./mdriver -c t.rep
    has out 'not the build that is graded.* -DWANTED=3 -Wconversion$'
    run 2 lab_make mdriver CFLAGS=-DWANTED=4

    run 2 lab_make mdriver CFLAGS='-g -fsanitize=address,undefined'
    equal "$(wc -l <err)" 1
    has err 'Use ./mdriver -D'
}

test_the_undefined_behaviour_sanitizer_works() {
    starter_with '__attribute__((constructor)) void start(void) { volatile int n = INT32_MAX; n++; }'
    build mm.c CFLAGS=-fsanitize=undefined
    run 0 ./mdriver -c t.rep
    has out 'runtime error: signed integer overflow'
    lacks out 'Rule broken'
}

test_make_debug_stops_at_a_trace_line_and_shows_the_heap() {
    command -v gdb >/dev/null || return 0
    starter_with ''
    run 0 lab_make debug
    ASAN_OPTIONS=detect_leaks=0 run 0 gdb -q -nx -batch -ex 'break mm_malloc if trace_line == 3' \
        -ex run -ex 'print MAX_STEP' -ex 'call show_heap()' --args ./mdriver -c t.rep
    has out 'mm_malloc \(size=77\)'
    has out ' = 1073741824$'
    has out '0020 000000d0 [0-9a-f]{8}$'
    has out '\[block 1: 200 bytes, from line 2\]'
    run 2 ./mdriver -p t.rep
}

test_valgrind_runs_the_driver_and_says_what_to_use() {
    command -v valgrind >/dev/null && [[ -z ${SANITIZE:-} ]] || return 0
    starter_with ''
    build mm.c
    run 0 valgrind -q ./mdriver -c t.rep
    equal "$(wc -l <err)" 1
    has err 'Use ./mdriver -D'
}

test_a_second_driver_leaves_the_first_alone() {
    starter_with ''
    build mm.c
    cp mdriver first
    run 0 lab_make build/other/mdriver MM=lab/tests/allocators/editions/2015.c
    run 0 build/other/mdriver --json -c t.rep
    equal "$(json allocator)" lab/tests/allocators/editions/2015.c
    cmp mdriver first
}

test_help_and_clean() {
    run 0 lab_make help
    has out '^make debug +build'
    starter_with ''
    mkdir .mdriver
    touch .mdriver/history
    run 0 lab_make mdriver libmm.so
    run 0 lab_make clean
    equal "$(find . -mindepth 1 ! -name out ! -name err | LC_ALL=C sort | xargs)" \
        "./.mdriver ./.mdriver/history ./lab ./mm.c ./ok.rep ./t.rep"
}

test_settings_that_mean_nothing() {
    run 2 lab_make mdriver MM=lab/allocators/mm-naive.c FIT=best
    has err 'no choice of placement'
    local setting
    for setting in FIT=worst EDITION=2020 ALIGNMENT=4 BITS=16; do
        run 2 lab_make mdriver "$setting"
        has err "$setting is not one of"
    done
    run 2 lab_make mdriver MM=missing.c
    has err missing.c
    touch empty.c
    run 2 lab_make mdriver MM=empty.c
    has err 'does not define mm_init'
}

test_other_systems_get_one_line() {
    local system
    # shellcheck disable=SC2016 # for the script
    wrap_program uname 'echo "$SYSTEM"; exit'
    for system in 'Darwin 24.1.0' 'Linux 4.4.0-19041-Microsoft'; do
        SYSTEM=$system PATH=$PWD/bin:$PATH run 2 lab_make
        equal "$(wc -l <err)" 1
        has err 'The lab needs .*WSL 2'
    done
}

test_the_labs_own_code_is_rebuilt_by_content() {
    unset SANITIZE # which would add names of its own
    cp -r "$ROOT"/{Makefile,config.h,mk} .
    mkdir -p editions src/util
    cp "$ROOT/editions/2015.h" editions
    echo 'int first;' >src/util/first.c
    echo 'int second;' >src/util/second.c
    # shellcheck disable=SC2016 # make's syntax
    echo 'names: $(HOST_LIBRARY); @nm --format=posix $^ | cut -d" " -f1' >mk/targets/names.mk
    equal "$(make -s names | xargs)" "first second"
    echo 'int older;' >src/util/first.c
    touch -d 2001-01-01 src/util/first.c
    equal "$(make -s names | xargs)" "older second"
    rm src/util/second.c
    equal "$(make -s names | xargs)" older
}
