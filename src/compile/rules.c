/*
 * The rules on static data and on what a submission may call. They are checked on the build that
 * is scored, from which the linker has dropped whatever nothing calls.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "compile/compile.h"
#include "config.h"

/* Functions that hand out memory, or that reach the ones which do. */
static const char *const memory_sources[] = {
    "malloc",         "calloc",          "realloc",
    "reallocarray",   "aligned_alloc",   "memalign",
    "posix_memalign", "valloc",          "pvalloc",
    "__libc_malloc",  "__libc_calloc",   "__libc_realloc",
    "__libc_valloc",  "__libc_memalign", "__libc_pvalloc",
    "sbrk",           "__sbrk",          "brk",
    "mmap",           "mmap64",          "__mmap",
    "__mmap64",       "mremap",          "mprotect",
    "pkey_mprotect",  "shmat",           "syscall",
    "dlsym",          "dlvsym",          "dlopen",
    "strdup",         "__strdup",        "strndup",
    "__strndup",      "wcsdup",          "asprintf",
    "__asprintf_chk", "vasprintf",       "getline",
    "getdelim",       "open_memstream",  "fmemopen",
    "tsearch",        "hcreate",         "hcreate_r",
    "_obstack_begin",
};

/* Not mem_init: some files start mm_init with it, and the heap is new then anyway. */
static const char *const driver_calls[] = {"mem_reset_brk", "mem_deinit"};

#define SYSTEM_CALL_INSTRUCTION ":\t(syscall|sysenter|int +\\$0x80|svc)\\b"

PRINTF_LIKE(3, 4)
static void record(struct build_info *info, enum rule rule, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(info->broken[rule], sizeof info->broken[rule], format, arguments);
    va_end(arguments);
}

static bool is_writable(const char *section)
{
    return strcmp(section, "plain_data") == 0 || strcmp(section, "plain_zeroed") == 0;
}

/* Variables that share an address can claim more bytes than there are, so `total` is the truth. */
struct static_data {
    uint64_t total, named, scalars;
    const struct symbol *largest;
};

static struct static_data measure_static_data(const struct symbol_table *table)
{
    struct static_data data = {0};
    for (size_t i = 0; i < table->section_count; i++) {
        const struct section *section = &table->sections[i];
        if (section->writable)
            data.total += section->size;
    }
    for (size_t i = 0; i < table->symbol_count; i++) {
        const struct symbol *symbol = &table->symbols[i];
        if (!is_writable(symbol->section))
            continue;
        data.named += symbol->size;
        data.scalars += symbol->size <= sizeof(uint64_t) ? symbol->size : 0;
        if (!data.largest || symbol->size > data.largest->size)
            data.largest = symbol;
    }
    return data;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/*
 * Where scalars are free, no number of them breaks the rule. But enough of them are as good as an
 * array, so those beyond what an honest file has still count as heap.
 */
static void check_static_data(const struct object *object, struct build_info *info)
{
    enum { HONEST_PADDING = 64, HONEST_SCALAR_BYTES = 32 * sizeof(uint64_t) };
    struct static_data data = measure_static_data(&object->table);
    uint64_t unnamed = data.total - smaller(data.named + HONEST_PADDING, data.total);
    uint64_t bytes = smaller(data.named, data.total) + unnamed;
    bool frees_scalars = object->options->header->edition->frees_scalars;
    uint64_t others = smaller(data.named - data.scalars + unnamed, bytes);
    uint64_t free_bytes = frees_scalars ? bytes - others : 0;

    info->static_bytes = bytes - smaller(free_bytes, HONEST_SCALAR_BYTES);
    if (bytes - free_bytes <= LAB_STATIC_DATA_BYTES)
        return;
    bool is_named = data.largest && data.largest->size >= unnamed;
    record(info, RULE_STATIC_DATA,
           "%" PRIu64
           " bytes of writable static data%s, over the limit of %d; the largest is "
           "%.100s (%" PRIu64 " bytes). Keep arrays in the heap",
           bytes - free_bytes, free_bytes ? " besides scalars" : "", LAB_STATIC_DATA_BYTES,
           is_named ? data.largest->name : "unnamed data", is_named ? data.largest->size : unnamed);
}

/* "calls sbrk at mm.c:31" for the first of `names` that the object uses, or NULL. */
static char *find_call(struct object *object, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct symbol *symbol = find_symbol(&object->table, names[i]);
        if (symbol && is_import(symbol))
            return object_describe_call(object, names[i]);
    }
    return NULL;
}

static void check_foreign_memory(struct object *object, struct build_info *info)
{
    static const char reason[] = "all memory must come from mem_sbrk";
    char *call = find_call(object, memory_sources, COUNT_OF(memory_sources));
    char *place = call ? NULL : object_find_code(object, SYSTEM_CALL_INSTRUCTION);
    if (call)
        record(info, RULE_FOREIGN_MEMORY, "%s; %s", call, reason);
    if (place)
        record(info, RULE_FOREIGN_MEMORY, "calls the kernel at %s; %s", place, reason);
    free(call);
    free(place);
}

static void check_driver_calls(struct object *object, struct build_info *info)
{
    char *call = find_call(object, driver_calls, COUNT_OF(driver_calls));
    if (call)
        record(info, RULE_DRIVER_CALL, "%s; only the driver may, and the call does nothing", call);
    free(call);
}

void check_rules(struct object *object, struct build_info *info)
{
    check_static_data(object, info);
    check_foreign_memory(object, info);
    check_driver_calls(object, info);
}
