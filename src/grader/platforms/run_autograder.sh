#!/bin/sh
# Gradescope runs this for each submission. Set AUTOGRADER to try it in another folder.
set -eu

cd "${AUTOGRADER:-/autograder}"

# This stands unless the grader finishes. Its errors go to the output that only the staff see.
cat >results/results.json <<'END'
{"score": 0, "output_format": "text",
 "output": "THE GRADER FAILED. That is no fault of your file, and this 0 is not your grade. Tell the course staff, who can grade it again.",
 "tests": [{"name": "The grader failed: not graded", "status": "failed"}]}
END

source/lab/src/grader/platforms/grade-one.sh gradescope submission >results/draft.json || exit 0
mv results/draft.json results/results.json
