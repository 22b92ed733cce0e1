#!/usr/bin/env bash
# Times everything that users call, on a small input and a large one. Use `make bench-commands`.
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

# row NAME RUNS COMMAND...: leaves the figures in $seconds and $mib.
row() {
    local figures
    figures=$("$TOOLS/bench/stopwatch" "${@:2}")
    read -r seconds mib <<<"$figures"
    printf '| %-52s | %7.3f | %5d |\n' "$1" "$seconds" "$mib"
}

heading() {
    printf '\n| %-52s | Seconds |   MiB |\n|---|--:|--:|\n' "$1"
}

# The seconds that the run in result.json spent in the timed passes of the allocator and libc.
seconds_in_passes() {
    local sum=0 i
    for ((i = 0; i < $(field traces); i++)); do
        sum+=" + $(field "traces.$i.passes") * $(field "traces.$i.ops") / 1000"
        sum+=" * (1 / $(field "traces.$i.kops") + 1 / $(field "traces.$i.libc_kops"))"
    done
    calculate %.3f "$sum"
}

# against_limit NAME ARGUMENT...: a run, and how much of it the passes themselves took.
against_limit() {
    row "$1" 5 ./mdriver "${@:2}"
    read -r seconds _ < <("$TOOLS/bench/stopwatch" 1 sh -c './mdriver --json "$@" >result.json' - "${@:2}")
    limits+=("$1: $(calculate %.1f "$seconds / $(seconds_in_passes)") times its timed passes")
}

make_inputs() {
    lab/mmtrace gen churn --count 400000 --lifetime 20000 --seed 71 -o 400k.rep
    lab/mmtrace gen churn --count 4000000 --lifetime 20000 --seed 71 -o 4m.rep
    lab/mmtrace gen churn --count 400000 --lifetime 5000 --sizes 8-64 --seed 72 -o few-live.rep
    lab/mmtrace gen churn --count 400000 --lifetime 50000 --sizes 8-64 --seed 72 -o many-live.rep
    printf '%s\n' 'a 0 64' 'a 1 52428800' 'f 0' 'r 1 52428900' 'f 1' >50mib.rep
    awk 'BEGIN { for (i = 1; i <= 5000; i++) print "r 0", 128 * i "\na", i, 128 (i > 1 ? "\nf " i - 1 : "") }' >realloc.rep
    awk 'BEGIN { for (i = 1; i <= 500000; i++) printf "@ x + 0x%x 0x20\n@ x - 0x%x\n", 16 * i, 16 * i }' >mtrace.log
}

time_building() {
    heading Building
    mkdir fresh
    cp lab/allocators/mm-segregated.c fresh/mm.c
    ln -s "$root" fresh/lab
    row 'make, the first time' 1 sh -c 'cd fresh && make -f lab/Makefile'
    row 'make, with nothing to do' 5 "${lab_make[@]}" MM=fresh/mm.c
    row 'make, after editing mm-segregated.c' 5 sh -c 'echo >>fresh/mm.c && "$@"' - "${lab_make[@]}" MM=fresh/mm.c
    cp lab/mm.c fresh/mm.c
    row 'make, after editing mm.c' 5 sh -c 'echo >>fresh/mm.c && "$@"' - "${lab_make[@]}" MM=fresh/mm.c
}

time_the_driver() {
    local small=lab/traces/dash.rep option
    build lab/allocators/mm-segregated.c
    heading 'mdriver, with mm-segregated.c'
    against_limit 'the default suite'
    against_limit '-p' -p
    row '-c, 92 requests' 5 ./mdriver -c "$small"
    row '-c, 400,000 requests' 5 ./mdriver -c 400k.rep
    row '-D -c, 92 requests' 5 ./mdriver -D -c "$small"
    row '-D, the default suite' 1 ./mdriver -D
    for option in --json --cost --latency --map '--html page.html'; do
        # shellcheck disable=SC2086
        row "${option% *}, 92 requests" 3 ./mdriver $option "$small"
        # shellcheck disable=SC2086
        row "${option% *}, the default suite" 3 ./mdriver $option
    done
    row '--story, 92 requests' 3 ./mdriver --story "$small"
    row '--compare with mm-explicit.c' 3 ./mdriver --compare lab/allocators/mm-explicit.c
    row 'a block of 50 MiB' 3 ./mdriver 50mib.rep
    row '5,000 reallocs of a block that grows to 625 KiB' 3 ./mdriver realloc.rep
}

# time_scaling WHAT NAME SMALL NAME LARGE
time_scaling() {
    row "$2" 3 ./mdriver "$3"
    local small_seconds=$seconds small_mib=$mib
    row "$4" 3 ./mdriver "$5"
    limits+=("ten times the $1: $(calculate '%.1f times the time, %.1f times the memory' \
        "$seconds / $small_seconds, $mib / $small_mib")")
}

time_other_allocators() {
    heading 'mdriver, the default suite'
    local file
    for file in mm.c allocators/mm-{naive,implicit,explicit}.c; do
        build "lab/$file"
        row "$file" 3 ./mdriver
    done
    row "$file, with --huge" 3 ./mdriver --huge
}

time_mmtrace() {
    local file
    heading mmtrace
    row 'record, a shell that does nothing' 3 lab/mmtrace record -o x.rep -- bash -c true
    # shellcheck disable=SC2016
    row 'record, a shell loop of 20,000 rounds' 3 lab/mmtrace record -o x.rep -- bash -c 'for i in {1..20000}; do x=$i$i; done'
    row 'gen, 1,000 requests' 3 lab/mmtrace gen churn --count 1000 -o x.rep
    row 'gen, 4,000,000 requests' 3 lab/mmtrace gen churn --count 4000000 -o x.rep
    row 'import, a short log' 3 lab/mmtrace import -o x.rep lab/tests/logs/mtrace.log
    row 'import, 1,000,000 calls' 3 lab/mmtrace import -o x.rep mtrace.log
    for file in 92:lab/traces/dash.rep 4,000,000:4m.rep; do
        row "stats, ${file%:*} requests" 3 lab/mmtrace stats "${file#*:}"
        row "fix, ${file%:*} requests" 3 lab/mmtrace fix -o x.rep "${file#*:}"
        row "gen --variant, ${file%:*} requests" 3 lab/mmtrace gen --variant "${file#*:}" -o x.rep
    done
}

limits=()
make_inputs
time_building
time_the_driver
time_scaling requests '400,000 requests' 400k.rep '4,000,000 requests' 4m.rep
time_scaling 'live blocks' 'about 5,000 live blocks' few-live.rep 'about 50,000 live blocks' many-live.rep
time_other_allocators
time_mmtrace
echo
printf -- '- %s\n' "${limits[@]}"
