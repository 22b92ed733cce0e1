# Lists the mutants of an allocator, one a line, as tab-separated fields:
#
#     a number to shuffle by, the file, a line's number, its function, the kind, its new text
#
# It knows C only as clang-format lays it out. Functions that no request reaches, such as the heap
# checker, are left alone. So are one-line accessors, since a report names their callers.

BEGIN {
    OFS = "\t"
    swaps = split("+ -,- +,* /,< <=,<= <,> >=,>= >,== !=,!= ==,& |,| &,&& ||,|| &&," \
                  "+= -=,-= +=,|= &=,&= |=,<< >>,>> <<", swap, ",")
    mixups = split("HEAD FOOT,FOOT HEAD,NEXT PREV,PREV NEXT,PRED SUCC,SUCC PRED,next prev,prev next",
                   mixup, ",")
    state = seed + 1
}

function emit(line, kind, text) {
    state = state * 48271 % 2147483647
    print state, FILENAME, line, owner[line], kind, text
}

function reach(name,    other) {
    if (name in reached)
        return
    reached[name] = 1
    for (other in body)
        if (body[name] ~ "[^a-z_0-9]" other "\\(")
            reach(other)
}

function drop_statement(line,    text) {
    text = code[line]
    if (text ~ /;$/ && code[line - 1] !~ /[,=?:|&+]$/ && text !~ /^ *(return|}|[a-z_0-9]+ +[a-z_*])/)
        emit(line, "drop", ";")
}

function swap_operators(line,    i, pair, from, at, text) {
    text = code[line]
    for (i = 1; i <= swaps; i++) {
        split(swap[i], pair, " ")
        for (from = 0; (at = index(substr(text, from + 1), " " pair[1] " ")); from += at)
            emit(line, "swap", substr(text, 1, from + at) pair[2] \
                               substr(text, from + at + 1 + length(pair[1])))
    }
}

function mix_up_names(line,    i, pair) {
    for (i = 1; i <= mixups; i++) {
        split(mixup[i], pair, " ")
        if (match(code[line], pair[1]))
            emit(line, "name", substr(code[line], 1, RSTART - 1) pair[2] substr(code[line], RSTART + RLENGTH))
    }
}

function shift_constants(line,    before, word, rest) {
    for (rest = code[line]; match(rest, /[A-Za-z_0-9]+/); before = before word) {
        before = before substr(rest, 1, RSTART - 1)
        word = substr(rest, RSTART, RLENGTH)
        rest = substr(rest, RSTART + RLENGTH)
        if (word !~ /^([0-9]+|[A-Z][A-Z_0-9]+)$/ || word ~ /^(NULL|MM_INIT)/ || rest ~ /^\(/)
            continue
        emit(line, "shift", before "(" word " + (int)sizeof(size_t))" rest)
        emit(line, "shift", before "(" word " - (int)sizeof(size_t))" rest)
    }
}

/^[a-zA-Z_].*\(/ {
    header = $0
    gsub(/__attribute__\(\([^)]*\)\)/, "", header)
    if (match(header, /[a-z_0-9]+\(/))
        name = substr(header, RSTART, RLENGTH - 1)
}
/^}/ { inside = 0 }
inside && !/^ *(#|\/\*|\* )/ {
    sub(/ *\/\*.*/, "")
    code[NR] = $0
    owner[NR] = name
    lines[name]++
    body[name] = body[name] " " $0
}
/^{/ { inside = 1 }

END {
    split("mm_init mm_malloc mm_free mm_realloc", roots, " ")
    for (i in roots)
        reach(roots[i])
    for (line = 1; line <= NR; line++) {
        if (!(line in code) || !(owner[line] in reached) || lines[owner[line]] == 1)
            continue
        drop_statement(line)
        swap_operators(line)
        mix_up_names(line)
        shift_constants(line)
    }
}
