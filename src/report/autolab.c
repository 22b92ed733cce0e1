#include "report/autolab.h"

#include <math.h>

#include "config.h"
#include "score/score.h"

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
