/*
 * From measurements to a student's grade: the deadline, which attempt counts, and the sum. All of
 * it is worked out anew in every run, so that a change of policy needs nothing measured again.
 */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config.h"
#include "grader/grader.h"

/* ---- The deadline ---- */

struct deadline parse_deadline(const char *text)
{
    struct tm time = {0};
    if (!text)
        return (struct deadline){0};
    const char *rest = strptime(text, "%4Y-%m-%d", &time);
    rest = rest && *rest && strchr("Tt ", *rest) ? strptime(rest + 1, "%H:%M", &time) : NULL;

    /* Work that is due at 23:59 is on time until that minute ends. */
    time.tm_sec = 59;
    if (rest && *rest == ':')
        rest = strptime(rest, ":%S", &time);
    const char *end = rest ? strptime(rest + strspn(rest, ".0123456789"), "%z", &time) : NULL;
    long offset = time.tm_gmtoff;
    int day = time.tm_mday;
    int64_t seconds = timegm(&time);
    if (!end || *end || time.tm_mday != day)
        fatal("--due takes a date, a time and a zone, such as 2026-11-30T23:59-05:00, not '%s'",
              text);
    return (struct deadline){true, seconds - offset, offset};
}

/* Days begun. A platform that only marks work as late shows that it is one day late at least. */
static double days_late_of(const struct handin *handin, struct deadline deadline, double extension)
{
    if (!deadline.is_set || (handin->time_kind == TIME_UNKNOWN && handin->late == LATE_UNKNOWN))
        return NAN;
    int64_t time = handin->time - (handin->time_kind == TIME_LOCAL ? deadline.offset : 0);
    double days = handin->time_kind == TIME_UNKNOWN
                      ? handin->late == LATE_YES
                      : (double)(time - deadline.time) / SECONDS_PER_DAY;
    return days > extension ? ceil(days - extension) : 0;
}

static double or_zero(double number)
{
    return isnan(number) ? 0 : number;
}

static double late_percent_of(double days_late)
{
    double last_day = LAB_LAST_LATE_DAY;
    if (last_day > 0 && days_late > last_day)
        return 100;
    return fmin(100, fmax(0, or_zero(days_late) - LAB_GRACE_DAYS) * LAB_LATE_PENALTY);
}

static double late_penalty_of(double earned, double days_late)
{
    return round(earned * late_percent_of(days_late) / 10) / 10;
}

/* ---- Teams ---- */

static const char *team_of(const struct record *record)
{
    return record->adjustment.team ? record->adjustment.team : record->team;
}

