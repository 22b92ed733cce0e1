/*
 * The names that each platform gives to the files of a bulk download. To add a platform, add a row
 * to the table at the end of this file.
 */
#include <errno.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "grader/submissions/internal.h"

enum { MAX_GROUPS = 8, MAX_PLATFORMS = 32 };

void set_text(char **text, char *replacement)
{
    free(*text);
    *text = replacement;
}

/* ---- Items ---- */

static char **texts_of(struct download_item *item, size_t index)
{
    char **texts[] = {&item->key,  &item->name,   &item->id,    &item->login,
                      &item->team, &item->prefix, &item->upload};
    return index < COUNT_OF(texts) ? texts[index] : NULL;
}

static struct download_item *move_item(struct items *to, struct download_item item)
{
    to->list = make_room(to->list, to->count, sizeof *to->list);
    to->list[to->count] = item;
    return &to->list[to->count++];
}

/* With a copy of each string, and "" for any that is NULL. */
static struct download_item *add_item(struct items *items, struct download_item item)
{
    char **text;
    for (size_t i = 0; (text = texts_of(&item, i)); i++)
        *text = must_copy(*text ? *text : "");
    return move_item(items, item);
}

void items_free(struct items *items)
{
    char **text;
    for (size_t i = 0; i < items->count; i++)
        for (size_t j = 0; (text = texts_of(&items->list[i], j)); j++)
            free(*text);
    free(items->list);
}

struct download_item *add_plain_item(struct items *items, const struct entry *entry,
                                     const char *name, const char *path)
{
    struct download_item *item = add_item(items, (struct download_item){.entry = entry});
    set_text(&item->key, must_format("path/%s", path));
    set_text(&item->name, must_copy(name));
    set_text(&item->upload, must_copy(file_name(entry->name)));
    return item;
}

/* ---- Reading a name ---- */

struct match {
    const char *name;
    regmatch_t groups[MAX_GROUPS];
};

static const regex_t *compiled_pattern(const struct platform *platform)
{
    static regex_t compiled[MAX_PLATFORMS];
    regex_t *pattern = &compiled[platform - platforms];
    if (pattern->re_nsub == 0 && regcomp(pattern, platform->pattern, REG_EXTENDED) != 0)
        fatal("bad pattern: %s", platform->pattern);
    return pattern;
}

static bool match_name(const struct platform *platform, const char *name, struct match *match)
{
    match->name = name;
    return regexec(compiled_pattern(platform), name, MAX_GROUPS, match->groups, 0) == 0 &&
           (match->groups[0].rm_so > 0 || platform->name);
}

static bool has_group(const struct match *match, int group)
{
    return group > 0 && match->groups[group].rm_so >= 0;
}

static char *group_text(const struct match *match, int group)
{
    if (!has_group(match, group))
        return must_copy("");
    regmatch_t span = match->groups[group];
    return must_format("%.*s", span.rm_eo - span.rm_so, match->name + span.rm_so);
}

static int64_t group_number(const struct match *match, int group)
{
    return has_group(match, group) ? strtoll(match->name + match->groups[group].rm_so, NULL, 10)
                                   : 0;
}

/* Attempts are in the order of their times, if they have any. */
static void set_time(struct download_item *item, struct tm time, enum time_kind kind)
{
    long offset = time.tm_gmtoff;
    item->version = item->time = (int64_t)timegm(&time) - offset;
    item->time_kind = kind;
}

static void read_time(struct download_item *item, const struct match *match)
{
    const struct platform *platform = item->platform;
    char *start = group_text(match, platform->time), *rest = group_text(match, platform->minutes);
    char *text = must_format("%s%s%s", start, *rest ? ":" : "", rest);
    for (size_t i = 0; i < COUNT_OF(platform->time_formats) && platform->time_formats[i]; i++) {
        struct tm time = {0};
        const char *end = strptime(text, platform->time_formats[i], &time);
        if (end && !*end)
            set_time(item, time, TIME_LOCAL);
    }
    free(text);
    free(rest);
    free(start);
}

