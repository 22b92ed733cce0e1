#!/bin/sh
# course.sh COURSE [OLD_LAB]: starts a course's folder. Use `make course`, which sets $CC, $FORMULA,
# $MMTRACE and $MAKEFILE. It only reads the old lab, and leaves nothing behind if it fails.
set -eu

course=${1%/} old=${2:-}

refuse() {
    printf 'make course: %s\n' "$*" >&2
    exit 2
}

# old_setting NAME: what the old config.h defines it as, with each string on a line of its own.
old_setting() {
    printf '#ifdef %s\n@ %s\n#endif\n' "$1" "$1" | $CC -E -P -imacros "$old/config.h" -x c - |
        sed -n 's/^@ *//p' | tr , '\n' | sed 's/^ *"\{0,1\}//; s/"\{0,1\} *$//; /^$/d'
}

# A handout's TRACEDIR often names a folder on a server that is long gone.
find_trace() {
    for folder in "$trace_folder" "$old/traces" "$old"; do
        if [ -f "$folder/$1" ]; then
            printf '%s\n' "$folder/$1"
            return
        fi
    done
    find "$old/" -type f -name "${1##*/}" | sort | head -n 1
}

copy_traces() {
    $CC -E -x c "$old/config.h" >/dev/null || refuse "cannot read $old/config.h"
    trace_folder=$(old_setting TRACEDIR)
    case $trace_folder in /*) ;; *) trace_folder=$old/$trace_folder ;; esac
    old_setting DEFAULT_TRACEFILES | awk '!seen[$0]++' >"$draft/names"
    missing=''
    while read -r name; do
        path=$(find_trace "$name")
        [ -n "$path" ] && readlink -f -- "$path" >>"$draft/traces.txt" || missing="$missing $name"
    done <"$draft/names"
    [ -z "$missing" ] ||
        refuse "$old/config.h lists traces that are not there. Put them in $old/traces:$missing"
    [ -s "$draft/names" ] || readlink -f -- "$old/traces" >"$draft/traces.txt"

    # mmtrace reads every trace as it copies it, so a bad one shows now and not at the deadline.
    "$MMTRACE" suite --lab "$old" -o "$draft/traces" "$draft"
    echo '# A path and a weight: 0 is no score, 1 both scores, 2 utilization and 3 speed.' \
        >"$draft/traces.txt"
    sed 's,^,traces/,' "$draft/traces/traces.txt" >>"$draft/traces.txt"
    rm "$draft/names" "$draft/traces/traces.txt"
}

old_makefile_has() {
    sed 's/#.*//' "$old/Makefile" 2>/dev/null | grep -qE -- "$1"
}

# The edition is whichever the old lab's own allocator builds with.
print_old_settings() {
    for source in "$old/mm.c" "$old/allocator.c" "$old"/mm[-_]*.c ''; do
        [ ! -f "$source" ] || break
    done
    [ -n "$source" ] || refuse "$old has no mm.c, from which to tell its edition"
    edition=$(MAKEFLAGS='' make -s -f "$MAKEFILE" settings MM="$source" | sed -n 's/^EDITION=//p')
    [ -n "$edition" ] || refuse "$source builds with no edition that this lab has"

    echo "#define LAB_EDITION $edition"
    old_setting ALIGNMENT | sed -En 's/^\(?(8|16)\)?$/#define LAB_ALIGNMENT \1/p'
    if old_makefile_has -m32; then
        echo '#define LAB_BITS 32'
    elif old_makefile_has .; then
        echo '#define LAB_BITS 64'
    fi
    ! old_makefile_has '^CC *[:?]?=.*(clang|CLANG)' || echo '#define LAB_CLANG 1'
}

print_config() {
    echo "/* This course's policy. The lab's src/config.h lists every setting, with its default. */"
    [ -z "$old" ] || print_old_settings
    [ -z "$FORMULA" ] || echo "#define LAB_FORMULA $FORMULA"
}

[ -n "$course" ] || refuse 'name the new folder: make course COURSE=../my-course [FROM=../old-lab]'
[ -z "$(ls -A -- "$course" 2>/dev/null)" ] || refuse "$course is there already, and is not empty"
[ -z "$old" ] || [ -f "$old/config.h" ] || refuse "$old has no config.h, so it is not an old lab"

# It will hold the seed and the roster, so it is private, as mktemp makes it.
mkdir -p -- "$(dirname -- "$course")"
draft=$(mktemp -d -- "$course.XXXXXX")
trap 'rm -rf -- "$draft"' EXIT
[ -z "$old" ] || copy_traces
print_config >"$draft/config.h"
(umask 077 && od -An -N16 -tx1 /dev/urandom | tr -d ' ' >"$draft/seed")
mv -T -- "$draft" "$course"

printf 'Started the course %s, with a secret seed and this config.h:\n' "$course"
sed 's/^/  /' "$course/config.h"
[ -z "$old" ] || echo "Its traces.txt lists $(grep -vc '^#' "$course/traces.txt") traces."
[ -z "$old" ] || [ -n "$FORMULA" ] ||
    echo "The lab's scale suits the lab's traces. For yours, run make calibrate, or set LAB_FORMULA."
