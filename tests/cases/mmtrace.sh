# shellcheck shell=bash
# mmtrace's stats, gen, fix and import, and the default suite.
# shellcheck source=tests/trace_lib.sh
source "$ROOT/tests/trace_lib.sh"

families() {
    mmtrace gen --help | awk '/^ +--count/ { print name } { name = $1 }'
}

test_help_and_bad_usage() {
    local command
    for command in record gen stats import fix suite; do
        run 0 mmtrace --help
        has out "^  $command "
        run 0 mmtrace "$command" --help
        has out "^Usage: mmtrace $command"
        run 2 mmtrace "$command" --bogus
        has err 'unknown option --bogus'
        run 2 mmtrace "$command"
    done
    run 2 mmtrace replay
    run 2 mmtrace gen churn --count
    has err 'count needs a value'
    run 2 mmtrace gen churn --count 1e6
    run 2 mmtrace gen churn --sizes 9-3
    run 2 mmtrace gen nonesuch
    run 2 mmtrace fix --edition 2010 "$ROOT/tests/traces/2015.rep"
}

test_stats_figures() {
    printf 'a 0 1\na 1 20\nf 1\nr 0 9\na 2 24\nf 0\n' >t.rep
    run 0 mmtrace stats t.rep
    has out 'requests +6: 3 malloc, 1 realloc, 2 free'
    has out 'peak live bytes +33 .*line 5'
    has out 'peak live blocks +2$'
    has out 'best utilization +82.5% at 8-byte alignment, 68.8% at 16'
    equal "$(awk '/up to/ && $4 { print $3 ":" $4 }' out | paste -sd' ')" "1:1 16:1 32:2 1:1 8:1"
}

test_every_family_is_valid_with_any_parameters() {
    local family seed count sizes=(1 '8,power:1-1M' 2G 100-200) lifetimes=(1 2 7 64 5000)
    holds "$(families | wc -l) >= 10"
    for family in $(families); do
        for seed in 0 1 2 3 4 5; do
            count=$((1 + seed * seed * 53))
            mmtrace gen "$family" --seed "$seed" -n "$count" --sizes "${sizes[seed % 4]}" \
                --lifetime "${lifetimes[seed % 5]}" -o "$family-$count.rep"
        done
        run 0 mmtrace stats "$family"-*.rep
        lacks err .
        equal "$(awk '/^[a-z]+-/ { print $1 }' out | tr -dc '0-9\n')" \
            "$(awk '$1 == "requests" { print $2 + 0 }' out)"
        [[ $family == corners ]] || lacks out 'corner cases +[1-9]'
    done
}

test_gen_obeys_its_parameters() {
    mmtrace gen churn -n 5000 --sizes 24,100-101 --lifetime 300 --weight 3 -o t.rep
    equal "$(awk '/^a/ { print $3 }' t.rep | sort -nu | paste -sd,)" 24,100,101
    run 0 mmtrace stats t.rep
    has out 'weight +3'
    has out 'peak live blocks +300$'

    local noted
    read -ra noted < <(sed -n 's/^# mmtrace //p' t.rep)
    mmtrace "${noted[@]}" | cmp - t.rep
    [[ $(mmtrace "${noted[@]}" --seed 2 | requests -) != "$(requests t.rep)" ]] || fail "same trace"
}

test_power_law_halves_with_each_doubling() {
    mmtrace gen queue -n 40000 --sizes power:16-4K -o t.rep
    holds "$(awk '/^a/ { low += $3 < 32; high += $3 >= 32 && $3 < 64 }
                  END { print low / high, "> 1.9 &&", low / high, "< 2.1" }' t.rep)"
}

test_variants_keep_counts_and_peaks() {
    run 0 "$PROGRAMS/trace_properties" variant-keeps-character
}

test_fix_writes_each_editions_header() {
    printf '# mine\nA 70 200\na 9 16\nf 70\nr 70 300 # a new block\n' >t.rep
    equal "$(mmtrace fix --edition 2015 t.rep | paste -sd,)" "1,3,4,0,a 0 200,a 1 16,f 0,r 2 300"
    equal "$(mmtrace fix --edition 2017 --add-frees t.rep | paste -sd,)" \
        "1,3,6,316,a 0 200,a 1 16,f 0,r 2 300,f 1,f 2"
    equal "$(mmtrace fix --edition 2002 t.rep | paste -sd,)" "316,3,4,1,a 0 200,a 1 16,f 0,a 2 300"
}

test_fix_for_2002_leaves_no_corner_case() {
    run 0 mmtrace fix --edition 2002 "$ROOT/tests/traces/corners.rep"
    equal "$(paste -sd, out)" "100,4,6,1,a 0 20,f 0,a 1 1,f 1,a 2 33,a 3 9"
    has err 'those were rewritten'
    has err 'cannot hold weight 0'
}

test_fix_recounts_only_when_asked() {
    run 0 mmtrace fix "$ROOT/tests/traces/surplus.rep"
    equal "$(requests out)" "a 0 10,a 1 20"
    has err 'header says 2 requests'
    run 0 mmtrace fix --recount "$ROOT/tests/traces/surplus.rep"
    equal "$(requests out)" "a 0 10,a 1 20,a 2 3000"
}

test_no_command_damages_a_file() {
    cp "$ROOT/tests/traces/headerless.rep" t.rep
    ln -s t.rep link.rep
    run 2 mmtrace fix t.rep -o link.rep
    has err 'link.rep is the input'
    run 2 mmtrace gen --variant t.rep -o ./t.rep
    echo junk >junk
    run 2 mmtrace fix junk -o t.rep
    run 2 mmtrace import junk -o t.rep
    cmp t.rep "$ROOT/tests/traces/headerless.rep"
    run 2 mmtrace fix t.rep -o /dev/full
    has err 'No space left'
}

