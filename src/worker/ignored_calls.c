/*
 * What mm.c gets if it calls the driver's side of memlib: nothing. The real functions are hidden
 * from it when the driver is linked, so a file that breaks this rule runs, and gains nothing.
 */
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
