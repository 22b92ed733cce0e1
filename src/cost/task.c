#include "cost/task.h"

void perform_cost_task(struct session *session, uint64_t argument)
{
    (void)session, (void)argument; /* not built yet */
}
