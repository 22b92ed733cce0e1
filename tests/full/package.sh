# shellcheck shell=bash
# The handout, an installed copy and the source archive, each used as its users would.
# shellcheck source=tests/package_lib.sh
source "$ROOT/tests/package_lib.sh"

# A checkout of its own, which a test may change or delete.
unpack_dist() {
    lab_make dist >/dev/null
    mkdir "my lab"
    tar -xzf build/malloclab.tar.gz -C "my lab" --strip-components=1
    rm -r build lab
}

# enter_handout ARCHIVE
enter_handout() {
    mkdir "home work"
    tar -xzf "$1" -C "home work" --strip-components=1
    cd "home work" || exit
}

test_a_student_works_in_the_handout() {
    lab_make handout >/dev/null
    enter_handout build/malloclab-handout.tar.gz
    local page
    while read -r page; do
        [[ -f driver/docs/$page ]] || fail "the manual links to $page, which is not there"
    done < <(grep -ohE '\]\([^)#:]+[)#]' driver/docs/*.md | tr -d ']()#')
    for settings in .vscode/*.json .devcontainer/*.json; do
        json '' "$settings" >/dev/null
    done
    ! grep -r '@[A-Z]*@' .devcontainer .github || fail "a blank was not filled in"
    run 0 clangd --check=mm-textbook.c --check-lines=1

    printf '%s\n' /out /err >../ignored
    git init -q && git config core.excludesFile "$PWD/../ignored" && git add -A
    git ls-files >../handed-out
    cp "$ROOT/allocators/mm-segregated.c" mm.c
    run 0 make
    run 0 ./mdriver
    has out '^perl.rep +yes'
    run 0 make handin
    has out '^Upload one file: mm.c'
    run 0 make profile MM=mm-textbook.c TRACE=traces/git.rep
    has out find_fit
    run 0 make libmm.so MM=mm-textbook.c
    run 0 ./mmtrace stats traces/perl.rep
    run 0 make help
    has out 'make handin'
    lacks out 'make (test|handout|bench|install|autolab)'

    # What the launch file does.
    run 0 "$SHELL" -c "$(json tasks.1.command .vscode/tasks.json)"
    run 0 gdb -batch -ex 'break mm_realloc' -ex run --args ./mdriver \
        "$(json configurations.0.args.0 .vscode/launch.json)" "$(json inputs.0.default .vscode/launch.json)"
    has out 'Breakpoint .*mm_realloc .*size=[0-9]+'
    equal "$(git ls-files --others --exclude-standard)" ""

    echo '#include "notes.h"' >>mm.c
    touch notes.h
    run 0 make
    run 2 make handin
    has out 'notes\.h'
    run 0 make clean
    rm -rf notes.h .mdriver out err
    equal "$(git ls-files --others)$(git ls-files --deleted)" ""
}

test_the_handout_follows_its_course() {
    write_course
    unpack_dist
    make -s -C "my lab" handout COURSE="$PWD/$COURSE_FOLDER" FORMULA=2015 >/dev/null
    mv "my lab/build/malloclab-handout.tar.gz" .
    rm -r "my lab" "$COURSE_FOLDER"
    enter_handout malloclab-handout.tar.gz
    holds_nothing_private .
    has README.md 'bool mm_init'
    has README.md 'to all at 92\.0%'
    has assignment.html '<h2>Deadline</h2>'
    has driver/config.h 'define LAB_FORMULA 2015'
    [[ -e traces/tiny-free.rep && ! -e traces/perl.rep ]] || fail "those are not the course's traces"

    course_solution mm.c
    run 0 clangd --check=mm.c --check-lines=1
    run 0 make
    run 0 ./mdriver --json
    equal "$(json traces) $(json traces.1.name) $(json traces.1.weight)" '2 ours.rep 2'
    run 0 make handin

    # A file of another edition is not built as that, or a student could choose their scale.
    cp "$ROOT/tests/allocators/editions/2002.c" mm.c
    run 2 make
}

test_an_installed_lab_outlives_its_checkout() {
    unpack_dist
    HOME=$PWD make -s -C "my lab" install 'PREFIX=~/pre fix' >/dev/null
    mkdir "some folder"
    cp "my lab/allocators/mm-segregated.c" "some folder/mm.c"
    rm -r "my lab"
    local lab="$PWD/pre fix/lib/malloclab"
    PATH="$PWD/pre fix/bin:$PATH"
    equal "$(cd "$lab" && find mm.c allocators docs/mm.md -type f -perm /077)" allocators/mm-naive.c

    # The rest is done by another user, who can read no solution.
    cd "some folder" || exit
    write_course
    chmod -R a+rwX .
    export HOME=$PWD XDG_CACHE_HOME=
    run 0 unprivileged mmlab
    run 0 unprivileged ./mdriver
    has out '^Perf index'
    run 0 unprivileged mmtrace record -o ls.rep -- ls -l /usr
    run 0 unprivileged ./mdriver -c ls.rep
    course_solution class/jdoe.c
    run 0 unprivileged mmgrade --course "$COURSE_FOLDER" class
    graded jdoe ok
    run 0 unprivileged mmlab handout COURSE="$COURSE_FOLDER"
    tar -xOf build/malloclab-handout.tar.gz malloclab-handout/{mm-textbook.c,README.md} >text
    has text find_fit
    has text 'due on Friday'

    run 2 mmlab dist
    has err 'Run make dist in the source folder'
    run 2 mmlab install PREFIX="$lab/../.."
    has err 'over itself'

    run 0 mmlab clean
    mkdir build
    run 2 mmlab clean
    [[ -d build ]] || fail "a folder that is not the lab's was deleted"
}

test_a_lab_installed_for_a_course_follows_it() {
    write_course
    lab_make install CACHE=build COURSE="$COURSE_FOLDER" PREFIX="$PWD/prefix" >/dev/null
    rm -r "$COURSE_FOLDER"
    holds_nothing_private prefix
    course_solution work/mm.c
    cd work || exit
    run 0 ../prefix/bin/mmlab
    run 0 ./mdriver --json
    equal "$(json traces) $(json traces.1.name)" '2 ours.rep'
}
