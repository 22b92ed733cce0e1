/*
 * The end of the report: rules, contract, index and grade.
 */
#include <math.h>
#include <stdlib.h>

#include "config.h"
#include "driver/report.h"
#include "driver/score.h"
#include "editions/edition.h"
#include "mm.h"
#include "util/util.h"

static void print_labelled(FILE *out, const struct text_style *style, const char *label,
                           const char *name, const char *text)
{
    print_coloured(out, style, COLOUR_NOTE, label);
    fprintf(out, " (%s): ", name);
    print_text(out, text);
    fputc('\n', out);
}

static void print_violations(FILE *out, const struct result *result, const struct text_style *style)
{
    bool any = result_breaks_rules(result);
    for (int rule = 0; rule < RULE_COUNT; rule++) {
        const char *text = result->info->broken[rule];
        if (*text && (result->graded || result_is_valid(result))) {
            print_labelled(out, style, "Rule broken", rule_name(rule), text);
        } else if (*text) {
            char *whole = must_format("Rule broken (%s): %s", rule_name(rule), text);
            print_wrapped(out, "", whole, REPORT_COLUMNS);
            free(whole);
        }
    }
    if (any && !result->graded)
        fputs("  Rules are enforced with -p, and in grading.\n", out);

    bool is_scored = result->scores.grade_parts[GRADE_CONTRACT].possible > 0;
    for (size_t i = 0; i < result->probe_count; i++) {
        const struct contract_probe *probe = &result->probes[i];
        /* While traces fail, unscored advice would only distract from them. */
        bool matters = result_is_valid(result) || (result->graded && is_scored);
        if (!probe->problem || !matters)
            continue;
        print_labelled(out, style, is_scored ? "Contract" : "Advice, not scored", probe->name,
                       probe->problem);
        any = true;
    }
    if (any)
        fputc('\n', out);
}

static void print_measures(FILE *out, const struct scores *scores)
{
    for (int i = 0; i < INDEX_PART_COUNT; i++) {
        const struct part *part = &scores->index_parts[i];
        fprintf(out, "%s %s", part->name, part->measured);
        if (part->uncertainty >= 0)
            fprintf(out, " +/- %.1f%%", 100 * part->uncertainty);
        fprintf(out, " (full points at %s)\n", part->target);
    }
    if (!isnan(scores->cost_speed) && !LAB_SPEED_BY_COST)
        fprintf(out, "Counted speed %.2fx libc\n", scores->cost_speed);
}

/* Courses' scripts read this line. The parts are rounded so that they add up to the whole. */
static void print_index_line(FILE *out, const char *name, const struct part *parts)
{
    const struct part *util = &parts[INDEX_UTILIZATION], *speed = &parts[INDEX_SPEED];
    double index = round(util->earned + speed->earned);
    fprintf(out, "%s = %.0f (util) + %.0f (thru) = %.0f/%g\n", name, round(util->earned),
            index - round(util->earned), index, util->possible + speed->possible);
}

static void print_index(FILE *out, const struct scores *scores, const struct text_style *style)
{
    if (isnan(scores->index))
        return;
    if (scores->traces_passed == scores->traces_run && style->verbosity >= VERBOSITY_TABLE)
        print_measures(out, scores);
    if (scores->index_note)
        fprintf(out, "Note: %s.\n", scores->index_note);
    if (style->is_part_of_suite && style->verbosity >= VERBOSITY_TABLE)
        fputs("This index is for the traces that you named. The real one needs the whole suite.\n",
              out);
    print_index_line(out, "Perf index", scores->index_parts);
    if (edition_of(MM_EDITION)->has_classic_index && scores->formula != 2002)
        print_index_line(out, "Classic index", scores->classic_parts);
}

static void print_checker(FILE *out, const struct checker_result *checker)
{
    if (checker->planted > 0)
        fprintf(out, "\nHeap checker: reported %u of %u planted corruptions", checker->caught,
                checker->planted);
    else
        fputs("\nHeap checker: no points", out);
    if (checker->crashed > 0)
        fprintf(out, ", and crashed or hung on %u", checker->crashed);
    fputc('\n', out);
    print_paragraph(out, "  ", checker->notes);
}

static void print_checkpoint(FILE *out, const struct scores *scores)
{
    const struct part *part = &scores->checkpoint_part;
    fprintf(out, "%s = %g/%g\n", part->name, part->earned, part->possible);
}

static void print_grade(FILE *out, const struct scores *scores)
{
    fputc('\n', out);
    for (int i = 0; i < GRADE_PART_COUNT; i++) {
        const struct part *part = &scores->grade_parts[i];
        if (part->possible > 0)
            fprintf(out, "  %-16s %5.1f / %g\n", part->name, part->earned, part->possible);
    }
    for (int i = 0; i < DEDUCTION_COUNT; i++)
        if (scores->deductions[i].earned < 0)
            fprintf(out, "  %-16s %5.1f\n", scores->deductions[i].name,
                    scores->deductions[i].earned);
    if (isnan(scores->grade)) {
        fputs("No grade, until the instructor gives one.\n", out);
        return;
    }
    print_checkpoint(out, scores);
    fprintf(out, "Grade = %.1f/%g\n", scores->grade, scores->grade_possible);
}

