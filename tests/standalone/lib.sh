# shellcheck shell=bash
# For tests of allocators without the driver: linked with stress.c, or preloaded as libmm.so.

# compile ARGUMENT...: cc, never sanitized, with the flags that all our code must pass.
compile() {
    "${COMPILER:-cc}" -std=gnu11 -O1 -Wall -Wextra -Werror -fno-strict-aliasing -DDRIVER \
        -I"$ROOT" -I"$ROOT/src" "$@"
}

# stress "FILE..." SEED [FLAG...]: every scenario of stress.c, on each of those allocators.
stress() {
    local files=$1 seed=$2 file scenario
    shift 2
    compile "$@" -c "$ROOT/tests/standalone/stress.c" "$ROOT/memlib.c"
    for file in $files; do
        compile "$@" -no-pie -o stress stress.o memlib.o "$ROOT/$file"
        for scenario in random exhaust overflow huge giant damage; do
            [[ $scenario != damage || $file != *naive.c ]] || continue # the starter has no checker
            [[ $scenario != giant || $file != mm.c ]] || continue # it may cap one block lower
            echo "$file $*: $scenario $seed"
            run 0 ./stress "$scenario" "$seed"
        done
    done
}

all_allocators() {
    echo mm.c allocators/mm-{naive,implicit,explicit,segregated}.c
}

# build_libmm FILE [VARIABLE=VALUE...]: ./libmm.so for that allocator in the checkout.
build_libmm() {
    run 0 lab_make libmm.so MM="lab/$1" "${@:2}"
}

# build_standalone NAME [FLAG...]: ./NAME, with every call to malloc in its source really made.
build_standalone() {
    compile "${@:2}" -fno-builtin -pthread -o "$1" "$ROOT/tests/standalone/$1.c"
}

preloaded() {
    LD_PRELOAD=$PWD/libmm.so "$@"
}

# same_on_libmm COMMAND...: it succeeds, and prints the same on ./libmm.so as on the C library.
same_on_libmm() {
    "$@" >expected 2>expected.err || fail "fails even on the C library: $*"
    [[ -s expected ]] || fail "prints nothing to compare: $*"
    run 0 preloaded "$@"
    cmp expected out || fail "the output differs: $*"
    cmp expected.err err || fail "the messages differ: $*"
}
