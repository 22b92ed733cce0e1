# shellcheck shell=bash
# The bundles, unpacked and run as each platform does, with neither Landlock nor namespaces.
# shellcheck source=tests/grade_lib.sh
source "$ROOT/tests/grade_lib.sh"

# shellcheck disable=SC2016 # it must survive make and the shell as it is
SEED_TEXT='it'\''s $(secret) 4711'

holds_no_allocator() {
    ! grep -E '(^|/)(allocators|tests)/|^lab/mm\.c$' "$1" || fail "the bundle gives a solution away"
}

test_autolab() {
    run 0 lab_make autolab SEED="$SEED_TEXT"
    tar -tf build/autolab/autograde.tar >listing
    holds_no_allocator listing
    equal "$(tar -xOf build/autolab/autograde.tar lab/seed)" "$SEED_TEXT"

    cp "$PROGRAMS/old_kernel" .
    put good/mm.c "$(<"$ROOT/allocators/mm-segregated.c")"
    put broken/mm.c '#include "lab/seed"'
    mkdir missing
    for job in good broken missing; do
        cp build/autolab/autograde.tar "$job"
        cp build/autolab/autograde-Makefile "$job/Makefile"
        chmod -R a+rwX "$job"
        (cd "$job" && SANITIZE='' unprivileged ../old_kernel 4.14 make) >out 2>&1
        holds "$(wc -c <out) < 1000000"
        lacks out secret
        tail -n 1 out >"$job.json"
        equal "$(json scoreboard "$job.json") $(grep -o : "$job.json" | wc -l)" '3 3'
    done
    holds "$(json 'scores.Autograded Score' good.json) > 50"
    equal "$(json 'scores.Autograded Score' broken.json)" 0
    equal "$(json 'scores.Autograded Score' missing.json)" 0
    has out 'No file was handed in'
}

test_a_bundle_keeps_the_courses_compiler() {
    mkdir traces job
    echo 'a 0 24' >traces/t.rep
    run 0 lab_make autolab CC=clang TRACES=traces
    naive job/mm.c '#ifndef __clang__' '#error another compiler' '#endif'
    cp build/autolab/autograde.tar job
    cp build/autolab/autograde-Makefile job/Makefile
    (cd job && env -u MAKEFLAGS -u MAKELEVEL SANITIZE= make) | tail -n 1 >job.json
    holds "$(json 'scores.Autograded Score' job.json) > 0"
}

run_gradescope() {
    rm -f autograder/results/*
    AUTOGRADER=$PWD/autograder run 0 "$PROGRAMS/old_kernel" 4.14 autograder/run_autograder
    cp autograder/results/results.json out
    lacks out 'secret'
    python3 - <<'END'
import json
results = json.load(open("out", encoding="utf-8"))
tests = results.get("tests", [])
assert results["output_format"] == "text" and results["output"]
assert abs(results["score"] - max(0, sum(test["score"] for test in tests))) < 0.25
for test in tests:
    assert set(test) == {"name", "score", "max_score", "status", "output", "output_format", "visibility"}
    assert test["status"] in ("passed", "failed") and test["output_format"] == "text"
assert [set(entry) for entry in results["leaderboard"]] == 3 * [{"name", "value", "order"}]
END
}

test_gradescope() {
    run 0 lab_make gradescope SEED="$SEED_TEXT"
    unzip -Z1 build/gradescope/autograder.zip >listing
    holds_no_allocator listing
    mkdir -p autograder/{submission,results}
    unzip -q build/gradescope/autograder.zip -d autograder/source
    cp autograder/source/run_autograder autograder
    # With a toolchain here, setup.sh has no reason to install anything.
    put stubs/apt-get '#!/bin/sh' 'exit 1' && chmod +x stubs/apt-get
    PATH=$PWD/stubs:$PATH run 0 autograder/source/setup.sh

    run_gradescope
    equal "$(json score)" 0
    has out 'No file was handed in'

    put autograder/submission/malloclab/mm.c "$(<"$ROOT/allocators/mm-segregated.c")"
    run_gradescope
    holds "$(json score) > 50 && $(json leaderboard.0.value) > 0 && $(json tests) > 25"

    faulty autograder/submission/mm.c short-copy
    run_gradescope
    holds "$(json score) < 20 && $(json leaderboard.0.value) == 0"
    has out '"name": "synth-grow\.rep", "score": 0, [^}]*"failed"'
}
