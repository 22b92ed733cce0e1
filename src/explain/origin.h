/*
 * Finds where a bad value came from. The hooks show accesses and not arithmetic, so a load counts
 * as the origin of an address when its value leads there: as a pointer, a size or an offset.
 * Each function looks only at the last call of the allocator.
 */
#ifndef EXPLAIN_ORIGIN_H
#define EXPLAIN_ORIGIN_H

#include <stdbool.h>

#include "explain/evidence.h"

/* As recent_access, but NULL once it is of an earlier call than the driver's last. */
const struct access *in_last_call(const struct evidence *evidence, uint32_t age);

/* A global that no request has changed, such as the heap's base. */
bool is_setting(const struct access *load);

bool is_word_load(const struct access *access);

/* For an address that is known: the program lies well below the heap. */
bool is_global(uintptr_t address);

/* The latest load that leads to `address`, or NULL. It is before `use`, if that is given. */
const struct access *origin_of_address(const struct evidence *evidence, uintptr_t address,
                                       const struct access *use);

/* Another word just read with the same value as `origin`, so as likely to be the one; or NULL. */
const struct access *twin_of(const struct evidence *evidence, const struct access *origin);

/* The latest load of a header that gives the size of that copy or fill, or NULL. */
const struct access *origin_of_size(const struct evidence *evidence, const struct access *bulk);

/* The first load of a word that the program's own data had filled, or NULL. */
const struct access *first_payload_load(const struct evidence *evidence);

/* The age of the last store to `address` in the last call, from `age` back; or ACCESSES_KEPT. */
uint32_t find_store(const struct evidence *evidence, uintptr_t address, uint32_t age);

/* The load of that very value from elsewhere, before the last store to its word; or NULL. */
const struct access *origin_of_copy(const struct evidence *evidence, const struct access *load);

#endif
