/*
 * What mm.c gets if it calls the driver's side of memlib: nothing. The real functions are hidden
 * from it when the driver is linked, so a file that breaks this rule runs, and gains nothing.
 */
#include <stdlib.h>

#include "memlib.h"

void mem_init(void)
{
}

void mem_reset_brk(void)
{
}

void mem_deinit(void)
{
}

/* A seed from the clock would place blocks differently in each pass, and none could be verified. */
void srand(unsigned seed)
{
    (void)seed;
}

void srandom(unsigned seed) __attribute__((alias("srand")));

void srand48(long seedval)
{
    (void)seedval;
}
