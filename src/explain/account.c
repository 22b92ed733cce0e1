#include "explain/account.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

#include "assess/failure.h"
#include "explain/origin.h"
#include "heap/memlib_driver.h"
#include "mm.h"

/* A test compares two words, and a bad cycle is closed by one link or two. */
enum { WORDS_SHOWN = 2, DECIDING_ACCESSES = 4 };

struct words {
    const struct access *loads[WORDS_SHOWN];
    size_t count;
};

static bool holds_word(const struct words *words, uintptr_t address)
{
    for (size_t i = 0; i < words->count; i++)
        if (words->loads[i]->address == address)
            return true;
    return false;
}

/* Larger for a word that changed later. */
static uint32_t freshness(const struct access *load)
{
    bool is_old = load->writer.kind == WRITER_NOTHING || load->writer.request == NO_BLOCK;
    return is_old ? 0 : load->writer.request + 1;
}

static struct words find_last_read(const struct sighting *sighting)
{
    struct words words = {.count = 0};
    const struct access *load;
    for (uint32_t age = 0; age < DECIDING_ACCESSES && words.count < WORDS_SHOWN &&
                           (load = in_last_call(&sighting->evidence, age));
         age++)
        if (is_word_load(load) && load->request == sighting->fault.request && !is_setting(load) &&
            !holds_word(&words, load->address))
            words.loads[words.count++] = load;
    return words;
}

static bool is_read_again(const struct evidence *evidence, uint32_t age)
{
    const struct access *load = in_last_call(evidence, age), *earlier;
    while ((earlier = in_last_call(evidence, age += 1)))
        if (earlier->address == load->address && earlier->site == load->site)
            return true;
    return false;
}

/* Of the words that a loop goes round, those written last are what closed the cycle. */
static struct words find_cycle(const struct evidence *evidence)
{
    struct words words = {.count = 0};
    for (const struct access *best = NULL, *load; words.count < WORDS_SHOWN; best = NULL) {
        for (uint32_t age = 0; (load = in_last_call(evidence, age)); age++)
            if (is_word_load(load) && !is_setting(load) && !holds_word(&words, load->address) &&
                (!best || freshness(load) > freshness(best)) && is_read_again(evidence, age))
                best = load;
        if (!best)
            break;
        words.loads[words.count++] = best;
    }
    return words;
}

/* The words that decided what a call did, where no single one is known to be bad. */
static struct words find_deciding_words(const struct sighting *sighting, enum deed deed)
{
    if (deed == DEED_LOOP || deed == DEED_RECURSION)
        return find_cycle(&sighting->evidence);
    if (deed == DEED_QUIT || deed == DEED_DEATH || sighting->fault.kind == FAULT_CHECKER_OBJECTED)
        return find_last_read(sighting);
    return (struct words){.count = 0};
}

static void tell_load(const struct story *story, const char *opening, const struct access *load,
                      const struct chain *known)
{
    struct chain chain = chain_of_site(story->source, &story->sighting->evidence, load->site);
    say(story, "%s ", opening);
    add_load(story, load);
    /* Callers that the culprit shares have been named already. */
    for (size_t outer = known->count; outer > 0 && chain.count > 1; outer--, chain.count--)
        if (!is_same_place(&chain.links[chain.count - 1], &known->links[outer - 1]))
            break;
    append(story->text, ", at ");
    append_chain(story->text, &chain, BRIEF_CHAIN - 1);
    tell_history(story, load);
}

