#!/bin/sh
# mmlab [MAKE ARGUMENT...]: the lab's make, for the mm.c in the current folder.
# Installed as PREFIX/bin/mmlab, a link to this file.
set -eu

lab=$(cd "$(dirname "$(readlink -f "$0")")/../.." && pwd)

# `mmlab clean` deletes the folder, so it must be ours.
if [ -e build ] && [ ! -L build/lab ]; then
    echo "mmlab: ./build is not the lab's; move it, or work in another folder" >&2
    exit 2
fi
# make cannot take a path with spaces in it, so it reaches the lab through a link.
mkdir -p build
ln -sfn "$lab" build/lab
exec make -f build/lab/Makefile "$@"
