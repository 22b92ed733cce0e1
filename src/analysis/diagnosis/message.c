/*
 * Puts the access that is at fault into words.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

#include "analysis/diagnosis/diagnosis.h"
#include "driver/driver.h"
#include "mm.h"
#include "worker/heap.h"

/* How many copies of a wild value are followed back. Each takes a replay. */
enum { MAX_COPIES = 3 };

void print_line(const struct message *message, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = must_vformat(format, arguments);
    va_end(arguments);
    append(message->text, "%s%*s%s", *message->text ? "\n" : "", message->indent, "", line);
    free(line);
}

struct message indented(const struct message *message)
{
    struct message inner = *message;
    inner.indent += 2;
    return inner;
}

void add_site(const struct message *message, uint32_t site)
{
    struct backtrace backtrace =
        backtrace_of_site(message->source, &message->traced_run->access_log, site);
    append_backtrace(message->text, &backtrace, BRIEF_BACKTRACE);
}

void add_request_name(const struct message *message, uint32_t request)
{
    const struct trace *trace = message->traced_run->trace;
    if (request == NO_BLOCK) {
        append(message->text, "mm_init");
        return;
    }
    char *call = describe_request(trace, request);
    append(message->text, "%s at %s:%u", call, message->name, trace->requests[request].line);
    free(call);
}

void add_word(const struct message *message, uintptr_t address)
{
    uintptr_t offset = 0;
    char *name = is_global(address) ? find_variable(message->source, address, &offset) : NULL;
    append(message->text, "%s", name ? name : address_text(address).text);
    if (name && offset > 0)
        append(message->text, "+0x%" PRIxPTR, offset);
    free(name);
}

static bool is_in_heap(const struct message *message, uint64_t value)
{
    return value - HEAP_START < message->replay->run->supervisor.limits.heap_limit;
}

void add_load(const struct message *message, const struct access *load)
{
    if (load->size >= sizeof(void *) && is_in_heap(message, load->value))
        append(message->text, "the pointer %s from ", address_text((uintptr_t)load->value).text);
    else
        append(message->text, "%#" PRIx64 " from ", load->value);
    add_word(message, load->address);
}

void print_block(const struct message *message, uint32_t block, uintptr_t address)
{
    const struct request *request = &message->traced_run->trace->requests[block];
    print_line(message, "block %" PRIu64 ": %" PRIu64 " byte%s at %s, allocated at %s:%u",
               request->id, request->size, plural(request->size), address_text(address).text,
               message->name, request->line);
}

struct traced_run *look_back(const struct message *message, uint32_t request, uintptr_t word)
{
    struct replay replay = *message->replay;
    struct replay_request replay_request = message->traced_run->access_log.replay_request;
    replay.job.use_checker = false;
    replay_request.checks = 0;
    replay_request.passes = message->traced_run->access_log.pass;
    replay_request.stop = request == NO_BLOCK ? 0 : request + 1;
    replay_request.word = word;
    return replay_watched(&replay, message->traced_run->trace, replay_request);
}

/* A block that is too short shows here, as does a link that outlived its free block. */
static void print_payload(const struct message *message, uintptr_t address, uint32_t block)
{
    const struct trace *trace = message->traced_run->trace;
    print_line(message,
               "that word was last written by the program, as the payload of block %" PRIu64
               ", from ",
               trace->requests[block].id);
    add_request_name(message, block);

    struct message earlier = *message;
    struct traced_run *traced_run = look_back(message, block, address);
    struct writer covered = traced_run->access_log.covered;
    earlier.traced_run = traced_run;
    if (covered.kind == WRITER_ALLOCATOR) {
        print_line(message, "the payload replaced what had been written at ");
        add_site(&earlier, covered.site);
    }
    free(traced_run);
}

static void print_unwritten(const struct message *message, uintptr_t address)
{
    const struct access_log *access_log = &message->traced_run->access_log;
    if (is_global(address) && access_log->pass > 1)
        print_line(message, "nothing has written that word since before the last mm_init");
    else
        print_line(message, "nothing has written that word");
}

void print_writer(const struct message *message, uintptr_t address, struct writer writer)
{
    struct message inner = indented(message);
    if (writer.kind == WRITER_PAYLOAD) {
        print_payload(&inner, address, writer.request);
    } else if (writer.kind == WRITER_NOTHING) {
        print_unwritten(&inner, address);
    } else {
        print_line(&inner, "last written during ");
        add_request_name(message, writer.request);
        append(message->text, ", at ");
        add_site(message, writer.site);
    }
}

