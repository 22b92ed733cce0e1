/*
 * Knows which memory is the allocator's own, and saves and restores its globals.
 */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"
#include "worker/hooks.h"
#include "worker/worker.h"

bool is_own_variable(uintptr_t address, size_t size, uintptr_t stack_top)
{
    struct range error_number = {(uintptr_t)&errno, (uintptr_t)(&errno + 1)};
    return is_within(instrumented_zeroed(), address, size) ||
           is_within(instrumented_data(), address, size) ||
           is_local_variable(address, size, stack_top) || is_within(error_number, address, size);
}

/* The C library's random numbers count as globals, so it is given a place for them that we know. */
static struct {
    uint32_t table[32];
    unsigned short seed48[3];
    char *in_use; /* that table, unless the allocator has given initstate one of its own */
} random_state;

void adopt_random_state(void)
{
    initstate(1, (char *)random_state.table, sizeof random_state.table);
}

static size_t length_of(struct range range)
{
    return range.end - range.start;
}

size_t globals_size(void)
{
    return length_of(instrumented_data()) + length_of(instrumented_zeroed()) + sizeof random_state;
}

/* setstate writes the position into the table that it leaves, and reads it from the new one. */
void save_globals(void *to)
{
    struct range data = instrumented_data(), zeroed = instrumented_zeroed();
    random_state.in_use = setstate((char *)random_state.table);
    setstate(random_state.in_use);
    memcpy(random_state.seed48, seed48(random_state.seed48), sizeof random_state.seed48);
    seed48(random_state.seed48);

    to = mempcpy(to, &random_state, sizeof random_state);
    if (data.start)
        to = mempcpy(to, (const void *)data.start, length_of(data));
    if (zeroed.start)
        memcpy(to, (const void *)zeroed.start, length_of(zeroed));
}

void load_globals(const void *from)
{
    struct range data = instrumented_data(), zeroed = instrumented_zeroed();
    const char *bytes = from;
    uint32_t spare_table[2] = {0};

    setstate((char *)spare_table);
    memcpy(&random_state, bytes, sizeof random_state);
    seed48(random_state.seed48);

    bytes += sizeof random_state;
    if (data.start)
        memcpy((void *)data.start, bytes, length_of(data));
    if (zeroed.start)
        memcpy((void *)zeroed.start, bytes + length_of(data), length_of(zeroed));
    setstate(random_state.in_use);
}

void reset_globals(struct session *session)
{
    static void *initial;
    if (initial)
        load_globals(initial);
    else
        save_globals(initial = pages_map(globals_size()));
    session->constructed = false;
}

void restart_as_new(struct session *session)
{
    reset_globals(session);
    check_restart(session);
}
