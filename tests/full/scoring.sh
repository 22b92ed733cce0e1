# shellcheck shell=bash
# The scale against the assignment's path, and make calibrate.

write_step() {
    printf '#define STEP %s\n' "$1" | cat - "$ROOT/tests/allocators/path.c" >"step$1.c"
}

# Speed is counted here, so that the clock decides nothing.
test_the_steps_of_the_path_reach_the_assignments_figures() {
    lab_make handout >/dev/null
    tar -xzOf build/malloclab-handout.tar.gz malloclab-handout/README.md |
        awk -F '|' '$2 ~ /^ [1-4]\. / { print $3 + 0, $4 + 0, $5 + 0 }' >figures
    equal "$(wc -l <figures)" 4

    local step=0 last=0 percent speed index
    while read -r percent speed index; do
        holds "$index > $last + 3"
        last=$index step=$((step + 1))
        if ((step == 1)); then
            holds "$index < 62 && $speed < 0.03" # neither the checkpoint, nor points for speed
            continue
        fi
        write_step $step
        build step$step.c
        run 0 ./mdriver --json --cost
        holds "(100 * $(json utilization) - $percent) ^ 2 < 1"
        holds "$(json cost_speed) > $speed / 2 && $(json cost_speed) < $speed * 2"
    done <figures
}

# proposed N: that number of the proposed row, from 1.
proposed() {
    grep '^#define LAB_SCALES' out | grep -oE '[0-9.]+' | sed -n "$1p"
}

test_calibrate_fits_a_scale_that_a_course_can_use() {
    mkdir course
    "$ROOT/mmtrace" gen churn --count 20000 --lifetime 500 --sizes 9,17 -o course/small.rep
    echo small.rep >course/traces.txt
    write_step 2 && write_step 4
    echo 'not C' >broken.c

    run 0 lab_make calibrate TRACES=course FILES='step2.c step4.c broken.c lab/allocators/mm-segregated.c'
    has out 'does not suit these traces'
    has out 'fitted to the 3 files that passed'
    has out '^index proposed .* 100$'
    holds "$(proposed 3) < $(proposed 4) && $(proposed 5) < 0.65 && $(proposed 6) > 0"

    local target
    target=$(proposed 5)
    grep '^#define' out >course/config.h
    build allocators/mm-segregated.c COURSE=course CACHE=build
    run 0 ./mdriver --json
    equal "$(json util_points)" 60
    holds "$(json utilization) < $target + 0.01"
}

test_calibrate_says_why_no_scale_fits() {
    mkdir traces
    seq -f 'a %g 100' 0 3999 >traces/never-frees.rep
    run 2 lab_make calibrate TRACES=traces MM=lab/allocators/mm-segregated.c
    has err 'little better than one that never reuses memory'

    echo 'not C' >broken.c
    run 2 lab_make calibrate TRACES=traces FILES=broken.c
    has err 'no file of a student.s own passed every trace'
}

test_the_good_column_is_worth_nearly_full_points() {
    local edition good target
    for edition in 2015 2017; do
        build allocators/mm-segregated.c EDITION=$edition
        run 0 ./mdriver -V
        lacks out 'does not suit'
        good=$(awk '$2 == "yes" && $3 ~ /both|util/ { sum += $9; n++ } END { print sum / n }' out)
        target=$(sed -n 's/^Utilization.*full points at \([0-9.]*\).*/\1/p' out)
        holds "($good - $target) ^ 2 < 3 ^ 2"
    done
}
