# shellcheck shell=bash
# Hidden variants, and what the driver says of a scale. formula.sh has the arithmetic.

variant() {
    "$ROOT/mmtrace" gen --variant "$1" --seed "$2"
}

# alternating SMALL LARGE LARGER: the large blocks give way to larger ones, which miss their holes.
alternating() {
    awk -v small="$1" -v large="$2" -v larger="$3" 'BEGIN {
        for (i = 0; i < 2000; i++) print "a", i, i % 2 ? large : small
        for (i = 1; i < 2000; i += 2) print "f", i
        for (i = 1; i < 2000; i += 2) print "a", i, larger }'
}

# The sizes of a trace on standard input, each rounded up to a word.
sizes() {
    awk '/^[ar] / { print int(($3 + 3) / 4) * 4 }' | sort -nu | xargs
}

test_variants_scale_sizes_that_pay_to_round_by_a_power_of_two() {
    alternating 64 448 512 >large.rep
    alternating 16 112 128 >small.rep
    equal "$(variant large.rep 1 | sizes)" "64 224 256"
    equal "$(variant small.rep 1 | sizes)" "16 224 256"
}

test_variants_move_other_sizes_within_their_word() {
    local size seed varied
    for size in 64 70 448 4095; do
        echo "a 0 $size" >t.rep
        for seed in 1 2 3; do
            varied=$(variant t.rep "$seed" | awk '/^a/ { print $3 }')
            holds "$varied != $size"
            equal $(((varied + 3) / 4)) $(((size + 3) / 4))
        done
    done
}

test_variants_change_the_order_and_ask_for_no_more_in_all() {
    local seed trace=$ROOT/traces/synth-drift.rep
    total() { awk '/^a/ { sum += int(($3 + 3) / 4) } END { print sum }'; }
    for seed in 1 2 3; do
        variant "$trace" "$seed" >varied.rep
        holds "$(total <varied.rep) <= $(total <"$trace")"
        grep -o '^[arf]' varied.rep | cksum >>orders
    done
    equal "$(sort -u orders | wc -l)" 3
}

test_variants_leave_a_growing_block_and_its_surroundings_alone() {
    awk 'BEGIN { print "a 0 4000"
                 for (i = 1; i < 2000; i++) print "r 0", 4000 + 5 * i "\na", i, "16\nf", i }' >t.rep
    cmp <(variant t.rep 1 | grep '^[arf]') t.rep
}

test_variants_do_not_double_sizes_that_might_run_the_heap_out() {
    awk 'BEGIN { for (i = 0; i < 3000; i++) print "a", i, i < 1500 ? 30000 : 30016 }' >t.rep
    equal "$(variant t.rep 1 | sizes)" "30000 30016"
}

test_rounding_a_range_of_sizes_gains_nothing_on_a_variant() {
    alternating 64 448 512 >public.rep
    variant public.rep 1 >hidden.rep
    sed 's/^    size_t size = block_size_for(request);/if (request > 400 \&\& request < 512) request = 512;\n&/' \
        "$ROOT/tests/allocators/path.c" >rounds.c
    build rounds.c
    run 0 ./mdriver --json -c public.rep -c hidden.rep
    holds "$(json traces.0.utilization) > 0.9 && $(json traces.1.utilization) < 0.6"
}

test_a_target_that_alignment_rules_out_is_pointed_out() {
    seq -f 'a %g 9' 0 999 | tee one.rep >two.rep
    build allocators/mm-segregated.c
    run 0 ./mdriver one.rep two.rep
    has out 'The target of 81.0% does not suit these traces. Alignment to 8 bytes allows at most'
    has out '^56.2%, and 56.2% with headers. .* make calibrate'

    seq -f 'a %g 21' 0 999 | tee one.rep >two.rep
    run 0 ./mdriver one.rep two.rep
    has out '^87.5%, and 65.6% with headers'

    seq -f 'a %g 28' 0 9 | tee one.rep >two.rep
    run 0 ./mdriver one.rep two.rep
    lacks out 'does not suit'
}
