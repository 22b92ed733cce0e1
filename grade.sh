#!/bin/sh
# Grades a class: ./grade.sh [options] FILE_OR_FOLDER...   (-h lists the options)
# This only builds the grader, whose source is in src/grader/, and runs it.
set -eu

lab=$(dirname -- "$(readlink -f -- "$0")")

# Under an old Docker, make cannot start programs. old_docker.c says why, and mends that.
if [ -z "${LAB_OLD_DOCKER:-}" ] && ! echo 'x: ; @true' | make -f - >/dev/null 2>&1; then
    mend=$(mktemp) && cc -o "$mend" "$lab/src/grader/platforms/old_docker.c" &&
        LAB_OLD_DOCKER=1 exec "$mend" sh "$0" "$@"
fi

# An installed copy may be read-only. It is built in the user's cache, and reached through a link
# there, since make cannot have a space in a path.
if [ -w "$lab" ]; then
    place=$lab
    makefile=Makefile
else
    place=${XDG_CACHE_HOME:-${HOME:?}/.cache}/malloclab/$(printf %s "$lab" | cksum | cut -d' ' -f1)
    makefile=lab/Makefile
    mkdir -p "$place" && ln -sfn "$lab" "$place/lab" || exit 2
fi

# The course's policy is compiled in, so make must know the course too. Like the grader, this
# takes any abbreviation of the option.
course='' previous=''
for argument; do
    case $previous in --cou | --cour | --cours | --course) course=$argument ;; esac
    case $argument in --cou*=*) course=${argument#*=} ;; --) break ;; esac
    previous=$argument
done
if [ -n "$course" ]; then
    [ -d "$course" ] || {
        echo "grade.sh: the course $course is not a folder" >&2
        exit 2
    }
    course=$(readlink -f -- "$course" | sed 's/\$/$$/g')
fi

[ -d "$place/build" ] || echo "grade.sh: building the grader, this once" >&2
grader=$(make -s --no-print-directory -C "$place" -f "$makefile" COURSE="$course" \
    FORMULA="${FORMULA:-}" grader-path) || {
    echo "grade.sh: cannot build the grader" >&2
    exit 2
}
exec "$place/$grader" "$@"