static struct download_item *add_match(struct items *items, const struct platform *platform,
                                       const struct entry *entry, const struct match *match)
{
    struct download_item *item =
        add_item(items, (struct download_item){.entry = entry, .platform = platform});
    const regmatch_t *groups = match->groups;
    int upload = platform->upload ? groups[platform->upload].rm_so : groups[0].rm_eo;

    set_text(&item->name, platform->name ? group_text(match, platform->name)
                                         : must_format("%.*s", groups[0].rm_so, match->name));
    set_text(&item->id, group_text(match, platform->id));
    set_text(&item->key, must_format("%s/%s/%s", platform->layout, item->name, item->id));
    set_text(&item->prefix, must_format("%.*s", upload, match->name));
    set_text(&item->upload, must_copy(match->name + upload));
    item->is_receipt = has_group(match, platform->receipt);
    item->file_id = (uint64_t)group_number(match, platform->file_id);
    item->version = group_number(match, platform->version);
    if (platform->late) {
        item->late = has_group(match, platform->late) ? LATE_YES : LATE_NO;
        item->version = item->late; /* one download has one attempt, but two may share a folder */
    }
    read_time(item, match);
    return item;
}

#define NUMBERED_FILE "+([0-9])_*"

bool platform_matches(const struct platform *platform, const struct entry *entry)
{
    struct match match;
    if (!match_name(platform, file_name(entry->name), &match))
        return false;
    if (!platform->numbers_files || has_group(&match, platform->version))
        return true;
    return entry->kind == ENTRY_FOLDER && (!entry->children || child_named(entry, NUMBERED_FILE));
}

void add_platform_items(struct items *items, const struct platform *platform,
                        const struct entry *entry)
{
    struct match match;
    if (!match_name(platform, file_name(entry->name), &match))
        return;
    if (!platform->numbers_files || has_group(&match, platform->version) || !entry->children) {
        add_match(items, platform, entry, &match);
        return;
    }
    for (const struct entry *child = entry->children; child; child = child->next) {
        struct download_item *item = add_match(items, platform, child, &match);
        bool is_numbered = is_named(child->name, NUMBERED_FILE);
        item->version = is_numbered ? strtoll(child->name, NULL, 10) : 0;
        item->is_receipt = is_named(child->name, "annotated_" NUMBERED_FILE);
        set_text(&item->upload,
                 must_copy(is_numbered ? strchr(child->name, '_') + 1 : child->name));
    }
}

/* ---- What one name does not say ---- */

/* A team's files go to each member as "TEAM-Jane Doe". Mary-Jane's team of one is dropped later. */
static void complete_moodle(struct items *items)
{
    for (struct download_item *item = items->list; item < items->list + items->count; item++) {
        const char *dash = strchr(item->name, '-');
        set_text(&item->team, must_format("%.*s", dash ? (int)(dash - item->name) : 0, item->name));
    }
}

/* In "TITLE_user", either may hold underscores. The title is what all the names start with. */
static void complete_blackboard(struct items *items)
{
    char *title = NULL;
    for (struct download_item *item = items->list; item < items->list + items->count; item++) {
        const char *last = strrchr(item->name, '_');
        if (last && (!title || (size_t)(last + 1 - item->name) < strlen(title)))
            set_text(&title, must_format("%.*s", (int)(last + 1 - item->name), item->name));
    }
    for (struct download_item *item = items->list; item < items->list + items->count; item++) {
        if (title && starts_with(item->name, title))
            set_text(&item->name, must_copy(item->name + strlen(title)));
        set_text(&item->login, must_copy(item->name));
    }
    free(title);
}

