#!/usr/bin/env python3
"""How well --cost ranks allocators and traces, against the clock. Use `make bench-cost`.

cost.py [--fit] MMTRACE [VARIABLE=VALUE...]

With --fit, prints weights for src/worker/cost.h instead. They come from other allocators and other
traces than the ones that are ranked.
"""
import json
import math
import operator
import os
import statistics
import subprocess
import sys
import tempfile
from collections import namedtuple
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

FITTED_ALLOCATORS = [
    ("allocators/mm-naive.c", ""),
    ("allocators/mm-implicit.c", "next"),
    ("allocators/mm-explicit.c", "first"),
    ("allocators/mm-explicit.c", "best"),
    ("allocators/mm-segregated.c", "best"),
]
HELD_OUT_ALLOCATORS = [
    ("mm.c", ""),
    ("allocators/mm-implicit.c", "first"),
    ("allocators/mm-implicit.c", "best"),
    ("allocators/mm-explicit.c", "next"),
    ("allocators/mm-explicit.c", "address"),
    ("allocators/mm-segregated.c", "first"),
    ("allocators/mm-segregated.c", "address"),
]

FITTED_TRACES = "awk cc1 git make python sed synth-alternate synth-coalesce synth-drift synth-grow \
    synth-mix synth-nodes synth-queue synth-uniform synth-vectors".split()
HELD_OUT_TRACES = "bash dash ld perl sqlite".split()
HELD_OUT_RECIPES = [
    "churn --count 30000 --lifetime 100 --sizes 8-64",
    "churn --count 40000 --lifetime 3000 --sizes power:16-8K",
    "churn --count 3000 --lifetime 300 --sizes 100-2000",
    "phases --count 30000 --lifetime 1500 --sizes 8-500",
    "queue --count 50000 --lifetime 2000 --sizes 32,48,200",
    "misfit --count 8000 --lifetime 1000",
    "coalesce --count 10000 --lifetime 32 --sizes 20-200",
    "vectors --count 20000 --lifetime 100 --sizes power:20-30K",
    "grow --count 4000 --sizes 100-400",
]

RUNS = 3  # other load can only add time, so the quickest run counts
CYCLES_PER_NS = 4  # sets the unit of cost, and nothing else
QUICK_NS = 50  # a request of an allocator that searches no long list

# These go so closely with other counts that a fit could leave them free of charge.
MIN_WEIGHTS = {"request": 2, "blocks": 0.2, "loads": 0.2, "stores": 0.2}

Point = namedtuple("Point", "allocator trace ns libc_ns cost libc_cost work")


def measure(allocator, traces, settings):
    file, policy = allocator
    make = ["make", "-s", "-f", "lab/Makefile", "CACHE=lab/build", "mdriver"]
    subprocess.run([*make, f"MM=lab/{file}", f"FIT={policy}", *settings], check=True)
    command = ["./mdriver", "--json", "--cost", "--heap-limit", "1G", *traces]
    runs = [json.loads(subprocess.check_output(command))["traces"] for _ in range(RUNS)]
    for results in zip(*runs):
        first = results[0]
        if any(result["cost"] != first["cost"] for result in results):
            sys.exit(f"the cost of {first['name']} under {file} changed from run to run")
        yield Point(allocator, first["name"],
                    1e6 / max(result["kops"] for result in results),
                    1e6 / max(result["libc_kops"] for result in results),
                    first["cost"], first["cost"] * first["cost_speed"], first["work"])


def measure_all(allocators, traces, settings):
    return [point for allocator in allocators for point in measure(allocator, traces, settings)]


def suite_traces(names):
    return [f"lab/traces/{name}.rep" for name in names]


def held_out_traces(mmtrace):
    paths = [f"held-out-{number}.rep" for number in range(len(HELD_OUT_RECIPES))]
    for path, recipe in zip(paths, HELD_OUT_RECIPES):
        subprocess.run([mmtrace, "gen", *recipe.split(), "--seed", "77", "-o", path], check=True)
    return paths + suite_traces(HELD_OUT_TRACES)


def fit(points):
    """Weights with the least squared error in the logarithm of time, by a shrinking search."""
    rows = [([1, *point.work.values()], point.ns * CYCLES_PER_NS) for point in points]

    def error(weights):
        return sum(math.log(sum(map(operator.mul, weights, work)) / cycles) ** 2
                   for work, cycles in rows)

    names = ["request", *points[0].work]
    floors = [MIN_WEIGHTS.get(name, 0) for name in names]
    weights = [1.0] * len(names)
    for step in (1 + 0.99 ** sweep for sweep in range(600)):
        for i, floor in enumerate(floors):
            tries = ([*weights[:i], max(floor, weights[i] * factor), *weights[i + 1:]]
                     for factor in (1, step, 1 / step))
            weights = min(tries, key=error)
    return dict(zip(names, weights))


def ranks(values):
    ordered = sorted(values)
    return [ordered.index(value) + ordered.count(value) / 2 for value in values]


def report(what, pairs):
    costs, times = zip(*pairs)
    ratios = [math.log(cost / time) for cost, time in pairs]
    middle = statistics.median(ratios)
    error = math.exp(statistics.median(abs(ratio - middle) for ratio in ratios)) - 1
    correlation = statistics.correlation(ranks(costs), ranks(times))
    print(f"| {what:40} | {len(pairs):6} | {correlation:16.3f} | {error:12.0%} |")


def mean_speeds(points):
    """Counted, and measured."""
    return (statistics.geometric_mean(point.libc_cost / point.cost for point in points),
            statistics.geometric_mean(point.libc_ns / point.ns for point in points))


def rank(points):
    groups = [[point for point in points if point.allocator == allocator]
              for allocator in HELD_OUT_ALLOCATORS]
    print(f"| {'Held out':40} | Points | Rank correlation | Median error |")
    print(f"|{'-' * 42}|-------:|-----------------:|-------------:|")
    report("Every allocator on every trace", [(point.cost, point.ns) for point in points])
    report(f"Those under {QUICK_NS} ns a request",
           [(point.cost, point.ns) for point in points if point.ns < QUICK_NS])
    report("Allocators, by mean speed", [mean_speeds(group) for group in groups])
    report("The model of the C library, by trace",
           [(point.libc_cost, point.libc_ns) for point in groups[0]])


def main(arguments):
    fitting = arguments[0] == "--fit"
    mmtrace, *settings = arguments[fitting:]
    for name in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL"):
        os.environ.pop(name, None)

    # Builds in a folder of its own, so that the user's ./mdriver stays as it is.
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.symlink(ROOT, "lab")
        if fitting:
            points = measure_all(FITTED_ALLOCATORS, suite_traces(FITTED_TRACES), settings)
            for name, weight in fit(points).items():
                print(f"{name:16} {1000 * weight:8.0f}")
        else:
            rank(measure_all(HELD_OUT_ALLOCATORS, held_out_traces(mmtrace), settings))


if __name__ == "__main__":
    main(sys.argv[1:])
