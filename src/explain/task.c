#include "explain/task.h"

#include "explain/evidence.h"
#include "explain/watch.h"
#include "replay/checked.h"

/* With nothing to be done, the checked pass only calls mm_init. */
static bool take_step(struct session *session, const struct question *question, uint32_t done)
{
    uint32_t request = done == 0 ? NO_BLOCK : done - 1;
    watch_before(request);
    if (!check_until(session, done))
        return false;
    watch_after(request);
    return question->stop - done >= question->checks || call_checker(session, request);
}

static bool take_pass(struct session *session, const struct question *question, uint32_t stop)
{
    for (uint32_t done = 0; done <= stop; done++)
        if (!take_step(session, question, done))
            return false;
    return true;
}

void perform_explain_task(struct session *session, uint64_t argument)
{
    struct evidence *evidence = session->shared.scratch;
    struct question question = evidence->question;
    (void)argument;

    watch_start(session);
    for (uint32_t pass = 1;; pass++) {
        bool is_last = pass >= question.passes;
        evidence->pass = pass;
        if (!take_pass(session, &question, is_last ? question.stop : session->job.count) || is_last)
            break;
        check_restart(session);
        watch_new_pass();
    }
    watch_fault(&session->shared.box->fault);
}
