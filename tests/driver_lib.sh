# shellcheck shell=bash
# What the tests of the driver share.

# t.rep, whose line 3 sets off tests/allocators/faulty.c, and ok.rep, which does not.
write_traces() {
    printf '%s\n' 'a 0 24' 'a 1 200' 'a 2 77' 'r 1 400' 'f 0' 'r 2 0' 'f -1' 'a 3 8' >t.rep
    printf '%s\n' 'a 0 24' 'a 1 8' 'f 0' >ok.rep
}

build_faulty() {
    build tests/allocators/faulty.c
    write_traces
}

# on_one_core COMMAND...: there the traces take turns.
on_one_core() {
    taskset -c "$(awk -F '[-,\t]' '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)" "$@"
}

# fails FAULT KIND LINE REGEX [BLAMED]: t.rep fails so, and the trace after it still runs and passes.
# BLAMED is the line that the message names, if the failure showed only later.
fails() {
    FAULT=$1 run 1 ./mdriver --json t.rep ok.rep
    equal "$1 $(json traces.0.error.kind) $(json traces.0.error.line)" "$1 $2 $3"
    equal "$(json valid) $(json index) $(json traces.1.valid)" "false 0 true"
    json traces.0.error.message >message
    has message "^t\.rep:${5:-$3}: .*$4"
}

# with_extra FILE CODE: the segregated allocator, with CODE after it, as FILE.
with_extra() {
    { cat "$ROOT/allocators/mm-segregated.c" && echo "$2"; } >"$1"
}
