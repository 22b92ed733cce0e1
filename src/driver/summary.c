/*
 * The end of the report: rules, contract, index and grade.
 */
#include <math.h>

#include "config.h"
#include "driver/report.h"
#include "driver/score.h"
#include "editions/edition.h"
#include "mm.h"
#include "util/util.h"

/* Past these, a second run may well differ by more than docs/measurement.md promises. */
#define NOISY_GRADED 0.01
#define NOISY_USUAL 0.025

static void print_labelled(FILE *out, const struct text_style *style, const char *label,
                           const char *name, const char *text)
{
    print_coloured(out, style, COLOUR_NOTE, label);
    fprintf(out, " (%s): ", name);
    print_text(out, text);
    fputc('\n', out);
}

static void print_objections(FILE *out, const struct result *result, const struct text_style *style)
{
    bool any = result_breaks_rules(result);
    for (int rule = 0; rule < RULE_COUNT; rule++)
        if (*result->info->broken[rule])
            print_labelled(out, style, "Rule broken", rule_name(rule), result->info->broken[rule]);
    if (any && !result->graded)
        fputs("  Rules are enforced with -p, and in grading.\n", out);

    for (size_t i = 0; i < result->probe_count; i++) {
        const struct contract_probe *probe = &result->probes[i];
        /* While traces fail, unscored advice would only distract from them. */
        bool matters = result_is_valid(result) || (result->graded && LAB_CONTRACT_POINTS > 0);
        if (!probe->problem || !matters)
            continue;
        print_labelled(out, style, LAB_CONTRACT_POINTS > 0 ? "Contract" : "Advice, not scored",
                       probe->name, probe->problem);
        any = true;
    }
    if (any)
        fputc('\n', out);
}

static void print_measures(FILE *out, const struct result *result)
{
    const struct scores *scores = &result->scores;
    const struct scale *scale = current_scale();

    fprintf(out, "Utilization %.1f%% (full points at %.1f%%)\n", 100 * scores->utilization,
            100 * scale->utilization.target);
    fprintf(out, "Speed %.2fx libc", scores->speed);
    if (!isnan(scores->speed_uncertainty))
        fprintf(out, " +/- %.1f%%", 100 * scores->speed_uncertainty);
    if (!LAB_SPEED_BY_COST)
        fprintf(out, " (full points at %.2fx)", scale->speed.target);
    fputc('\n', out);

    if (!isnan(scores->cost_speed))
        fprintf(out, "Counted speed %.2fx libc", scores->cost_speed);
    if (LAB_SPEED_BY_COST)
        fprintf(out, " (full points at %.2fx)", scale->cost_speed.target);
    if (!isnan(scores->cost_speed))
        fputc('\n', out);
    if (!LAB_SPEED_BY_COST &&
        scores->speed_uncertainty > (result->graded ? NOISY_GRADED : NOISY_USUAL))
        fputs(
            "The timings did not settle: this machine was too noisy, or the run too short. "
            "--cost needs no clock.\n",
            out);
}

/* The parts are rounded so that they add up to the rounded whole. */
static void print_index_line(FILE *out, const char *name, double util, double speed, int possible)
{
    fprintf(out, "%s = %.0f (util) + %.0f (thru) = %.0f/%d\n", name, round(util),
            round(util + speed) - round(util), round(util + speed), possible);
}

static void print_index(FILE *out, const struct result *result, const struct text_style *style)
{
    const struct scores *scores = &result->scores;
    if (scores->traces_passed == scores->traces_run && style->verbosity >= VERBOSITY_TABLE)
        print_measures(out, result);
    if (scores->index_note)
        fprintf(out, "Note: %s.\n", scores->index_note);
    print_index_line(out, "Perf index", scores->util_points, scores->speed_points,
                     LAB_UTIL_POINTS + LAB_SPEED_POINTS);
    if (edition_of(MM_EDITION)->has_classic_index)
        print_index_line(out, "Classic index", scores->classic_util_points,
                         scores->classic_speed_points,
                         LAB_CLASSIC_UTIL_POINTS + LAB_CLASSIC_SPEED_POINTS);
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

static void print_points(FILE *out, const char *name, struct points points)
{
    if (points.possible > 0)
        fprintf(out, "  %-16s %5.1f / %g\n", name, points.earned, points.possible);
}

static void print_grade(FILE *out, const struct result *result)
{
    const struct scores *scores = &result->scores;
    if (scores->checker.possible > 0)
        print_checker(out, &result->checker);
    fputc('\n', out);
    print_points(out, "traces passed", scores->traces);
    print_points(out, "perf index", scores->performance);
    print_points(out, "heap checker", scores->checker);
    print_points(out, "contract", scores->contract);
    for (int rule = 0; rule < RULE_COUNT; rule++)
        if (scores->penalties[rule] > 0)
            fprintf(out, "  %-16s %5.1f\n", rule_name(rule), -scores->penalties[rule]);
    fprintf(out, "Checkpoint score = %.0f/100\n", scores->checkpoint);
    fprintf(out, "Grade = %.1f/%g\n", scores->grade,
            scores->traces.possible + scores->performance.possible + scores->checker.possible +
                scores->contract.possible);
}

static void print_tally(FILE *out, const struct result *result)
{
    const struct scores *scores = &result->scores;
    fprintf(out, "%u of %u trace%s passed%s.\n", scores->traces_passed, scores->traces_run,
            plural(scores->traces_run),
            scores->traces_passed == scores->traces_run && !result_is_valid(result)
                ? ", but not with mm_checkheap"
                : "");
    if (result->info->debug)
        fputs("A DEBUG=1 build is neither timed nor scored.\n", out);
}

void print_summary(FILE *out, const struct result *result, const struct text_style *style)
{
    const struct scores *scores = &result->scores;
    double classic = scores->classic_util_points + scores->classic_speed_points;

    print_objections(out, result, style);
    if (isnan(scores->index) || !result_is_valid(result))
        print_tally(out, result);
    if (!isnan(scores->index) && result->timed)
        print_index(out, result, style);
    if (style->verbosity >= VERBOSITY_TABLE)
        print_paragraph(out, "", result->advice);
    if (result->graded)
        print_grade(out, result);
    else if (style->with_checkpoint)
        fprintf(out, "Checkpoint score = %.0f/100\n", scores->checkpoint);
    if (style->with_autograder_lines)
        fprintf(out, "correct:%u\nperfidx:%.0f\n", scores->traces_passed,
                isnan(classic) ? 0 : classic);
}

/* A course that counts speed has no faith in its clock, so it ranks by the percentage of libc's. */
static double ranked_speed(const struct scores *scores)
{
    return LAB_SPEED_BY_COST ? 100 * scored_speed(scores) : scores->kops;
}

void print_autolab_line(FILE *out, const struct scores *scores)
{
    bool ranked = scores->index > 0 && isfinite(ranked_speed(scores));
    fprintf(out, "{\"scores\": {\"Autograded Score\": %g}, \"scoreboard\": [%g, %.0f, %.0f]}\n",
            scores->grade, scores->grade, ranked ? ranked_speed(scores) : 0,
            ranked ? 100 * scores->utilization : 0);
}
