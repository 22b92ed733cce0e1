/*
 * Schedules the timed passes: which trace is timed next, and when the figures have settled.
 */
#include <sched.h>
#include <stdlib.h>

#include "config.h"
#include "driver/driver.h"
#include "driver/score.h"
#include "driver/timing.h"
#include "util/util.h"

/*
 * The number of samples is fixed for a trace, because the processor goes on learning its branches,
 * and a number that depended on the noise would shift the result. More certainty comes from more
 * timing runs. The C library's heap keeps growing for a pass or two, so it gets a start.
 */
struct plan {
    unsigned libc_warm_ups, samples;
};

/*
 * A small trace weighs as much in the mean as a large one, and is both noisier and cheaper. A speed
 * that is only shown is not worth a wait, but a very short trace's first sample is always cold.
 */
static struct plan plan_for(const struct trace *trace, bool is_scored)
{
    enum { SMALL_TRACE = 25000 };
    if (!is_scored && !is_too_short_to_time(trace))
        return (struct plan){2, 1};
    return trace->count < SMALL_TRACE ? (struct plan){2, 3} : (struct plan){1, 2};
}

/* The traces share this much CPU time in a round. */
#define ROUND_SECONDS 0.8

struct effort {
    double settled;     /* the uncertainty of the mean speed at which to stop */
    double noisy;       /* and above which the report says that it did not settle */
    double cpu_seconds; /* no further round starts that would end after this, settled or not */
};

/* A student is waiting, and 3% of speed is worth about half a point. */
static const struct effort usual_effort = {0.03, 0.05, 0.2};

/* A machine drifts from second to second, which no one round shows, so this never stops early. */
static const struct effort graded_effort = {-1, 0.015, LAB_TIMING_SECONDS};

/*
 * A class is waiting for the grader, so it stops as soon as the index is known to lie in a range
 * this wide. By default that is half a point of the grade.
 */
#define SETTLED_POINTS 0.75

struct timing_record {
    struct trace_result *result;
    bool is_scored; /* for its speed */
    struct timings timings;
    int64_t timing_run_ns; /* the CPU time that the last one took */
};

struct schedule {
    struct run *run;
    struct result *result;
    const struct effort *effort;
    struct timing_record *records;
    size_t count;
    bool by_cpu_time;
    int64_t start_cpu_ns;
};

static int64_t spent_ns(const struct schedule *schedule)
{
    return schedule->run->supervisor.cpu_used_ns - schedule->start_cpu_ns;
}

static int64_t budget_left_ns(const struct schedule *schedule)
{
    return ns_of(LAB_TIMING_SECONDS) - spent_ns(schedule);
}

/*
 * One stall of the machine's can use up a trace's share, and would leave it with one poor sample.
 * So only an allocator that has been slow every time, the checked pass included, is held to its
 * share.
 */
static bool is_slow(const struct trace_result *result, struct quickest allocator, int64_t share_ns)
{
    enum { PASSES_PER_SHARE = 10 };
    return fmin(allocator.best, (double)result->checked_ns) * PASSES_PER_SHARE > (double)share_ns;
}

/* The allocator gets at least one sample. A slow one gets no more than fit in `share_ns`. */
static void take_samples(struct timing_run *timing_run, struct plan plan, int64_t share_ns,
                         struct quickest *allocator, struct quickest *libc)
{
    const struct supervisor *account = &timing_run->run->supervisor;
    int64_t before = account->cpu_used_ns;
    bool going = true;

    for (unsigned i = 0; i < plan.libc_warm_ups; i++)
        sample_libc(timing_run);
    for (unsigned i = 1; i <= plan.samples && counts_as_passed(timing_run->result); i++) {
        double ns;
        add_sample(libc, sample_libc(timing_run));
        if (going && (going = sample_allocator(timing_run, &ns)))
            add_sample(allocator, ns);
        int64_t used = account->cpu_used_ns - before + worker_cpu_ns(timing_run->allocator);
        going = going && (used / i * (i + 1) < share_ns ||
                          !is_slow(timing_run->result, *allocator, share_ns));
    }
}

/*
 * Grading's limit leaves untimed only a trace that is very slow, so its checked pass is a fair
 * stand-in. The limit of -s can fall anywhere, and a made-up speed would be a wrong score.
 */
static void use_checked_time(const struct run *run, struct trace_result *result,
                             struct quickest *allocator)
{
    if (run->supervisor.limits.deadline_ns && now_ns() >= run->supervisor.limits.deadline_ns)
        record_failure(run, result, fault_of_kind(FAULT_TIMEOUT), 0);
    else
        add_sample(allocator, (double)result->checked_ns);
}

static void time_once(const struct schedule *schedule, struct timing_record *record,
                      int64_t share_ns)
{
    struct trace_result *result = record->result;
    int64_t before = spent_ns(schedule);
    struct timing_run timing_run = timing_run_open(schedule->run, result, schedule->by_cpu_time);
    struct timings *timings = &record->timings;
    struct quickest allocator = NO_SAMPLES, libc = NO_SAMPLES;

    take_samples(&timing_run, plan_for(result->trace, record->is_scored), share_ns, &allocator,
                 &libc);
    bool timed_out = timing_run.allocator->fault.kind == FAULT_TIMEOUT;
    result->speed.passes += timing_run.passes;
    timing_run_close(&timing_run);
    record->timing_run_ns = spent_ns(schedule) - before;
    if (timed_out && timings->count > 0)
        return;
    if (timed_out)
        use_checked_time(schedule->run, result, &allocator);
    if (!counts_as_passed(result))
        return;
    timings->allocator[timings->count] = allocator;
    timings->libc[timings->count++] = libc;
    estimate_speed(timings, &result->speed);
}

