/*
 * Compares every file with every other, through an index of their phrases.
 *
 * Allocators are alike by nature, so a statement counts by how few files have it: not at all if the
 * handout or much of the class does. A pair's share is of the file that the other covers better, so
 * adding code to a copy does not hide it.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "grader/similarity/internal.h"

/* Shorter phrases are written alike by chance. */
enum { MIN_PHRASE_TOKENS = 9, MAX_PHRASE_STATEMENTS = 3 };

/* Neighbours in one file still match if the other has put up to this many between them. */
enum { MAX_INSERTED = 3 };

/* A phrase is common past a quarter of the files. In a small class, that could be three friends. */
#define COMMON_FRACTION 0.25
enum { NEVER_COMMON = 5, ALWAYS_COMMON = 250 };

/* Among real files, those by different people share under a half unless their starter is rare. */
#define SIMILAR_SHARE 0.7
#define MIN_EVIDENCE 8.0

/* The same policy gives the same addresses, and some policies occur to many people. */
enum { RARE_BEHAVIOUR = 4 };
#define RARE_BEHAVIOUR_FRACTION 0.01
#define MIN_OWN_FRACTION 0.45
#define MAX_GIVEN_FRACTION 0.25

#define COPIED_SHARE 0.6
#define MIN_COPIED_STATEMENTS 20.0

/* ---- Documents ---- */

static struct document *add_document(struct corpus *corpus, const char *path, char *text)
{
    corpus->documents = make_room(corpus->documents, corpus->count, sizeof *corpus->documents);
    struct document *document = &corpus->documents[corpus->count++];
    *document =
        (struct document){must_copy(path), must_copy(path), text, .outline = outline_of(text)};
    return document;
}

static void add_lab_allocator(void *corpus, const char *path, char *text)
{
    char *name = must_format("allocators/%s", file_name(path));
    add_document(corpus, name, text);
    free(name);
}

/* An installed lab may keep its solutions from this user, and a handout has none. */
static void add_lab_allocators(struct corpus *corpus, const char *home)
{
    char *folder = must_format("%s/allocators", home), *best = must_format("%s/mm.c", home);
    char *text = read_file(best, SOURCE_LIMIT, NULL);
    if (text && access(folder, R_OK | X_OK) == 0)
        read_sources(folder, add_lab_allocator, corpus);
    if (text)
        add_document(corpus, "mm.c", text);
    free(best);
    free(folder);
}

static void add_reference(void *corpus, const char *path, char *text)
{
    add_document(corpus, path, text);
}

/* ---- Phrases ---- */

struct phrase {
    uint64_t hash;
    uint32_t first, last; /* statements */
};

struct phrases {
    struct phrase *list;
    size_t count;
};

/* A name counts only as the place where the phrase first has it, which renaming leaves alone. */
struct phrase_hash {
    uint64_t hash;
    uint32_t tokens, name_count;
    uint64_t names[32];
};

static void extend_hash(struct phrase_hash *phrase, const struct outline *outline, uint32_t index)
{
    struct statement statement = outline->statements[index];
    for (uint32_t i = statement.start; i < statement.start + statement.length; i++) {
        struct token token = outline->tokens[i];
        uint32_t place = 0;
        while (token.is_name && place < phrase->name_count && phrase->names[place] != token.hash)
            place++;
        if (token.is_name && place == phrase->name_count && place < COUNT_OF(phrase->names))
            phrase->names[phrase->name_count++] = token.hash;
        phrase->hash = scramble(phrase->hash + (token.is_name ? ~(uint64_t)place : token.hash)) + 1;
    }
    phrase->hash = scramble(~phrase->hash);
    phrase->tokens += statement.length;
}

static void add_phrase(struct phrases *phrases, struct phrase phrase)
{
    phrases->list = make_room(phrases->list, phrases->count, sizeof *phrases->list);
    phrases->list[phrases->count++] = phrase;
}

/* The first statement, whose hash is `start`, and as few from `next` on as make enough tokens. */
static void add_longer_phrase(struct phrases *phrases, const struct outline *outline,
                              struct phrase_hash start, uint32_t first, uint32_t next)
{
    for (uint32_t last = next; last < next + MAX_PHRASE_STATEMENTS - 1; last++) {
        if (last >= outline->count ||
            outline->statements[last].function != outline->statements[first].function)
            return;
        extend_hash(&start, outline, last);
        if (start.tokens >= MIN_PHRASE_TOKENS) {
            add_phrase(phrases, (struct phrase){start.hash, first, last});
            return;
        }
    }
}

