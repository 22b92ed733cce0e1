/*
 * Reduces C to the statements in its functions and macros, less all that can be changed without
 * understanding them: comments, layout, types, casts, braces, brackets that only group, the text of
 * strings, and code that has no effect. `return` goes too, so that a macro reads as the function
 * that it could be turned into. The file need not compile.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "grader/similarity/internal.h"

/* ---- Words ---- */

enum word_kind {
    WORD_NAME,
    WORD_KEYWORD,
    WORD_TYPE,
    WORD_TAG,       /* struct, union or enum: the next name is a type */
    WORD_CONDITION, /* if, while and the like, whose brackets end a statement */
    WORD_IGNORED,
    WORD_TYPEDEF,
    WORD_ZERO,
    WORD_OTHER, /* a literal or a sign */
    WORD_MACRO, /* stands for "#define NAME(...)" */
    WORD_MACRO_END,
};

struct word {
    uint64_t hash;
    struct text_range text;
    enum word_kind kind;
    char sign; /* if it is one character of punctuation */
};

/* Always followed by a WORD_MACRO_END, so that looking one ahead is safe. */
struct words {
    struct word *list;
    size_t count;
};

static uint64_t hash_of(const char *text, size_t length)
{
    uint64_t hash = length;
    for (size_t i = 0; i < length; i++)
        hash = hash * 0x100000001b3 + (unsigned char)text[i];
    return scramble(hash) | 1;
}

/* What is known of each name in a file. */
struct names {
    struct name {
        uint64_t hash;
        enum word_kind kind;
        bool is_used;      /* by more than the statements that set it, or by the driver */
        bool meets_others; /* in some statement */
    } * slots;
    size_t capacity, count;
};

static struct name *slot_for(const struct names *names, uint64_t hash)
{
    size_t at = (hash >> 1) % names->capacity;
    while (names->slots[at].hash && names->slots[at].hash != hash)
        at = (at + 1) % names->capacity;
    return &names->slots[at];
}

static struct name *look_up(struct names *names, uint64_t hash)
{
    if (2 * names->count >= names->capacity) {
        struct names larger = {.capacity = 4 * names->count + 1024, .count = names->count};
        larger.slots = must_calloc(larger.capacity, sizeof *larger.slots);
        for (size_t i = 0; i < names->capacity; i++)
            if (names->slots[i].hash)
                *slot_for(&larger, names->slots[i].hash) = names->slots[i];
        free(names->slots);
        *names = larger;
    }
    struct name *name = slot_for(names, hash);
    names->count += !name->hash;
    name->hash = hash;
    return name;
}

static struct names reserved_names(void)
{
    static const char *const lists[] = {
        [WORD_NAME] = "",
        [WORD_KEYWORD] = "break case continue default goto sizeof",
        [WORD_TYPE] = ("void char short int long float double signed unsigned bool _Bool const "
                       "volatile register static inline extern restrict"),
        [WORD_TAG] = "struct union enum",
        [WORD_CONDITION] = "if while for switch",
        [WORD_IGNORED] = "return else do",
        [WORD_TYPEDEF] = "typedef",
        [WORD_ZERO] = "NULL false",
    };
    struct names names = {0};
    for (size_t kind = 0; kind < COUNT_OF(lists); kind++)
        for (const char *at = lists[kind]; *at; at = token_end(at))
            look_up(&names, hash_of(at, (size_t)(token_end(at) - at)))->kind = kind;
    return names;
}

/* Every course's interface ends its names with these. */
static bool may_be_entry_point(const char *name, size_t length)
{
    static const char *const endings[] = {"alloc", "free", "init", "check", "checkheap"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t ending = strlen(endings[i]);
        if (length >= ending && memcmp(name + length - ending, endings[i], ending) == 0)
            return true;
    }
    return false;
}

