/*
 * Puts a cause into words: one sentence, the quoted source, what happened, and what to try.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/diagnosis/diagnosis.h"
#include "driver/report.h"

static const struct {
    const char *name;
    bool shows_macros; /* the mistake may well be in one */
    const char *advice;
} kinds[CAUSE_KIND_COUNT] = {
    [CAUSE_UNALIGNED_SIZE] = {"unaligned-size", true,
                              "Round every size up, after adding any tags, and before you use it."},
    [CAUSE_BLOCK_TOO_SMALL] =
        {"block-too-small", true,
         "Add the tags to the request, round the sum up, and do not mix words with bytes."},
    [CAUSE_SIZE_CUT] = {"size-cut", true, "Keep every size in a size_t, and every mask as wide."},
    [CAUSE_NO_ROOM_FOR_LINKS] =
        {"no-room-for-links", true,
         "Whatever goes on a list needs room for its links. Make nothing smaller."},
    [CAUSE_WRONG_SIZE] =
        {"wrong-size", true,
         "Check which sizes go into that one, and which block the header belongs to."},
    [CAUSE_BAD_MERGE] =
        {"bad-merge", true,
         "Merge only with a neighbour that is free, and return the block that results."},
    [CAUSE_BAD_FIT] =
        {"bad-fit", true,
         "A block fits if it is free to use, and its size covers the request and the tags."},
    [CAUSE_NO_HEADER] =
        {"missing-header", false,
         "Check that size, and that whatever follows the block gets its own header."},
    [CAUSE_NO_EPILOGUE] = {"missing-epilogue", false,
                           "Write a new epilogue in the heap's last word each time that it grows."},
    [CAUSE_TAG_OVERWRITTEN] =
        {"tag-overwritten", true,
         "Check the address of that store, and the header that it is worked out from."},
    [CAUSE_STALE_FOOTER] =
        {"stale-footer", false,
         "Write the footer whenever you write the header, at the end that the new size gives."},
    [CAUSE_STRAY_FOOTER] = {"misplaced-footer", true,
                            "Check that size, and how the footer's address is worked out."},
    [CAUSE_USED_BIT] = {"wrong-used-bit", false,
                        "A block must be marked as in use for as long as the program has it."},
    [CAUSE_PREVIOUS_BIT] = {"wrong-previous-bit", false,
                            "When a block changes state, update the next header; when you rewrite "
                            "a header, keep that bit."},
    [CAUSE_STILL_LISTED] =
        {"stale-list-entry", false,
         "Take a block off its list before you merge it, resize it or hand it out."},
    [CAUSE_BAD_UNLINK] =
        {"incomplete-unlink", false,
         "Try each case: the first block of a list, the last, the only one, and one in between."},
    [CAUSE_NOT_LISTED] =
        {"block-not-listed", false,
         "On every path, a block that ends up free must be put on a list, and stay there."},
    [CAUSE_LISTED_TWICE] =
        {"block-listed-twice", false,
         "Insert a block once; take it off its list before you insert it again."},
    [CAUSE_UNLINKED_TWICE] =
        {"block-not-on-list", false,
         "Only a block that is on a list has links. Check which block is meant here."},
    [CAUSE_LINKS_DISAGREE] =
        {"links-disagree", false,
         "Whenever a next link or the start of a list changes, a previous link must change too."},
    [CAUSE_LINK_UNSET] = {"link-not-set", false,
                          "Set every link of a block when you insert it, even to NULL."},
    [CAUSE_LIST_LOOP] = {"list-loop", false,
                         "Check the order in which the links change, and that the block was not on "
                         "the list already."},
    [CAUSE_BAD_LINK] = {"bad-link", true,
                        "Check the value that is stored, and the order in which the links change."},
    [CAUSE_STALE_POINTER] =
        {"stale-pointer", false,
         "When a block is merged or handed out, move every pointer that leads to it."},
    [CAUSE_POINTER_CUT] =
        {"pointer-cut", true,
         "A pointer takes 8 bytes here. Give it 8, or store its offset from the heap's start."},
    [CAUSE_STORE_WIDTH] = {"store-width", true,
                           "Check the type that the store uses against the size of a word."},
    [CAUSE_WRONG_WORD_READ] =
        {"wrong-word-read", true,
         "Check the address of that read, and that the word is written before it is read."},
    [CAUSE_BAD_VALUE] = {"bad-value", true, "Check how that value is worked out."},
    [CAUSE_START_UNSET] =
        {"missing-prologue", false,
         "Set any list heads, and write a prologue and an epilogue, both marked as in use."},
    [CAUSE_START_TOO_SMALL] = {"start-too-small", false,
                               "Ask mem_sbrk for every word that comes before the first block."},
    [CAUSE_UNSET_LOCAL] = {"uninitialized-local", false,
                           "Give the variable a value where it is declared."},
    [CAUSE_NO_RETURN] = {"missing-return", false, "Return a value on every path."},
    [CAUSE_COPY_OVERLAPS] = {"copy-overlaps", false,
                             "Use memmove when the old and the new payload can overlap."},
    [CAUSE_GLOBAL_NOT_RESET] =
        {"global-not-reset", false,
         "mm_init must set every global, since it gets an empty heap each time."},
    [CAUSE_COPY_TOO_LONG] = {"copy-too-long", true,
                             "Copy the smaller of the old payload's size and the new size."},
    [CAUSE_NOT_COPIED] =
        {"data-not-copied", true,
         "Copy the smaller of the old payload's size and the new size, from payload to payload."},
    [CAUSE_WRITTEN_BEFORE_COPY] =
        {"data-overwritten", false,
         "Copy first, and keep tags and links out of the bytes that realloc must keep."},
    [CAUSE_UNALIGNED_BLOCK] =
        {"unaligned-start", false,
         "Pad the start of the heap, so that the word after the first header is aligned."},
    [CAUSE_NOT_FREED] = {"block-not-freed", false,
                         "Free the old block on every path, in free and in realloc."},
    [CAUSE_NOT_SPLIT] =
        {"block-too-large", true,
         "Work out the size that is needed, and split off the rest as a free block."},
    [CAUSE_NOT_MERGED] =
        {"blocks-not-merged", false,
         "Merge a free block with each free neighbour, and put the whole size in its tags."},
    [CAUSE_NOT_REUSED] = {"memory-not-reused", false,
                          "Look through every free block that could fit before you grow the heap."},
    [CAUSE_NULL_POINTER] = {"null-pointer", true,
                            "Test the pointer before you follow it, or find out why it is NULL."},
    [CAUSE_PAYLOAD_WRITE] =
        {"payload-overwritten", true,
         "Check the address of that store, and the size or link that it comes from."},
    [CAUSE_BAD_ADDRESS] = {"bad-address", true,
                           "Check how that address is worked out, and what it is worked out from."},
    [CAUSE_BAD_GROWTH] = {"bad-growth", true, "Check how that size is worked out."},
    [CAUSE_WRONG_RESULT] = {"wrong-result", false, "Check how this call comes by what it returns."},
    [CAUSE_ENDLESS_LOOP] =
        {"endless-loop", true,
         "Check that each turn of the loop moves on, and that its end can be reached."},
    [CAUSE_ENDLESS_RECURSION] = {"endless-recursion", false,
                                 "Check that each call comes closer to the case that ends them."},
    [CAUSE_STOPPED] = {"stopped", false, "Check the values that this line uses."},
    [CAUSE_CHECKER] = {"checker-objects", false,
                       "Either the last request broke the heap, or this check is wrong."},
    [CAUSE_HEAP_FULL] =
        {"out-of-memory", false,
         "Reuse more of the heap: merge free blocks, split large ones, and choose closer fits."},
    [CAUSE_UNKNOWN] =
        {"unknown", false,
         "Look for an uninitialized local or a missing return, and read make's warnings."},
};

