#include "replay/output.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/common.h"

static void keep(struct output *output, const char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++, output->total++) {
        char byte = bytes[i];
        if (byte == '\0')
            byte = '?';
        if (output->total < OUTPUT_KEPT)
            output->head[output->total] = byte;
        output->tail[output->total % OUTPUT_KEPT] = byte;
    }
}

void output_read(struct output *output)
{
    char bytes[64 * 1024];
    if (output->fd < 0)
        return;
    ssize_t count = read(output->fd, bytes, sizeof bytes);
    if (count < 0 && errno != EAGAIN && errno != EINTR)
        fatal_errno("cannot read the allocator's output");
    if (count > 0)
        keep(output, bytes, (size_t)count);
    if (count == 0) {
        close(output->fd);
        output->fd = -1;
    }
}

char *output_text(const struct output *output)
{
    if (output->total <= OUTPUT_KEPT)
        return output->total ? must_format("%.*s", (int)output->total, output->head) : NULL;

    uint64_t after_head = output->total - OUTPUT_KEPT;
    size_t kept = after_head < OUTPUT_KEPT ? (size_t)after_head : OUTPUT_KEPT;
    char tail[OUTPUT_KEPT + 1] = {0};
    for (size_t i = 0; i < kept; i++)
        tail[i] = output->tail[(output->total - kept + i) % OUTPUT_KEPT];

    if (kept == after_head)
        return must_format("%.*s%s", OUTPUT_KEPT, output->head, tail);
    return must_format("%.*s\n[%" PRIu64 " bytes left out]\n%s", OUTPUT_KEPT, output->head,
                       after_head - kept, tail);
}