/* The name starts with "USER-FOLDER - ", which are Brightspace's own numbers. */
static void complete_brightspace(struct items *items)
{
    for (struct download_item *item = items->list; item < items->list + items->count; item++) {
        if (!is_named(item->name, "+([0-9])-+([0-9]) - ?*"))
            continue;
        set_text(&item->id, must_format("%.*s", (int)strcspn(item->name, "-"), item->name));
        set_text(&item->name, must_copy(strstr(item->name, " - ") + strlen(" - ")));
    }
}

static void complete_autolab(struct items *items)
{
    for (struct download_item *item = items->list; item < items->list + items->count; item++)
        set_text(&item->login, must_copy(item->name));
}

/* ---- Gradescope's list of submitters ---- */

#define GRADESCOPE_LIST "submission_metadata.yml"

/* Sets `*value` if `line` is "KEY: VALUE". Between YAML's single quotes, a quote is doubled. */
static void read_field(const char *line, const char *key, char **value)
{
    if (!starts_with(line, key))
        return;
    line += strlen(key) + strspn(line + strlen(key), " ");
    char quote = (char)(*line == '\'' || *line == '"' ? *line++ : '\0'), *end;
    set_text(value, end = must_copy(line));
    for (; *line && *line != '\r' && (*line != quote || line[1] == quote); line++) {
        line += *line == quote || (quote == '"' && *line == '\\' && line[1] == '"');
        *end++ = *line;
    }
    *end = '\0';
}

/* As "2026-11-30 23:58:01.000000000 -05:00". */
static void read_created_at(struct download_item *item, const char *text)
{
    struct tm time = {0};
    const char *rest = strptime(text, " %Y-%m-%d %H:%M:%S", &time);
    if (rest)
        set_time(item, time,
                 strptime(rest + strspn(rest, ".0123456789"), " %z", &time) ? TIME_EXACT
                                                                            : TIME_LOCAL);
}

/* One entry of :submitters:, which is the next lines that are indented as its first is. */
static void read_submitter(struct download_item *item, const char *line, char **lines)
{
    set_text(&item->name, must_copy(item->prefix));
    set_text(&item->id, must_copy(""));
    set_text(&item->login, must_copy(""));
    for (; line; line = *lines && starts_with(*lines, "    ") ? strsep(lines, "\n") : NULL) {
        read_field(line + strlen("  - "), ":name:", &item->name);
        read_field(line + strlen("  - "), ":sid:", &item->id);
        read_field(line + strlen("  - "), ":email:", &item->login);
    }
    set_text(&item->team, must_copy(item->prefix));
    set_text(&item->key, must_format("gradescope/%s/%s/%s", item->name, item->id, item->login));
}

/* Reads what is indented below a folder's name, and gives each further submitter an item. */
static void read_submission(struct items *items, size_t index, char **lines)
{
    size_t first_partner = items->count, submitters = 0;
    const char *section = "", *created_at = "";
    while (*lines && **lines && strchr(" \r\n", **lines)) {
        const char *line = strsep(lines, "\n");
        section = starts_with(line, "  :") ? line : section;
        if (starts_with(line, "  :created_at:"))
            created_at = line + strlen("  :created_at:");
        if (starts_with(section, "  :submitters:") && starts_with(line, "  - "))
            read_submitter(submitters++ ? add_item(items, items->list[index]) : &items->list[index],
                           line, lines);
    }
    read_created_at(&items->list[index], created_at);
    for (size_t i = first_partner; i < items->count; i++)
        read_created_at(&items->list[i], created_at);
}

static void read_submitters(struct items *items, const struct entry *list)
{
    enum { LARGEST = 1 << 30 }; /* it has the output of every run of an autograder too */
    size_t length, count = items->count;
    char *text = entry_read(list, LARGEST, &length), *lines = text;
    if (!text)
        fatal("cannot read %s: %s", GRADESCOPE_LIST, read_error(errno));
    for (char *line; (line = strsep(&lines, "\n"));) {
        line[strcspn(line, ":")] = '\0';
        for (size_t i = 0; i < count && starts_with(line, "submission_"); i++) {
            const struct entry *folder = items->list[i].entry;
            if (folder->parent == list->parent && strcmp(folder->name, line) == 0)
                read_submission(items, i, &lines);
        }
    }
    free(text);
}