const char *cause_kind_name(enum cause_kind kind)
{
    return kinds[kind].name;
}

/* Frees `text`. */
static struct name name_of(char *text)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "%s", text);
    free(text);
    return name;
}

struct name name_call(const struct evidence *evidence, const struct call *call)
{
    if (call->stage == STAGE_INIT)
        return (struct name){"mm_init"};
    struct name request = name_of(describe_request(evidence->recording->trace, call->request));
    return call->stage == STAGE_CHECKER ? name_of(must_format("the check after %s", request.text))
                                        : request;
}

struct name name_moment(const struct evidence *evidence)
{
    return name_of(must_format("%s %s", evidence->is_midway ? "Partway through" : "After",
                               name_call(evidence, evidence->call).text));
}

struct name name_field(struct evidence *evidence, uintptr_t address)
{
    const struct decoded_heap *heaps[] = {&evidence->after, &evidence->before};
    if (is_global(address))
        return name_of(name_word(evidence->source, address));
    for (size_t i = 0; i < COUNT_OF(heaps) && evidence->layout->has_tags; i++) {
        enum heap_field field = field_at(evidence->layout, heaps[i], address);
        const struct heap_block *block = block_around(heaps[i], address);
        if (block && field != FIELD_UNKNOWN)
            return name_of(
                must_format("%s of the block at %s", field_name(field), AT(block->payload)));
        if (field == FIELD_EPILOGUE)
            return name_of(must_copy(field_name(field)));
    }
    return name_of(must_format("the word at %s", AT(address)));
}

