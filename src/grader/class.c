/*
 * The class: everybody whom the folder of grades knows, with what they handed in. A run adds the
 * students that it was given to those of earlier runs, so regrading one of them loses nobody.
 */
#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "grader/grader.h"

/* ---- Handins ---- */

static void handins_push(struct handins *handins, struct handin handin)
{
    handins->list = must_resize(handins->list, handins->count + 1, sizeof *handins->list);
    handins->list[handins->count++] = handin;
}

static void handin_free(struct handin *handin)
{
    free(handin->path);
    free(handin->prefix);
    free(handin->problem);
}

void handins_free(struct handins *handins)
{
    for (size_t i = 0; i < handins->count; i++)
        handin_free(&handins->list[i]);
    free(handins->list);
    *handins = (struct handins){0};
}

struct handin *own_handin(const struct record *record)
{
    for (size_t i = record->handins.count; i-- > 0;)
        if (!record->handins.list[i].is_replacement)
            return &record->handins.list[i];
    return NULL;
}

char *handin_text(const struct store *store, const struct handin *handin, size_t *length)
{
    char *path = store_path(store, "sources", handin->hash.text);
    char *text = *handin->hash.text ? read_file(path, SOURCE_LIMIT, length) : NULL;
    if (text && strcmp(digest_of(text, *length).text, handin->hash.text) != 0)
        set_text(&text, NULL);
    free(path);
    return text;
}

static struct digest_text keep_source(const struct store *store, const struct upload *upload)
{
    struct digest_text hash = digest_of(upload->text, upload->length);
    size_t length;
    char *path = store_path(store, "sources", hash.text);
    char *kept = read_file(path, upload->length, &length);
    bool is_kept = kept && length == upload->length && memcmp(kept, upload->text, length) == 0;
    if (!is_kept && !write_file(path, upload->text, upload->length))
        fatal_errno("cannot write %s", path);
    free(kept);
    free(path);
    return hash;
}

static enum row_status status_of_upload(enum upload_status status)
{
    static const enum row_status statuses[] = {
        [UPLOAD_OK] = ROW_OK,
        [UPLOAD_MISSING] = ROW_MISSING,
        [UPLOAD_EMPTY] = ROW_EMPTY,
        [UPLOAD_NOT_C] = ROW_NOT_C,
        [UPLOAD_TOO_LARGE] = ROW_TOO_LARGE,
        [UPLOAD_AMBIGUOUS] = ROW_AMBIGUOUS,
        [UPLOAD_NOT_A_FILE] = ROW_NOT_A_FILE,
        [UPLOAD_UNREADABLE] = ROW_GRADER_ERROR,
    };
    return statuses[status];
}

/* A later download may give a time that the first did not, or give it again. */
static bool is_same_handin(const struct handin *kept, const struct handin *given)
{
    return strcmp(kept->hash.text, given->hash.text) == 0 && kept->status == given->status &&
           kept->late == given->late && kept->is_replacement == given->is_replacement &&
           (given->time_kind == TIME_UNKNOWN || kept->time == given->time);
}

static size_t find_handin(const struct handins *handins, const struct handin *handin)
{
    for (size_t i = 0; i < handins->count; i++)
        if (is_same_handin(&handins->list[i], handin))
            return i;
    return NOBODY;
}

/* As the last, and once only. */
static void handins_put(struct handins *handins, struct handin handin)
{
    size_t same = find_handin(handins, &handin);
    if (same < handins->count) {
        handin_free(&handins->list[same]);
        memmove(handins->list + same, handins->list + same + 1,
                (--handins->count - same) * sizeof *handins->list);
    }
    handins_push(handins, handin);
}

