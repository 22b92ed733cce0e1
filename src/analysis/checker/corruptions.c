/*
 * Chooses the corruptions that mm_checkheap is shown.
 */
#include "analysis/checker/checker.h"

#include <math.h>

#include "mm.h"
#include "worker/heap.h"

/* For each workload. */
enum {
    CORRUPTIONS = 40,
    MAX_ATTEMPTS = 400,
    MAX_BLOCKS = 40000000, /* for all the attempts */
    MIN_IN_HEAP = 8,
    /* Headers outnumber links, so the words of one store weigh no more than this many. */
    MAX_WEIGHT = 6,
    /* Nor can a table of easy words outweigh those of the blocks. */
    MAX_WEIGHT_OF_GAP = 4,
    /* A global may be a rover or the like, which a checker can overlook and still earn it all. */
    HEAP_WORDS_PER_GLOBAL = 20,
};

/* The ways in which an allocator's bugs corrupt a word. */
enum corruption_kind {
    WRONG_FLAG,
    SLIGHTLY_OFF,
    CLEARED,
    OUT_OF_RANGE,
    WRONG_LINK,
    CORRUPTION_KIND_COUNT
};

static bool is_global(const struct test_heap *heap, const struct live_word *word)
{
    return word->address - HEAP_START >= heap->heap_bytes;
}

/* The number of words from the nearest payload below `word` up to the next, freed or not. */
static uint32_t count_in_gap(const struct test_heap *heap, const struct live_word *word)
{
    uintptr_t start = 0, end = UINTPTR_MAX;
    uint32_t count = 0;
    for (const uintptr_t *at = heap->layout; at < heap->layout + heap->workload.pause; at++) {
        start = *at <= word->address && *at > start ? *at : start;
        end = *at > word->address && *at < end ? *at : end;
    }
    for (uint32_t i = 0; i < heap->word_count; i++)
        count += heap->words[i].address >= start && heap->words[i].address < end;
    return count;
}

/* The words that one store wrote are as a rule one field of many blocks. */
static double weight_in_field(const struct test_heap *heap, const struct live_word *word)
{
    uint32_t alike = 1;
    bool varies = word->value == 0;
    for (const struct live_word *other = heap->words;
         word->writer && other < heap->words + heap->word_count; other++) {
        if (other == word || other->writer != word->writer)
            continue;
        alike++;
        varies |= other->value != word->value;
    }
    /* A magic number is easy to check, and no harder for being in every block. */
    return fmin(1, (varies ? MAX_WEIGHT : 1.0) / alike);
}

static double weight_of(const struct test_heap *heap, const struct live_word *word)
{
    return weight_in_field(heap, word) * fmin(1, (double)word->size / sizeof(uint32_t)) *
           fmin(1, (double)MAX_WEIGHT_OF_GAP / count_in_gap(heap, word));
}

static const struct live_word *pick_word(const struct test_heap *heap, const double *weights,
                                         struct random *random)
{
    enum { STEPS = 1 << 30 };
    double total = 0;
    for (uint32_t i = 0; i < heap->word_count; i++)
        total += weights[i];

    double rest = total * (double)random_below(random, STEPS) / STEPS;
    uint32_t chosen = 0;
    while (chosen + 1 < heap->word_count && (rest -= weights[chosen]) >= 0)
        chosen++;
    return &heap->words[chosen];
}

/* Whether the value is an address in the heap, or the offset of a place that holds metadata. */
static bool is_link(const struct test_heap *heap, uint64_t value)
{
    for (uint32_t i = 0; i < heap->word_count; i++)
        if (heap->words[i].address == HEAP_START + value)
            return true;
    return value - HEAP_START < heap->heap_bytes;
}

/*
 * A link that the same store has made elsewhere. Another block's size would not do: where a size is
 * recorded only once, one plausible value looks as good as the next.
 */
static uint64_t another_link(const struct test_heap *heap, const struct live_word *word,
                             struct random *random)
{
    uint64_t first = random_below(random, heap->word_count);
    for (uint32_t i = 0; i < heap->word_count; i++) {
        const struct live_word *other = &heap->words[(first + i) % heap->word_count];
        if (other->writer == word->writer && other->value != word->value &&
            is_link(heap, other->value))
            return other->value;
    }
    return word->value;
}

