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

# Smallest first: what one lacks of its share is spread over the rest.
allocators=(allocators/mm-{naive,implicit,explicit,segregated}.c mm.c)

# Traces that even the implicit list finishes in a moment, and the naive allocator has room for.
traces=(lab/traces/{sed,ld,make,git,dash,synth-corners,synth-drift}.rep lab/traces/tiny-*.rep)

list_mutants() {
    awk -v seed=$((${SEED:-1} * 7919 % 1000003)) -f lab/bench/mutate.awk "$1" | sort -n | cut -f2-
}

# values NAME: every string of that name in result.json, still escaped.
values() {
    grep -aoE "\"$1\": ?\"([^\"\\\\]|\\\\.)*\"" result.json | cut -d'"' -f4- | sed 's/"$//' || true
}

# The functions that the explanations on standard input name.
named_functions() {
    sed 's/\\n/\n/g' | grep -oE '(:[0-9]+ in \w+|from \w+ at mutant|\w+ >|\w+ at mutant|mm_init)' |
        sed -E 's/^(:[0-9]+ in|from) //; s/ .*//' | sort -u || true
}

# Whether the first explanation's command fails as the long trace did.
reproduces() {
    local kind command
    kind=$(values kind | head -1)
    read -ra command <<<"$(sed -n 's/.*shortest trace.*): //p' <<<"$1")"
    ((${#command[@]} > 0)) || return 1
    "${command[@]}" --json >result.json 2>errors || true
    [[ $(values kind | head -1) == "$kind" ]]
}

# measure FUNCTION: one row of figures, from result.json.
measure() {
    local first all
    first=$(values explanation | sed -n 1p)
    all=$(values explanation | named_functions)
    printf '%s ' "$(grep -aoE '"source": ?("mutant\.c:[0-9]+"|null)' result.json | sed -n 1p | grep -c mutant)" \
        "$(named_functions <<<"$first" | grep -cx "$1")" "$(grep -cx "$1" <<<"$all")" \
        "$(named_functions <<<"$first" | wc -l)" "$(values explanation | wc -l)" \
        "$(sed -n 's/.*this way (\([0-9]*\).*/\1/p' <<<"$first" | grep . || echo 1000000)" "${#first}"
    reproduces "$first" && echo 1 || echo 0
}

# summarize LABEL REGEX: of the rows whose file matches.
summarize() {
    grep -E "$2" rows | sort -k7,7n | awk -v label="$1" '
        { for (i = 2; i <= NF; i++) sum[i] += $i; short += $7 <= 10; lengths[NR] = $7 }
        function share(count) { return sprintf("%.1f%%", 100 * count / NR) }
        END {
            if (NR > 0)
                print label, NR, share(sum[2]), share(sum[4]), share(sum[3]), share(sum[9]),
                      lengths[int((NR + 1) / 2)], share(short), sum[5] / NR, int(sum[8] / NR),
                      sum[6] / NR
        }' OFMT=%.1f
}

print_table() {
    {
        echo mutants-of failed source named named-first reproduced median ten-or-less functions bytes causes
        summarize all .
        for file in "${allocators[@]}"; do
            summarize "${file##*/}" "^lab/$file "
        done
    } | xargs printf '%-15s %6s %7s %7s %12s %11s %7s %12s %10s %6s %7s\n'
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
        TEXT=$text awk -v line="$line" '{ print NR == line ? ENVIRON["TEXT"] : $0 }' "$file" >mutant.c
        build mutant.c "${settings[@]}" 2>/dev/null || continue
        tried=$((tried + 1)) status=0
        ./mdriver --json "${traces[@]}" >result.json 2>errors || status=$?
        ((status <= 1)) || { echo "the driver gave up on $file:$line: $text" | cat - errors >&2 && exit 1; }
        ((status == 1)) || continue
        failed=$((failed + 1))
        keep_report "$failed" "$file:$line in $function ($kind): $text"
        echo "$file $(measure "$function")" >>rows
    done 3<mutants
}

build lab/mm.c "${settings[@]}"
./mdriver -v 0 "${traces[@]}" >/dev/null
tried=0 failed=0 left=${#allocators[@]}
for allocator in "${allocators[@]}"; do
    try_mutants "lab/$allocator" $((failed + (wanted - failed) / left--))
done
echo "$tried mutants compiled, in $SECONDS s. docs/debugging.md explains the columns."
print_table
