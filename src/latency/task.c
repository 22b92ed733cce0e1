#include "latency/task.h"

void perform_latency_task(struct session *session, uint64_t argument)
{
    (void)session, (void)argument; /* not built yet */
}
