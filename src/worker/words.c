/*
 * Lists the words of the heap that the allocator was the last to write.
 */
#include "worker/words.h"

#include <string.h>

#include "worker/heap.h"
#include "worker/hooks.h"
#include "worker/worker.h"

/* A writer's site is the store's pc, and this bit on the first half of an 8-byte store. */
#define WIDE (UINT32_C(1) << 31)

/* Tags and links are sometimes stored with memcpy. Anything longer is a payload on the move. */
enum { LONGEST_TAG_COPY = 16 };

/* For the hooks, which take no context. */
static struct writers writers;
static uint32_t serving;

static void note_store(uintptr_t address, size_t size, uintptr_t pc)
{
    struct writer writer = {(uint32_t)pc, serving, WRITER_ALLOCATOR};
    writers_note(&writers, address, size, writer);
    writer.site |= WIDE;
    if (size == sizeof(uint64_t) && address % WRITTEN_WORD == 0)
        writers_note(&writers, address, WRITTEN_WORD, writer);
}

static void note_bulk(uintptr_t to, uintptr_t from, size_t size, uintptr_t pc)
{
    if (from && size > LONGEST_TAG_COPY)
        writers_note(&writers, to, size, (struct writer){(uint32_t)pc, serving, WRITER_PAYLOAD});
    else
        note_store(to, size, pc);
}

static void replay(struct session *session, uint32_t stop)
{
    serving = NO_BLOCK;
    if (!check_until(session, 0))
        return;
    for (serving = 0; serving < stop && check_until(session, serving + 1); serving++)
        writers_note(&writers, (uintptr_t)session->shared.pointers[serving],
                     session->shared.steps[serving].size,
                     (struct writer){0, serving, WRITER_PAYLOAD});
}

static bool is_second_half(struct writer first, uintptr_t address)
{
    struct writer second = last_writer(&writers, address);
    return first.site == (second.site | WIDE) && !(second.site & WIDE) &&
           first.request == second.request;
}

static struct word_run read_word(uint64_t offset, struct writer writer)
{
    uintptr_t address = HEAP_START + (uintptr_t)offset;
    struct word_run word = {offset, 0, WRITTEN_WORD, 1, writer.site & ~WIDE, writer.request};
    if (is_second_half(writer, address + WRITTEN_WORD)) {
        word.width = sizeof word.value;
        memcpy(&word.value, (void *)address, sizeof word.value);
    } else {
        word.value = *(uint32_t *)address;
    }
    return word;
}

static bool holds(const struct word_run *word, uint64_t offset)
{
    return offset - word->offset < word->width;
}

static bool continues(const struct word_run *run, const struct word_run *word)
{
    return word->offset == run->offset + (uint64_t)run->count * run->width &&
           word->width == run->width && word->value == run->value && word->pc == run->pc &&
           word->request == run->request;
}

static void add_word(struct word_list *list, const struct word_run *word)
{
    struct word_run *last = list->count ? &list->runs[list->count - 1] : NULL;
    if (last && continues(last, word) && !holds(last, list->marked) && !holds(word, list->marked))
        last->count++;
    else if (list->count < MAX_WORD_RUNS)
        list->runs[list->count++] = *word;
    else
        list->is_cut_short = true;
}

static void list_words(struct word_list *list)
{
    for (uint64_t offset = list->from; offset < list->to && !list->is_cut_short;) {
        struct writer writer = last_writer(&writers, HEAP_START + (uintptr_t)offset);
        if (writer.kind != WRITER_ALLOCATOR && offset != list->marked) {
            offset += WRITTEN_WORD;
            continue;
        }
        struct word_run word = read_word(offset, writer);
        add_word(list, &word);
        offset += word.width;
    }
}

void perform_view_task(struct session *session, uint64_t argument)
{
    writers = writers_new(HEAP_START, session->job.heap_limit);
    observe(&(struct observer){.store = note_store, .bulk = note_bulk});
    replay(session, (uint32_t)argument);
    observe(NULL);
    list_words(session->shared.scratch);
    writers_free(&writers);
}
