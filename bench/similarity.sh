#!/usr/bin/env bash
# How long it takes to compare a class and write its page, and whether that scales. Each file is the
# explicit-list allocator with about 250 statements of its own, and every twentieth is a copy.
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

for ((i = 0; i < 2000; i++)); do
    awk -v seed=$((i % 20 == 1 ? i - 1 : i)) -v functions=16 -f lab/tests/invent.awk |
        cat lab/allocators/mm-explicit.c - >"$i.c"
done

echo '| Files | Copies | Pairs found | Seconds | Against 250 files | MiB |'
echo '|---|---|---|---|---|---|'
for count in 250 1000 2000; do
    mapfile -t files < <(seq -f %g.c 0 $((count - 1)))
    compare=("$TOOLS/tests/programs/compare_files" lab lab/allocators/mm-naive.c "${files[@]}")
    read -r seconds mib < <("$TOOLS/bench/stopwatch" 3 "${compare[@]}")
    least=${least:-$seconds}
    printf '| %d | %d | %d | %.2f | %s | %d |\n' "$count" $(((count + 18) / 20)) \
        "$("${compare[@]}" | grep -vc copies)" "$seconds" \
        "$(calculate %.1fx "$seconds / $least")" "$mib"
done
