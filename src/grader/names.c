#include "grader/names.h"

#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"

enum platform { MOODLE, BLACKBOARD, AUTOLAB, CANVAS, BOOK, PLATFORM_COUNT };

/*
 * The first match of a pattern parts the student's name, before it, from the upload's, after it.
 * So whatever a student calls a file, it stays theirs. The numbers are of groups; 0 for none.
 */
static const struct form {
    const char *pattern;
    int rest_of_name, id, version, late;
} forms[PLATFORM_COUNT] = {
    [MOODLE] = {"_([0-9]+)_assignsubmission_[a-z]+_?", .id = 1},
    [BLACKBOARD] = {"_attempt_([0-9]{4}(-[0-9]{2}){5})(_|\\.txt$)", .version = 1},
    [AUTOLAB] = {"(@[^_]+)_([0-9]+)_", .rest_of_name = 1, .version = 2},
    [CANVAS] = {"(_LATE|_late)?_([0-9]+)_([0-9]+)_", .late = 1, .id = 2, .version = 3},
    [BOOK] = {"-([0-9]+)-mm\\.c$", .version = 1},
};

enum { GROUPS = 4 };

static bool matches(enum platform platform, const char *name, regmatch_t groups[GROUPS])
{
    static regex_t compiled[PLATFORM_COUNT];
    if (compiled[platform].re_nsub == 0 &&
        regcomp(&compiled[platform], forms[platform].pattern, REG_EXTENDED) != 0)
        fatal("bad pattern: %s", forms[platform].pattern);
    return regexec(&compiled[platform], name, GROUPS, groups, 0) == 0 && groups[0].rm_so > 0;
}

static regoff_t length_of(regmatch_t group)
{
    return group.rm_eo - group.rm_so;
}

static char *group_text(const char *name, const regmatch_t *groups, int group)
{
    if (group == 0 || groups[group].rm_so < 0)
        return must_copy("");
    return must_format("%.*s", length_of(groups[group]), name + groups[group].rm_so);
}

/* A date's digits, read as one number, are in order too. */
static uint64_t version_of(const char *name, const regmatch_t *groups, int group)
{
    uint64_t version = 0;
    for (regoff_t at = groups[group].rm_so; group && at < groups[group].rm_eo; at++)
        if (isdigit((unsigned char)name[at]))
            version = version * 10 + (uint64_t)(name[at] - '0');
    return version;
}

/* Blackboard has "TITLE_user", and either may hold underscores. This is only a first guess. */
static void split_title(struct identity *identity)
{
    char *whole = identity->name;
    const char *last = strrchr(whole, '_');
    int length = last ? (int)(last + 1 - whole) : 0;
    identity->title = must_format("%.*s", length, whole);
    identity->name = must_copy(whole + length);
    free(whole);
}

static struct identity read_form(enum platform platform, const char *name, const regmatch_t *groups)
{
    const struct form *form = &forms[platform];
    int name_end = form->rest_of_name ? groups[form->rest_of_name].rm_eo : groups[0].rm_so;
    struct identity identity = {
        .name = must_format("%.*s", name_end, name),
        .id = group_text(name, groups, form->id),
        .filename = must_copy(platform == BOOK ? "mm.c" : name + groups[0].rm_eo),
        .version = version_of(name, groups, form->version),
        .late = form->late && groups[form->late].rm_so >= 0,
        .is_made_up = platform == BOOK,
    };
    identity.key = must_format("%d/%s/%s", platform, identity.name, identity.id);
    if (platform == BLACKBOARD)
        split_title(&identity);
    return identity;
}

/*
 * Canvas's form is so loose that mm_11_30_backup.c has it, and cs213_6_101_alice/. Canvas itself
 * makes no folders, so one counts as an unpacked upload only if its numbers are as long as ids.
 */
static bool is_likely_canvas(const char *name, bool is_folder, const regmatch_t *groups)
{
    enum { MIN_DIGITS = 4 };
    if (groups[0].rm_so == 2 && strncasecmp(name, "mm", 2) == 0)
        return false;
    return !is_folder || (length_of(groups[forms[CANVAS].id]) >= MIN_DIGITS &&
                          length_of(groups[forms[CANVAS].version]) >= MIN_DIGITS);
}

bool identify(const char *name, bool is_folder, struct identity *identity)
{
    regmatch_t groups[GROUPS];
    for (int platform = 0; platform < PLATFORM_COUNT; platform++) {
        if (matches(platform, name, groups) &&
            (platform != CANVAS || is_likely_canvas(name, is_folder, groups))) {
            *identity = read_form(platform, name, groups);
            return true;
        }
    }
    return false;
}

struct identity plain_identity(const char *name, const char *path)
{
    return (struct identity){
        .key = must_format(PLAIN_KEY "%s", path),
        .name = must_copy(name),
        .id = must_copy(""),
        .filename = must_copy(""),
    };
}

struct identity identity_copy(const struct identity *identity)
{
    struct identity copy = *identity;
    copy.key = must_copy(identity->key);
    copy.name = must_copy(identity->name);
    copy.id = must_copy(identity->id);
    copy.title = identity->title ? must_copy(identity->title) : NULL;
    copy.filename = must_copy(identity->filename);
    return copy;
}

void identity_free(struct identity *identity)
{
    free(identity->key);
    free(identity->name);
    free(identity->id);
    free(identity->title);
    free(identity->filename);
}