test_import_saved_logs() {
    local log
    for log in "$ROOT"/tests/logs/{mtrace,valgrind}.log; do
        run 0 mmtrace import "$log" -o t.rep
        is_calls_trace t.rep
        sed 's/$/\r/' "$log" | mmtrace import - >t.rep
        is_calls_trace t.rep
    done
}

test_import_mtrace_log_that_starts_late_and_ends_early() {
    printf '%s\n' '@ [0x1] - 0x900' '@ ./a - b:(f+0x1)[0x2] + 0x100 0x10' '< 0x800' '> 0x200 0x20' \
        '@ [0x3] + 0x100 0x30' '@ [0x4] + 0x3' >my.log
    run 0 mmtrace import my.log
    equal "$(requests out)" "a 0 16,a 1 32,f 0,a 2 48"
    has err 'my.log:6: warning: the log ends in the middle'
    echo '= End' >>my.log
    run 2 mmtrace import my.log
    has err 'my.log:6: .*damaged'
}

test_import_valgrind_log_with_processes_cxx_and_interruptions() {
    printf '%s\n' '--7-- _Znwm(24) = 0x100' '--8-- _ZnamSt11align_val_t(size 64, al 32) = 0x100' \
        '--7-- malloc(300000000)Warning: set address range perms: large range' \
        '--8-- free(0x500)' '--7--  = 0x200' '--7-- malloc_usable_size(0x100) = 24' \
        'output without a line break--00:00:00:01.500 7-- _ZdlPvm(0x100)' >my.log
    run 0 mmtrace import my.log
    equal "$(requests out)" "a 0 24,a 1 300000000,f 0,f 1,a 2 64"
}

# Newer versions give the aligned calls' arguments bare, and complain in the middle of a line.
test_import_newer_valgrind_log() {
    printf -- '--7-- %s\n' 'reallocarray(0x0,4,5) = 0x100' ' = 0x100' 'reallocarray(0x100,6,5) = 0x200' \
        ' = 0x200' 'aligned_alloc(32, 96) = 0x300' 'posix_memalign(0x1FFF0, 32, 70) = 0x400' \
        'memalign(32, 71) = 0x500' 'realloc(0x300,0)realloc() with size 0' ' = 0x0' \
        'free_aligned_sized(0x400, 32, 70)' 'mallinfo()' >my.log
    run 0 mmtrace import my.log
    equal "$(requests out)" "a 0 20,r 0 30,a 1 96,a 2 70,a 3 71,f 1,f 2"
    lacks err .

    printf -- '--7-- %s\n' 'newalloc(10) = 0x600' 'malloc(1) = 0x700' ' = 0x800' >>my.log
    run 0 mmtrace import my.log
    has err 'my.log:12: warning: left out a call .*2 in all'
}

test_a_course_lists_its_suite() {
    mkdir -p course/more
    printf 'a 0 1\n' | tee 'course/my own#1.rep' course/unlisted.rep course/more/b.rep >course/more/trace_c0_v0
    printf '\xef\xbb\xbf# Ours\r\n  my own#1.rep\t2 # tight\r\n\r\nmore 3\r\nlab:sed.rep' >course/traces.txt
    run 0 mmtrace suite --lab "$ROOT/traces" -o copy course
    equal "$(paste -sd, copy/traces.txt)" "my own#1.rep 2,b.rep 3,trace_c0_v0 3,sed.rep 1"
    cmp copy/sed.rep "$ROOT/traces/sed.rep"
    run 0 "$ROOT/mdriver" --json -t copy
    equal "$(json traces) $(json traces.0.name) $(json traces.0.weight)" "4 my own#1.rep 2"

    local entry
    for entry in 'gone.rep=cannot open' 'more 1.5=not a weight' 'more 4=not a weight' \
        'more/b.rep=named b.rep already'; do
        printf 'more\n%s\n' "${entry%=*}" >course/traces.txt
        run 2 mmtrace suite --lab "$ROOT/traces" -o copy course
        has err "traces.txt:2: .*${entry#*=}"
    done
}

test_writes_in_a_trace_count_in_its_header_and_are_no_requests() {
    printf '1024\n1\n4\n1\na 0 8\nw 0 8\nw 0 4\nf 0\n' >trace_c0_v0
    run 0 mmtrace fix trace_c0_v0
    equal "$(requests out)" "a 0 8,f 0"
    lacks err .
    printf 'a 0 8\nf 0\nw 0 8\n' >t.rep
    run 2 mmtrace stats t.rep
    has err 't.rep:3: id 0 is not live'
}

test_import_says_when_there_is_nothing() {
    echo '==7== Memcheck, a memory error detector' >my.log
    run 2 mmtrace import my.log
    has err 'my.log: no allocations found.*--trace-malloc=yes'
}

test_default_suite_keeps_its_promises() {
    run 0 mmtrace stats "$ROOT"/traces/*.rep
    lacks err .
    holds "$(awk '$1 == "requests" { n += $2 } END { print n }' out) >= 1000000"
    equal "$(awk '$1 == "weight" { weight = $2 } $1 == "corner" && $3 && weight' out)" ""
    holds "$(grep -l '^# Recorded from' "$ROOT"/traces/*.rep | wc -l) >= 10"
    holds "$(find "$ROOT/traces" -type f ! -name 'synth-*' -exec cat {} + | wc -c) < 5000000"
}

# Scores from different machines compare only if they come from the same traces.
test_synthetic_traces_are_the_same_everywhere() {
    equal "$(printf '%s\n' "$ROOT"/traces/synth-*.rep | LC_ALL=C sort | xargs -d '\n' cat | cksum)" \
        "546461461 8131710"
}
