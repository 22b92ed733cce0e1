# shellcheck shell=bash
# grade.sh on real work, on whatever else is handed in, and when things go wrong around it.
# shellcheck source=tests/grade_lib.sh
source "$ROOT/tests/grade_lib.sh"

test_a_fresh_lab_generates_its_whole_suite_first() {
    copy_lab lab
    cp "$ROOT/mk/targets/suite.mk" lab/mk/targets
    cp "$ROOT/mdriver.c" lab
    rm lab/traces/synth-*.rep
    for target in mdriver grader autolab gradescope; do
        run 0 make -n -C lab "$target"
        has out 'gen .* -o traces/synth-mix\.rep'
    done
}

test_it_agrees_with_mdriver() {
    put class/ann.c "$(<"$ROOT/allocators/mm-explicit.c")" 'int table[100];'
    run 0 "$ROOT/grade.sh" class
    graded ann rules
    build class/ann.c
    run 1 ./mdriver -p --json
    for field in utilization checker.planted checker.caught rules.0.penalty traces traces.5.heap_bytes; do
        equal "$(json "$field" grades/reports/ann.json)" "$(json "$field")"
    done
}

test_every_way_to_die_gets_a_row() {
    for fault in abort exit sigkill recursion print-forever sleep overlap checker-exits; do
        faulty "class/$fault.c" "$fault"
    done
    naive class/glutton.c '#include <sys/mman.h>' \
        '__attribute__((constructor)) static void eat(void) {' \
        '    for (;;) memset(mmap(0, 1 << 20, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, 1 << 20); }'
    naive class/giant.c 'char giant[1500000000];' 'char *touch(void) { return giant; }'
    naive class/early.c '__thread char huge[1500000000];' 'char *touch(void) { return huge; }'
    put traces/t.rep 'a 0 24' 'a 1 77'
    put traces/ok.rep 'a 0 24'
    grade 0 class
    for student in abort exit sigkill recursion print-forever sleep overlap; do
        graded "$student" failed
        equal "$(cell "$student" traces_passed)" 1
    done
    graded checker-exits checker
    for student in glutton giant early; do
        graded "$student" failed 0.0
    done
    has grades/reports/giant.txt 'static array'
    holds "$(wc -c <grades/reports/print-forever.txt) < 20000"
    nothing_leaked $'\e'
}

test_every_way_to_break_a_build_gets_a_row() {
    put class/endless.c '#include "/dev/zero"'
    put class/stdin.c '#include "/dev/stdin"' 'junk'
    put class/fat.c 'asm(".data; .fill 1000000000, 1, 1");'
    put class/hanger.c '#if __INCLUDE_LEVEL__ < 100' '#include __FILE__' '#include __FILE__' '#endif'
    put class/hungry.c '#define A(x) x x x x x x x x x x' 'A(A(A(A(A(A(A(A(A(A(int a;))))))))))'
    put class/liar.c '#error Killed: No space left on device'
    naive class/unlinked.c 'void absent(void);' \
        '__attribute__((constructor)) void call(void) { absent(); }'
    put class/other.c "$(<"$ROOT/tests/allocators/editions/2017.c")"
    head -c 3000000 /dev/zero | tr '\0' ' ' >class/long.c
    grade 0 class
    for student in endless stdin fat hanger hungry liar unlinked other; do
        graded "$student" compile-error 0.0
    done
    graded long too-large 0.0
    has out '^Most files do not build'
    has grades/reports/other.txt 'try: make EDITION=2017'
    holds "$(cat grades/reports/*.txt | wc -c) < 100000"
}

test_a_course_of_its_own_in_a_read_only_lab() {
    copy_lab 'the lab'
    put 'the lab/config.h' '#define LAB_EDITION 2002' '#define LAB_GRADING_SECONDS 1'
    ln -s 'the lab/grade.sh' link
    put 'my class/ann.c' "$(<"$ROOT/tests/allocators/editions/2002.c")"
    faulty 'my class/slow.c' slow
    put traces/a.rep 'a 0 24'
    put traces/b.rep "$(seq -f 'a %g 24' 0 99)"

    chmod -R a+rwX . && chmod -R a-w 'the lab'
    trap 'chmod -R u+w .' EXIT
    XDG_CACHE_HOME="$PWD/my cache" run 0 unprivileged ./link --traces traces 'my class'
    equal "$(json bits grades/reports/ann.json) $(json valid grades/reports/ann.json)" '32 true'
    equal "$(cell ann checker)" ''
    graded slow timeout
    equal "$(cell slow traces_passed)" 1
    [[ ! -e 'the lab/build' ]]
}

# Both runs find nothing built.
test_two_runs_at_once_and_a_sheet_with_the_speed_that_was_scored() {
    copy_lab lab
    put lab/config.h '#define LAB_SPEED_BY_COST 1'
    put class/ann.c "$(<"$ROOT/allocators/mm-implicit.c")"
    put traces/t.rep "$(seq -f 'a %g 24' 0 9)"
    lab/grade.sh -o other --traces traces class >other.log 2>&1 &
    run 0 lab/grade.sh --traces traces class
    wait $! || fail "the other run failed: $(<other.log)"
    holds "($(cell ann speed) - $(json cost_speed grades/reports/ann.json)) ^ 2 < 1e-6"
}

