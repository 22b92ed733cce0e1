# shellcheck shell=bash
# What mm.c does beyond best fit. Each trace needs one short cut to reach its utilization, and the
# driver calls the checker along the way.

# expect_utilization LEAST TRACE
expect_utilization() {
    run 0 ./mdriver --json -c "$2"
    holds "$(json traces.0.utilization) > $1"
}

spends_no_tag_on_a_popular_size() {
    awk 'BEGIN { for (i = 0; i < 20000; i++) print "a", i, i % 2 ? 16 : 32 }' >nodes.rep
    expect_utilization 0.95 nodes.rep
}

gives_empty_runs_to_other_sizes() {
    awk 'BEGIN { for (size = 16; size < 300; size += 56) {
        for (i = 0; i < 200000 / size; i++) print "a", i, size
        while (i-- > 0) print "f", i } }' >phases.rep
    expect_utilization 0.9 phases.rep
}

keeps_small_blocks_apart_from_large() {
    local small
    for small in 20 90 700; do
        awk -v small=$small 'BEGIN {
            for (i = 0; i < 4000; i++) print "a", i, i % 2 ? 6 * small : small
            for (i = 1; i < 4000; i += 2) print "f", i
            for (i = 1; i < 4000; i += 2) print "a", i, 7 * small }' >pairs.rep
        expect_utilization 0.85 pairs.rep
    done
}

slides_a_growing_block_back_down() {
    awk 'BEGIN { print "a 0 9000"; print "a 1 20"
        for (i = 2; i < 3000; i++) { print "r 0", 9000 + 7 * i; print "a", i, 20; print "f", i - 1 }
    }' >grow.rep
    expect_utilization 0.92 grow.rep
}

costs_a_tiny_heap_little() {
    awk 'BEGIN { for (i = 0; i < 200; i++) print "a 0 1500\na 1 1500\nf 0\nf 1\na 0 3000\nf 0" }' >tiny.rep
    expect_utilization 0.96 tiny.rep
}

# One test, so that mm.c is compiled once.
test_mm_short_cuts_save_memory() {
    build mm.c
    spends_no_tag_on_a_popular_size
    gives_empty_runs_to_other_sizes
    keeps_small_blocks_apart_from_large
    slides_a_growing_block_back_down
    costs_a_tiny_heap_little
}
