#include "explain/explain.h"

void explain_failures(struct run *run, struct result *result)
{
    (void)run, (void)result; /* not built yet */
}
