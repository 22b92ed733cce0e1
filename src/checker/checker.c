#include "checker/checker.h"

void test_checker(struct run *run, struct result *result)
{
    (void)run, (void)result; /* not built yet */
}
