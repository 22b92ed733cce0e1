/*
 * Finds a measurement that was taken under another load than the rest of the class's.
 *
 * A load that lasts through all of one student's timing, such as another guest of the same host,
 * slows the C library more than it slows an allocator, and so moves their ratio. That one timing
 * cannot show it. The class does, since the C library did the same work for everybody.
 */
#include <math.h>
#include <stdlib.h>

#include "grader/grader.h"

/* Fewer do not show what is usual. */
enum { MIN_TIMED = 3 };

/* When the C library's time is multiplied by f, an allocator's is by about f to this power. */
#define ALLOCATORS_SHARE_OF_LOAD 0.65

#define MAX_SHIFT_POINTS 0.4

/* NAN unless the whole suite was timed. */
static double libc_speed_of(const struct candidate *candidate)
{
    const struct scores *scores = &candidate->scores;
    return candidate->was_run && scores->traces_passed == scores->traces_run
               ? scores->libc_harmonic_kops
               : NAN;
}

double usual_libc_speed(const struct class *class)
{
    double *speeds = NULL;
    size_t count = 0;
    for (size_t i = 0; i < class->count; i++) {
        for (size_t j = 0; j < class->records[i]->candidate_count; j++) {
            speeds = make_room(speeds, count, sizeof *speeds);
            speeds[count] = libc_speed_of(&class->records[i]->candidates[j]);
            count += !isnan(speeds[count]);
        }
    }
    double median = NAN;
    if (count >= MIN_TIMED) {
        sort_numbers(speeds, count);
        median = speeds[count / 2];
    }
    free(speeds);
    return median;
}

double distance_from_usual(const struct candidate *candidate, double usual)
{
    return fabs(log(libc_speed_of(candidate) / usual));
}

bool was_moved_by_load(const struct candidate *candidate, double usual, bool is_checkpoint)
{
    struct measurements measurements;
    double factor = libc_speed_of(candidate) / usual;
    if (isnan(factor) ||
        !parse_measurements(fields_get(&candidate->stored, "measurements"), &measurements))
        return false;
    for (size_t i = 0; i < measurements.trace_count; i++) {
        measurements.traces[i].libc_seconds *= factor;
        measurements.traces[i].seconds *= pow(factor, ALLOCATORS_SHARE_OF_LOAD);
    }
    struct scores expected = score_measurements(&measurements);
    measurements_free(&measurements);
    return fabs((is_checkpoint ? expected.checkpoint : expected.grade) - candidate->earned) >
           MAX_SHIFT_POINTS;
}