void handins_add(struct handins *handins, const struct store *store, const struct attempt *attempt)
{
    struct upload upload = upload_read(attempt);
    handins_put(handins,
                (struct handin){
                    .path = must_copy(attempt->path),
                    .prefix = must_copy(attempt->prefix),
                    .time = attempt->time,
                    .time_kind = attempt->time_kind,
                    .late = attempt->late,
                    .is_replacement = attempt->is_replacement,
                    .status = status_of_upload(upload.status),
                    .problem = must_copy(upload.problem ? upload.problem : ""),
                    .hash = upload.text ? keep_source(store, &upload) : (struct digest_text){""},
                });
    upload_free(&upload);
}

/* Canvas's id of the file, or Autolab's version, which ends the prefix; 0 if there is none. */
static uint64_t upload_number(const struct handin *handin)
{
    const char *end = strrchr(handin->prefix, '_');
    const char *start = end ? memrchr(handin->prefix, '_', (size_t)(end - handin->prefix)) : NULL;
    return start && !end[1] ? strtoull(start + 1, NULL, 10) : 0;
}

/* False unless the platform shows it. On Canvas, an old file can be handed in again, late. */
static bool came_before(const struct handin *a, const struct handin *b)
{
    if (a->is_replacement || b->is_replacement || a->time_kind != b->time_kind)
        return false;
    if (a->time_kind != TIME_UNKNOWN)
        return a->time < b->time;
    return upload_number(a) > 0 && upload_number(a) < upload_number(b) &&
           (a->late != LATE_YES || b->late == LATE_YES);
}

/* An older download may be given after a newer one, and must not displace its work. */
static void handins_put_in_order(struct handins *handins, struct handin handin)
{
    size_t same = find_handin(handins, &handin), place = 0;
    if (same < handins->count && came_before(&handin, &handins->list[same])) {
        handin_free(&handin);
        return;
    }
    handins_put(handins, handin);
    while (place < handins->count - 1 && !came_before(&handin, &handins->list[place]))
        place++;
    memmove(handins->list + place + 1, handins->list + place,
            (handins->count - 1 - place) * sizeof *handins->list);
    handins->list[place] = handin;
}

/* A replacement stays in force until the student hands in something new. Frees `given`. */
static void handins_merge(struct handins *kept, struct handins *given)
{
    bool stays = kept->count > 0 && kept->list[kept->count - 1].is_replacement;
    for (size_t i = 0; i < given->count; i++)
        stays &= !given->list[i].is_replacement && find_handin(kept, &given->list[i]) != NOBODY;
    for (size_t i = 0; i < given->count && !stays; i++)
        handins_put_in_order(kept, given->list[i]);
    given->count = stays ? given->count : 0;
    handins_free(given);
}

/* ---- Records ---- */

enum { IDENTITY_PARTS = 6 };

static const char *const identity_names[IDENTITY_PARTS] = {"student", "id",     "login",
                                                           "team",    "layout", "repository"};

static char **identity_part(struct record *record, size_t index)
{
    char **parts[IDENTITY_PARTS] = {&record->name, &record->id,     &record->login,
                                    &record->team, &record->layout, &record->repository};
    return parts[index];
}

/* Its reports are called `wanted`, unless someone else's are. */
static struct record *add_record(struct class *class, const char *wanted)
{
    struct record *record = must_calloc(1, sizeof *record);
    for (size_t i = 0; i < IDENTITY_PARTS; i++)
        *identity_part(record, i) = must_copy("");
    record->file_name = must_copy(wanted);
    for (unsigned n = 2; lookup_find(&class->file_names, KEY_EXACT, record->file_name) != NOBODY;)
        set_text(&record->file_name, must_format("%s-%u", wanted, n++));
    record->roster_row = NOBODY;
    record->adjustment = (struct adjustment){.grade = NAN, .extension_days = NAN, .late_days = NAN};
    record->next_partner = record;

    lookup_add(&class->file_names, KEY_EXACT, record->file_name, class->count);
    class->records = make_room(class->records, class->count, sizeof(struct record *));
    return class->records[class->count++] = record;
}

