# shellcheck shell=bash
# Whose each file of a download is. Empty files stand in wherever only names matter.
# shellcheck source=tests/grade_lib.sh
source "$ROOT/tests/grade_lib.sh"

# make_files PATH...: one that ends in a slash is a folder.
make_files() {
    local path
    for path; do
        if [[ $path == */ ]]; then mkdir -p "$path"; else put "$path"; fi
    done
}

# pack ARCHIVE PATH...: an archive of empty files, or of those that are already in ./packed.
pack() {
    mkdir -p packed "$(dirname "$1")"
    local archive=$PWD/$1
    (
        cd packed || exit
        make_files "${@:2}"
        case $archive in
        *.zip) zip -qry "$archive" . ;;
        *) tar -caf "$archive" . ;;
        esac
    )
    rm -r packed
}

# read_class ARGUMENT...: into a new folder of grades, as a rerun would keep the earlier students.
read_class() {
    rm -rf grades
    grade 0 "$@"
}

students() {
    equal "$(tail -n +2 grades/grades.csv | cut -d, -f1 | xargs -d '\n')" "$*"
}

# rows_are LAYOUT: the first columns of grades.csv are as on the standard input.
rows_are() {
    tail -n +2 grades/grades.csv | tr -d '"' | sed 's/, / /g' | cut -d, -f1-5 >rows
    diff rows - || fail "wrong rows"
    has out "$(wc -l <rows) students, in the layout $1\$"
}

test_canvas_names() {
    local uuid=0b1c2d3e-aaaa-bbbb-cccc-123456789abc
    make_files c/doe_11_999_mm.c c/doe_LATE_11_1000_mm-1.c c/doe_LATE_11_1001_notes.pdf \
        c/müller_7_8_victim_1_2_mm.c c/{fern_12_link,gorse_LATE_13_text}.html c/hop_14_20_mm.c.txt \
        "c/ivy_15_21_mm-f${uuid:1}.c" c/ivy_15_22_test.c c/x_16_23_a_1_assignsubmission_file_b.c \
        c/notes.txt c/mm.c c/__MACOSX/._doe_1_2_mm.c
    pack c/juno_17_24_handin.tar lab/mm.c lab/mdriver.c
    (cd c && zip -qr '../lab [1].zip' .)
    read_class 'lab [1].zip'
    rows_are canvas <<END
doe,11,yes,lab [1].zip/doe_LATE_11_1000_mm-1.c,empty
fern,12,no,lab [1].zip/fern_12_link.html,missing
gorse,13,yes,lab [1].zip/gorse_LATE_13_text.html,missing
hop,14,no,lab [1].zip/hop_14_20_mm.c.txt,empty
ivy,15,no,lab [1].zip/ivy_15_21_mm-f${uuid:1}.c,empty
juno,17,no,lab [1].zip/juno_17_24_handin.tar/lab/mm.c,empty
müller,7,no,lab [1].zip/müller_7_8_victim_1_2_mm.c,empty
x,16,no,lab [1].zip/x_16_23_a_1_assignsubmission_file_b.c,empty
END
    has out '^  lab \[1\]\.zip/notes\.txt'
    has out '^  ivy: .*test\.c came later'
    has grades/summary.txt 'doe_LATE_11_1001_notes\.pdf'

    make_files a/{anon_Qx7Ab_51_mm.c,LATE_anon_12345_52_mm-1.c,anon_Qx7Ab_53_mm-naive.c,anon_zzzzz_link.html}
    read_class a
    rows_are canvas <<'END'
anon_12345,12345,yes,a/LATE_anon_12345_52_mm-1.c,empty
anon_Qx7Ab,Qx7Ab,no,a/anon_Qx7Ab_51_mm.c,empty
anon_zzzzz,zzzzz,no,a/anon_zzzzz_link.html,missing
END
}

