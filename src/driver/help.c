#include "driver/help.h"

#include <stdio.h>
#include <string.h>

#include "base/common.h"
#include "config.h"
#include "edition/edition.h"
#include "mm.h"

static const char usage[] =
    "Usage: mdriver [options] [TRACE...]\n"
    "Replays traces on the allocator that make built in, checks it, and scores it.\n"
    "\n"
    "What to run (the default suite, unless a trace is named)\n"
    "  -f FILE            this trace; may repeat\n"
    "  -c FILE            this trace once, for correctness only\n"
    "  -t DIR             every *.rep in DIR\n"
    "  -p                 the full test, as graded: rules, heap checker and grade\n"
    "  -A                 as -p, with the grade in Autolab's form as the last line\n"
    "\n"
    "Checks and limits\n"
    "  -d 0               alignment, bounds and overlap\n"
    "  -d 1               also every payload byte, and mm_checkheap now and then (default)\n"
    "  -d 2, -D           mm_checkheap and all payloads after every request\n"
    "  -s SECS            limit the whole run\n"
    "  --heap-limit SIZE  in bytes, or with K, M or G (default %dM)\n"
    "\n"
    "What to show\n"
    "  --map[=LINE]       draw the heap at its peak, or after that line of the trace\n"
    "  --html FILE        write a page with pictures of every heap\n"
    "  --cost             count work instead of timing it, and show the costliest lines\n"
    "  --latency          median, 99th percentile and worst time of each kind of request\n"
    "  --json             one JSON document, and nothing else\n"
    "  -l                 the C library's malloc too\n"
    "  -V                 more detail, such as where each heap's bytes went\n";

static const struct {
    const char *letters, *help;
} edition_options[] = {
    {"v:", "-v N               0: the score alone; 1: the table (default); 2: as -V"},
    {"vg", "-v                 the table (default)"},
    {"g", "-g                 add the lines correct:N and perfidx:N"},
    {"a", "-a                 accepted; the team is never checked"},
    {"C", "-C                 the checkpoint score"},
    {"T", "-T                 the table with tabs between its columns"},
};

static const char examples[] =
    "\n"
    "Examples\n"
    "  ./mdriver                        score the allocator\n"
    "  ./mdriver -D -c FILE             find the first request that damages the heap\n"
    "  ./mdriver --map=6 -c FILE        see the heap after line 6\n"
    "  gdb --args ./mdriver -c FILE     then: break mm_malloc\n"
    "\n"
    "Exit status: 0 every trace passed; 1 the allocator failed, or with -p broke a rule;\n"
    "2 bad usage, a bad trace or a fault of the driver.\n";

void print_help(void)
{
    printf(usage, LAB_HEAP_LIMIT_MIB);
    for (size_t i = 0; i < COUNT_OF(edition_options); i++)
        if (strstr(edition_of(MM_EDITION)->own_options, edition_options[i].letters))
            printf("  %s\n", edition_options[i].help);
    fputs(examples, stdout);
}
