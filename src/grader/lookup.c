/*
 * Finds a student by a name, a login or a number, however it is written, and never guesses between
 * two. Each key is reduced to one spelling, with a letter in front for its kind.
 */
#include <ctype.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "grader/grader.h"

/* What comes before an e-mail address's @ is a key of its own kind. */
enum { KEY_MAILBOX = KEY_NAME + 1 };

struct key {
    char *text;
    size_t item;
};

static int compare_keys(const void *first, const void *second)
{
    return strcmp(((const struct key *)first)->text, ((const struct key *)second)->text);
}

static void key_free(void *key)
{
    free(((struct key *)key)->text);
    free(key);
}

static bool is_part_of(int kind, char character)
{
    return kind != KEY_NAME || isalnum((unsigned char)character) || (character & 0x80);
}

/* Brightspace writes # before an id or a user name, and a spreadsheet ' before a formula. */
static char *spell(int kind, const char *text)
{
    if (kind != KEY_EXACT)
        text += strspn(text, "#'");
    while (kind == KEY_NUMBER && *text == '0' && text[1])
        text++;
    char *key = must_calloc(strlen(text) + 2, 1), *end = key;
    *end++ = (char)('0' + kind);
    for (; *text && (kind != KEY_MAILBOX || *text != '@'); text++)
        if (is_part_of(kind, *text))
            *end++ = (char)(kind == KEY_EXACT ? *text : tolower((unsigned char)*text));
    return key;
}

static void add_key(struct lookup *lookup, int kind, const char *text, size_t item)
{
    struct key *key = must_calloc(1, sizeof *key);
    *key = (struct key){spell(kind, text), item};
    struct key **found = key->text[1] ? tsearch(key, &lookup->tree, compare_keys) : NULL;
    if (key->text[1] && !found)
        fatal("out of memory");
    if (found && (*found)->item != item)
        (*found)->item = SEVERAL;
    if (!found || *found != key)
        key_free(key);
}

static size_t find_key(const struct lookup *lookup, int kind, const char *text)
{
    struct key key = {spell(kind, text), NOBODY};
    struct key **found = tfind(&key, &lookup->tree, compare_keys);
    free(key.text);
    return found ? (*found)->item : NOBODY;
}

/* "Jane Doe" for "Doe, Jane"; NULL if there is no comma. */
static char *given_name_first(const char *name)
{
    const char *comma = strchr(name, ',');
    return comma ? must_format("%s %.*s", comma + 1, (int)(comma - name), name) : NULL;
}

void lookup_add(struct lookup *lookup, enum key_kind kind, const char *text, size_t item)
{
    char *turned = kind == KEY_NAME ? given_name_first(text) : NULL;
    add_key(lookup, kind, text, item);
    if (turned)
        add_key(lookup, kind, turned, item);
    if (kind == KEY_LOGIN && strchr(text, '@'))
        add_key(lookup, KEY_MAILBOX, text, item);
    free(turned);
}

/* A bare login goes with an address that starts with it, but two addresses must agree in full. */
static size_t find_by_mailbox(const struct lookup *lookup, const char *login)
{
    if (!strchr(login, '@'))
        return find_key(lookup, KEY_MAILBOX, login);
    char *bare = must_format("%.*s", (int)strcspn(login, "@"), login);
    size_t item = find_key(lookup, KEY_LOGIN, bare);
    free(bare);
    return item;
}

size_t lookup_find(const struct lookup *lookup, enum key_kind kind, const char *text)
{
    size_t item = find_key(lookup, kind, text);
    char *turned = kind == KEY_NAME ? given_name_first(text) : NULL;
    if (item == NOBODY && turned)
        item = find_key(lookup, kind, turned);
    if (item == NOBODY && kind == KEY_LOGIN)
        item = find_by_mailbox(lookup, text);
    free(turned);
    return item;
}

size_t lookup_any(const struct lookup *lookup, const char *text)
{
    size_t item = NOBODY;
    for (enum key_kind kind = KEY_EXACT; kind <= KEY_NAME && item == NOBODY; kind++)
        item = lookup_find(lookup, kind, text);
    return item;
}

void lookup_free(struct lookup *lookup)
{
    tdestroy(lookup->tree, key_free);
    lookup->tree = NULL;
}
