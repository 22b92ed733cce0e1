# shellcheck shell=bash
# make libmm.so, and programs that run on it.
# shellcheck source=tests/standalone/lib.sh
source "$ROOT/tests/standalone/lib.sh"

test_libmm_is_a_whole_malloc() {
    build_libmm mm.c
    equal "$(nm -D --defined-only --format=posix libmm.so | cut -d' ' -f1 | LC_ALL=C sort | xargs)" \
        "aligned_alloc calloc free malloc malloc_usable_size memalign posix_memalign pvalloc realloc reallocarray valloc"

    build_standalone malloc_family
    run 1 ./malloc_family corners # so passing below shows that the library was in use
    run 0 preloaded ./malloc_family corners
    run 0 preloaded ./malloc_family threads
    (ulimit -v 500000 && run 0 preloaded ./malloc_family corners)
    (ulimit -c 0 && run 134 preloaded ./malloc_family double-free)
    has err '^libmm.so: a block was freed twice'

    seq 200000 >numbers
    same_on_libmm ls -lR "$ROOT/src"
    same_on_libmm sort --parallel=2 -r numbers
    same_on_libmm cc -O1 -I"$ROOT" -S -o - "$ROOT/allocators/mm-naive.c"
}

test_libmm_wraps_an_awkward_2002_file() {
    build_libmm tests/allocators/preload-2002.c
    build_standalone malloc_family
    run 0 preloaded ./malloc_family corners
    has out '^first request'
    run 0 preloaded ./malloc_family threads
}

test_libmm_builds_files_as_the_driver_does() {
    mkdir 'Jane Doe'
    { echo '#include "contracts.h"' && cat "$ROOT/allocators/mm-naive.c"; } >'Jane Doe/mm.c'
    run 0 lab_make libmm.so MM='Jane Doe/mm.c'
    run 0 preloaded grep '^[0-9a-f]*00000000-.* rw' /proc/self/maps

    run 2 lab_make libmm.so MM='Jane Doe/mm.c' FIT=best
    has err 'offers no choice of placement'
    [[ ! -e libmm.so ]] || fail "a failed build left the old library"
    run 2 lab_make libmm.so MM=lab/tests/allocators/preload-2002.c EDITION=2015
    has err 'try: make EDITION=2002 .* libmm.so'
}