static void tell_values(const struct story *story, const struct culprit *culprit)
{
    const struct access *payload = first_payload_load(&story->sighting->evidence);
    struct words words = find_deciding_words(story->sighting, culprit->deed);
    const struct access *twin = culprit->origin && culprit->origin->value == 0
                                    ? twin_of(&story->sighting->evidence, culprit->origin)
                                    : NULL;
    bool cycles = culprit->deed == DEED_LOOP || culprit->deed == DEED_RECURSION;

    if (culprit->origin)
        tell_load(story, "it had read", culprit->origin, &culprit->chain);
    if (twin)
        tell_load(story, "it had also read", twin, &culprit->chain);
    for (size_t i = 0; i < words.count; i++)
        tell_load(story, cycles ? "it keeps reading" : "it had just read", words.loads[i],
                  &culprit->chain);
    if (payload && payload->request == story->sighting->fault.request &&
        !holds_word(&words, payload->address) &&
        (!culprit->origin || culprit->origin->address != payload->address))
        tell_load(story, "earlier, the same call had read", payload, &culprit->chain);
}

static void tell_wild_access(const struct story *story, const struct access *access)
{
    enum { NULL_REACH = 4096 };
    say(story, "%s %zu byte%s ", is_store(access) ? "writing" : "reading", access->size,
        plural(access->size));
    if (access->address + NULL_REACH < 2 * NULL_REACH)
        append(story->text, "through NULL, at ");
    else
        append(story->text, "at %s, %s the heap, at ", address_text(access->address).text,
               access->is_known ? "which run out of" : "outside");
}

static void tell_copy(const struct story *story, const struct access *copy)
{
    say(story, "it copied %zu byte%s from %s", copy->size, plural(copy->size),
        address_text((uintptr_t)copy->value).text);
    append(story->text, " to %s, at ", address_text(copy->address).text);
}

static void tell_store(const struct story *story, const struct access *store)
{
    if (store->kind == ACCESS_STORE)
        say(story, "written at ");
    else
        say(story, "written by a %s of %zu byte%s to %s, at ",
            store->kind == ACCESS_FILL ? "fill" : "copy", store->size, plural(store->size),
            address_text(store->address).text);
}

static const char *const openings[] = {
    [DEED_DEATH] = "it was last seen at",
    [DEED_RECURSION] = "the calls never end at",
    [DEED_QUIT] = "it stopped the program at",
    [DEED_RETURN] = "it returned soon after",
    [DEED_GROWTH] = "mem_sbrk was called at",
    [DEED_PLACEMENT] = "the new block is just after a word written at",
    [DEED_OVERWRITE] = "that byte was overwritten at",
    [DEED_EARLY_STORE] = "before it was copied, that byte of the old block was overwritten at",
};

static void tell_deed(const struct story *story, const struct culprit *culprit)
{
    if (culprit->deed == DEED_PAYLOAD_STORE || culprit->deed == DEED_STRAY_STORE)
        tell_store(story, culprit->access);
    else if (culprit->deed == DEED_WILD_ACCESS)
        tell_wild_access(story, culprit->access);
    else if (culprit->deed == DEED_BAD_COPY)
        tell_copy(story, culprit->access);
    else if (culprit->deed != DEED_LOOP)
        say(story, "%s ", openings[culprit->deed]);
    else if (culprit->last_line > culprit->chain.links[0].line)
        say(story, "the loop that never ends runs down to line %u from ", culprit->last_line);
    else
        say(story, "the loop that never ends is at ");
    /* A checker's complaint is told by its test, and at most the helper that it fails through. */
    bool is_complaint = culprit->deed == DEED_QUIT && story->sighting->fault.stage == STAGE_CHECKER;
    append_chain(story->text, &culprit->chain, is_complaint ? 2 : SIZE_MAX);
}

static void tell_growth(const struct story *story, const char *opening, const struct growth *growth)
{
    if (growth->site == 0)
        return;
    say(story, "%s %" PRId64 " bytes, during ", opening, growth->increment);
    add_request_name(story, growth->request);
    append(story->text, ", at ");
    add_site(story, growth->site);
}

static void tell_last_growth(const struct story *story)
{
    tell_growth(story, "the heap last grew by", &story->sighting->evidence.growth);
}

static void tell_demand(const struct story *story)
{
    const struct trace *trace = story->sighting->trace;
    say(story, "until then the trace never has more than %s in use, that request included",
        size_text(peak_until(trace, trace->count)).text);
}

