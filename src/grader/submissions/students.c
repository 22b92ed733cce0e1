/*
 * Gathers the items of all the downloads into students, and each student's into attempts.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "grader/digest.h"
#include "grader/submissions/internal.h"

/* A student, with what is needed only until all of them have been gathered. */
struct draft {
    struct student student;
    const struct download_item *first; /* of the items that named the student */
};

struct drafts {
    struct draft *list;
    size_t count;
};

/* ---- Names ---- */

static const char *next_letter(const char *at)
{
    while (*at && !isalnum((unsigned char)*at) && !(*at & 0x80))
        at++;
    return at;
}

/* Compares the letters and digits of `word` with those of `text`, up to any `stop` in it. */
static bool has_same_letters(const char *word, const char *text, char stop)
{
    const char *end = strchrnul(text, stop);
    word = next_letter(word), text = next_letter(text);
    if (!*word)
        return false;
    while (*word && text < end && tolower((unsigned char)*word) == tolower((unsigned char)*text))
        word = next_letter(word + 1), text = next_letter(text + 1);
    return !*word && text >= end;
}

static bool student_is_called(const struct student *student, const char *word)
{
    return has_same_letters(word, student->name, '\0') ||
           has_same_letters(word, student->id, '\0') ||
           has_same_letters(word, student->login, '\0') ||
           has_same_letters(word, student->login, '@') ||
           has_same_letters(word, student->file_name, '\0');
}

/* Letters of any alphabet stay. What a shell or a file system would trip over does not. */
char *safe_file_name(const struct student *student)
{
    enum { LONGEST = 120 };
    const char *id =
        ends_with(student->name, student->id) && strchr(student->name, '_') ? "" : student->id;
    char *whole = must_format("%s%s%s", student->name, *id ? "_" : "", id);
    char *name = must_calloc(LONGEST + 8, 1), *end = name;
    for (const char *at = *whole ? whole : "_"; *at && end - name < LONGEST;) {
        size_t length = printable_length(at);
        bool harmless =
            length > 1 || isalnum((unsigned char)*at) || (end > name && strchr("@.-", *at));
        end = harmless ? mempcpy(end, at, length) : stpcpy(end, "_");
        at += harmless ? length : 1;
    }
    free(whole);
    return name;
}

/* ---- One student's attempts ---- */

static int by_attempt(const void *first, const void *second)
{
    const struct download_item *a = first, *b = second;
    int order = strcmp(a->key, b->key);
    order = order ? order : COMPARE(a->version, b->version);
    return order ? order : COMPARE(a->batch, b->batch);
}

static int by_owner(const void *first, const void *second)
{
    const struct download_item *a = first, *b = second;
    return by_attempt(a, b) ? by_attempt(a, b) : strcmp(a->entry->name, b->entry->name);
}

static void add_attempt(struct student *student, struct attempt attempt)
{
    student->attempts =
        make_room(student->attempts, student->attempt_count, sizeof *student->attempts);
    student->attempts[student->attempt_count++] = attempt;
}

static void drop_attempt(struct student *student, struct chosen_file *choice)
{
    if (choice->rank > RANK_NOTHING)
        strings_add(&student->passed_over, must_copy(choice->attempt.path));
    attempt_free(&choice->attempt);
}

/*
 * What comes after the last mm.c may be a helper, an essay, or the final version under another
 * name. It is pointed out, but is not an attempt; nor is anything earlier that has no code.
 */
static void keep_attempts(struct student *student, struct chosen_file *choices, size_t count)
{
    size_t last = 0;
    for (size_t i = 1; i < count; i++)
        if (choices[i].rank >= choices[last].rank || choices[i].rank >= RANK_RENAMED_MM)
            last = i;
    student->note = must_copy(choices[last].note ? choices[last].note : "");
    for (size_t i = 0; i < count; i++) {
        bool has_code = choices[i].rank > RANK_NOT_C;
        if (i > last && has_code)
            set_text(&student->note,
                     must_format("%s came later, and was not graded", choices[i].attempt.path));
        if (i == last || (i < last && has_code))
            add_attempt(student, choices[i].attempt);
        else
            drop_attempt(student, &choices[i]);
        free(choices[i].note);
    }
}

static char *repository_of(const struct entry *folder)
{
    const struct entry *git = child_named(folder, ".git");
    const struct entry *top = folder;
    while (top->parent)
        top = top->parent;
    return git && git->kind == ENTRY_FOLDER && !top->memory.bytes ? entry_path(git) : must_copy("");
}

/* `items` are all one student's, in the order of their attempts. */
static struct draft draft_of(const struct download_item *items, size_t count)
{
    const struct download_item *latest = &items[count - 1];
    struct student student = {
        .name = must_copy(latest->name),
        .id = must_copy(latest->id),
        .login = must_copy(latest->login),
        .team = must_copy(latest->team),
        .layout = layout_of(latest),
        .repository = repository_of(latest->entry),
    };
    struct chosen_file *choices = must_calloc(count, sizeof *choices);
    size_t attempts = 0;
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && by_attempt(&items[start], &items[end]) == 0)
            end++;
        choices[attempts++] = choose_file(items + start, end - start, &student.passed_over);
    }
    keep_attempts(&student, choices, attempts);
    free(choices);
    student.file_name = safe_file_name(&student);
    return (struct draft){student, items};
}

