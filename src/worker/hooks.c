/*
 * The functions that the instrumented build calls at each load, store, call and basic block.
 */
#include "worker/hooks.h"

#undef NDEBUG /* which would hide __assert_fail */
#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "memlib.h"

#define CALLER ((uintptr_t)__builtin_return_address(0))
#define SAME_AS(hook) __attribute__((alias(#hook)))

static struct observer watching;
static struct call_stack calls;

void observe(const struct observer *observer)
{
    watching = observer ? *observer : (struct observer){0};
}

struct call_stack *call_stack(void)
{
    return &calls;
}

static void load(const void *address, size_t size, uintptr_t pc)
{
    if (watching.load && size > 0)
        watching.load((uintptr_t)address, size, pc);
}

static void store(void *address, size_t size, uintptr_t pc)
{
    if (watching.store && size > 0)
        watching.store((uintptr_t)address, size, pc);
}

/* The compiler calls the functions from here to the bulk operations, by these names. */

#define DEFINE_HOOK(name, act, size)                                                               \
    void __tsan_##name##size(void *address)                                                        \
    {                                                                                              \
        act(address, size, CALLER);                                                                \
    }

#define DEFINE_HOOKS(size)                                                                         \
    DEFINE_HOOK(read, load, size)                                                                  \
    DEFINE_HOOK(write, store, size)                                                                \
    DEFINE_HOOK(unaligned_read, load, size)                                                        \
    DEFINE_HOOK(unaligned_write, store, size)

DEFINE_HOOKS(1)
DEFINE_HOOKS(2)
DEFINE_HOOKS(4)
DEFINE_HOOKS(8)
DEFINE_HOOKS(16)

void __tsan_read_range(void *address, size_t size)
{
    load(address, size, CALLER);
}

void __tsan_write_range(void *address, size_t size)
{
    store(address, size, CALLER);
}

/* A worker has one thread, so an atomic operation is a plain one, in any memory order. */

