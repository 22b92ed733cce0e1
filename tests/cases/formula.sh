# shellcheck shell=bash
# Every number that a grade is made of, on invented measurements. The right answers are worked out
# by hand from docs/scoring.md. tests/standalone/score.c explains the left side of each row.

# course [LINE...]: ./score, under a config.h with those lines. $FLAGS go to the compiler, and
# $MAIN is another program to build in its place.
course() {
    printf '%s\n' "$@" >course_config.h
    # shellcheck disable=SC2086 # several flags
    run 0 cc -std=gnu11 -D_GNU_SOURCE -I. -I"$ROOT/src" -I"$ROOT" ${FLAGS:-} -ffunction-sections \
        -Wl,--gc-sections -o score "$ROOT"/{"${MAIN:-tests/standalone/score.c}",editions/edition.c} \
        "$ROOT"/src/{driver/{score,measurements,result},util/{common,text}}.c -lm
}

# scores <<< 'MEASUREMENTS | SCORES': each row's measurements must give those scores.
scores() {
    local measurements expected actual score
    while IFS='|' read -r measurements expected; do
        actual=$(./score <<<"$measurements")
        for score in ${expected:?}; do
            [[ $actual == *" $score "* ]] || fail "$measurements gives$actual, and not $score"
        done
    done
}

test_the_index_rises_from_each_floor_to_each_target() {
    course
    scores <<'END'
util=0.81 speed=0.25    | util_points=60 speed_points=40 index=100
util=0.99 speed=9       | index=100
util=0.775 speed=0.03   | util_points=54 speed_points=0 index=54
util=0.635 speed=0.0866 | util_points=30 speed_points=20 index=50
util=0.53 speed=0.06    | util_points=12 speed_points=13.08
util=0.53 speed=0.12    | speed_points=26.15
util=0.46 speed=0.001   | index=0
util=0.411              | util_points=0 speed_points=40
util=0.409              | index=0
counted=0.01            | speed_points=40
END
}

test_each_word_size_and_alignment_has_its_scale() {
    local row
    for row in '64 8 0.46 0.81' '64 16 0.42 0.77' '32 8 0.46 0.81' '32 16 0.42 0.77'; do
        read -r bits alignment floor target <<<"$row"
        FLAGS="-m$bits -DMM_ALIGNMENT=$alignment" course
        scores <<END
util=$floor speed=0.0866                                 | util_points=0 speed_points=20
util=$(awk "BEGIN { print $target - 0.035 }") speed=0.06 | util_points=54 speed_points=13.08
util=$(awk "BEGIN { print $floor - 0.049 }")             | index=40
util=$(awk "BEGIN { print $floor - 0.051 }")             | index=0
END
    done
}

test_a_course_can_count_speed() {
    course '#define LAB_SPEED_BY_COST 1'
    scores <<'END'
speed=0.01 counted=0.25     | speed_points=40
speed=9 counted=0.03        | speed_points=0
counted=0.03 + counted=0.25 | speed_points=20
END
}

test_the_means_follow_the_weights() {
    course
    scores <<'END'
util=0.53 speed=0.03 + util=0.74 speed=0.25 requests=900000 | util_points=30 speed_points=20
util=0.53 speed=0.06 + weight=0                             | util_points=12 speed_points=13.08
util=0.53 speed=0.06 + weight=2 util=0.74                   | util_points=30 speed_points=13.08
util=0.53 speed=0.03 + weight=3 speed=0.25                  | util_points=12 speed_points=20
util=0.53 speed=0.06 + short=1 util=0.74                    | util_points=30 speed_points=13.08
util=0.53 speed=0.06 + skipped=1                            | index=25.08 grade=51.3
weight=0 util=0.53 speed=0.06                               | index=25.08
END
}

test_the_grade_is_the_sum_of_its_parts() {
    course
    scores <<'END'
util=1                       | grade=100 out_of=100
util=0.635 speed=0.0866      | index=50 grade=67.5
failed=1 + + +               | index=0 grade=30
failed=1 + weight=0 failed=1 | grade=15
weight=0 failed=1 +          | index=0 grade=25
caught=90                    | grade=100
caught=45                    | grade=95
caught=0                     | grade=90
caught=0 crashed=90          | grade=91
caught=0 planted=0           | grade=90
probes=3                     | grade=98
probes=0                     | grade=95
graded=0                     | index=100 grade=none
unverified=1                 | grade=none checkpoint=none
END
}

test_each_rule_has_its_cost() {
    course
    scores <<'END'
warnings=1                              | index=100 grade=98
arrays=1 static=129                     | grade=95
util=0.75 static=128                    | util_points=49.71
util=0.75 arrays=1 static=3128          | util_points=24
util=0.75 arrays=1 static=3128 graded=0 | util_points=49.71
mmap=1                                  | index=0 grade=35 checkpoint=0
reset=1                                 | index=0 grade=35 checkpoint=0
mmap=1 graded=0                         | index=100
truncates=1                             | grade=100
failed=1 caught=0 probes=0 warnings=1   | grade=0
END
}

test_the_checkpoint_needs_some_speed() {
    course
    scores <<'END'
speed=0.02          | index=60 checkpoint=0
util=0.5825         | index=61 checkpoint=0
util=0.586          | index=61.6 checkpoint=100
warnings=1 caught=0 | checkpoint=100
failed=1 +          | checkpoint=0
END
}

