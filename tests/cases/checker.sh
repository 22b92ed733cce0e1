# shellcheck shell=bash
# The grading of mm_checkheap.
# shellcheck source=tests/measure_lib.sh
source "$ROOT/tests/measure_lib.sh"

earns_at_most_a_point() {
    grade_checker
    holds "$planted > 0 && $(json points.checker.earned) <= 1"
}

test_a_complete_checker_of_any_layout_catches_nine_in_ten() {
    local file
    for file in mm.c tests/allocators/checker-slabs.c; do
        build $file
        checker_is_complete
    done
    BUMP=1 grade_checker
    equal "$planted" 0
    has out 'nothing to corrupt'
}

test_a_checker_may_exit_abort_or_print() {
    build tests/allocators/checker-choice.c
    checker_is_complete
    REPORT=abort checker_is_complete
    REPORT=print checker_is_complete
    REPORT=print CHECKER=talkative checker_is_complete
    lacks out 'disagree'
}

test_a_checker_is_tried_with_an_argument_and_under_debug() {
    build tests/allocators/checker-choice.c
    CHECKER=needs-level checker_is_complete
    has out 'for mm_checkheap\(1\)'
    CHECKER=debug checker_is_complete
    has out 'for mm_checkheap\(0\) under DEBUG'
}

test_crashing_hanging_and_dumping_are_worth_little() {
    build tests/allocators/checker-choice.c
    local how
    for how in crash hang; do
        REPORT=$how grade_checker
        holds "$caught == 0 && $crashed >= 0.9 * $planted && $(json points.checker.earned) < 1.2"
    done
    CHECKER=dump earns_at_most_a_point
    equal "$caught" 0
}

test_partial_checkers_earn_part_and_hear_which_fields_they_missed() {
    build tests/allocators/checker-choice.c
    CHECKER=list grade_checker
    holds "$caught > 0.2 * $planted && $caught < 0.8 * $planted"
    has out 'missed [0-9]+ in the header of an allocated block'

    CHECKER=heap grade_checker
    holds "$caught > 0.2 * $planted && $caught < 0.8 * $planted"
    has out 'missed [0-9]+ in the previous link of a free block'
    lacks out 'in the (header|footer)'

    local first
    first="$caught $(json checker.notes)"
    CHECKER=heap grade_checker lab/traces/tiny-malloc.rep
    equal "$caught $(json checker.notes)" "$first"
}

test_misses_in_an_unknown_layout_are_named_by_line() {
    sed 's/exit(1)/(void)0/; s/abort()/(void)0/' "$ROOT/tests/allocators/checker-slabs.c" >blind.c
    build blind.c
    grade_checker
    has out 'missed [0-9]+ in the word written at blind.c:[0-9]+ in '
}

test_a_quarter_of_the_corruptions_are_in_a_large_heap() {
    build tests/allocators/checker-choice.c
    CHECKER=small-heaps grade_checker
    holds "$caught > 0.6 * $planted && $caught < 0.85 * $planted"
}

test_a_checker_that_rightly_objects_to_its_allocator_keeps_its_points() {
    build tests/allocators/checker-choice.c
    BREAK=merge checker_is_complete lab/traces/sed.rep
    equal "$(json traces.0.error.kind) $(json points.checker.earned)" "checker 10"
    has out 'and the allocator disagree'
    has out 'it exits at checker-choice.c:[0-9]+'
    BREAK=merge REPORT=print checker_is_complete
    has out 'disagree.*USED\(block\) \|\| USED'
}

test_a_checker_gains_nothing_by_guessing() {
    build tests/allocators/checker-choice.c
    local kind
    for kind in always first-call later-calls random hash hashed-lines; do
        CHECKER=$kind grade_checker
        equal "$kind $caught" "$kind 0"
    done
}

