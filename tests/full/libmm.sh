# shellcheck shell=bash
# Large programs on libmm.so, with each allocator and edition.
# shellcheck source=tests/standalone/lib.sh
source "$ROOT/tests/standalone/lib.sh"

# Commits the sources, packs them with two threads, and reads them back.
write_git_script() {
    cat >git.sh <<'END'
export GIT_CONFIG_GLOBAL=/dev/null GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test@example.com}
export GIT_{AUTHOR,COMMITTER}_DATE='2020-01-01T00:00:00Z'
rm -rf repo && git init -q -b main repo && cd repo
cp -r "$ROOT/src" . && git add . && git commit -qm first
sed -i s/size/length/ src/*/*.c && git commit -qam second
git -c pack.threads=2 gc -q && git fsck && git log -p
END
}

write_python_script() {
    cat >work.py <<'END'
import hashlib, json, subprocess, zlib
from concurrent.futures import ThreadPoolExecutor

def digest(n):
    text = json.dumps([{"key": "x" * (i % 900), "n": n} for i in range(1000)])
    echoed = subprocess.run("cat", input=zlib.compress(text.encode()), capture_output=True).stdout
    return hashlib.sha256(zlib.decompress(echoed)).hexdigest()

with ThreadPoolExecutor(4) as pool:
    print(list(pool.map(digest, range(12))))
END
}

real_programs_agree() {
    build_libmm "$@"
    build_standalone malloc_family
    run 0 preloaded ./malloc_family corners
    run 0 preloaded ./malloc_family threads

    write_git_script
    write_python_script
    seq 300000 >numbers
    same_on_libmm ls -lR "$ROOT/src"
    same_on_libmm sort --parallel=2 -r numbers
    same_on_libmm bash -e git.sh
    PYTHONMALLOC=malloc same_on_libmm python3 work.py
    same_on_libmm gcc -O2 -I"$ROOT" -S -o - "$ROOT/allocators/mm-explicit.c"
}

test_real_programs_on_mm() {
    real_programs_agree mm.c
}

test_real_programs_on_segregated_2017() {
    real_programs_agree allocators/mm-segregated.c EDITION=2017 CC=clang
}

test_real_programs_on_explicit_2002() {
    real_programs_agree allocators/mm-explicit.c EDITION=2002
}

test_real_programs_on_implicit() {
    real_programs_agree allocators/mm-implicit.c FIT=next
}

test_real_programs_on_naive() {
    real_programs_agree allocators/mm-naive.c
}

test_libmm_at_32_bits() {
    build_libmm tests/allocators/preload-2002.c EDITION=2002 BITS=32
    build_standalone malloc_family -m32
    run 0 preloaded ./malloc_family corners
    run 0 preloaded ./malloc_family threads
}
