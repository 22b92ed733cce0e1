/*
 * Keeps one core streaming through far more memory than any cache holds, until it is killed or
 * five minutes have passed.
 */
#include <string.h>
#include <unistd.h>

#include "util/util.h"

#define BYTES ((size_t)256 << 20)

int main(void)
{
    char *from = pages_map(BYTES), *to = pages_map(BYTES);
    alarm(300);
    for (unsigned char byte = 0;; byte++)
        memcpy(to, memset(from, byte, BYTES), BYTES);
}