/* In the order of their first statements. */
static struct phrases phrases_of(const struct outline *outline, uint32_t max_gap)
{
    struct phrases phrases = {0};
    for (uint32_t first = 0; first < outline->count; first++) {
        struct phrase_hash start = {0};
        extend_hash(&start, outline, first);
        if (start.tokens >= MIN_PHRASE_TOKENS)
            add_phrase(&phrases, (struct phrase){start.hash, first, first});
        for (uint32_t gap = 0; gap <= max_gap; gap++)
            add_longer_phrase(&phrases, outline, start, first, first + 1 + gap);
    }
    return phrases;
}

/* ---- The index ---- */

static int by_phrase(const void *first, const void *second)
{
    const struct posting *a = first, *b = second;
    int order = COMPARE(a->phrase, b->phrase);
    order = order ? order : COMPARE(a->document, b->document);
    return order ? order : COMPARE(a->statement, b->statement);
}

static void build_index(struct corpus *corpus)
{
    struct posting *postings = make_room(NULL, 0, sizeof *postings);
    size_t count = 0;
    for (uint32_t i = 0; i < corpus->count; i++) {
        struct phrases phrases = phrases_of(&corpus->documents[i].outline, MAX_INSERTED);
        for (const struct phrase *at = phrases.list; phrases.count-- > 0; at++) {
            postings = make_room(postings, count, sizeof *postings);
            postings[count++] = (struct posting){at->hash, i, at->first};
        }
        free(phrases.list);
    }
    qsort(postings, count, sizeof *postings, by_phrase);
    for (size_t i = 0, *kept = &corpus->posting_count; i < count; i++)
        if (*kept == 0 || postings[i].phrase != postings[*kept - 1].phrase ||
            postings[i].document != postings[*kept - 1].document)
            postings[(*kept)++] = postings[i];
    corpus->postings = postings;
}

struct posting_range {
    const struct posting *start, *end;
};

/* The first of `range` that is not before the phrase's posting for `document`. */
static const struct posting *lower_bound(struct posting_range range, uint64_t phrase,
                                         size_t document)
{
    struct posting key = {phrase, (uint32_t)document, 0};
    while (range.start < range.end) {
        const struct posting *middle = range.start + (range.end - range.start) / 2;
        if (by_phrase(middle, &key) < 0)
            range.start = middle + 1;
        else
            range.end = middle;
    }
    return range.start;
}

/* A phrase of the document at hand, with the documents that have it. */
struct phrase_lookup {
    uint32_t first, last;
    struct posting_range lab, class;
    double rarity; /* 1 if it is in one other file at most; 0 if it is common */
};

struct phrase_lookups {
    struct phrase_lookup *list;
    size_t count, given; /* the handout's phrases are only counted */
};

static double rarity_of(const struct corpus *corpus, struct posting_range class)
{
    double files = (double)(class.end - class.start);
    double common = COMMON_FRACTION * (double)(corpus->count - corpus->first_of_class);
    return files > fmin(fmax(common, NEVER_COMMON), ALWAYS_COMMON) ? 0 : 1 / fmax(files - 1, 1);
}

static struct phrase_lookups look_up_phrases(const struct corpus *corpus, size_t document)
{
    struct phrases phrases = phrases_of(&corpus->documents[document].outline, 0);
    struct phrase_lookups lookups = {.list = must_calloc(phrases.count, sizeof *lookups.list)};
    for (size_t i = 0; i < phrases.count; i++) {
        struct phrase phrase = phrases.list[i];
        struct posting_range all = {corpus->postings, corpus->postings + corpus->posting_count};
        all.start = lower_bound(all, phrase.hash, 0);
        if (all.start->document < corpus->first_of_lab)
            continue;
        if ((size_t)(all.end - all.start) > corpus->count)
            all.end = all.start + corpus->count;
        struct posting_range class = {lower_bound(all, phrase.hash, corpus->first_of_class),
                                      lower_bound(all, phrase.hash, corpus->count)};
        lookups.list[lookups.count++] = (struct phrase_lookup){
            phrase.first, phrase.last, {all.start, class.start}, class, rarity_of(corpus, class)};
    }
    lookups.given = phrases.count - lookups.count;
    free(phrases.list);
    return lookups;
}

uint32_t *match_statements(const struct corpus *corpus, size_t document, size_t other)
{
    size_t count = corpus->documents[document].outline.count;
    uint32_t *matches = must_calloc(count, sizeof *matches);
    struct phrase_lookups lookups = look_up_phrases(corpus, document);
    for (size_t i = 0; i < count; i++)
        matches[i] = NO_STATEMENT;
    for (const struct phrase_lookup *at = lookups.list; at < lookups.list + lookups.count; at++) {
        const struct posting *found = lower_bound(at->class, at->class.start->phrase, other);
        if (at->rarity > 0 && found < at->class.end && found->document == other)
            for (uint32_t statement = at->first; statement <= at->last; statement++)
                matches[statement] = found->statement;
    }
    free(lookups.list);
    return matches;
}

