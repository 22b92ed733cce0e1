# shellcheck shell=bash
# mmtrace record, on the programs in tests/recorded/.
# shellcheck source=tests/trace_lib.sh
source "$ROOT/tests/trace_lib.sh"

test_every_kind_of_call_is_recorded() {
    subject calls
    mkdir scratch
    TMPDIR=$PWD/scratch run 0 mmtrace record -o t.rep -- ./calls 'two words'
    is_calls_trace t.rep
    has t.rep "^# Recorded from: ./calls 'two words'$"
    equal "$(ls -A scratch)" ""

    run 0 mmtrace record -o t.rep -n 2 -- ./calls
    equal "$(requests t.rep)" "a 0 101,a 1 102"
    has t.rep '^# Only the first 2 requests'
}

test_threads_lose_no_call() {
    subject threads
    run 0 mmtrace record -o t.rep -- ./threads
    equal "$(grep -c '^a .* 1001$' t.rep)" 20000
    equal "$(grep -c '^r .* 2002$' t.rep)" 19999
    equal "$(grep -c '^a .* 3003$' t.rep)" 20
    run 0 mmtrace stats t.rep
}

test_fork_exec_and_sudden_death() {
    subject calls
    subject family
    run 0 mmtrace record -o t.rep -- ./family ./calls
    has err 'ended by a signal: Killed'
    [[ $(requests t.rep) == "a 0 11,a 1 12,f 1,f 0,a 2 13,f 2,a 3 101,"* ]] || fail "$(cat t.rep)"
    run 0 mmtrace record -o t.rep --only calls -- ./family ./calls
    is_calls_trace t.rep
}

test_program_started_with_a_bare_environment_is_recorded() {
    subject calls
    subject launcher
    local way
    for way in execl execle execlp execv execve execvp execvpe posix_spawn posix_spawnp; do
        run 0 mmtrace record -o t.rep --only calls -- ./launcher "$way" ./calls
        is_calls_trace t.rep
    done
    run 0 mmtrace record -o t.rep -- env -i LD_PRELOAD=libm.so.6 KEPT=1 env
    has out '^LD_PRELOAD=/.*recorder.so:libm.so.6$'
    has out '^KEPT=1$'
    equal "$(wc -l <out)" 3
    has err 'to t.rep, from env, env$'
}

test_program_keeps_its_input_and_output() {
    echo hello >in
    run 0 mmtrace record -o t.rep -- bash -c 'cat; exit 3' <in
    equal "$(cat out)" hello
    has err 'bash exited with status 3'
}

test_interrupted_recording_is_kept() {
    # shellcheck disable=SC2016 # expanded by the inner shell
    run 0 mmtrace record -o t.rep -- bash -c 'kill -TERM $PPID; exec sleep 20'
    has err 'ended by a signal: Terminated'
    run 0 mmtrace stats t.rep
}

test_recording_nothing_says_why() {
    echo 'int main(void) { return 0; }' >idle.c
    cc -o idle idle.c
    echo precious >t.rep
    run 2 mmtrace record -o t.rep -- ./idle
    has err 'recorded nothing: ./idle never called malloc'
    run 2 mmtrace record -o t.rep --only other -- ./idle
    has err 'no process ran a program named other'
    run 2 mmtrace record -o t.rep -- ./absent
    has err 'cannot run ./absent: No such file'
    equal "$(cat t.rep)" precious
    run 2 mmtrace record -o absent/t.rep -- touch ran
    [[ ! -e ran ]] || fail "the program ran with nowhere to write its trace"
}

test_recorder_is_found_through_a_link_to_an_awkward_folder() {
    subject calls
    mkdir -p 'a b:c/build'
    cp "$ROOT/mmtrace" 'a b:c'
    ln -s 'a b:c/mmtrace' link
    run 2 ./link record -o t.rep -- ./calls
    has err 'cannot find the recorder'
    cp "$ROOT/build/mmtrace-recorder.so" 'a b:c/build'
    run 0 ./link record -o t.rep -- ./calls
    is_calls_trace t.rep
}

test_import_of_a_log_that_glibc_writes() {
    subject calls
    LD_PRELOAD=libc_malloc_debug.so.0 MALLOC_TRACE=my.log ./calls
    run 0 mmtrace import my.log
    is_calls_trace out
}

test_the_trace_does_not_replace_a_file_that_the_program_was_given() {
    echo mine >words
    run 2 mmtrace record -o words -- sort ./words
    has err 'words is the input'
    equal "$(<words)" mine
}
