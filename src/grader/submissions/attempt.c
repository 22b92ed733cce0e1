/*
 * Picks, from all that a student handed in at one time, the file that is to be graded, and reads
 * it. Their archives are opened only if there is no mm.c outside them.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "grader/submissions/internal.h"

/* For one attempt. The whole handout, packed with its traces, is a small part of each. */
#define MAX_ARCHIVE_BYTES ((uint64_t)64 << 20)
#define MAX_UNPACKED_BYTES ((uint64_t)256 << 20)
enum { MAX_MEMBERS = 20000, MAX_ARCHIVES = 8, MAX_NESTING = 2, MAX_COMPARED = 16 };

/* ---- Names ---- */

bool is_readable_archive(const char *name)
{
    return is_named(name, "?*.@(zip|tar|tgz|tar*.gz)");
}

static bool is_drivers_file(const char *name)
{
    return is_named(name, "@(mdriver|memlib|clock|fcyc|fsecs|ftimer|stree).c");
}

/*
 * Platforms and browsers rename a second upload, as mm-1.c, "mm (1).c" or mm-UUID.c. Editors and
 * students add .txt, which may then be renamed too.
 */
enum rank rank_of_name(const char *name)
{
    enum { UUID_NAME_LENGTH = 3 + 36 };
    if (is_named(name, "mm.c"))
        return RANK_MM;
    if (is_named(name, "?*.c") || is_named(name, "?*.c.txt") || is_named(name, "mm.c[-_ (]*.txt")) {
        bool has_uuid = is_named(name, "mm-*-*-*-*-*") && strcspn(name, ".") == UUID_NAME_LENGTH;
        if (is_named(name, "mm.c*") || is_named(name, "mm[-_ (][0-9(]*") || has_uuid)
            return RANK_RENAMED_MM;
        return is_named(name, "mm-@(naive|textbook).c") ? RANK_STARTER
               : is_drivers_file(name)                  ? RANK_NOT_C
                                                        : RANK_C;
    }
    return is_readable_archive(name) || is_named(name, "?*.@(7z|rar|tar.*|tbz2|txz)") ? RANK_ARCHIVE
                                                                                      : RANK_NOT_C;
}

bool is_hidden(const struct entry *entry)
{
    return *entry->name == '.' || entry->kind == ENTRY_GRADES || is_named(entry->name, "__MACOSX");
}

bool is_clutter(const struct entry *entry)
{
    return is_named(entry->name, "@(__MACOSX|._*|.git|.github|.vscode|.idea)") ||
           (*entry->name == '.' && entry->kind == ENTRY_FILE &&
            rank_of_name(entry->name) == RANK_NOT_C);
}

bool is_our_driver(const struct entry *folder)
{
    return is_named(folder->name, "driver") && child_named(folder, "grade.sh") &&
           child_named(folder, "mdriver.c");
}

/* ---- Reading the file ---- */

PRINTF_LIKE(2, 3) static struct upload no_upload(enum upload_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct upload upload = {.status = status, .problem = must_vformat(format, arguments)};
    va_end(arguments);
    return upload;
}

