# On each push, runs the full test and shows its report on the run's page. This is feedback only:
# the course grades mm.c with its own copy of the driver, and speed varies on a shared machine.
name: mdriver -p
on: [push, workflow_dispatch]
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Install the tools
        run: sudo apt-get update && sudo apt-get install -y --no-install-recommends @PACKAGES@
      - name: Build and test
        run: (make -s && ./mdriver -p) 2>&1 | tee "$RUNNER_TEMP/report"
      - name: Show the report
        if: always()
        run: sed 's/^/    /' "$RUNNER_TEMP/report" >>"$GITHUB_STEP_SUMMARY"
