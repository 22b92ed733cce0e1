#include "inspect/variables.h"

#include <errno.h>
#include <string.h>

#include "base/common.h"
#include "base/pages.h"
#include "replay/checked.h"

/* A program's thread-local variables lie next to the C library's, such as errno. */
enum { NEAR_ERRNO = 4096 };

bool is_own_variable(uintptr_t address, size_t size, uintptr_t stack_top)
{
    struct range thread = {(uintptr_t)&errno - NEAR_ERRNO, (uintptr_t)&errno + NEAR_ERRNO};
    return is_within(inspected_zeroed(), address, size) ||
           is_within(inspected_data(), address, size) ||
           is_local_variable(address, size, stack_top) || is_within(thread, address, size);
}

void restart_as_new(struct session *session)
{
    const struct range globals[] = {inspected_data(), inspected_zeroed()};
    static void *initial[COUNT_OF(globals)];

    for (size_t i = 0; i < COUNT_OF(globals); i++) {
        size_t size = globals[i].end - globals[i].start;
        if (initial[i])
            memcpy((void *)globals[i].start, initial[i], size);
        else if (size > 0)
            initial[i] = memcpy(pages_map(size), (const void *)globals[i].start, size);
    }
    session->constructed = false;
    check_restart(session);
}
