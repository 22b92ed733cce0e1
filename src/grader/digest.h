/*
 * SHA-256, as FIPS 180-4 defines it. It tells whether anything has changed since a grade was
 * given, and derives the hidden traces from the seed in a way that cannot be run backwards.
 */
#ifndef GRADER_DIGEST_H
#define GRADER_DIGEST_H

#include <stddef.h>
#include <stdint.h>

struct digest {
    uint32_t state[8];
    unsigned char block[64];
    uint64_t length;
};

struct digest_text {
    char text[65];
};

struct digest digest_start(void);
void digest_add(struct digest *digest, const void *bytes, size_t length);

/* With its end, so that "ab" then "c" differs from "a" then "bc". */
void digest_add_text(struct digest *digest, const char *text);

/* In hex; and the first 64 bits of that, as a number. */
struct digest_text digest_text(struct digest digest);
uint64_t digest_number(struct digest digest);

/* All of that in one step, as sha256sum prints it. */
struct digest_text digest_of(const void *bytes, size_t length);

#endif
