# shellcheck shell=bash
# What the tests of the editions share.

EDITIONS=$ROOT/tests/allocators/editions

# A 2002 file that keeps whole pointers, and so works at either word size.
portable_2002() {
    sed 's/^unsigned first/unsigned long first/' "$EDITIONS/2002.c"
}

# course_file NAME: mm.c in the manner of that course, and any file that goes beside it.
course_file() {
    local no_team='/^team_t/d' wide='s/ALIGNMENT 8/ALIGNMENT 16/'
    local calloc='void *mm_calloc(size_t count, size_t size) { return mm_malloc(count * size); }'
    case $1 in
    2014) sed 's/^void mm_checkheap/int mm_checkheap/; $s/}/return 0; }/' "$EDITIONS/2015.c" &&
        printf '%s\n' "$calloc" '#ifndef NDEBUG' 'int broken = ;' '#endif' ;;
    brown)
        echo 'static inline long size_in(block_t *block) { return block->size; }' >mminline.h
        portable_2002 | sed 's/^team_t.*/#include "mminline.h"/; s/size_t size/long size/'
        ;;
    caltech) sed 's/^int mm_init/bool mm_init/; s/? 0 : -1//; s/(int lineno)/(void)/;
        s/ALIGNMENT 8/ALIGNMENT 16/; s/header + 1/header + 2/' "$EDITIONS/2015.c" ;;
    mit) portable_2002 | sed "$no_team; s/mm_/my_/g; s/mm\.h/allocator_interface.h/" ;;
    postech) portable_2002 | sed 's/^team_t.*/student_t student = {"1", "A", "a@b"};/' ;;
    reykjavik) portable_2002 | sed 's/"", ""/&, &/' ;;
    uw) portable_2002 | sed "$no_team; s/size_of/searchFreeList/g; /^void \*mm_realloc/,\$d" ;;
    vt)
        echo 'struct list_elem { void *next; }; int list_size(void);' >list.h
        echo 'int list_size(void) { return 0; }' >list.c
        portable_2002 | sed "$wide; s/^char \*heap;/#include \"list.h\"\n&/; s/return mm_checkheap.*/return list_size();/"
        ;;
    wroclaw) sed '/ALIGNMENT 8/d; s/header + 1/header + 2/' "$EDITIONS/2015.c" ;;
    esac >mm.c
}
