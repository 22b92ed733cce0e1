#!/usr/bin/env bash
# The index of each of our allocators under each of config.h's scales.
# Use `make bench-ladder`, after changing the suite or a scale.
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

echo '| Bits | Alignment | Allocator | Utilization | Speed | Counted speed | Index |'
echo '|--:|--:|---|--:|--:|--:|--:|'
for bits in 64 32; do
    for alignment in 8 16; do
        for file in allocators/mm-{naive,implicit,explicit,segregated}.c mm.c; do
            build "lab/$file" BITS=$bits ALIGNMENT=$alignment
            ./mdriver --json --cost >result.json 2>/dev/null
            printf '| %d | %d | %s | %.1f%% | %.2fx | %.2fx | %.0f |\n' $bits $alignment "${file##*/}" \
                "$(field utilization)e2" "$(field speed)" "$(field cost_speed)" "$(field index)"
        done
    done
done
