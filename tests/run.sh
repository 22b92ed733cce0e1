#!/usr/bin/env bash
# Runs every function named test_* in the given files: each in its own process and empty folder,
# as many at once as there are cores. ONLY=regex picks tests by file or name. Use `make test`.
set -euo pipefail

ROOT=$(cd "$(dirname "$0")/.." && pwd)
export ROOT

run_one() {
    local file=$1 name=$2 folder=$SCRATCH/${1##*/}.$2 started=$SECONDS verdict=ok
    mkdir "$folder"
    # shellcheck disable=SC2016 # expanded by the inner shell
    (cd "$folder" && timeout -k 5 "${TEST_SECONDS:-600}" bash -euo pipefail -c \
        'source "$ROOT/tests/lib.sh"; source "$ROOT/$1"; "$2"' - "$file" "$name") \
        </dev/null >"$folder.log" 2>&1 || verdict=FAIL
    echo "$verdict" >>"$SCRATCH/verdicts"
    printf '%-4s %s: %s (%d s)\n' "$verdict" "${file#tests/}" "$name" $((SECONDS - started))
    [[ $verdict == ok ]] || tail -n 60 "$folder.log" | sed 's/^/     | /'
    rm -rf "$folder"
}

list_tests() {
    grep -HoE '^test_[a-z0-9_]+' "$@" | grep -E -- "${ONLY:-.}" | tr ':' ' '
}

SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT
chmod 755 "$SCRATCH" # some tests run as another user
export SCRATCH
export -f run_one
touch "$SCRATCH/verdicts"

cd "$ROOT"
list_tests "$@" | xargs -r -P "$(nproc)" -L 1 bash -c 'run_one "$@"' -

passed=$(grep -c ok "$SCRATCH/verdicts" || true)
failed=$(grep -c FAIL "$SCRATCH/verdicts" || true)
echo "$passed passed, $failed failed"
[[ $failed == 0 && $passed -gt 0 ]]