struct record *class_add(struct class *class, const char *name, const char *id, const char *login)
{
    struct student student = {.name = must_copy(name), .id = must_copy(id)};
    char *wanted = safe_file_name(&student);
    struct record *record = add_record(class, wanted);
    set_text(&record->name, student.name);
    set_text(&record->id, student.id);
    set_text(&record->login, must_copy(login));
    free(wanted);
    return record;
}

static void record_free(struct record *record)
{
    for (size_t i = 0; i < IDENTITY_PARTS; i++)
        free(*identity_part(record, i));
    for (size_t i = 0; i < record->candidate_count; i++)
        fields_free(&record->candidates[i].stored);
    free(record->candidates);
    free(record->file_name);
    handins_free(&record->handins);
    adjustment_free(&record->adjustment);
    row_free(&record->row);
    free(record);
}

bool is_on_platform(const struct record *record)
{
    return *record->id || *record->login;
}

void add_note(struct record *record, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *note = must_vformat(format, arguments);
    va_end(arguments);
    const char *earlier = row_text(&record->row, COLUMN_NOTE);
    if (*note)
        row_set(&record->row, COLUMN_NOTE, "%s%s%s", earlier, *earlier ? "; " : "", note);
    free(note);
}

void lookup_add_record(struct lookup *lookup, const struct record *record, size_t item)
{
    lookup_add(lookup, KEY_EXACT, record->name, item);
    lookup_add(lookup, KEY_EXACT, record->file_name, item);
    lookup_add(lookup, KEY_LOGIN, record->login, item);
    lookup_add(lookup, KEY_NUMBER, record->id, item);
    lookup_add(lookup, KEY_NAME, record->name, item);
}

/* ---- Records in the store ---- */

static void add_handin_fields(struct fields *fields, const struct handin *handin)
{
    fields_add(fields, "handin", "%s", handin->path);
    fields_add(fields, "prefix", "%s", handin->prefix);
    fields_add(fields, "problem", "%s", handin->problem);
    fields_add(fields, "status", "%s", status_name(handin->status));
    fields_add(fields, "hash", "%s", handin->hash.text);
    fields_add(fields, "when", "%" PRId64 " %d %d %d", handin->time, handin->time_kind,
               handin->late, handin->is_replacement);
}

/* `fields` starts at the first of those. */
static struct handin handin_from(const struct fields *fields)
{
    struct handin handin = {
        .path = must_copy(fields_get(fields, "handin")),
        .prefix = must_copy(fields_get(fields, "prefix")),
        .problem = must_copy(fields_get(fields, "problem")),
        .status = status_named(fields_get(fields, "status")),
    };
    char *rest;
    snprintf(handin.hash.text, sizeof handin.hash.text, "%s", fields_get(fields, "hash"));
    handin.time = strtoll(fields_get(fields, "when"), &rest, 10);
    handin.time_kind = (enum time_kind)strtol(rest, &rest, 10);
    handin.late = (enum late_mark)strtol(rest, &rest, 10);
    handin.is_replacement = strtol(rest, &rest, 10) != 0;
    return handin;
}

/* Its student stays in the sheet, with no grade, and the file stays as it is. */
static void mark_damaged(struct record *record)
{
    if (!*record->name)
        set_text(&record->name, must_copy(record->file_name));
    row_free(&record->row);
    row_set(&record->row, COLUMN_STATUS, "%s", status_name(ROW_GRADER_ERROR));
    row_set(&record->row, COLUMN_DETAIL, "records/%s is damaged; give this student's work again",
            record->file_name);
}

static void load_record(struct class *class, const struct store *store, const char *name)
{
    struct fields fields;
    enum load_status status = store_load(store, "records", name, &fields);
    struct record *record = add_record(class, name);
    for (size_t i = 0; i < IDENTITY_PARTS; i++)
        set_text(identity_part(record, i), must_copy(fields_get(&fields, identity_names[i])));

    record->is_unmeasured = status != LOAD_WHOLE;
    for (size_t i = 0; i < fields.count && status == LOAD_WHOLE; i++)
        if (strcmp(fields.list[i].name, "handin") == 0)
            handins_push(&record->handins,
                         handin_from(&(struct fields){fields.list + i, fields.count - i}));
    if (status != LOAD_WHOLE &&
        (status != LOAD_UNCHECKED || !row_from_fields(&record->row, &fields)))
        mark_damaged(record);
    fields_free(&fields);
}

