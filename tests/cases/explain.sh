# shellcheck shell=bash
# A failure is traced to one function and one kind of mistake, with a short trace that shows it.
# shellcheck source=tests/explain_lib.sh
source "$ROOT/tests/explain_lib.sh"

# Closes the list of links.c into a circle.
CIRCLE='/^    SUCC(block) = free_list;/,/^        PRED(free_list) = block;/c\
    PRED(block) = free_list ? PRED(free_list) : block;\
    SUCC(PRED(block)) = block;\
    SUCC(block) = free_list ? free_list : block;\
    PRED(SUCC(block)) = block;
    /^    if (PRED(block) != NULL)/,/^        PRED(SUCC(block)) = PRED(block);/c\
    SUCC(PRED(block)) = SUCC(block);\
    PRED(SUCC(block)) = PRED(block);\
    free_list = SUCC(block) == block ? NULL : SUCC(block);
    '

test_typical_bugs() {
    build "$STUDENT"
    run 0 ./mdriver -c lab/traces/sed.rep
    [[ ! -e build/failures ]] || fail "a passing run saved something"
    typical_bugs_are_explained
}

test_wrong_sizes_are_traced_to_the_line_that_works_them_out() {
    build "$STUDENT"
    explains no-room-for-footer block-too-small block_size
    has report 'malloc\([0-9]+\) got a block with room for [0-9]+'
    trace 'a 0 100' 'a 1 24'
    explains size-not-rounded unaligned-size block_size -c t.rep
    has report 'a block size of 116, which is not rounded up'
    explains remainder-too-small no-room-for-links place
    has report 'a block of 16 bytes, too small for its two links'
    trace 'a 0 100' 'a 1 8'
    explains divides-by-zero stopped mm_malloc -c t.rep
}

test_a_changed_payload_is_blamed_on_the_call_that_changed_it() {
    build "$STUDENT"
    trace 'a 0 16' 'a 1 200' 'a 2 200' 'f 0' 'r 2 16' 'a 3 8' 'f 1'
    explains copies-old-size copy-too-long mm_realloc -c t.rep
    equal "$(json traces.0.error.message)" \
        't.rep:5: realloc(block 2, 16) changed byte 0 of block 1, which is still in use'
}

test_a_stale_rover() {
    mutant rover '/if (rover > block/,+1d'
    trace 'a 0 24' 'a 1 24' 'f 0' 'f 1' 'a 2 24' 'a 3 100' 'a 4 4000' 'a 5 100'
    diagnoses stale-pointer merge -c t.rep
    has report 'left rover pointing inside the merged block'
}

test_a_footer_that_is_not_updated() {
    mutant rover '0,/WORD(FOOT(block)) = bytes;/s///'
    padded_trace 'a 0 2336' 'a 1 8' 'a 2 368' 'f 0' 'a 3 2048' 'f 3' 'a 4 27' 'f 4' 'f 1' \
        'a 5 1600' 'f 2'
    LONGEST=11 diagnoses stale-footer merge -c t.rep
    has report 'says 0x[0-9a-f]+, and its footer, from line [0-9]+, still says 0x'
}

test_a_search_that_takes_a_block_which_is_too_small() {
    mutant links 's/>= bytes)/<= bytes)/'
    diagnoses bad-fit search
}

test_a_back_link_that_is_missed() {
    mutant links 's/PRED(free_list) = block;/;/'
    diagnoses links-disagree push
}

test_a_previous_block_bit_that_is_not_cleared() {
    mutant classes '/&= ~(uint64_t)AFTER_USED/s/.*/after(block)->header \&= ~(uint64_t)0;/; /block->header |= USED/,+1{/after/d}; s/bytes | AFTER_USED | USED/bytes | USED/'
    diagnoses wrong-previous-bit place
}

test_a_merge_that_returns_the_old_address() {
    mutant rover '0,/^        block = PREV(block);/s///
        /bytes += BYTES(HEAD(PREV(block)));/,/else/s/WORD(HEAD(block))/WORD(HEAD(PREV(block)))/'
    trace 'a 0 8' 'a 1 5000' 'a 2 8' 'a 3 4080' 'a 4 100'
    diagnoses stale-pointer merge -c t.rep
}

test_the_tags_at_the_ends_of_the_heap() {
    trace 'a 0 24' 'a 1 24' 'f 0' 'a 2 100'
    mutant links 's/WORD(start) = 1;/WORD(start) = 8;/'
    diagnoses missing-prologue mm_init -c t.rep
    has report 'did not mark the prologue as in use'

    mutant links 's/WORD(HEAD(NEXT(block))) = 1;/WORD(HEAD(NEXT(block))) = 0;/'
    diagnoses missing-prologue grow -c t.rep
    has report 'did not mark the epilogue as in use'

    mutant rover '/^static char .grow/,/^}/{/WORD(HEAD(block)) = bytes;/d}'
    diagnoses missing-header grow -c t.rep

    mutant rover 's/WORD(HEAD(NEXT(block))) = 1;/WORD(HEAD(block)) = 1;/'
    diagnoses wrong-size grow -c t.rep
}

test_what_mm_init_leaves_unset() {
    trace 'a 0 24' 'a 1 24' 'f 0' 'a 2 100'
    mutant classes '/= AFTER_USED | USED;/d'
    diagnoses missing-prologue mm_init -c t.rep

    mutant rover '/^    rover = first;/d'
    diagnoses null-pointer mm_init -c t.rep
    has report 'mm_init does not set rover'
}

test_a_growth_that_is_too_small_for_the_request() {
    mutant rover 's/grow(bytes > STEP ? bytes : STEP)/grow(bytes > STEP ? bytes - TAGS : STEP)/'
    trace 'a 0 4088' 'a 1 8000' 'a 2 24'
    diagnoses block-too-small mm_malloc -c t.rep
    has report 'grow by only 8000 bytes, for a block of 8008'
}

