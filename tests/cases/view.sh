# shellcheck shell=bash
# The split and --map, on allocators whose layout is known. A browser tests the page.
# shellcheck source=tests/driver_lib.sh
source "$ROOT/tests/driver_lib.sh"

build_known() {
    export LAYOUT=tags
    build tests/allocators/known-layout.c
}

split_of_first_trace() {
    local part
    for part in payload padding overhead free unused_top later_growth; do
        json "traces.0.split.$part"
    done | xargs
}

# expected_split TRACE: known-layout.c's parts, worked out from the trace alone.
expected_split() {
    awk -v layout="$LAYOUT" '
        function up(n, unit) { return int((n + unit - 1) / unit) * unit }
        function room(n, power) {
            for (power = 32; power < n;) power *= 2
            return layout == "powers" ? power : up(n, 8) + (layout == "tags" ? 16 : 0)
        }
        function count(n, sign) { live += sign * n; round += sign * up(n, 8); taken += sign * room(n) }
        $1 == "f" { count(size[$2], -1) }
        $1 == "a" { count(size[$2] = $3, 1); top += room($3) }
        live > peak {
            peak = live
            heap = up(64 + top, 4096)
            parts = live " " round - live " " 64 + taken - round " " top - taken " " heap - 64 - top
        }
        END { print parts, up(64 + top, 4096) - heap }' "$1"
}

test_split_of_known_layouts() {
    build_known
    printf '%s\n' 'a 0 100' 'a 1 1000' 'a 2 20' 'f 1' 'a 3 2000' 'f 3' 'a 4 1500' >t.rep
    run 0 ./mdriver --json -c t.rep
    equal "$(split_of_first_trace)" '2120 8 112 1016 840 4096'
    run 0 ./mdriver -V -c t.rep
    has out '^t.rep +25.9% +0.1% +1.4% +12.4% +10.3% +50.0%$'
    has out 'estimate'

    "$ROOT/mmtrace" gen churn --count 6000 --lifetime 500 --sizes 1-900 --seed 5 -o churn.rep
    "$ROOT/mmtrace" gen alternate --count 3000 --lifetime 500 -o alternate.rep
    local trace
    for LAYOUT in tags powers bare; do
        for trace in churn.rep alternate.rep; do
            run 0 ./mdriver --json -c "$trace"
            equal "$LAYOUT $(split_of_first_trace)" "$LAYOUT $(expected_split "$trace")"
        done
    done
}

test_split_counts_what_is_split_off_as_free() {
    build allocators/mm-implicit.c
    run 0 ./mdriver --json -c "$ROOT/traces/tiny-realloc.rep"
    equal "$(json traces.0.split.free)" $((48 + 320))
}

test_split_adds_up_in_corners() {
    build_known
    printf '%s\n' 'a 0 0' 'a 1 0' 'a 2 5' 'f -1' 'a 3 0' 'r 2 0' >zeros.rep
    printf '%s\n' 'f -1' >nothing.rep
    local trace
    for LAYOUT in tags bare; do
        for trace in zeros.rep nothing.rep "$ROOT/traces/synth-corners.rep"; do
            run 0 ./mdriver --json -c "$trace"
            equal $(($(split_of_first_trace | tr ' ' +))) "$(json traces.0.heap_bytes)"
            equal "$(json traces.0.split.payload)" "$(json traces.0.peak_bytes)"
            run 0 ./mdriver --map --html page.html -c "$trace"
        done
    done
}

test_map_lists_a_small_heap() {
    build_known
    printf '%s\n' '# a comment' 'a 7 100' 'a 8 24' '' 'f 7' 'a 9 8' >t.rep
    local table header mark
    read -r table header mark < <(grep -n "; /\* the" lab/tests/allocators/known-layout.c | cut -d: -f1 | xargs)

    run 0 ./mdriver --map -c t.rep
    has out '^t.rep:3: after malloc\(24\), at the peak$'
    has out " \+0x0 +4  0xfeedface +$table mm_init"
    has out " \+0x38 +8  0xabc000000064 +$header mm_malloc"
    has out ' \+0x40 +100  payload of block 7, from trace line 2$'
    has out ' \+0xb8 +24  payload of block 8, from trace line 3$'
    lacks out $'\033'

    run 0 ./mdriver --map=5 -c t.rep
    has out " \+0x40 +4  0xdead +$mark mm_free"
    lacks out 'block 7, from'

    run 0 ./mdriver --map=1 -c t.rep
    has out '^t.rep: after mm_init \(line 1 holds no request\)'
    run 0 ./mdriver --map=4 -c t.rep
    has out '^t.rep:3: .*line 4 holds no request'
    run 0 ./mdriver --map=99 -c t.rep
    has out '^t.rep:6: after malloc\(8\), the last request'
}