static bool is_excused(const struct rules *rules, enum cause_kind kind, unsigned line)
{
    for (size_t i = 0; rules && i < rules->excuse_count; i++)
        if (rules->excuses[i].kind == kind && rules->excuses[i].line == line)
            return true;
    return false;
}

void blame(struct evidence *evidence, enum cause_kind kind, struct spot spot, uintptr_t word,
           const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = must_vformat(format, arguments);
    va_end(arguments);

    struct place place = place_of(evidence, spot);
    if (!is_excused(evidence->rules, kind, place.line))
        evidence->cause = (struct cause){
            .kind = kind,
            .spot = spot,
            .place = place,
            .request = evidence->call->request,
            .word = word,
            .summary = must_format("%s %s", place.function, text),
        };
    free(text);
}

void blame_access(struct evidence *evidence, enum cause_kind kind, uint32_t access, uintptr_t word,
                  const char *deed)
{
    struct spot giver = giver_of_address(evidence, access);
    if (giver.depth == spot_of(evidence, access).depth)
        blame(evidence, kind, giver, word, "%s", deed);
    else
        blame(evidence, kind, giver, word, "passed on a pointer by which %s %s",
              function_of(evidence, access), deed);
}

bool tell(struct evidence *evidence, const char *format, ...)
{
    if (!evidence->cause.kind)
        return false;
    va_list arguments;
    va_start(arguments, format);
    char *text = must_vformat(format, arguments);
    va_end(arguments);
    append(&evidence->cause.account, "%s%s", evidence->cause.account ? " " : "", text);
    free(text);
    return true;
}

unsigned cite(struct evidence *evidence, uint32_t event)
{
    struct place place = place_of(evidence, spot_of(evidence, event));
    if (evidence->cause.kind && can_quote(evidence->source, place))
        evidence->cause.witness = place.line;
    return place.line;
}

bool tell_reader(struct evidence *evidence, uint32_t load)
{
    return tell(evidence, "During %s, line %u in %s read that word.",
                name_call(evidence, evidence->call).text, cite(evidence, load),
                function_of(evidence, load));
}

