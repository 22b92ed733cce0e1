# shellcheck shell=bash
# What the handout holds. tests/full/package.sh builds it, as a student would.

unpack_handout() {
    lab_make handout >/dev/null
    tar -xzf build/malloclab-handout.tar.gz
}

test_the_handout_gives_no_solution_away() {
    unpack_handout
    equal "$(cd malloclab-handout && LC_ALL=C && echo *)" \
        "Makefile README.md assignment.html compile_flags.txt driver mm-naive.c mm-textbook.c mm.c traces"
    cmp malloclab-handout/mm.c "$ROOT/allocators/mm-naive.c"

    # The grader knows the two starters, and tests itself on a third file that is no allocator.
    equal "$(cd malloclab-handout/driver && grep -rlE '^void \*mm_malloc\(.*\)$' . | sort | xargs)" \
        './allocators/mm-naive.c ./handout/mm-textbook.c ./src/grader/control/mm.c'
    equal "$(find malloclab-handout -name tests -o -name '*seed*' -o -type l)" ""
    # The opening line of each solution's description stands for the solution.
    local solution
    for solution in mm.c allocators/mm-{explicit,segregated}.c; do
        ! grep -rqF -- "$(sed -n 2p "$ROOT/$solution")" malloclab-handout || fail "$solution leaked"
    done
    lacks malloclab-handout/mm-textbook.c 'MM_FIT|rover|expect\('

    build malloclab-handout/mm-textbook.c
    run 0 ./mdriver -p --json "$ROOT/traces/sed.rep"
    equal "$(json rules) $(json checker.caught)" "0 0"
}

test_the_handouts_manual_names_nothing_that_it_lacks() {
    unpack_handout
    cat malloclab-handout/driver/docs/*.md >manual
    lacks manual 'make (bench|fit|fuzz|test|lint|format)|(allocators|tests|bench)/|<!--'
    has manual '^## --latency'
}

test_the_assignment_has_this_courses_numbers() {
    unpack_handout
    local text=malloclab-handout/README.md target
    lacks $text '\{\{'
    has $text 'int mm_init'
    lacks $text 'bool mm_init'
    build mm.c
    run 0 ./mdriver "$ROOT/traces/sed.rep"
    target=$(sed -n 's/^Utilization.*full points at \([0-9]*\).*/\1/p' out)
    has $text "^\| Utilization .* to all at $target\.[0-9]%"
}

test_the_printable_page_keeps_a_courses_text_as_text() {
    cat >text.md <<'END'
# A <b> & title

Due *on Friday*, with **`a * b * c`** and [a link](https://example.edu/a?b&c),
but [no script](javascript:run) <script>.

1. One
   and more
2. Two

| | Head |
|---|---|
| `x \| y` | 2 * 3 * 4 |

    if (a < b)

        **p = 0;
END
    awk -f "$ROOT/tools/package/printable.awk" text.md >page
    has page '<title>A &lt;b&gt; &amp; title</title>'
    equal "$(sed '1,/<\/style>/d' page | tr '\n' '~')" "$(tr -d '\n' <<'END'
<h1>A &lt;b&gt; &amp; title</h1>~<p>~Due <em>on Friday</em>, with <strong><code>a &#42; b &#42; c</code>
</strong> and <a href="https://example.edu/a?b&amp;c">a link</a>, but [no script](javascript:run) &lt;script&gt;.~
</p>~<ol>~<li>One    and more</li>~<li>Two</li>~</ol>~<table>~<tr><th></th><th>Head</th></tr>~
<tr><td><code>x | y</code></td><td>2 * 3 * 4</td></tr>~</table>~<pre>~if (a &lt; b)~~    **p = 0;~</pre>~</html>~
END
    )"
}

test_a_course_starts_from_an_old_lab() {
    mkdir -p 'old lab/traces'
    cp "$ROOT/tests/allocators/editions/2017.c" 'old lab/mm.c'
    cp "$ROOT"/traces/{sed,dash,tiny-free}.rep 'old lab/traces'
    echo 'CC = gcc # not clang, and not -m32' >'old lab/Makefile'
    cat >'old lab/config.h' <<'END'
#define TRACEDIR "/gone/traces/"
#define DEFAULT_TRACEFILES "sed.rep", /* "dash.rep", */ \
    "tiny-free.rep", "lost.rep"
#define ALIGNMENT 16
END
    run 2 lab_make course COURSE='my course' FROM='old lab'
    has err 'Put them in old lab/traces: lost\.rep$'
    equal "$(echo my*)" 'my*'

    echo 'a 0 8' >'old lab/lost.rep'
    run 0 lab_make course COURSE='my course' FROM='old lab'
    equal "$(grep -v '^#' 'my course/traces.txt' | xargs)" \
        'traces/sed.rep 1 traces/tiny-free.rep 0 traces/lost.rep 1'
    cmp 'my course/traces/sed.rep' "$ROOT/traces/sed.rep"
    equal "$(sed -n 's/^#define LAB_//p' 'my course/config.h' | xargs)" \
        'EDITION 2017 ALIGNMENT 16 BITS 64'
    equal "$(stat -c %a 'my course/seed')" 600

    seed=$(cat 'my course/seed')
    run 2 lab_make course COURSE='my course'
    equal "$(cat 'my course/seed')" "$seed"
    run 0 lab_make course COURSE=plain
    [[ $(cat plain/seed) != "$seed" ]] || fail 'two courses have one seed'
}
