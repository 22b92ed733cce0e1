/*
 * Learns how an allocator links its free blocks: where the links are, what their values mean, which
 * is the next, and which globals start a list.
 */
#include "analysis/layout/learner.h"

enum link_style { STYLE_ABSOLUTE = 1, STYLE_RELATIVE = 1 << 8 };

/* Every format by which `word` of the block at `holder` would lead to `target`. */
static void vote_for_formats(struct learner *learner, struct heap_word word, uint64_t width,
                             uintptr_t holder, uintptr_t target)
{
    static const unsigned scales[] = {1, 4, 8, 16};
    uint64_t offset = (uint64_t)((int64_t)word.address - (int64_t)holder);
    for (size_t i = 0; i < 2 * COUNT_OF(scales); i++) {
        struct link_format format = {0, (unsigned)width, 0, scales[i / 2], i % 2, 0};
        uintptr_t base = target - link_target(&format, word.value, holder);
        bool is_small = base + LINK_REACH / 2 <= LINK_REACH;
        bool is_pointer = is_small && i == 0;
        bool is_offset =
            base + LINK_REACH >= HEAP_START && base <= learner->layout.first_header + LINK_REACH;
        uint64_t style = format.scale | (format.is_relative ? STYLE_RELATIVE : 0);
        /* A pointer is no coincidence, so one is enough. */
        if (format.is_relative ? is_small : is_pointer || is_offset)
            vote(&learner->votes, (struct vote){{offset, width, base, style}, is_pointer ? 3 : 1});
    }
}

/* A word that a call stored near the start of a block that was free, and that leads to another. */
static void look_for_links(struct learner *learner, struct moment moment)
{
    const struct heap_layout *layout = &learner->layout;
    const struct heap_block *end = moment.heap->blocks + moment.heap->block_count;
    for (const struct heap_block *block = moment.heap->blocks; block < end; block++) {
        for (uintptr_t address = block->header.address + layout->tag_bytes;
             (!block->is_used || block->payload == moment.result) &&
             address < block->payload + LINK_REACH &&
             address + layout->tag_bytes < block->header.address + block->bytes;
             address += 4) {
            struct heap_word word = stored_word_at(moment.image, address);
            uint64_t width = width_of(moment.image, word);
            if (width < 4 || word.writer < moment.call->first)
                continue;
            if (!block->is_used && address == block->payload &&
                (word.value == 1 || word.value == UINT64_MAX >> (64 - 8 * width)))
                learner->odd_end = word.value;
            if (word.value == 0 || word.value - HEAP_START < moment.heap->end - HEAP_START ||
                is_global((uintptr_t)word.value))
                vote(&learner->votes,
                     (struct vote){{(uint64_t)((int64_t)address - (int64_t)block->payload), width},
                                   0});
            for (const struct heap_block *other = moment.heap->blocks; other < end; other++)
                if (word.value && other != block && !other->is_used && !block->is_used)
                    vote_for_formats(learner, word, width, block->payload, other->payload);
        }
    }
}

static struct link_format format_of(struct vote vote)
{
    return (struct link_format){(int)vote.guess[0],
                                (unsigned)vote.guess[1],
                                vote.guess[2],
                                vote.guess[3] % STYLE_RELATIVE,
                                vote.guess[3] & STYLE_RELATIVE,
                                0};
}

static bool has_stored_at(const struct votes *votes, int offset, unsigned width)
{
    for (size_t i = 0; i < votes->count; i++)
        if ((int)votes->all[i].guess[0] == offset && votes->all[i].guess[1] == width)
            return true;
    return false;
}

/* How far below a payload the pointers lead that start the lists. */
static void look_at_roots(struct learner *learner, struct moment moment)
{
    const struct decoded_heap *heap = moment.heap;
    for (const struct heap_root *root = heap->roots; root < heap->roots + heap->root_count; root++)
        if (!is_landmark(&learner->layout, root->word.address))
            vote(&learner->votes, (struct vote){{root->target - root->word.value}, 1});
}

/* A link that only ever held NULL gets no votes, but it was stored, and beside the other. */
static void learn_links(struct learner *learner, bool are_pointers)
{
    enum { ENOUGH = 3 };
    struct heap_layout *layout = &learner->layout;
    struct votes *votes = &learner->votes;
    uint64_t base = hold_vote(learner, look_at_roots).guess[0];
    hold_vote(learner, look_for_links);
    for (size_t i = 0; are_pointers && i < votes->count; i++)
        votes->all[i].count = 0;
    struct vote best = winner(votes);
    if (best.count >= ENOUGH)
        layout->links[0] = format_of(best);
    else if (has_stored_at(votes, 0, sizeof(void *)))
        layout->links[0] = (struct link_format){0, sizeof(void *), base, .scale = 1};
    else if (has_stored_at(votes, sizeof(void *), sizeof(void *)))
        layout->links[0] = (struct link_format){sizeof(void *), sizeof(void *), base, .scale = 1};
    else
        return;
    layout->link_count = 1;

    struct link_format first = layout->links[0], *second = &layout->links[1];
    for (size_t i = 0; i < votes->count; i++)
        if ((int)votes->all[i].guess[0] == first.offset)
            votes->all[i].count = 0;
    *second = first;
    second->offset += has_stored_at(votes, first.offset + (int)first.width, first.width)
                          ? (int)first.width
                          : -(int)first.width;
    /* One may lead to the header and the other to the payload; any more apart is chance. */
    best = winner(votes);
    if (best.count >= ENOUGH &&
        format_of(best).base - first.base + layout->header_offset <= 2 * layout->header_offset)
        *second = format_of(best);
    layout->link_count += has_stored_at(votes, second->offset, second->width);
    layout->links[0].none = second->none = learner->odd_end;
}

