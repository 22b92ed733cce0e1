# shellcheck shell=bash
# The edition, word size, alignment and compiler that make chooses for a file.
# shellcheck source=tests/driver_lib.sh
source "$ROOT/tests/driver_lib.sh"
# shellcheck source=tests/editions_lib.sh
source "$ROOT/tests/editions_lib.sh"

NATIVE=$(getconf LONG_BIT)

# chooses "EDITION BITS ALIGNMENT CC" [VARIABLE=VALUE...]
chooses() {
    run 0 lab_make settings "${@:2}"
    equal "$(cut -d= -f2 out | xargs)" "$1"
}

test_each_course_is_known_by_its_file() {
    local name
    for name in "2014 $NATIVE 8" "brown $NATIVE 8" "caltech $NATIVE 16" "mit $NATIVE 8" \
        'postech 32 8' 'reykjavik 32 8' "uw $NATIVE 8" "vt $NATIVE 16" "wroclaw $NATIVE 16"; do
        course_file "${name%% *}"
        chooses "$name cc"
    done
    chooses "2002 32 8 cc" MM="$EDITIONS/2002.c"
    chooses "2015 $NATIVE 8 cc" MM="$EDITIONS/2015.c"
    chooses "2017 $NATIVE 16 cc" MM="$EDITIONS/2017.c"
}

test_a_2002_file_gets_the_word_size_at_which_it_works() {
    portable_2002 >mm.c
    chooses "2002 32 8 cc"
    sed -i 's/^    first = 0;\(.*\)/    first = sizeof first - 8;/' mm.c
    chooses "2002 64 8 cc"
    chooses "2002 64 8 cc" EDITION=2002
    chooses "2002 32 8 cc" CFLAGS=-m32

    # Without its team it compiles under 2015 too, but does not work there.
    sed '/^team_t/d; s/mm_checkheap/mm_check/' "$EDITIONS/2002.c" >mm.c
    chooses "2002 32 8 cc"
}

test_an_old_labs_folder_says_how_it_was_built() {
    mkdir old
    portable_2002 | sed 's/ALIGNMENT 8/ALIGNMENT 16/' >old/mm.c
    echo '#include <stdio.h>
        typedef struct { char *a, *b, *c, *d, *e; } team_t;' >old/mm.h
    echo '#define ALIGNMENT 16' >old/config.h
    echo 'CFLAGS = -O2 # -m32' >old/Makefile
    chooses "2002 $NATIVE 16 cc" MM=old/mm.c
}

test_a_file_that_only_clang_compiles() {
    with_extra mm.c 'static const int classes = 4; int counts[classes];'
    chooses "2015 $NATIVE 8 clang"
    chooses "2015 $NATIVE 8 gcc" CC=gcc
    run 2 lab_make mdriver PINNED=1
    has err 'try: make EDITION=2015 CC=clang$'
}

test_a_course_that_names_its_edition_means_it() {
    mkdir course
    echo '#define LAB_EDITION 2002' >course/config.h
    chooses "2002 32 8 cc" MM="$EDITIONS/2017.c" COURSE=course CACHE=build
    cp "$EDITIONS/2017.c" mm.c
    run 0 lab_make grader-path
    has out '/2015-align8-'
}

test_settings_that_are_given_are_obeyed_with_a_hint() {
    cp "$EDITIONS/2017.c" mm.c
    run 2 lab_make mdriver EDITION=2015
    has err '^mm.c:[0-9]+:[0-9]+: error'
    equal "$(grep -c 'try: make' err)" 1
    has err 'try: make EDITION=2017$'
    echo 'int broken(' >>mm.c
    run 2 lab_make mdriver EDITION=2015
    lacks err 'try: make'

    sed '/^team_t/d; s/mm_checkheap/mm_check/' "$EDITIONS/2002.c" >mm.c
    build mm.c EDITION=2015
    run 1 ./mdriver -c "$ROOT/traces/sed.rep"
    has out 'make EDITION=2002 BITS=32'
}

test_a_checker_may_have_any_of_the_usual_signatures() {
    write_traces
    local checker
    for checker in 'bool mm_checkheap(void) { return mem_heapsize() < LIMIT; }' \
        'int mm_checkheap(int verbose) { return mem_heapsize() > LIMIT; }' \
        'void mm_checkheap(bool verbose) { if (mem_heapsize() > LIMIT) exit(1); }'; do
        { echo '#include <stdbool.h>' && sed '/^void mm_checkheap/,$d' "$EDITIONS/2015.c" &&
            echo '#define LIMIT 500' && echo "$checker"; } >mm.c
        build mm.c
        run 1 ./mdriver --json ok.rep t.rep
        equal "$(json traces.0.valid) $(json traces.1.error.kind)" "true checker"
    done
}

test_a_file_with_no_realloc_gets_a_suite_without_it() {
    write_traces
    sed 's/mm_realloc/not_yet/' "$ROOT/allocators/mm-segregated.c" >mm.c
    build mm.c
    run 0 ./mdriver -d 0
    has out '^tiny-free.rep '
    lacks out '^tiny-realloc.rep '
    has err 'no mm_realloc'
    run 0 ./mdriver -c t.rep

    # A course that asks for realloc does not let a student leave it out.
    run 2 lab_make mdriver PINNED=1
    has err 'does not define mm_realloc'
}

test_another_kind_of_lab_is_named() {
    printf '#include "umalloc.h"\nvoid *umalloc(size_t size) { ufree(0); }\n' >mm.c
    run 2 lab_make mdriver
    has err 'another kind of malloc lab \(UT Austin'

    # This one would build, and then fail for no reason that the report could give.
    sed '/^void mm_checkheap/,$d' "$EDITIONS/2015.c" >mm.c
    echo 'typedef int heap_info_t; heap_info_t mm_checkheap(void); void *mm_calloc();' >mm.h
    run 2 lab_make mdriver
    has err 'another kind of malloc lab \(NYU'
}

test_without_a_32_bit_toolchain() {
    printf '#!/bin/sh\ncase "$*" in *-m32*) exit 1;; esac\nexec cc "$@"\n' >no32
    chmod +x no32
    portable_2002 >mm.c
    chooses "2002 64 8 ./no32" CC=./no32
    run 2 lab_make -j1 mdriver CC=./no32 BITS=32
    has err 'gcc-multilib.* --platform linux/amd64'
}