static uint64_t corrupt(const struct test_heap *heap, const struct live_word *word,
                        struct random *random)
{
    switch (random_below(random, CORRUPTION_KIND_COUNT)) {
    case WRONG_FLAG:
        return word->value ^ 1U << random_below(random, 3);
    case SLIGHTLY_OFF:
        return random_below(random, 2) ? word->value + MM_ALIGNMENT : word->value - MM_ALIGNMENT;
    case CLEARED:
        return 0;
    case OUT_OF_RANGE:
        /* Just past the heap, where a careless checker can still read. */
        return word->value + ((uint64_t)2 << (63 - __builtin_clzll(heap->heap_bytes | 1)));
    default:
        return another_link(heap, word, random);
    }
}

/*
 * Whether the new value, read as a size, leads exactly to other metadata. A header that swallows
 * its neighbour can leave a heap in which nothing disagrees.
 */
static bool may_swallow(const struct test_heap *heap, const struct live_word *word, uint64_t value)
{
    const uint64_t size_bits = ~(uint64_t)(MM_ALIGNMENT - 1);
    if ((value & size_bits) <= (word->value & size_bits))
        return false;
    for (uint32_t i = 0; i < heap->word_count; i++)
        if (heap->words[i].address == word->address + (value & size_bits))
            return true;
    return false;
}

static bool is_visible(const struct test_heap *heap, const struct live_word *word, uint64_t value)
{
    return ((word->value ^ value) & ~word->lone_bits) != 0 && !may_swallow(heap, word, value);
}

static bool is_planned(const struct trials *trials, struct trial trial)
{
    for (size_t i = 0; i < trials->count; i++)
        if (trials->list[i].word == trial.word &&
            trials->list[i].question.change.value == trial.question.change.value)
            return true;
    return false;
}

static void add_trial(struct trials *trials, struct trial trial)
{
    trials->list = make_room(trials->list, trials->count, sizeof *trials->list);
    trials->list[trials->count++] = trial;
}

static bool try_corrupting(struct trials *trials, struct test_heap *heap,
                           const struct live_word *word, struct random *random)
{
    uint64_t value = corrupt(heap, word, random) & UINT64_MAX >> (64 - 8 * word->size);
    struct trial trial = {{heap, AT_PAUSE, {word->address, value, word->size}}, word};
    if (!is_visible(heap, word, value) || is_planned(trials, trial) ||
        !does_harm(heap, trial.question.change))
        return false;
    add_trial(trials, trial);
    return true;
}

/* An allocator could hide its reads, and show only words that its checker finds easy. */
static void add_hidden_words(struct test_heap *heap, struct random *random)
{
    /* The fewer words it shows, the harder we look. */
    uint32_t tries = 2 + 4 * heap->unread_count / (heap->word_count + 32);
    bool is_hiding = false;
    for (uint32_t i = 0; i < tries && heap->unread_count > 0 && !is_hiding; i++) {
        const struct live_word *word = &heap->unread[random_below(random, heap->unread_count)];
        is_hiding = does_harm(heap, (struct change){word->address, 0, word->size});
    }
    for (uint32_t i = 0; is_hiding && i < heap->unread_count && heap->word_count < MAX_LIVE_WORDS;
         i++)
        heap->words[heap->word_count++] = heap->unread[i];
}

static void shuffle(struct trial *list, size_t count, struct random *random)
{
    for (size_t i = count; i > 1; i--) {
        struct trial *chosen = &list[random_below(random, i)], last = list[i - 1];
        list[i - 1] = *chosen;
        *chosen = last;
    }
}

void add_trials(struct trials *trials, struct test_heap *heap, struct random *random)
{
    size_t before = trials->count;
    unsigned in_heap = 0, in_globals = 0;
    double weights[MAX_LIVE_WORDS] = {0};

    add_hidden_words(heap, random);
    for (uint32_t i = 0; i < heap->word_count; i++)
        weights[i] = weight_of(heap, &heap->words[i]);
    for (int i = 0; i < MAX_ATTEMPTS && heap->word_count > 0; i++) {
        const struct live_word *word = pick_word(heap, weights, random);
        if (!is_global(heap, word))
            in_heap += try_corrupting(trials, heap, word, random);
        else if (in_globals < in_heap / HEAP_WORDS_PER_GLOBAL)
            in_globals += try_corrupting(trials, heap, word, random);
        if (in_heap + in_globals == CORRUPTIONS || heap->trial_blocks > MAX_BLOCKS)
            break;
    }
    for (unsigned snapshot = 0; snapshot < SNAPSHOTS; snapshot++)
        add_trial(trials, (struct trial){.question = {heap, .snapshot = snapshot}});
    shuffle(trials->list + before, trials->count - before, random);
    if (in_heap < MIN_IN_HEAP)
        trials->count = before;
}
