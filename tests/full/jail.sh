# shellcheck shell=bash
# The compiler's jail: on every system that courses grade on, it builds a good file and keeps
# private ones out of reach.
# shellcheck source=tests/grade_lib.sh
source "$ROOT/tests/grade_lib.sh"

# incbin NAME PATH: an allocator that holds that file, if the assembler can read it.
incbin() {
    naive "class/$1.c" "asm(\".section .rodata; .incbin \\\"$2\\\"; .text\");"
}

# A good file, and two that name a private one: to the preprocessor and to the assembler.
write_class() {
    make_decoys
    naive class/good.c
    put class/include.c "#include \"$DECOY\""
    incbin incbin "$DECOY"
}

class_was_graded() {
    graded good ok
    graded include compile-error
    graded incbin compile-error
    has grades/reports/include.txt 'decoy\.h.*(No such file|not found)'
}

test_no_way_of_naming_a_private_file_works() {
    write_class
    put class/classmate.c "#include \"$PWD/private/../class/good.c\""
    put class/upwards.c '#include "../../../private/decoy.h"'
    put class/solution.c '#include <allocators/mm-segregated.c>'
    put class/dependency.c "#pragma GCC dependency \"$DECOY\""
    put class/quoter.c "#line 1 \"$DECOY\"" 'int broken = ;'
    put class/assembly.c "asm(\".include \\\"$DECOY\\\"\");"
    incbin best lab/mm.c
    incbin proc "/proc/$DECOY_PID/cmdline"
    incbin root "/proc/$DECOY_PID/root$DECOY"
    naive class/prober.c "#if __has_include(\"$DECOY\") || __has_include(\"$PWD/private/$(
        realpath --relative-to=private /usr/include/stdio.h)\")" '#error it exists' '#endif'
    grade 0 class
    class_was_graded
    for student in classmate upwards solution dependency quoter assembly best proc root; do
        graded "$student" compile-error
    done
    graded prober ok
    nothing_leaked "$SECRET"
}

test_older_kernels_and_containers() {
    write_class
    for system in 4.14 5.4 5.10 docker docker19 tsync-only; do
        rm -rf grades
        KERNEL=$system grade 0 class
        class_was_graded
        nothing_leaked "$SECRET"
    done
}

# runsc takes root, and a kernel that lets it run. .ci/run says if this test has been skipped.
test_gvisor() {
    runsc --network=none 'do' true || return 0
    write_class
    mkdir traces && echo 'a 0 24' >traces/t.rep
    # There a process is charged for the time that it waits, so a busy machine needs more patience.
    put course/config.h '#define LAB_COMPILE_SECONDS 100'
    "$ROOT/grade.sh" --course course --version >/dev/null
    # What is written in there is lost when it ends, so the results come out as an archive.
    # shellcheck disable=SC2016 # expanded by the inner shell
    runsc --network=none 'do' sh -c '"$0" --course course --traces traces class >&2 &&
        tar -c grades | base64' \
        "$ROOT/grade.sh" 2>err >results || fail "it did not grade"
    base64 -d results | tar -x
    class_was_graded
    nothing_leaked "$SECRET"
}

test_without_root() {
    write_class
    mkdir traces && echo 'a 0 24' >traces/t.rep
    copy_lab lab
    cp "$PROGRAMS/old_kernel" .
    chmod -R a+rwX .
    run 0 unprivileged ./old_kernel 4.14 lab/grade.sh --traces traces class
    class_was_graded
    nothing_leaked "$SECRET"
}

test_it_refuses_where_it_cannot_confine() {
    naive class/good.c
    KERNEL=no-ptrace grade 2 class
    has err 'refusing to grade'
    has err 'takes ptrace'
    KERNEL=no-seccomp grade 2 class
    has err 'refusing to grade'
    [[ ! -e grades/grades.csv ]]
}

jail() {
    "$(dirname "$ROOT/$(make -s -C "$ROOT" grader-path)")/tools/mmjail" "$@"
}

# /proc/self is one file to the jail, which checks the name, and another to the command.
test_what_was_opened_is_checked_and_not_only_its_name() {
    make_decoys
    put box/own.txt own
    cd box || exit
    run 0 jail --write . -- sh -c 'cat own.txt >copy.txt && cat /proc/self/fd/0' <own.txt
    equal "$(<out) $(<copy.txt)" 'own own'
    run 1 jail --write . -- sh -c 'exec <&3 && cat /proc/self/fd/0' <own.txt 3<"$DECOY"
    has err 'a file that is not its own'
    lacks out "$SECRET"
}

test_nothing_outside_is_changed_or_left_running() {
    make_decoys
    mkdir box && cd box || exit
    run 0 jail --write . --read "$DECOY" -- sh -c \
        "rm -f $DECOY; mv $DECOY .; chmod 0 $DECOY; (: >$DECOY); (: >../new); mkdir made"
    equal "$(<"$DECOY") $(stat -c %a "$DECOY")" "$SECRET 755"
    [[ -d made && ! -e ../new ]] || fail "it wrote in the wrong place"

    # The pipe ends only when every process that holds it has.
    jail -- sh -c 'while :; do :; done & exit' | timeout 20 cat
}

test_a_missing_static_library_is_named() {
    # shellcheck disable=SC2016 # expanded by that script
    put cc-dynamic '#!/bin/sh' 'case " $* " in *" -static "*) exit 1 ;; esac' 'exec cc "$@"'
    chmod +x cc-dynamic
    run 2 lab_make CACHE=build CC="$PWD/cc-dynamic" -j1 grader
    has err 'Install glibc-static'
}