/* What the file is instead of C, or NULL. */
static const char *other_format(const char *text, size_t length)
{
    enum { OPENING_BYTES = 64 };
    static const char *const formats[][2] = {
        {"%PDF", "a PDF"},           {"PK\3\4", "a zip archive or an office document"},
        {"{\\rtf", "rich text"},     {"\xff\xfe", "UTF-16 text"},
        {"\xfe\xff", "UTF-16 text"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (starts_with(text, formats[i][0]))
            return formats[i][1];
    return memchr(text, '\0', length < OPENING_BYTES ? length : OPENING_BYTES) ? "binary data"
                                                                               : NULL;
}

/* Takes `text`. If that is NULL, errno has the cause. */
static struct upload upload_of(char *text, size_t length, bool is_students_fault)
{
    if (!text && errno == EFBIG)
        return no_upload(UPLOAD_TOO_LARGE, "The file is over the limit of %s.",
                         size_text(SOURCE_LIMIT).text);
    if (!text)
        return no_upload(is_students_fault ? UPLOAD_NOT_C : UPLOAD_UNREADABLE,
                         "The file cannot be read: %s.", read_error(errno));
    const char *format = other_format(text, length);
    if (!format && strspn(text, " \t\r\n") < length)
        return (struct upload){.text = text, .length = length};
    free(text);
    return format ? no_upload(UPLOAD_NOT_C, "The file is %s. Hand in mm.c as plain text.", format)
                  : no_upload(UPLOAD_EMPTY, "The file is empty.");
}

struct upload upload_read(const struct attempt *attempt)
{
    struct upload upload = attempt->held;
    if (attempt->disk_path) {
        char *text = read_file(attempt->disk_path, SOURCE_LIMIT, &upload.length);
        return upload_of(text, upload.length, false);
    }
    if (upload.problem)
        upload.problem = must_copy(upload.problem);
    else
        upload.text = memcpy(must_calloc(upload.length + 1, 1), upload.text, upload.length);
    return upload;
}

void upload_free(struct upload *upload)
{
    free(upload->text);
    free(upload->problem);
}

void attempt_free(struct attempt *attempt)
{
    free(attempt->path);
    free(attempt->prefix);
    free(attempt->disk_path);
    upload_free(&attempt->held);
}

/* ---- Finding the candidates ---- */

struct possible_file {
    const struct entry *entry;
    const struct download_item *item;
    const char *name; /* as the student gave it */
    enum rank rank;
    int depth;    /* below the item */
    int nesting;  /* how many of the student's archives it is in */
    int error;    /* why an archive could not be opened */
    size_t order; /* in which it was found */
};

struct search {
    struct possible_file *list;
    size_t count;
    struct entry *archives[MAX_ARCHIVES];
    size_t archive_count, allocators;
    struct archive_limits allowance;
};

static bool have_same_contents(const struct entry *a, const struct entry *b)
{
    if (a->kind != ENTRY_FILE || b->kind != ENTRY_FILE)
        return false;
    size_t lengths[2];
    char *first = entry_read(a, SOURCE_LIMIT, &lengths[0]);
    char *second = entry_read(b, SOURCE_LIMIT, &lengths[1]);
    bool same =
        first && second && lengths[0] == lengths[1] && memcmp(first, second, lengths[0]) == 0;
    free(first);
    free(second);
    return same;
}

/* The handout's mm.c starts as a copy of the mm-naive.c beside it. */
static bool is_untouched(struct search *search, const struct entry *file)
{
    if (++search->allocators > MAX_COMPARED)
        return false;
    const struct entry *starter = child_named(file->parent, "mm-naive.c");
    return starter && have_same_contents(file, starter);
}

static void add_candidate(struct search *search, struct possible_file candidate)
{
    candidate.order = search->count;
    search->list = make_room(search->list, search->count, sizeof *search->list);
    search->list[search->count++] = candidate;
}

static void collect_children(struct search *search, struct possible_file folder)
{
    for (const struct entry *child = folder.entry->children; child; child = child->next) {
        struct possible_file found = {child,
                                      folder.item,
                                      child->name,
                                      rank_of_name(child->name),
                                      folder.depth + 1,
                                      .nesting = folder.nesting};
        if (is_clutter(child) || child->kind == ENTRY_GRADES || is_our_driver(child))
            continue;
        if (is_hidden(child))
            found.rank = RANK_HIDDEN;
        else if (child->kind == ENTRY_UNREADABLE)
            found.rank = RANK_UNREADABLE;
        else if (found.rank == RANK_MM && is_untouched(search, child))
            found.rank = RANK_UNTOUCHED_MM;
        if (child->kind == ENTRY_FOLDER && found.rank != RANK_HIDDEN)
            collect_children(search, found);
        else
            add_candidate(search, found);
    }
}

/* The item itself is always a candidate, so that an empty folder has a path to show. */
static void collect_item(struct search *search, const struct download_item *item)
{
    struct possible_file top = {item->entry, item, item->upload,
                                .rank = rank_of_name(item->upload)};
    if (item->is_receipt || item->entry->kind == ENTRY_FOLDER)
        top.rank = RANK_NOTHING;
    else if (item->entry->kind == ENTRY_UNREADABLE)
        top.rank = RANK_UNREADABLE;
    else if (item->file_id && top.rank == RANK_RENAMED_MM)
        top.rank = RANK_MM; /* the platform renamed it, and its id says which is the later */
    add_candidate(search, top);
    if (!item->is_receipt)
        collect_children(search, top);
}

static void open_archive(struct search *search, size_t index)
{
    struct possible_file *archive = &search->list[index], inside = *archive;
    if (search->archive_count == MAX_ARCHIVES || archive->nesting == MAX_NESTING) {
        archive->error = EFBIG;
        return;
    }
    struct entry *tree = tree_of_archive(archive->entry, &search->allowance);
    if (!tree) {
        archive->error = errno;
        return;
    }
    archive->rank = RANK_NOTHING;
    inside.entry = search->archives[search->archive_count++] = tree;
    inside.nesting++;
    collect_children(search, inside);
}

static bool has_rank(const struct search *search, enum rank rank)
{
    for (size_t i = 0; i < search->count; i++)
        if (search->list[i].rank >= rank)
            return true;
    return false;
}

static void open_archives(struct search *search)
{
    for (size_t start = 0, end; start < search->count && !has_rank(search, RANK_RENAMED_MM);
         start = end) {
        end = search->count;
        for (size_t i = start; i < end; i++) {
            const struct possible_file *file = &search->list[i];
            if (file->rank == RANK_ARCHIVE && file->entry->kind == ENTRY_FILE &&
                is_readable_archive(file->name))
                open_archive(search, i);
        }
    }
}

/* ---- Choosing among them ---- */

static int compare_merit(const struct possible_file *a, const struct possible_file *b)
{
    int order = COMPARE(b->rank, a->rank);
    order = order ? order : COMPARE(b->item->file_id, a->item->file_id);
    return order ? order : COMPARE(a->depth, b->depth);
}

static int by_merit(const void *first, const void *second)
{
    const struct possible_file *a = first, *b = second;
    return compare_merit(a, b) ? compare_merit(a, b) : COMPARE(a->order, b->order);
}

/* Past the first few it is taken to differ, so that a thousand copies cost no more than those. */
static bool differs_from_best(const struct search *search, size_t index)
{
    return index > MAX_COMPARED ||
           !have_same_contents(search->list->entry, search->list[index].entry);
}

static bool has_rival(const struct search *search)
{
    for (size_t i = 1; i < search->count && compare_merit(search->list, &search->list[i]) == 0; i++)
        if (differs_from_best(search, i))
            return true;
    return false;
}

static struct upload unopened_archive(const struct possible_file *archive)
{
    if (archive->error == EFBIG)
        return no_upload(UPLOAD_TOO_LARGE,
                         "%s is over the limits on archives: %s, or %s unpacked, with %d files, "
                         "%d archives deep. Hand in mm.c by itself.",
                         archive->name, size_text(MAX_ARCHIVE_BYTES).text,
                         size_text(MAX_UNPACKED_BYTES).text, MAX_MEMBERS, MAX_NESTING);
    if (!archive->error)
        return no_upload(UPLOAD_NOT_C, "%s is not a .zip, .tar or .tar.gz. Hand in mm.c by itself.",
                         archive->name);
    bool is_students_fault = archive->error == EBADMSG || archive->error == ENOTSUP;
    return no_upload(is_students_fault ? UPLOAD_NOT_C : UPLOAD_UNREADABLE,
                     "%s cannot be opened: %s.", archive->name, read_error(archive->error));
}

/* The status is UPLOAD_OK if there is a file to read. */
static struct upload problem_of(const struct search *search)
{
    const struct possible_file *best = search->list;
    if (best->rank == RANK_NOTHING)
        return no_upload(UPLOAD_MISSING, "No file was handed in. Hand in mm.c.");
    if (best->rank == RANK_HIDDEN)
        return no_upload(UPLOAD_MISSING,
                         "%s is hidden, and nothing else was handed in. Hand in mm.c.", best->name);
    if (best->rank == RANK_NOT_C)
        return no_upload(UPLOAD_NOT_C, "No mm.c was handed in, but %s was. Hand in mm.c by itself.",
                         best->name);
    if (best->rank == RANK_UNREADABLE)
        return no_upload(UPLOAD_UNREADABLE, "%s cannot be read.", file_name(best->entry->name));
    if (best->rank != RANK_ARCHIVE && has_rival(search))
        return no_upload(UPLOAD_AMBIGUOUS,
                         "Several different files could be the submission. Hand in one mm.c.");
    if (best->entry->kind != ENTRY_FILE)
        return no_upload(UPLOAD_NOT_A_FILE, "%s is a link or a device, not a file.", best->name);
    return best->rank == RANK_ARCHIVE ? unopened_archive(best) : (struct upload){0};
}

static struct attempt attempt_of(const struct search *search)
{
    const struct possible_file *best = search->list;
    struct attempt attempt = {
        .path = entry_path(best->entry),
        .prefix = must_copy(best->item->prefix),
        .time = best->item->time,
        .time_kind = best->item->time_kind,
        .late = best->item->late,
        .held = problem_of(search),
    };
    if (attempt.held.problem)
        return attempt;
    if (best->entry->storage == ON_DISK && (attempt.disk_path = realpath(attempt.path, NULL)))
        return attempt;
    size_t length = 0;
    char *text = entry_read(best->entry, SOURCE_LIMIT, &length);
    attempt.held = upload_of(text, length, best->nesting > 0);
    return attempt;
}

/* Why a file that was passed over might be the real one, or NULL. */
static const char *doubt_about(const struct search *search, size_t index)
{
    const struct possible_file *best = search->list, *other = &search->list[index];
    if (other->rank == RANK_HIDDEN && rank_of_name(other->name) > RANK_NOT_C)
        return "is hidden";
    if (other->error)
        return "cannot be opened";
    if (other->item->file_id > best->item->file_id && other->rank > RANK_NOT_C &&
        other->rank != RANK_STARTER)
        return "came later";
    bool may_be_the_work = other->rank >= RANK_RENAMED_MM ||
                           (other->rank == RANK_C &&
                            (other->nesting < best->nesting || best->rank == RANK_UNTOUCHED_MM));
    if (may_be_the_work && other->item->file_id == best->item->file_id &&
        differs_from_best(search, index))
        return "is different";
    return NULL;
}

/* In a folder or an archive, only what might hold code is worth the instructor's reading. */
static void pass_over(const struct search *search, struct chosen_file *choice,
                      struct strings *paths)
{
    bool is_ambiguous = choice->attempt.held.status == UPLOAD_AMBIGUOUS;
    for (size_t i = !is_ambiguous; i < search->count; i++) {
        const struct possible_file *other = &search->list[i];
        if (other->rank == RANK_NOTHING || (other->rank == RANK_NOT_C && other->depth > 0))
            continue;
        char *path = entry_path(other->entry);
        const char *doubt = choice->note || is_ambiguous ? NULL : doubt_about(search, i);
        if (doubt)
            choice->note = must_format("%s %s, and was not graded", path, doubt);
        strings_add(paths, path);
    }
}

struct chosen_file choose_file(const struct download_item *items, size_t count,
                               struct strings *passed_over)
{
    struct search search = {.allowance = {MAX_ARCHIVE_BYTES, MAX_UNPACKED_BYTES, MAX_MEMBERS}};
    do
        collect_item(&search, items++);
    while (--count > 0);
    open_archives(&search);
    qsort(search.list, search.count, sizeof *search.list, by_merit);

    struct chosen_file choice = {attempt_of(&search), .rank = search.list->rank};
    pass_over(&search, &choice, passed_over);
    while (search.archive_count > 0)
        tree_free(search.archives[--search.archive_count]);
    free(search.list);
    return choice;
}

/* ---- Attempts from outside a download ---- */

/* Frees the tree. */
static struct attempt attempt_in(struct entry *tree)
{
    struct items items = {0};
    struct strings passed_over = {0};
    struct chosen_file choice = choose_file(add_plain_item(&items, tree, "", ""), 1, &passed_over);
    free(choice.note);
    strings_free(&passed_over);
    items_free(&items);
    tree_free(tree);
    return choice.attempt;
}

struct attempt attempt_from_path(const char *path)
{
    struct attempt attempt = attempt_in(tree_of_path(path));
    attempt.is_replacement = true;
    return attempt;
}

bool attempt_from_commit(const struct student *student, int64_t deadline, struct attempt *attempt)
{
    int64_t time;
    struct entry *tree =
        *student->repository ? tree_of_commit(student->repository, deadline, &time) : NULL;
    if (!tree)
        return false;
    *attempt = attempt_in(tree);
    attempt->time = time;
    attempt->time_kind = TIME_EXACT;
    return true;
}

/* ---- Every C file ---- */

static void read_sources_in(const struct entry *entry, int nesting, source_taker *take,
                            void *context)
{
    const char *name = file_name(entry->name);
    size_t length;
    for (const struct entry *child = entry->children; child; child = child->next)
        if (!is_hidden(child) && !is_our_driver(child))
            read_sources_in(child, nesting, take, context);
    if (entry->kind != ENTRY_FILE)
        return;

    char *path = entry_path(entry), *text;
    if (is_readable_archive(name) && nesting <= MAX_NESTING) {
        struct archive_limits allowance = {MAX_ARCHIVE_BYTES, MAX_UNPACKED_BYTES, MAX_MEMBERS};
        allowance = nesting == 0 ? DOWNLOAD_ALLOWANCE : allowance;
        struct entry *tree = tree_of_archive(entry, &allowance);
        if (!tree) {
            warning("cannot open %s: %s", path, read_error(errno));
        } else {
            read_sources_in(tree, nesting + 1, take, context);
            tree_free(tree);
        }
    } else if (rank_of_name(name) >= RANK_STARTER) {
        if ((text = entry_read(entry, SOURCE_LIMIT, &length)))
            take(context, path, text);
        else
            warning("cannot read %s: %s", path, read_error(errno));
    }
    free(path);
}

void read_sources(const char *path, source_taker *take, void *context)
{
    struct entry *tree = tree_of_path(path);
    read_sources_in(tree, 0, take, context);
    tree_free(tree);
}
