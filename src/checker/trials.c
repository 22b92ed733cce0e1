#include "checker/trials.h"

#include "base/common.h"
#include "heap/memlib_driver.h"
#include "mm.h"

/* For each scene. */
enum {
    CORRUPTIONS = 40,
    CONTROLS = 8,
    MOST_ATTEMPTS = 400,
    LEAST_IN_HEAP = 8,
    /* Headers outnumber links, so the words of one store weigh no more than this many. */
    MOST_WEIGHT = 6,
    /* A global may be a rover or the like, which a checker can overlook and still earn it all. */
    HEAP_WORDS_PER_GLOBAL = 20,
};

/* The ways in which an allocator's bugs spoil a word. */
enum mishap { WRONG_FLAG, SLIGHTLY_OFF, CLEARED, OUT_OF_RANGE, WRONG_LINK, MISHAP_COUNT };

static bool is_global(const struct set *set, const struct live_word *word)
{
    return word->address - HEAP_START >= set->heap_bytes;
}

static const struct live_word *pick_word(const struct set *set, struct random *random)
{
    for (;;) {
        const struct live_word *word = &set->words[random_below(random, set->word_count)];
        uint32_t alike = 1;
        for (uint32_t i = 0; i < set->word_count; i++)
            alike += &set->words[i] != word && set->words[i].writer == word->writer;
        if (random_below(random, alike) < MOST_WEIGHT)
            return word;
    }
}

/* Whether the value is an address in the heap, or the offset of a place that holds metadata. */
static bool is_link(const struct set *set, uint64_t value)
{
    for (uint32_t i = 0; i < set->word_count; i++)
        if (set->words[i].address == HEAP_START + value)
            return true;
    return value - HEAP_START < set->heap_bytes;
}

/*
 * A link that the same store has made elsewhere. Another block's size would not do: where a size is
 * recorded only once, one plausible value looks as good as the next.
 */
static uint64_t another_link(const struct set *set, const struct live_word *word,
                             struct random *random)
{
    uint64_t first = random_below(random, set->word_count);
    for (uint32_t i = 0; i < set->word_count; i++) {
        const struct live_word *other = &set->words[(first + i) % set->word_count];
        if (other->writer == word->writer && other->value != word->value &&
            is_link(set, other->value))
            return other->value;
    }
    return word->value;
}

static uint64_t spoil(const struct set *set, const struct live_word *word, struct random *random)
{
    switch (random_below(random, MISHAP_COUNT)) {
    case WRONG_FLAG:
        return word->value ^ 1U << random_below(random, 3);
    case SLIGHTLY_OFF:
        return random_below(random, 2) ? word->value + MM_ALIGNMENT : word->value - MM_ALIGNMENT;
    case CLEARED:
        return 0;
    case OUT_OF_RANGE:
        /* Just past the heap, where a careless checker can still read. */
        return word->value + ((uint64_t)2 << (63 - __builtin_clzll(set->heap_bytes | 1)));
    default:
        return another_link(set, word, random);
    }
}

/*
 * Whether the new value, read as a size, leads exactly to other metadata. A header that swallows
 * its neighbour can leave a heap in which nothing disagrees.
 */
static bool may_swallow(const struct set *set, const struct live_word *word, uint64_t value)
{
    const uint64_t size_bits = ~(uint64_t)(MM_ALIGNMENT - 1);
    if ((value & size_bits) <= (word->value & size_bits))
        return false;
    for (uint32_t i = 0; i < set->word_count; i++)
        if (set->words[i].address == word->address + (value & size_bits))
            return true;
    return false;
}

static bool is_visible(const struct set *set, const struct live_word *word, uint64_t flipped_bits)
{
    return (flipped_bits & ~word->lone_bits) != 0 &&
           !may_swallow(set, word, word->value ^ flipped_bits);
}

static bool is_planned(const struct trials *trials, struct trial trial)
{
    for (size_t i = 0; i < trials->count; i++)
        if (trials->list[i].word == trial.word &&
            trials->list[i].change.flipped_bits == trial.change.flipped_bits)
            return true;
    return false;
}

static void add_trial(struct trials *trials, struct trial trial)
{
    trial.verdict = VERDICT_UNASKED;
    trials->list = make_room(trials->list, trials->count, sizeof *trials->list);
    trials->list[trials->count++] = trial;
}

static bool try_corrupting(struct trials *trials, struct set *set, const struct live_word *word,
                           struct random *random)
{
    uint64_t bits = (word->value ^ spoil(set, word, random)) & UINT64_MAX >> (64 - 8 * word->size);
    struct trial trial = {.set = set, .word = word, .change = {word->address, bits, word->size}};
    if (!is_visible(set, word, bits) || is_planned(trials, trial) || !does_harm(set, trial.change))
        return false;
    add_trial(trials, trial);
    return true;
}

/* The program may write its own blocks, so this changes the heap and leaves it sound. */
static void add_control(struct trials *trials, struct set *set, struct random *random)
{
    uint32_t block = pick_live_block(&set->scene, random_next(random));
    uint64_t size = set->scene.trace.requests[block].size;
    struct change change = {set->layout[block], random_next(random) | 1, size < 4 ? 1 : 4};
    add_trial(trials, (struct trial){.set = set, .change = change});
}

void add_trials(struct trials *trials, struct set *set, struct random *random)
{
    size_t before = trials->count;
    unsigned in_heap = 0, in_globals = 0;

    for (int i = 0; i < MOST_ATTEMPTS && set->word_count && in_heap + in_globals < CORRUPTIONS;
         i++) {
        const struct live_word *word = pick_word(set, random);
        if (!is_global(set, word))
            in_heap += try_corrupting(trials, set, word, random);
        else if (in_globals < in_heap / HEAP_WORDS_PER_GLOBAL)
            in_globals += try_corrupting(trials, set, word, random);
    }
    for (int i = 0; i < CONTROLS; i++)
        add_control(trials, set, random);
    if (in_heap < LEAST_IN_HEAP)
        trials->count = before;
}

void shuffle_trials(struct trials *trials, struct random *random)
{
    for (size_t i = trials->count; i > 1; i--) {
        struct trial *chosen = &trials->list[random_below(random, i)], last = trials->list[i - 1];
        trials->list[i - 1] = *chosen;
        *chosen = last;
    }
}
