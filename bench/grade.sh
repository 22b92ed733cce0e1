#!/usr/bin/env bash
# How long a class takes to grade and to rescore, whether that and the memory scale, and how far copies of one file differ.
# STUDENTS=N adds a class of that size.
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

# Of every 100 students, how many hand in each kind of file. A fifth fail.
MIX=(best:10 segregated:36 explicit:26 implicit:5 naive:3
    typo:5 paper:1 null-store:5 payload:3 overlap:2 short-copy:2 checker-exits:1 loop:1)

# Each fault strikes at one size of request, in an allocator that is otherwise the naive kind.
text_of() {
    case $1 in
    best) cat lab/mm.c ;;
    segregated | explicit | implicit) cat "lab/allocators/mm-$1.c" ;;
    naive) cat lab/allocators/mm-naive.c && echo 'extern int not_the_starter;' ;;
    typo) sed 's/return NULL;/return NULL/' lab/allocators/mm-explicit.c ;;
    paper) echo '%PDF-1.7' ;;
    *) sed "s/fault = \"\"/fault = \"$1\"/" lab/tests/allocators/faulty.c ;;
    esac
}

# make_class FOLDER STUDENTS KIND:SHARE...: numbered so that the kinds are graded side by side.
make_class() {
    local part i
    mkdir "$1"
    for part in "${@:3}"; do
        text_of "${part%:*}" >text
        for ((i = 0; i < (${part#*:} * $2 + 50) / 100; i++)); do
            cp text "$1/$((i * 100 / ${part#*:}))-$i-${part%:*}.c"
        done
    done
}

# measure TITLE FOLDER [OPTION...]
measure() {
    local TIMEFORMAT='%U + %S' seconds mib
    { time "$TOOLS/bench/stopwatch" 1 lab/grade.sh --course course -o "$2.grades" \
        "${@:2}" >figures; } 2>cpu
    read -r seconds mib <figures
    printf '| %s | %d | %.1f | %s | %d |\n' "$1" $(($(wc -l <"$2.grades/grades.csv") - 1)) \
        "$seconds" "$(calculate %.1f "$(<cpu)")" "$mib"
}

# spread FOLDER KIND: the least and greatest grade of its copies, and how many there were.
spread() {
    awk -F, -v kind="-$2\$" '$1 ~ kind { print $6 }' "$1.grades/grades.csv" | sort -n |
        awk -v kind="$2, in $1" 'NR == 1 { least = $1 }
            END { printf "| %s | %d | %.1f to %.1f |\n", kind, NR, least, $1 }'
}

# rescore FOLDER: the change of policy includes compiling it into the grader.
rescore() {
    printf 'student,points\n0-0-paper,3\n' >adjustments.csv
    measure 'Rescored, with a deadline and adjustments' "$1" --due 2026-11-30T23:59Z \
        --adjust adjustments.csv
    echo "#define LAB_CHECKER_POINTS $((++checker_points))" >course/config.h
    measure 'Rescored, with a new policy' "$1"
}

checker_points=10
mkdir course
lab/grade.sh --course course --version >/dev/null
make_class class 100 "${MIX[@]}"
make_class quarter 25 "${MIX[@]}"
make_class hundred 100 paper:100
make_class thousand 1000 paper:100
[[ -z ${STUDENTS:-} ]] || make_class large "$STUDENTS" "${MIX[@]}"

echo "| Class, on $(nproc) cores | Students | Seconds | CPU seconds | Largest process, MiB |"
echo '|---|---|---|---|---|'
measure 'Mixed, a fifth failing' class
measure 'The same again, unchanged' class
rescore class
if [[ -n ${STUDENTS:-} ]]; then
    measure 'Mixed, a fifth failing' large
    rescore large
fi
measure 'A quarter of it' quarter
measure 'That quarter, with --seed' quarter --seed bench
measure 'Nothing to compile' hundred
measure 'Nothing to compile' thousand

printf '\n| Copies of | How many | Grades |\n|---|---|---|\n'
for kind in best segregated explicit implicit; do
    spread class "$kind"
done
make_strict_course
make_class strict-class 20 explicit:100
lab/grade.sh --course strict -o strict-class.grades strict-class >/dev/null 2>&1
spread strict-class explicit
