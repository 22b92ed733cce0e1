#!/usr/bin/env bash
# allocators.sh JSONGET [VARIABLE=VALUE...]: every allocator of ours under every policy that it
# offers, on the default suite, as a Markdown table. Use `make bench-allocators`.
set -euo pipefail
export LC_ALL=C
unset MAKEFLAGS MFLAGS MAKELEVEL

root=$(cd "$(dirname "$0")/.." && pwd)
jsonget=$1
settings=("${@:2}")

# Builds in a folder of its own, so that the user's ./mdriver stays as it is.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
ln -s "$root" lab

field() {
    "$jsonget" "$1" <result.json
}

# row FILE [POLICY]
row() {
    local file=$1 policy=${2:-} utilization speed index
    make -s -f lab/Makefile CACHE=lab/build mdriver MM="lab/$file" FIT="$policy" "${settings[@]}" >&2
    ./mdriver --json >result.json || {
        echo "$file failed; see why with: make MM=$file FIT=$policy ${settings[*]} && ./mdriver" >&2
        exit 1
    }
    utilization=$(field utilization) speed=$(field speed) index=$(field index)
    printf '| %-15s | %-7s | %10.1f%% | %6.2fx | %5.0f |\n' \
        "${file##*/}" "$policy" "${utilization}e2" "$speed" "$index"
}

echo '| Allocator       | FIT     | Utilization |   Speed | Index |'
echo '|-----------------|---------|------------:|--------:|------:|'
row allocators/mm-naive.c
for policy in first next best; do row allocators/mm-implicit.c $policy; done
for policy in first next best address; do row allocators/mm-explicit.c $policy; done
for policy in first best address; do row allocators/mm-segregated.c $policy; done
row mm.c