/* Small numbers are equal by chance, and a pointer into the heap is not wild. */
static bool is_worth_following(const struct message *message, const struct access *load)
{
    return load->writer.kind == WRITER_ALLOCATOR && !is_in_heap(message, load->value) &&
           load->value > message->replay->run->supervisor.limits.heap_limit;
}

void print_history(const struct message *message, const struct access *load)
{
    struct message step = *message;
    struct traced_run *kept = NULL;
    for (int copies = 0; load; copies++) {
        if (load->is_beside_heap)
            print_line(message, "  that word lay outside the heap, and nothing had written it");
        else
            print_writer(&step, load->address, load->writer);
        if (copies == MAX_COPIES || !is_worth_following(message, load))
            break;
        struct traced_run *earlier = look_back(message, load->writer.request, 0);
        load = origin_of_copy(&earlier->access_log, load);
        free(kept);
        step.traced_run = kept = earlier;
        if (load) {
            print_line(message, "that call had read the same value from ");
            add_word(message, load->address);
        }
    }
    free(kept);
}

/* A test compares two words, and a bad cycle is closed by one link or two. */
enum { WORDS_SHOWN = 2, DECIDING_ACCESSES = 4 };

struct wording {
    const struct access *loads[WORDS_SHOWN];
    size_t count;
};

static bool holds_word(const struct wording *wording, uintptr_t address)
{
    for (size_t i = 0; i < wording->count; i++)
        if (wording->loads[i]->address == address)
            return true;
    return false;
}

/* Larger for a word that changed later. */
static uint32_t freshness(const struct access *load)
{
    bool is_old = load->writer.kind == WRITER_NOTHING || load->writer.request == NO_BLOCK;
    return is_old ? 0 : load->writer.request + 1;
}

static struct wording find_last_read(const struct traced_run *traced_run)
{
    struct wording wording = {.count = 0};
    const struct access *load;
    for (uint32_t age = 0; age < DECIDING_ACCESSES && wording.count < WORDS_SHOWN &&
                           (load = in_last_call(&traced_run->access_log, age));
         age++)
        if (is_word_load(load) && load->request == traced_run->fault.request && !is_setting(load) &&
            !holds_word(&wording, load->address))
            wording.loads[wording.count++] = load;
    return wording;
}

static bool is_read_again(const struct access_log *access_log, uint32_t age)
{
    const struct access *load = in_last_call(access_log, age), *earlier;
    while ((earlier = in_last_call(access_log, age += 1)))
        if (earlier->address == load->address && earlier->site == load->site)
            return true;
    return false;
}

/* Of the words that a loop goes round, those written last are what closed the cycle. */
static struct wording find_cycle(const struct access_log *access_log)
{
    struct wording wording = {.count = 0};
    for (const struct access *best = NULL, *load; wording.count < WORDS_SHOWN; best = NULL) {
        for (uint32_t age = 0; (load = in_last_call(access_log, age)); age++)
            if (is_word_load(load) && !is_setting(load) && !holds_word(&wording, load->address) &&
                (!best || freshness(load) > freshness(best)) && is_read_again(access_log, age))
                best = load;
        if (!best)
            break;
        wording.loads[wording.count++] = best;
    }
    return wording;
}

/* The words that decided what a call did, where no single one is known to be bad. */
static struct wording find_deciding_words(const struct traced_run *traced_run, enum blame_kind kind)
{
    if (kind == BLAME_LOOP || kind == BLAME_RECURSION)
        return find_cycle(&traced_run->access_log);
    if (kind == BLAME_QUIT || kind == BLAME_DEATH ||
        traced_run->fault.kind == FAULT_CHECKER_OBJECTED)
        return find_last_read(traced_run);
    return (struct wording){.count = 0};
}

static void print_load(const struct message *message, const char *opening,
                       const struct access *load, const struct backtrace *known)
{
    struct backtrace backtrace =
        backtrace_of_site(message->source, &message->traced_run->access_log, load->site);
    print_line(message, "%s ", opening);
    add_load(message, load);
    /* Callers that the blame shares have been named already. */
    for (size_t outer = known->count; outer > 0 && backtrace.count > 1; outer--, backtrace.count--)
        if (!is_same_place(&backtrace.frames[backtrace.count - 1], &known->frames[outer - 1]))
            break;
    append(message->text, ", at ");
    append_backtrace(message->text, &backtrace, BRIEF_BACKTRACE - 1);
    print_history(message, load);
}