static void look_at_links(struct learner *learner, struct moment moment)
{
    const struct decoded_heap *heap = moment.heap;
    for (const struct heap_block *block = heap->blocks; block < heap->blocks + heap->block_count;
         block++) {
        for (unsigned i = 0; i < MAX_LINKS; i++) {
            const struct heap_block *other = block_at(heap, block->targets[i]);
            learner->use.set[i] += block->targets[i] != 0;
            learner->use.returned[i] += other && other->targets[!i] == block->payload;
            learner->use.to_self[i] += other == block;
        }
    }
}

/* Until it stores something, a malloc is searching. It counts even if it never returns. */
static void look_at_search(struct learner *learner, struct moment moment)
{
    const struct recording *recording = moment.image->recording;
    const struct event *events = recording->events;
    const struct call *next = moment.call + 1;
    if (next == recording->calls + recording->call_count ||
        recording->trace->requests[next->request].kind == REQUEST_FREE)
        return;
    uintptr_t chosen = next->has_returned ? events[next->end - 1].address : 0;
    for (uint32_t i = next->first; i < next->end && events[i].kind != EVENT_STORE; i++) {
        const struct heap_block *block = block_around(moment.heap, events[i].address);
        for (unsigned link = 0; events[i].kind == EVENT_LOAD && block && link < MAX_LINKS; link++)
            learner->use.searched[link] +=
                events[i].address == block->links[link].address && block->payload != chosen;
    }
}

/* A block that a free puts first on a list gets the old first block as its next. */
static void look_at_insertion(struct learner *learner, struct moment moment)
{
    const struct decoded_heap *heap = moment.heap;
    const struct event *events = moment.image->recording->events;
    if (!moment.request || moment.request->kind != REQUEST_FREE)
        return;
    uint32_t given = moment.image->recording->calls[moment.request->origin + 1].end - 1;
    const struct heap_block *block = block_at(heap, events[given].address);
    for (unsigned link = 0; block && link < MAX_LINKS; link++) {
        const struct event *load = &events[block->links[link].writer];
        while (load > events + moment.call->first && load->kind != EVENT_LOAD)
            load--;
        learner->use.from_root[link] += block->targets[link] && load->kind == EVENT_LOAD &&
                                        load->value == block->links[link].value &&
                                        !block_around(heap, load->address);
    }
}

static void look_at_lists(struct learner *learner, struct moment moment)
{
    const struct decoded_heap *heap = moment.heap;
    for (const struct heap_block *block = heap->blocks; block < heap->blocks + heap->block_count;
         block++) {
        learner->listed += block->listed_by != 0;
        learner->open_ends += block->listed_by && !block->targets[LINK_NEXT];
    }
}

/* Whether any request stores less than `limit` there. */
static bool is_given_less(const struct recording *recording, uintptr_t address, uint64_t limit)
{
    for (uint32_t i = recording->calls[0].end; i < recording->event_count; i++)
        if (recording->events[i].kind == EVENT_STORE && recording->events[i].address == address &&
            recording->events[i].value < limit)
            return true;
    return false;
}

static void look_for_last_block(struct learner *learner, struct moment moment)
{
    const struct decoded_heap *heap = moment.heap;
    size_t holes = 0;
    for (size_t i = 0; i + 1 < heap->block_count; i++)
        holes += !heap->blocks[i].is_used;
    /* Until a block is freed, every list starts with the last block too. */
    if (!heap->is_whole || holes == 0)
        return;
    const struct heap_block *last = &heap->blocks[heap->block_count - 1];
    learner->walks++;
    for (const struct heap_root *root = heap->roots; root < heap->roots + heap->root_count; root++)
        if (root->target == last->payload && is_global(root->word.address))
            vote(&learner->votes, (struct vote){{root->word.address}, 1});
}

/* A pointer to the first block or to the last starts no list, even while that block is free. */
static void learn_landmarks(struct learner *learner)
{
    const struct recording *recording = &learner->recordings[0];
    struct vote last = hold_vote(learner, look_for_last_block);
    size_t count = 0;
    /* A list that only ever holds the last block is empty at times. */
    if (learner->walks > FIRST_FREE && 10 * last.count >= 9 * learner->walks &&
        !is_given_less(recording, (uintptr_t)last.guess[0], learner->layout.first_header))
        learner->layout.landmarks[count++] = (uintptr_t)last.guess[0];
    for (uint32_t i = 0; recording->call_count > FIRST_FREE + 2 && i < recording->calls[0].end &&
                         count < MAX_LANDMARKS;
         i++) {
        const struct event *store = &recording->events[i];
        if (store->kind == EVENT_STORE && is_global(store->address) &&
            store->value - learner->layout.first_header <= learner->layout.header_offset &&
            !is_given_less(recording, store->address, UINT64_MAX) &&
            !has_role(&learner->source, outside_accessors(&learner->source, recording, store->site),
                      ROLE_LIST))
            learner->layout.landmarks[count++] = store->address;
    }
}