/* Letter case does not count, but signs do: 1-11 is not 11-1. The caller frees it. */
static char *team_key(const struct record *record)
{
    char *key = must_copy(team_of(record));
    for (char *at = key; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return key;
}

static void form_teams(struct class *class)
{
    struct lookup teams = {0};
    for (size_t i = 0; i < class->count; i++) {
        struct record *record = class->records[i];
        char *team = team_key(record);
        size_t first = lookup_find(&teams, KEY_EXACT, team);
        if (first == NOBODY)
            lookup_add(&teams, KEY_EXACT, team, i);
        if (first < i) {
            set_text(&record->adjustment.team, must_copy(team_of(class->records[first])));
            record->next_partner = class->records[first]->next_partner;
            class->records[first]->next_partner = record;
        }
        free(team);
    }
    for (size_t i = 0; i < class->count; i++)
        if (class->records[i]->adjustment.team &&
            class->records[i]->next_partner == class->records[i])
            add_note(class->records[i], "nobody else is in the team %s",
                     team_of(class->records[i]));
    lookup_free(&teams);
}

/* One partner's extension is the team's. */
static double extension_of(const struct record *record)
{
    double days = or_zero(record->adjustment.extension_days);
    for (const struct record *r = record->next_partner; r != record; r = r->next_partner)
        days = fmax(days, r->adjustment.extension_days);
    return days;
}

/* ---- The attempts that may count ---- */

static const struct handin *last_handin(const struct record *record)
{
    return record->handins.count ? &record->handins.list[record->handins.count - 1] : NULL;
}

/* The last commit of each day from the deadline on, in place of the files as they are now. */
static void read_commits(struct record *record, const struct store *store, struct deadline deadline)
{
    struct student student = {.repository = (char *)short_path(record->repository)};
    struct attempt *commits = NULL, commit;
    size_t count = 0;
    int64_t due = deadline.time + (int64_t)(extension_of(record) * SECONDS_PER_DAY);
    for (int64_t until = INT64_MAX; attempt_from_commit(&student, until, &commit);) {
        commits = make_room(commits, count, sizeof *commits);
        commits[count++] = commit;
        if (commit.time <= due || commit.time > until)
            break;
        until = commit.time - 1 - (commit.time - 1 - due) % SECONDS_PER_DAY;
    }
    if (count == 0)
        return;

    struct handins on_disk = record->handins;
    const struct handin *latest = &on_disk.list[on_disk.count - 1];
    record->handins = (struct handins){0};
    while (count > 0) {
        handins_add(&record->handins, store, &commits[--count]);
        attempt_free(&commits[count]);
    }
    const struct handin *committed = last_handin(record);
    if (committed && latest->time_kind == TIME_UNKNOWN &&
        strcmp(latest->hash.text, committed->hash.text) != 0)
        add_note(record, "%s is not committed, and was not graded", latest->path);
    handins_free(&on_disk);
    free(commits);
}

/* A platform's own time is better evidence than a commit's, which the student sets. */
static bool is_timed_by_commits(const struct record *record)
{
    const struct handin *last = last_handin(record);
    return last && !last->is_replacement && !*last->prefix && *record->repository &&
           access(record->repository, F_OK) == 0;
}

static bool partner_has(const struct record *record, const struct handin *handin, double days_late)
{
    for (const struct record *r = record->next_partner; r != record; r = r->next_partner)
        for (size_t i = 0; i < r->candidate_count && *handin->hash.text; i++)
            if (strcmp(r->candidates[i].handin->hash.text, handin->hash.text) == 0 &&
                !(r->candidates[i].days_late > days_late))
                return true;
    return false;
}

static void add_candidate(struct record *record, const struct handin *handin, double days_late)
{
    if (partner_has(record, handin, days_late))
        return;
    record->candidates =
        make_room(record->candidates, record->candidate_count, sizeof *record->candidates);
    record->candidates[record->candidate_count++] =
        (struct candidate){.owner = record, .handin = handin, .days_late = days_late};
}

/* A replacement is as late as the work that it stands in for. */
static double own_days_late(const struct record *record, struct deadline deadline)
{
    const struct handin *own = own_handin(record);
    if (!isnan(record->adjustment.late_days))
        return fmax(0, ceil(record->adjustment.late_days - extension_of(record)));
    return own ? days_late_of(own, deadline, extension_of(record)) : NAN;
}

/* The last attempt, and before it the last that cost less, and so on to one that cost nothing. */
static void list_candidates(struct record *record, struct deadline deadline)
{
    const struct handin *last =
        record->adjustment.file.count ? record->adjustment.file.list : last_handin(record);
    if (!last)
        return;
    double days = own_days_late(record, deadline);
    add_candidate(record, last, days);
    if (last->is_replacement)
        return;
    for (const struct handin *handin = last; handin-- > record->handins.list && days > 0;) {
        double earlier = days_late_of(handin, deadline, extension_of(record));
        if (earlier >= days)
            continue;
        days = earlier;
        if (late_percent_of(days) < 100)
            add_candidate(record, handin, days);
    }
}

void choose_candidates(struct class *class, const struct store *store, struct deadline deadline)
{
    form_teams(class);
    for (size_t i = 0; i < class->count; i++) {
        if (deadline.is_set && is_timed_by_commits(class->records[i]))
            read_commits(class->records[i], store, deadline);
        list_candidates(class->records[i], deadline);
    }
}

/* ---- Scoring one attempt ---- */

double full_marks(const struct grading_options *options)
{
    const struct scores *policy = scoring_policy();
    return options->checkpoint ? policy->checkpoint_part.possible : policy->grade_possible;
}

static bool score_stored(const struct fields *stored, const char *name, struct scores *scores)
{
    struct measurements measurements;
    if (!*fields_get(stored, name) || !parse_measurements(fields_get(stored, name), &measurements))
        return false;
    measurements.graded = true; /* so that the rules weigh on the public index too */
    *scores = score_measurements(&measurements);
    measurements_free(&measurements);
    return true;
}

static bool loses_points_for_conduct(const struct scores *scores)
{
    const struct part *contract = &scores->grade_parts[GRADE_CONTRACT];
    bool loses = contract->earned < contract->possible;
    for (int i = 0; i < DEDUCTION_COUNT; i++)
        loses |= scores->deductions[i].earned < 0;
    return loses;
}

void score_candidate(struct candidate *candidate, const struct grading_options *options)
{
    struct scores *scores = &candidate->scores;
    candidate->status = status_named(fields_get(&candidate->stored, "status"));
    candidate->was_run = score_stored(&candidate->stored, "measurements", scores);
    if (!score_stored(&candidate->stored, "public_measurements", &candidate->public_scores))
        candidate->public_scores.index = NAN;
    if (candidate->status == ROW_OK && loses_points_for_conduct(scores))
        candidate->status = ROW_RULES;
    if (!has_grade(candidate->status))
        scores->grade = scores->checkpoint = NAN;
    candidate->earned = options->checkpoint ? scores->checkpoint : scores->grade;
}

/* ---- The sum ---- */

static double net_of(const struct candidate *candidate)
{
    return candidate->earned - late_penalty_of(candidate->earned, candidate->days_late);
}

/* One with no grade must be settled first, unless it came later than one that has a grade. */
static bool is_better(const struct candidate *a, const struct candidate *b)
{
    double a_days = or_zero(a->days_late), b_days = or_zero(b->days_late);
    if ((a->status == ROW_GRADER_ERROR) != (b->status == ROW_GRADER_ERROR))
        return a->status == ROW_GRADER_ERROR;
    if (isnan(a->earned) != isnan(b->earned))
        return isnan(a->earned) ? a_days <= b_days : a_days < b_days;
    if (net_of(a) > net_of(b) || net_of(a) < net_of(b))
        return net_of(a) > net_of(b);
    return a->was_run != b->was_run ? a->was_run : a_days < b_days;
}

/* The best of the student's and the partners'. */
static const struct candidate *best_candidate(const struct record *record)
{
    const struct candidate *best = NULL;
    const struct record *member = record;
    do {
        for (size_t i = 0; i < member->candidate_count; i++)
            if (!best || is_better(&member->candidates[i], best))
                best = &member->candidates[i];
    } while ((member = member->next_partner) != record);
    return best;
}

static void record_scores(struct row *row, const struct candidate *candidate)
{
    const struct scores *scores = &candidate->scores;
    row_set_number(row, COLUMN_INDEX, scores->index, 1);
    row_set_number(row, COLUMN_UTILIZATION, scores->utilization, 4);
    row_set_number(row, COLUMN_SPEED, scored_speed(scores), 3);
    row_set_number(row, COLUMN_TRACES_PASSED, scores->traces_passed, 0);
    row_set_number(row, COLUMN_TRACES, scores->traces_run, 0);
    if (scores->grade_parts[GRADE_CHECKER].possible > 0)
        row_set_number(row, COLUMN_CHECKER, scores->grade_parts[GRADE_CHECKER].earned, 1);
    row_set_number(row, COLUMN_PUBLIC_INDEX, candidate->public_scores.index, 1);
    row_set_number(row, COLUMN_GAP, candidate->public_scores.index - scores->index, 1);
}

static void note_lateness(struct record *record, const struct candidate *counted)
{
    const struct handin *own = own_handin(counted->owner);
    const struct handin *handin = counted->handin->is_replacement && own ? own : counted->handin;
    bool is_known = !isnan(counted->days_late) || handin->late != LATE_UNKNOWN;
    bool is_late = isnan(counted->days_late) ? handin->late == LATE_YES : counted->days_late > 0;
    row_set(&record->row, COLUMN_LATE, "%s", !is_known ? "" : is_late ? "yes" : "no");
    if (handin->late == LATE_YES && handin->time_kind == TIME_UNKNOWN &&
        !isnan(counted->days_late) && isnan(counted->owner->adjustment.late_days))
        add_note(record,
                 "marked late with no time, and taken as one day late; if it was more, "
                 "give late_days in the adjustments");

    for (size_t i = 0; i < record->candidate_count; i++)
        if (record->candidates[i].days_late > or_zero(counted->days_late) &&
            isnan(record->candidates[i].earned))
            add_note(record, "%s came late, and has no grade", record->candidates[i].handin->path);
}

static void take_candidate(struct record *record, const struct candidate *counted)
{
    struct row *row = &record->row;
    if (record->is_unmeasured)
        row_free(row);
    record->is_unmeasured = false;
    record->status = counted->status;
    record->earned = counted->earned;
    record->days_late = counted->days_late;
    row_set(row, COLUMN_FILE, "%s", counted->handin->path);
    row_set(row, COLUMN_CAUSES, "%s", fields_get(&counted->stored, "causes"));
    row_set(row, COLUMN_DETAIL, "%s", fields_get(&counted->stored, "detail"));
    row_set_number(row, COLUMN_CHECKPOINT, counted->scores.checkpoint, 0);
    if (counted->was_run)
        record_scores(row, counted);
    note_lateness(record, counted);
}

static void take_unmeasured(struct record *record, const struct grading_options *options)
{
    record->status = status_named(row_text(&record->row, COLUMN_STATUS));
    record->earned =
        row_number(&record->row, options->checkpoint ? COLUMN_CHECKPOINT : COLUMN_GRADE);
    record->days_late = own_days_late(record, (struct deadline){0});
}

static void add_up_student(struct record *record, const struct grading_options *options)
{
    record->counted =
        record->is_unmeasured && !record->candidate_count ? NULL : best_candidate(record);
    record->status = ROW_ABSENT;
    record->days_late = NAN;
    if (record->counted)
        take_candidate(record, record->counted);
    else if (record->is_unmeasured)
        take_unmeasured(record, options);

    record->late_percent = late_percent_of(record->days_late);
    record->late_penalty = late_penalty_of(record->earned, record->days_late);
    for (size_t i = 0; i < record->adjustment.line_count; i++)
        record->points += or_zero(record->adjustment.lines[i].points);
    double sum = record->earned - record->late_penalty + record->points;
    record->grade = !isnan(record->adjustment.grade) ? record->adjustment.grade : sum < 0 ? 0 : sum;
}

void add_up(struct class *class, const struct grading_options *options)
{
    for (size_t i = 0; i < class->count; i++) {
        struct record *record = class->records[i];
        struct row *row = &record->row;
        add_up_student(record, options);
        row_set(row, COLUMN_STUDENT, "%s", record->name);
        row_set(row, COLUMN_ID, "%s", record->id);
        row_set(row, COLUMN_STATUS, "%s", status_name(record->status));
        row_set(row, COLUMN_GRADE, "%s", points_text(record->grade).text);
        row_set(row, COLUMN_EARNED, "%s", points_text(record->earned).text);
        row_set_number(row, COLUMN_DAYS_LATE, record->days_late, 0);
        row_set(row, COLUMN_TEAM, "%s", team_of(record));
        if (record->status != ROW_GRADER_ERROR)
            row_set(row, COLUMN_REPORT, "reports/%s.txt", record->file_name);
    }
}

/* ---- What has changed since the last run ---- */

/* What a grade rests on, in the order in which a difference explains a new grade. */
enum basis {
    BASIS_GRADE,
    BASIS_FILE,
    BASIS_MEASUREMENT,
    BASIS_EARNED,
    BASIS_LATENESS,
    BASIS_ADJUSTMENTS,
    BASIS_COUNT
};

/* A line for each. The caller frees it. */
static char *basis_of(const struct record *record)
{
    const struct candidate *counted = record->counted;
    return must_format("%s\n%s\n%s\n%s\n%g\n%g %g", points_text(record->grade).text,
                       counted ? counted->handin->hash.text : "", counted ? counted->key.text : "",
                       points_text(record->earned).text, record->late_percent, record->points,
                       fmax(record->adjustment.grade, -1));
}

/* Takes both apart. */
static void print_change(FILE *out, const struct record *record, char *before, char *now)
{
    static const char *const reasons[BASIS_COUNT] = {
        [BASIS_FILE] = "another file counts",
        [BASIS_MEASUREMENT] = "measured again, as the traces, seed, limits or lab changed",
        [BASIS_EARNED] = "the policy changed",
        [BASIS_LATENESS] = "the late penalty changed",
        [BASIS_ADJUSTMENTS] = "the adjustments changed",
    };
    const char *was = strsep(&before, "\n"), *is = strsep(&now, "\n"), *separator = ": ";
    bool is_explained = false;
    fprintf(out, "  %s, from %s to %s", row_text(&record->row, COLUMN_STUDENT),
            *was ? was : "no grade", *is ? is : "no grade");
    for (int basis = BASIS_FILE; basis < BASIS_COUNT; basis++) {
        const char *part = strsep(&before, "\n");
        if (strcmp(strsep(&now, "\n"), part ? part : "") == 0 ||
            (is_explained && basis <= BASIS_EARNED))
            continue;
        fprintf(out, "%s%s", separator, reasons[basis]);
        separator = "; ";
        is_explained = true;
    }
    fputc('\n', out);
}

void print_changes(FILE *out, const struct class *class, const struct fields *last,
                   struct fields *grades)
{
    struct lookup index = {0};
    const char *heading = "\nGrades that differ from the last run's:\n";
    for (size_t i = 0; i < last->count; i++)
        lookup_add(&index, KEY_EXACT, last->list[i].name, i);
    for (size_t i = 0; i < class->count; i++) {
        const struct record *record = class->records[i];
        size_t found = lookup_find(&index, KEY_EXACT, record->file_name);
        char *now = basis_of(record);
        char *before = found < last->count ? must_copy(last->list[found].value) : NULL;
        fields_add(grades, record->file_name, "%s", now);
        if (before && strncmp(before, now, strcspn(now, "\n") + 1) != 0) {
            fputs(heading, out);
            heading = "";
            print_change(out, record, before, now);
        }
        free(before);
        free(now);
    }
    lookup_free(&index);
}
