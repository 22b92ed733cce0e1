#include "checker/task.h"

#include <unistd.h>

#include "checker/leash.h"
#include "checker/survey.h"
#include "inspect/variables.h"
#include "replay/checked.h"

/* Takes the change out of the shared memory, where it would tell mm_checkheap the answer. */
static void make_change(struct checker_exchange *exchange)
{
    struct change *change = &exchange->change;
    for (uint32_t i = 0; i < change->size; i++)
        ((unsigned char *)change->address)[i] ^= (unsigned char)(change->flipped_bits >> 8 * i);
    *change = (struct change){0};
}

static bool play_to_end(struct session *session)
{
    return check_until(session, session->job.count);
}

/* Harm is an answer here and not a fault, so that one worker can rehearse many changes. */
static void rehearse(struct session *session, struct checker_exchange *exchange)
{
    struct leash leash = {.most_blocks = exchange->most_blocks, .observer = wild_access_stopper};

    restart_as_new(session);
    if (!check_until(session, exchange->pause))
        return;
    make_change(exchange);
    exchange->finished = run_on_leash(&leash, play_to_end, session);
    session->shared.box->fault = (struct fault){0};
}

static bool check_here(struct session *session)
{
    return call_checker(session, session->done - 1);
}

static void ask(struct session *session, struct checker_exchange *exchange)
{
    struct leash leash = {.most_blocks = exchange->most_blocks};
    if (exchange->quiet) {
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
    }
    make_change(exchange);
    exchange->finished = run_on_leash(&leash, check_here, session);
    exchange->blocks = leash.blocks;
}

void perform_checker_task(struct session *session, uint64_t argument)
{
    struct checker_exchange *exchange = session->shared.scratch;
    exchange->finished = false;
    switch ((enum checker_task)argument) {
    case CHECKER_SURVEY:
        survey_scene(session, exchange);
        break;
    case CHECKER_REHEARSE:
        rehearse(session, exchange);
        break;
    case CHECKER_ASK:
        ask(session, exchange);
        break;
    }
}
