# Prints a file of C that no other seed gives, to stand for one student's own work. It is made of
# the statements that allocators are made of, but is only for reading.
#   awk -v seed=N -v functions=N -f invent.awk

# awk's own generator differs from one awk to another.
function below(bound) {
    state = (state * 16807 + seed) % 2147483647
    return int(state / 64) % bound
}

function pick(words, list) {
    return list[1 + below(split(words, list, " "))]
}

function value(depth, kind) {
    kind = below(depth > 1 ? 2 : 6)
    if (kind == 0) return pick("bp size next prev total")
    if (kind == 1) return pick("bp size WSIZE 8 16 1")
    if (kind == 2) return pick("GET HEADER FOOTER") "(" value(depth + 1) ")"
    if (kind == 3) return pick("bp next prev") "->" pick("next prev size")
    return "(" value(depth + 1) " " pick("+ - & | >> *") " " value(depth + 1) ")"
}

function statement(kind) {
    kind = below(4)
    if (kind == 0) return "PUT(" value(1) ", " value(0) ");"
    if (kind == 1) return "if (" value(1) " " pick("< == != >=") " " value(1) ")\n        " statement()
    return pick("bp size next prev total") " = " value(0) ";"
}

BEGIN {
    state = 48271 * (seed + 1) % 2147483647
    print "#define GET(p) (*(unsigned *)(p))\n#define PUT(p, value) (*(unsigned *)(p) = (value))"
    print "#define HEADER(bp) ((char *)(bp) - WSIZE)\n#define FOOTER(bp) ((char *)(bp) + GET(HEADER(bp)))"
    for (f = functions; f > 0; f--) {
        print "\n/* Step " f " */\nstatic void *" (f == 1 ? "mm_malloc" : "step" f) "(block_t *bp, size_t size)\n{"
        for (n = 6 + below(12); n > 0; n--)
            print "    " statement()
        print "    return step" f + 1 "(bp, total);\n}"
    }
}
