# shellcheck shell=bash
# What the driver's benchmarks share. They run in a scratch folder, so that the user's ./mdriver
# stays as it is. $TOOLS is the folder of the built helper programs.
set -euo pipefail
export LC_ALL=C
unset MAKEFLAGS MFLAGS MAKELEVEL

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -rf "$scratch"' EXIT
cd "$scratch"
ln -s "$root" lab

lab_make=(make -s -f lab/Makefile CACHE=lab/build mdriver)

# build FILE [VARIABLE=VALUE...]
build() {
    "${lab_make[@]}" MM="$1" "${@:2}" >&2
}

# Makes the course ./strict. Its scale for speed is as steep as the default, but our allocators are
# half way up it, where noise in a speed moves the grade.
make_strict_course() {
    mkdir strict
    printf '#define %s\n' 'LAB_SPEED_LOGARITHMIC 1' \
        'LAB_SCALES {{64, 8, 0.41, {0.46, 0.81}, {0.3, 2.5}, {0.3, 2.5}}}' >strict/config.h
}

# field PATH: from result.json
field() {
    "$TOOLS/tests/programs/jsonget" "$1" <result.json
}

# calculate FORMAT EXPRESSION
calculate() {
    awk "BEGIN { printf \"$1\", $2 }"
}