static void tell_wrong_result(const struct story *story)
{
    const struct fault *fault = &story->sighting->fault;
    const struct evidence *evidence = &story->sighting->evidence;
    if (fault->block != NO_BLOCK)
        tell_block(story, fault->block, fault->block_address);
    if (fault->kind == FAULT_OVERLAP && evidence->before_block.kind == WRITER_ALLOCATOR &&
        fault->block_address != fault->address) {
        say(story, "the allocator's word just before that block was");
        tell_writer(story, fault->block_address - 1, evidence->before_block);
    }
    if (fault->kind == FAULT_OVERLAP && fault->request != NO_BLOCK)
        tell_block(story, fault->request, fault->address);
    if (fault->kind == FAULT_MISALIGNED && evidence->odd_growth.site)
        tell_growth(story, "the heap grew by an unaligned", &evidence->odd_growth);
    else if (fault->kind == FAULT_OUTSIDE_HEAP ||
             (fault->kind == FAULT_MISALIGNED && evidence->growth.increment % MM_ALIGNMENT != 0))
        tell_last_growth(story);
    if (fault->kind == FAULT_OUT_OF_MEMORY)
        tell_demand(story);
    if (fault->kind == FAULT_CRASH && fault->detail == SIGILL)
        say(story,
            "a compiler puts such a trap in place of code that is bound to divide by zero or use "
            "NULL");
}

void tell_culprit(const struct story *story, const struct culprit *culprit)
{
    const struct act *act = &story->sighting->evidence.act;
    tell_deed(story, culprit);
    if (culprit->deed == DEED_PAYLOAD_STORE)
        tell_block(story, act->block, act->block_address);
    if (culprit->deed == DEED_RETURN && story->sighting->fault.kind == FAULT_REALLOC_LOST)
        say(story, "that call wrote nothing to that byte of the new block");
    tell_values(story, culprit);
    if (culprit->deed == DEED_STRAY_STORE && !culprit->origin && act->address >= HEAP_START)
        tell_last_growth(story);
    if (act->kind == ACT_NONE)
        tell_wrong_result(story);
}

char *describe_payload_store(const struct sighting *sighting, const char *name)
{
    const struct act *act = &sighting->evidence.act;
    const struct access *store = recent_access(&sighting->evidence, 0);
    const struct request *requests = sighting->trace->requests;
    uint32_t request = store->request == NO_BLOCK ? act->block : store->request;
    char *call = describe_request(sighting->trace, request), *text = NULL;

    append(&text,
           store->stage == STAGE_CHECKER ? "%s:%u: mm_checkheap, called after %s," : "%s:%u: %s",
           name, requests[request].line, call);
    append(&text, " changed byte %" PRIuPTR " of block %" PRIu64 ", which is still in use",
           act->address - act->block_address, requests[act->block].id);
    free(call);
    return text;
}

static uintptr_t find_bad_byte(const struct sighting *sighting, const struct culprit *culprit)
{
    if (culprit->deed == DEED_PAYLOAD_STORE || culprit->deed == DEED_STRAY_STORE)
        return sighting->evidence.act.address;
    if (sighting->fault.kind == FAULT_REALLOC_LOST)
        return sighting->fault.address;
    if (culprit->origin)
        return culprit->origin->address;
    struct words words = find_deciding_words(sighting, culprit->deed);
    const struct access *best = NULL;
    for (size_t i = 0; i < words.count; i++)
        if (!is_global(words.loads[i]->address) &&
            (!best || freshness(words.loads[i]) > freshness(best)))
            best = words.loads[i];
    return best ? best->address : 0;
}

uintptr_t find_bad_word(const struct sighting *sighting, const struct culprit *culprit)
{
    uintptr_t byte = find_bad_byte(sighting, culprit);
    return is_global(byte) ? 0 : byte - byte % WRITTEN_WORD;
}
