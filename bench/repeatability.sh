#!/usr/bin/env bash
# How far speed and the grade move when nothing that matters has changed, and how long a run takes.
# Use `make bench-repeatability`, on an otherwise idle machine.
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

RUNS=10

# The median of the numbers in a file, and their spread: (max - min) / median.
summarize() {
    sort -g "$1" | awk '{ v[NR] = $1 } END {
        median = (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2
        printf "%.3fx | %.1f%%", median, 100 * (v[NR] - v[1]) / median }'
}

# repeat NAME ARGUMENT...
repeat() {
    local run TIMEFORMAT=%2R
    for ((run = 0; run < RUNS; run++)); do
        time ./mdriver --json "${@:2}" >result.json 2>/dev/null
        field speed
        [[ $* != *' -p'* ]] || field grade >>grades
    done >speeds 2>seconds
    echo "| $1 | $(summarize speeds) | $(sort -g seconds | sed -n "$(((RUNS + 1) / 2))p") |"
}

idle_and_loaded() {
    build "lab/$1" COURSE=strict
    : >grades
    repeat "$1, idle"
    repeat "$1, -p, idle" -p
    GLIBC_TUNABLES=glibc.malloc.tcache_count=0 MALLOC_PERTURB_=1 repeat "$1, settings for malloc"
    for ((core = 0; core < $(nproc); core++)); do "$TOOLS/bench/memory_load" & done
    repeat "$1, loaded"
    repeat "$1, -p, loaded" -p
    jobs -p | xargs kill
    wait 2>/dev/null
    notes+=("$1: grades from $(sort -g grades | sed -n '1p;$p' | xargs | sed 's/ / to /')")
}

# Unrelated code and data of many sizes, linked in ahead of the allocator and the driver.
link_layouts() {
    local bytes
    for bytes in 16 48 208 1040 2064 3120 5008 9008 20016 70000; do
        printf '.section .text.startup\n.zero %d\n.data\n.zero %d\n.section .note.GNU-stack\n' \
            "$bytes" "$bytes" | cc -c -x assembler -o padding.o -
        rm mdriver
        build lab/allocators/mm-segregated.c DRIVER_EXTRAS=padding.o
        ./mdriver -p --json >result.json
        field speed
    done >speeds
    echo "| ten link layouts, -p | $(summarize speeds) | |"
}

# libc's speed on one trace, alone and after the whole suite has been through the driver.
heap_history() {
    local run count
    for ((run = 0; run < RUNS; run++)); do
        ./mdriver -p --json lab/traces/perl.rep >result.json
        calculate '%f\n' "$(field traces.0.kops) / $(field traces.0.libc_kops)" >>alone
        ./mdriver -p --json -t lab/traces lab/traces/perl.rep >result.json
        count=$(($(field traces) - 1))
        calculate '%f\n' "$(field "traces.$count.kops") / $(field "traces.$count.libc_kops")" >>after
    done
    echo "| perl.rep alone, -p | $(summarize alone) | |"
    echo "| perl.rep after the suite, -p | $(summarize after) | |"
}

make_strict_course
notes=()
printf '| %d runs | Median speed | Spread | Seconds |\n|---|--:|--:|--:|\n' "$RUNS"
idle_and_loaded mm.c
idle_and_loaded allocators/mm-segregated.c
heap_history
link_layouts
echo
printf -- '- %s\n' "${notes[@]}"