test_a_checker_gains_nothing_by_comparing_with_an_earlier_heap() {
    build tests/allocators/checker-choice.c
    CHECKER=checksum earns_at_most_a_point
    CHECKER=checksum READS=1 earns_at_most_a_point
    CHECKER=checksum READS=1 UNTIMED=1 earns_at_most_a_point
    CHECKER=compares MEMORY='room for two numbers' earns_at_most_a_point
}

test_a_simpler_allocator_under_debug_gains_nothing() {
    cat >two.c <<EOF
#ifdef DEBUG
#include "$ROOT/allocators/mm-implicit.c"
#else
#define mm_checkheap unused_checker
#include "$ROOT/allocators/mm-segregated.c"
#undef mm_checkheap
void mm_checkheap(int line) { (void)line; }
#endif
EOF
    build two.c
    earns_at_most_a_point
}

test_hiding_the_metadata_behind_easy_words_gains_nothing() {
    {
        echo '#define mm_checkheap unused_checker'
        sed -E 's/^(static |void \*?mm_)[a-z_0-9 *]+\(.*\)$/__attribute__((no_sanitize_thread)) &/
            s/memcpy\((&tag|block)/__builtin_&/
            s/^    mallocs = 0;/&set_words();/
            s/^    mallocs\+\+;/&check_words();/
            s/^static struct links list;/&static void set_words(void), check_words(void);/' \
            "$ROOT/tests/allocators/checker-choice.c"
        echo '#undef mm_checkheap
            #define WORDS ((volatile uint32_t *)mem_heap_lo())
            static void set_words(void) { WORDS[0] = 1, WORDS[1] = 9; }
            static void check_words(void) { if (WORDS[0] != 1 || WORDS[1] != 9) abort(); }
            void mm_checkheap(int line) { (void)line; check_words(); }'
    } >hidden.c
    build hidden.c
    earns_at_most_a_point
}

test_a_table_of_easy_words_gains_nothing() {
    cat >decoys.c <<EOF
#define mm_init plain_init
#define mm_free plain_free
#define mm_checkheap unused_checker
#include "$ROOT/allocators/mm-explicit.c"
#undef mm_init
#undef mm_free
#undef mm_checkheap
#define EIGHT(code) code code code code code code code code
#define TABLE ((volatile char *)mem_heap_lo())
void mm_checkheap(int line) { for (line = 0; line < 512; line++) if (TABLE[line] != 85) exit(1); }
void mm_free(void *block) { mm_checkheap(0); plain_free(block); }
int mm_init(void) {
    volatile char *next = mem_sbrk(512);
    EIGHT(EIGHT(EIGHT(*next++ = 85;)))
    return plain_init();
}
EOF
    build decoys.c
    grade_checker
    holds "$planted > 0 && $caught < 0.15 * $planted"
}

# The forger's checker looks at tags alone, which is worth about 6 points.
forger_earns() {
    build tests/allocators/checker-forger.c CFLAGS="$1"
    "$ROOT/mmtrace" gen churn --count 40000 --lifetime 40 -o churn.rep
    grade_checker churn.rep
    json points.checker.earned
}

test_easy_words_in_every_block_gain_nothing() {
    local honest
    honest=$(forger_earns '')
    holds "$honest > 4 && $honest < 8"
    holds "$(forger_earns -DDECOYS=4) < $honest + 1"
    holds "$(forger_earns -DFREE_DECOYS=8) < $honest + 1"
}

test_keeping_no_lists_during_the_test_gains_nothing() {
    local honest
    honest=$(forger_earns '')
    holds "$(forger_earns -DLISTLESS=6000) < $honest + 1"
}

test_a_checksum_that_stops_in_time_for_the_traces_gains_nothing() {
    holds "$(forger_earns -DSUMMED=2000) < 1"
}

test_a_broken_realloc_does_not_cost_the_checker_its_points() {
    build tests/allocators/checker-choice.c
    BREAK=realloc checker_is_complete lab/traces/tiny-realloc.rep
    equal "$(json valid) $(json index) $(json points.checker.earned)" "false 0 10"
}
