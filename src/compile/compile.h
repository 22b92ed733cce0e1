/*
 * mmbuild's steps from one source file to a program, in the order in which they are taken.
 * What mmbuild finds out on the way reaches the driver as a struct build_info.
 */
#ifndef COMPILE_COMPILE_H
#define COMPILE_COMPILE_H

#include <regex.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "compile/build_info.h"
#include "compile/builds.h"
#include "editions/edition.h"
#include "util/symbols.h"
#include "util/util.h"

enum { MAX_SOURCE_BYTES = 64 << 20 };

/* What one of the headers in editions/ says. */
struct edition_header {
    char *name;
    const struct edition *edition;
    int alignment;
    int bits;   /* 0 for the machine's */
    char *sign; /* or NULL */
    bool no_realloc;
};

struct compiler {
    const char *command; /* with any flags that choose the target */
    bool is_clang;
    int version;
};

enum product {
    PRODUCT_DRIVER,  /* has every build */
    PRODUCT_LIBRARY, /* has the plain one, position-independent */
    PRODUCT_TRIAL,   /* has the plain one, unoptimized; nothing is printed */
};

struct build_options {
    const char *source;
    const char *folder;   /* for everything made on the way */
    const char *home;     /* the lab's root */
    const char *course;   /* its folder, or NULL */
    const char *supplied; /* the folder of files that the course gives every submission, or NULL */
    struct compiler compiler;
    const char *objcopy;
    const char *objdump;
    const struct edition_header *header;
    int alignment;
    const char *fit;      /* or NULL */
    const char *note;     /* on the settings, to show now and when the file fails; or NULL */
    const char *make;     /* for build_info */
    bool debug;           /* never scored, and keeps the code that nothing calls */
    bool lines_only;      /* no debugger will ask for a variable, which saves a fifth of the time */
    bool settings_chosen; /* by make, for this file: no course requires mm_realloc of it */
    enum product product;
    char *const *flags;          /* the user's own, for the compiler; ends with NULL */
    char *const *link_arguments; /* likewise */
    const char *output;
};

/*
 * choose.c: works out the edition, the word size and the compiler that a file needs.
 */

#define DEFAULT_EDITION "2015"

/* Fatal if HOME/editions has no NAME.h. */
const struct edition_header *find_edition(const char *home, const char *name);

/* What the user or the course has settled already: NULL or 0 for what is open. */
struct given_settings {
    const struct edition_header *header;
    int bits;
    int alignment;
    bool compiler;
};

/* Writes the rest to the output, as assignments for make. Adds the files that it read to `inputs`.
 */
void write_choice(const struct build_options *options, struct given_settings given, char **inputs);

/* If `code` is for a course whose interface is another altogether, which; otherwise NULL. */
const char *find_other_lab(const char *code);

/* For a file that did not build, with its own `code`: what to try, or NULL. The caller frees it. */
char *find_build_hint(const struct build_options *options, const char *code);

/*
 * text.c: a preprocessed file.
 */

struct text_file {
    char *path;
    bool is_own;      /* neither the system's nor the lab's */
    bool is_included; /* as opposed to the main file, or a name from #line */
};

struct text_line {
    size_t offset;
    size_t file;
    unsigned number;
    bool is_system; /* so that the compiler gives no warnings there */
};

struct text {
    char *all;
    char *own; /* the same, with all but the submission's own code blank, and its literals empty */
    struct text_file *files;
    size_t file_count;
    struct text_line *lines;
    size_t line_count;
    bool was_silenced;    /* it had pragmas that hide warnings, which are now blank */
    bool sets_options;    /* it has a pragma such as GCC optimize */
    const char *disguise; /* what its line markers show of one, as for find_disguise; or NULL */
};

/* Takes `all`, which the preprocessor wrote. */
struct text text_parse(char *all, const char *home);
void text_free(struct text *text);

const struct text_line *text_line_at(const struct text *text, size_t offset);

/* Adds the files that it came from to a list of inputs: all, or only the submission's own. */
void text_add_inputs(const struct text *text, bool only_own, char **inputs);

bool have_same_code(const struct text *a, const struct text *b);

/* A copy with each run of white space as one space. The caller frees it. */
char *squeeze(const char *text);

/* What the string literal from `text` to `end` stands for. The caller frees it. */
char *unquote(const char *text, const char *end);

/* Whether `text` matches an extended regular expression. Unless NULL, `parts` has room for 4. */
bool matches(const char *text, const char *pattern, regmatch_t *parts);

/*
 * compile.c: runs the compiler.
 */

/* A row of the table in builds.h. */
struct build_row {
    const char *name;
    const char *suffix;
    const char *optimization;
    const char *definition;
};

