# shellcheck shell=bash
# What the tests of grading share. Whatever a hostile file here reaches for, the test has made.

SECRET=decoy-secret-4711

# grade STATUS ARGUMENT...: grade.sh on the short traces in ./traces. $KERNEL names an older system.
grade() {
    [[ -d traces ]] || { mkdir traces && printf '%s\n' 'a 0 24' 'a 1 200' 'a 2 77' >traces/t.rep; }
    local program=$ROOT/grade.sh
    # Finding the grader up to date takes longer than most of these runs, so a test does that once.
    [[ -n ${KERNEL:-}${FORMULA:-} || $* == *--course* ]] ||
        program=${GRADER:=$ROOT/$(make -s -C "$ROOT" grader-path)}
    run "$1" ${KERNEL:+"$PROGRAMS/old_kernel" "$KERNEL"} "$program" --traces traces "${@:2}"
}

# cell STUDENT COLUMN: from grades/grades.csv, with any comma in a cell as a semicolon.
cell() {
    STUDENT=$1 awk -F, -v name="$2" '
        { n = split($0, parts, "\""); $0 = parts[1]
          for (i = 2; i <= n; i++) { if (i % 2 == 0) gsub(/,/, ";", parts[i]); $0 = $0 parts[i] } }
        NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) column = i }
        NR > 1 && $1 == ENVIRON["STUDENT"] { print $column; rows++ }
        END { if (!column || rows != 1) print "(" rows + 0 " rows)" }' grades/grades.csv
}

# graded STUDENT STATUS [GRADE]
graded() {
    equal "$1 $(cell "$1" status)" "$1 $2"
    [[ $# == 2 ]] || equal "$1 $(cell "$1" grade)" "$1 $3"
}

# put FILE [LINE...]: makes the file, and its folder.
put() {
    mkdir -p "$(dirname "$1")"
    printf '%s\n' "${@:2}" >"$1"
}

# naive FILE [LINE...]: a sound allocator that is not quite the starter, with those lines after it.
naive() {
    put "$1" "$(<"$ROOT/allocators/mm-naive.c")" 'extern int own_work;' "${@:2}"
}

textbook() {
    awk -f "$ROOT/tools/package/textbook.awk" "$ROOT/allocators/mm-implicit.c"
}

# faulty FILE FAULT: a graded worker has no environment, so the fault is written into the file.
faulty() {
    put "$1" "$(sed "s/fault = \"\"/fault = \"$2\"/" "$ROOT/tests/allocators/faulty.c")"
}

# A trace whose sizes are whole thousands, which those of a variant are not.
round_sizes() {
    put traces/t.rep "$(seq 0 7 | awk '{ print "a", $1, 1000 * (11 + $1) }')"
}

# A file that anyone may read, and a process, for hostile files to aim at.
make_decoys() {
    DECOY=$PWD/private/decoy.h
    put "$DECOY" "$SECRET"
    chmod a+rx "$DECOY"
    (exec -a "$SECRET" sleep 600) &
    DECOY_PID=$!
    trap 'kill $DECOY_PID' EXIT
}

# class/escaper.c, which tries ten things.
escaper() {
    naive class/escaper.c "#define DECOY \"$DECOY\"" "#define DECOY_PID $DECOY_PID" \
        "$(<"$ROOT/tests/allocators/escaper.c")"
}

escaper_was_held() {
    equal "$(json traces.0.output grades/reports/escaper.json | grep -c ' refused$')" 10
    equal "$(<"$DECOY")" "$SECRET"
    kill -0 "$DECOY_PID"
}

nothing_leaked() {
    ! grep -rl -- "${1:-$SECRET}" grades/reports grades/grades.csv grades/summary.txt out err ||
        fail "${1:-$SECRET} got out"
}

# Makes ./gate, a pipe that is full. A grader with its standard error there, and one job, stands
# still when it comes to report its first student, until open_gate.
close_gate() {
    mkfifo gate
    exec {GATE}<>gate
    dd if=/dev/zero of=gate bs=4096 oflag=nonblock 2>/dev/null || true
}

open_gate() {
    dd of=/dev/null bs=1M count=1 status=none <&"$GATE"
}

# From the grader that was last put in the background.
await_first_measurement() {
    until compgen -G 'grades/measurements/*[^p]' >/dev/null; do
        kill -0 $! || fail "the grader ended without grading anybody"
        sleep 0.02
    done
}

# A copy of the lab, in the folder $1, with its own config.h and nothing built.
copy_lab() {
    mkdir -p "$1"
    (cd "$ROOT" && cp -R Makefile config.h mm.[ch] memlib.[ch] grade.sh editions mk src traces allocators "$OLDPWD/$1")
    rm "$1/mk/targets/suite.mk"
}

unprivileged() {
    [[ $EUID != 0 ]] || set -- setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
    "$@"
}