static void student_free(struct student *student)
{
    for (size_t i = 0; i < student->attempt_count; i++)
        attempt_free(&student->attempts[i]);
    free(student->attempts);
    strings_free(&student->passed_over);
    free(student->name);
    free(student->id);
    free(student->login);
    free(student->team);
    free(student->file_name);
    free(student->repository);
    free(student->note);
}

static struct drafts gather(struct items *items)
{
    struct drafts drafts = {.list = must_calloc(items->count, sizeof *drafts.list)};
    if (items->count > 0)
        qsort(items->list, items->count, sizeof *items->list, by_owner);
    for (size_t start = 0, end = 1; start < items->count; start = end++) {
        while (end < items->count && strcmp(items->list[start].key, items->list[end].key) == 0)
            end++;
        drafts.list[drafts.count++] = draft_of(items->list + start, end - start);
    }
    return drafts;
}

/* GitHub Classroom calls each repository ASSIGNMENT-USER. */
static void find_repositories_logins(struct drafts *drafts)
{
    const char *first = NULL;
    size_t shared = SIZE_MAX;
    for (size_t i = 0; i < drafts->count; i++) {
        const struct student *student = &drafts->list[i].student;
        if (!*student->repository)
            continue;
        size_t length = 0;
        while (first && first[length] && first[length] == student->name[length])
            length++;
        shared = first && length < shared ? length : shared;
        first = first ? first : student->name;
    }
    while (shared != SIZE_MAX && shared > 0 && first[shared - 1] != '-')
        shared--;
    for (size_t i = 0; i < drafts->count && shared != SIZE_MAX && shared > 0; i++) {
        struct student *student = &drafts->list[i].student;
        if (*student->repository && !*student->login)
            set_text(&student->login, must_copy(student->name + shared));
    }
}

/* ---- A later file in place of a student's ---- */

/* Two sections may each have a folder "jdoe", and they are two students. */
static bool may_replace(const struct download_item *later, const struct download_item *earlier)
{
    bool is_named_file = later->is_alone && later->entry->kind == ENTRY_FILE &&
                         rank_of_name(later->upload) != RANK_MM;
    return earlier->batch < later->batch &&
           (earlier->platform || is_named_file || (later->is_alone && !earlier->is_alone));
}

static struct student *find_replaced(struct drafts *drafts, struct draft *later)
{
    struct student *found = NULL;
    bool follows_platform = false;
    for (struct draft *other = drafts->list; other < drafts->list + drafts->count; other++) {
        if (!other->student.attempt_count || !may_replace(later->first, other->first))
            continue;
        follows_platform |= other->first->platform != NULL;
        if (!student_is_called(&other->student, later->student.name))
            continue;
        if (found)
            fatal("%s could replace %s or %s; name it after the student's id, or put it in place",
                  last_attempt(&later->student)->path, last_attempt(found)->path,
                  last_attempt(&other->student)->path);
        found = &other->student;
    }
    if (!found && follows_platform)
        set_text(&later->student.note, must_copy("nobody in the download has this name"));
    return found;
}

/* The later student is left with no attempts. */
static void replace(struct student *student, struct student *later)
{
    struct attempt attempt = later->attempts[--later->attempt_count];
    attempt.is_replacement = true;
    set_text(&attempt.prefix, must_copy(last_attempt(student)->prefix));
    set_text(&student->note,
             must_format("%s replaces %s", attempt.path, last_attempt(student)->path));
    add_attempt(student, attempt);
    for (size_t i = 0; i < later->passed_over.count; i++)
        strings_add(&student->passed_over, must_copy(later->passed_over.list[i]));
}

static int by_batch(const void *first, const void *second)
{
    const struct download_item *a = ((const struct draft *)first)->first;
    const struct download_item *b = ((const struct draft *)second)->first;
    return a->batch != b->batch ? COMPARE(a->batch, b->batch) : strcmp(a->key, b->key);
}

static void make_replacements(struct drafts *drafts)
{
    size_t kept = 0;
    qsort(drafts->list, drafts->count, sizeof *drafts->list, by_batch);
    for (size_t i = 0; i < drafts->count; i++) {
        struct draft later = drafts->list[i];
        struct drafts earlier = {drafts->list, later.first->batch > 0 ? kept : 0};
        struct student *replaced = later.first->platform ? NULL : find_replaced(&earlier, &later);
        if (replaced) {
            replace(replaced, &later.student);
            student_free(&later.student);
        } else {
            drafts->list[kept++] = later;
        }
    }
    drafts->count = kept;
}

/* ---- Telling students apart ---- */

typedef int order(const void *first, const void *second);

static int by_name(const void *first, const void *second)
{
    const struct student *a = first, *b = second;
    return strcasecmp(a->name, b->name) ? strcasecmp(a->name, b->name) : strcmp(a->id, b->id);
}

static int by_file_name(const void *first, const void *second)
{
    const struct student *a = first, *b = second;
    return strcasecmp(a->file_name, b->file_name);
}