/* All strings are alike, since messages are the first thing to be reworded. 0x10 is 16. */
static struct word read_word(struct names *names, const char *text, const char *end)
{
    struct word word = {
        hash_of(text, *text == '"' ? 1 : (size_t)(end - text)), {text, end}, .kind = WORD_OTHER};
    if (isdigit((unsigned char)*text)) {
        word.hash = strtoull(text, NULL, 0);
        word.kind = word.hash == 0 ? WORD_ZERO : WORD_OTHER;
    } else if (is_word_character(*text)) {
        bool is_type = end - text > 2 && strncmp(end - 2, "_t", 2) == 0;
        struct name *name = look_up(names, word.hash);
        word.kind = is_type ? WORD_TYPE : name->kind;
        name->is_used = may_be_entry_point(text, (size_t)(end - text));
    } else if (*text != '"' && *text != '\'') {
        word.sign = *text;
    }
    word.hash = word.kind == WORD_ZERO ? 0 : word.hash;
    return word;
}

/* ---- From text to words ---- */

struct lexer {
    const char *at;
    struct names *names;
    struct words words;
};

/* Stops at the end of a line, unless a backslash continues it. */
static void skip_blanks(struct lexer *lexer)
{
    for (;;) {
        const char *at = lexer->at += strspn(lexer->at, " \t\r\f\v"), *end;
        if (*at == '\\')
            lexer->at += starts_with(at, "\\\r\n") ? 3 : at[1] == '\n' ? 2 : 1;
        else if (at[0] == '/' && at[1] == '*')
            lexer->at = (end = strstr(at + 2, "*/")) ? end + 2 : strchr(at, '\0');
        else if (at[0] == '/' && at[1] == '/')
            lexer->at = strchrnul(at, '\n');
        else
            return;
    }
}

static bool has_more_in_line(struct lexer *lexer)
{
    skip_blanks(lexer);
    return *lexer->at && *lexer->at != '\n';
}

/* Moves past the next word of the line, if it is `word`; NULL stands for any. */
static bool skip_word(struct lexer *lexer, const char *word)
{
    if (!has_more_in_line(lexer))
        return false;
    const char *end = token_end(lexer->at);
    if (word && !(starts_with(lexer->at, word) && end == lexer->at + strlen(word)))
        return false;
    lexer->at = end;
    return true;
}

static void skip_line(struct lexer *lexer)
{
    while (skip_word(lexer, NULL))
        continue;
}

static void add_word(struct lexer *lexer, struct word word)
{
    struct words *words = &lexer->words;
    words->list = make_room(words->list, words->count, sizeof *words->list);
    words->list[words->count++] = word;
}

static void read_line(struct lexer *lexer)
{
    while (has_more_in_line(lexer)) {
        const char *end = token_end(lexer->at);
        add_word(lexer, read_word(lexer->names, lexer->at, end));
        lexer->at = end;
    }
}

/* A macro without parameters is a constant, and could as well be an enum. */
static void read_macro(struct lexer *lexer)
{
    skip_blanks(lexer);
    const char *name = lexer->at;
    if (!skip_word(lexer, NULL) || *lexer->at != '(')
        return;
    struct word heading = read_word(lexer->names, name, lexer->at);
    heading.kind = WORD_MACRO;
    while (!skip_word(lexer, ")") && skip_word(lexer, NULL))
        continue;
    add_word(lexer, heading);
    read_line(lexer);
    add_word(lexer, (struct word){.text = {lexer->at, lexer->at}, .kind = WORD_MACRO_END});
}

/* `dead` is how many conditionals deep we are in an "#if 0". */
static void read_directive(struct lexer *lexer, int *dead)
{
    if (skip_word(lexer, "if"))
        *dead += *dead || (skip_word(lexer, "0") && !has_more_in_line(lexer));
    else if (skip_word(lexer, "ifdef") || skip_word(lexer, "ifndef"))
        *dead += *dead > 0;
    else if (skip_word(lexer, "endif"))
        *dead -= *dead > 0;
    else if (skip_word(lexer, "else") || skip_word(lexer, "elif"))
        *dead -= *dead == 1;
    else if (!*dead && skip_word(lexer, "define"))
        read_macro(lexer);
}

static struct words words_of(const char *text, struct names *names)
{
    struct lexer lexer = {.at = text, .names = names};
    for (int dead = 0; *lexer.at; lexer.at += *lexer.at == '\n') {
        if (skip_word(&lexer, "#"))
            read_directive(&lexer, &dead);
        else if (!dead)
            read_line(&lexer);
        skip_line(&lexer);
    }
    add_word(&lexer, (struct word){.text = {lexer.at, lexer.at}, .kind = WORD_MACRO_END});
    lexer.words.count--;
    return lexer.words;
}

