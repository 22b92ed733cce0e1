# shellcheck shell=bash
# Tests of traces that need more than a C compiler, or more time.
# shellcheck source=tests/trace_lib.sh
source "$ROOT/tests/trace_lib.sh"

test_import_of_a_log_that_valgrind_writes() {
    subject calls
    valgrind --trace-malloc=yes --time-stamp=yes ./calls 2>my.log
    run 0 mmtrace import my.log
    is_calls_trace out
}

test_import_agrees_with_valgrinds_own_count() {
    valgrind --trace-malloc=yes --log-file=my.log clang-format --version >/dev/null
    has my.log '_Znw'
    run 0 mmtrace import my.log -o t.rep
    equal "$(grep -c '^[ar]' t.rep)" "$(sed -nE 's/.*usage: ([0-9,]+) allocs.*/\1/p' my.log | tr -d ,)"
    run 0 mmtrace stats t.rep
    has out "never freed +$(sed -nE 's/.*at exit: .* in ([0-9,]+) blocks/\1/p' my.log | tr -d ,)$"
}

test_static_program_cannot_be_recorded() {
    subject calls -static
    run 2 mmtrace record -o t.rep -- ./calls
    has err 'recorded nothing: .*statically linked'
}

test_file_past_the_request_limit_is_refused_in_little_memory() {
    head -n 120000001 <(yes 'f -1') >many.rep
    run 2 capped 20 mmtrace stats many.rep
    has err 'many.rep:120000001: more requests than the limit'
}

test_another_compiler_and_word_size_generate_the_same() {
    make -s -f "$ROOT/Makefile" mmtrace HOST_CC='clang -m32' SANITIZE=
    local trace noted
    for trace in "$ROOT"/traces/synth-*.rep; do
        read -ra noted < <(sed -n 's/^# mmtrace //p' "$trace")
        ./mmtrace "${noted[@]}" | cmp - "$trace"
    done
    trace=$ROOT/traces/perl.rep
    cmp <(./mmtrace gen --variant "$trace") <(mmtrace gen --variant "$trace")
}
