/*
 * fill [COURSE] < TEMPLATE > TEXT: writes the assignment with this course's policy in it, so that
 * the text and the grader cannot disagree. {{name}} becomes a value, or a table's rows. A line that
 * starts with {{if name}} or {{unless name}} is kept only if that value is, or is not, other than 0
 * or empty.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config.h"
#include "driver/score.h"
#include "editions/edition.h"
#include "mm.h"
#include "util/util.h"

#define BITS ((int)sizeof(void *) * CHAR_BIT)
#define TEXT_OF(macro) MM_QUOTE(macro)

#ifdef MM_NO_REALLOC
#define HAS_REALLOC false
#else
#define HAS_REALLOC true
#endif

static char *rows_of_parts(const struct part *parts, size_t count)
{
    char *rows = must_copy("");
    for (const struct part *part = parts; part < parts + count; part++)
        if (part->possible > 0)
            append(&rows, "%s| %s | %g | %s |", *rows ? "\n" : "", part->name, part->possible,
                   part->policy);
    return rows;
}

/*
 * What the steps of the assignment's path reach on the lab's suite, from `make bench-ladder`.
 */

static const struct step {
    const char *name;
    int percent_used[2][2]; /* at 64 and 32 bits, each at an alignment of 8 and of 16 */
    double speed;
} steps[] = {
    {"1. An implicit list", {{70, 68}, {70, 68}}, 0.02},
    {"2. An explicit list", {{65, 61}, {67, 61}}, 0.8},
    {"3. Segregated lists", {{72, 67}, {74, 67}}, 0.4},
    {"4. Tuned", {{77, 70}, {78, 70}}, 0.4},
};

/* The old formulas rest on requests a second, so there the index depends on the machine. */
static struct short_text index_at(double utilization, double speed)
{
    struct short_text text = {"Varies with the machine"};
    struct scores scores = score_figures(utilization, speed);
    if (LAB_FORMULA == 0)
        snprintf(text.text, sizeof text.text, "%.0f", scores.index);
    return text;
}

static char *rows_of_steps(void)
{
    char *rows = must_copy("");
    for (const struct step *step = steps; step < steps + COUNT_OF(steps); step++) {
        int percent = step->percent_used[BITS == 32][MM_ALIGNMENT == 16];
        append(&rows, "%s| %s | %d%% | %gx | %s |", *rows ? "\n" : "", step->name, percent,
               step->speed, index_at(percent / 100.0, step->speed).text);
    }
    return rows;
}

/*
 * The values.
 */

static bool has_own_suite(const char *course)
{
    char *list = must_format("%s/traces.txt", course);
    bool exists = access(list, F_OK) == 0;
    free(list);
    return exists;
}

/* The caller frees it. */
static char *value_of(const char *name, const char *course)
{
    const struct edition *edition = edition_of(MM_EDITION);
    const struct scores *policy = scoring_policy();
    const struct {
        const char *name, *text;
        double number;
    } values[] = {
        {"edition", .text = TEXT_OF(MM_EDITION_NAME)},
        {"alignment", .number = MM_ALIGNMENT},
        {"bits", .number = BITS},
        {"wide", .number = BITS == 64},
        {"checker", .number = edition->has_checker},
        {"checker_declaration", .text = TEXT_OF(MM_CHECKER)},
        {"checker_returns_bool", .number = MM_EDITION == 2017},
        {"realloc", .number = HAS_REALLOC},
        {"free_scalars", .number = edition->frees_scalars},
        {"calloc", .number = edition->has_calloc},
        {"corner_cases", .number = edition->has_corner_cases},
        {"returns_bool", .number = MM_INIT_OK != 0},
        {"own_suite", .number = has_own_suite(course)},
        {"heap_mib", .number = LAB_HEAP_LIMIT_MIB},
        {"static_bytes", .number = LAB_STATIC_DATA_BYTES},
        {"hang_seconds", .number = LAB_HANG_SECONDS},
        {"grading_seconds", .number = LAB_GRADING_SECONDS},
        {"grade_points", .number = policy->grade_possible},
        {"index_points", .number = policy->index_possible},
        {"checker_points", .number = policy->grade_parts[GRADE_CHECKER].possible},
        {"warning_flags", .text = edition->warnings},
        {"checkpoint", .text = policy->checkpoint_part.policy},
        {"for_warnings", .text = policy->deductions[RULE_WARNINGS].policy},
        {"for_static_data", .text = policy->deductions[RULE_STATIC_DATA].policy},
        {"for_foreign_memory", .text = policy->deductions[RULE_FOREIGN_MEMORY].policy},
        {"for_driver_call", .text = policy->deductions[RULE_DRIVER_CALL].policy},
        {"for_huge", .text = policy->deductions[DEDUCTION_HUGE].policy},
    };
    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (strcmp(values[i].name, name) == 0)
            return values[i].text ? must_copy(values[i].text) : must_format("%g", values[i].number);

    if (strcmp(name, "grade_rows") == 0)
        return rows_of_parts(policy->grade_parts, GRADE_PART_COUNT);
    if (strcmp(name, "index_rows") == 0)
        return rows_of_parts(policy->index_parts, INDEX_PART_COUNT);
    if (strcmp(name, "step_rows") == 0)
        return rows_of_steps();
    fatal("the template asks for {{%s}}, which is not a setting", name);
}

/*
 * The template.
 */

/* Returns the value whose name starts at `*text`, and moves past its closing braces. */
static char *take_value(char **text, const char *course)
{
    char *name = *text, *end = strstr(name, "}}");
    if (!end)
        fatal("the template has {{ without }}: %s", name);
    *end = '\0';
    *text = end + 2;
    return value_of(name, course);
}

static bool take_condition(char **text, const char *course)
{
    char *value = take_value(text, course);
    bool holds = *value && strcmp(value, "0") != 0;
    free(value);
    return holds;
}

static bool take_prefix(char **text, const char *prefix)
{
    bool found = starts_with(*text, prefix);
    if (found)
        *text += strlen(prefix);
    return found;
}

static void fill_line(char *line, const char *course)
{
    for (bool wanted; (wanted = take_prefix(&line, "{{if ")) || take_prefix(&line, "{{unless ");)
        if (take_condition(&line, course) != wanted)
            return;
    while (*line) {
        if (take_prefix(&line, "{{")) {
            char *value = take_value(&line, course);
            fputs(value, stdout);
            free(value);
        } else {
            putchar(*line++);
        }
    }
}

int main(int argc, char **argv)
{
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) >= 0;)
        fill_line(line, argc > 1 ? argv[1] : ".");
    if (ferror(stdin))
        fatal_errno("cannot read the template");
    free(line);
    finish_output();
    return STATUS_PASSED;
}
