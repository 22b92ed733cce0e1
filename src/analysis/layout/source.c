/*
 * Turns addresses into the lines and variables of mm.c, and reads those lines. It knows no more of
 * C than comments, braces and #define, which is enough to quote code and to tell its size.
 */
#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/layout/recording.h"
#include "util/util.h"

/* Far more than any allocator has. */
enum { MAX_PCS = 1 << 16, MAX_SOURCE_BYTES = 4 << 20 };

void source_free(struct source *source)
{
    free_places(source->places, source->count);
    free(source->pcs);
    id_map_free(&source->indexes);
    id_map_free(&source->roles);
    free_symbols(&source->symbols);
    free(source->text);
    free(source->code);
    free(source->line_starts);
}

/* If one site is new, so may be all of that recording's. */
static void look_up_sites(struct source *source, const struct recording *recording)
{
    size_t known = source->count;
    for (uint32_t i = 1; i < recording->site_count && source->count < MAX_PCS; i++) {
        uint32_t *index = id_map_at(&source->indexes, recording->sites[i].pc);
        if (*index)
            continue;
        source->pcs = make_room(source->pcs, source->count, sizeof *source->pcs);
        source->pcs[source->count++] = recording->sites[i].pc;
        *index = (uint32_t)source->count;
    }
    struct places *found = find_places(source->binary, source->pcs + known, source->count - known);
    source->places = must_resize(source->places, source->count, sizeof *found);
    memcpy(source->places + known, found, (source->count - known) * sizeof *found);
    free(found);
}

/* Even unoptimized, a function that is always_inline has no site of its own. It is passed over. */
struct place place_of_site(struct source *source, const struct recording *recording, uint32_t site)
{
    static char unknown[] = "mm.c";
    uint32_t pc = site ? recording->sites[site].pc : 0;
    if (pc && !*id_map_at(&source->indexes, pc) && source->count < MAX_PCS)
        look_up_sites(source, recording);
    uint32_t index = pc ? *id_map_at(&source->indexes, pc) : 0;
    struct places places = index ? source->places[index - 1] : (struct places){0};
    if (places.count == 0)
        return (struct place){.file = unknown, .function = unknown};
    size_t i = 0;
    while (i + 1 < places.count && is_accessor(source, places.list[i]))
        i++;
    return places.list[i];
}

/* A function's static variable is "count.0" to gcc and "mm_malloc.count" to clang. */
static char *name_variable(const struct symbol *symbol, uintptr_t offset)
{
    const char *dot = strchr(symbol->name, '.');
    const char *name = dot && !isdigit((unsigned char)dot[1]) ? dot + 1 : symbol->name;
    int length = (int)strcspn(name, ".");
    return offset ? must_format("%.*s+0x%" PRIxPTR, length, name, offset)
                  : must_format("%.*s", length, name);
}

static const struct symbol *find_variable(struct source *source, uintptr_t address)
{
    struct symbol_table *table = &source->symbols;
    if (is_global(address) && !table->listing) {
        struct command objdump = binary_command(source->binary);
        command_add(&objdump, "objdump");
        read_symbols(&objdump, source->binary->path, table);
    }
    for (size_t i = 0; is_global(address) && i < table->symbol_count; i++)
        if (address - table->symbols[i].address < table->symbols[i].size)
            return &table->symbols[i];
    return NULL;
}

bool is_variable(struct source *source, uintptr_t address)
{
    return find_variable(source, address) != NULL;
}

char *name_word(struct source *source, uintptr_t address)
{
    const struct symbol *symbol = find_variable(source, address);
    return symbol ? name_variable(symbol, address - (uintptr_t)symbol->address)
                  : must_copy(address_text(address).text);
}

static char *blank(char *from, const char *to)
{
    for (; from < to; from++)
        *from = *from == '\n' ? '\n' : ' ';
    return from;
}

static void blank_comments_and_literals(char *code)
{
    for (const char *end; *code;) {
        if (starts_with(code, "//"))
            code = blank(code, strchrnul(code, '\n'));
        else if (starts_with(code, "/*"))
            code = blank(code, (end = strstr(code + 2, "*/")) ? end + 2 : strchr(code, '\0'));
        else if (*code == '"' || *code == '\'')
            code = blank(code, token_end(code));
        else
            code++;
    }
}

static void read_source(struct source *source)
{
    source->has_read = true;
    if (source->binary->source)
        source->text = read_file(source->binary->source, MAX_SOURCE_BYTES, NULL);
    if (!source->text)
        return;
    source->code = must_copy(source->text);
    blank_comments_and_literals(source->code);
    for (const char *line = source->text; *line; line += *line == '\n') {
        source->line_starts = make_room(source->line_starts, source->line_count, sizeof(size_t));
        source->line_starts[source->line_count++] = (size_t)(line - source->text);
        line = strchrnul(line, '\n');
    }
}

/* A file that the submission includes has other lines. */
bool can_quote(struct source *source, struct place place)
{
    if (!source->has_read)
        read_source(source);
    return place.line - 1 < source->line_count &&
           strcmp(place.file, file_name(source->binary->source)) == 0;
}

