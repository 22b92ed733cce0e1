#include "explain/origin.h"

#include "heap/memlib_driver.h"
#include "replay/fault.h"
#include "trace/trace.h"

/* How far a field may lie from the address that leads to it, and a header from its payload. */
enum { FIELD_REACH = 32, HEADER_REACH = 16 };

/* A value is used soon after it is loaded. The further back, the likelier a match by chance. */
enum { MOST_AGE = 48 };

/* A larger one is unlikely to match by chance, and so need not match as closely. */
enum { RARE_SIZE = 1 << 16 };

#define FLAG_BITS ((uint64_t)7)

const struct access *in_last_call(const struct evidence *evidence, uint32_t age)
{
    uint32_t made = evidence->access_count - evidence->earlier_accesses;
    return age < made ? recent_access(evidence, age) : NULL;
}

bool is_setting(const struct access *load)
{
    bool is_old = load->writer.kind == WRITER_NOTHING || load->writer.request == NO_BLOCK;
    return is_global(load->address) && load->stage != STAGE_INIT && is_old;
}

bool is_global(uintptr_t address)
{
    return address < HEAP_START - HEAP_CHUNK;
}

bool is_word_load(const struct access *access)
{
    return access->kind == ACCESS_LOAD && access->is_known && access->size >= WRITTEN_WORD;
}

static bool is_near(uint64_t a, uint64_t b, uintptr_t reach)
{
    return (uintptr_t)(a - b + reach) <= 2 * reach;
}

/* A size of 4 bytes may have been added with its sign or without. */
static bool spans(const struct access *load, uintptr_t address)
{
    uint64_t size = load->value & ~FLAG_BITS;
    uintptr_t reach = size > RARE_SIZE ? FIELD_REACH : HEADER_REACH;
    uint64_t sizes[] = {size, load->size == 4 ? (uint64_t)(int32_t)size : size};
    for (size_t i = 0; i < 2 && size != 0; i++)
        if (is_near(load->address + sizes[i], address, reach) ||
            is_near(load->address - sizes[i], address, reach))
            return true;
    return false;
}

static bool leads_to(const struct access *load, uintptr_t address)
{
    bool is_offset = load->size < sizeof(void *) && load->value > 2 * FIELD_REACH;
    bool is_pointer = load->size >= sizeof(void *) || load->value == 0 || is_offset;
    return (is_pointer && is_near(load->value, address, FIELD_REACH)) || spans(load, address) ||
           ((is_offset || load->value == 0) &&
            is_near(HEAP_START + load->value, address, FIELD_REACH));
}

static uint32_t age_of(const struct evidence *evidence, const struct access *access)
{
    const struct access *other;
    uint32_t age = 0;
    while ((other = in_last_call(evidence, age)) && other != access)
        age++;
    return age;
}

const struct access *origin_of_address(const struct evidence *evidence, uintptr_t address,
                                       const struct access *use)
{
    const struct access *load;
    uint32_t age = use ? age_of(evidence, use) : 0;
    for (uint32_t end = age + MOST_AGE; age < end && (load = in_last_call(evidence, age)); age++)
        if (is_word_load(load) && !(is_setting(load) && load->value == HEAP_START) &&
            leads_to(load, address))
            return load;
    return NULL;
}

const struct access *twin_of(const struct evidence *evidence, const struct access *origin)
{
    enum { ONE_STATEMENT = 6 };
    const struct access *load;
    for (uint32_t age = 0; age < ONE_STATEMENT && (load = in_last_call(evidence, age)); age++)
        if (is_word_load(load) && load->value == origin->value && load->address != origin->address)
            return load;
    return NULL;
}

/* In 32 bits, since a size that is too small for its header often wraps round there. */
const struct access *origin_of_size(const struct evidence *evidence, const struct access *bulk)
{
    uintptr_t block = bulk->kind == ACCESS_COPY_TO ? (uintptr_t)bulk->value : bulk->address;
    const struct access *load;
    /* What was read after it cannot have sized it. */
    for (uint32_t age = age_of(evidence, bulk); (load = in_last_call(evidence, age)); age++)
        if (is_word_load(load) && is_near(load->address, block, FIELD_REACH) &&
            (uint32_t)((load->value & ~FLAG_BITS) - bulk->size + FIELD_REACH) <= 2 * FIELD_REACH)
            return load;
    return NULL;
}

const struct access *first_payload_load(const struct evidence *evidence)
{
    const struct access *load, *first = NULL;
    for (uint32_t age = 0; (load = in_last_call(evidence, age)); age++)
        if (is_word_load(load) && load->writer.kind == WRITER_PAYLOAD)
            first = load;
    return first;
}

uint32_t find_store(const struct evidence *evidence, uintptr_t address, uint32_t age)
{
    for (const struct access *store; (store = in_last_call(evidence, age)); age++)
        if (is_store(store) && address - store->address < store->size)
            return age;
    return ACCESSES_KEPT;
}

const struct access *origin_of_copy(const struct evidence *evidence, const struct access *load)
{
    const struct access *earlier;
    uint32_t age = find_store(evidence, load->address, 0);
    for (uint32_t end = age + MOST_AGE; age < end && (earlier = in_last_call(evidence, age)); age++)
        if (is_word_load(earlier) && earlier->value == load->value &&
            earlier->address != load->address)
            return earlier;
    return NULL;
}
