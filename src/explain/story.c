#include "explain/story.h"

#include <inttypes.h>
#include <stdlib.h>

#include "assess/failure.h"
#include "explain/origin.h"
#include "heap/memlib_driver.h"

/* How many copies of a wild value are followed back. Each takes a replay. */
enum { MOST_COPIES = 3 };

void say(const struct story *story, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = must_vformat(format, arguments);
    va_end(arguments);
    append(story->text, "%s%*s%s", *story->text ? "\n" : "", story->indent, "", line);
    free(line);
}

struct story indented(const struct story *story)
{
    struct story inner = *story;
    inner.indent += 2;
    return inner;
}

void add_site(const struct story *story, uint32_t site)
{
    struct chain chain = chain_of_site(story->source, &story->sighting->evidence, site);
    append_chain(story->text, &chain, BRIEF_CHAIN);
}

void add_request_name(const struct story *story, uint32_t request)
{
    const struct trace *trace = story->sighting->trace;
    if (request == NO_BLOCK) {
        append(story->text, "mm_init");
        return;
    }
    char *call = describe_request(trace, request);
    append(story->text, "%s at %s:%u", call, story->name, trace->requests[request].line);
    free(call);
}

void add_word(const struct story *story, uintptr_t address)
{
    uintptr_t offset = 0;
    char *name = is_global(address) ? find_variable(story->source, address, &offset) : NULL;
    append(story->text, "%s", name ? name : address_text(address).text);
    if (name && offset > 0)
        append(story->text, "+0x%" PRIxPTR, offset);
    free(name);
}

static bool is_in_heap(const struct story *story, uint64_t value)
{
    return value - HEAP_START < story->trial->run->supervisor.heap_limit;
}

void add_load(const struct story *story, const struct access *load)
{
    if (load->size >= sizeof(void *) && is_in_heap(story, load->value))
        append(story->text, "the pointer %s from ", address_text((uintptr_t)load->value).text);
    else
        append(story->text, "%#" PRIx64 " from ", load->value);
    add_word(story, load->address);
}

void tell_block(const struct story *story, uint32_t block, uintptr_t address)
{
    const struct request *request = &story->sighting->trace->requests[block];
    say(story, "block %" PRIu64 ": %" PRIu64 " byte%s at %s, allocated at %s:%u", request->id,
        request->size, plural(request->size), address_text(address).text, story->name,
        request->line);
}

struct sighting *look_back(const struct story *story, uint32_t request, uintptr_t word)
{
    struct trial trial = *story->trial;
    struct question question = story->sighting->evidence.question;
    trial.job.use_checker = false;
    question.checks = 0;
    question.passes = story->sighting->evidence.pass;
    question.stop = request == NO_BLOCK ? 0 : request + 1;
    question.word = word;
    return replay_watched(&trial, story->sighting->trace, question);
}

/* A block that is too short shows here, as does a link that outlived its free block. */
static void tell_payload(const struct story *story, uintptr_t address, uint32_t block)
{
    const struct trace *trace = story->sighting->trace;
    say(story,
        "that word was last written by the program, as the payload of block %" PRIu64 ", from ",
        trace->requests[block].id);
    add_request_name(story, block);

    struct story earlier = *story;
    struct sighting *sighting = look_back(story, block, address);
    struct writer covered = sighting->evidence.covered;
    earlier.sighting = sighting;
    if (covered.kind == WRITER_ALLOCATOR) {
        say(story, "the payload replaced what had been written at ");
        add_site(&earlier, covered.site);
    }
    free(sighting);
}

static void tell_unwritten(const struct story *story, uintptr_t address)
{
    const struct evidence *evidence = &story->sighting->evidence;
    if (is_global(address) && evidence->pass > 1)
        say(story, "nothing has written that word since before the last mm_init");
    else
        say(story, "nothing has written that word");
}

void tell_writer(const struct story *story, uintptr_t address, struct writer writer)
{
    struct story inner = indented(story);
    if (writer.kind == WRITER_PAYLOAD) {
        tell_payload(&inner, address, writer.request);
    } else if (writer.kind == WRITER_NOTHING) {
        tell_unwritten(&inner, address);
    } else {
        say(&inner, "last written during ");
        add_request_name(story, writer.request);
        append(story->text, ", at ");
        add_site(story, writer.site);
    }
}

/* Small numbers are equal by chance, and a pointer into the heap is not wild. */
static bool is_worth_following(const struct story *story, const struct access *load)
{
    return load->writer.kind == WRITER_ALLOCATOR && !is_in_heap(story, load->value) &&
           load->value > story->trial->run->supervisor.heap_limit;
}

void tell_history(const struct story *story, const struct access *load)
{
    struct story step = *story;
    struct sighting *kept = NULL;
    for (int copies = 0; load; copies++) {
        if (load->is_beside_heap)
            say(story, "  that word lay outside the heap, and nothing had written it");
        else
            tell_writer(&step, load->address, load->writer);
        if (copies == MOST_COPIES || !is_worth_following(story, load))
            break;
        struct sighting *earlier = look_back(story, load->writer.request, 0);
        load = origin_of_copy(&earlier->evidence, load);
        free(kept);
        step.sighting = kept = earlier;
        if (load) {
            say(story, "that call had read the same value from ");
            add_word(story, load->address);
        }
    }
    free(kept);
}
