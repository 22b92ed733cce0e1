# shellcheck shell=bash
# The handout, an installed copy and the source archive, each used as its users would.

# A checkout of its own, which a test may change or delete.
unpack_dist() {
    lab_make dist >/dev/null
    mkdir "my lab"
    tar -xzf build/malloclab.tar.gz -C "my lab" --strip-components=1
    rm -r build lab
}

test_a_student_works_in_the_handout() {
    unpack_dist
    sed -i 's/LAB_EDITION 2015/LAB_EDITION 2017/; s/LAB_STATIC_DATA_BYTES 128/LAB_STATIC_DATA_BYTES 96/' \
        "my lab/config.h"
    make -s -C "my lab" handout >/dev/null
    mkdir "home work"
    tar -xzf "my lab/build/malloclab-handout.tar.gz" -C "home work" --strip-components=1
    rm -r "my lab"
    cd "home work" || exit

    has README.md 'bool mm_init'
    has README.md 'At most 96 bytes'
    local page
    while read -r page; do
        [[ -f driver/docs/$page ]] || fail "the manual links to $page, which is not there"
    done < <(grep -ohE '\]\([^)#:]+[)#]' driver/docs/*.md | tr -d ']()#')
    run 0 make
    run 0 ./mdriver
    has out '^mm.c \(2017 edition'
    has out '^perl.rep +yes'
    run 0 make handin
    has out '^Upload one file: mm.c'
    run 0 make profile MM=mm-textbook.c TRACE=traces/git.rep
    has out find_fit
    run 0 make libmm.so MM=mm-textbook.c
    run 0 ./mmtrace stats traces/perl.rep

    echo '#include "notes.h"' >>mm.c
    touch notes.h
    run 0 make
    run 2 make handin
    has out 'notes\.h'
    run 0 make clean
    [[ -f traces/synth-mix.rep ]] || fail "make clean took the traces"
}

test_an_installed_lab_outlives_its_checkout() {
    unpack_dist
    HOME=$PWD make -s -C "my lab" install 'PREFIX=~/pre fix' >/dev/null
    mkdir "some folder"
    cp "my lab/allocators/mm-segregated.c" "some folder/mm.c"
    rm -r "my lab"
    PATH="$PWD/pre fix/bin:$PATH"
    cd "some folder" || exit

    run 0 mmlab
    run 0 ./mdriver
    has out '^Perf index'
    run 0 mmtrace record -o ls.rep -- ls -l /usr
    run 0 ./mdriver -c ls.rep
    cp mm.c jdoe.c
    run 0 mmgrade -o grades jdoe.c
    has grades/grades.csv '^jdoe,.*,ok,'

    run 2 mmlab dist
    has err 'Run make dist in the source folder'

    run 0 mmlab clean
    mkdir build
    run 2 mmlab clean
    [[ -d build ]] || fail "a folder that is not the lab's was deleted"
}