extern const struct build_row build_rows[BUILD_COUNT];

struct compiler find_compiler(const char *command);

/* One C file: the submission, which is number 0, or a supporting source. */
struct unit {
    char *source;
    size_t number;
    struct command flags; /* what this file needs beyond the usual */
    struct text text;
};

/*
 * Writes the text from which `build` is compiled: FOLDER/submission.i, as a rule. The text is set
 * even on failure. Unless NULL, `messages` gets the preprocessor's, which the caller frees.
 */
bool preprocess(const struct build_options *options, struct unit *unit, enum build_kind build,
                char **messages);

/* The text with `copy` in place of the source; empty if that fails. The caller frees both. */
struct text preprocess_copy(const struct build_options *options, const struct unit *unit,
                            const char *copy, size_t length, char **messages);

void unit_free(struct unit *unit);

/* Starts compiling that text into the file that object_path names, which the caller frees. */
struct running_tool start_compiling(const struct build_options *options, const struct unit *unit,
                                    enum build_kind build);
char *object_path(const struct build_options *options, size_t unit, enum build_kind build);

/* Compiles the source itself for its messages, which can point into macros. `quick` finds fewer. */
struct running_tool start_checking(const struct build_options *options, const struct unit *unit,
                                   bool quick);

/*
 * disguise.c: what could hide a submission's code from the rules.
 */

/* Names what the unit has that could pass its code off as the system's, or NULL. The caller frees
 * it. */
char *find_disguise(const struct build_options *options, const struct unit *unit);

/* Whether only its preprocessed text, and not its source, can be trusted to show its warnings. */
bool may_hide_warnings(const struct unit *unit);

/*
 * object.c: what an object file holds. The rules are checked on this, not on source text, which
 * macros can disguise.
 */

struct object {
    const struct build_options *options;
    char *path;
    struct symbol_table table;
    char *lines; /* disassembled on first use */
};

/* Takes `path`. */
struct object object_read(const struct build_options *options, char *path);
void object_free(struct object *object);

bool object_exports(const struct object *object, const char *name);

/* Whether `symbol` is something that its code needs from elsewhere. */
bool is_import(const struct symbol *symbol);

/*
 * "mm.c:88" for the first instruction or relocation that matches the extended regular expression
 * `pattern`, or NULL if none does. The caller frees it.
 */
char *object_find_code(struct object *object, const char *pattern);

/* "calls sbrk at mm.c:31". The caller frees it. */
char *object_describe_call(struct object *object, const char *function);

/* Whether any of its code comes from that range of lines in the file of that name. */
bool object_has_lines(struct object *object, const char *file, unsigned first, unsigned last);

/*
 * link.c: makes each build fit to link with the driver, and links them. Only the interface's names
 * leave a build, and none of its code runs until a worker asks. Each step that fails leaves the
 * tools' `messages`, which the caller always frees.
 */

/* Joins the units' objects as FOLDER/NAME.o, without whatever nothing calls. */
bool gather(const struct build_options *options, size_t units, enum build_kind build,
            char **messages);
struct object read_gathered(const struct build_options *options, enum build_kind build);

/* Whether an instrumented build calls this function through a hook. */
bool is_hooked(const char *function);

/* Leaves out of `info` any instrumented build that will not link. */
bool link_program(const struct build_options *options, struct build_info *info, char **messages);

/*
 * rules.c and warnings.c: which of the lab's rules a submission breaks. What that costs is for
 * driver/score.c to say. `object` is the plain build, gathered.
 */

void check_rules(struct object *object, struct build_info *info);
void check_warnings(struct object *object, const struct unit *unit, const char *disguise,
                    const char *messages, struct build_info *info);

/*
 * uncounted.c: work that the instrumented build would hide from --cost, such as library calls and
 * assembly. None of it breaks a rule.
 */

void find_uncounted_work(struct object *object, const struct text *text, const char *disguise,
                         struct build_info *info);

/*
 * build.c: takes those steps.
 */

/* Why no compiler should be shown that file, or NULL. */
const char *find_encoding_fault(const char *path);

/* Unless NULL, `*inputs` is a list of inputs, to which each file that was read is added. */
bool build_program(const struct build_options *options, char **inputs);

/*
 * inputs.c: tells by their contents, never their dates, whether the files of a build have changed.
 */

/* Adds a file to a list, which starts as NULL. */
void add_input(char **inputs, const char *path);

/* The first that has changed or gone, or NULL. Paths start from `folder`. The caller frees it. */
char *find_changed_input(const char *inputs, const char *folder);

#endif