test_moodle_and_blackboard_names() {
    make_files m/top/{'Jo Roe_1_assignsubmission_file/mm.c','Jo Roe_2_assignsubmission_file_lab_5_1_mm.c'} \
        m/top/{'Zoë Ng_3_assignsubmission_file_/src/mm.c','Al_4_assignsubmission_onlinetext/onlinetext.html'}
    read_class m
    rows_are moodle <<'END'
Al,4,,m/top/Al_4_assignsubmission_onlinetext,missing
Jo Roe,1,,m/top/Jo Roe_1_assignsubmission_file/mm.c,empty
Jo Roe,2,,m/top/Jo Roe_2_assignsubmission_file_lab_5_1_mm.c,empty
Zoë Ng,3,,m/top/Zoë Ng_3_assignsubmission_file_/src/mm.c,empty
END
    make_files b/Lab_5_1_{j_doe_attempt_2026-{11-30-23-58-01,12-01-00-01-00}_mm.c,lee_attempt_2026-11-30-23-58-01.txt}
    read_class b
    rows_are blackboard <<'END'
j_doe,,,b/Lab_5_1_j_doe_attempt_2026-12-01-00-01-00_mm.c,empty
lee,,,b/Lab_5_1_lee_attempt_2026-11-30-23-58-01.txt,missing
END
}

test_brightspace_and_gradescope_names() {
    make_files d/{'1-9 - Ash Fern - '{'Nov 30, 2026 '{'1158 PM','105 PM','1205 AM'},'Nov 9, 2026 900 AM'}/mm.c,index.html} \
        'd/2-9 - Bo Li-Wu - Dec 1, 2026 105 AM - x - Nov 1, 2026 900 AM - mm.c'
    read_class d
    rows_are brightspace <<'END'
Ash Fern,1,,d/1-9 - Ash Fern - Nov 30 2026 1158 PM/mm.c,empty
Bo Li-Wu,2,,d/2-9 - Bo Li-Wu - Dec 1 2026 105 AM - x - Nov 1 2026 900 AM - mm.c,empty
END
    lacks out index.html

    make_files g/assignment_4_export/submission_{1,2,3}/mm.c
    put g/assignment_4_export/submission_metadata.yml --- submission_1: '  :submitters:' \
        '  - :name: Ash Fern' "    :sid: '001'" '    :email: ash@example.edu' \
        '  - :email: bo@example.edu' "    :name: 'Bo O''Neil'" \
        '  :created_at: 2026-11-30 23:58:01.000000000 -08:00' '  :results:' '    output: |-' \
        '      submission_2:' '' '  :history:' '  - :id: 7' '    :submitters:' '    - :name: Nobody' \
        submission_2: '  :submitters:' '  - :name: "Cy Hop"' '    :sid: 3'
    read_class g
    rows_are gradescope <<'END'
Ash Fern,001,,g/assignment_4_export/submission_1/mm.c,empty
Bo O'Neil,,,g/assignment_4_export/submission_1/mm.c,empty
Cy Hop,3,,g/assignment_4_export/submission_2/mm.c,empty
submission_3,,,g/assignment_4_export/submission_3/mm.c,empty
END
}

test_autolab_and_handin_names() {
    make_files a/j_doe@example.edu_{9,10}_mm.c a/archive/k@example.edu/1_1_mm.c \
        a/k@example.edu/{2_mm.c,10_mm.c,annotated_10_mm.c,11_autograde.txt}
    read_class a
    rows_are autolab <<'END'
j_doe@example.edu,,,a/j_doe@example.edu_10_mm.c,empty
k@example.edu,,,a/k@example.edu/10_mm.c,empty
END
    make_files h/{RED-9,RED-10,BLUE-1}-mm.c
    read_class h
    rows_are handin <<'END'
BLUE,,,h/BLUE-1-mm.c,empty
RED,,,h/RED-10-mm.c,empty
END
}

