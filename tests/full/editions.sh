# shellcheck shell=bash
# Every edition, word size, alignment and compiler. Each compiles the harness anew.
# shellcheck source=tests/driver_lib.sh
source "$ROOT/tests/driver_lib.sh"
# shellcheck source=tests/editions_lib.sh
source "$ROOT/tests/editions_lib.sh"

# In a cache of its own, since other tests build the same configurations at the same time.
build_as() {
    build "$@" CACHE=build
}

ours_pass() {
    local allocator
    for allocator in mm.c allocators/mm-{implicit,segregated}.c; do
        build_as "$allocator" "$@"
        run 0 ./mdriver -p --json "$ROOT"/traces/{sed,git,synth-grow}.rep
        equal "$allocator $(json rules)" "$allocator 0"
        holds "$(json points.checker.earned) == $(json points.checker.possible)"
    done
}

test_2002() {
    build_as tests/allocators/editions/2002.c
    has build.log 'chose the 2002 edition, 32-bit'
    run 0 ./mdriver -a -v -g
    has out '2002 edition, 32-bit'
    has out '^Classic index = [0-9]+ \(util\) \+ 40 \(thru\)'
    has out "^correct:$(grep -c ' yes ' out)\$"
    has out "^perfidx:$(sed -n 's|^Classic.* = \([0-9]*\)/100|\1|p' out)\$"
    lacks out 'synth-corners|calloc|Rule'

    build_as tests/allocators/editions/2002.c EDITION=2002 DEBUG=1
    run 0 ./mdriver -c "$ROOT/traces/sed.rep"
    ours_pass EDITION=2002
    equal "$(json points.index.possible) $(json points.checker.possible)" "75 0"
}

test_2002_at_64_bits() {
    build_as tests/allocators/editions/2002.c EDITION=2002 BITS=64
    run 1 ./mdriver -c "$ROOT/traces/sed.rep"
    has out 'make EDITION=2002 BITS=32'
    ours_pass EDITION=2002 BITS=64
}

# The quick tests compile a file of each course. These three also need the driver to act differently.
test_other_courses_run() {
    local name
    for name in caltech uw vt; do
        course_file "$name"
        build_as mm.c
        run 0 ./mdriver -c "$ROOT/traces/tiny-realloc.rep"
        has out "\\($name edition"
    done
}

test_2017() {
    write_traces
    build_as tests/allocators/editions/2017.c EDITION=2017
    run 0 ./mdriver -C -T t.rep
    has out $'^t.rep\tyes\tboth\t8\t'
    has out '^Checkpoint score = '

    build_as tests/allocators/faulty.c EDITION=2017
    FAULT=checker-false run 1 ./mdriver t.rep
    has out 'mm_checkheap, called after malloc\(24\), returned false'
    FAULT=init-fails run 1 ./mdriver t.rep
    run 2 lab_make mdriver EDITION=2017 CACHE=build MM=lab/tests/allocators/editions/2015.c
    has err 'try: make EDITION=2015'
    ours_pass EDITION=2017
}

test_alignment_16() {
    write_traces
    build_as tests/allocators/editions/2015.c ALIGNMENT=16
    run 1 ./mdriver t.rep
    has out 'not aligned to 16'
    ours_pass ALIGNMENT=16
}

test_clang() {
    ours_pass CC=clang
}

test_clang_at_32_bits_and_alignment_16() {
    ours_pass CC=clang BITS=32 ALIGNMENT=16
}

test_aarch64_under_qemu() {
    build_as mm.c CC='clang --target=aarch64-linux-gnu' SANITIZE=
    local page
    for page in 4096 65536; do
        run 0 qemu-aarch64 -p "$page" -L /usr/aarch64-linux-gnu ./mdriver "$ROOT"/traces/{git,synth-corners}.rep
        has out '^Perf index'
    done
}
