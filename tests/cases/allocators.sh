# shellcheck shell=bash
# The five allocators of ours, each linked with memlib alone.
# shellcheck source=tests/standalone/lib.sh
source "$ROOT/tests/standalone/lib.sh"

test_allocators_survive_stress_at_alignment_8() {
    stress "$(all_allocators)" 1 -DMM_ALIGNMENT=8
}

test_allocators_survive_stress_at_alignment_16() {
    stress "$(all_allocators)" 2 -DMM_EDITION=2017
}

test_allocators_compile_bare() {
    local file
    for file in $(all_allocators); do
        run 0 cc -DDRIVER -I"$ROOT" -fsyntax-only "$ROOT/$file"
        lacks err .
    done
}

test_meaningless_policy_names_the_choices() {
    run 1 compile -DMM_FIT=MM_FIT_ADDRESS -c "$ROOT/allocators/mm-implicit.c"
    has err 'Choose FIT=first, FIT=next or FIT=best'
    run 1 compile -DMM_FIT=MM_FIT_NEXT -c "$ROOT/allocators/mm-segregated.c"
    has err 'Choose FIT=first, FIT=best or FIT=address'
}

test_utilization_rises_with_each_teaching_allocator() {
    local name previous=0
    for name in naive implicit explicit segregated; do
        build "allocators/mm-$name.c"
        run 0 ./mdriver --json lab/traces/{dash,sed}.rep
        equal "$(json rules)" 0
        lacks out '"ok": false'
        holds "$(json utilization) > $previous"
        previous=$(json utilization)
    done
}
