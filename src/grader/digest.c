/*
 * SHA-256, as FIPS 180-4 defines it.
 */
#include "grader/digest.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "util/util.h"

enum { ROUNDS = 64, BLOCK_BYTES = 64 };

static uint32_t round_constants[ROUNDS];

static unsigned next_prime(unsigned after)
{
    for (unsigned divisor = 2; divisor * divisor <= after + 1; divisor++)
        if ((after + 1) % divisor == 0)
            return next_prime(after + 1);
    return after + 1;
}

static uint32_t fraction_bits(double root)
{
    return (uint32_t)ldexp(root - floor(root), 32);
}

/* The standard's constants are the fractional parts of the roots of the first primes. */
struct digest digest_start(void)
{
    static struct digest digest;
    for (unsigned i = 0, prime = 2; !round_constants[ROUNDS - 1]; i++, prime = next_prime(prime)) {
        round_constants[i] = fraction_bits(cbrt(prime));
        if (i < COUNT_OF(digest.state))
            digest.state[i] = fraction_bits(sqrt(prime));
    }
    return digest;
}

static uint32_t rotate(uint32_t word, int bits)
{
    return word >> bits | word << (32 - bits);
}

static void schedule(const unsigned char *block, uint32_t words[ROUNDS])
{
    for (int i = 0; i < 16; i++, block += 4)
        words[i] = (uint32_t)block[0] << 24 | block[1] << 16 | block[2] << 8 | block[3];
    for (int i = 16; i < ROUNDS; i++) {
        uint32_t far = words[i - 15], near = words[i - 2];
        words[i] = words[i - 16] + (rotate(far, 7) ^ rotate(far, 18) ^ far >> 3) + words[i - 7] +
                   (rotate(near, 17) ^ rotate(near, 19) ^ near >> 10);
    }
}

static void compress(struct digest *digest)
{
    uint32_t words[ROUNDS], *state = digest->state;
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
    uint32_t e = state[4], f = state[5], g = state[6], h = state[7];

    schedule(digest->block, words);
    for (int i = 0; i < ROUNDS; i++) {
        uint32_t first = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + ((e & f) ^ (~e & g)) +
                         round_constants[i] + words[i];
        uint32_t second =
            (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
        h = g, g = f, f = e, e = d + first;
        d = c, c = b, b = a, a = first + second;
    }
    uint32_t mixed[] = {a, b, c, d, e, f, g, h};
    for (size_t i = 0; i < COUNT_OF(mixed); i++)
        state[i] += mixed[i];
}

void digest_add(struct digest *digest, const void *bytes, size_t length)
{
    for (const char *next = bytes; length > 0;) {
        size_t used = digest->length % BLOCK_BYTES;
        size_t taken = length < BLOCK_BYTES - used ? length : BLOCK_BYTES - used;
        memcpy(digest->block + used, next, taken);
        digest->length += taken;
        next += taken;
        length -= taken;
        if (used + taken == BLOCK_BYTES)
            compress(digest);
    }
}

void digest_add_text(struct digest *digest, const char *text)
{
    digest_add(digest, text, strlen(text) + 1);
}

static void finish(struct digest *digest)
{
    uint64_t bits = digest->length * 8;
    digest_add(digest, "\x80", 1);
    while (digest->length % BLOCK_BYTES != BLOCK_BYTES - sizeof bits)
        digest_add(digest, "", 1);
    for (int shift = 56; shift >= 0; shift -= 8)
        digest_add(digest, &(unsigned char){(unsigned char)(bits >> shift)}, 1);
}

struct digest_text digest_text(struct digest digest)
{
    struct digest_text hex;
    finish(&digest);
    for (size_t i = 0; i < COUNT_OF(digest.state); i++)
        snprintf(hex.text + 8 * i, sizeof hex.text - 8 * i, "%08" PRIx32, digest.state[i]);
    return hex;
}

uint64_t digest_number(struct digest digest)
{
    finish(&digest);
    return (uint64_t)digest.state[0] << 32 | digest.state[1];
}

struct digest_text digest_of(const void *bytes, size_t length)
{
    struct digest digest = digest_start();
    digest_add(&digest, bytes, length);
    return digest_text(digest);
}
