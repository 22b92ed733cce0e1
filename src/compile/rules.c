/*
 * Finds which of the lab's rules a submission breaks.
 */
#include "compile/compile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "util/util.h"

/* Functions that hand out memory, or that reach the ones which do. */
static const char *const memory_sources[] = {
    "malloc",         "calloc",          "realloc",
    "reallocarray",   "aligned_alloc",   "memalign",
    "posix_memalign", "valloc",          "pvalloc",
    "__libc_malloc",  "__libc_calloc",   "__libc_realloc",
    "__libc_valloc",  "__libc_memalign", "__libc_pvalloc",
    "sbrk",           "__sbrk",          "brk",
    "mmap",           "mmap64",          "__mmap",
    "mremap",         "mprotect",        "pkey_mprotect",
    "shmat",          "syscall",         "dlsym",
    "dlvsym",         "dlopen",          "strdup",
    "__strdup",       "strndup",         "__strndup",
    "wcsdup",         "asprintf",        "__asprintf_chk",
    "vasprintf",      "getline",         "getdelim",
    "open_memstream", "fmemopen",        "tsearch",
    "hcreate",        "hcreate_r",       "_obstack_begin",
};

static const char *const driver_calls[] = {"mem_init", "mem_reset_brk", "mem_deinit"};

#define SYSTEM_CALL_INSTRUCTION ":\t(syscall|sysenter|int +\\$0x80|svc)\\b"

PRINTF_LIKE(3, 4)
static void record(struct build_info *info, enum rule rule, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(info->broken[rule], sizeof info->broken[rule], format, arguments);
    va_end(arguments);
}

static void check_warnings(const char *messages, struct build_info *info)
{
    static const char mark[] = ": warning: ";
    const char *first = strstr(messages, mark);
    if (!first)
        return;

    uint64_t count = 0;
    for (const char *at = first; at; at = strstr(at + 1, mark))
        count++;
    while (first > messages && first[-1] != '\n')
        first--;
    record(info, RULE_WARNINGS, "%" PRIu64 " compiler warning%s, starting with %.*s", count,
           plural(count), (int)strcspn(first, "\n"), first);
}

/* Tables of pointers that are constant in the source, and that the loader alone fills in. */
static bool holds_constants(const char *section)
{
    return starts_with(section, ".data.rel.ro") || starts_with(section, ".init_array") ||
           starts_with(section, ".fini_array");
}

/*
 * Writable bytes that no symbol accounts for, as assembly can make, beyond what aligning the
 * symbols could explain.
 */
static uint64_t unnamed_bytes(const struct object *object, uint64_t named, uint64_t symbol_count)
{
    enum { WIDEST_ALIGNMENT = 64 };
    uint64_t total = 0, explained = named + WIDEST_ALIGNMENT * symbol_count;
    for (size_t i = 0; i < object->table.section_count; i++)
        if (object->table.sections[i].writable && !holds_constants(object->table.sections[i].name))
            total += object->table.sections[i].size;
    return total > explained ? total - explained : 0;
}

static bool is_team(const struct symbol *symbol)
{
    return strcmp(symbol->name, "team") == 0 && symbol->size <= 5 * sizeof(uint64_t);
}

static void check_static_data(const struct object *object, struct build_info *info)
{
    const struct symbol *largest = NULL;
    uint64_t named = 0, count = 0, exempt = 0;

    for (size_t i = 0; i < object->table.symbol_count; i++) {
        const struct symbol *symbol = &object->table.symbols[i];
        if (symbol->size == 0 || !object_is_writable(object, symbol->section) ||
            holds_constants(symbol->section))
            continue;
        named += symbol->size;
        count++;
        if (is_team(symbol))
            exempt = symbol->size;
        else if (!largest || symbol->size > largest->size)
            largest = symbol;
    }
    uint64_t unnamed = unnamed_bytes(object, named, count);
    bool is_named = largest && largest->size >= unnamed;
    info->static_bytes = named - exempt + unnamed;
    if (info->static_bytes > LAB_STATIC_DATA_BYTES)
        record(info, RULE_STATIC_DATA,
               "%" PRIu64
               " bytes of writable static data, over the limit of %d; the largest is "
               "%.100s (%" PRIu64 " bytes). Keep arrays in the heap",
               info->static_bytes, LAB_STATIC_DATA_BYTES, is_named ? largest->name : "unnamed data",
               is_named ? largest->size : unnamed);
}

/* "calls sbrk at mm.c:31" for the first of `names` that the object uses, or NULL. */
static char *find_call(struct object *object, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct symbol *symbol = find_symbol(&object->table, names[i]);
        if (!symbol || symbol->defined)
            continue;
        char *relocation = must_format("R_[A-Z0-9_]+\t%s\\b", names[i]);
        char *place = object_find_code(object, relocation);
        char *call = must_format("calls %s%s%s", names[i], place ? " at " : "", place ? place : "");
        free(place);
        free(relocation);
        return call;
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

void check_rules(struct object *object, const char *compiler_messages, struct build_info *info)
{
    check_warnings(compiler_messages, info);
    check_static_data(object, info);
    check_foreign_memory(object, info);
    check_driver_calls(object, info);
}
