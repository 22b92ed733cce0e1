# shellcheck shell=bash
# A failure names the line at fault, and comes with a short trace that shows it.
# shellcheck source=tests/explain_lib.sh
source "$ROOT/tests/explain_lib.sh"

test_typical_bugs() {
    build "$STUDENT"
    run 0 ./mdriver -c lab/traces/sed.rep
    [[ ! -e build/failures ]] || fail "a passing run saved something"
    typical_bugs_are_explained

    explains no-room-for-footer crash load-prev
    has report "the payload replaced what had been written at $(at footer) in set_tags"
    trace 'a 0 100' 'a 1 24'
    explains size-not-rounded misaligned header -c t.rep
    has report 'block_size at student.c'
    trace 'a 0 100' 'a 1 8'
    explains divides-by-zero crash divide -c t.rep
    explains remainder-too-small crash through-prev
}

test_a_changed_payload_is_blamed_on_the_call_that_changed_it() {
    build "$STUDENT"
    trace 'a 0 16' 'a 1 200' 'a 2 200' 'f 0' 'r 2 16' 'a 3 8' 'f 1'
    BUG=copies-old-size run 1 ./mdriver -c t.rep
    has out '^t.rep:5: realloc\(block 2, 16\) changed byte 0 of block 1, which is still in use$'
    has out "^  written by a copy of 208 bytes .* $(at copy) in mm_realloc$"
    has out '^  block 1: 200 bytes at heap\+0x30, allocated at t.rep:2$'
}

test_a_misaligned_block_is_traced_to_the_growth_that_caused_it() {
    trace 'a 0 12' 'a 1 16'
    cat >mm.c <<'END'
#include "memlib.h"
int mm_init(void) { return 0; }
void *mm_malloc(size_t size) { return mem_sbrk((int)size); }
void mm_free(void *block) {}
void *mm_realloc(void *block, size_t size) { return 0; }
END
    build mm.c
    run 1 ./mdriver -c t.rep
    has out '^t.rep:2: .* not aligned'
    has out 'grew by an unaligned 12 bytes, during malloc.12. at t.rep:1, at mm.c:3 in mm_malloc'
}

test_a_wrong_result_of_realloc_to_0_is_reallocs_own() {
    trace 'a 0 24' 'r 0 0'
    sed 's/return old ? NULL :/return old ? old :/' "$STUDENT" >student.c
    build student.c
    run 1 ./mdriver -c t.rep
    has out '^  it returned soon after student.c:[0-9]+ in mm_realloc$'
}

test_a_global_that_is_not_reset() {
    build "$STUDENT"
    trace 'a 0 4000' 'a 1 24' 'f 0'
    BUG=list-not-reset run 0 ./mdriver -c t.rep
    BUG=list-not-reset run 1 ./mdriver t.rep
    has out 'fails after a second mm_init'
    has out 'a global was not reset.*: free_list$'
    has out ': ./mdriver -f build/failures/t.rep$'
    BUG=list-not-reset run 1 ./mdriver -f build/failures/t.rep
    has out 'in timed pass'
}

test_the_checker_finds_the_call_that_broke_the_heap() {
    build "$STUDENT"
    CHECK=1 explains neighbour-stays-listed crash through-prev
    has report 'mm_checkheap first fails after free\(block 0\) at build/failures/sed.rep:2'
    has report "stopped the program at $(at objection) in mm_checkheap"
    has report 'coalesce at student.c'

    trace 'a 0 8' 'a 1 8' 'f 1' 'f 0'
    CHECK=1 explains neighbour-stays-listed checker objection -D -c t.rep
}

test_a_call_is_not_said_to_have_read_what_the_one_before_it_read() {
    trace 'a 0 8' 'a 1 24'
    sed 's/^    place(block, size);/& (void)*(volatile size_t *)header(block);/
        s/^    (void)lineno;/& abort();/' "$STUDENT" >mm.c
    build mm.c
    run 1 ./mdriver -c t.rep
    has out 'it stopped the program at mm.c:[0-9]+ in mm_checkheap'
    lacks out 'had (just )?read'

    sed 's/^    (void)lineno;/& if (free_list) abort();/' "$STUDENT" >mm.c
    build mm.c
    run 1 ./mdriver -c t.rep
    has out 'it had just read .* from free_list, at mm.c:[0-9]+ in mm_checkheap'
}