static void first_round(const struct schedule *schedule)
{
    for (size_t i = 0; i < schedule->count; i++) {
        int64_t share_ns = ns_of(ROUND_SECONDS) / (int64_t)schedule->count;
        report_progress(schedule->run, "timing", (double)i / (double)schedule->count);
        time_once(schedule, &schedule->records[i], share_ns);
    }
}

static bool deserves_another(const struct schedule *schedule, const struct timing_record *record)
{
    const struct trace_result *result = record->result;
    bool was_cut =
        result->speed.passes < plan_for(result->trace, true).samples * record->timings.count;
    return record->is_scored && counts_as_passed(result) && !was_cut &&
           record->timing_run_ns < budget_left_ns(schedule) &&
           record->timing_run_ns < run_time_left_ns(schedule->run);
}

static void later_round(const struct schedule *schedule)
{
    for (size_t i = 0; i < schedule->count; i++) {
        report_progress(schedule->run, "timing again", (double)i / (double)schedule->count);
        struct timing_record *record = &schedule->records[i];
        if (deserves_another(schedule, record))
            time_once(schedule, record, ns_of(LAB_TIMING_SECONDS));
    }
}

static struct scores score_if_slower(const struct result *result, double factor)
{
    struct measurements measurements = measurements_of(result);
    for (size_t i = 0; i < measurements.trace_count; i++)
        measurements.traces[i].seconds *= factor;
    struct scores scores = score_measurements(&measurements);
    measurements_free(&measurements);
    return scores;
}

/* Over two standard errors each way. A speed that is well past its target settles at once. */
static bool has_settled_grade(const struct schedule *schedule)
{
    const struct result *result = schedule->result;
    if (!schedule->run->supervisor.program)
        return false;
    double factor = exp(2 * result->scores.speed_uncertainty);
    struct scores low = score_if_slower(result, factor), high = score_if_slower(result, 1 / factor);
    return !isnan(factor) && high.index - low.index <= SETTLED_POINTS &&
           high.checkpoint - low.checkpoint <= SETTLED_POINTS;
}

static bool is_enough(const struct schedule *schedule, unsigned rounds)
{
    const struct effort *effort = schedule->effort;
    const struct scores *scores = &schedule->result->scores;
    score(schedule->result);

    /* Once a trace has failed, speed earns nothing, and certainty about it is not worth a wait. */
    if (scores->traces_passed < scores->traces_run)
        return true;
    if (rounds == MAX_TIMING_RUNS || run_time_left_ns(schedule->run) <= 0)
        return true;
    if (has_settled_grade(schedule))
        return true;
    int64_t after_another_ns = spent_ns(schedule) / rounds * (rounds + 1);
    return scores->speed_uncertainty <= effort->settled ||
           after_another_ns > ns_of(effort->cpu_seconds);
}

static int by_checked_time(const void *a, const void *b)
{
    int64_t first = ((const struct timing_record *)a)->result->checked_ns;
    int64_t second = ((const struct timing_record *)b)->result->checked_ns;
    return (first > second) - (first < second);
}

/* Both sides of a ratio then share one core's caches and clock speed. False if not allowed. */
static bool stay_on_this_core(cpu_set_t *before)
{
    cpu_set_t one;
    int core = sched_getcpu();
    if (core < 0 || sched_getaffinity(0, sizeof *before, before) != 0)
        return false;
    CPU_ZERO(&one);
    CPU_SET(core, &one);
    return sched_setaffinity(0, sizeof one, &one) == 0;
}

void time_traces(struct run *run, struct result *result)
{
    cpu_set_t all_cores;
    bool on_one_core = stay_on_this_core(&all_cores);
    struct schedule schedule = {
        .run = run,
        .result = result,
        .effort = run->settings.graded ? &graded_effort : &usual_effort,
        .records = must_calloc(result->trace_count, sizeof *schedule.records),
        .by_cpu_time = on_one_core && has_fine_cpu_clock(),
        .start_cpu_ns = run->supervisor.cpu_used_ns,
    };
    result->libc = libc_name();
    result->emulated = is_emulated();
    for (struct trace_result *t = result->traces; t < result->traces + result->trace_count; t++)
        if (counts_as_passed(t) && t->trace->count > 0)
            schedule.records[schedule.count++] =
                (struct timing_record){t, .is_scored = counts_towards(result, t, WEIGHT_SPEED)};
    /* Quick traces go first, so that if time runs out, it is on the slow ones. */
    qsort(schedule.records, schedule.count, sizeof *schedule.records, by_checked_time);

    first_round(&schedule);
    for (unsigned rounds = 1; !is_enough(&schedule, rounds); rounds++)
        later_round(&schedule);
    result->unsettled =
        result->scores.speed_uncertainty > schedule.effort->noisy && !has_settled_grade(&schedule);

    free(schedule.records);
    if (on_one_core && sched_setaffinity(0, sizeof all_cores, &all_cores) != 0)
        fatal_errno("cannot use every core again");
}
