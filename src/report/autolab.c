#include "report/autolab.h"

#include <math.h>

void print_autolab_line(FILE *out, const struct scores *scores)
{
    bool ranked = scores->index > 0 && isfinite(scores->kops);
    fprintf(out, "{\"scores\": {\"Autograded Score\": %g}, \"scoreboard\": [%g, %.0f, %.0f]}\n",
            scores->grade, scores->grade, ranked ? scores->kops : 0,
            ranked ? 100 * scores->utilization : 0);
}