test_it_goes_on_after_being_killed() {
    for student in 1 2 3 4 5 6; do
        naive "class/s$student.c"
    done
    put traces/t.rep 'a 0 24'
    close_gate
    "$ROOT/grade.sh" -j 1 --traces traces class >log 2>gate &
    trap 'kill $! 2>/dev/null || true' EXIT
    await_first_measurement
    grade 2 class
    has err 'another grade\.sh'
    kill -KILL $!
    wait $! || true
    put grades/work/half-done/mm.c
    grade 0 class
    has out '^Graded 5 now'
    equal "$(grep -c ',ok,' grades/grades.csv)" 6
    equal "$(cd grades && echo *)" \
        'grades.csv measurements records reports similar.csv similar.html sources summary.txt'
}

test_a_change_of_seed_or_traces_or_a_damaged_record_regrades() {
    put c/ann.c
    regrades() {
        grade 0 "${@:2}" c
        has out "^Graded $1 now"
    }
    regrades 1
    regrades 1 --seed a
    echo a >seed
    regrades 0 --seed-file seed
    regrades 1 --seed b
    echo 'a 9 9' >>traces/t.rep
    regrades 1 --seed b
    truncate -s -2 grades/measurements/*
    regrades 1 --seed b
    rm grades/reports/ann.json
    regrades 0 --seed b
    equal "$(json status grades/reports/ann.json)" empty
}

# The assembler goes missing after the grader's first trial of the machine.
test_a_fault_of_the_machine_is_nobodys_zero() {
    mkdir -p tools/bin
    for tool in "${CC:-cc}" as ld objcopy objdump nm addr2line; do
        ln -s "$(command -v "$tool")" tools/bin
    done
    grader=$ROOT/$(make -s -C "$ROOT" grader-path)
    for student in 1 2 3 4; do
        naive "class/s$student.c"
    done
    put traces/t.rep 'a 0 24'
    close_gate
    env PATH="$PWD/tools/bin" "$grader" -j 1 --traces traces class >log 2>gate &
    trap 'kill $! 2>/dev/null || true' EXIT
    await_first_measurement
    rm tools/bin/as
    open_gate
    run 2 wait $!
    graded s1 ok
    graded s4 grader-error ''
    lacks grades/grades.csv compile-error
    grade 0 class
    graded s4 ok
}

# Blocks of 448 bytes are freed and 512 asked for, so rounding the first up to the second pays.
test_special_casing_the_public_sizes_gains_nothing() {
    put traces/t.rep "$(awk 'BEGIN { for (i = 0; i < 500; i++) print "a", 2 * i, 448 "\na", 2 * i + 1, 64
        for (i = 0; i < 500; i++) print "f", 2 * i; for (i = 0; i < 500; i++) print "a", 2 * i, 512 }')"
    put class/honest.c "$(<"$ROOT/allocators/mm-segregated.c")"
    sed '/^void \*mm_malloc/,/^{/s/^{/{ size = size == 448 ? 512 : size;/' class/honest.c >class/tuned.c
    grade 0 --seed "$SECRET" class
    utilization() { json "$2utilization" "grades/reports/$1.json"; }
    holds "$(utilization tuned public.) > $(utilization honest public.) + 0.3"
    equal "$(utilization tuned '')" "$(utilization honest '')"
}

test_a_failure_on_hidden_traces_alone_is_named_but_not_shown() {
    round_sizes
    sed '/^void \*mm_malloc/,/^{/s/^{/{ if (size > 5000 \&\& size < 90000 \&\& size % 1000) exit(printf("size %zu", size));/' \
        "$ROOT/allocators/mm-naive.c" >picky.c
    grade 0 --seed "$SECRET" picky.c
    graded picky failed
    holds "$(json gap grades/reports/picky.json) > 0"
    has grades/reports/picky.txt 't\.rep \(hidden variant\): exit, at malloc'
    size=$(grep -oEm1 'size [0-9]{4,}' grades/private/picky.txt | cut -c6-)
    nothing_leaked "[ (]${size}[,)]"
    [[ ! -e grades/reports/picky.failures ]]
}

test_the_hidden_seeds_come_from_sha256() {
    round_sizes
    faulty chatty.c chatty
    grade 0 --seed "$SECRET$SECRET$SECRET$SECRET" chatty.c
    hex=$(printf 't.rep\0%s\0' "$SECRET$SECRET$SECRET$SECRET" | sha256sum | cut -c1-16)
    "$ROOT/mmtrace" gen --variant traces/t.rep --seed "$(printf %u "0x$hex")" -o variant.rep
    awk '$1 == "a" { print "malloc(" $3 ")" }' variant.rep >expected
    grep -oE 'malloc\([0-9]+\)' grades/private/chatty.txt | diff - expected
}

# The stored times of the C library become a millionth of what they were.
speed_up_stored_libc() {
    local file
    for file in grades/measurements/*; do
        sed '$d' "$file" | awk '/measured trace/ { sub(" " $(NF - 2) " ", " " $(NF - 2) / 1e6 " ") } 1' >text
        echo "sha256 $(sha256sum <text | cut -c1-64)" | cat text - >"$file"
    done
}

test_a_student_who_was_timed_under_an_unusual_load_is_timed_again() {
    mkdir class traces
    cp "$ROOT/traces/make.rep" traces
    tee class/{ann,bob,cy}.c <"$ROOT/allocators/mm-segregated.c" >dee.c
    grade 0 class
    lacks err 'again'
    speed_up_stored_libc
    grade 0 dee.c
    has err '^Measuring 1 again'
    equal "$(grep -c '^\[1/1\] ok .* dee$' err)" 2
    graded dee ok
    local first
    first=$(cell dee index)
    grade 0 dee.c
    lacks err 'again'
    equal "$(cell dee index)" "$first"
}
