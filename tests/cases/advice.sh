# shellcheck shell=bash
# Advice, on allocators that each lack one thing. `make bench-advice` weighs the estimates.

build_lacking() {
    printf '#define LACKS %s\n#include "%s"\n' "$1" "$ROOT/tests/allocators/lacking.c" >mm.c
    build mm.c
}

# The kinds of all findings on one trace. Speed's are left out, since they rest on the clock.
findings_on() {
    run 0 ./mdriver --json "$ROOT/traces/$1"
    local i
    for ((i = 0; i < $(json findings); i++)); do json "findings.$i.kind"; done | sed /^search/d
}

expect_first() {
    build_lacking "$1"
    equal "$(findings_on "$3" | head -n 1)" "$2"
}

test_advice_on_holes() {
    expect_first REUSE reuse git.rep
    expect_first SPLIT split git.rep
    expect_first MERGE merge synth-coalesce.rep
    expect_first MERGE_NEXT merge-next synth-grow.rep
    expect_first MERGE_PREVIOUS merge-previous synth-grow.rep
}

test_advice_on_growth_and_sizes() {
    expect_first GROWTH growth dash.rep
    expect_first CHUNK chunk dash.rep
    expect_first ROUNDING rounding synth-uniform.rep
    expect_first TAGS tags synth-ngrams.rep
    expect_first MIN_BLOCK min-block synth-ngrams.rep
}

test_advice_invents_no_flaw() {
    build_lacking NOTHING
    equal "$(findings_on synth-ngrams.rep)" ""
}

test_advice_comes_with_evidence_and_a_trace_that_shows_it() {
    build_lacking REALLOC
    { echo 'a 0 9000' && seq -f 'r 0 %g' 10000 1000 30000; } >grow.rep
    run 0 ./mdriver grow.rep
    has out '^About [0-9]+ points: Let realloc resize'
    has out 'realloc moved a block'
    has out 'See it: ./mdriver --story build/advice/realloc.rep$'
    holds "$(grep -c '^[arf] ' build/advice/realloc.rep) <= 6"
    run 0 ./mdriver -c grow.rep
    lacks out 'About'
}

# Such a search makes this trace many times slower than the target, however noisy the clock.
test_advice_names_the_search_that_grows() {
    local lack
    for lack in ALL LIST CLASS; do
        build_lacking SEARCH_$lack
        run 0 ./mdriver --json "$ROOT/traces/synth-misfit.rep"
        equal "$(json findings.0.kind)" "search-${lack,,}"
    done
}
