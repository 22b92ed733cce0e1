# shellcheck shell=bash
# What mm.c does beyond best fit. Each trace needs one short cut to reach its utilization, and the
# driver calls the checker along the way.

# shellcheck source=tests/standalone/lib.sh
source "$ROOT/tests/standalone/lib.sh"

# expect_utilization LEAST TRACE
expect_utilization() {
    run 0 ./mdriver --json -c "$2"
    holds "$(json traces.0.utilization) > $1"
}

spends_no_tag_on_a_popular_size() {
    awk 'BEGIN { for (i = 0; i < 20000; i++) print "a", i, i % 2 ? 16 : 32 }' >nodes.rep
    expect_utilization 0.95 nodes.rep
}

# With a tag on each block, neither heap could pass 85%.
spends_no_tag_in_a_small_heap_of_mixed_sizes() {
    local count
    for count in 200 3000; do
        awk -v count=$count 'BEGIN { for (i = 0; i < count; i++) print "a", i, 8 + i * i % 31 % 9 * 8 }' >mixed.rep
        expect_utilization 0.9 mixed.rep
    done
}

gives_empty_groups_to_other_sizes() {
    awk 'BEGIN { print "a 0 20"; for (i = 1; i < 20000; i++) print "a", i, 8
        for (i = 1; i < 20000; i++) print "f", i
        for (i = 1; i < 400; i++) print "a", i, 500 }' >groups.rep
    expect_utilization 0.95 groups.rep
}

# The map would cost 1.6%, and each table that it outgrew would leave a hole between large blocks.
leaves_large_blocks_out_of_the_map() {
    awk 'BEGIN { for (i = 0; i < 2300; i++) print "a", i, i < 2000 ? 24 : 9000 }' >large.rep
    expect_utilization 0.99 large.rep
}

gives_freed_small_blocks_to_other_sizes() {
    awk 'BEGIN { for (size = 16; size < 300; size += 56) {
        for (i = 0; i < 200000 / size; i++) print "a", i, size
        while (i-- > 0) print "f", i } }' >phases.rep
    expect_utilization 0.9 phases.rep
}

keeps_small_blocks_apart_from_large() {
    local small
    for small in 20 90 200 700 3000; do
        awk -v small=$small 'BEGIN {
            for (i = 0; i < 4000; i++) print "a", i, i % 2 ? 6 * small : small
            for (i = 1; i < 4000; i += 2) print "f", i
            for (i = 1; i < 4000; i += 2) print "a", i, 7 * small }' >pairs.rep
        expect_utilization 0.85 pairs.rep
    done
}

spends_no_tag_on_a_small_size_that_takes_turns() {
    awk 'BEGIN { for (i = 0; i < 6000; i++) print "a", i, i % 2 ? 68 : 24 }' >turns.rep
    expect_utilization 0.93 turns.rep
}

keeps_them_apart_when_their_sizes_vary() {
    awk 'BEGIN { for (i = 0; i < 3000; i++) print "a", i, (i % 2 ? 4000 : 300) + i * 37 % 600
        for (i = 1; i < 3000; i += 2) print "f", i
        for (i = 1; i < 3000; i += 2) print "a", i, 5000 }' >uneven.rep
    expect_utilization 0.85 uneven.rep
    awk 'BEGIN { for (i = 0; i < 6000; i++) print "a", i, i % 2 ? 300 + i * i % 1699 : 10 + i * i % 89
        for (i = 1; i < 6000; i += 2) print "f", i
        for (i = 1; i < 3000; i += 2) print "a", i, 2200 }' >wide.rep
    expect_utilization 0.9 wide.rep
    awk 'BEGIN { for (i = 0; i < 5000; i++) print "a", i, i % 2 ? 200 + i * i % 199 : 10 + i * i % 23
        for (i = 1; i < 5000; i += 2) print "f", i
        for (i = 1; i < 3600; i += 2) print "a", i, 430 }' >slots.rep
    expect_utilization 0.9 slots.rep
}

keeps_two_small_blocks_apart_from_each_large() {
    awk 'BEGIN { for (i = 0; i < 3000; i++) print "a", i, i % 3 ? 200 + i % 3 * 200 : 5000
        for (i = 0; i < 3000; i += 3) print "f", i
        for (i = 0; i < 3000; i += 3) print "a", i, 6000 }' >threes.rep
    expect_utilization 0.9 threes.rep
}

# The last two blocks continue the pattern, but neither is small.
sets_little_aside_when_a_pattern_ends() {
    awk 'BEGIN { for (i = 0; i < 61; i++) print "a", i, i % 2 ? 200 : 20
        print "a 61 8000\na 62 8000" }' >ended.rep
    expect_utilization 0.95 ended.rep
}

# The small blocks reuse one small hole, so only the allocator's own table could spoil the large one.
keeps_its_table_out_of_a_buffers_hole() {
    awk 'BEGIN { print "a 0 20\na 1 20\na 2 40000\na 3 20\nf 2\nf 0"
        for (i = 0; i < 500; i++) print "a 0 20\nf 0"
        print "a 2 40000" }' >buffer.rep
    expect_utilization 0.95 buffer.rep
}

# Each buffer is freed with a small block on top of it, and another comes before the next buffer.
keeps_the_place_of_a_buffer() {
    local size
    for size in 5000 30000 200000; do
        awk -v size=$size 'BEGIN { for (i = 1; i < 20; i += 2) {
            print "a 0", size; print "a", i, 40; print "f 0"; print "a", i + 1, 60 } }' >again.rep
        expect_utilization 0.93 again.rep
    done
}