void print_scores(FILE *out, const struct scores *scores, const struct text_style *style)
{
    print_index(out, scores, style);
    print_grade(out, scores);
}

static void print_tally(FILE *out, const struct result *result)
{
    const struct scores *scores = &result->scores;
    fprintf(out, "%u of %u trace%s passed%s.\n", scores->traces_passed, scores->traces_run,
            plural(scores->traces_run),
            scores->traces_passed == scores->traces_run && !result_is_valid(result)
                ? ", but not with mm_checkheap"
                : "");
    size_t unfinished = count_outcomes(result, OUTCOME_UNFINISHED);
    if (unfinished > 0)
        fprintf(out, "To save you a wait, %zu %s not finished; -V runs them all.\n", unfinished,
                unfinished == 1 ? "was" : "were");
    if (result->info->debug)
        fputs("A build for debugging is neither timed nor scored.\n", out);
}

/* What a reader should know before trusting the figures. */
static void print_caveats(FILE *out, const struct result *result)
{
    const struct part *utilization = &result->scores.index_parts[INDEX_UTILIZATION];
    bool falls_short = result->trace_count > 1 && utilization->earned < utilization->possible;
    char *note = falls_short ? note_on_target(result->traces[0].trace, result->trace_count) : NULL;
    print_paragraph(out, "", note);
    free(note);
    if (result->unsettled && !LAB_SPEED_BY_COST)
        fputs(
            "The timings did not settle: the machine was too noisy, or the run too short.\n"
            "--cost needs no clock.\n",
            out);
    if (result->emulated && !LAB_SPEED_BY_COST)
        fputs("This machine is emulated, which distorts the clock. --cost needs no clock.\n", out);
    if (result->libc)
        fprintf(out, "Here libc is the malloc of %s.\n", result->libc);
}

static void print_scaling(FILE *out, const struct trace_result *trace)
{
    if (trace->trace->scale_shift == 0)
        return;
    print_text(out, trace->name);
    fprintf(out, " is scaled to fit: sizes past 1 MiB are divided by 2^%u.\n",
            trace->trace->scale_shift);
}

void print_summary(FILE *out, const struct result *result, const struct text_style *style)
{
    const struct scores *scores = &result->scores;

    for (size_t i = 0; i < result->trace_count; i++)
        print_scaling(out, &result->traces[i]);
    print_violations(out, result, style);
    if (isnan(scores->index) || !result_is_valid(result))
        print_tally(out, result);
    if (result->timed && result_is_valid(result) && style->verbosity >= VERBOSITY_TABLE)
        print_caveats(out, result);
    if (result->timed && !style->without_scores)
        print_index(out, scores, style);
    if (style->verbosity >= VERBOSITY_TABLE)
        print_paragraph(out, "", result->advice);
    if (result->graded && scores->grade_parts[GRADE_CHECKER].possible > 0)
        print_checker(out, &result->checker);
    if (result->huge_report) {
        fputs("\n64-bit sizes: ", out);
        print_paragraph(out, "", result->huge_report);
    }
    if (result->past_belief) {
        fputs("\nIn grading, the instructor is asked to look at this figure:\n", out);
        print_paragraph(out, "  ", result->past_belief);
    }
    if (result->unverified) {
        fputs("\nUnverified:\n", out);
        print_paragraph(out, "  ", result->unverified);
    }
    if (result->graded && !style->without_scores)
        print_grade(out, scores);
    if (!result->graded && style->with_checkpoint)
        print_checkpoint(out, scores);
    if (style->with_autograder_lines)
        fprintf(out, "correct:%u\nperfidx:%.0f\n", scores->traces_passed,
                isnan(scores->classic_index) ? 0 : scores->classic_index);
}

/* A course that counts speed does not trust its clock, so it ranks by the percentage of libc's. */
static double ranked_speed(const struct scores *scores)
{
    return LAB_SPEED_BY_COST ? 100 * scored_speed(scores) : scores->kops;
}

/* Autolab leaves a score of null empty, for the instructor to fill in. */
void print_autolab_line(FILE *out, const struct scores *scores)
{
    bool has_grade = !isnan(scores->grade);
    bool ranked = has_grade && scores->index > 0 && isfinite(ranked_speed(scores));
    fputs("{\"scores\": {\"Autograded Score\": ", out);
    json_number(&(struct json){.out = out}, NULL, scores->grade);
    fprintf(out, "}, \"scoreboard\": [%g, %.0f, %.0f]}\n", has_grade ? scores->grade : 0,
            ranked ? ranked_speed(scores) : 0, ranked ? 100 * scores->utilization : 0);
}
