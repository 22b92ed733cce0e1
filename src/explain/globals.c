#include "explain/globals.h"

#include <string.h>

#include "base/common.h"
#include "base/pages.h"
#include "inspect/hooks.h"

static unsigned char *copy_of(const struct writers *range)
{
    unsigned char *copy = pages_map((size_t)range->bytes);
    return range->bytes ? memcpy(copy, (void *)range->start, (size_t)range->bytes) : copy;
}

static struct section section_new(struct range range)
{
    return (struct section){.writers = writers_new(range.start, range.end - range.start)};
}

struct globals globals_new(void)
{
    return (struct globals){{section_new(inspected_data()), section_new(inspected_zeroed())}};
}

struct section *find_section(struct globals *globals, uintptr_t address, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(globals->sections); i++) {
        const struct writers *range = &globals->sections[i].writers;
        if (size <= range->bytes && address - range->start <= range->bytes - size)
            return &globals->sections[i];
    }
    return NULL;
}

void keep_starting_values(struct globals *globals)
{
    for (size_t i = 0; i < COUNT_OF(globals->sections); i++)
        if (!globals->sections[i].at_start)
            globals->sections[i].at_start = copy_of(&globals->sections[i].writers);
}

static void add_stale(struct evidence *evidence, uintptr_t address)
{
    for (uint32_t i = 0; i < evidence->stale_count; i++)
        if (evidence->stale[i] / WRITTEN_WORD == address / WRITTEN_WORD)
            return;
    if (evidence->stale_count < MOST_STALE_WORDS)
        evidence->stale[evidence->stale_count++] = address;
}

static void compare(const struct section *section, const unsigned char *copy, uintptr_t address,
                    size_t size, struct evidence *evidence)
{
    for (uintptr_t byte = address; byte < address + size; byte++)
        if (*(unsigned char *)byte != copy[byte - section->writers.start])
            add_stale(evidence, byte);
}

void compare_globals(struct globals *globals, struct evidence *evidence)
{
    for (size_t i = 0; i < COUNT_OF(globals->sections); i++) {
        struct section *section = &globals->sections[i];
        const struct writers *range = &section->writers;
        if (section->after_init)
            compare(section, section->after_init, range->start, (size_t)range->bytes, evidence);
        else
            section->after_init = copy_of(range);
    }
}

void check_if_stale(const struct section *section, uintptr_t address, size_t size,
                    struct evidence *evidence)
{
    struct writer writer = last_writer(&section->writers, address);
    if (section->at_start && writer.kind == WRITER_NOTHING)
        compare(section, section->at_start, address, size, evidence);
}
