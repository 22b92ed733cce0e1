#include "view/view.h"

void split_heaps(struct run *run, struct result *result)
{
    (void)run, (void)result; /* not built yet */
}

void print_maps(struct run *run, const struct result *result, uint32_t line, FILE *out, bool colour)
{
    (void)run, (void)result, (void)line, (void)out, (void)colour; /* not built yet */
}

void write_page(struct run *run, const struct result *result, FILE *out)
{
    (void)run, (void)result, (void)out; /* not built yet */
}
