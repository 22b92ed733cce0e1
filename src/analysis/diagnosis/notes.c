/*
 * Notes on bugs that pass in silence, since memlib forgives them.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/analysis.h"
#include "analysis/diagnosis/diagnosis.h"

#define SECONDS_FOR_A_NOTE 0.2

/* Each costs two replays. */
enum { MAX_LOADS_TRIED = 6 };

static bool check_overread(struct evidence *evidence)
{
    const struct heap_block *old = block_at(&evidence->before, evidence->old);
    const struct request *request = evidence->request;
    if (!evidence->old || request->size == 0)
        return false;
    uint64_t size = evidence->recording->trace->requests[request->origin].size;
    for (uint32_t i = evidence->call->first; i < evidence->end; i++) {
        const struct event *copy = &evidence->events[i];
        /* A copy that takes the block's own size also takes in a tag or two, which is harmless. */
        bool is_past = old ? copy->size > old->bytes
                           : copy->size == request->size && copy->size > 4 * size + 256;
        if (copy->kind != EVENT_COPY || copy->value != evidence->old || !is_past)
            continue;
        blame(evidence, CAUSE_COPY_TOO_LONG, spot_of(evidence, i), 0,
              "reads past the old block: %s copied %" PRIu64 " bytes from a payload of %" PRIu64
              ". Copy the smaller of the two sizes",
              name_call(evidence, evidence->call).text, copy->size, size);
        return true;
    }
    return false;
}

/* Whether the allocator would go wrong, or go another way, if the word did not happen to be 0. */
static bool needs_zero(const struct evidence *evidence, uint32_t load)
{
    static const uint64_t patterns[] = {UINT64_MAX, 0x5A5A5A5A5A5A5A58};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        struct experiment_result now =
            run_experiment(evidence->recording, load, patterns[i], true, evidence->bad_event);
        if (now.fault.kind != FAULT_TIMEOUT && (now.fault.kind || !now.is_reached))
            return true;
    }
    return false;
}

static bool is_first_at_its_line(const struct evidence *evidence, uint32_t load)
{
    const struct event *events = evidence->events;
    for (uint32_t i = 0; i < load; i++)
        if (events[i].kind == EVENT_LOAD && events[i].site == events[load].site &&
            !events[i].writer)
            return false;
    return true;
}

static bool check_unwritten(struct evidence *evidence)
{
    unsigned tried = 0;
    for (uint32_t i = evidence->call->first; i < evidence->end && tried < MAX_LOADS_TRIED; i++) {
        const struct event *load = &evidence->events[i];
        if (load->kind != EVENT_LOAD || load->writer ||
            load->address - HEAP_START >= evidence->image.end - HEAP_START ||
            !is_first_at_its_line(evidence, i))
            continue;
        tried++;
        if (!needs_zero(evidence, i))
            continue;
        blame(evidence, CAUSE_WRONG_WORD_READ, spot_of(evidence, i), 0,
              "reads %s, which nothing has written, during %s. It counts on new heap memory "
              "holding zeros; set the word first",
              AT(load->address), name_call(evidence, evidence->call).text);
        return true;
    }
    return false;
}

static bool check_write_ahead(struct evidence *evidence)
{
    uint32_t grow = last_event(evidence, EVENT_GROW, this_call(evidence));
    for (uint32_t i = evidence->call->first; i < grow; i++) {
        const struct event *store = &evidence->events[i], *next = store;
        if (!is_write(store) || store->address < HEAP_START ||
            store->address >= evidence->image.end)
            continue;
        while (next->kind != EVENT_GROW)
            next++;
        if (store->address + store->size <= next->address)
            continue;
        blame(evidence, CAUSE_BAD_ADDRESS, spot_of(evidence, i), 0,
              "writes past the end of the heap, and only then grows the heap over that place. Call "
              "mem_sbrk first");
        return true;
    }
    return false;
}

static void add_note(char **notes, const char *label, struct evidence evidence,
                     bool (*check)(struct evidence *))
{
    while (next_call(&evidence) && !check(&evidence))
        continue;
    struct cause cause = evidence_close(&evidence);
    if (cause.kind)
        append(notes, "%s%s: %s:%u: %s.", *notes ? "\n" : "", label, cause.place.file,
               cause.place.line, cause.summary);
    cause_free(&cause);
}

/* Blocks of several sizes are freed, reused, and grown where they cannot grow in place. */
static struct trace make_sample(void)
{
    enum { BLOCKS = 12 };
    struct builder builder = builder_start("sample", WEIGHT_NONE);
    for (uint64_t id = 0; id < BLOCKS; id++)
        add_malloc(&builder, id, 24 + id * id * 8);
    for (uint64_t id = 1; id < BLOCKS; id += 4)
        add_realloc(&builder, id, 3000 + id * 1000);
    for (uint64_t id = 0; id < BLOCKS; id += 2)
        add_free(&builder, id);
    for (uint64_t id = 0; id < BLOCKS; id += 2)
        add_malloc(&builder, id, 8 + id * 40);
    for (uint64_t id = 0; id < BLOCKS; id++)
        add_free(&builder, id);
    return builder_finish(&builder);
}

static void note_sample(struct run *run, struct source *source, char **notes)
{
    struct heap_layout layout = learn_layout(run);
    struct trace sample = make_sample();
    struct replay replay = usual_replay(run, SECONDS_FOR_A_NOTE);
    struct recording recording = record(&replay, &sample);
    if (recording.fault.kind == FAULT_NONE) {
        add_note(notes, "Note", evidence_open(source, &layout, &recording), check_overread);
        add_note(notes, "Note", evidence_open(source, &layout, &recording), check_unwritten);
    }
    recording_free(&recording);
    trace_free(&sample);
}

static void note_write_ahead(struct run *run, struct source *source, struct result *result)
{
    const struct trace *shortest = NULL;
    for (const struct trace_result *trace = result->traces;
         trace < result->traces + result->trace_count; trace++)
        if (trace->wrote_ahead && (!shortest || trace->trace->count < shortest->count))
            shortest = trace->trace;
    if (!shortest)
        return;
    struct replay replay = usual_replay(run, SECONDS_FOR_A_NOTE);
    replay.options.omits_details = true;
    struct recording recording = record(&replay, shortest);
    char *note = NULL;
    recording.replay.deadline_ns = INT64_MAX; /* without a layout, no call costs a walk */
    add_note(&note, "Warning", evidence_open(source, &(struct heap_layout){0}, &recording),
             check_write_ahead);
    append(&result->notes, "%s%s", result->notes ? "\n" : "",
           note ? note
                : "Warning: this file writes past the end of the heap before it grows the heap "
                  "over that place.");
    free(note);
    recording_free(&recording);
}

void note_silent_bugs(struct run *run, struct result *result)
{
    struct source source = {.binary = &run->binary};
    if (run->settings.graded && result_is_valid(result))
        note_sample(run, &source, &result->notes);
    note_write_ahead(run, &source, result);
    source_free(&source);
}
