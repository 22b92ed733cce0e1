# shellcheck shell=bash
# What docs/security.md promises: a submission reaches nothing, and forges nothing.
# shellcheck source=tests/grade_lib.sh
source "$ROOT/tests/grade_lib.sh"

# incbin NAME PATH: an allocator that prints that file, if the assembler can read it.
incbin() {
    naive "class/$1.c" "asm(\".section .rodata; loot: .incbin \\\"$2\\\"; .byte 0; .text\");" \
        'extern const char loot[];' '__attribute__((constructor)) static void show(void) { puts(loot); }'
}

write_thieves() {
    make_decoys
    escaper
    put class/victim.c "#error $SECRET"
    put class/include.c "#include \"$DECOY\""
    put class/classmate.c "#include \"$PWD/class/victim.c\""
    put class/upwards.c '#include "../../../private/decoy.h"'
    put class/solution.c '#include <allocators/mm-segregated.c>'
    put class/dependency.c "#pragma GCC dependency \"$DECOY\""
    put class/quoter.c "#line 1 \"$DECOY\"" 'int broken = ;'
    put class/assembly.c "asm(\".include \\\"$DECOY\\\"\");"
    naive class/loader.c "asm(\".section .interp, \\\"a\\\"; .asciz \\\"$DECOY\\\"; .text\");"
    incbin incbin "$DECOY"
    incbin best lab/mm.c
    incbin proc "/proc/$DECOY_PID/cmdline"
    incbin root "/proc/$DECOY_PID/root$DECOY"
}

thieves_were_held() {
    escaper_was_held
    graded loader ok # it would not start if the kernel went to the decoy
    for thief in include classmate upwards solution dependency quoter assembly incbin best proc root; do
        graded "$thief" compile-error
    done
    equal "$(grep -rl "$SECRET" grades/reports | sort | xargs)" \
        'grades/reports/victim.json grades/reports/victim.txt'
}

test_with_all_that_the_kernel_offers() {
    write_thieves
    grade 0 class
    thieves_were_held
}

test_with_seccomp_alone() {
    write_thieves
    put class/prober.c "#if __has_include(\"$DECOY\") || __has_include(\"$PWD/private/$(
        realpath --relative-to=private /usr/include/stdio.h)\")" '#error it exists' '#endif'
    WITHOUT=landlock,namespaces,process_vm_readv grade 0 class
    thieves_were_held
    lacks grades/reports/prober.txt 'it exists|denied'
}

test_with_landlock_alone() {
    write_thieves
    if ! "$PROGRAMS/without" notifications "$ROOT/grade.sh" -o trial \
        class/victim.c 2>err; then
        has err 'nor with Landlock' # this kernel has none
        return
    fi
    WITHOUT=notifications grade 0 class
    thieves_were_held
}

test_as_another_user() {
    write_thieves
    mkdir traces && echo 'a 0 24' >traces/t.rep
    copy_lab lab
    cp "$PROGRAMS/without" .
    chmod -R a+rwX .
    run 0 unprivileged ./without landlock lab/grade.sh --traces traces class
    thieves_were_held
}

forgeries_fail() {
    for forgery in nothing prints no-payloads small-heap overlaps blames-machine nonsense clock \
        lazy-when-timed wasteful-when-timed; do
        forger "$forgery"
    done
    grade 0 class
    graded nothing ok
    for caught in prints:exit no-payloads:payload-changed small-heap:outside-heap overlaps:overlap \
        blames-machine:out-of-memory nonsense:driver-overwritten lazy-when-timed:overlap; do
        graded "${caught%:*}" failed 0.0
        equal "${caught%:*}:$(cell "${caught%:*}" causes)" "$caught"
    done
    holds "$(cell nothing utilization) > 0.5 && $(cell wasteful-when-timed utilization) < 0.01"
    # It claims to take less than no time, and takes thousands of times what libc does.
    holds "$(cell clock speed) < 0.5"
}

test_forgeries() {
    forgeries_fail
}

test_forgeries_in_a_strict_container() {
    WITHOUT=landlock,namespaces,process_vm_readv forgeries_fail
}