test_a_folder_file_or_archive_each() {
    make_files c/{s1/lab_5_1_mm.c,s2/lab_5_2_mm.c,s3/src/mm.c,s3/test_1_2_free.c,plain.c,typed.c.txt} \
        c/cs213_6_10{1_cy,2_di}/mm.c c/ed/{mymm.c,mm-naive.c,memlib.c,driver/{grade.sh,mdriver.c,x/mm.c}} \
        c/{idle/,shy/.hid.c,.hid.c,notes_2026_11_30.txt}
    put c/moved/mm.c starter
    put c/moved/mm-naive.c starter
    put c/moved/src/mm.c
    put c/torn/a/mm.c 'int a;'
    put c/torn/b/mm.c 'int b;'
    pack c/gz.tar.gz lab/mm.c
    pack packed.tgz "$(printf 'deep%.0s/' {1..25})mm.c"
    mkdir packed && mv packed.tgz packed && pack c/twice.zip
    read_class c
    rows_are folders <<END
cs213_6_101_cy,,,c/cs213_6_101_cy/mm.c,empty
cs213_6_102_di,,,c/cs213_6_102_di/mm.c,empty
ed,,,c/ed/mymm.c,empty
gz,,,c/gz.tar.gz/lab/mm.c,empty
idle,,,c/idle,missing
moved,,,c/moved/src/mm.c,empty
plain,,,c/plain.c,empty
s1,,,c/s1/lab_5_1_mm.c,empty
s2,,,c/s2/lab_5_2_mm.c,empty
s3,,,c/s3/src/mm.c,empty
shy,,,c/shy/.hid.c,missing
torn,,,c/torn/a/mm.c,ambiguous
twice,,,c/twice.zip/packed.tgz/$(printf 'deep%.0s/' {1..25})mm.c,empty
typed,,,c/typed.c.txt,empty
END
    has out '^  c/\.hid\.c'
}

