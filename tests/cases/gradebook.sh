# shellcheck shell=bash
# A roster goes in, and gradebook.csv and feedback.zip come out as each platform's importer wants
# them. The files are empty, and the adjustments give the grades.
# shellcheck source=tests/grade_lib.sh
source "$ROOT/tests/grade_lib.sh"

# hand_in FILE STUDENT GRADE
hand_in() {
    put "c/$1"
    [[ -e adjust.csv ]] || put adjust.csv student,grade
    echo "$2,$3" >>adjust.csv
}

# fills [OPTION...]: ./template has the roster, with {BEFORE|AFTER} wherever the gradebook differs.
fills() {
    sed -E 's/\{([^{}|]*)\|[^{}]*\}/\1/g' template >roster.csv
    grade 0 --roster roster.csv --adjust adjust.csv "$@" c
    sed -E 's/\{[^{}|]*\|([^{}]*)\}/\1/g' template | diff - grades/gradebook.csv || fail "wrong gradebook"
}

canvas_class() {
    hand_in doejane_11_500_mm.c 11 87.5
    hand_in doejane_LATE_12_501_mm-1.c 12 60
    put c/roeed_14_502_mm.c
}

test_canvas() {
    canvas_class
    put c/stranger_99_503_mm.c
    put template $'\xef\xbb\xbfStudent,ID,SIS User ID,SIS Login ID,Section,Shell Lab (70),Malloc Lab (71),Final Score\r' \
        $',,,,,,Manual Posting,\r' $'    Points Possible,,,,,50.00,100.00,(read only)\r' \
        $'"Doe, Jane",12,007,jd2,"A, B",41.00,{|60.0},82\r' $'"Doe, Jane",11,008,jd1,A,EX,{12.00|87.5},\r' \
        $'"Ng, Zoë",13,009,zn,A,,{|0.0},\r' $'"Roe, Ed",14,010,er,A,,EX,\r' $'"Wu, Al",15,006,aw,A,,75,\r'
    fills
    has grades/grades.csv '^"Ng, Zoë",13,,,absent,0\.0,'
    has out '^  stranger: not in the gradebook, since this matches no row'

    # Canvas takes a name's first two numbers for the ids of a user and of a file of theirs.
    unzip -tq grades/feedback.zip
    equal "$(unzip -Z1 grades/feedback.zip | grep -oE '_[0-9]+_[0-9]+_' | sort | xargs)" \
        '_11_500_ _12_501_ _14_502_ _99_503_'
    unzip -p grades/feedback.zip 'doejane_11_*' | cmp - grades/reports/doejane_11.txt
}

test_a_file_named_by_the_rosters_login_is_that_students() {
    put roster.csv 'Student,ID,SIS Login ID,Section,Malloc (71)' '"Doe, Jane",11,jdoe,A,'
    put adjust.csv student,points jdoe,3
    put c/doejane_LATE_11_500_mm.c
    put late/jdoe.c '%PDF'
    grade 0 --roster roster.csv --adjust adjust.csv late/jdoe.c
    grade 0 c
    graded doejane empty 3.0
    for input in late/jdoe.c '' c; do
        grade 0 $input
        graded doejane not-c 3.0
        equal "$(cell doejane late) $(cell jdoe grade)" 'yes (0 rows)'
    done
}

test_a_worksheet_of_another_time_than_the_download_is_pointed_out() {
    local file='c/Jo Roe_7_assignsubmission_file/mm.c'
    put roster.csv 'Identifier,Full name,Grade,Maximum Grade,Last modified (submission),Last modified (grade)' \
        'Participant 7,Jo Roe,,100,"Monday, 30 November 2026, 9:00 PM",-'
    put "$file"
    grade 0 --roster roster.csv --due 2026-11-30T23:59Z c
    lacks out 'Jo Roe: the worksheet'
    put "$file" '%PDF'
    grade 0 c
    has out 'Jo Roe: the worksheet has no new time'
    sed -i 's/Monday, 30 November/Tuesday, 1 December/' roster.csv
    grade 0
    has out 'Jo Roe: the worksheet has a later time'
    grade 0 c
    lacks out 'Jo Roe: the worksheet'
    has out '^Graded 0 now'
}

test_a_hyphen_in_a_name_makes_no_team() {
    put roster.csv 'Identifier,Full name,Grade,Maximum Grade,Last modified (grade)'
    local id=0 name
    for name in 'Jean-Luc Pi' 'Jean-Paul Sa' 'Red-Mary-Jo Roe' 'Red-Al Wu'; do
        put "c/${name}_$((++id))_assignsubmission_file/mm.c"
        echo "Participant $id,${name#Red-},,100,-" >>roster.csv
    done
    grade 0 --roster roster.csv c
    equal "$(cell 'Jean-Luc Pi' team)$(cell 'Jean-Paul Sa' team)" ''
    equal "$(grep -c ',Red (' grades/grades.csv)" 2
}

test_the_column_and_its_points_are_asked_for_and_never_guessed() {
    canvas_class
    put template 'Student,ID,Section,Malloc Checkpoint (70),Malloc Lab (71),Malloc Lab 2 (72)' \
        'Points Possible,,,20,110,' 'A,11,S,,{|87.5},' 'B,12,S,,{|60.0},'
    sed 's/{[^}]*}//' template >roster.csv
    grade 2 --roster roster.csv c
    equal "$(grep -c '^  Malloc' err)" 3
    grade 2 --roster roster.csv --column 'malloc lab' c
    has err '110 points.*--out-of 110'
    [[ ! -e grades/gradebook.csv ]]
    fills --column 'malloc lab' --out-of 110
    grade 0 --column checkpoint --out-of none
    has grades/gradebook.csv '^A,11,S,17\.5,,$'

    put template 'Student,ID,Section,Malloc (7)' 'Points Possible,,,"1,000.00"' 'A,11,S,{|875.0}' 'B,12,S,{|600.0}'
    fills --column malloc --out-of 100

    put template 'Student,ID,Section{|,Malloc Lab}' 'Points Possible,,{|,100}' 'A,11,S{|,87.5}' 'B,12,S{|,60.0}'
    fills --column none --out-of none
    put other.csv Student,ID,Section A,1,S
    grade 2 --roster other.csv
    has err "is it this class's roster"
}