static int by_team(const void *first, const void *second)
{
    const struct student *a = first, *b = second;
    return strcmp(a->team, b->team);
}

/* Sorts, and tells `settle` of each student whether another comes in the same place. */
static void settle_ties(struct drafts *drafts, order *compare, void (*settle)(struct draft *, bool))
{
    bool tied_with_last = false;
    qsort(drafts->list, drafts->count, sizeof *drafts->list, compare);
    for (size_t i = 0; i < drafts->count; i++) {
        struct draft *draft = &drafts->list[i];
        bool tied_with_next = i + 1 < drafts->count && compare(draft, draft + 1) == 0;
        settle(draft, tied_with_last || tied_with_next);
        tied_with_last = tied_with_next;
    }
}

static void name_by_path(struct draft *draft, bool has_namesake)
{
    if (!has_namesake)
        return;
    if (!draft->first->platform)
        set_text(&draft->student.name, must_copy(strchr(draft->first->key, '/') + 1));
    set_text(&draft->student.file_name, safe_file_name(&draft->student));
    set_text(&draft->student.note, must_copy("another row has the same name"));
}

static void add_hash_of_key(struct draft *draft, bool is_taken)
{
    struct digest digest = digest_start();
    digest_add_text(&digest, draft->first->key);
    if (is_taken)
        append(&draft->student.file_name, "-%.8s", digest_text(digest).text);
}

static void leave_team_of_one(struct draft *draft, bool has_partner)
{
    if (!has_partner)
        *draft->student.team = '\0';
}

/* A name may only look like a team's. Partners are those who also have the very same file. */
static void confirm_teams(struct drafts *drafts)
{
    for (size_t i = 0; i < drafts->count; i++) {
        struct student *student = &drafts->list[i].student;
        if (!*student->team)
            continue;
        struct upload upload = upload_read(last_attempt(student));
        append(&student->team, " (%08x)", (unsigned)crc32_of(upload.text, upload.length));
        upload_free(&upload);
    }
    settle_ties(drafts, by_team, leave_team_of_one);
}

/* ---- The whole ---- */

/* Paths that a shell's pattern gave, as download/[a-z]* does, are one download. */
static bool continues_batch(char *const *paths, const struct download_item *item,
                            const struct download_item *before)
{
    char *folder = folder_of(paths[0]), *folder_before = folder_of(paths[-1]);
    bool continues = item->is_alone && before->is_alone && strcmp(folder, folder_before) == 0;
    free(folder_before);
    free(folder);
    return continues;
}

static void describe_downloads(struct submissions *submissions, const struct items *items,
                               const struct strings *batches)
{
    for (size_t batch = 0; batch < batches->count; batch++) {
        const struct download_item *last = NULL;
        size_t count = 0;
        for (const struct download_item *item = items->list; item < items->list + items->count;
             item++) {
            if (item->batch != batch || item->is_alone)
                continue;
            count += !last || strcmp(last->key, item->key) != 0;
            last = item;
        }
        if (last)
            strings_add(&submissions->layouts,
                        must_format("%s: %zu student%s, in the layout %s", batches->list[batch],
                                    count, plural(count), layout_of(last)));
    }
}

static void make_students(struct submissions *submissions, struct items *items)
{
    complete_items(items);
    struct drafts drafts = gather(items);
    confirm_teams(&drafts);
    find_repositories_logins(&drafts);
    make_replacements(&drafts);
    settle_ties(&drafts, by_name, name_by_path);
    settle_ties(&drafts, by_file_name, add_hash_of_key);
    qsort(drafts.list, drafts.count, sizeof *drafts.list, by_name);

    submissions->students = must_calloc(drafts.count, sizeof *submissions->students);
    for (size_t i = 0; i < drafts.count; i++)
        submissions->students[submissions->count++] = drafts.list[i].student;
    free(drafts.list);
}

struct submissions submissions_read(char *const *paths, size_t count, const char *layout)
{
    struct submissions submissions = {0};
    struct items items = {0};
    struct strings batches = {0}; /* the first path of each */
    struct entry **trees = must_calloc(count, sizeof(struct entry *));
    check_layout(layout);
    for (size_t i = 0; i < count; i++) {
        size_t first = items.count;
        trees[i] = read_input(paths[i], layout, &items, &submissions.unplaced);
        if (first < items.count &&
            (first == 0 || !continues_batch(&paths[i], &items.list[first], &items.list[first - 1])))
            strings_add(&batches, must_copy(paths[i]));
        for (size_t j = first; j < items.count; j++)
            items.list[j].batch = batches.count - 1;
    }
    make_students(&submissions, &items);
    describe_downloads(&submissions, &items, &batches);

    items_free(&items);
    strings_free(&batches);
    for (size_t i = 0; i < count; i++)
        tree_free(trees[i]);
    free(trees);
    return submissions;
}

void submissions_free(struct submissions *submissions)
{
    for (size_t i = 0; i < submissions->count; i++)
        student_free(&submissions->students[i]);
    free(submissions->students);
    strings_free(&submissions->layouts);
    strings_free(&submissions->unplaced);
}