static void look_at_names(struct learner *learner, struct moment moment)
{
    const struct recording *recording = moment.image->recording;
    const struct decoded_heap *heap = moment.heap;
    for (const struct heap_block *block = heap->blocks; block < heap->blocks + heap->block_count;
         block++)
        for (unsigned link = 0; link < MAX_LINKS; link++)
            if (block->links[link].is_set && block->links[link].writer > moment.call->first)
                learner->use.named +=
                    (link == LINK_NEXT ? 1 : -1) *
                    direction_of_store(&learner->source, recording,
                                       recording->events[block->links[link].writer].site);
}

/* Above 0 if the file's own names for its links agree with the layout's, and below if not. */
static int vote_by_names(struct learner *learner)
{
    learner->use.named = 0;
    hold_vote(learner, look_at_names);
    return learner->use.named;
}

static void swap_links(struct heap_layout *layout)
{
    struct link_format next = layout->links[LINK_PREVIOUS];
    layout->links[LINK_PREVIOUS] = layout->links[LINK_NEXT];
    layout->links[LINK_NEXT] = next;
}

static unsigned count_listed(struct learner *learner)
{
    learner->listed = learner->open_ends = 0;
    hold_vote(learner, look_at_lists);
    return learner->listed;
}

/*
 * The next link is the one that a search follows, or else it leads from the roots to more blocks.
 * If no search got that far, or the list is a circle and works both ways, the file's own names
 * decide.
 */
static void learn_lists(struct learner *learner)
{
    struct heap_layout *layout = &learner->layout;
    learner->use = (struct link_use){0};
    hold_vote(learner, look_at_links);
    hold_vote(learner, look_at_search);
    hold_vote(learner, look_at_insertion);
    unsigned rarer = learner->use.set[1] < learner->use.set[0];
    /* A tree's links never lead back. A bug may keep a list's from being set, or set them to self.
     */
    layout->is_doubly_linked =
        layout->link_count == 2 && (learner->use.returned[rarer] || !learner->use.set[rarer] ||
                                    2 * learner->use.to_self[0] > learner->use.set[0] ||
                                    2 * learner->use.to_self[1] > learner->use.set[1]);
    if (layout->link_count == 2) {
        unsigned in_order = count_listed(learner);
        swap_links(layout);
        unsigned swapped = count_listed(learner);
        const struct link_use *use = &learner->use;
        bool is_searched = !use->searched[0] != !use->searched[1];
        bool is_inserted = !use->from_root[0] != !use->from_root[1];
        bool is_clear = 4 * in_order > 5 * swapped || 4 * swapped > 5 * in_order;
        int named = is_searched && learner->open_ends > 0 ? 0 : vote_by_names(learner);
        if (named         ? named < 0
            : is_searched ? use->searched[0] > 0
            : is_inserted ? use->from_root[0] > 0
            : is_clear    ? in_order > swapped
                          : use->searched[0] >= use->searched[1])
            swap_links(layout);
    }
    count_listed(learner);
    layout->has_roots = learner->listed > 0;
    layout->is_circular = learner->listed > 0 && learner->open_ends == 0;
}

static void look_for_cursors(struct learner *learner, struct moment moment)
{
    const struct decoded_heap *heap = moment.heap;
    for (const struct heap_root *root = heap->roots; root < heap->roots + heap->root_count; root++)
        for (size_t i = 0; is_global(root->word.address) && i < heap->block_count; i++)
            if (heap->blocks[i].listed_by && heap->blocks[i].listed_by != root->word.address &&
                heap->blocks[i].targets[LINK_NEXT] == root->target)
                vote(&learner->votes, (struct vote){{root->word.address}, 1});
}

/* No block comes before the one that starts a list, unless the list is a circle. */
static void learn_cursors(struct learner *learner)
{
    struct heap_layout *layout = &learner->layout;
    hold_vote(learner, look_for_cursors);
    for (size_t i = 0; !layout->is_circular && i < learner->votes.count && i < MAX_LANDMARKS; i++)
        layout->cursors[i] = (uintptr_t)learner->votes.all[i].guess[0];
}

void learn_free_lists(struct learner *learner)
{
    learn_landmarks(learner);
    learn_links(learner, false);
    learn_lists(learner);
    /* Old tags can pass for offsets. */
    const struct link_format *link = &learner->layout.links[0];
    if (!learner->layout.has_roots && (link->is_relative || link->base > LINK_REACH)) {
        learner->layout.link_count = 0;
        learn_links(learner, true);
        learn_lists(learner);
    }
    learn_cursors(learner);
}