test_a_growth_by_a_size_that_was_never_set() {
    mutant rover 's/block = grow(bytes > STEP.*/{ unsigned more; if (size == 1) more = 16; block = grow(more); }/'
    trace 'a 0 4088' 'a 1 8000' 'a 2 24'
    diagnoses uninitialized-local mm_malloc -c t.rep
}

test_an_unset_variable_is_not_blamed_on_the_accessor_that_it_is_passed_to() {
    mutant classes 's/^        bytes += size_of(after(block));/struct block *other;\nbytes += size_of(other);/'
    diagnoses uninitialized-local coalesce
    has lines '^> +[0-9]+ \| bytes \+= size_of\(other\)'
}

test_an_unset_variable_is_not_blamed_on_a_helper_that_it_is_passed_to() {
    mutant rover 's/^    unsigned bytes = (unsigned)(size + TAGS + 7) .*/unsigned bytes;\nif (size > 99)\nbytes = (size + 15) \& ~7;/'
    trace 'a 0 24' 'a 1 24'
    diagnoses uninitialized-local mm_malloc -c t.rep
}

test_footers_are_learned_where_a_tag_has_more_room_than_it_uses() {
    mutant rover 's/^#define TAG 4/#define TAG 8/; s/^#define TAGS 8/#define TAGS 16/; s/SMALLEST 16/SMALLEST 24/
        0,/^        WORD(FOOT(block)) = bytes;/{//d}'
    padded_trace 'a 0 2336' 'a 1 8' 'a 2 368' 'f 0' 'a 3 2048' 'f 3' 'a 4 27' 'f 4' 'f 1' \
        'a 5 1600' 'f 2'
    LONGEST=11 diagnoses stale-footer merge -c t.rep
    has story 'footers on all blocks'
}

test_a_macro_that_puts_every_footer_in_the_wrong_place() {
    mutant rover 's/BYTES(HEAD(block)) - TAGS)$/BYTES(HEAD(block)) - TAG)/'
    diagnoses misplaced-footer grow
    has lines '\| #define FOOT\(block\)'
}

test_a_flag_that_is_set_by_a_store_of_one_byte() {
    mutant rover 's/^        WORD(HEAD(block)) = bytes | 1;/WORD(HEAD(block)) = bytes; *HEAD(block) |= 1;/; /memcpy/d'
    trace 'a 0 2000' 'a 1 24' 'r 0 3000'
    diagnoses data-not-copied mm_realloc -c t.rep
    has story 'Layout: 4-byte headers'
}

test_a_small_function_that_judges_a_block_answers_for_its_own_mistakes() {
    local uses='s/if (!TAKEN(HEAD(rover)) && bytes <= BYTES(HEAD(rover)))/if (suits(rover, bytes))/'
    local start='/^static char .search/i static int suits(char *b, unsigned n)\n{\nreturn'
    mutant rover "$uses; $start !TAKEN(HEAD(b)) && n >= BYTES(HEAD(b));\n}"
    diagnoses bad-fit suits
    mutant rover "$uses; $start !TAKEN(b) && n <= BYTES(HEAD(b));\n}"
    diagnoses wrong-word-read suits
}

test_a_list_helper_is_not_blamed_for_the_pointer_that_it_is_given() {
    mutant links '0,/drop(NEXT(block));/s//drop(NEXT(block) - TAGS - TAGS);/'
    trace 'a 0 24' 'a 1 24' 'f 1'
    diagnoses wrong-word-read merge -c t.rep
    has report 'merge passed on a pointer by which drop read'
}

test_a_block_that_is_taken_off_its_list_and_forgotten() {
    mutant links '/bytes += BYTES(HEAD(NEXT(block)));/d'
    padded_trace 'a 0 2048' 'f 0' 'a 1 1104' 'a 2 4' 'a 3 34' 'f 1' 'r 3 2048' 'a 4 24' \
        'f 2' 'a 5 448' 'f 4'
    LONGEST=11 diagnoses blocks-not-merged merge -c t.rep
    has report 'took a block off its list to merge it, but then left it out'
}

test_the_heap_is_checked_between_the_malloc_and_the_free_of_a_realloc() {
    mutant links 's/^        SUCC(PRED(block)) = SUCC(block);/        ;/'
    trace 'a 0 100' 'a 1 100' 'a 2 24' 'f 0' 'r 1 900'
    diagnoses incomplete-unlink drop -c t.rep
}

test_what_a_helper_leaves_is_checked_before_its_caller_covers_it_up() {
    trace 'a 0 24' 'a 1 8000' 'a 2 24' 'f 1' 'a 3 9000' 'f 0' 'f 2'
    mutant rover '0,/bytes += BYTES(HEAD(PREV(block)));/s//bytes = BYTES(HEAD(PREV(block)));/'
    diagnoses tag-overwritten merge -c t.rep
    has report 'That block.s header, from line [0-9]+, says 0x'

    mutant links 's/^        free_list = SUCC(block);/        ;/'
    diagnoses incomplete-unlink drop
}

test_a_start_of_the_heap_that_is_smaller_than_what_mm_init_writes() {
    mutant rover 's/mem_sbrk(4 \* TAG)/mem_sbrk(2 * TAG)/'
    diagnoses start-too-small mm_init
    mutant rover 's/mem_sbrk(4 \* TAG)/mem_sbrk(2 * TAG)/; s/^    first = .*/& mem_sbrk(0);/'
    diagnoses start-too-small mm_init
    lacks story 'grows by 0'
}

test_a_new_head_whose_back_link_leads_to_itself() {
    mutant links '/^static void push/,/^}/s/PRED(free_list) = block/PRED(block) = block/'
    diagnoses links-disagree push
}

test_a_merge_with_the_prologue() {
    mutant rover 's/before = TAKEN(FOOT(PREV(block)))/before = TAKEN(FOOT(block))/'
    diagnoses bad-merge merge
}

test_a_footer_that_is_written_over_the_one_that_a_merge_still_needs() {
    mutant rover '/bytes += BYTES(HEAD(PREV(block)));/{n;s/FOOT(block)/FOOT(PREV(block))/}'
    trace 'a 0 24' 'a 1 8000' 'a 2 24'
    diagnoses tag-overwritten merge -c t.rep
}

test_a_block_that_is_not_marked_is_blamed_on_the_function_that_places_it() {
    mutant rover '/= whole | 1;/d'
    padded_trace 'a 0 2048' 'a 1 5' 'f 0' 'a 2 2048' 'a 3 104'
    diagnoses wrong-used-bit carve -c t.rep
}

test_footers_are_learned_although_a_split_leaves_them_out() {
    mutant rover '/WORD(FOOT(block)) = bytes | 1;/d; /WORD(FOOT(block)) = whole - bytes;/d'
    diagnoses stale-footer carve
}

test_a_helper_and_its_caller_are_told_apart_by_the_file_s_habits() {
    # Here merge leaves its block off the list, and its callers insert it.
    local callers_list='/^static char .merge/,/^}/{/push(block)/d}
        s/^    return merge(block);/    block = merge(block); push(block); return block;/
        s/^        merge(block);/        push(merge(block));/'
    mutant links "$callers_list; /block = PREV(block);/{n;d}"
    diagnoses stale-list-entry merge
    has report 'merged into a block that was still on the free list'

    # And here it expects its block to be on the list.
    local merge_unlists='s/if (PRED(block) != NULL)/if (free_list != NULL \&\& free_list != block)/
        s/^    unsigned bytes = BYTES(HEAD(block));/&\n    drop(block);/
        s/^        merge(block);/        { WORD(HEAD(block)) \&= ~1u; push(block); merge(block); }/'
    mutant links "$merge_unlists"
    trace 'a 0 100' 'a 1 5000'
    diagnoses block-not-listed grow -c t.rep
    has report 'grow called merge with a free block that is not on a list'
}

test_a_list_whose_start_is_never_set() {
    mutant links 's/^    free_list = block;/    ;/; s/^    if (PRED(block) != NULL)/    if (block != free_list)/'
    trace 'a 0 24'
    diagnoses block-not-listed push -c t.rep
    has report 'gave a free block its links, but did not make the list lead to it'
}

test_links_go_by_the_file_s_names_if_no_search_follows_them() {
    # A circle is whole in both directions, and this search only ever tries the first block.
    mutant links "$CIRCLE; s/^    free_list = block;/    free_list = free_list ? free_list : block;/
        s/^    for (char .block = free_list.*/    for (char *block = free_list; block; block = NULL)/"
    sed -i 's/^    SUCC(block) = free_list ? free_list : block;/    SUCC(block) = SUCC(before);\n    SUCC(before) = block;/
        s/^    PRED(block) = free_list ? PRED.*/    char *before = free_list ? PRED(free_list) : (SUCC(block) = block);/
        s/^    SUCC(PRED(block)) = block;/    PRED(block) = before;/' mm.c
    build mm.c
    trace 'a 0 24' 'a 1 24' 'a 2 24' 'a 3 24' 'f 0' 'f 2'
    run 0 ./mdriver --map=6 -c t.rep
    has out '^ +\+0x48 +32  free +next->\+0x88 prev->\+0x8 '
}

test_an_insertion_that_is_harmless_at_first_is_found_behind_the_unlinking_that_it_spoils() {
    mutant links 's/^    free_list = NULL;/&\n    push(grow(STEP));/'
    padded_trace 'a 0 472' 'a 1 120'
    diagnoses block-listed-twice mm_init -c t.rep
}

test_an_unlinking_in_a_circle_is_not_taken_for_an_insertion() {
    mutant links "$CIRCLE; s/block = SUCC(block))\$/block = SUCC(block) == free_list ? NULL : SUCC(block))/
        s/\bdrop(/remove_free(/; s/^        merge(block);/if (BYTES(HEAD(merge(block))) == 64) __builtin_abort();/"
    trace 'a 0 24' 'a 1 24' 'a 2 24' 'f 0' 'f 1'
    diagnoses stopped mm_free -c t.rep
}

test_a_circle_that_fails_at_once_is_not_blamed_for_being_one() {
    sed "$CIRCLE" "$ROOT/bench/mutants/links.c" >mm.c
    sed -i 's/^    PRED(block) = free_list ?.*/if (!free_list) { SUCC(block) = block; PRED(block) = block; free_list = block; return; }\n&/
        s/^    SUCC(PRED(block)) = SUCC(block);/if (SUCC(block) == block) { free_list = NULL; SUCC(block) = NULL; PRED(block) = NULL; }\n&/' mm.c
    build mm.c PINNED=1
    trace 'a 0 24'
    diagnoses null-pointer drop -c t.rep
}

test_a_start_that_only_mm_init_sets_is_still_the_start_of_a_list() {
    mutant links 's/^static char .free_list;/static char *lists[2];\n#define free_list lists[which]/
        s/^static void drop.*/#undef which\n#define which 0\n&/; s/^static void push.*/#define which (BYTES(HEAD(block)) == STEP)\n&/
        s/^    free_list = NULL;/    lists[0] = lists[1] = NULL;\n    grow(STEP);/
        s/^    for (char .block = free_list/    if (lists[1] \&\& !TAKEN(HEAD(lists[1])) \&\& BYTES(HEAD(lists[1])) >= bytes)\n        return lists[1];\n&/; s/\bdrop(/pop(/'
    padded_trace 'a 0 4172' 'a 1 37' 'a 2 4096'
    diagnoses incomplete-unlink pop -c t.rep
}

test_a_loop_that_steps_too_far_is_not_blamed_on_its_caller() {
    mutant rover 's/memcpy(block, old, kept)/copy(block, old, kept)/
        /^mm_init_result_t/i static void copy(char *to, const char *from, size_t n) {\n for (size_t i = 0; i < n; i++, to += 64)\n *to = from[i];\n}'
    trace 'a 0 100' 'r 0 200'
    run 1 ./mdriver --json -c t.rep
    equal "$(json cause.function)" copy
}

test_a_word_between_the_globals_is_not_left_to_mm_init() {
    mutant links 's/^static char .free_list;/static _Alignas(4096) char *free_list, *spare[1];/
        s/^    PRED(block) = NULL;/&\n    PRED(spare[BYTES(HEAD(block)) \/ 64]) = block;/'
    trace 'a 0 24'
    run 1 ./mdriver -c t.rep
    lacks out 'does not set 0x'
}

test_a_payload_that_is_read_for_a_size_is_not_said_to_be_read_for_a_link() {
    mutant classes 's/(char \*)payload - TAG));/(char *)payload + TAG));/'
    trace 'a 0 100' 'f 0'
    run 1 ./mdriver --json -c t.rep
    equal "$(json cause.kind)" wrong-word-read
}

test_a_block_is_lost_by_the_first_store_that_cuts_it_off() {
    mutant links 's/^    if (PRED(block) != NULL)/    if (SUCC(block) != NULL \&\& PRED(block) != NULL)/'
    trace 'a 0 24' 'a 1 24' 'a 2 24' 'a 3 24' 'f 0' 'f 2' 'a 4 100' 'f 1' 'a 5 24' 'a 6 24' \
        'a 7 24' 'a 8 24'
    diagnoses block-not-listed drop -c t.rep
}

test_a_tag_of_mm_init_s_that_is_in_use_but_wrong() {
    trace 'a 0 24' 'a 1 24' 'f 0' 'a 2 100'
    mutant rover 's/WORD(start + 2 \* TAG) = TAGS | 1/WORD(start + 2 * TAG) = TAG | 1/'
    diagnoses wrong-size mm_init -c t.rep
    has report 'wrong size in the footer of the prologue, which takes 8 bytes'

    mutant classes 's/= AFTER_USED | USED;/= USED;/'
    diagnoses wrong-previous-bit mm_init -c t.rep
}

test_a_small_first_free_block_is_not_taken_for_a_prologue() {
    mutant links 's/mem_sbrk(TAGS)/mem_sbrk(TAGS + 32)/; /block = PREV(block);/{n;d}
        s/^    WORD(start + TAG) = 1;/    WORD(start + TAG) = WORD(start + 32) = 32;\n    WORD(start + 32 + TAG) = 1;/
        s/^    free_list = NULL;/&\n    push(start + TAGS);\n    grow(STEP);/'
    run 1 ./mdriver --json -c lab/traces/sed.rep
    equal "$(json cause.function)" merge
}

test_the_function_that_comes_up_with_too_small_a_block_answers_for_it() {
    mutant rover '/^    } else if (!before && after) {/,/else/{/WORD/d}'
    trace 'a 0 9000'
    diagnoses bad-merge merge -c t.rep
    has report 'came up with a block that is too small for carve'
}

test_a_setter_of_all_the_tags_answers_for_a_footer_that_it_leaves_out() {
    mutant classes '/^    \*footer_before(after(block)) = /d; s/^    block->header = \(bytes\|rest\) | AFTER_USED;/    write_block(block, \1, 0);/
        /^static int class_of/i static void write_block(struct block *block, size_t bytes, int used) {\n uint64_t tag = bytes | AFTER_USED | (unsigned)used;\n block->header = tag;\n}'
    padded_trace 'a 0 120' 'a 1 1024' 'f 0' 'f 1'
    diagnoses stale-footer write_block -c t.rep
}

test_headers_are_learned_behind_an_epilogue_that_has_links() {
    mutant rover 's/mem_sbrk(4 \* TAG)/mem_sbrk(6 * TAG)/; s/^    WORD(HEAD(block)) = bytes;/    block -= end ? TAGS : 0, end = 0;\n&/
        s/^    char \*block = mem_sbrk.*/&\n    end = 1;/; s/^static char .rover;/&\nstatic int end;/; s/ | 1;$/ | (rover == NULL);/'
    trace 'a 0 24' 'a 1 24'
    diagnoses wrong-used-bit carve -c t.rep
}

test_a_trace_shrinks_although_its_failure_depends_on_the_bytes_of_a_payload() {
    mutant rover 's/^#define TAG 4/#define TAG 8/; s/^#define TAGS 8/#define TAGS 16/; s/SMALLEST 16/SMALLEST 24/
        0,/^        WORD(FOOT(block)) = bytes;/{//d}'
    padded_trace 'a 0 368' 'a 1 1328' 'a 2 432' 'a 3 184' 'f 1' 'a 4 36' 'a 5 1620' 'f 3' 'a 6 16' \
        'f 6' 'f 2' 'a 7 56' 'f 4'
    LONGEST=13 diagnoses stale-footer merge -c t.rep
}

test_a_block_that_is_unlinked_twice() {
    mutant links '/block = PREV(block);/s/^/drop(NEXT(block));\n/
        s/^    if (!TAKEN(block - TAGS))/    if (!TAKEN(block - TAGS) \&\& bytes > BYTES(HEAD(block)))/
        /block = PREV(block);/{n;d}'
    trace 'a 0 24' 'a 1 24' 'a 2 24' 'a 3 24' 'f 0' 'f 2' 'f 1' 'a 4 24' 'a 5 24' 'a 6 24' 'a 7 99'
    diagnoses block-not-on-list merge -c t.rep
    has report 'took the same block off the free list twice'
}

test_a_block_that_a_merge_leaves_off_the_list_is_not_blamed_on_the_unlinking_that_follows() {
    mutant classes '/^static struct block .coalesce/,/^}/s/^    insert(block);/    if (bytes == own)\n&/
        s/^    size_t bytes = size_of(block);/    size_t bytes = size_of(block), own = bytes;/'
    diagnoses block-not-listed coalesce
}

test_a_caller_that_does_not_list_a_block_as_the_other_callers_do() {
    mutant links '/^static char .merge/,/^}/{/push(block)/d}
        s/^    return merge(block);/    block = merge(block); push(block); return block;/'
    diagnoses block-not-listed mm_free
}

test_accessors_do_not_keep_a_merge_from_being_checked() {
    mutant classes 's/^    size_t bytes = size_of(block);/&\n    for (int i = 0; i < 30; i++)\n        bytes = size_of(block);/
        /take_out(block);/{n;s/bytes += size_of/bytes = size_of/}'
    trace 'a 0 3768' 'a 1 4072' 'a 2 3296'
    diagnoses blocks-not-merged coalesce -c t.rep
}

test_a_pointer_to_the_last_block_is_not_taken_for_a_list() {
    mutant links 's/^static char .free_list;/static char *last, *free_list;/
        s/^    push(block);/&\n    last = BYTES(HEAD(NEXT(block))) ? last : block;/
        s/^        push(block);/&\n        last = BYTES(HEAD(NEXT(block))) ? last : block;/
        /^    SUCC(block) = free_list;/s/^/    if (free_list != NULL)\n/'
    trace 'a 0 24' 'f 0' 'a 1 9000'
    diagnoses link-not-set push -c t.rep
}

test_next_and_previous_are_told_apart_in_a_list_that_is_whole_only_backwards() {
    mutant links 's/^    free_list = block;/    else\n    &/'
    trace 'a 0 24' 'a 1 24' 'f 0'
    run 0 ./mdriver --story t.rep
    has out '^ \* +\+0x8 +32  free +next->\+0x48 prev->NULL'
    padded_trace 'a 0 24' 'a 1 24' 'f 0' 'a 2 24' 'a 3 4000' 'f 1' 'f 2' 'f 3'
    diagnoses block-not-listed push -c t.rep
}

test_links_to_headers_are_learned_although_each_size_has_a_list_of_its_own() {
    mutant classes 's/CLASSES = 10/CLASSES = 64/; s/(size_t)SMALLEST << number/16 * (size_t)number/'
    trace 'a 0 24' 'a 1 24' 'a 2 24' 'a 3 24' 'f 0' 'f 2'
    run 0 ./mdriver --map=6 -c t.rep
    has out '^ +\+0x250 +32  free +next->\+0x210 prev->NULL'
}

test_a_setter_that_puts_a_footer_in_the_wrong_place() {
    mutant classes 's/^    \*footer_before(after(block)) = \(.*\);/    set_footer(block, \1);/
        /^static int class_of/i static void set_footer(struct block *block, size_t bytes) {\n uint64_t *at = footer_before(after(block)) - 1;\n *at = bytes;\n}'
    diagnoses misplaced-footer set_footer
    has report 'wrote a footer at heap\+0x[0-9a-f]+, but its block.s last word is at'
}

test_footers_that_are_not_learned_are_known_by_their_being_read() {
    # These footers hold their block's address.
    local addresses='s/^#define PREV.*/#define PREV(block) ((char *)mem_heap_lo() + WORD((char *)(block)-TAGS))/
        s/WORD(FOOT(\([a-z]*\))) = .*;/WORD(FOOT(\1)) = (unsigned)((char *)\1 - (char *)mem_heap_lo());/
        s/!TAKEN(block - TAGS)/block > (char *)mem_heap_lo() + TAGS \&\& !TAKEN(HEAD(PREV(block)))/'
    mutant links "$addresses; s/size + TAGS + 7/size + TAG + 7/"
    trace 'a 0 100' 'a 1 100' 'f 1'
    diagnoses block-too-small block_size -c t.rep
}

test_a_link_that_is_set_to_no_address_is_blamed_on_the_store() {
    mutant links 's/SUCC(block) = free_list;/SUCC(block) = (char *)(size_t)WORD(\&free_list);/' PINNED=1
    trace 'a 0 24' 'a 1 24' 'f 0' 'a 2 100'
    diagnoses bad-link push -c t.rep
}

test_a_helper_that_is_given_null_is_blamed_once_it_has_gone_to_work() {
    mutant links 's/^static void push(char .block)/static void link(char *block, char *next)/
        /^    SUCC(block) = free_list/,/^    free_list = block/c free_list = block;\nSUCC(block) = next;\nPRED(block) = NULL;\nPRED(next) = block;
        s/push(block);/link(block, free_list);/; s/\blink(/chain(/'
    diagnoses null-pointer chain
}

test_a_cursor_is_left_to_the_unlinking_that_looks_after_it() {
    mutant links 's/^static char .free_list;/static char *cursor, *free_list;/; s/\bdrop(/remove_free(/
        s/^    if (PRED(block) != NULL)/    if (cursor == block + 1)\n        cursor = NULL;\n&/
        s/^    free_list = NULL;/    cursor = free_list = NULL;/
        s/^    for (char .block = free_list.*/    if (cursor \&\& !TAKEN(HEAD(cursor)) \&\& BYTES(HEAD(cursor)) >= bytes)\n        return cursor;\n&/
        s/^            return block;/            return cursor = SUCC(block), block;/'
    padded_trace 'a 0 48' 'a 1 30' 'a 2 40' 'a 3 31' 'a 4 47' 'f 2' 'f 4' 'a 5 5' 'f 0' \
        'f 1' 'a 6 4' 'a 7 5' 'a 8 48' 'a 9 8' 'f 6'
    LONGEST=15 diagnoses stale-pointer remove_free -c t.rep
}

test_a_function_that_splits_is_not_blamed_for_the_block_that_it_is_given() {
    mutant rover '0,/^        block = PREV(block);/s//WORD(HEAD(PREV(block))) = bytes;\nreturn NEXT(block);/'
    trace 'a 0 9000'
    diagnoses bad-merge merge -c t.rep

    mutant links '/^        drop(NEXT(old));/,/^        return old/c push(old);\ncarve(old, bytes);\nreturn old;'
    trace 'a 0 100' 'r 0 200' 'a 1 24'
    diagnoses bad-fit mm_realloc -c t.rep
}

test_a_block_that_realloc_returns_without_marking_it() {
    mutant rover '/^void .mm_realloc/,/^}/s/= mm_malloc(size);/= grow(2 * STEP);/'
    trace 'a 0 4088' 'r 0 5000' 'a 1 9000'
    diagnoses wrong-used-bit mm_realloc -c t.rep
}

test_a_copy_in_the_wrong_direction() {
    mutant links 's/memcpy(block, old,/memcpy(old, block,/'
    trace 'a 0 100' 'a 1 24' 'r 0 200'
    diagnoses data-not-copied mm_realloc -c t.rep
    has report 'copied into the old block, and not out of it'
}

test_a_prologue_of_size_0_that_is_not_marked() {
    mutant links 's/WORD(start) = 1;/WORD(start) = 0;/'
    trace 'a 0 24' 'a 1 24' 'f 0' 'a 2 100'
    diagnoses missing-prologue mm_init -c t.rep
}

test_a_size_from_the_request_is_not_traced_to_the_line_before() {
    mutant links '/^    unsigned bytes = block_size(size);/{N;/both/s/\(.*\)\n\(.*\)/\2\n    unsigned bytes = (unsigned)size + TAGS;/}
        s/^        return old;/        return carve_used(old, bytes), old;/
        /^mm_init_result_t/i static void carve_used(char *block, unsigned bytes) {\n push(block);\n carve(block, bytes);\n}'
    trace 'a 0 200' 'r 0 100' 'a 1 24' 'a 2 24'
    diagnoses unaligned-size mm_realloc -c t.rep
    has lines '^> +[0-9]+ \| unsigned bytes = .unsigned.size'
}

test_wide_lines_are_cut_or_wrapped_in_a_failing_run() {
    mutant links 's/^void mm_free.*/#include <stdio.h>\nstatic int a_variable_with_a_long_name_that_is_never_used;\n&/; /drop(NEXT(block));/d
        s/^    unsigned rest = .*/&\n    if (bytes == 480) __builtin_printf("%0200d\\n\\n\\n\\n%0200d\\n", 0, 0);/'
    run 1 ./mdriver lab/traces/{sed,awk}.rep
    has out '^Rule broken'
    has out '^  \| 0+\.\.\.$'
    lacks out '^.{81}'
}

test_a_chatty_file_does_not_bury_the_cause_when_several_traces_are_checked() {
    mutant links '/drop(NEXT(block));/d; s/^    unsigned rest = .*/&\n    __builtin_printf("%u\\n", rest);/'
    for i in {1..50}; do echo "a $i 8"; done >passes.rep
    { cat passes.rep && printf '%s\n' 'f 50' 'a 0 4096' 'a 51 24' 'a 52 4000'; } >fails.rep
    run 1 ./mdriver -c passes.rep fails.rep
    holds "$(wc -l <out) <= 40"
}

test_sizes_in_words_and_a_flag_in_a_high_bit() {
    local words='s/^#define BYTES.*/#define BYTES(at) ((WORD(at) \& 0x3FFFFFFF) * 4)/
        s/^#define TAKEN.*/#define TAKEN(at) (WORD(at) >> 31)/
        s/= (\?\(bytes\|both\|rest\))\? | 1;/= \1 \/ 4 | 1u << 31;/; s/)) = \(bytes\|rest\);/)) = \1 \/ 4;/; s/) = 1;/) = 1u << 31;/'
    mutant links "$words; /^static char .merge/,/^}/{/drop(NEXT(block))/d}"
    diagnoses stale-list-entry merge
}

test_a_fourth_flag_is_not_taken_for_an_unaligned_size() {
    mutant classes 's/AFTER_USED = 2/AFTER_USED = 8/; /take_out(after(block))/d' EDITION=2017
    diagnoses stale-list-entry coalesce
}

test_a_store_that_is_wider_than_a_tag() {
    mutant rover 's/^    WORD(HEAD(NEXT(block))) = 1;/    *(unsigned long long *)HEAD(NEXT(block)) = 1;/'
    diagnoses store-width grow
    has report 'stored 8 bytes where the heap has room for only 4'
}

test_a_long_mm_init_is_not_taken_for_an_endless_loop() {
    mutant rover 's/bytes <= BYTES/bytes >= BYTES/
        s/^    return grow(STEP) ?/    grow(32 * STEP);\n    for (volatile int i = 0; i < 15000; i++)\n        ;\n&/'
    trace 'a 0 200000' 'a 1 24'
    diagnoses bad-fit search -c t.rep
}

test_a_loop_that_ends_only_with_the_heap_is_not_called_endless() {
    mutant links 's/^    if (block == NULL)$/    while (block == NULL \&\& size == 77 \&\& mem_sbrk(64) != (void *)-1)\n        ;\n&/'
    trace 'a 0 77'
    run 1 ./mdriver --json -c t.rep
    lacks out 'never finishes|does not fail in this way'
}

test_mistakes_that_only_the_optimized_build_shows() {
    mutant rover 's/^    return merge(block);/    merge(block);/'
    diagnoses missing-return grow

    [[ -z ${SANITIZE:-} ]] || return 0 # which stops such a copy itself

    # The C library may copy in either direction, so this memcpy stands in for one that goes wrong.
    mutant links 's/^    char \*block = mm_malloc(size);/    if (!TAKEN((char *)old - TAGS)) {\
        char *to = PREV(old);\
        drop(to);\
        both = BYTES(HEAD(to)) + BYTES(HEAD(old));\
        memcpy(to, old, BYTES(HEAD(old)) - TAGS), *to ^= __builtin_constant_p(same(1));\
        WORD(HEAD(to)) = both | 1;\
        WORD(FOOT(to)) = both | 1;\
        return to;\
    }\
&/; /^static void push/i static inline __attribute__((const)) int same(int n) { return n; }'
    trace 'a 0 40' 'a 1 200' 'a 2 24' 'f 0' 'r 1 220'
    diagnoses copy-overlaps mm_realloc -c t.rep
}

test_a_checker_is_not_blamed_for_the_neighbours_that_it_objects_to() {
    mutant rover 's/if (before && !after) {/if (0) {/
        /^void mm_free/i #include <stdlib.h>\nvoid mm_checkheap(int line) {\n for (char *b = NEXT(first); BYTES(HEAD(b)); b = NEXT(b))\n if (!TAKEN(HEAD(b)) && !TAKEN(HEAD(NEXT(b)))) exit(1);\n}'
    trace 'a 0 24' 'f 0'
    diagnoses blocks-not-merged merge -c t.rep
}

test_a_one_line_function_is_quoted_with_its_use() {
    mutant classes 's/block + size_of(block))/block + 2 * size_of(block))/'
    run 1 ./mdriver -c lab/traces/sed.rep
    has out '^ +[0-9]+ \| return .* 2 \* size_of'
}

test_a_macro_is_named_with_its_use() {
    mutant rover 's/BYTES((char \*)(block)-TAGS)/BYTES((char *)(block)-TAG)/'
    diagnoses wrong-word-read merge
    has lines '^ +[0-9]+ \| #define PREV'
}

test_a_pointer_that_is_cut_to_4_bytes() {
    mutant links 's/SUCC(block) = free_list;/WORD(block + 8) = (unsigned)(size_t)free_list;/' PINNED=1
    trace 'a 0 8' 'a 1 8' 'f 0' 'a 2 100'
    diagnoses pointer-cut push -c t.rep
    has report 'Line [0-9]+ stored 4 bytes of the pointer to heap\+0x[0-9a-f]+, and line [0-9]+ read 8'
}

test_a_bad_address_is_not_traced_to_a_word_that_only_holds_the_same_number() {
    cat >mm.c <<'END'
#include "memlib.h"
static size_t limit;
int mm_init(void) { limit = 0x1000; return 0; }
void *mm_malloc(size_t size) {
    char *wild = (char *)0x1000;
    return limit && *wild ? 0 : mem_sbrk(8);
}
void mm_free(void *block) {}
void *mm_realloc(void *block, size_t size) { return 0; }
END
    build mm.c PINNED=1
    diagnoses bad-address mm_malloc
    lacks report 'NULL|came from'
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
    build mm.c PINNED=1
    diagnoses unaligned-size mm_malloc -c t.rep
    has report '^mm.c:3: mm_malloc grew the heap by 12 bytes'
}

test_a_global_that_is_not_reset() {
    build "$STUDENT"
    trace 'a 0 4000' 'a 1 24' 'f 0'
    BUG=list-not-reset run 0 ./mdriver -c t.rep
    explains list-not-reset global-not-reset mm_init t.rep
    has report 'mm_init does not reset free_list.* ./mdriver -f build/failures/t.rep'
}

test_the_checker_is_heard_although_the_allocator_crashes_later() {
    sed 's/exit(1); .. @objection ../{ puts("lists differ"); exit(1); }/; 1i #include <stdio.h>' "$STUDENT" >mm.c
    build mm.c
    CHECK=1 explains neighbour-stays-listed stale-list-entry coalesce
    has report 'After request 2, your mm_checkheap printed: +\| lists differ'
}

test_running_out_of_memory_is_shown_in_a_few_requests() {
    build "$STUDENT"
    for _ in {1..200}; do printf 'a 0 1000\nf 0\n'; done >t.rep
    explains never-reuses memory-not-reused mm_malloc --heap-limit 64K -c t.rep
    has report 'at most 1000 B of payload.* --heap-limit 65536 --story'

    mutant links '/^    char \*block = mm_malloc/,/^}/{/mm_free/d}'
    for i in {1..200}; do printf 'a 0 1000\na 1 8\nr 0 9000\nf 0\nf 1\n'; done >t.rep
    diagnoses block-not-freed mm_realloc --heap-limit 64K -c t.rep
}

test_a_sound_allocator_in_too_small_a_heap_is_not_blamed() {
    build "$STUDENT"
    for i in {1..200}; do echo "a $i 8"; done >t.rep
    run 1 ./mdriver --json --heap-limit 4K -c t.rep
    equal "$(json cause.kind) $(json cause.function)" "out-of-memory null"
}

test_a_failing_run_fits_one_screen_and_ends_with_the_easiest_cause() {
    build "$STUDENT"
    BUG=neighbour-stays-listed run 1 ./mdriver
    holds "$(wc -l <out) <= 40"
    tail -n +2 out >rest
    lacks rest '^.{81}'
    tail -n 2 out >end
    has end 'See it happen, in [1-9] requests'
    BUG=neighbour-stays-listed run 1 ./mdriver -V -c lab/traces/sed.rep lab/traces/dash.rep
    has out 'the same cause as (sed|dash).rep'
    has out 'Layout: 8-byte headers, footers on all blocks, two links'
}

test_the_command_carries_the_options_that_matter() {
    build "$STUDENT"
    trace 'a 0 1000' 'f 0'
    explains no-null-check null-pointer take_out -d 0 -c t.rep
    has report 'mdriver -d 0 --story'
    cp t.rep "it's a trace.rep"
    explains no-null-check null-pointer take_out -c "it's a trace.rep"
}

test_saving_a_reproducer_loses_nothing() {
    build "$STUDENT"
    export BUG=placed-block-stays-listed
    mkdir -p build/failures
    cp lab/traces/sed.rep build/failures
    run 1 ./mdriver --json -c build/failures/sed.rep
    cmp lab/traces/sed.rep build/failures/sed.rep
    equal "$(json cause.reproducer)" build/failures/sed-2.rep

    rm -r build/failures && touch build/failures
    run 1 ./mdriver -c lab/traces/sed.rep
    has out 'student.c:[0-9]+: place '
    has out 'cannot be saved as build/failures/sed.rep'
}

test_runaway_recursion() {
    build tests/allocators/faulty.c
    trace 'a 0 8' 'a 1 77'
    FAULT=recursion diagnoses endless-recursion recurse -c t.rep
}

test_a_failure_that_the_unoptimized_build_lacks_is_not_guessed_at() {
    sed '/@assert/a if (request == 77 && __builtin_constant_p(same(1))) return NULL;
         /^static size_t block_size/i static inline __attribute__((const)) int same(int n) { return n; }' "$STUDENT" >mm.c
    build mm.c
    trace 'a 0 8' 'a 1 77' 'f 0'
    run 1 ./mdriver --json -c t.rep
    equal "$(json cause.kind) $(json cause.source)" "unknown null"
    equal "$(cat build/failures/t.rep)" 'a 0 77'
}

test_the_story_of_a_split_and_a_merge() {
    mutant links 's/^void mm_free.*/#include <stdio.h>\n&/; s/^        merge(block);/{ puts("freeing"); merge(block); }/'
    trace 'a 7 100' 'a 8 24' 'f 7' 'f 8'
    run 0 ./mdriver --story t.rep
    sed -n '/^line 3: free(block 7)$/,/^$/p' out >step
    has step '^   \| freeing$'
    has step '^   lines that write: merge [0-9 ]+, push '
    has step '^ \* +\+0x8 +112  free +next->\+0x98 prev->NULL +[0-9]+ merge$'
    has step '^ +\+0x78 +32  used +block 8 \(24 B\)'
    has step '^ \* free_list -> \+0x8$'
    has out '^ \* +\+0x8 +4096  free'
    equal "$(tail -n 1 out)" 't.rep passes.'

    run 0 ./mdriver --map=4 -c t.rep
    equal "$(grep -cE '^ +\+0x' out)" 2
}

test_the_story_of_a_failure_marks_the_bad_word() {
    build "$STUDENT"
    explains neighbour-stays-listed stale-list-entry coalesce
    has story '^=> +\+0x10 '
    has story 'the bad word is at \+0x10, the next link'
    has story 'does not return'
}

test_bugs_that_pass_in_silence_are_noted() {
    trace 'a 0 100' 'a 1 24' 'f 0'
    mutant rover 's/^#define STEP 4096/#define STEP 8192/'
    run 0 ./mdriver -p --json t.rep
    lacks out '"notes": "(Note|Warning)'

    mutant classes 's/kept < size ? kept : size/size + 0 * kept/; s/^        lists\[number\] = NULL;/;/; s/memcpy/memmove/'
    run 0 ./mdriver --json t.rep
    lacks out '"notes"'
    run 0 ./mdriver -p --json t.rep
    json notes >said
    has said '^Note: mm.c:[0-9]+: mm_realloc reads past the old block'
    has said '^Note: mm.c:[0-9]+: find_fit reads heap\+0x[0-9a-f]+, which nothing has written'
}

test_a_write_just_ahead_of_the_break_gets_a_warning() {
    mutant rover 's/^    char \*start = mem_sbrk/    WORD(mem_heap_lo()) = 0;\n&/'
    trace 'a 0 100'
    run 0 ./mdriver -c t.rep
    has out "^Warning: mm.c:$(grep -n mem_heap_lo mm.c | cut -d: -f1): mm_init writes past the end"
}

test_a_long_line_that_is_blamed_is_quoted_in_full() {
    local same='(unsigned)(size + TAGS)'
    mutant rover "s|= (unsigned)(size + TAGS + 7) / 8 \* 8;|= ($same + $same + $same + $same) / 32 * 8; /* rounds */|"
    diagnoses block-too-small mm_malloc
    has lines '^ +\| .* / 32 \* 8;$'
}

test_a_story_folds_the_long_lines_that_the_allocator_prints() {
    mutant links 's/^    unsigned rest = .*/&\n    __builtin_printf("%0100d end\\n", 0);/'
    trace 'a 0 8'
    run 0 ./mdriver --story t.rep
    has out '^   \| 0+ end$'
    lacks out '^.{81}'
}
