# shellcheck shell=bash
# The bundles, unpacked and run as each platform does, on a kernel as old as Gradescope's.
# shellcheck source=tests/package_lib.sh
source "$ROOT/tests/package_lib.sh"

holds_no_solution() {
    equal "$(grep -E '(^|/)(allocators|tests)/.|^lab/mm\.c$' "$1")" lab/allocators/mm-naive.c
}

# autolab_job FOLDER [SYSTEM]: with Tango's limits. Its last line, which is the score, goes to ./last.
autolab_job() {
    mkdir -p "$1"
    cp build/autolab/autograde.tar "$PROGRAMS/old_kernel" "$1"
    cp build/autolab/autograde-Makefile "$1/Makefile"
    chmod -R a+rwX "$1"
    (cd "$1" && ulimit -f 102400 && SANITIZE='' unprivileged ./old_kernel "${2:-4.14}" make) >out 2>&1
    holds "$(wc -c <out) < 1000000"
    lacks out "$SECRET"
    tail -n 1 out >last
    # Autolab quotes whatever comes before a colon, so there may be none but the three.
    equal "$(json scoreboard last) $(grep -o : last | wc -l)" \
        "$(json scoreboard build/autolab/scoreboard.json) 3"
}

autolab_score() {
    json 'scores.Autograded Score' last
}

test_autolab() {
    write_course
    run 0 lab_make autolab CACHE=build COURSE="$COURSE_FOLDER"
    has out 'whole lab, on hidden variants'
    tar -xvf build/autolab/autograde.tar -C build >listing
    holds_no_solution listing
    equal "$(grep -rl "$SECRET" build/lab) $(stat -c %a build/autolab)" 'build/lab/seed 700'

    course_solution good/mm.c
    autolab_job good
    has out '^ours\.rep +yes'
    holds "$(autolab_score) > 30"

    put broken/mm.c '#include "../../../lab/seed"' "#include \"$PWD/broken/lab/seed\""
    autolab_job broken
    equal "$(autolab_score)" 0
}

test_autolab_gives_no_score_when_the_fault_is_ours() {
    put traces/t.rep 'a 0 24'
    run 0 lab_make autolab TRACES=traces
    naive job/mm.c
    autolab_job job no-ptrace
    has out 'takes ptrace'
    has out '^THE GRADER FAILED'
    has last '"Autograded Score": null'
    # So would it be, had the job been stopped while it was grading.
    equal "$(sed -n 2p out)" "$(<last)"
}

test_a_bundle_takes_its_seed_from_a_file_or_as_text() {
    # shellcheck disable=SC2016 # it must survive make and the shell as it is
    local seed='it'\''s $(secret) 4711'
    put traces/t.rep 'a 0 24'
    put 'the seed' "$seed" 'not this line'
    for way in SEED="$seed" SEED_FILE='the seed'; do
        run 0 lab_make autolab TRACES=traces "$way"
        equal "$(tar -xOf build/autolab/autograde.tar lab/seed)" "$seed"
    done
    put empty ''
    for file in empty absent; do
        run 2 lab_make autolab TRACES=traces SEED_FILE=$file
        [[ ! -e build/autolab/autograde.tar ]] || fail "a bundle was made with no seed"
    done
}

test_a_bundle_keeps_its_compiler_and_grades_a_checkpoint() {
    put traces/t.rep 'a 0 4000' 'a 1 2000' 'f 0'
    run 0 lab_make autolab CC=clang TRACES=traces CHECKPOINT=1
    has build/autolab/Dockerfile 'install .* clang'
    put job/mm.c "$(<"$ROOT/allocators/mm-segregated.c")" '#ifndef __clang__' '#error another compiler' '#endif'
    autolab_job job
    has out "^Checkpoint score = $(autolab_score | cut -d. -f1)"
    holds "$(autolab_score) > 0"
}

# run_gradescope [SYSTEM]
run_gradescope() {
    rm -f autograder/results/*
    AUTOGRADER=$PWD/autograder run 0 "$PROGRAMS/old_kernel" "${1:-4.14}" autograder/run_autograder
    cp autograder/results/results.json out
    lacks out "$SECRET"
    python3 - <<'END'
import json
results = json.load(open("out", encoding="utf-8"))
tests = results.get("tests", [])
assert results["output_format"] == "text" and results["output"]
assert abs(results["score"] - max(0, sum(test.get("score", 0) for test in tests))) < 0.25
for test in tests:
    assert set(test) <= {"name", "score", "max_score", "status", "output", "output_format", "visibility"}
    assert test["status"] in ("passed", "failed") and test.get("output_format", "text") == "text"
assert all(set(entry) == {"name", "value", "order"} for entry in results.get("leaderboard", []))
END
}

test_gradescope() {
    put seed "$SECRET"
    run 0 lab_make gradescope SEED_FILE=seed
    unzip -Z1 build/gradescope/autograder.zip >listing
    holds_no_solution listing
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

    run_gradescope no-ptrace
    has out 'THE GRADER FAILED'
    has err 'takes ptrace'

    faulty autograder/submission/mm.c short-copy
    run_gradescope
    holds "$(json score) < 20 && $(json leaderboard.0.value) == 0"
    has out '"name": "synth-grow\.rep", "score": 0, [^}]*"failed"'
}
