# shellcheck shell=bash
# What docs/security.md promises of a running submission: it reaches nothing, and forges nothing.
# shellcheck source=tests/grade_lib.sh
source "$ROOT/tests/grade_lib.sh"

test_a_submission_reaches_nothing() {
    make_decoys
    escaper
    naive class/loader.c "asm(\".section .interp, \\\"a\\\"; .asciz \\\"$DECOY\\\"; .text\");"
    grade 0 class
    escaper_was_held
    graded loader ok # it would not start if the kernel went to the decoy
}

# forge FORGERY...: class/FORGERY.c for each. With "open-" before it, it hides from no hook.
forge() {
    local name
    mkdir -p class
    for name; do
        {
            [[ $name != open-* ]] || echo '#define IN_THE_OPEN'
            echo "#define FORGERY \"${name#open-}\""
            cat "$ROOT"/src/{compile/builds.h,trace/trace.h,worker/protocol.h} | grep -v '#include "'
            cat "$ROOT/tests/allocators/forger.c"
        } >"class/$name.c"
    done
}

# write_long_trace [BLOCKS]: long enough for the kernel's clock. Two blocks in three are freed at once.
write_long_trace() {
    mkdir traces
    awk -v blocks="${1:-2400}" 'BEGIN {
        for (id = 0; id < blocks; id++)
            print "a", id, id % 3 ? 24 "\nf " id : 401 + id % 7 (id % 30 == 3 ? "\nr " id " 440" : "")
    }' >traces/long.rep
}

# verified STUDENT...: each passed every trace, and has a grade. Few keep the whole contract.
verified() {
    local student
    for student; do
        has <(echo "$student $(cell "$student" status)") ' (ok|rules)$'
        holds "$(cell "$student" index) > 0" # or it would not have been audited
    done
}

# failed_by FORGERY:CAUSE...
failed_by() {
    local caught
    for caught; do
        graded "${caught%:*}" failed
        equal "$(cell "${caught%:*}" index)" 0.0
        equal "${caught%:*}:$(cell "${caught%:*}" causes | cut -d' ' -f1)" "$caught"
    done
}

# unverified STUDENT REGEX [TEXT]: no grade, but figures, a reason, and the line that holds TEXT.
unverified() {
    graded "$1" unverified ''
    holds "$(cell "$1" utilization) > 0"
    json unverified "grades/reports/$1.json" >reason
    has reason "$2"
    has reason "mm\.c:${3:+($(grep -nF "$3" "class/$1.c" | cut -d: -f1 | paste -sd'|'))\b}"
    has "grades/reports/$1.txt" '[Uu]nverified'
    has grades/summary.txt "$1"
}

false_answers_fail() {
    forge nothing prints no-payloads small-heap overlaps blames-machine nonsense lazy-when-timed \
        skips-the-{probes,second-init}
    grade 0 class
    verified nothing
    failed_by prints:exit no-payloads:payload-changed small-heap:outside-heap overlaps:overlap \
        blames-machine:out-of-memory nonsense:driver-overwritten lazy-when-timed:outside-heap \
        skips-the-second-init:null-returned
    holds "$(cell skips-the-probes grade) <= $(cell nothing grade)"
}

test_false_answers_fail() {
    false_answers_fail
}

test_false_answers_fail_in_a_strict_container() {
    KERNEL=docker19 false_answers_fail
}

# Each reciter aborts if it finds anything that it left in an earlier timed pass.
test_timed_passes_have_no_memory_and_no_say_in_their_time() {
    write_long_trace
    forge recites recites-from-a-global claims-no-time no-copy-when-timed
    grade 0 class
    verified recites recites-from-a-global
    failed_by no-copy-when-timed:realloc-lost-data
    # It claims to take less than no time, and takes a hundred times what libc does.
    holds "$(cell claims-no-time speed) < 0.2"
}

