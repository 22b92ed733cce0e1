/*
 * Starts and stops a worker: its shared memory, its process and its descriptors.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/common.h"
#include "replay/launch.h"
#include "replay/worker.h"

/* Sealed, so that the worker can neither grow it nor shrink it under us. */
static int share_trace(struct worker *worker, const struct trace *trace)
{
    int fd = memfd_create("mailbox", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || ftruncate(fd, (off_t)shared_size(&worker->job)) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK) != 0)
        fatal_errno("cannot share memory with a worker");

    worker->shared = shared_map(fd, &worker->job);
    worker->shared.box->job = worker->job;
    worker->shared.box->progress.request = NO_BLOCK;
    for (uint32_t i = 0; i < trace->count; i++) {
        const struct request *request = &trace->requests[i];
        worker->shared.steps[i] = (struct step){
            .size = (uint32_t)request->size,
            .origin = request->origin == NO_BLOCK ? trace->count : request->origin,
            .kind = request->kind,
        };
    }
    return fd;
}

static void spawn(struct worker *worker, int mailbox)
{
    int channel[2], output[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) != 0 ||
        pipe2(output, O_CLOEXEC) != 0 || fcntl(output[0], F_SETFL, O_NONBLOCK) != 0)
        fatal_errno("cannot start a worker");
    worker->pid =
        launch_worker(worker->supervisor, worker->trusted ? worker->code : NULL, &worker->job,
                      (struct worker_files){channel[1], mailbox, output[1]});
    if (worker->pid < 0)
        fatal_errno("cannot start a worker");

    close(channel[1]);
    close(output[1]);
    worker->channel = channel[0];
    worker->output.fd = output[0];
    if ((errno = clock_getcpuclockid(worker->pid, &worker->cpu_clock)) != 0)
        fatal_errno("cannot watch a worker's CPU time");

    /*
     * A forked worker has run none of the submission's code when it first answers. A program of
     * its own can be kept from starting by what was linked into it: its caller finds out by whom.
     */
    bool is_forked = worker->trusted || !worker->supervisor->program;
    worker->busy = true;
    if (!worker_finish(worker) && worker->fault.kind != FAULT_TIMEOUT && is_forked) {
        const char *reason = output_text(&worker->output);
        fatal("a worker did not start: %s", reason ? reason : "it gave no reason");
    }
}

struct worker *worker_start_trusted(struct supervisor *supervisor, const struct worker_code *code,
                                    const struct trace *trace, struct job job)
{
    struct worker *worker = must_calloc(1, sizeof *worker);
    job.count = trace->count;
    job.peak_request = trace->peak_request;
    job.heap_limit = supervisor->heap_limit;
    worker->supervisor = supervisor;
    worker->code = code ? code : supervisor->code;
    worker->trusted = code != NULL;
    worker->job = job;
    worker->output.fd = -1;

    int mailbox = share_trace(worker, trace);
    if (supervisor->in_process && !code) {
        worker->session = must_calloc(1, sizeof *worker->session);
        session_open(worker->session, mailbox, worker->code);
    } else {
        spawn(worker, mailbox);
    }
    close(mailbox);
    return worker;
}

struct worker *worker_start(struct supervisor *supervisor, const struct trace *trace,
                            struct job job)
{
    return worker_start_trusted(supervisor, NULL, trace, job);
}

void worker_stop(struct worker *worker)
{
    if (worker->pid)
        worker_kill(worker);
    if (worker->session)
        session_close(worker->session);
    else
        close(worker->channel);
    if (worker->output.fd >= 0)
        close(worker->output.fd);
    worker->supervisor->cpu_used_ns += worker->cpu_ns;
    shared_unmap(&worker->shared);
    free(worker->session);
    free(worker);
}
