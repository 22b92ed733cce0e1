# Turns allocators/mm-implicit.c into the handout's mm-textbook.c: first fit only, and a checker
# that is left for the student to write.

/^#(if|ifndef) MM_FIT/ {
    in_choice = 1
    skipping = $0 != "#if MM_FIT == MM_FIT_FIRST"
    next
}
in_choice && /^#endif/ {
    in_choice = skipping = 0
    next
}
/^\/\* The heap checker/ {
    found_checker = 1
    print "/* Checks nothing yet. The assignment lists what a full checker covers. */"
    print "mm_check_result_t mm_checkheap(int lineno)\n{\n    (void)lineno;"
    print "    return MM_HEAP_SOUND;\n}"
    exit
}
skipping || ($0 == "" && after_blank) { next }
{
    after_blank = $0 == ""
    print
}
END {
    if (!found_checker) {
        print "textbook.awk: cannot find where the checker starts" > "/dev/stderr"
        exit 1
    }
}