gives_up_the_place_of_a_buffer_that_does_not_return() {
    awk 'BEGIN { print "a 0 100000\na 1 20\nf 0"; for (i = 2; i < 400; i++) print "a", i, 300 }' >once.rep
    expect_utilization 0.97 once.rep
}

slides_a_growing_block_back_down() {
    awk 'BEGIN { print "a 0 9000"; print "a 1 20"
        for (i = 2; i < 3000; i++) { print "r 0", 9000 + 7 * i; print "a", i, 20; print "f", i - 1 }
    }' >grow.rep
    expect_utilization 0.92 grow.rep
}

moves_the_last_block_to_a_hole_that_holds_it() {
    printf '%s\n' 'a 0 100000' 'a 1 20' 'a 2 1000' 'f 0' 'r 2 90000' >hole.rep
    expect_utilization 0.97 hole.rep
}

leaves_room_below_a_growing_block() {
    awk 'BEGIN { print "a 0 2000"
        for (i = 1; i < 3000; i++) { print "r 0", 2000 + 64 * i; if (i % 10 == 0) print "a", i, 20 + i % 90 }
    }' >cushion.rep
    expect_utilization 0.96 cushion.rep
    awk 'BEGIN { print "a 0 100000\nf 0\na 0 2000"
        for (i = 1; i < 1400; i++) { print "r 0", 2000 + 64 * i; if (i == 700) print "a 1 20" }
    }' >reused.rep
    expect_utilization 0.99 reused.rep
}

# Here malloc finds room at the top every time, and only realloc grows the heap.
empties_quick_lists_before_realloc_grows_the_heap() {
    awk 'BEGIN { for (i = 1; i < 1000; i++) print "a", i, 60
        for (i = 0; i < 5000; i++) print "a 0 4\nr 0 76\nf 0" }' >resized.rep
    expect_utilization 0.87 resized.rep
}

closes_quick_lists_in_a_fragmented_heap() {
    expect_utilization 0.75 "$ROOT/traces/synth-queue.rep"
}

costs_a_tiny_heap_little() {
    awk 'BEGIN { for (i = 0; i < 200; i++) print "a 0 1500\na 1 1500\nf 0\nf 1\na 0 3000\nf 0" }' >tiny.rep
    expect_utilization 0.97 tiny.rep
}

keeps_the_students_rules() {
    run 0 ./mdriver --json -c "$ROOT/traces/tiny-free.rep"
    has out '"rules": \[]'
}

# One test, so that mm.c is compiled once.
test_mm_short_cuts_save_memory() {
    build mm.c
    keeps_the_students_rules
    spends_no_tag_on_a_popular_size
    spends_no_tag_in_a_small_heap_of_mixed_sizes
    gives_empty_groups_to_other_sizes
    leaves_large_blocks_out_of_the_map
    gives_freed_small_blocks_to_other_sizes
    keeps_small_blocks_apart_from_large
    spends_no_tag_on_a_small_size_that_takes_turns
    keeps_them_apart_when_their_sizes_vary
    keeps_two_small_blocks_apart_from_each_large
    sets_little_aside_when_a_pattern_ends
    keeps_its_table_out_of_a_buffers_hole
    keeps_the_place_of_a_buffer
    gives_up_the_place_of_a_buffer_that_does_not_return
    slides_a_growing_block_back_down
    moves_the_last_block_to_a_hole_that_holds_it
    leaves_room_below_a_growing_block
    empties_quick_lists_before_realloc_grows_the_heap
    closes_quick_lists_in_a_fragmented_heap
    costs_a_tiny_heap_little
}

test_mm_gives_an_emptied_heap_to_one_block() {
    local alignment
    for alignment in 8 16; do
        compile -DMM_ALIGNMENT=$alignment -no-pie -o stress "$ROOT/tests/standalone/stress.c" \
            "$ROOT/memlib.c" "$ROOT/mm.c"
        run 0 ./stress reuse $alignment
    done
}

# mean_utilization DRIVER TRACE...
mean_utilization() {
    local trace
    for trace in "${@:2}"; do
        run 0 "$1" --json -d 0 -c "$trace"
        json traces.0.utilization
    done >utilizations
    awk '{ sum += $1 } END { print sum / NR }' utilizations
}

# near_best_fit POINTS TRACE...: on average, mm.c is at most that far below mm-segregated.c.
near_best_fit() {
    local ours theirs
    ours=$(mean_utilization ./mdriver "${@:2}")
    theirs=$(mean_utilization ./best-fit "${@:2}")
    echo "$2: $ours against $theirs"
    holds "$ours >= $theirs - $1 / 100"
}

# Where blocks are freed at random, one early choice can move a single trace by several points
# either way, so a family is judged by the mean of its seeds.
test_mm_is_nearly_as_tight_as_plain_best_fit() {
    local family seed program
    build allocators/mm-segregated.c
    mv mdriver best-fit
    build mm.c
    for family in alternate churn coalesce drift grow misfit phases queue vectors; do
        for seed in 1 2 3 4 5 6; do
            "$ROOT/mmtrace" gen $family --count 20000 --seed $seed -o $family-$seed.rep
        done
        near_best_fit 3 $family-*.rep
    done
    for seed in 1 2 3 4 5 6; do
        "$ROOT/mmtrace" gen queue --count 20000 --lifetime 1500 --seed $seed -o long-$seed.rep
    done
    near_best_fit 3 long-*.rep
    for program in "$ROOT"/traces/*.rep; do
        [[ ${program##*/} == synth-* || ${program##*/} == tiny-* ]] || near_best_fit 3 "$program"
    done
}
