#include "explain/task.h"

void perform_explain_task(struct session *session, uint64_t argument)
{
    (void)session, (void)argument; /* not built yet */
}
