# shellcheck shell=bash
# The five allocators of ours, under every policy, edition, word size and compiler.
# shellcheck source=tests/standalone/lib.sh
source "$ROOT/tests/standalone/lib.sh"

test_every_policy_survives_stress() {
    local alignment flag
    for alignment in 8 16; do
        flag=-DMM_ALIGNMENT=$alignment
        stress "$(echo allocators/mm-{implicit,explicit,segregated}.c)" 3 $flag -DMM_FIT=MM_FIT_FIRST
        stress "$(echo allocators/mm-{implicit,explicit,segregated}.c)" 4 $flag -DMM_FIT=MM_FIT_BEST
        stress "$(echo allocators/mm-{implicit,explicit}.c)" 5 $flag -DMM_FIT=MM_FIT_NEXT
        stress "$(echo allocators/mm-{explicit,segregated}.c)" 6 $flag -DMM_FIT=MM_FIT_ADDRESS
    done
}

test_allocators_survive_stress_at_32_bits() {
    stress "$(all_allocators)" 7 -m32 -DMM_ALIGNMENT=8
    stress "$(all_allocators)" 8 -m32 -DMM_ALIGNMENT=16
}

test_allocators_have_no_undefined_behaviour() {
    stress "$(all_allocators)" 9 -fsanitize=undefined -fno-sanitize-recover=all
}

test_allocators_compile_cleanly_in_every_configuration() {
    local file flags
    for COMPILER in gcc clang; do
        for file in $(all_allocators); do
            for flags in -m{32,64}" -DMM_EDITION="{2002,2015,2017}" -DMM_ALIGNMENT="{8,16}; do
                # shellcheck disable=SC2086 # several flags
                run 0 compile $flags -fsyntax-only "$ROOT/$file"
            done
        done
    done
}