/* ---- From words to statements ---- */

struct parser {
    const struct word *at, *end;
    struct names *names;
    struct outline outline;
    uint32_t start;           /* of the statement that is being read, in the outline's tokens */
    const struct word *first; /* likewise, in the words */
    int braces, brackets;
    bool in_condition;
};

static void add_token(struct parser *parser, const struct word *word)
{
    struct outline *outline = &parser->outline;
    outline->tokens[outline->token_count++] = (struct token){word->hash, word->kind == WORD_NAME};
}

static void end_statement(struct parser *parser)
{
    struct outline *outline = &parser->outline;
    uint32_t length = (uint32_t)outline->token_count - parser->start;
    if (length > 0) {
        outline->statements =
            make_room(outline->statements, outline->count, sizeof *outline->statements);
        outline->statements[outline->count++] =
            (struct statement){parser->start,
                               length,
                               (uint32_t)outline->function_count,
                               {parser->first->text.start, parser->at->text.end}};
    }
    parser->start = (uint32_t)outline->token_count;
    parser->first = parser->at + 1;
    parser->in_condition = false;
    parser->brackets = 0;
}

/* Moves to the last word of the block or simple statement that comes next. */
static void skip_statement(struct parser *parser)
{
    for (int depth = 0; parser->at[1].kind != WORD_MACRO_END;) {
        char sign = (++parser->at)->sign;
        depth += (sign == '{' || sign == '(') - (sign == '}' || sign == ')');
        if (depth <= 0 && (sign == ';' || sign == '}'))
            return;
    }
}

static bool is_never_true(const struct word *word, const struct word *end)
{
    return end - word > 3 && word[1].sign == '(' && word[2].kind == WORD_ZERO &&
           word[3].sign == ')';
}

static enum word_kind kind_of(struct parser *parser, const struct word *word)
{
    return word->kind == WORD_NAME ? look_up(parser->names, word->hash)->kind : word->kind;
}

static void read_sign(struct parser *parser, const struct word *word)
{
    if (word->sign == '(') {
        parser->brackets++;
    } else if (word->sign == ')') {
        if (--parser->brackets == 0 && parser->in_condition)
            end_statement(parser);
    } else if (word->sign == '{' || word->sign == '}' ||
               (word->sign == ';' && !parser->in_condition)) {
        parser->braces += (word->sign == '{') - (word->sign == '}');
        end_statement(parser);
    } else {
        add_token(parser, word);
    }
}

static void read_body_word(struct parser *parser)
{
    const struct word *word = parser->at;
    enum word_kind kind = kind_of(parser, word);
    if (kind == WORD_TYPE || kind == WORD_TAG) {
        parser->at += kind == WORD_TAG && word[1].kind <= WORD_TYPE;
        while (parser->at[1].sign == '*')
            parser->at++;
    } else if (kind == WORD_CONDITION && is_never_true(word, parser->end)) {
        parser->at += 3;
        skip_statement(parser);
        parser->first = parser->at + 1;
    } else if (word->sign) {
        read_sign(parser, word);
    } else if (kind != WORD_IGNORED && kind < WORD_MACRO) {
        parser->in_condition |= kind == WORD_CONDITION;
        add_token(parser, word);
        if (kind == WORD_NAME && word[1].sign == '(')
            add_token(parser, &word[1]); /* a call's bracket does more than group */
    }
}

/* The word that opens the body is at hand. Ends at the one that closes it. */
static void read_body(struct parser *parser, const struct word *name)
{
    struct outline *outline = &parser->outline;
    bool is_macro = parser->at->kind == WORD_MACRO;
    end_statement(parser);
    parser->braces = 1;
    while (parser->at + 1 < parser->end &&
           (is_macro ? parser->at->kind != WORD_MACRO_END : parser->braces > 0)) {
        parser->at++;
        read_body_word(parser);
    }
    end_statement(parser);
    /* Braces under #ifdef may not pair up, and then this has the rest of the file in it. */
    if (!is_macro && parser->braces > 0)
        look_up(parser->names, name->hash)->is_used = true;
    outline->functions =
        make_room(outline->functions, outline->function_count, sizeof *outline->functions);
    outline->functions[outline->function_count++] =
        (struct function_body){name->hash, {name->text.start, parser->at->text.end}};
}