/* ---- How much of one document is in each of the others ---- */

/* A statement weighs as much as its rarest phrase, of those that the other document has too. */
struct overlap {
    double weight;
    double evidence;    /* the same, but less eroded when a whole group has the phrase */
    uint32_t statement; /* the last to be counted, and what it was counted as */
    double counted;
};

static void count_statement(struct overlap *overlap, uint32_t statement, double weight)
{
    double before = overlap->statement == statement ? overlap->counted : 0;
    if (weight <= before)
        return;
    *overlap = (struct overlap){overlap->weight + weight - before,
                                overlap->evidence + sqrt(weight) - sqrt(before), statement, weight};
}

enum scope {
    WITH_CLASS, /* by rarity */
    WITH_LAB,   /* a copy of our allocator is one however many make it */
};

/* One for each document, the given one included, whose own is its whole weight. */
static struct overlap *overlaps_of(const struct corpus *corpus, size_t document,
                                   struct phrase_lookups lookups, enum scope scope)
{
    struct overlap *overlaps = must_calloc(corpus->count, sizeof *overlaps);
    const struct phrase_lookup *first = lookups.list, *end = lookups.list + lookups.count;
    for (uint32_t statement = 0; first < end; statement++) {
        while (first < end && first->last < statement)
            first++;
        for (const struct phrase_lookup *at = first; at < end && at->first <= statement; at++) {
            double weight = at->last < statement ? 0 : scope == WITH_LAB ? 1 : at->rarity;
            bool needs_lab = scope == WITH_LAB && document >= corpus->first_of_class;
            struct posting_range range = needs_lab ? at->lab : at->class;
            count_statement(&overlaps[document], statement, weight);
            for (; weight > 0 && range.start < range.end; range.start++)
                count_statement(&overlaps[range.start->document], statement, weight);
        }
    }
    return overlaps;
}

static void note_copy(const struct document *student, const struct document *ours,
                      struct overlap shared, struct overlap whole)
{
    struct compared_file *file = student->file;
    if (file && shared.weight >= MIN_COPIED_STATEMENTS &&
        shared.weight / whole.weight > fmax(COPIED_SHARE, file->copy_share)) {
        file->copy_of = ours->name;
        file->copy_share = shared.weight / whole.weight;
    }
}

/* From each side, so that neither padding nor trimming hides a copy. */
static void compare_with_lab(const struct corpus *corpus, size_t document,
                             struct phrase_lookups lookups)
{
    struct overlap *overlaps = overlaps_of(corpus, document, lookups, WITH_LAB);
    const struct document *documents = corpus->documents;
    for (size_t other = corpus->first_of_lab; other < corpus->count; other++) {
        if (document < corpus->first_of_class)
            note_copy(&documents[other], &documents[document], overlaps[other], overlaps[document]);
        else if (other < corpus->first_of_class)
            note_copy(&documents[document], &documents[other], overlaps[other], overlaps[document]);
    }
    free(overlaps);
}

/* ---- Pairs ---- */

static bool are_partners(const struct compared_file *a, const struct compared_file *b)
{
    return a && b && *a->team && strcmp(a->team, b->team) == 0;
}

static bool have_same_behaviour(const struct compared_file *a, const struct compared_file *b)
{
    return a && b && a->behaviour != 0 && a->behaviour == b->behaviour;
}

/*
 * A file that is largely the handout's or the book's may well behave as they do, and in a small
 * class that would look rare.
 */
static bool has_rare_behaviour(const struct corpus *corpus, size_t document,
                               struct phrase_lookups lookups, struct overlap whole)
{
    const struct document *own = &corpus->documents[document];
    double alike = 0, students = 0;
    for (size_t i = corpus->first_of_class; i < corpus->count; i++) {
        alike += have_same_behaviour(own->file, corpus->documents[i].file);
        students += corpus->documents[i].file != NULL;
    }
    return alike <= fmax(RARE_BEHAVIOUR, RARE_BEHAVIOUR_FRACTION * students) &&
           (double)lookups.given < MAX_GIVEN_FRACTION * (double)(lookups.given + lookups.count) &&
           whole.evidence >= fmax(MIN_EVIDENCE, MIN_OWN_FRACTION * (double)own->outline.count);
}

static void add_pair(struct similarity *similarity, size_t a, size_t b, struct similar_pair pair)
{
    pair.documents[0] = a < b ? a : b;
    pair.documents[1] = a < b ? b : a;
    pair.first = similarity->corpus->documents[pair.documents[0]].name;
    pair.second = similarity->corpus->documents[pair.documents[1]].name;
    similarity->pairs = make_room(similarity->pairs, similarity->pair_count, sizeof pair);
    similarity->pairs[similarity->pair_count++] = pair;
}

