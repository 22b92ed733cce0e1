#!/bin/sh
# handin.sh FILE: puts a file through the grader itself, and says what to upload.
set -eu

work=build/handin
rm -rf "$work"
mkdir -p "$work"
cp -- "$1" "$work/you.c"

# The course's settings come from config.h, whatever this make was told.
unset MAKEFLAGS MFLAGS MAKELEVEL
"$(dirname "$0")/grade.sh" -o "$work/grades" "$work/you.c" >"$work/log"
cat "$work"/grades/reports/*.txt
echo

if grep -q ',ok,' "$work/grades/grades.csv"; then
    echo "Upload one file: $1"
else
    echo "You can upload $1 as it is, but it loses points for what is reported above."
    exit 1
fi