test_map_of_a_large_heap_is_compact() {
    build_known
    awk 'BEGIN { for (i = 0; i < 1024; i++) print "a", i, 1000; for (i = 256; i < 512; i++) print "f", i }' >t.rep
    LAYOUT=bare run 0 ./mdriver --map=1280 -c t.rep
    has out '768 blocks in 1004.0 KiB: 75% payload, ~25% free'
    equal "$(grep -cE '^   0x[0-9a-f]{8} ' out)" 16
    equal "$(grep -oE '^   0x[0-9a-f]{8} .*' out | cut -c15- | tr -d '\n+-' | tr -s '#._')" '#.#_'
    LAYOUT=bare run 0 ./mdriver --map -c t.rep t.rep
    equal "$(grep -cE '^   0x[0-9a-f]{8} ' out)" 8
}

test_map_of_a_failure() {
    build_faulty
    FAULT=payload run 1 ./mdriver --json -c t.rep
    FAULT=payload run 1 ./mdriver --map -c "$(json traces.0.error.reproducer)"
    has out "^=> +\+0x13 +1 .*the bad word, inside a payload +$(grep -n 'first\[3\]' lab/tests/allocators/faulty.c | cut -d: -f1) scribble"

    FAULT=overlap run 1 ./mdriver --map -c t.rep
    has out '^t.rep:3: after malloc\(77\), where it fails'
    has out '^=> .* overlaps block'
    FAULT=past-break run 1 ./mdriver --map -c t.rep
    has out '^=> .*the bad word, past the break'
    FAULT=abort run 1 ./mdriver --map=99 -c t.rep
    has out '^t.rep:2: .*just before it fails at line 3'
    FAULT=checker-exits run 1 ./mdriver --map -c t.rep
    has out '^t.rep:1: .*where it fails'
    FAULT=init-fails run 1 ./mdriver --map -c t.rep
    has out '^t.rep: no map, since it failed before its first request'

    { seq 100 | sed 's/.*/a & 24/' && echo 'a 0 77'; } >long.rep
    FAULT=payload run 1 ./mdriver --map -c long.rep
    has out '^   0x00000000 #*X#'
    has out '^=> +\+0x13 .*the bad word'
}

test_map_of_a_timed_failure_says_which_pass_it_shows() {
    build_faulty
    FAULT=stops-when-timed run 1 ./mdriver --map t.rep ok.rep
    equal "$(grep -c '^   this is the first pass, which passed; ' out)" 2
    FAULT=stops-when-timed run 1 ./mdriver --json t.rep
    holds "$(json traces.0.error.timed_pass) >= 1"

    FAULT=overlap run 1 ./mdriver --map t.rep ok.rep
    lacks out 'first pass'
    FAULT=overlap run 1 ./mdriver --json t.rep
    lacks out timed_pass
}

test_views_survive_any_fault() {
    build_faulty
    local fault
    for fault in misaligned outside too-short null cut-pointer realloc-zero short-copy exit \
        below-heap far-past-break recursion constructor-crashes stops-when-timed; do
        FAULT=$fault run 1 ./mdriver --map --html page.html t.rep
        has out '^t.rep(:[0-9]+: after|: no map)'
        has page.html '</html>'
    done
}

test_page_is_one_file_and_keeps_text_as_text() {
    build_known
    echo 'a 0 8' >'<!--<script>.rep'
    run 0 ./mdriver --html page.html -c '<!--<script>.rep'
    has page.html '\\u003c!--\\u003cscript>.rep'
    lacks page.html '<!--|https?:|src='
    run 2 ./mdriver --html missing/page.html -c '<!--<script>.rep'
    has err 'cannot write missing/page.html'
}