static char *copy_line(const struct source *source, const char *text, unsigned line)
{
    if (line - 1 >= source->line_count)
        return NULL;
    const char *start = text + source->line_starts[line - 1];
    return must_format("%.*s", (int)strcspn(start, "\r\n"), start);
}

char *line_text(struct source *source, unsigned line)
{
    return copy_line(source, source->text, line);
}

char *line_code(struct source *source, unsigned line)
{
    return copy_line(source, source->code, line);
}

char *line_before_comment(struct source *source, unsigned line)
{
    char *text = line_text(source, line);
    size_t length = text ? strlen(text) : 0;
    while (length > 0 && strchr(" \t", source->code[source->line_starts[line - 1] + length - 1]))
        text[--length] = '\0';
    return text;
}

/* What the text says of the function around a line. */
struct function_size {
    unsigned statements, branches, loops;
    unsigned mentions; /* of its name, in the whole file */
    bool decides;      /* it returns what several conditions come to */
};

static bool is_debugging(const char *word)
{
    return starts_with(word, "dbg_") || is_word(word, "assert") || is_word(word, "REQUIRES") ||
           is_word(word, "ENSURES");
}

static struct function_size measure_function(const struct source *source, struct place place)
{
    struct function_size size = {0}, open = {0};
    const char *line = source->code + source->line_starts[place.line - 1];
    int depth = 0;
    bool has_ended = false, is_result = false;
    for (const char *token = source->code; *token; token = token_end(token)) {
        size.mentions += is_word(token, place.function);
        if (has_ended)
            continue;
        open.statements += (*token == ';' && depth > 0) - (depth > 0 && is_debugging(token));
        is_result = is_word(token, "return") || (is_result && *token != ';');
        open.decides |= is_result && (starts_with(token, "&&") || starts_with(token, "||"));
        open.branches += is_word(token, "if") && depth > 0;
        open.loops += (is_word(token, "for") || is_word(token, "while")) && depth > 0;
        depth += (*token == '{') - (*token == '}' && depth > 0);
        has_ended = *token == '}' && depth == 0 && token >= line;
        if (*token == '}' && depth == 0 && !has_ended)
            open = (struct function_size){0};
    }
    open.mentions = size.mentions;
    return open;
}

/* A longer one, such as one that packs and writes both tags, is known by its name and callers. */
static bool looks_like_accessor(struct source *source, struct place place, unsigned roles)
{
    enum { SHORT = 2, LONGER = 6, SOME_MENTIONS = 3, MANY_MENTIONS = 5 };
    /* What a header supplies is not the student's to fix, if their own text is at hand. */
    if (!can_quote(source, place))
        return source->text && ends_with(place.file, ".h");
    struct function_size size = measure_function(source, place);
    bool has_verb = roles & ROLE_ACCESSOR;
    if (size.loops > 0 || roles & (ROLE_LIST | ROLE_UNLINK | ROLE_LOOK))
        return false;
    return (size.statements <= SHORT + (unsigned)has_verb && size.branches == 0) ||
           (size.statements <= LONGER && has_verb &&
            size.mentions >= (size.branches ? MANY_MENTIONS : SOME_MENTIONS));
}