test_the_2002_edition_grades_neither_a_checker_nor_warnings() {
    course '#define LAB_EDITION 2002'
    scores <<'END'
caught=0 warnings=1              | grade=100 out_of=100
util=0.635 speed=0.0866 kops=300 | index=50 classic=58.1 grade=62.5
END
}

test_the_2002_formula() {
    course '#define LAB_FORMULA 2002'
    scores <<'END'
util=0.9 kops=600                                    | util_points=54 speed_points=40 grade=54.7 out_of=55
util=0.95 caught=0 probes=0 warnings=1               | index=97 grade=55
util=0.5 kops=150                                    | index=40 grade=35.8
util=0.1 kops=300 static=128                         | util_points=6 speed_points=20
util=0.1 kops=300 static=9000                        | util_points=5.46
util=0.5 kops=100 + weight=0 kops=900 requests=90000 | util_points=45 speed_points=33.33
failed=1 + + +                                       | index=0 grade=16.8
END
}

test_the_2015_formula() {
    course '#define LAB_FORMULA 2015'
    scores <<'END'
util=0.92 kops=13000 caught=0 probes=0 warnings=1 | util_points=61 speed_points=39 grade=100 out_of=100
util=0.76 kops=6500                               | util_points=30.5 speed_points=19.5 grade=50
util=0.76 kops=6200                               | index=49.1 grade=0
util=0.6                                          | util_points=0
kops=1000 short=1 + kops=9000 requests=90000      | speed_points=15
util=0.76 + weight=3 + weight=0                   | util_points=30.5
failed=1 +                                        | grade=0
END
}

test_the_2017_formula() {
    course '#define LAB_FORMULA 2017' '#define LAB_2017_REFERENCE_KOPS 10000'
    scores <<'END'
util=0.74 kops=9000 caught=0 probes=0 warnings=1 | util_points=60 speed_points=40 grade=100 out_of=100
util=0.645 kops=7000                             | util_points=30 speed_points=20 grade=50
util=0.55 kops=5000                              | index=0
kops=4000 + kops=12000 requests=90000            | speed_points=10
util=0.58 kops=8000                              | checkpoint=100
util=0.565 kops=1000                             | checkpoint=10
util=0.55 kops=4500                              | checkpoint=40
failed=1 +                                       | grade=0 checkpoint=0
truncates=1                                      | index=100 grade=70 checkpoint=70
static=128                                       | grade=100
static=168                                       | grade=95
static=9000                                      | index=100 grade=80
END
    course '#define LAB_FORMULA 2017'
    scores <<<'speed=0.21 | speed_points=20'
}

test_a_config_from_the_first_release_keeps_its_scale() {
    course '#define LAB_SCALES {{64, 8, 0.55, {0.30, 0.88}, {0.00, 1.22}, {0.40, 1.08}}, \
                                {64, 16, 0.50, {0.30, 0.86}, {0.00, 1.26}, {0.40, 1.14}}}' \
        '#define LAB_'{'INDEX_POINTS 70','CONTRACT_POINTS 0','CHECKER_CRASH_CREDIT 0.5','CHECKPOINT_INDEX 50'}
    scores <<'END'
util=0.59 speed=0.61 probes=0 | util_points=30 speed_points=20 checkpoint=100 grade=65
util=0.54                     | speed_points=0
caught=0 crashed=90           | grade=95
END
}

test_the_index_takes_the_points_that_a_course_leaves_over() {
    course '#define LAB_'{'TRACE_POINTS 40','CHECKER_POINTS 0','UTIL_POINTS 30','SPEED_POINTS 20'}
    scores <<<'util=0.635 caught=0 | util_points=15 speed_points=20 grade=83.5 out_of=100'
}

# assignment [LINE...]: ./out is the assignment under a config.h with those lines.
assignment() {
    MAIN=tools/package/fill.c course "$@"
    run 0 ./score <"$ROOT/handout/assignment.md"
    lacks out '\{\{'
}

test_the_assignment_leaves_out_what_the_policy_does_not_use() {
    assignment
    has out 'No compiler warnings.*You lose 2 points'
    has out '^\| heap checker \| 10 \|'
    has out 'none while utilization is below 41%'

    assignment '#define LAB_'{WARNING_PENALTY,STATIC_DATA_PENALTY,CHECKER_POINTS,CONTRACT_POINTS}' 0' \
        '#define LAB_SCALES {{64, 8, 0, {0.5, 0.9}, {0, 1}, {0, 1}}}'
    lacks out 'warnings| 0 points|below 0%|\| (heap checker|contract) \|'
    has out '^\| perf index \| 80 \|'
    has out 'Your checker is not graded'
    has out 'in a straight line, from none at 0.00x libc to all at 1.00x'
    has out '^\| 3\. Segregated lists \| 72% \| 0.4x \| 49 \|'
}

test_the_assignment_states_an_old_formula() {
    assignment '#define LAB_EDITION 2017' '#define LAB_FORMULA 2017'
    has out 'mdriver --huge. passes \| You lose 30 points'
    has out 'Utilization earns 20 points, from 55.0% to 58.0%'
    lacks out 'fits in 4 bytes|No compiler warnings|\| traces passed \|'

    assignment '#define LAB_EDITION uw' '#define LAB_FORMULA 2002'
    has out 'It is out of 55\.'
    has out 'to all at 600 Kops'
    lacks out 'mm_realloc|mm_checkheap'
}
