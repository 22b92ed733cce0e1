/*
 * Wraps the allocator in the file ALLOCATOR, to learn from its own headers how many bytes its
 * allocated blocks take. BLOCK_BYTES(payload) reads one. mm_checkheap prints the requests served
 * and that sum, with whatever lies below the first block.
 */
#define mm_init inner_init
#define mm_malloc inner_malloc
#define mm_free inner_free
#define mm_realloc inner_realloc
#define mm_checkheap inner_checkheap
#include ALLOCATOR
#undef mm_init
#undef mm_malloc
#undef mm_free
#undef mm_realloc
#undef mm_checkheap

static size_t census_requests, census_bytes, census_prologue;

static size_t census_of(void *payload)
{
    return payload ? BLOCK_BYTES(payload) : 0;
}

mm_init_result_t mm_init(void)
{
    census_requests = census_bytes = 0;
    return inner_init();
}

void *mm_malloc(size_t size)
{
    void *payload = inner_malloc(size);
    if (census_requests++ == 0)
        census_prologue = (size_t)((char *)payload - (char *)mem_heap_lo());
    census_bytes += census_of(payload);
    return payload;
}

void mm_free(void *payload)
{
    census_requests++;
    census_bytes -= census_of(payload);
    inner_free(payload);
}

void *mm_realloc(void *old, size_t size)
{
    census_requests++;
    census_bytes -= census_of(old);
    void *payload = inner_realloc(old, size);
    census_bytes += census_of(payload);
    return payload;
}

mm_check_result_t mm_checkheap(int lineno)
{
    printf("%zu %zu\n", census_requests, census_prologue + census_bytes);
    return inner_checkheap(lineno);
}
