#include "latency/latency.h"

void measure_latency(struct run *run, struct result *result)
{
    (void)run, (void)result; /* not built yet */
}