void tell_origin(struct evidence *evidence, uint32_t load)
{
    const struct event *event = &evidence->events[load];
    tell(evidence, "The address came from %s, where line %u read 0x%" PRIx64 ".",
         name_field(evidence, event->address).text, line_of(evidence, load), event->value);
    if (is_write(&evidence->events[event->writer]))
        tell(evidence, "Line %u in %s had stored that, during %s.",
             line_of(evidence, event->writer), function_of(evidence, event->writer),
             name_call(evidence, call_of(evidence->recording, event->writer)).text);
}

static const char *name_outcome(const struct evidence *evidence)
{
    if (evidence->is_bad_write)
        return evidence->events[evidence->bad_event].is_in_payload
                   ? "wrote into a payload that is in use"
                   : "wrote outside the heap";
    switch (evidence->recording->fault.kind) {
    case FAULT_CRASH:
    case FAULT_STRAY_WRITE:
    case FAULT_STACK_OVERFLOW:
        return "crashed";
    case FAULT_HANG:
        return "went into an endless loop";
    case FAULT_OVERLAP:
        return "returned memory that is in use";
    case FAULT_MISALIGNED:
        return "returned a block that is not aligned";
    case FAULT_OUTSIDE_HEAP:
        return "returned a block that is not inside the heap";
    case FAULT_REALLOC_LOST:
        return "lost some of the program's data";
    case FAULT_OUT_OF_MEMORY:
        return "ran out of memory";
    default:
        return "failed";
    }
}

void tell_consequence(struct evidence *evidence)
{
    const struct call *last = call_of(evidence->recording, evidence->bad_event);
    enum cause_kind kind = evidence->cause.kind;
    if (is_symptom(kind) || kind == CAUSE_UNSET_LOCAL || kind == CAUSE_NO_RETURN ||
        (kind == CAUSE_STORE_WIDTH && evidence->cause.spot.event == evidence->bad_event) ||
        (last == evidence->call && evidence->recording->fault.kind == FAULT_REALLOC_LOST))
        return;
    uint32_t later = last->request - evidence->call->request;
    if (last == evidence->call)
        tell(evidence, "Then %s %s", name_call(evidence, last).text, name_outcome(evidence));
    else if (evidence->call->request == NO_BLOCK || later == 0)
        tell(evidence, "Later, %s %s", name_call(evidence, last).text, name_outcome(evidence));
    else
        tell(evidence, "%u request%s later, %s %s", later, plural(later),
             name_call(evidence, last).text, name_outcome(evidence));
    if (evidence->events[evidence->bad_event].site)
        append(&evidence->cause.account, ", at line %u in %s",
               line_of(evidence, evidence->bad_event), function_of(evidence, evidence->bad_event));
    append(&evidence->cause.account, ".");
}

static size_t indent_of(struct source *source, unsigned line)
{
    char *text = line_text(source, line);
    size_t indent = text ? strspn(text, " \t") : SIZE_MAX;
    free(text);
    return indent;
}

/* Without the first `skipped` blanks. A comment at its end is left out unless there is room. */
static void quote_line(FILE *out, struct source *source, unsigned line, size_t skipped,
                       bool is_blamed)
{
    char *text = line_text(source, line), *code = line_before_comment(source, line);
    char *start = must_format("%s%5u | ", is_blamed ? ">" : " ", line);
    bool fits = text_columns(start) + text_columns(text + skipped) <= REPORT_COLUMNS;
    print_cut_line(out, start, (fits || !*code ? text : code) + skipped, is_blamed ? 3 : 1);
    free(start);
    free(code);
    free(text);
}

static bool has_code(struct source *source, unsigned line)
{
    char *code = line_code(source, line);
    bool has = code && code[strspn(code, " \t{}")];
    free(code);
    return has;
}