static void print_values(const struct message *message, const struct blame *blame)
{
    const struct access *payload = first_payload_load(&message->traced_run->access_log);
    struct wording wording = find_deciding_words(message->traced_run, blame->kind);
    const struct access *twin = blame->origin && blame->origin->value == 0
                                    ? twin_of(&message->traced_run->access_log, blame->origin)
                                    : NULL;
    bool cycles = blame->kind == BLAME_LOOP || blame->kind == BLAME_RECURSION;

    if (blame->origin)
        print_load(message, "it had read", blame->origin, &blame->backtrace);
    if (twin)
        print_load(message, "it had also read", twin, &blame->backtrace);
    for (size_t i = 0; i < wording.count; i++)
        print_load(message, cycles ? "it keeps reading" : "it had just read", wording.loads[i],
                   &blame->backtrace);
    if (payload && payload->request == message->traced_run->fault.request &&
        !holds_word(&wording, payload->address) &&
        (!blame->origin || blame->origin->address != payload->address))
        print_load(message, "earlier, the same call had read", payload, &blame->backtrace);
}

static void print_wild_access(const struct message *message, const struct access *access)
{
    enum { NULL_REACH = 4096 };
    print_line(message, "%s %zu byte%s ", is_store(access) ? "writing" : "reading", access->size,
               plural(access->size));
    if (access->address + NULL_REACH < 2 * NULL_REACH)
        append(message->text, "through NULL, at ");
    else
        append(message->text, "at %s, %s the heap, at ", address_text(access->address).text,
               access->is_known ? "which run out of" : "outside");
}

static void print_copy(const struct message *message, const struct access *copy)
{
    print_line(message, "it copied %zu byte%s from %s", copy->size, plural(copy->size),
               address_text((uintptr_t)copy->value).text);
    append(message->text, " to %s, at ", address_text(copy->address).text);
}

static void print_store(const struct message *message, const struct access *store)
{
    if (store->kind == ACCESS_STORE)
        print_line(message, "written at ");
    else
        print_line(message, "written by a %s of %zu byte%s to %s, at ",
                   store->kind == ACCESS_FILL ? "fill" : "copy", store->size, plural(store->size),
                   address_text(store->address).text);
}

static const char *const openings[] = {
    [BLAME_DEATH] = "it was last seen at",
    [BLAME_RECURSION] = "the calls never end at",
    [BLAME_QUIT] = "it stopped the program at",
    [BLAME_RETURN] = "it returned soon after",
    [BLAME_GROWTH] = "mem_sbrk was called at",
    [BLAME_PLACEMENT] = "the new block is just after a word written at",
    [BLAME_OVERWRITE] = "that byte was overwritten at",
    [BLAME_EARLY_STORE] = "before it was copied, that byte of the old block was overwritten at",
};

static void print_bad_event(const struct message *message, const struct blame *blame)
{
    if (blame->kind == BLAME_PAYLOAD_STORE || blame->kind == BLAME_STRAY_STORE)
        print_store(message, blame->access);
    else if (blame->kind == BLAME_WILD_ACCESS)
        print_wild_access(message, blame->access);
    else if (blame->kind == BLAME_BAD_COPY)
        print_copy(message, blame->access);
    else if (blame->kind != BLAME_LOOP)
        print_line(message, "%s ", openings[blame->kind]);
    else if (blame->last_line > blame->backtrace.frames[0].line)
        print_line(message, "the loop that never ends runs down to line %u from ",
                   blame->last_line);
    else
        print_line(message, "the loop that never ends is at ");
    /* A checker's complaint is told by its test, and at most the helper that it fails through. */
    bool is_complaint =
        blame->kind == BLAME_QUIT && message->traced_run->fault.stage == STAGE_CHECKER;
    append_backtrace(message->text, &blame->backtrace, is_complaint ? 2 : SIZE_MAX);
}

static void print_growth(const struct message *message, const char *opening,
                         const struct growth *growth)
{
    if (growth->site == 0)
        return;
    print_line(message, "%s %" PRId64 " bytes, during ", opening, growth->increment);
    add_request_name(message, growth->request);
    append(message->text, ", at ");
    add_site(message, growth->site);
}

