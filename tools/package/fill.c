/*
 * fill < TEMPLATE > TEXT: writes the assignment with this course's policy in it, so that the text
 * and the grader cannot disagree. {{name}} becomes a value. A line that starts with {{if name}} or
 * {{unless name}} is kept only if that value is, or is not, other than 0.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "driver/score.h"
#include "editions/edition.h"
#include "mm.h"
#include "util/util.h"

static double value_of(const char *name)
{
    const struct edition *edition = edition_of(MM_EDITION);
    const struct scale *scale = current_scale();
    const struct ramp speed = LAB_SPEED_BY_COST ? scale->cost_speed : scale->speed;
    const struct {
        const char *name;
        double value;
    } values[] = {
        {"edition", MM_EDITION},
        {"alignment", MM_ALIGNMENT},
        {"bits", sizeof(void *) * CHAR_BIT},
        {"checker", edition->has_checker},
        {"calloc", edition->has_calloc},
        {"corner_cases", edition->has_corner_cases},
        {"returns_bool", MM_INIT_OK != 0},
        {"heap_mib", LAB_HEAP_LIMIT_MIB},
        {"util_points", LAB_UTIL_POINTS},
        {"util_floor", 100 * scale->utilization.floor},
        {"util_target", 100 * scale->utilization.target},
        {"util_gate", 100 * scale->gate},
        {"speed_points", LAB_SPEED_POINTS},
        {"speed_floor", speed.floor},
        {"speed_target", speed.target},
        {"speed_by_cost", LAB_SPEED_BY_COST},
        {"trace_points", LAB_TRACE_POINTS},
        {"index_points", scoring_policy()->grade_parts[GRADE_INDEX].possible},
        {"checker_points", LAB_CHECKER_POINTS},
        {"checker_target", 100 * LAB_CHECKER_TARGET},
        {"crash_credit", 100 * LAB_CHECKER_CRASH_CREDIT},
        {"contract_points", LAB_CONTRACT_POINTS},
        {"checkpoint_index", LAB_CHECKPOINT_INDEX},
        {"warning_penalty", LAB_WARNING_PENALTY},
        {"static_bytes", LAB_STATIC_DATA_BYTES},
        {"static_penalty", LAB_STATIC_DATA_PENALTY},
        {"hang_seconds", LAB_HANG_SECONDS},
        {"grading_seconds", LAB_GRADING_SECONDS},
    };
    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (strcmp(values[i].name, name) == 0)
            return values[i].value;
    fatal("the template asks for {{%s}}, which is not a setting", name);
}

/* Returns the name that starts at `*text`, and moves past its closing braces. */
static const char *take_name(char **text)
{
    char *name = *text, *end = strstr(name, "}}");
    if (!end)
        fatal("the template has {{ without }}: %s", name);
    *end = '\0';
    *text = end + 2;
    return name;
}

static bool take_prefix(char **text, const char *prefix)
{
    bool found = starts_with(*text, prefix);
    if (found)
        *text += strlen(prefix);
    return found;
}

static void fill_line(char *line)
{
    for (bool wanted; (wanted = take_prefix(&line, "{{if ")) || take_prefix(&line, "{{unless ");)
        if ((value_of(take_name(&line)) != 0) != wanted)
            return;
    while (*line) {
        if (take_prefix(&line, "{{warning_flags}}"))
            fputs(edition_of(MM_EDITION)->warnings, stdout);
        else if (take_prefix(&line, "{{"))
            printf("%g", value_of(take_name(&line)));
        else
            putchar(*line++);
    }
}

int main(void)
{
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) >= 0;)
        fill_line(line);
    if (ferror(stdin))
        fatal_errno("cannot read the template");
    free(line);
    finish_output();
    return STATUS_PASSED;
}