static void quote_around(FILE *out, struct source *source, unsigned line)
{
    unsigned first = line - has_code(source, line - 1), last = line + has_code(source, line + 1);
    size_t indent = SIZE_MAX;
    for (unsigned i = first; i <= last; i++)
        indent = indent_of(source, i) < indent ? indent_of(source, i) : indent;
    for (unsigned i = first; i <= last; i++)
        quote_line(out, source, i, indent, i == line);
}

static void quote_uses(FILE *out, struct source *source, const char *heading,
                       const struct definitions *used, size_t first)
{
    if (first < used->count)
        fprintf(out, "  %s uses\n", heading);
    for (const struct definition *use = used->list + first; use < used->list + used->count; use++) {
        char *start = must_format(" %5u | ", use->line), *text = definition_text(source, use->line);
        if (*use->function)
            append(&text, "  (in %s)", use->function);
        print_cut_line(out, start, text, 2);
        free(text);
        free(start);
    }
}

/* The accessors and the macros in which the mistake may be. */
static void quote_definitions(FILE *out, struct source *source, const struct recording *recording,
                              const struct cause *cause)
{
    enum cause_kind kind = cause->kind;
    struct definitions used = {.shows_types = kind == CAUSE_POINTER_CUT ||
                                              kind == CAUSE_STORE_WIDTH || kind == CAUSE_BAD_LINK};
    struct place inner =
        place_of_site(source, recording, recording->events[cause->spot.event].site);
    if (kinds[kind].shows_macros && !cause->spot.line && inner.line != cause->place.line &&
        can_quote(source, inner) && is_accessor(source, inner)) {
        used.list[used.count++].line = inner.line;
        snprintf(used.list->function, sizeof used.list->function, "%s", inner.function);
    }
    if (kinds[kind].shows_macros)
        find_definitions(source, cause->place.line, &used);
    quote_uses(out, source, "which", &used, 0);
    if (!cause->witness)
        return;
    size_t shown = used.count;
    char *heading = must_format("line %u", cause->witness);
    find_definitions(source, cause->witness, &used);
    quote_uses(out, source, heading, &used, shown);
    free(heading);
}

void print_cause(FILE *out, struct source *source, const struct recording *recording,
                 const struct cause *cause)
{
    char *headline = cause->place.line ? must_format("%s:%u: %s", cause->place.file,
                                                     cause->place.line, cause->summary)
                                       : must_copy(cause->summary);
    print_wrapped(out, "", headline, REPORT_COLUMNS);
    free(headline);
    if (cause->place.line && can_quote(source, cause->place)) {
        fputc('\n', out);
        quote_around(out, source, cause->place.line);
        if (cause->spot.event)
            quote_definitions(out, source, recording, cause);
    }
    if (cause->account) {
        fputc('\n', out);
        print_wrapped(out, "", cause->account, REPORT_COLUMNS);
    }
}

void print_advice(FILE *out, const struct cause *cause)
{
    fputc('\n', out);
    print_wrapped(out, "", kinds[cause->kind].advice, REPORT_COLUMNS);
}

static void print_backtrace(FILE *out, struct source *source, const struct recording *recording,
                            const char *heading, uint32_t site)
{
    if (site)
        fprintf(out, "%s\n", heading);
    for (; site; site = recording->sites[site].caller) {
        struct place place = place_of_site(source, recording, site);
        fprintf(out, "  %s:%u in %s\n", place.file, place.line, place.function);
    }
}

char *describe_detail(struct source *source, const struct heap_layout *layout,
                      const struct recording *recording, const struct cause *cause)
{
    struct text_stream text;
    FILE *out = text_open(&text);
    uint32_t last = recording->event_count ? recording->event_count - 1 : 0;
    print_layout(out, layout);
    if (cause->spot.event) {
        print_backtrace(out, source, recording, "The calls that led to the cause:",
                        recording->events[cause->spot.event].site);
        if (last != cause->spot.event && recording->fault.kind)
            print_backtrace(out, source, recording,
                            "The calls under way when it failed:", recording->events[last].site);
    }
    return text_close(&text);
}
