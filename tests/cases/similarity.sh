# shellcheck shell=bash
# Finding the files that have much in common, and no others.
# shellcheck source=tests/grade_lib.sh
source "$ROOT/tests/grade_lib.sh"

# own_work SEED [FUNCTIONS]
own_work() {
    awk -v seed="$1" -v functions="${2:-10}" -f "$ROOT/tests/invent.awk"
}

# classmates N: N files that owe nothing to each other, in others/.
classmates() {
    mkdir others
    for ((i = 0; i < $1; i++)); do own_work $((100 + i)) >"others/$i.c"; done
}

# finds FILE[:TEAM[:BEHAVIOUR]]...: compares them and the others.
finds() {
    textbook | cat "$ROOT/allocators/mm-naive.c" - >handout
    run 0 "$PROGRAMS/compare_files" "$ROOT" handout "$@" others/*.c
}

pairs() {
    equal "$(grep -v copies out | cut -d' ' -f1,2 | sort | xargs)" "$*"
}

rename_all() {
    sed -E 's/\b(bp|size|next|prev|total|GET|PUT|HEADER|FOOTER|WSIZE|step[0-9]+)\b/my_\1_x/g'
}

reformat() {
    sed -E 's/^ {8}(.*;)$/{ \1 }/; s/\b16\b/0x10/g' | awk '/^#/ { print "\n" $0; next } { printf "%s", $0 }'
}

reorder() {
    awk -v RS= '{ part[NR] = $0 } END { while (NR) print part[NR--] "\n" }'
}

recomment() {
    sed 's|/\*.*\*/||; s|;$|; /* if (x) { return "}"; */|'
}

# Both kinds: code that cannot matter, and code that is tied into the file's own variables.
pad() {
    awk '{ print }
        /^    [^ ].*;$/ && NR % 2 {
            if (NR % 8 == 1) print "int spare" NR " = size * " NR ";"
            if (NR % 8 == 3) print "if (0) { bp = next; size += " NR "; }"
            if (NR % 8 == 5) print "#if 0\nbp = prev; bp = next; bp = 0; size++; size++;\n#endif"
            if (NR % 8 == 7) print "if (calls > " NR ") calls = size;"
        }
        /^}/ { print "\nint idle" NR "(int a, int b) { a = a * b + " NR "; b -= a / " NR "; return a ^ b; }" }'
}

macros_to_functions() {
    sed -E 's/^#define ([A-Z]+)\(([a-z]+)([^)]*)\) (.*)/static inline word_t \1(void *\2\3) { return \4; }/'
}

all_disguises() {
    macros_to_functions | pad | reorder | rename_all | recomment | reformat
}

test_each_disguise_is_seen_through() {
    classmates 12
    own_work 1 >original.c
    for disguise in rename_all reformat reorder recomment pad macros_to_functions all_disguises; do
        "$disguise" <original.c >copy.c
        ! cmp -s original.c copy.c || fail "$disguise changes nothing"
        finds original.c copy.c
        pairs original.c copy.c
        holds "$(cut -d' ' -f3 out) >= 0.95"
    done
}

test_the_likeliest_pair_is_first_and_three_copies_are_three_pairs() {
    classmates 1
    own_work 1 | tee a.c b.c | rename_all >c.c
    own_work 2 >x.c
    { sed '/Step 2 /,$d' x.c && own_work 3 2; } >y.c
    finds x.c y.c a.c b.c c.c
    pairs a.c b.c a.c c.c b.c c.c x.c y.c
    equal "$(cut -d' ' -f3 out | xargs)" "1.00 1.00 1.00 $(tail -n 1 out | grep -oE '0\.[789].$')"
}

test_building_on_the_handout_is_not_copying() {
    classmates 1
    textbook | tee a.c b.c >book
    own_work 1 2 | cat book - >c.c
    own_work 2 2 | cat book - >d.c
    cp "$ROOT/allocators/mm-naive.c" e.c
    cp "$ROOT/allocators/mm-naive.c" f.c
    finds a.c::7 b.c::7 c.c::7 d.c::7 e.c::8 f.c::8
    equal "$(<out)" ''
}

test_what_much_of_the_class_shares_is_left_out() {
    classmates 2
    own_work 1 20 >lecture
    for i in 1 2 3 4 5 6 7; do own_work $((i < 7 ? 10 + i : 11)) 3 | cat lecture - >"s$i.c"; done
    finds s?.c
    pairs s1.c s7.c
}

test_partners_are_exempt_from_each_other_only() {
    classmates 1
    own_work 1 | tee a.c b.c >c.c
    finds a.c:red:5 b.c:red:5 c.c:blue
    pairs a.c c.c b.c c.c
}

test_the_same_addresses_count_where_they_are_rare() {
    classmates 1
    for i in 1 2 3 4 5 6 7 8 9; do own_work "$i" >"$i.c"; done
    finds 1.c::5 2.c::5 {3,4,5,6,7}.c::6 8.c::0 9.c::0
    pairs 1.c 2.c
    has out addresses
    has similar.html 'same address for every request'
}

test_a_copy_of_our_allocators_is_named_however_many_make_it() {
    classmates 1
    for i in 1 2 3 4 5 6 7; do cp "$ROOT/allocators/mm-segregated.c" "s$i.c"; done
    sed -E 's/\b(block|size|heap|list|next|prev)\b/my_\1/g' "$ROOT/mm.c" >best.c
    cp "$ROOT/allocators/mm-implicit.c" with-checker.c
    finds s?.c best.c with-checker.c
    equal "$(grep -c 'copies allocators/mm-segregated\.c' out) $(wc -l <out)" '7 9'
    has out '^best\.c copies mm\.c'
    has out '^with-checker\.c copies allocators/mm-implicit\.c'
}

test_the_page_shows_passages_as_text() {
    classmates 1
    own_work 1 | sed $'s|^{|{ /* </pre><script>alert(1)</script> \e[31m \xff */|' >'<b>.c'
    own_work 1 | rename_all | reorder >copy.c
    finds '<b>.c' copy.c
    equal "$(grep -c '^<tr><td>' similar.html)" "$(grep -c '</td></tr>$' similar.html)"
    tr -d '\n' <similar.html | sed 's/<tr>/\n/g' | grep -F 'void *step7(' >row
    has row '<mark>.*</td><td>.*void \*my_step7_x\(.*<mark>'
    has similar.html '&#60;b&#62;\.c'
    lacks similar.html $'<script|\e|cheat|plagiar'
    iconv -f UTF-8 -t UTF-8 similar.html >/dev/null
}

test_grading_compares_students_and_earlier_terms() {
    mkdir class past
    naive class/ann.c '#ifdef NOT_BUILT' "$(own_work 1)" '#endif'
    naive class/bob.c '#ifdef NOT_BUILT' "$(own_work 1 | rename_all)" '#endif'
    naive class/cy.c '#ifdef NOT_BUILT' "$(own_work 2)" '#endif'
    own_work 2 | tee past/again.c | all_disguises >mm.c
    tar czf past/di.tar.gz mm.c
    grade 0 --against past class
    equal "$(head -n 1 grades/similar.csv)" first,second,share
    equal "$(tail -n +2 grades/similar.csv | cut -d, -f1,2 | sort | xargs)" \
        'ann,bob cy,past/again.c cy,past/di.tar.gz/mm.c'
    has grades/similar.html '<mark>'
    graded ann ok
    ! grep -rlE 'bob|past/' grades/reports/{ann,cy}.* || fail "a report names someone else"
}