static void find_pairs(struct similarity *similarity, size_t document,
                       struct phrase_lookups lookups)
{
    const struct corpus *corpus = similarity->corpus;
    struct overlap *overlaps = overlaps_of(corpus, document, lookups, WITH_CLASS);
    struct document *own = &corpus->documents[document];
    own->has_rare_behaviour = has_rare_behaviour(corpus, document, lookups, overlaps[document]);
    for (size_t i = corpus->first_of_class; i < corpus->count; i++) {
        const struct document *other = &corpus->documents[i];
        if (other == own || (!own->file && !other->file) || are_partners(own->file, other->file))
            continue;
        struct similar_pair pair = {
            .share = overlaps[i].weight > 0 ? overlaps[i].weight / overlaps[document].weight : 0,
            .evidence = overlaps[i].evidence,
            .has_same_addresses = own->has_rare_behaviour && other->has_rare_behaviour &&
                                  have_same_behaviour(own->file, other->file),
        };
        if (pair.has_same_addresses ||
            (pair.share >= SIMILAR_SHARE && pair.evidence >= MIN_EVIDENCE))
            add_pair(similarity, document, i, pair);
    }
    free(overlaps);
}

static int by_documents(const void *first, const void *second)
{
    const struct similar_pair *a = first, *b = second;
    int order = COMPARE(a->documents[0], b->documents[0]);
    return order ? order : COMPARE(a->documents[1], b->documents[1]);
}

/* By the share as it is shown, in hundredths. */
static int by_likelihood(const void *first, const void *second)
{
    const struct similar_pair *a = first, *b = second;
    int order = COMPARE(lround(100 * b->share), lround(100 * a->share));
    order = order ? order : COMPARE(b->has_same_addresses, a->has_same_addresses);
    order = order ? order : COMPARE(b->evidence, a->evidence);
    return order ? order : by_documents(a, b);
}

/* A pair may have been found from each side. */
static void rank_pairs(struct similarity *similarity)
{
    struct similar_pair *pairs = similarity->pairs, *kept = pairs;
    if (similarity->pair_count == 0)
        return;
    qsort(pairs, similarity->pair_count, sizeof *pairs, by_documents);
    for (const struct similar_pair *at = pairs + 1; at < pairs + similarity->pair_count; at++) {
        if (by_documents(at, kept) != 0)
            *++kept = *at;
        kept->share = fmax(kept->share, at->share);
        kept->evidence = fmax(kept->evidence, at->evidence);
        kept->has_same_addresses |= at->has_same_addresses;
    }
    similarity->pair_count = (size_t)(kept + 1 - pairs);
    qsort(pairs, similarity->pair_count, sizeof *pairs, by_likelihood);
}

struct similarity find_similar(struct compared_file *files, size_t count,
                               struct comparison_settings settings)
{
    struct corpus *corpus = must_calloc(1, sizeof *corpus);
    for (size_t i = 0; i < settings.handout.count; i++)
        add_document(corpus, "the handout", must_copy(settings.handout.list[i]));
    corpus->first_of_lab = corpus->count;
    add_lab_allocators(corpus, settings.home);
    corpus->first_of_class = corpus->count;
    for (struct compared_file *file = files; count-- > 0; file++) {
        struct document *document = add_document(corpus, file->path, must_copy(file->text));
        set_text(&document->name, must_copy(file->name));
        document->file = file;
        file->copy_of = NULL;
        file->copy_share = 0;
    }
    for (size_t i = 0; i < settings.against.count; i++) {
        size_t before = corpus->count;
        read_sources(settings.against.list[i], add_reference, corpus);
        if (corpus->count == before)
            warning("%s has no C file to compare with", settings.against.list[i]);
    }
    build_index(corpus);

    struct similarity similarity = {.corpus = corpus};
    for (size_t i = corpus->first_of_lab; i < corpus->count; i++) {
        struct phrase_lookups lookups = look_up_phrases(corpus, i);
        compare_with_lab(corpus, i, lookups);
        if (i >= corpus->first_of_class)
            find_pairs(&similarity, i, lookups);
        free(lookups.list);
    }
    rank_pairs(&similarity);
    return similarity;
}

void similarity_free(struct similarity *similarity)
{
    struct corpus *corpus = similarity->corpus;
    for (size_t i = 0; i < corpus->count; i++) {
        outline_free(&corpus->documents[i].outline);
        free(corpus->documents[i].name);
        free(corpus->documents[i].path);
        free(corpus->documents[i].text);
    }
    free(corpus->documents);
    free(corpus->postings);
    free(corpus);
    free(similarity->pairs);
}
