#!/bin/sh
# Gradescope runs this for each submission. If the grader itself fails, there is no results.json,
# and Gradescope reports that instead of a score. Set AUTOGRADER to try it in another folder.
set -eu

cd "${AUTOGRADER:-/autograder}"
source/lab/src/grader/platforms/grade-one.sh gradescope submission >results/draft.json
mv results/draft.json results/results.json
