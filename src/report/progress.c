#include "report/progress.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

/* On a terminal the line is redrawn in place. In a log, each is a new line, so they are rare. */
#define QUIET_SECONDS 1.0
#define REDRAW_SECONDS 0.2
#define LOG_SECONDS 10.0

static struct {
    const char *activity;
    double activity_start;
    double due;
    bool on_terminal;
    bool drawn;
} line;

static void print_estimate(double elapsed, double done)
{
    if (elapsed < QUIET_SECONDS || done < 0.001)
        return;
    double left = elapsed * (1 - done) / done;
    if (left < 100)
        fprintf(stderr, ", about %.0f s left", ceil(left));
    else
        fprintf(stderr, ", about %.0f min left", left / 60);
}

void show_progress(const char *activity, double done)
{
    double now = seconds_of(now_ns());
    if (!line.activity) {
        line.on_terminal = isatty(STDERR_FILENO);
        line.due = now + (line.on_terminal ? QUIET_SECONDS : LOG_SECONDS / 2);
    }
    if (activity != line.activity) {
        line.activity = activity;
        line.activity_start = now;
    }
    if (now < line.due)
        return;

    clear_progress();
    fprintf(stderr, "%s: %.0f%%", activity, floor(100 * done));
    print_estimate(now - line.activity_start, done);
    if (!line.on_terminal)
        fputc('\n', stderr);
    line.drawn = line.on_terminal;
    line.due = now + (line.on_terminal ? REDRAW_SECONDS : LOG_SECONDS);
}

void clear_progress(void)
{
    if (line.drawn)
        fputs("\r\033[K", stderr);
    line.drawn = false;
}