#define DEFINE_ATOMIC_UPDATE(bits, name, new_value)                                                \
    uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t *address, uint##bits##_t value)     \
    {                                                                                              \
        load(address, sizeof value, CALLER);                                                       \
        store(address, sizeof value, CALLER);                                                      \
        uint##bits##_t old = *address;                                                             \
        *address = (uint##bits##_t)(new_value);                                                    \
        return old;                                                                                \
    }

#define DEFINE_ATOMICS(bits)                                                                       \
    DEFINE_ATOMIC_UPDATE(bits, exchange, value)                                                    \
    DEFINE_ATOMIC_UPDATE(bits, fetch_add, old + value)                                             \
    DEFINE_ATOMIC_UPDATE(bits, fetch_sub, old - value)                                             \
    DEFINE_ATOMIC_UPDATE(bits, fetch_and, (old & value))                                           \
    DEFINE_ATOMIC_UPDATE(bits, fetch_or, old | value)                                              \
    DEFINE_ATOMIC_UPDATE(bits, fetch_xor, old ^ value)                                             \
    DEFINE_ATOMIC_UPDATE(bits, fetch_nand, ~(old & value))                                         \
    uint##bits##_t __tsan_atomic##bits##_load(const uint##bits##_t *address)                       \
    {                                                                                              \
        load(address, sizeof *address, CALLER);                                                    \
        return *address;                                                                           \
    }                                                                                              \
    void __tsan_atomic##bits##_store(uint##bits##_t *address, uint##bits##_t value)                \
    {                                                                                              \
        store(address, sizeof value, CALLER);                                                      \
        *address = value;                                                                          \
    }                                                                                              \
    uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                                     \
        uint##bits##_t *address, uint##bits##_t expected, uint##bits##_t value)                    \
    {                                                                                              \
        return (uint##bits##_t)exchange_if(address, sizeof value, expected, value, CALLER);        \
    }                                                                                              \
    int __tsan_atomic##bits##_compare_exchange_strong(                                             \
        uint##bits##_t *address, uint##bits##_t *expected, uint##bits##_t value)                   \
    {                                                                                              \
        uint##bits##_t wanted = *expected;                                                         \
        store(expected, sizeof value, CALLER);                                                     \
        *expected = (uint##bits##_t)exchange_if(address, sizeof value, wanted, value, CALLER);     \
        return *expected == wanted;                                                                \
    }                                                                                              \
    __typeof__(__tsan_atomic##bits##_compare_exchange_strong)                                      \
        __tsan_atomic##bits##_compare_exchange_weak SAME_AS(                                       \
            __tsan_atomic##bits##_compare_exchange_strong);

/* Returns the old value. Numbers are little-endian on every machine that we run on. */
static uint64_t exchange_if(void *address, size_t size, uint64_t expected, uint64_t value,
                            uintptr_t pc)
{
    uint64_t old = 0;
    load(address, size, pc);
    memcpy(&old, address, size);
    if (old == expected) {
        store(address, size, pc);
        memcpy(address, &value, size);
    }
    return old;
}

DEFINE_ATOMICS(8)
DEFINE_ATOMICS(16)
DEFINE_ATOMICS(32)
DEFINE_ATOMICS(64)

void __tsan_atomic_thread_fence(void)
{
}

void __tsan_atomic_signal_fence(void)
{
}

void __tsan_init(void)
{
}

void __tsan_func_entry(void *caller)
{
    if (calls.depth < CALLS_KEPT)
        calls.callers[calls.depth] = (uintptr_t)caller;
    calls.depth++;
    if (watching.call)
        watching.call(CALLER);
}

void __tsan_func_exit(void)
{
    calls.depth--;
}

void __sanitizer_cov_trace_pc(void)
{
    if (watching.basic_block)
        watching.basic_block(CALLER);
}

/* compile/link.c sends each call of these functions, NAME, to hook_NAME. */

static void bulk(void *to, const void *from, size_t size, uintptr_t pc)
{
    if (watching.bulk) {
        watching.bulk((uintptr_t)to, (uintptr_t)from, size, pc);
        return;
    }
    if (from)
        load(from, size, pc);
    store(to, size, pc);
}

static void *move(void *to, const void *from, size_t size, uintptr_t pc)
{
    if (!from)
        load(from, size, pc);
    bulk(to, from, size, pc);
    return memmove(to, from, size); /* NOLINT: a NULL must crash as it does in the plain build */
}

void *hook_memmove(void *to, const void *from, size_t size)
{
    return move(to, from, size, CALLER);
}

void *hook_memset(void *to, int byte, size_t size)
{
    bulk(to, NULL, size, CALLER);
    return memset(to, byte, size);
}

void hook_bzero(void *to, size_t size)
{
    bulk(to, NULL, size, CALLER);
    memset(to, 0, size);
}

static void enter_memlib(uintptr_t pc)
{
    if (watching.memlib_call)
        watching.memlib_call(pc);
}

#define DEFINE_QUERY(type, name)                                                                   \
    type hook_mem_##name(void)                                                                     \
    {                                                                                              \
        enter_memlib(CALLER);                                                                      \
        return mem_##name();                                                                       \
    }

DEFINE_QUERY(void *, heap_lo)
DEFINE_QUERY(void *, heap_hi)
DEFINE_QUERY(size_t, heapsize)
DEFINE_QUERY(size_t, pagesize)

void *hook_mem_memcpy(void *to, const void *from, size_t size)
{
    enter_memlib(CALLER);
    return move(to, from, size, CALLER);
}

void *hook_mem_memset(void *to, int byte, size_t size)
{
    enter_memlib(CALLER);
    bulk(to, NULL, size, CALLER);
    return memset(to, byte, size);
}

uint64_t hook_mem_read(const void *address, size_t size)
{
    uint64_t value = 0;
    enter_memlib(CALLER);
    size = size < sizeof value ? size : sizeof value;
    load(address, size, CALLER);
    memcpy(&value, address, size);
    return value;
}

void hook_mem_write(void *address, uint64_t value, size_t size)
{
    enter_memlib(CALLER);
    size = size < sizeof value ? size : sizeof value;
    store(address, size, CALLER);
    memcpy(address, &value, size);
}

void *hook_mem_sbrk(mem_increment_t increment)
{
    enter_memlib(CALLER);
    if (watching.grow)
        watching.grow(increment, CALLER);
    return mem_sbrk(increment);
}

static bool is_muted(uintptr_t pc)
{
    if (watching.print)
        watching.print(pc);
    return watching.print != NULL;
}

#define DEFINE_OUTPUT(type, name, parameters, arguments)                                           \
    type hook_##name parameters                                                                    \
    {                                                                                              \
        return is_muted(CALLER) ? 0 : name arguments;                                              \
    }

#define DEFINE_FORMATTED_OUTPUT(name, parameters, arguments)                                       \
    int hook_##name parameters                                                                     \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, format);                                                                    \
        int length = is_muted(CALLER) ? 0 : v##name arguments;                                     \
        va_end(rest);                                                                              \
        return length;                                                                             \
    }

/* clang-format off */
DEFINE_FORMATTED_OUTPUT(printf, (const char *format, ...), (format, rest))
DEFINE_FORMATTED_OUTPUT(fprintf, (FILE *out, const char *format, ...), (out, format, rest))
DEFINE_FORMATTED_OUTPUT(dprintf, (int fd, const char *format, ...), (fd, format, rest))
DEFINE_OUTPUT(int, vprintf, (const char *format, va_list rest), (format, rest))
DEFINE_OUTPUT(int, vfprintf, (FILE *out, const char *format, va_list rest), (out, format, rest))
DEFINE_OUTPUT(int, puts, (const char *text), (text))
DEFINE_OUTPUT(int, fputs, (const char *text, FILE *out), (text, out))
DEFINE_OUTPUT(int, putchar, (int byte), (byte))
DEFINE_OUTPUT(int, putc, (int byte, FILE *out), (byte, out))
DEFINE_OUTPUT(int, fputc, (int byte, FILE *out), (byte, out))
DEFINE_OUTPUT(size_t, fwrite, (const void *from, size_t size, size_t count, FILE *out),
              (from, size, count, out))
DEFINE_OUTPUT(ssize_t, write, (int fd, const void *from, size_t size), (fd, from, size))
/* clang-format on */

void hook_perror(const char *text)
{
    if (!is_muted(CALLER))
        perror(text);
}

static void quit(uintptr_t pc)
{
    if (watching.quit)
        watching.quit(pc);
}

void hook_exit(int status)
{
    quit(CALLER);
    exit(status);
}

void hook__exit(int status)
{
    quit(CALLER);
    _exit(status);
}

void hook_abort(void)
{
    quit(CALLER);
    abort();
}

void hook___assert_fail(const char *claim, const char *file, unsigned line, const char *function)
{
    quit(CALLER);
    __assert_fail(claim, file, line, function);
}

__typeof__(hook_memmove) hook_memcpy SAME_AS(hook_memmove), __tsan_memcpy SAME_AS(hook_memmove),
    __tsan_memmove SAME_AS(hook_memmove);

__typeof__(hook_memset) __tsan_memset SAME_AS(hook_memset);
