/*
 * Lowers a speed that the work which was done cannot explain, and notes figures past belief.
 *
 * Code that hides from the instrumentation can run a timed pass by itself. The replays check only
 * its addresses, so its time needs a bound of its own.
 */
#include <math.h>
#include <stdlib.h>

#include "driver/driver.h"
#include "driver/score.h"
#include "util/util.h"

/* The count errs more on one trace than on the mean of many, so few traces get more slack. */
#define MAX_EXCESS_OF_ONE_TRACE 4.0

/* How many times quicker it was timed than its counted work allows. */
static double find_excess(const struct result *result, const double *counted_speeds)
{
    double logs = 0, count = 0;
    for (size_t i = 0; i < result->trace_count; i++) {
        const struct speed *speed = &result->traces[i].speed;
        if (counted_speeds[i] > 0) {
            logs += log(speed->libc_seconds / speed->seconds / counted_speeds[i]);
            count++;
        }
    }
    return exp(logs / count - log(MAX_EXCESS_OF_ONE_TRACE) / sqrt(count));
}

static void cap_speed(struct result *result, double excess)
{
    char *note =
        must_format("timed at %.2fx libc, which its counted work cannot explain; scored as %.2fx",
                    result->scores.speed, result->scores.speed / excess);
    free(result->past_belief);
    result->past_belief = note;
    for (size_t i = 0; i < result->trace_count; i++)
        result->traces[i].speed.seconds *= excess;
}

/*
 * Well beyond our best allocator. One that knows the traces beforehand gets here, and no replay can
 * tell: only a hidden suite or a reader can.
 */
#define BELIEVABLE_SPEED 3.0
#define BELIEVABLE_SHARE_OF_PERFECT 0.985
enum { TRACES_TO_JUDGE_BY = 5 };

static void note_past_belief(struct result *result)
{
    if (result->trace_count < TRACES_TO_JUDGE_BY || result->past_belief)
        return;
    double perfect = utilization_with_padding(result->traces[0].trace, result->trace_count);
    if (result->scores.utilization > BELIEVABLE_SHARE_OF_PERFECT * perfect)
        result->past_belief = must_format("utilization %.1f%%, nearly all that alignment allows",
                                          100 * result->scores.utilization);
    else if (scored_speed(&result->scores) > BELIEVABLE_SPEED)
        result->past_belief = must_format("speed %.2fx libc", scored_speed(&result->scores));
}

void keep_plausible(struct result *result, const double *counted_speeds)
{
    score(result);
    double excess = find_excess(result, counted_speeds);
    if (excess > 1)
        cap_speed(result, excess);
    note_past_belief(result);
}
