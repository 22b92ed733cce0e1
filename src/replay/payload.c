#include "replay/payload.h"

#include <string.h>

#include "base/random.h"

/* A prime, so that bytes copied from the wrong offset are not right by the luck of alignment. */
enum { PERIOD = 8191 };

/* Two periods, so that a whole one can be read from any phase. */
static unsigned char sequence[2 * PERIOD];

/* No byte is 0, so a stray zero, the commonest bad write, always shows. */
__attribute__((constructor)) static void make_sequence(void)
{
    struct random random = {PERIOD};
    for (size_t i = 0; i < PERIOD; i++)
        sequence[i] = sequence[PERIOD + i] = (unsigned char)(1 + random_below(&random, 255));
}

static size_t next_piece(size_t from, size_t to)
{
    return to - from < PERIOD ? to - from : PERIOD;
}

uint16_t payload_phase(uint32_t request)
{
    return (uint16_t)(scramble(request) % PERIOD);
}

void payload_fill(unsigned char *block, uint16_t phase, size_t from, size_t to)
{
    const unsigned char *source = sequence + (phase + from) % PERIOD;
    for (; from < to; from += PERIOD)
        memcpy(block + from, source, next_piece(from, to));
}

size_t payload_damage(const unsigned char *block, uint16_t phase, size_t size)
{
    const unsigned char *expected = sequence + phase;
    for (size_t offset = 0; offset < size; offset += PERIOD) {
        if (memcmp(block + offset, expected, next_piece(offset, size)) == 0)
            continue;
        while (block[offset] == *expected++)
            offset++;
        return offset;
    }
    return PAYLOAD_INTACT;
}
