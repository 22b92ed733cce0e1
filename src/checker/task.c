#include "checker/task.h"

void perform_checker_task(struct session *session, uint64_t argument)
{
    (void)session, (void)argument; /* not built yet */
}
