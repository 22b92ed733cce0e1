#include "cost/cost.h"

void measure_cost(struct run *run, struct result *result)
{
    (void)run, (void)result; /* not built yet */
}