# The 99 frees before the bad one have run all of its lines but forget's.
test_suspects_are_the_lines_that_good_calls_did_not_run() {
    sed 's/^    if (HAS("inserted-twice"))$/    if (++frees == 100) forget(block);\n&/
        s/^void mm_free.*/static int frees;\nstatic void forget(struct links *b) { free_list = b->next; }\n&/' \
        "$STUDENT" >mm.c
    build mm.c
    for _ in {1..100}; do printf 'a 0 8\nf 0\n'; done >t.rep
    CHECK=1 run 1 ./mdriver -c t.rep
    has out 'mm_checkheap first fails after free\(block [0-9]+\) at build/failures/t.rep:200$'
    equal "$(grep -A1 'likeliest first' out | tail -n 1 | xargs)" \
        "forget at mm.c:$(grep -n '^static void forget' mm.c | cut -d: -f1)"
}

test_the_command_carries_the_options_that_matter() {
    build "$STUDENT"
    for _ in {1..12}; do printf 'a 0 1000\nf 0\n'; done >t.rep
    explains never-reuses out-of-memory sbrk --heap-limit 4K -c t.rep
    has report 'never has more than 1000 B in use'
    explains no-null-check crash through-next -d 0 -c t.rep
    has report 'mdriver -d 0 -c'
    cp t.rep "it's a trace.rep"
    explains no-null-check crash through-next -c "it's a trace.rep"
}

test_one_cause_is_reported_once() {
    build "$STUDENT"
    BUG=no-null-check run 1 ./mdriver -c lab/traces/sed.rep -c lab/traces/ld.rep -c lab/traces/dash.rep
    equal "$(grep -c 'shortest trace' out) $(echo build/failures/*)" "1 build/failures/sed.rep"
    has out 'the same cause fails: ld.rep:[0-9]+ dash.rep'
    BUG=no-null-check run 1 ./mdriver --json -c lab/traces/sed.rep -c lab/traces/ld.rep
    equal "$(json traces.1.error.source) $(json traces.1.error.same_as)" "$(at through-next) sed.rep"
}

test_saving_a_reproducer_loses_nothing() {
    build "$STUDENT"
    export BUG=placed-block-stays-listed
    mkdir -p build/failures other
    cp lab/traces/sed.rep build/failures
    run 1 ./mdriver --json -c build/failures/sed.rep
    cmp lab/traces/sed.rep build/failures/sed.rep
    equal "$(json traces.0.error.reproducer)" build/failures/sed-2.rep

    trace 'a 0 472' 'a 1 120'
    printf 'a 0 496\na 1 600\n' >other/t.rep
    run 1 ./mdriver --json -c t.rep -c other/t.rep
    equal "$(json traces.0.error.reproducer)" build/failures/t.rep
    equal "$(json traces.1.error.reproducer)" build/failures/t-2.rep

    rm -r build/failures && touch build/failures
    run 1 ./mdriver -c t.rep
    has out 'student.c:[0-9]+ in set_tags'
    has out 'cannot be saved as build/failures/t.rep'
}

test_runaway_recursion() {
    build tests/allocators/faulty.c
    trace 'a 0 8' 'a 1 77'
    FAULT=recursion run 1 ./mdriver -c t.rep
    has out 'the calls never end at faulty.c:[0-9]+ in recurse, called from die'
}

test_a_failure_that_the_instrumented_build_lacks_is_not_guessed_at() {
    local declaration='extern char __start_instrumented_code[], __stop_instrumented_code[];'
    local is_plain='(char *)mm_free < __start_instrumented_code || (char *)mm_free >= __stop_instrumented_code'
    sed "/@assert/a $declaration if (request == 77 && ($is_plain)) return NULL;" "$STUDENT" >mm.c
    build mm.c
    trace 'a 0 8' 'a 1 77' 'f 0'
    run 1 ./mdriver --json -c t.rep
    equal "$(json traces.0.error.source)" null
    json traces.0.error.explanation >report
    has report 'the instrumented build does not reproduce'
    equal "$(cat build/failures/t.rep)" 'a 0 77'
}
