#!/usr/bin/env bash
# The steps of the assignment's path, and our own allocators, under each row of the scale.
# Use `make bench-ladder` after changing the suite, and put the figures in tools/package/fill.c.
# Its first step is mm-implicit.c, from which the handout's mm-textbook.c is cut.
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

for step in 1 2 3 4; do
    printf '#define STEP %s\n' $step | cat - "$root/tests/allocators/path.c" >step$step.c
done

echo '| Bits | Alignment | Allocator | Utilization | Speed | Counted speed | Index |'
echo '|--:|--:|---|--:|--:|--:|--:|'
for bits in 64 32; do
    for alignment in 8 16; do
        for file in allocators/mm-implicit.c step{1,2,3,4}.c allocators/mm-segregated.c mm.c; do
            build "$file" EDITION=2015 BITS=$bits ALIGNMENT=$alignment
            ./mdriver --json --cost >result.json 2>/dev/null
            printf '| %d | %d | %s | %.1f%% | %.2fx | %.2fx | %.0f |\n' $bits $alignment "${file##*/}" \
                "$(field utilization)e2" "$(field speed)" "$(field cost_speed)" "$(field index)"
        done
    done
done