static void complete_gradescope(struct items *items)
{
    const struct entry *export = NULL, *list;
    for (size_t i = 0, count = items->count; i < count; i++) {
        if (items->list[i].entry->parent == export)
            continue;
        export = items->list[i].entry->parent;
        if (export && (list = child_named(export, GRADESCOPE_LIST)) && list->kind == ENTRY_FILE)
            read_submitters(items, list);
    }
}

void complete_items(struct items *items)
{
    for (const struct platform *platform = platforms; platform->layout; platform++) {
        struct items own = {0}, all = {0};
        for (size_t i = 0; i < items->count; i++)
            move_item(items->list[i].platform == platform ? &own : &all, items->list[i]);
        if (own.count > 0 && platform->complete)
            platform->complete(&own);
        for (size_t i = 0; i < own.count; i++)
            move_item(&all, own.list[i]);
        free(own.list);
        free(items->list);
        *items = all;
    }
}

/* ---- The platforms ---- */

const struct platform platforms[MAX_PLATFORMS] = {
    /* Jane Doe_4711_assignsubmission_file/mm.c, or flat: ..._assignsubmission_file_mm.c */
    {"moodle", "(_([0-9]+))?_assignsubmission_((onlinetext)|[a-z]+)_?", .id = 2, .receipt = 4,
     .complete = complete_moodle},

    /* Malloc Lab_jdoe_attempt_2026-11-30-23-58-01_mm.c */
    {"blackboard", "_attempt_([0-9]{4}(-[0-9]{2}){5})(_|(\\.txt)$)", .time = 1, .receipt = 4,
     .time_formats = {"%Y-%m-%d-%H-%M-%S"}, .complete = complete_blackboard},

    /* 10001-500001 - Jane Doe - Nov 30, 2026 1158 PM/mm.c, or flat: ... 1158 PM - mm.c */
    {"brightspace", " - ([^-]+ [0-9]{4} [0-9]{1,2}):?([0-9]{2}( [AP]M)?)( - |$)", .time = 1,
     .minutes = 2, .time_formats = {"%b %d, %Y %I:%M %p", "%d %b %Y %I:%M %p", "%d %b %Y %H:%M"},
     .own_files = "index.html", .complete = complete_brightspace},

    /* submission_900001/mm.c */
    {"gradescope", "^(submission_[0-9]+)$", .name = 1, .own_files = GRADESCOPE_LIST,
     .complete = complete_gradescope},

    /* jdoe@example.edu_3_mm.c, or in the server's handin folder: jdoe@example.edu/3_mm.c */
    {"autolab", "^([^@]+@[^_]+)(_([0-9]+)_|$)", .name = 1, .version = 3, .own_files = "archive",
     .numbers_files = true, .complete = complete_autolab},

    /* LATE_anon_Qx7Ab_678901_mm.c, when grading is anonymous */
    {"canvas", "^(LATE_)?(anon_([[:alnum:]]+))_(([0-9]+)_|(link|text)\\.html$)", .late = 1,
     .name = 2, .id = 3, .file_id = 5, .receipt = 6, .makes_no_folders = true},

    /* doejane_LATE_12345_678901_mm-1.c, doejane_12345_link.html */
    {"canvas", "(_LATE|_late)?_([0-9]+)_(([0-9]+)_|(link|text)\\.html$)", .late = 1, .id = 2,
     .file_id = 4, .receipt = 5, .makes_no_folders = true},

    /* TEAM-2-mm.c, from the book's `make handin` */
    {"handin", "-([0-9]+)-(mm\\.c)$", .version = 1, .upload = 2, .makes_no_folders = true},
};
