#!/bin/sh
# Gradescope runs this once, as root, when it builds the image.
set -eu

lab=$(cd "$(dirname "$0")" && pwd)/lab

# Asking the grader for its help builds it. An image that has a toolchain is left as it is.
"$lab/grade.sh" -h >/dev/null 2>&1 || {
    export DEBIAN_FRONTEND=noninteractive
    apt-get update
    apt-get install -y --no-install-recommends @PACKAGES@
    "$lab/grade.sh" -h >/dev/null
}
