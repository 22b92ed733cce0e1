/*
 * Runs the contract probes, each in a fresh worker.
 */
#ifndef ASSESS_CONTRACT_H
#define ASSESS_CONTRACT_H

#include "assess/run.h"
#include "score/result.h"

void probe_contract(struct run *run, struct result *result);

#endif
