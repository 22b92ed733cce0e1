/*
 * Builds a seccomp filter from rules, of which the first that matches a system call decides.
 */
#ifndef UTIL_SECCOMP_H
#define UTIL_SECCOMP_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct filter {
    struct sock_filter code[1024];
    unsigned short length;
};

/* The low half of an argument, on these little-endian machines, and the value it must have. */
struct condition {
    int argument;
    uint32_t value;
    uint32_t ignored; /* bits that do not count */
};

/* Another architecture's calls have other numbers, so they are refused outright. */
void filter_start(struct filter *filter);

void filter_add(struct filter *filter, const uint32_t *calls, size_t count, uint32_t verdict);

/* Matches only if every condition holds. */
void filter_add_if(struct filter *filter, uint32_t call, const struct condition *conditions,
                   size_t count, uint32_t verdict);

/* Binds this thread, and all that it starts, for good. False, with errno, on failure. */
bool filter_install(struct filter *filter, uint32_t default_verdict);

#endif
