#!/usr/bin/env bash
# How well failures are explained, on bugs that nobody chose: mechanical mutants of our allocators.
#
#   bench/mutants.sh [VARIABLE=VALUE...]     the variables are make's
#
# It goes on until $MUTANTS have failed, an equal share from each allocator. $SEED shuffles them,
# and $REPORTS names a folder to keep what the driver said of each.
# shellcheck source=bench/lib.sh
source "$(dirname "$0")/lib.sh"

wanted=${MUTANTS:-200}
settings=("$@")

# The first three are written as students write. The last keeps no tags that can be learned.
allocators=(bench/mutants/{rover,links,classes}.c allocators/mm-{explicit,segregated}.c mm.c)

# Traces that even an implicit list finishes in a moment.
traces=(lab/traces/{sed,ld,make,git,dash,synth-corners}.rep lab/traces/tiny-*.rep)

list_mutants() {
    awk -v seed=$((${SEED:-1} * 7919 % 1000003)) -f lab/bench/mutants/mutate.awk "$1" | sort -n | cut -f2-
}

# mutate FILE LINE TEXT: as mutant.c. Under another name, its checker is never called.
mutate() {
    TEXT=$3 awk -v line="$2" '{ print NR == line ? ENVIRON["TEXT"] : $0 }' "$1" |
        sed 's/\bmm_checkheap\b/unused_checker/' >mutant.c
}

# measure FUNCTION LINE: whether the cause names each, and the length of its short trace.
measure() {
    local line reproducer requests=1000000
    line=$(field cause.source | cut -s -d: -f2)
    reproducer=$(field cause.reproducer)
    [[ ! -e $reproducer ]] || requests=$(wc -l <"$reproducer")
    echo "$(field cause.function | grep -cx "$1")" $((${line:-0} - $2 <= 2 && $2 - ${line:-0} <= 2)) "$requests"
}

# summarize LABEL REGEX: of the rows whose file matches.
summarize() {
    { grep -E "$2" rows || true; } | sort -k4,4n | awk -v label="$1" '
        { named += $2; near += $3; short += $4 <= 10; lengths[NR] = $4 }
        function share(count) { return sprintf("%.0f%%", 100 * count / NR) }
        END { if (NR > 0) print label, NR, share(named), share(near), lengths[int((NR + 1) / 2)], share(short) }'
}

print_table() {
    {
        echo mutants-of failed function line median ten-or-less
        summarize all .
        for file in "${allocators[@]}"; do
            summarize "${file##*/}" "^lab/$file "
        done
    } | xargs printf '%-15s %6s %9s %6s %7s %12s\n'
    cat <<'END'

function     the one function that the report names is the mutated one; the target is 80%
line         the line that it names is within two of the mutated one
median       requests in the short trace, and how often those are ten or less
END
}

keep_report() {
    [[ ${REPORTS:-} ]] || return 0
    mkdir -p "$REPORTS"
    { echo "$2" && cat result.json; } >"$REPORTS/$1.txt"
    cp mutant.c "$REPORTS/$1.c"
}

# try_mutants FILE TOTAL: until that many have failed in all.
try_mutants() {
    local file line function kind text status
    list_mutants "$1" >mutants
    while ((failed < $2)) && IFS=$'\t' read -r -u 3 file line function kind text; do
        mutate "$file" "$line" "$text"
        build mutant.c PINNED=1 "${settings[@]}" 2>/dev/null || continue
        tried=$((tried + 1)) status=0
        ./mdriver --json -c "${traces[@]}" >result.json 2>errors || status=$?
        ((status <= 1)) || { echo "the driver gave up on $file:$line: $text" | cat - errors >&2 && exit 1; }
        ((status == 1)) || continue
        failed=$((failed + 1))
        keep_report "$failed" "$file:$line in $function ($kind): $text"
        echo "$file $(measure "$function" "$line")" >>rows
    done 3<mutants
}

tried=0 failed=0 left=${#allocators[@]}
for allocator in "${allocators[@]}"; do
    mutate "lab/$allocator" 0 ""
    build mutant.c PINNED=1 "${settings[@]}"
    ./mdriver --json -c "${traces[@]}" >result.json || { echo "$allocator fails as it is" >&2 && exit 1; }
    try_mutants "lab/$allocator" $((failed + (wanted - failed) / left--))
done
echo "$tried mutants compiled, in $SECONDS s."
print_table
