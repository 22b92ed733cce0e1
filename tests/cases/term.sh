# shellcheck shell=bash
# A class over time: reruns, deadlines, adjustments, and what earlier releases stored.
# shellcheck source=tests/grade_lib.sh
source "$ROOT/tests/grade_lib.sh"

DUE=2026-11-30T23:59-05:00

# sum STUDENT: the days late, what the file earned, and the grade.
sum() {
    echo "$(cell "$1" days_late)/$(cell "$1" earned)/$(cell "$1" grade)"
}

# attempt LOGIN TIME: the name of a file in a download from Blackboard, which has times.
attempt() {
    echo "c/Lab_$1_attempt_2026-$2_mm.c"
}

test_a_forgotten_seed_or_course_or_deadline_is_refused() {
    naive c/ann.c
    grade 0 --seed "$SECRET" c
    has out '^Suite: hidden variants'
    cp -R grades before
    grade 2 c
    has err 'seed again, or --public'
    diff -r -x work before grades
    grade 0 --public c
    has out '^Suite: the 1 public trace'
    [[ ! -e grades/private ]]

    put checkpoint/bob.c
    grade 0 -o early --checkpoint checkpoint
    put final/bob.c '%PDF'
    grade 2 -o early final
    has err 'holds the grades of a checkpoint'
    grade 2 -o early
    grade 0 -o early checkpoint
}

test_an_edited_sheet_is_kept() {
    put c/ann.c
    grade 0 c
    sed -i '1s/$/,style/; 2s/$/,4/' grades/grades.csv
    cp grades/grades.csv mine
    grade 0 c
    has out 'grades\.csv was edited, so it is kept as grades/edited/1-grades\.csv'
    cmp mine grades/edited/1-grades.csv
    grade 0 c
    lacks out edited
}

test_a_damaged_record_costs_its_grade_and_no_row() {
    put c/ann.c
    put c/bob.c
    grade 0 c
    sed -i 's/^status empty/status ok/' grades/records/ann
    grade 2
    graded ann grader-error ''
    graded bob empty 0.0
    grade 0 c
    graded ann empty 0.0
}

test_grades_are_private_and_say_what_was_graded() {
    umask 022
    put c/ann.c 'not C'
    mkdir grades
    put traces/t.rep 'a 0 24'
    grade 0 c
    equal "$(find grades -perm /077)" ''
    has grades/reports/ann.txt "^SHA-256: $(sha256sum <c/ann.c | cut -c1-64)$"
    grade 0 --version
    has grades/reports/ann.txt "^Graded:  20[-0-9]{8}T[:0-9]{8}Z, by version $(cut -d' ' -f2 out) "
}

test_a_skipped_trace_is_mentioned() {
    put traces/t.rep 'a 0 24'
    put traces/giant.rep 'a 0 4000000000'
    naive c/ann.c
    grade 0 c
    has out '^giant\.rep was skipped for everybody'
}

test_a_figure_past_belief_is_listed_and_still_graded() {
    for trace in 1 2 3 4 5; do put "traces/$trace.rep" "a 0 ${trace}0000"; done
    naive c/ann.c
    grade 0 c
    grep -A1 '^Past belief' grades/summary.txt | grep -q '^  ann: '
    holds "$(cell ann grade) > 0"
}

test_an_unchanged_handout_file_is_the_starter() {
    put c/ann.c '/* Ann */' "$(sed 's/^    /\t/; s/$/\r/' "$ROOT/allocators/mm-naive.c")"
    put c/bob.c "$(textbook)"
    put c/cy.c "$(textbook)" 'int mine(void) { return 1; }'
    grade 0 c
    graded ann starter 0.0
    graded bob starter 0.0
    graded cy ok
    equal "$(cell cy copy_of)$(tail -n +2 grades/similar.csv)" ''
}

# The checkpoint's score is 0 or 100, so no sum here depends on a clock.
test_lateness_is_by_the_downloads_times_and_never_displaces_better_work() {
    naive "$(attempt prompt 11-30-23-59-59)"
    naive "$(attempt late 12-01-00-00-00)"
    naive "$(attempt worse 11-29-10-00-00)"
    put "$(attempt worse 12-01-10-00-00)"
    put "$(attempt better 11-29-10-00-00)"
    naive "$(attempt better 12-03-10-00-00)"
    grade 0 --checkpoint --due $DUE c
    equal "$(sum prompt) $(sum late)" '0/100.0/100.0 1/100.0/90.0'
    equal "$(sum worse) $(sum better)" '0/100.0/100.0 3/100.0/70.0'
    equal "$(cell prompt late) $(cell late late) $(cell worse late)" 'no yes no'
    has grades/reports/better.txt '^ +-30\.0  3 days late, which costs 30%$'
    has grades/reports/worse.txt 'A later attempt would have earned no more'

    put adjust.csv student,extension_days better,2
    grade 0 --checkpoint --adjust adjust.csv
    has out '^Graded 0 now'
    equal "$(grep ', from ' out)" '  better, from 70.0 to 90.0: the late penalty changed'
    for due in 2026-11-30 2026-11-30T23:59 2026-02-30T12:00Z tomorrow; do
        grade 2 --checkpoint --due $due
        has err 'a date, a time and a zone'
    done
}

