#!/usr/bin/env bash
# allocators.sh [VARIABLE=VALUE...]: every allocator of ours under every policy that it
# offers, on the default suite, as a Markdown table. Use `make bench-allocators`.
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

settings=("$@")

# row FILE [POLICY]
row() {
    local file=$1 policy=${2:-} utilization speed index
    build "lab/$file" FIT="$policy" "${settings[@]}"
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
