/*
 * --story: tells a short trace request by request, with the heap that each one leaves.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/analysis.h"
#include "analysis/layout/recording.h"
#include "analysis/views/views.h"
#include "util/util.h"

/* Of a longer trace, the first are told; or if it fails, those that lead up to that. */
enum { MAX_TOLD = 100, MAX_WRITERS = 24 };

#define STORY_SECONDS 5.0

static void print_call(const struct listing *listing, const struct call *call)
{
    const struct recording *recording = listing->image->recording;
    const struct event *last = &recording->events[call->end - 1];
    char *title = NULL;
    if (call->stage == STAGE_INIT) {
        append(&title, "mm_init");
    } else {
        const struct request *request = &recording->trace->requests[call->request];
        char *name = describe_request(recording->trace, call->request);
        append(&title, "line %u: %s", request->line, name);
        if (call->has_returned && request->kind != REQUEST_FREE)
            append(&title, " returns %s", address_text(last->address).text);
        free(name);
    }
    if (!call->has_returned)
        append(&title, " does not return");
    fputc('\n', listing->out);
    print_coloured(listing->out, listing->style,
                   last->is_done && call->has_returned ? COLOUR_STRONG : COLOUR_BAD, title);
    fputc('\n', listing->out);
    free(title);
}

static bool is_among(const struct place *places, size_t count, struct place place)
{
    for (size_t i = 0; i < count; i++)
        if (places[i].line == place.line)
            return true;
    return false;
}

/* "written by: mm_free 120 121, coalesce 33 34", in the order that they ran. */
static void print_writers(const struct listing *listing, const struct call *call)
{
    const struct recording *recording = listing->image->recording;
    struct place places[MAX_WRITERS];
    size_t count = 0;
    char *text = NULL;
    for (const struct event *event = recording->events + call->first;
         event < recording->events + call->end; event++) {
        if (event->kind == EVENT_GROW && event->is_done && event->value > 0)
            fprintf(listing->out, "   the heap grows by %s\n", size_text(event->value).text);
        if (!is_write(event) || count == MAX_WRITERS)
            continue;
        struct place place = outside_accessors(listing->source, recording, event->site);
        if (is_among(places, count, place))
            continue;
        if (count == 0 || strcmp(places[count - 1].function, place.function) != 0)
            append(&text, "%s %s", count ? "," : "lines that write:", place.function);
        append(&text, " %u", place.line);
        places[count++] = place;
    }
    if (text)
        print_wrapped(listing->out, "   ", text, REPORT_COLUMNS);
    free(text);
}

static void print_calls(struct listing listing, const struct recording *recording,
                        const struct failure *failure)
{
    struct image image = image_open(recording);
    uint32_t first = recording->call_count > MAX_TOLD + 1 ? recording->call_count - MAX_TOLD : 0;
    listing.image = &image;
    if (first > 0)
        fprintf(listing.out, "Only the last %d requests are told.\n", MAX_TOLD);
    for (const struct call *call = recording->calls + first;
         call < recording->calls + recording->call_count; call++) {
        bool is_to_blame = call->request != NO_BLOCK &&
                           recording->trace->requests[call->request].line == failure->bad_line;
        image_advance(&image, call->end);
        listing.since = call->first ? call->first : 1;
        listing.marked = is_to_blame ? failure->bad_word : 0;
        print_call(&listing, call);
        for (const char *line = call->output; line && *line;)
            line = print_cut_line(listing.out, "   | ", line, INT_MAX);
        print_writers(&listing, call);
        if (!print_listing(&listing, call == recording->calls + first))
            fputs("   too much has changed to list\n", listing.out);
    }
    image_close(&image);
}

static void print_story(struct run *run, struct listing listing, const struct trace_result *result)
{
    const struct fault *fault = &result->failure.fault;
    struct replay replay = usual_replay(run, STORY_SECONDS);
    struct trace told = *result->trace;
    if (has_failure(result))
        told.count = fault->request == NO_BLOCK ? 0 : fault->request + 1;
    else if (told.count > MAX_TOLD)
        told.count = MAX_TOLD;
    replay.keeps_output = replay.options.omits_details = true;

    struct recording recording = record(&replay, &told);
    if (recording.call_count > 0)
        print_calls(listing, &recording, &result->failure);
    if (recording.fault.kind == FAULT_TIMEOUT)
        fprintf(listing.out, "\nThe story stops here, since %s.\n", why_unrecorded(run));
    else if (!has_failure(result) && told.count < result->trace->count)
        fprintf(listing.out, "\nOnly the first %d of its %u requests are told.\n", MAX_TOLD,
                result->trace->count);
    fputc('\n', listing.out);
    recording_free(&recording);
}

void print_stories(struct run *run, const struct result *result, FILE *out,
                   const struct text_style *style)
{
    struct heap_layout layout = learn_layout(run);
    struct source source = {.binary = &run->binary};
    struct listing listing = {out, style, &source, &layout, .to = UINTPTR_MAX};
    print_layout(out, &layout);
    fputs("Places are offsets in the heap, and * marks what a request changed.\n", out);
    for (const struct trace_result *trace = result->traces;
         trace < result->traces + result->trace_count; trace++) {
        if (trace->outcome != OUTCOME_SKIPPED)
            print_story(run, listing, trace);
        if (has_failure(trace)) {
            print_cause_of(out, trace, style);
        } else {
            print_text(out, trace->name);
            fputs(trace->outcome == OUTCOME_SKIPPED ? " does not fit the heap limit.\n"
                                                    : " passes.\n",
                  out);
        }
    }
    source_free(&source);
}
