#!/usr/bin/env bash
# mm.c beside libc, mimalloc, tcmalloc and jemalloc, as Markdown tables: on the default suite, on
# traces that it was not tuned on, and as live blocks grow 100-fold. Use `make bench-peers`.
# shellcheck disable=SC2016 # the quoted programs are for other interpreters
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

# Like libc, the peers are told to keep their memory. jemalloc needs room for thread-local data.
export MIMALLOC_ALLOW_DECOMMIT=0 TCMALLOC_RELEASE_RATE=0 MALLOC_CONF=dirty_decay_ms:-1
export GLIBC_TUNABLES=glibc.rtld.optional_static_tls=16384

mmtrace=$root/mmtrace
for alignment in 8 16; do
    make -s -f lab/Makefile CACHE=lab/build ALIGNMENT=$alignment peers-$alignment >&2
done

# record PROGRAM [ARGUMENT...]: left out if it is not installed
record() {
    if command -v "$1" >/dev/null; then
        LC_ALL=C.UTF-8 PYTHONMALLOC=malloc PYTHONHASHSEED=0 PERL_HASH_SEED=0 \
            "$mmtrace" record -n 100000 -o "held-out/$1.rep" -- "$@" >/dev/null 2>&1
    fi
}

# Other programs, or other work for them, and the suite's own recipes under a fresh seed.
make_held_out() {
    local trace recipe
    mkdir held-out
    cc -O2 -S -Ilab lab/allocators/mm-segregated.c -o program.s
    record as program.s -o program.o
    record clang -fsyntax-only -Ilab lab/allocators/mm-explicit.c
    record cp -r lab/src copy
    record ptx lab/docs/traces.md
    record nm -l peers-8
    record node -e 'JSON.parse(JSON.stringify(Array.from({length: 9999}, (_, i) => ({i}))))'
    record perl -MText::Wrap -0777 -ne 'print wrap("", "", $_)' lab/docs/traces.md
    record python3 -c 'import difflib; difflib.get_close_matches("heap", open("program.s").read().split())'
    record readelf -aw peers-8
    record sort program.s
    for trace in lab/traces/synth-*.rep; do
        read -ra recipe < <(sed -n 's/^# mmtrace \(.*--seed\) [0-9]*/\1 7331/p' "$trace")
        "$mmtrace" "${recipe[@]}" -o "held-out/${trace##*/}"
    done
}

# ceilings <PATHS: the best utilization that alignment allows, in percent, at 8 and at 16
ceilings() {
    xargs "$mmtrace" stats | awk '/best utilization/ { print $3 + 0, $7 + 0 }'
}

# compare TITLE TRACE...
compare() {
    ./peers-8 "${@:2}" >at-8
    ./peers-16 "${@:2}" >at-16
    printf '### %s\n\n' "$1"
    cut -d' ' -f1 at-8 | ceilings | paste at-8 at-16 - | awk -f lab/bench/peers.awk
    echo
}

# scale FAMILY SIZES: the same number of requests, among 1,000 and 100,000 live blocks
scale() {
    local live counted=()
    for live in 1000 100000; do
        "$mmtrace" gen "$1" --sizes "$2" --count 1200000 --lifetime $live -o $live.rep
        ./mdriver --json --cost --heap-limit 1G -c $live.rep >result.json 2>/dev/null
        counted+=("$(field traces.0.work.blocks)")
    done
    printf '| %s %s | %.0f, %.0f |' "$1" "$2" "${counted[@]}"
    ./peers-8 1000.rep 100000.rep | paste -s | awk '{
        for (i = 3; i <= 7; i++)
            printf $i ? " %.1f, %.1f |" : " absent |", $i, $(i + 7)
        print ""
    }'
}

compare 'The default suite' lab/traces/*.rep
make_held_out
compare 'Held out' held-out/*.rep

build lab/mm.c
printf '### A request among 1,000 live blocks, and among 100,000\n\n'
echo '| Work | Basic blocks of mm.c | Nanoseconds: mm.c | libc | mimalloc | tcmalloc | jemalloc |'
echo '|---|--:|--:|--:|--:|--:|--:|'
scale churn 8-64
scale churn power:16-16K
scale phases 300-3000
scale misfit 600-700