test_a_repository_counts_as_of_its_last_commit_before_the_deadline() {
    commit() {
        git -C "$1" add . && GIT_COMMITTER_DATE=$2 \
            git -C "$1" -c user.name=s -c user.email=s@example.edu commit -qm work
    }
    git init -q c/lab-ann && git init -q c/lab-bob
    naive c/lab-ann/mm.c && commit c/lab-ann 2026-12-01T04:59:00Z
    put c/lab-ann/mm.c && commit c/lab-ann 2026-12-09T12:00:00Z
    put c/lab-bob/mm.c && commit c/lab-bob 2026-11-01T12:00:00Z
    naive c/lab-bob/mm.c && commit c/lab-bob 2026-12-01T05:01:00Z
    grade 0 --checkpoint --due $DUE c
    equal "$(sum lab-ann) $(sum lab-bob)" '0/100.0/100.0 1/100.0/90.0'
    equal "$(cell lab-ann file)" "c/lab-ann@$(git -C c/lab-ann rev-parse --short=7 HEAD~)/mm.c"
    lacks out 'not committed'
    put c/lab-bob/mm.c '%PDF'
    grade 0 --checkpoint c
    has out 'lab-bob: c/lab-bob/mm\.c is not committed, and was not graded'
}

test_adjustments_are_added_up_in_the_report_and_survive_a_regrade() {
    naive c/ann_1_10_mm.c
    put c/bob_2_20_mm.c
    put c/cy_LATE_3_30_mm.c
    put c/di_4_40_mm.c
    naive marks/fixed.c
    put marks/adjust.csv student,points,grade,team,file,comment 'ann,-2.25,,red,,"Long, unclear"' \
        '1,4,,,,Style' 'bob,,,Red,,' 'cy,,,,fixed.c,' 'di,5,55,,,' 'di,,,rde,,See me'
    grade 0 --checkpoint --due $DUE --adjust marks/adjust.csv c
    for _ in first again; do
        equal "$(sum ann) $(sum bob)" '0/100.0/101.75 0/100.0/100.0'
        equal "$(sum cy) $(sum di)" '1/100.0/90.0 0/0.0/55.0'
        grade 0 --checkpoint c
    done
    tail -n 4 grades/reports/ann_1.txt | diff - <(printf '%s\n' "    100.0  the checkpoint score" \
        '    -2.25  Long, unclear' '     +4.0  Style' 'Final grade = 101.75/100')
    has out '^  di: nobody else is in the team rde'
    has grades/reports/di_4.txt '^Comment: See me$'
    equal "$(tail -n +2 grades/similar.csv | grep -c 'ann,bob')" 0

    grade 0 --checkpoint --adjust none
    equal "$(sum ann) $(sum cy)" '0/100.0/100.0 1/0.0/0.0'
}

test_an_older_download_does_not_displace_later_work() {
    for pair in 'ann_1_10_mm.c ann_1_20_mm.c' 'ann@example.edu_9_mm.c ann@example.edu_10_mm.c' \
        'Lab_ann_attempt_2026-11-01-10-00-00_mm.c Lab_ann_attempt_2026-11-02-10-00-00_mm.c'; do
        rm -rf old new grades
        put "old/${pair% *}"
        put "new/${pair#* }" '%PDF'
        for download in new old old; do
            grade 0 $download
            has grades/grades.csv ',not-c,'
        done
    done
}

test_only_students_with_the_same_team_share_a_grade() {
    put adjust.csv student,team
    local teams=(- — N/A '#N/A' None solo 1-11 11-1 C C++ Red red)
    for i in "${!teams[@]}"; do
        put "c/s$i.c"
        echo "s$i,${teams[i]}" >>adjust.csv
    done
    grade 0 --adjust adjust.csv c
    equal "$(for i in "${!teams[@]}"; do cell "s$i" team; done | xargs)" '1-11 11-1 C C++ Red Red'
}

test_an_unclear_adjustment_stops_the_run_and_changes_nothing() {
    put c/doe_1_10_mm.c
    put c/doe_2_20_mm.c
    grade 0 c
    cp -R grades before
    refused() {
        put adjust.csv "${@:2}"
        grade 2 --adjust adjust.csv
        has err "$1"
    }
    refused "csv:1: 'pionts' is not one of" student,pionts 1,2
    refused 'no column is headed student' points 2
    refused "csv:2: several students are called 'doe'" student,points doe,2
    refused "csv:3: no student .* is called 'roe'" student,points 1,2 roe,2
    refused "points takes a number .*, not '2 pts'" student,points '1,2 pts'
    refused "'5' is under no heading" student,points 1,2,5
    refused 'another grade, 70' student,grade 1,70 1,80
    refused 'there is no file gone\.c' student,file 1,gone.c
    refused '0 for no team' student,team 1,0
    refused 'never closed' student,comment '1,"Good'
    diff -r -x work before grades
}

test_a_folder_from_the_first_release_opens_whole() {
    cp -R "$ROOT/tests/grades-format-1" grades
    cp -R grades before
    grade 2
    has err 'graded on hidden traces'
    for _ in first again; do
        grade 0 --seed abc
        sed -E 's/(,[^,]*){3}$//' grades/grades.csv | diff - <(cat before/grades.csv &&
            tail -n +2 before/earlier.csv)
        diff -r before/reports grades/reports
        diff -r before/private grades/private
    done

    put adjust.csv student,points 1001,3
    put c/cedarhop_1003_50009_mm.c '%PDF'
    grade 0 --seed abc --adjust adjust.csv c
    graded ashfern ok 83.1
    graded cedarhop not-c 0.0
    graded dunemoss empty 0.0
    has grades/reports/ashfern_1001.txt '^Grade = 80\.1/100'
    has grades/reports/ashfern_1001.txt '^Final grade = 83\.1/100'

    sed -i 's/^grade .*/grade 7?.9x/' grades/records/ashfern_1001
    grade 2 --seed abc
    graded ashfern grader-error ''
}
