# shellcheck shell=bash
# What the tests of traces and of mmtrace share.

mmtrace() {
    "$ROOT/mmtrace" "$@"
}

# summary TRACE: "REQUESTS PEAK WEIGHT", leaving any warnings in ./err.
summary() {
    run 0 mmtrace stats "$1"
    awk '$1 == "requests" { n = $2; sub(":", "", n) } $3 == "bytes" && $1 == "peak" { peak = $4 }
         $1 == "weight" { weight = $2 } END { print n, peak, weight }' out
}

# requests TRACE: its requests on one line, with commas between.
requests() {
    grep '^[arf]' "$1" | paste -sd,
}

# subject NAME [FLAG...]: builds tests/recorded/NAME.c, with every allocation call left in.
subject() {
    cc -w -D_GNU_SOURCE -fno-builtin -pthread -o "$1" "$ROOT/tests/recorded/$1.c" "${@:2}"
}

# is_calls_trace TRACE: it has exactly the requests that tests/recorded/calls.c makes.
is_calls_trace() {
    equal "$(requests "$1")" "a 0 101,a 1 102,a 2 103,a 3 104,a 4 128,a 5 106,a 6 107,a 7 1,$(
    )r 0 5000,r 1 3000,f 2,f 0,f 1,f 3,f 4,f 5,f 6"
}

# capped SECONDS COMMAND...: in 64 MiB and that much CPU time. ASan cannot run in so little.
capped() (
    [[ -n ${SANITIZE:-} ]] || ulimit -v 65536 -t "$1"
    "${@:2}"
)