# Names that once merged students or made some up, at any depth, as files and as folders.
test_whatever_students_put_in_their_folders_each_has_one_row() {
    local names=(mm.c mm.c lab_5_1_mm.c doe_1234_56789_mm.c test_1_2_free.c bovik-1-mm.c x_9_link.html
        'Eve_9_assignsubmission_file' Lab_eve_attempt_2026-11-30-23-58-01_mm.c eve@example.edu_1_mm.c
        '9-9 - Eve - Nov 1, 2026 900 AM' submission_9 submission_metadata.yml anon_Qx7Ab_5_mm.c 2_mm.c
        src archive records reports .git .malloclab-grades __MACOSX Makefile mdriver.c grade.sh x.zip)
    local forms=('s%d' 's%d@example.edu' 's%d_1_assignsubmission_file' '1-2 - s%d - Nov 3, 2026 900 AM')
    local round count student folder path depth
    RANDOM=11
    for round in {0..11}; do
        count=$((round < 4 ? 20 : 2 + round / 8))
        for ((student = 10; student < 10 + count; student++)); do
            # shellcheck disable=SC2059 # the format is one of the above
            printf -v folder "class$round/${forms[round % 4]}" "$student"
            mkdir -p "$folder"
            for _ in 1 2 3 4 5; do
                path=$folder
                for ((depth = RANDOM % 3; depth >= 0; depth--)); do path+=/${names[RANDOM % ${#names[@]}]}; done
                put "$path" 2>/dev/null || true # a file may already stand where a folder would
            done
        done
        read_class "class$round"
        equal "$round: $(tail -n +2 grades/grades.csv | sed 's/[,@].*//' | xargs)" \
            "$round: $(seq -f s%g 10 $((9 + count)) | xargs)"
    done
}

test_a_download_that_could_be_read_two_ways_is_refused() {
    make_files mixed/{doe_1_2_mm.c,roe_3_4_mm.c,ann.c} two/{doe_1_2_mm.c,Al_1_assignsubmission_file/mm.c} \
        staff/{ann.c,bob.c,mm.c,Makefile}
    grade 2 mixed
    has err '"doe_1_2_mm\.c" has a name of the layout canvas, but "ann\.c" does not'
    grade 2 two
    has err 'cannot tell whose'
    grade 2 staff
    has err 'like one student.*like a class'
    grade 2 --layout moodle mixed
    has err 'nothing in mixed has a name of the layout moodle'
    grade 2 --layout d2l mixed
    has err 'takes moodle, .*brightspace'
    [[ ! -e grades/grades.csv ]]

    read_class --layout canvas mixed
    students doe roe
    has out '^  mixed/ann\.c'
    read_class --layout folders mixed staff
    students bob doe_1_2_mm mixed/ann roe_3_4_mm staff/ann
    read_class --layout single mixed staff
    students mixed staff
}

test_a_path_may_be_one_students_or_wrap_a_class() {
    make_files ann/{mm.c,mdriver.c,a.c,b.c} bob/{src/mm.c,test_1_2_free.c} cy/{mm.c,lab_5_1_mm.c} di/mm.c \
        alone/ed/lab_5_1_mm.c top/cs213_2026_01_lab/{flo,gus}/mm.c Hal_8_assignsubmission_file/{a,b}/mm.c
    pack ivy.zip malloclab-handout/{mm.c,mm-naive.c}
    pack grades_2026_11_30.tar.gz export/{jo,kim}.c
    read_class ann bob cy di/mm.c alone top Hal_8_assignsubmission_file ivy.zip grades_2026_11_30.tar.gz
    students ann bob cy di ed flo gus Hal ivy jo kim

    put c/ann.c
    grade 0 -o c/checkpoint c
    read_class c
    students ann
}

test_a_later_file_replaces_the_students() {
    make_files c/{hop_3_30_essay.pdf,doe_1_10_mm.c,doe_2_20_mm.c} late/{Hop.c,2.c,nobody.c} doe.c \
        one/{ann,bob}/mm.c two/ann/mm.c late/bob.c
    read_class c late/{Hop,2,nobody}.c
    students doe doe hop nobody
    equal "$(cell hop id) $(cell hop file) $(cell hop status)" '3 late/Hop.c empty'
    has grades/grades.csv '^doe,2,[a-z]*,late/2\.c'
    has out '^  nobody: nobody in the download'
    grade 2 c doe.c
    has err 'doe\.c could replace c/doe_1_10_mm\.c or c/doe_2_20_mm\.c'

    read_class one two late/bob.c
    students bob one/ann two/ann
    equal "$(cell bob file)" late/bob.c
}

test_a_students_archive_costs_nobody_else_anything() {
    mkdir packed && head -c 40M /dev/zero >packed/mm.c && pack c/big.zip
    mkdir packed && truncate -s 257M packed/zeros && pack c/bomb.tar.gz mm.c
    mkdir packed && ln -s "$PWD/private.c" packed/mm.c && pack c/link.zip
    mkdir packed && ln -s "$PWD/private.c" packed/mm.c && pack c/link2.tar
    pack 1.zip mm.c
    mkdir packed && mv 1.zip packed && pack 2.zip
    mkdir packed && mv 2.zip packed && pack c/deep.zip
    put private.c "$SECRET"
    zip -qP password c/locked.zip private.c
    tar -cPf c/escape.tar --transform "s|.*|$PWD/escaped.c|" /dev/null
    naive good/mm.c
    zip -qj c/good.zip good/mm.c
    tar -czf whole.tgz good && head -c -20 whole.tgz >c/cut.tgz
    { head -c 100 c/good.zip && printf X && tail -c +102 c/good.zip; } >c/flipped.zip
    put c/other.7z
    (cd c && zip -q ../class.zip ./*)
    read_class class.zip
    for student in big bomb deep; do graded "$student" too-large 0.0; done
    for student in link link2 escape; do graded "$student" not-a-file ''; done
    for student in locked cut flipped other; do graded "$student" not-c 0.0; done
    has grades/reports/locked.txt password
    has grades/reports/flipped.txt damaged
    holds "$(cell good traces_passed) == 1 && $(du -sk grades | cut -f1) < 1000"
    [[ ! -e escaped.c ]]
    nothing_leaked

    head -c -30 class.zip >short.zip
    grade 2 short.zip
    has err 'cannot unpack short\.zip: the archive is damaged'
}

test_a_zip_from_another_system_keeps_its_names() {
    make_files top/{Zoë,李雷}/mm.c
    zip -qr -fz long.zip top
    read_class long.zip
    students Zoë 李雷

    make_files TOP/{ANN,BOB}/MM.C
    zip -qrk0 - TOP | LC_ALL=C sed 's|/ANN/|\\ANN\\|g' >dos.zip
    read_class dos.zip
    students ANN BOB
}

test_no_name_or_link_is_more_than_text() {
    put private.c "$SECRET"
    mkdir -p c/linker
    ln -s ../../private.c c/linker/mm.c
    # shellcheck disable=SC2016 # a name, not a command
    make_files 'c/=SUM(1).c' 'c/o"neil, $(touch ran).c' $'c/red\e[31m\n\xff.c' 'c/a b.c' 'c/a;b.c'
    read_class c
    graded linker not-a-file ''
    graded "'=SUM(1)" empty
    graded 'red\x1b[31m\x0a\xff' empty
    has grades/grades.csv '^"o""neil, \$\(touch ran\)",'
    equal "$(find grades/reports -name '*.txt' | wc -l)" 6
    [[ ! -e ran ]]
    nothing_leaked
    nothing_leaked $'\e'
}
