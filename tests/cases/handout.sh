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
    has $text "^\| Utilization .*% \| $target(\.[0-9])?% \|"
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
