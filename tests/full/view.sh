# shellcheck shell=bash
# The page in headless Chromium, and the split's estimate against the allocators' own headers.
# shellcheck source=tests/driver_lib.sh
source "$ROOT/tests/driver_lib.sh"

# in_browser CHECK ADDRESS...: checks from tests/page/checks.js, each on a page of its own.
in_browser() {
    node "$ROOT/tests/page/checks.js" "$@"
}

write_steps_page() {
    build tests/allocators/known-layout.c
    printf '%s\n' '# steps' 'a 7 1000' 'a 18446744073709551615 500' 'f 7' 'r 18446744073709551615 3000' \
        'f -1' 'a 9 24' 'f 9' >steps.rep
    seq 30 | sed 's/.*/a & 8/' >a-small.rep
    echo 'a 0 1000000' >z-large.rep
    LAYOUT=tags run 0 ./mdriver --html page.html -c steps.rep a-small.rep z-large.rep
}

test_page_steps_zooms_and_hovers() {
    write_steps_page
    local steps=page.html#steps.rep
    in_browser stepping $steps hovering $steps painting $steps outlining $steps lines $steps zooming $steps
}

test_page_on_a_phone() {
    write_steps_page
    in_browser swiping page.html#steps.rep tapping page.html#steps.rep
}

test_page_keeps_its_place() {
    write_steps_page
    mkdir one two
    echo 'a 0 100' >one/t.rep
    echo 'a 0 200' >two/t.rep
    LAYOUT=tags run 0 ./mdriver --html namesakes.html -c "$PWD/one/t.rep" two/t.rep two/t.rep
    in_browser sorting page.html place page.html namesakes namesakes.html
}

test_page_samples_long_traces() {
    build tests/allocators/known-layout.c
    seq 0 49999 | awk '{ print "a", $1, 8 + $1 % 5 * 8 } $1 >= 100 { print "f", $1 - 100 }' >long.rep
    awk 'BEGIN { srand(1); for (i = 0; i < 1500000; i++) print "a", i, 1 + int(rand() * 100) }' >vast.rep
    LAYOUT=bare run 0 ./mdriver --html page.html -c long.rep vast.rep
    holds "$(wc -c <page.html) < 5000000"
    in_browser sampling page.html#long.rep
}

test_page_opens_where_the_damage_was_done() {
    build tests/allocators/known-layout.c
    filler() { seq 10000 | sed 's/.*/a 2 8\nf 2/'; }
    { printf '%s\n' 'a 0 77' 'a 1 40' && filler && echo 'f 0' && filler && echo 'f 1'; } >damage.rep
    echo 'a 0 8' >t.rep
    # With this many others, it gets too small a share of the page for every request.
    OVERRUN=1 LAYOUT=tags run 1 ./mdriver --html page.html -c t.rep{,,,,} damage.rep
    in_browser damage page.html
}

test_page_shows_failures_as_text() {
    build_faulty
    local name='<img src=x onerror=alert(1)>"&amp;.rep'
    cp t.rep "$name"
    echo 'a 0 8' >sound.rep
    printf '%s\n' 'a 0 24' 'a 1 200' 'f 1' 'a 2 8' 'a 3 77' 'a 4 1000000' >crash.rep
    FAULT=overlap run 1 ./mdriver --html overlap.html sound.rep "$name"
    FAULT=stops-when-timed run 1 ./mdriver --html timed.html t.rep
    FAULT=null-store run 1 ./mdriver --html crash.html -c crash.rep

    sed 's|printf("malloc(%zu)|printf("</script><script>alert(%zu)</script>|' lab/tests/allocators/faulty.c >loud.c
    build loud.c
    FAULT=chatty run 0 ./mdriver --html loud.html -c sound.rep
    in_browser failure overlap.html timedFailure timed.html crash crash.html output loud.html
}

test_page_decodes_tags_and_links() {
    build allocators/mm-implicit.c
    run 0 ./mdriver --html implicit.html -c "$ROOT/traces/tiny-realloc.rep"
    build allocators/mm-explicit.c
    printf '%s\n' 'a 0 100' 'a 1 100' 'a 2 100' 'a 3 100' 'f 0' 'f 2' >t.rep
    run 0 ./mdriver --html explicit.html -c t.rep "$ROOT/traces/synth-misfit.rep"
    in_browser holes 'implicit.html#tiny-realloc.rep&line=10' links 'explicit.html#t.rep&line=6' \
        fragmentation explicit.html#synth-misfit.rep
}

test_page_of_the_default_suite() {
    build allocators/mm-explicit.c
    run 0 ./mdriver --json --html page.html
    holds "$(wc -c <page.html) < 5000000 && $(json findings) > 0"
    in_browser suite page.html
}

test_map_under_a_debugger_says_what_it_lacks() {
    [[ -z ${SANITIZE:-} ]] || return 0 # LeakSanitizer cannot run under ptrace
    build_faulty
    run 0 gdb -q -nx -batch -ex run --args ./mdriver --map -c ok.rep
    has out '^   2 blocks in 80 B: 40% payload'
    has out 'blocks are not listed, .*debugger'
}

# The request, from 1, after which the most payload is live.
peak_request() {
    awk '/^[arf] / { n++; new = $1 == "f" ? 0 : $3; live += new - size[$2]; size[$2] = new }
         live > peak { peak = live; at = n } END { print at }' "$1"
}

# worst_error NAME TAG_TYPE INDEX: in percent of the heap, over the shorter scored traces. The
# allocator's header is element INDEX of a payload seen as an array of TAG_TYPE.
worst_error() {
    printf '%s\n' "#define ALLOCATOR \"$ROOT/allocators/mm-$1.c\"" \
        "#define BLOCK_BYTES(payload) ((size_t)(($2 *)(payload))[$3] & ~(size_t)7)" \
        "#include \"$ROOT/tests/allocators/census.h\"" >census.c
    build census.c
    local trace truth
    for trace in "$ROOT"/traces/*.rep; do
        (($(wc -l <"$trace") < 16000)) || continue # what it prints is gathered request by request
        run 0 ./mdriver --json -c "$trace"
        [[ $(json traces.0.weight) != 0 ]] || continue
        truth=$(json traces.0.output | awk -v peak="$(peak_request "$trace")" '$1 == peak { print $2 }')
        [[ $truth ]] || fail "no census at the peak of $trace"
        echo "$truth" "$(json traces.0.heap_bytes)" "$(json traces.0.split.payload)" \
            "$(json traces.0.split.padding)" "$(json traces.0.split.overhead)" "${trace##*/}"
    done >census.txt
    awk '{ error = 100 * ($3 + $4 + $5 - $1) / $2; printf "%.2f %s\n", error < 0 ? -error : error, $6 }' census.txt |
        sort -rn | awk 'NR == 1 { print $1 }'
}

test_split_agrees_with_the_allocators_own_headers() {
    holds "$(worst_error naive uint32_t -2) < 0.5"
    holds "$(worst_error implicit uint64_t -1) < 1"
    holds "$(worst_error explicit size_t -1) < 1"
    holds "$(worst_error segregated uint32_t -1) < 1"
}