/* Not the store's own files, nor one that a killed run was still writing. */
static int is_record(const struct dirent *entry)
{
    return *entry->d_name != '.' && fnmatch("*.+([0-9]).tmp", entry->d_name, FNM_EXTMATCH) != 0;
}

static void load_records(struct class *class, const struct store *store)
{
    struct dirent **entries;
    char *folder = store_path(store, "records", "");
    int count = scandir(folder, &entries, is_record, alphasort);
    if (count < 0)
        fatal_errno("cannot read %s", folder);
    for (int i = 0; i < count; i++) {
        load_record(class, store, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    free(folder);
}

/* What the first release published for a student is in no list, so nothing else would remove it. */
static void remove_unlisted(const struct store *store, const struct record *record)
{
    static const char *const files[][2] = {
        {"reports", ".failures"}, {"private", ".txt"}, {"private", ".hidden"}};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        char *name = must_format("%s%s", record->file_name, files[i][1]);
        char *path = store_path(store, files[i][0], name);
        if (!remove_tree(path))
            fatal_errno("cannot remove %s", path);
        free(path);
        free(name);
    }
}

static void save_record(struct record *record, const struct store *store)
{
    struct fields fields;
    if (store_load(store, "records", record->file_name, &fields) == LOAD_UNCHECKED)
        remove_unlisted(store, record);
    fields_free(&fields);

    for (size_t i = 0; i < IDENTITY_PARTS; i++)
        fields_add(&fields, identity_names[i], "%s", *identity_part(record, i));
    for (size_t i = 0; i < record->handins.count; i++)
        add_handin_fields(&fields, &record->handins.list[i]);
    store_save(store, "records", record->file_name, &fields);
    fields_free(&fields);
}

void class_save(const struct class *class, const struct store *store)
{
    for (size_t i = 0; i < class->count; i++)
        if (class->records[i]->handins.count > 0)
            save_record(class->records[i], store);
    for (size_t i = 0; i < class->merged.count; i++) {
        char *path = store_path(store, "records", class->merged.list[i]);
        if (!remove_tree(path))
            fatal_errno("cannot remove %s", path);
        free(path);
    }
}

/* ---- This run's students among those of earlier runs ---- */

struct known_students {
    struct lookup by_id;       /* which counts only within one layout */
    struct lookup on_platform; /* those who have an id or a login, by all that they are called */
    struct lookup by_name;     /* the others */
};

static char *id_key(const char *layout, const char *id)
{
    return *id ? must_format("%s/%s", layout, id) : must_copy("");
}

static struct known_students list_known(const struct class *class)
{
    struct known_students known = {0};
    for (size_t i = 0; i < class->count; i++) {
        const struct record *record = class->records[i];
        char *id = id_key(record->layout, record->id);
        lookup_add(&known.by_id, KEY_EXACT, id, i);
        lookup_add_record(is_on_platform(record) ? &known.on_platform : &known.by_name, record, i);
        free(id);
    }
    return known;
}

static size_t find_by_id(const struct known_students *known, const char *layout, const char *id)
{
    char *key = id_key(layout, id);
    size_t found = lookup_find(&known->by_id, KEY_EXACT, key);
    free(key);
    return found;
}

static bool is_plain(const struct student *student)
{
    return !*student->id && !*student->login;
}

/* The record that an earlier run made for the same person, or NULL. */
static struct record *find_known(const struct class *class, const struct known_students *known,
                                 const struct student *student)
{
    size_t found = find_by_id(known, student->layout, student->id);
    if (found == NOBODY)
        found = lookup_find(&class->file_names, KEY_EXACT, student->file_name);
    if (found == NOBODY)
        found = find_by_id(known, "", student->id); /* the first release noted no layout */
    if (found == NOBODY && !is_plain(student))
        found = lookup_find(&known->by_name, KEY_NAME, student->name);
    if (found == NOBODY && is_plain(student)) {
        found = lookup_any(&known->on_platform, student->name);
        if (found == SEVERAL)
            fatal("%s could be the work of several students; name it after the student's id",
                  last_attempt(student)->path);
    }
    return found < class->count && !class->records[found]->is_named ? class->records[found] : NULL;
}

static void take_identity(struct record *record, const struct student *student)
{
    set_text(&record->name, must_copy(student->name));
    set_text(&record->id, must_copy(student->id));
    set_text(&record->login, must_copy(student->login));
    set_text(&record->team, must_copy(student->team));
    set_text(&record->layout, must_copy(student->layout));
    set_text(&record->repository,
             *student->repository ? realpath(student->repository, NULL) : must_copy(""));
    if (!record->repository)
        fatal_errno("cannot read %s", student->repository);
}

static void take_student(struct record *record, const struct store *store,
                         const struct student *student)
{
    bool replaces = is_plain(student) && is_on_platform(record);
    struct handins given = {0};
    for (size_t i = 0; i < student->attempt_count; i++) {
        struct attempt attempt = student->attempts[i];
        attempt.is_replacement |= replaces;
        handins_add(&given, store, &attempt);
    }
    size_t earlier = record->handins.count;
    handins_merge(&record->handins, &given);
    record->has_new_work = earlier > 0 && record->handins.count > earlier;
    if (!replaces)
        take_identity(record, student);
    record->is_named = true;
    record->is_unmeasured = false;
    row_free(&record->row);
    add_note(record, "%s", student->note);
}

static void take_download(struct class *class, const struct store *store)
{
    struct known_students known = list_known(class);
    for (size_t i = 0; i < class->download.count; i++) {
        const struct student *student = &class->download.students[i];
        struct record *record = find_known(class, &known, student);
        take_student(record ? record : add_record(class, student->file_name), store, student);
    }
    lookup_free(&known.by_name);
    lookup_free(&known.on_platform);
    lookup_free(&known.by_id);
}

void class_merge(struct class *class, size_t index, struct record *owner)
{
    struct record *record = class->records[index];
    if (owner->is_unmeasured)
        row_free(&owner->row);
    owner->is_unmeasured = false;
    owner->is_named = true;
    struct handin handin = record->handins.list[--record->handins.count];
    handin.is_replacement = true;
    add_note(owner, "%s replaces what was handed in", handin.path);
    handins_put(&owner->handins, handin);

    strings_add(&class->merged, must_copy(record->file_name));
    record_free(record);
    memmove(class->records + index, class->records + index + 1,
            (--class->count - index) * sizeof(struct record *));
}

/* ---- The whole ---- */

struct class class_read(const struct store *store, const struct grading_options *options)
{
    struct class class = {0};
    class.download = submissions_read(options->inputs, options->input_count,
                                      options->single ? "single" : options->layout);
    if (!options->single)
        load_records(&class, store);
    take_download(&class, store);
    return class;
}

static int by_name(const void *first, const void *second)
{
    const struct record *a = *(struct record *const *)first, *b = *(struct record *const *)second;
    int order = strcasecmp(a->name, b->name);
    return order ? order : strcmp(a->file_name, b->file_name);
}

void class_sort(struct class *class)
{
    lookup_free(&class->file_names);
    qsort(class->records, class->count, sizeof(struct record *), by_name);
}

void class_free(struct class *class)
{
    for (size_t i = 0; i < class->count; i++)
        record_free(class->records[i]);
    free(class->records);
    lookup_free(&class->file_names);
    strings_free(&class->merged);
    submissions_free(&class->download);
}
