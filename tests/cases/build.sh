# shellcheck shell=bash
# What make builds, when it builds again, and what it says when it cannot.
# shellcheck source=tests/driver_lib.sh
source "$ROOT/tests/driver_lib.sh"

test_a_file_of_the_2015_edition_however_it_was_saved() {
    write_traces
    { printf '\xef\xbb\xbf/* caf\xe9 */\n' && cat "$ROOT/tests/allocators/editions/2015.c"; } |
        sed 's/$/\r/' >"it's mine.c"
    build "it's mine.c"
    run 0 ./mdriver --json t.rep
    equal "$(json allocator) $(json rules)" "it's mine.c 0"
}

test_inline_functions_link_in_either_dialect() {
    local keywords
    write_traces
    for keywords in inline 'extern inline'; do
        with_extra mm.c "$keywords int depth(int n) { return n < 2 ? n : depth(n - 1) + depth(n - 2); }
            int deep(int n) { return depth(n); }"
        build mm.c
        run 0 ./mdriver --json -c t.rep
        equal "$(json rules)" 0
    done
}

test_the_wrong_edition_gets_one_hint() {
    local edition
    for edition in 2002 2017; do
        cp "$ROOT/tests/allocators/editions/$edition.c" mm.c
        run 2 lab_make mdriver
        has err '^mm.c:[0-9]+:[0-9]+: error'
        equal "$(grep -c 'try: make' err)" 1
        has err "try: make EDITION=$edition\$"
    done
    echo 'int broken(' >>mm.c
    run 2 lab_make mdriver
    lacks err 'try: make'
}

test_an_old_labs_headers_beside_the_file_are_not_used() {
    mkdir old
    cp "$ROOT/tests/allocators/editions/2015.c" old/mm.c
    echo '#error the old header' | tee old/mm.h old/config.h >old/memlib.h
    printf '%s\n' '#include "extra.h"' '#include "config.h"' 'long most = MAX_HEAP;' >>old/mm.c
    touch old/extra.h
    build old/mm.c
}

test_make_rebuilds_what_changed_and_only_that() {
    write_traces
    heap() {
        run 0 ./mdriver --json -c "$ROOT/traces/sed.rep"
        json traces.0.heap_bytes
    }
    local first_fit before
    build allocators/mm-explicit.c FIT=first
    first_fit=$(heap)
    before=$(stat -c %y mdriver)
    build allocators/mm-explicit.c FIT=first
    equal "$(stat -c %y mdriver)" "$before"
    build allocators/mm-explicit.c FIT=best
    holds "$(heap) != $first_fit"

    # Another file under the same name, with an old date; then a header that it includes.
    cp "$ROOT/allocators/mm-naive.c" mm.c
    build mm.c
    with_extra mm.c '#include "mine.h"'
    touch -d 2001-01-01 mm.c mine.h
    build mm.c
    holds "$(heap) < $first_fit * 1.5"
    echo '#error changed' >mine.h
    until [[ mine.h -nt mdriver ]]; do touch mine.h; done # files' dates move in ticks
    run 2 lab_make mdriver
    [[ ! -e mdriver ]] || fail "the old driver was left behind"
}

test_settings_that_mean_nothing() {
    run 2 lab_make mdriver MM=lab/allocators/mm-naive.c FIT=best
    has err FIT
    run 2 lab_make mdriver MM=lab/mm.c FIT=first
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

test_a_missing_32_bit_toolchain_names_its_package() {
    printf '#!/bin/sh\ncase "$*" in *-m32*) exit 1;; esac\nexec cc "$@"\n' >no32
    chmod +x no32
    ln -s "$ROOT" lab
    run 2 make -s -j1 -f lab/Makefile CC=./no32 EDITION=2002 MMBUILD= MM=lab/mm.c mdriver
    has err gcc-multilib
}

test_a_cut_pointer_suggests_32_bits() {
    [[ $(getconf LONG_BIT) == 64 ]] || return 0
    build_faulty
    FAULT=cut-pointer run 1 ./mdriver -c t.rep
    has out 'make BITS=32'
    FAULT=null-store run 1 ./mdriver -c t.rep
    lacks out BITS
}
