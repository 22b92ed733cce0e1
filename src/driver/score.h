/*
 * From measurements to points, by the policy in config.h.
 */
#ifndef DRIVER_SCORE_H
#define DRIVER_SCORE_H

#include "driver/result.h"

struct ramp {
    double floor, target;
};

struct scale {
    int bits, alignment;
    double gate; /* the utilization below which speed earns nothing */
    struct ramp utilization, speed, cost_speed;
};

/* The row of config.h's table for this build. */
const struct scale *current_scale(void);

/* The index's part of the grade: in an edition with no checker, that has its points too. */
double points_for_index(void);

/* The multiple of libc's that the grade rests on: counted or timed, as the course has it. */
double scored_speed(const struct scores *scores);

/* Whether a trace counts towards WEIGHT_UTILIZATION or WEIGHT_SPEED in this run. */
bool counts_towards(const struct result *result, const struct trace_result *trace,
                    enum weight score);

/* Fills in each trace's utilization, and `scores`. */
void score(struct result *result);

#endif
