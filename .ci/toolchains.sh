#!/usr/bin/env bash
# Builds and runs the driver and the grader with the oldest toolchain that conda-forge has for our
# purposes, and with its newest gcc and clang. Each has a C library of its own, in a sysroot.
# They are installed with micromamba, once, in $TOOLCHAINS.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
toolchains=${TOOLCHAINS:-/opt/toolchains}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# provide NAME PACKAGE...
provide() {
    [[ -x $toolchains/$1/bin/make ]] ||
        micromamba create --yes --quiet --prefix "$toolchains/$1" --channel conda-forge "${@:2}"
}

# try NAME COMPILER: in a copy of the lab, so that nothing built another way can be reused.
try() (
    export PATH=$toolchains/$1/bin:$PATH CC=$toolchains/$1/bin/$2 HOST_CC=$toolchains/$1/bin/$2
    mkdir "$scratch/$2" && cd "$scratch/$2"
    tar -xzf "$root/build/malloclab.tar.gz" --strip-components=1
    mkdir class short
    cp allocators/mm-segregated.c class/good.c
    echo "#include \"$PWD/mm.c\"" >class/copier.c
    cp traces/{sed,tiny-realloc}.rep short

    make -s all libmm.so handout
    ./mdriver -p -t short >report || { cat report && exit 1; }
    ./grade.sh --traces short class >report 2>&1 || { cat report && exit 1; }
    if ! grep -q '^good,.*,ok,' grades/grades.csv ||
        ! grep -q '^copier,.*,compile-error,' grades/grades.csv; then
        cat grades/reports/*.txt && exit 1
    fi
    echo "ok   $("$CC" --version | sed -n 1p), $(make --version | sed -n 1p)"
)

provide old gcc_impl_linux-64=7.5 binutils_impl_linux-64=2.31 sysroot_linux-64=2.17 make=4.2
# Programs run on this machine's C library, so they cannot be linked with a newer one.
provide new gcc=16 clang=23 compiler-rt=23 sysroot_linux-64=2.34 make=4.4
make -s -C "$root" dist
try old x86_64-conda-linux-gnu-gcc
try new gcc
try new clang
