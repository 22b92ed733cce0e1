#!/bin/sh
# grade-one.sh FORM FOLDER: grades what a platform put in FOLDER, and prints the platform's form.
set -eu

lab=$(cd "$(dirname "$0")/../../.." && pwd)
results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT

set -- --single "$1" -o "$results" "$2"
[ ! -e "$lab/seed" ] || set -- --seed-file "$lab/seed" "$@"
[ ! -e "$lab/checkpoint" ] || set -- --checkpoint "$@"

# The machine may show many more cores than a job is allowed processes.
MAKELEVEL=1 MAKEFLAGS=-j2 "$lab/grade.sh" "$@"
