# shellcheck shell=bash
# What tests are written with. A test starts in an empty folder of its own, under `set -eu`.
#   $ROOT      the checkout
#   $PROGRAMS  the programs built from tests/programs/

# A test's own make is a user's, not a child of `make test`.
unset MAKEFLAGS MFLAGS MAKELEVEL MM FIT EDITION ALIGNMENT BITS DEBUG

fail() {
    echo "FAILED: $*" >&2
    local file
    for file in out err; do
        [[ ! -s $file ]] || { echo "--- $file" && head -c 3000 "$file"; } >&2
    done
    exit 1
}

# run STATUS COMMAND...: expects that exit status, and leaves the output in ./out and ./err.
run() {
    local expected=$1 status=0
    shift
    "$@" >out 2>err || status=$?
    [[ $status == "$expected" ]] || fail "exit status $status, not $expected: $*"
}

# has FILE REGEX, lacks FILE REGEX
has() {
    grep -aqE -- "$2" "$1" || fail "$1 does not match: $2"
}

lacks() {
    [[ -e $1 ]] || fail "$1 does not exist"
    ! grep -aqE -- "$2" "$1" || fail "$1 matches: $2"
}

equal() {
    [[ $1 == "$2" ]] || fail "got '$1', expected '$2'"
}

# holds "A < B": a comparison of decimal numbers.
holds() {
    [[ $1 != *[a-df-z]* ]] || fail "not a comparison of numbers: $1"
    awk "BEGIN { exit !($1) }" || fail "not true: $1"
}

# json PATH [FILE]: a value of a strictly valid document, ./out by default, as traces.0.name.
# An array or object gives its length. A missing value is an error.
json() {
    "$PROGRAMS/jsonget" "$1" <"${2:-out}"
}

# lab_make ARGUMENT...: make as if this folder were the checkout, sharing the compiled harness.
lab_make() {
    [[ -e lab ]] || ln -s "$ROOT" lab
    local make=(make -s -f lab/Makefile CACHE=lab/build "$@")
    # Only the default configuration is compiled ahead. Two tests must not compile another at once.
    if [[ $* =~ (EDITION|ALIGNMENT|BITS|CC)= && $* != *CACHE=* ]]; then
        flock "$SCRATCH/cache.lock" "${make[@]}"
    else
        "${make[@]}"
    fi
}

# build FILE [VARIABLE=VALUE...]: ./mdriver for that allocator, a path here or in the checkout.
build() {
    local file=$1
    shift
    [[ -e $file ]] || file=lab/$file
    lab_make mdriver MM="$file" "$@" >build.log 2>&1 || fail "cannot build $file: $(cat build.log)"
}