static void read_typedef(struct parser *parser)
{
    do
        skip_statement(parser);
    while (parser->at->sign == '}' && parser->at[1].kind != WORD_MACRO_END);
    if (parser->at->sign == ';' && parser->at[-1].kind == WORD_NAME)
        look_up(parser->names, parser->at[-1].hash)->kind = WORD_TYPE;
}

/* ---- Statements with no effect ---- */

static bool is_sign(const struct token *token, const char *signs)
{
    for (; *signs; signs++)
        if (token->hash == hash_of(signs, 1))
            return true;
    return false;
}

/* The variable that a statement such as "x = 1", "x++" or "int x" is about, or NULL. */
static const struct token *target_of(const struct outline *outline, struct statement statement)
{
    const struct token *tokens = outline->tokens + statement.start;
    if (!tokens->is_name)
        return NULL;
    if (statement.length == 1 || is_sign(&tokens[1], "=,"))
        return tokens;
    return statement.length > 2 && !is_sign(&tokens[1], "([.") && is_sign(&tokens[2], "=+-")
               ? tokens
               : NULL;
}

static void note_uses(const struct outline *outline, struct statement statement,
                      struct names *names)
{
    const struct token *tokens = outline->tokens + statement.start;
    const struct token *target = target_of(outline, statement), *previous = NULL;
    for (const struct token *token = tokens; token < tokens + statement.length; token++) {
        if (!token->is_name)
            continue;
        if (token->hash != outline->functions[statement.function].name &&
            (!target || token->hash != target->hash))
            look_up(names, token->hash)->is_used = true;
        if (previous && previous->hash != token->hash) {
            look_up(names, previous->hash)->meets_others = true;
            look_up(names, token->hash)->meets_others = true;
        }
        previous = token;
    }
}

/*
 * Padding is a function that nothing calls, a variable that nothing reads, or code whose variables
 * have nothing to do with any others. A little real code goes with it, from copy and original
 * alike.
 */
static bool is_padding(const struct outline *outline, struct statement statement,
                       struct names *names)
{
    const struct token *target = target_of(outline, statement);
    if (!look_up(names, outline->functions[statement.function].name)->is_used ||
        (target && (statement.length == 1 || !look_up(names, target->hash)->is_used)))
        return true;
    for (uint32_t i = statement.start; i < statement.start + statement.length; i++)
        if (outline->tokens[i].is_name && look_up(names, outline->tokens[i].hash)->meets_others)
            return false;
    return true;
}

static void drop_padding(struct outline *outline, struct names *names)
{
    size_t kept = 0;
    for (size_t i = 0; i < outline->count; i++)
        note_uses(outline, outline->statements[i], names);
    for (size_t i = 0; i < outline->count; i++)
        if (!is_padding(outline, outline->statements[i], names))
            outline->statements[kept++] = outline->statements[i];
    outline->count = kept;
}

/* Outside any body, the last name before an outermost bracket is the function's. */
static void read_top_level(struct parser *parser)
{
    const struct word *name = NULL;
    for (bool after_bracket = false; parser->at < parser->end; parser->at++) {
        const struct word *word = parser->at;
        if (word->kind == WORD_TYPEDEF)
            read_typedef(parser);
        else if (word->kind == WORD_MACRO)
            read_body(parser, word);
        else if (word->sign == '{' && after_bracket && name)
            read_body(parser, name);
        else if (word->kind == WORD_NAME && word[1].sign == '(' && parser->brackets == 0)
            name = word;
        parser->brackets += (word->sign == '(') - (word->sign == ')' && parser->brackets > 0);
        after_bracket = word->sign == ')';
    }
}

struct outline outline_of(const char *text)
{
    struct names names = reserved_names();
    struct words words = words_of(text, &names);
    struct parser parser = {words.list, words.list + words.count, .names = &names};
    parser.outline.tokens = must_calloc(words.count, sizeof *parser.outline.tokens);
    read_top_level(&parser);
    drop_padding(&parser.outline, &names);
    free(words.list);
    free(names.slots);
    return parser.outline;
}

void outline_free(struct outline *outline)
{
    free(outline->tokens);
    free(outline->statements);
    free(outline->functions);
}