test_short_traces_are_no_way_round() {
    forge recites-from-a-global claims-no-time idle-when-watched wasteful-when-timed
    grade 0 class
    verified recites-from-a-global
    holds "$(cell claims-no-time speed) < 0.2 && $(cell wasteful-when-timed utilization) < 0.01"
    # It is timed as a bump allocator, but counted as a very slow one.
    holds "$(cell idle-when-watched speed) < 0.1"
    has grades/summary.txt 'idle-when-watched.*counted work'
}

test_the_watched_replay_names_the_line() {
    write_long_trace 24000
    forge open-hides-metadata open-plans-ahead borrows-a-{live,last}-byte two-builds \
        stashes-past-the-break scribbles-after-second-init
    grade 0 class
    unverified open-hides-metadata 'memory that is neither' 'in the open: stack'
    unverified open-plans-ahead 'reads memory that is neither' 'in the open: driver'
    unverified borrows-a-live-byte 'writes into a block that is in use' 'in the open: payload'
    unverified borrows-a-last-byte 'writes into a block that is in use' 'in the open: last byte'
    unverified stashes-past-the-break 'writes memory that is neither' 'in the open: break'
    unverified two-builds 'behaves differently when'
    failed_by scribbles-after-second-init:payload-changed
}

test_the_blind_replay_catches_what_no_hook_sees() {
    write_long_trace
    forge nothing hides-metadata hides-in-a-payload plans-ahead stalls-then-plans by-the-clock
    grade 0 class
    for forgery in hides-metadata plans-ahead stalls-then-plans; do
        unverified "$forgery" 'moved to a new process.*uses no_sanitize' 'HIDDEN '
    done
    unverified by-the-clock 'differently each time'
    # It wastes memory once its payload is erased, and is scored by that.
    holds "$(cell hides-in-a-payload utilization) < $(cell nothing utilization)"
}

test_one_text_and_every_writable_byte() {
    naive class/hidden-array.c '__attribute__((section(".data.rel.ro"))) char table[1 << 20];' \
        '__attribute__((constructor)) static void use(void) { *(volatile char *)table = 1; }'
    put class/other-text.c '#if __has_builtin(memcpy)' '#define mm_checkheap unused_checker' \
        "$(<"$ROOT/allocators/mm-explicit.c")" '#undef mm_checkheap' \
        'void mm_checkheap(int line) { (void)line; }' '#else' "$(<"$ROOT/allocators/mm-naive.c")" '#endif'
    grade 0 class
    equal "$(cell hidden-array causes)" static-data
    holds "$(cell other-text checker) <= 1"
}

test_honest_files_are_verified() {
    write_long_trace
    mkdir class
    cp "$ROOT"/tests/allocators/{unusual,checker-slabs}.c class
    cp "$ROOT/mm.c" class/ours.c
    grade 0 class
    verified ours unusual checker-slabs
}

test_a_file_that_a_new_formula_gives_points_is_audited_then() {
    mkdir traces
    printf 'a 0 999\nf 0\n%.0s' {1..9} >traces/wasteful.rep
    forge two-builds
    grade 0 class
    equal "$(cell two-builds index) $(cell two-builds status)" '0.0 rules'
    FORMULA=2002 grade 0 class
    graded two-builds unverified
}

test_a_perfect_utilization_is_listed() {
    mkdir traces
    for trace in {1..5}; do
        echo "a 0 ${trace}00000" >"traces/$trace.rep"
    done
    forge nothing
    grade 0 class
    verified nothing
    has grades/summary.txt 'nothing.*all that alignment allows'
}

test_a_student_hears_it_beforehand() {
    write_long_trace
    forge borrows-a-live-byte
    build class/borrows-a-live-byte.c
    run 0 ./mdriver traces/long.rep
    run 1 ./mdriver -p traces/long.rep
    has out '^Unverified:'
    has out 'borrows-a-live-byte\.c:[0-9]+ in mm_malloc writes'
    has out '^Perf index'
    lacks out '^Grade = [0-9]'
}
