#!/bin/sh
# Gradescope runs this once, as root, when it builds the image.
set -eu

lab=$(cd "$(dirname "$0")" && pwd)/lab

# An image that has a toolchain already is left as it is.
make -s -C "$lab" grader 2>/dev/null || {
    export DEBIAN_FRONTEND=noninteractive
    clang=$(sed -n 's/^#define[[:space:]]*LAB_CLANG[[:space:]]*1.*/clang/p' "$lab/config.h")
    apt-get update
    apt-get install -y --no-install-recommends make gcc libc6-dev gcc-multilib ${clang:+"$clang"}
    make -s -C "$lab" grader
}
