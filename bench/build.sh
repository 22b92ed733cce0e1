#!/usr/bin/env bash
# What building costs, in CPU seconds. Given the folder of another release, it measures that too.
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

# cpu_seconds MAKE_ARGUMENT...
cpu_seconds() {
    local TIMEFORMAT='%U + %S'
    calculate %.2f "$({ time make -s "$@" >/dev/null 2>&3; } 3>&2 2>&1)"
}

# measure FOLDER: in a copy of that lab.
measure() {
    local first again grader
    rm -rf copy && mkdir copy
    tar -C "$1" -c --exclude={./build,.git,node_modules,'synth-*.rep'} . | tar -C copy -x
    first=$(cpu_seconds -C copy)
    again=$(cpu_seconds -C copy)
    make -s -C copy autolab >/dev/null
    tar -C copy -xf copy/build/autolab/autograde.tar
    grader=$(cpu_seconds -C copy/lab grader-path)
    printf '%10s %10s %14s   %s\n' "$first" "$again" "$grader" "$1"
}

printf '%10s %10s %14s\n' 'first make' 'no change' "Autolab's job"
for lab in "$root" "$@"; do
    measure "$lab"
done
