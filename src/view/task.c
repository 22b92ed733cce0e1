#include "view/task.h"

void perform_view_task(struct session *session, uint64_t argument)
{
    (void)session, (void)argument; /* not built yet */
}