static void print_last_growth(const struct message *message)
{
    print_growth(message, "the heap last grew by", &message->traced_run->access_log.growth);
}

static void print_demand(const struct message *message)
{
    const struct trace *trace = message->traced_run->trace;
    print_line(message, "until then the trace never has more than %s in use, that request included",
               size_text(peak_until(trace, trace->count)).text);
}

static void print_wrong_result(const struct message *message)
{
    const struct fault *fault = &message->traced_run->fault;
    const struct access_log *access_log = &message->traced_run->access_log;
    if (fault->block != NO_BLOCK)
        print_block(message, fault->block, fault->block_address);
    if (fault->kind == FAULT_OVERLAP && access_log->before_block.kind == WRITER_ALLOCATOR &&
        fault->block_address != fault->address) {
        print_line(message, "the allocator's word just before that block was");
        print_writer(message, fault->block_address - 1, access_log->before_block);
    }
    if (fault->kind == FAULT_OVERLAP && fault->request != NO_BLOCK)
        print_block(message, fault->request, fault->address);
    if (fault->kind == FAULT_MISALIGNED && access_log->odd_growth.site)
        print_growth(message, "the heap grew by an unaligned", &access_log->odd_growth);
    else if (fault->kind == FAULT_OUTSIDE_HEAP ||
             (fault->kind == FAULT_MISALIGNED && access_log->growth.increment % MM_ALIGNMENT != 0))
        print_last_growth(message);
    if (fault->kind == FAULT_OUT_OF_MEMORY)
        print_demand(message);
    if (fault->kind == FAULT_CRASH && fault->detail == SIGILL)
        print_line(
            message,
            "a compiler puts such a trap in place of code that is bound to divide by zero or use "
            "NULL");
}

void print_blame(const struct message *message, const struct blame *blame)
{
    const struct first_bad_event *first_bad_event =
        &message->traced_run->access_log.first_bad_event;
    print_bad_event(message, blame);
    if (blame->kind == BLAME_PAYLOAD_STORE)
        print_block(message, first_bad_event->block, first_bad_event->block_address);
    if (blame->kind == BLAME_RETURN && message->traced_run->fault.kind == FAULT_REALLOC_LOST)
        print_line(message, "that call wrote nothing to that byte of the new block");
    print_values(message, blame);
    if (blame->kind == BLAME_STRAY_STORE && !blame->origin &&
        first_bad_event->address >= HEAP_START)
        print_last_growth(message);
    if (first_bad_event->kind == EVENT_NONE)
        print_wrong_result(message);
}

char *describe_payload_store(const struct traced_run *traced_run, const char *name)
{
    const struct first_bad_event *first_bad_event = &traced_run->access_log.first_bad_event;
    const struct access *store = recent_access(&traced_run->access_log, 0);
    const struct request *requests = traced_run->trace->requests;
    uint32_t request = store->request == NO_BLOCK ? first_bad_event->block : store->request;
    char *call = describe_request(traced_run->trace, request), *text = NULL;

    append(&text,
           store->stage == STAGE_CHECKER ? "%s:%u: mm_checkheap, called after %s," : "%s:%u: %s",
           name, requests[request].line, call);
    append(&text, " changed byte %" PRIuPTR " of block %" PRIu64 ", which is still in use",
           first_bad_event->address - first_bad_event->block_address,
           requests[first_bad_event->block].id);
    free(call);
    return text;
}

static uintptr_t find_bad_byte(const struct traced_run *traced_run, const struct blame *blame)
{
    if (blame->kind == BLAME_PAYLOAD_STORE || blame->kind == BLAME_STRAY_STORE)
        return traced_run->access_log.first_bad_event.address;
    if (traced_run->fault.kind == FAULT_REALLOC_LOST)
        return traced_run->fault.address;
    if (blame->origin)
        return blame->origin->address;
    struct wording wording = find_deciding_words(traced_run, blame->kind);
    const struct access *best = NULL;
    for (size_t i = 0; i < wording.count; i++)
        if (!is_global(wording.loads[i]->address) &&
            (!best || freshness(wording.loads[i]) > freshness(best)))
            best = wording.loads[i];
    return best ? best->address : 0;
}

uintptr_t find_bad_word(const struct traced_run *traced_run, const struct blame *blame)
{
    uintptr_t byte = find_bad_byte(traced_run, blame);
    return is_global(byte) ? 0 : byte - byte % WRITTEN_WORD;
}
