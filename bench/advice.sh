#!/usr/bin/env bash
# For allocators that each lack one thing: the first finding, its estimate, and the real gain.
# Use `make bench-advice`.
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

measure() {
    printf '#define LACKS %s\n#include "%s"\n' "$1" "$root/tests/allocators/lacking.c" >lacking.c
    build lacking.c
    ./mdriver --json --heap-limit 4G >result.json 2>/dev/null
}

measure NOTHING
whole=$(field index)
echo '| Lacks | First finding | Estimate | Real gain | Ratio |'
echo '|---|---|--:|--:|--:|'
for lack in REUSE SPLIT MERGE MERGE_NEXT MERGE_PREVIOUS GROWTH CHUNK REALLOC ROUNDING TAGS \
    MIN_BLOCK SEARCH_ALL SEARCH_LIST SEARCH_CLASS SEARCH_FREE; do
    measure $lack
    estimate=$(field findings.0.points 2>/dev/null || echo 0)
    gain=$(calculate %.1f "$whole - $(field index)")
    printf '| %s | %s | %.1f | %s | %s |\n' $lack "$(field findings.0.kind 2>/dev/null || echo none)" \
        "$estimate" "$gain" "$(calculate %.2f "$gain ? $estimate / $gain : 0")"
done