static unsigned find_roles(struct source *source, struct place place)
{
    static const struct {
        enum role role;
        const char *pattern;
    } names[] = {
        {ROLE_INTERFACE, "mm_@(init|malloc|calloc|realloc|free)"},
        {ROLE_MERGE, "*@(coal|merge)*"},
        {ROLE_UNLINK, "@(*@(remov|delet|unlink|detach|splice|dequeue)*|?(*_)pop?(_*))"},
        {ROLE_LIST, "*@(insert|push|enqueue|append|add_|addto|addfree|put?(_)free)*"},
        {ROLE_LOOK, "*@(print|dump|show|debug|dbg|check|valid|verif|fit|find|search)*"},
        {ROLE_TAGS, "*@(write|set|put|mark)?(_)@(block|tags|boundar*)"},
        {ROLE_ACCESSOR, "?(*_)@(get|set|put|read|write|pack|mark|swap|flip|toggle|clear)*"},
    };
    unsigned roles = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (fnmatch(names[i].pattern, place.function, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            roles |= names[i].role;
    if (can_quote(source, place) && measure_function(source, place).decides)
        roles |= ROLE_LOOK;
    return !starts_with(place.function, "mm_") && looks_like_accessor(source, place, roles)
               ? roles | ROLE_ACCESSOR
               : roles & ~(unsigned)ROLE_ACCESSOR;
}

bool has_role(struct source *source, struct place place, unsigned roles)
{
    enum { KNOWN = 1 << 16 };
    uint32_t *known = id_map_at(&source->roles, (uintptr_t)place.function);
    if (!*known)
        *known = KNOWN | find_roles(source, place);
    return *known & roles;
}

struct place outside_accessors(struct source *source, const struct recording *recording,
                               uint32_t site)
{
    while (site && recording->sites[site].caller &&
           is_accessor(source, place_of_site(source, recording, site)))
        site = recording->sites[site].caller;
    return place_of_site(source, recording, site);
}

int direction_of_store(struct source *source, const struct recording *recording, uint32_t site)
{
    struct place place = outside_accessors(source, recording, site);
    if (!can_quote(source, place))
        return 0;
    char *target = line_code(source, place.line);
    target[strcspn(target, "=,")] = '\0';
    bool is_next = fnmatch("*@(next|nxt|suc)*", target, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
    bool is_previous = fnmatch("*@(pre|prv)*", target, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
    /* In PUT(prev, block), the name is that of a variable, and it is its next link that is set. */
    bool is_field =
        fnmatch("*@(@(next|nxt|suc|pre|prv)*([a-z_])[(]|[>.]*([a-z_])@(next|nxt|suc|pre|prv))*",
                target, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
    free(target);
    return is_field ? is_next - is_previous : 0;
}

/* Whether `code` starts with the same word as `name`, and has arguments just if that has. */
static bool is_name_at(const char *code, const char *name)
{
    size_t length = (size_t)(token_end(name) - name);
    return strncmp(code, name, length) == 0 && !is_word_character(code[length]) &&
           (code[length] == '(') == (name[length] == '(');
}

/* 0 unless the word at `name` is a macro. */
static unsigned find_macro(const struct source *source, const char *name)
{
    for (size_t i = 0; i < source->line_count; i++) {
        const char *code = source->code + source->line_starts[i];
        code += strspn(code, " \t");
        if (*code++ != '#' || !is_word(code += strspn(code, " \t"), "define"))
            continue;
        code += strlen("define");
        if (is_name_at(code + strspn(code, " \t"), name))
            return (unsigned)i + 1;
    }
    return 0;
}

static unsigned line_at(const struct source *source, const char *code)
{
    unsigned line = 0;
    while (line < source->line_count && source->code + source->line_starts[line] <= code)
        line++;
    return line;
}

/* The line of its return, if the word at `name` is a function that has no block inside it. */
static unsigned find_one_liner(const struct source *source, const char *name)
{
    int depth = 0;
    for (const char *token = source->code; *token; token = token_end(token)) {
        depth += (*token == '{') - (*token == '}');
        const char *body = !depth && is_name_at(token, name) ? token + strcspn(token, ")") : "";
        body += *body ? 1 + strspn(body + 1, " \t\r\n") : 0;
        for (body += *body == '{' ? 1 : strlen(body); *body && !strchr("{}", *body);
             body = token_end(body)) {
            if (is_word(body, "if") || is_word(body, "for") || is_word(body, "while"))
                return 0;
            if (is_word(body, "return"))
                return line_at(source, body);
        }
    }
    return 0;
}

char *definition_text(struct source *source, unsigned line)
{
    char *text = NULL, *rest;
    for (bool goes_on = true; goes_on && line <= source->line_count; line++) {
        char *part = line_before_comment(source, line);
        if ((goes_on = ends_with(part, "\\")))
            part[strlen(part) - 1] = '\0';
        for (char *word = strtok_r(part, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest))
            append(&text, "%s%s", text ? " " : "", word);
        free(part);
    }
    return text ? text : must_copy("");
}

static bool has_arithmetic(struct source *source, unsigned line)
{
    char *text = definition_text(source, line);
    bool has = strpbrk(text, "+&/") || fnmatch("*-[!>]*", text, 0) == 0;
    free(text);
    return has;
}

static void add_uses(struct source *source, unsigned line, unsigned user, struct definitions *found)
{
    char *code = definition_text(source, user);
    for (size_t at = strlen(code); at-- > 0 && found->count < MAX_DEFINITIONS;) {
        const char *name = code + at;
        /* A field may share its name with a macro, such as `free`. */
        bool is_field = (at > 0 && name[-1] == '.') || (at > 1 && starts_with(name - 2, "->"));
        if (!is_word_character(*name) || (at > 0 && is_word_character(name[-1])) || is_field)
            continue;
        unsigned macro = find_macro(source, name);
        struct definition new = {
            macro || *token_end(name) != '(' ? macro : find_one_liner(source, name), ""};
        if (!macro)
            snprintf(new.function, sizeof new.function, "%.*s", (int)(token_end(name) - name),
                     name);
        bool is_known = !new.line || new.line == line;
        for (size_t i = 0; i < found->count; i++)
            is_known |= found->list[i].line == new.line;
        bool is_constant = *token_end(name) != '(';
        if (!is_known && ((user == line && (is_constant || found->shows_types)) ||
                          has_arithmetic(source, new.line)))
            found->list[found->count++] = new;
    }
    free(code);
}

void find_definitions(struct source *source, unsigned line, struct definitions *found)
{
    size_t known = found->count;
    add_uses(source, line, line, found);
    for (size_t i = known; i < found->count; i++)
        add_uses(source, line, found->list[i].line, found);
}

unsigned line_of_result(struct source *source, struct place end)
{
    enum { REACH = 8 };
    for (unsigned line = end.line; can_quote(source, end) && line > 0 && end.line - line < REACH;
         line--) {
        char *code = line_code(source, line);
        bool has_operator = strpbrk(code, "+*/&") != NULL;
        free(code);
        if (has_operator)
            return line;
    }
    return end.line;
}