test_moodle() {
    hand_in 'Jo Roe_7_assignsubmission_file/mm.c' jo@example.edu 104
    hand_in 'Zoë de_Ng_8_assignsubmission_file_mm.c' 8 50.25
    local on_time='"Monday, 30 November 2026, 11:59 PM"' late='"Wednesday, 2 December 2026, 9:00 AM"'
    put template 'Identifier,"Full name","Email address",Grade,"Maximum Grade","Last modified (submission)","Online text","Last modified (grade)","Feedback comments"' \
        "\"Participant 7\",\"Jo Roe\",jo@example.edu,{|100.0},100.00,$on_time,{|'}=1+1,-," \
        "\"Participant 8\",\"Zoë de_Ng\",z@example.edu,{|50.25},100.00,$late,,-,- tidy" \
        '"Participant 9","Al Wu",al@example.edu,{|0.0},100.00,-,,-,'
    fills --due 2026-11-30T23:59+01:00
    equal "$(cell 'Jo Roe' days_late) $(cell 'Zoë de_Ng' days_late) $(cell 'Al Wu' status)" '0 2 absent'
    has out 'Jo Roe: 100 in the gradebook, since Moodle takes no more'

    # Moodle splits a folder's name at underscores, and takes the second part for the participant.
    equal "$(unzip -Z1 grades/feedback.zip | cut -d/ -f1 | cut -d_ -f2-4 | xargs)" \
        '7_assignsubmission_file 8_assignsubmission_file'

    put template 'ID;Name;Status;Bewertung;Bestwertung;Zuletzt geändert (Bewertung)' \
        'Teilnehmer/in7;Jo Roe jo@example.edu;-;{|10,0};10,00;-' 'Teilnehmer/in8;Zoë;-;{|5,0};10,00;-'
    put adjust.csv student,grade 7,100 8,50
    fills
}

test_brightspace_and_blackboard() {
    hand_in '1-9 - Ash Fern - Nov 30, 2026 105 PM/mm.c' afern 80
    put template 'OrgDefinedId,Username,Last Name,First Name,Malloc Points Grade <Numeric MaxPoints:50>,End-of-Line Indicator' \
        '#001,#afern,Fern,Ash,{|40.0},#' '#002,#bo,Li,Bo,{|0.0},#'
    fills
    put template 'Username,Last Name,First Name,{|Malloc Lab Points Grade,}End-of-Line Indicator' '#afern,Fern,Ash,{|80.0,}#'
    fills

    rm -r c grades adjust.csv
    hand_in Lab_afern_attempt_2026-11-30-23-58-01_mm.c afern 80
    blackboard() {
        printf '\xef\xbb\xbf"Last Name"\t"Username"\t"Total [Total Pts: up to 100 Score] |5"\t"Malloc [Total Pts: 100 Score] |77"\n"Fern"\t"AFern"\t""\t%s\n' "$1" |
            iconv -f UTF-8 -t UTF-16LE
    }
    blackboard '"Needs Grading"' >roster.xls
    grade 0 --roster roster.xls --adjust adjust.csv c
    blackboard 80.0 | cmp - grades/gradebook.csv
}

test_classroom_and_plain_lists() {
    hand_in lab-afern/mm.c afern 80
    hand_in lab-bo-li/mm.c bo-li 70
    mkdir c/lab-{afern,bo-li}/.git
    put template 'identifier,github_username,github_id,name{|,grade}' 'Ash,AFern,1,{|,80.0}' \
        'Bo,bo-li,2,{|,70.0}' 'Cy,,,{|,0.0}'
    fills
    put template 'afern@email.example.edu{|,80.0}' '' 'bo-li{|,70.0}'
    fills
}

test_sheets_are_read_as_spreadsheets_save_them() {
    put c/0042.c
    put 'c/Jane Doe.c'
    put adjust.csv $'\xef\xbb\xbfsep=;\r' $' Student ;POINTS;Extension Days;# mine\r' $';;;\r' \
        $'42;2,5;;x\r' $'"Doe, Jane";+1;;\r'
    put template $'\xef\xbb\xbfNAME;Student ID;GRADE\r' $'\r' $'"Wu; Al";00042;{|2,5}\r' $';;\r' \
        $'Doe, Jane;7;{|1,0}\r' $'{|\'}@cmd;8;{|0,0}\r'
    fills
    has grades/grades.csv "^'@cmd,"

    printf 'name\nZo\xeb\n' >roster.csv
    grade 2
    has err 'roster\.csv is not UTF-8 text'
    put roster.csv 'Class of 2026' name,id 'Jane Doe,7'
    grade 2
    has err 'roster\.csv:2 looks like the headings'
    put roster.csv name,id 'Doe, Jane,7'
    grade 2
    has err 'roster\.csv:2 has more cells'
}

test_a_file_that_fits_two_rows_goes_to_neither() {
    put 'c/Jane Doe.c'
    put c/al.c
    put adjust.csv student
    put template 'name,login{|,grade}' 'Jane Doe,jd1{|,}' 'Jane Doe,jd2{|,}' 'Al,al{|,0.0}'
    fills
    has out 'Jane Doe: not in the gradebook, since this matches several rows'
}
