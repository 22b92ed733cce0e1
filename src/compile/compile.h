/*
 * The steps from one source file to a program. mmbuild.c takes them in order.
 */
#ifndef COMPILE_COMPILE_H
#define COMPILE_COMPILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "compile/build_info.h"
#include "compile/builds.h"
#include "editions/edition.h"
#include "util/symbols.h"
#include "util/util.h"

/*
 * How to build one submission, and where its parts go.
 */

struct build_options {
    const char *source;
    const char *folder; /* for everything made on the way */
    const char *home;   /* holds mm.h, memlib.h and config.h; an absolute path */
    const char *course; /* its folder, or "" */
    const char *cc;     /* with any flags that choose the target */
    const char *objcopy;
    const char *objdump;
    const struct edition *edition;
    const char *alignment;
    const char *fit; /* or NULL */
    bool debug;
    const char *if_changed; /* if set, build only if an input has changed, and then print this */
    char *const *link_arguments; /* ends with NULL */
    const char *output;
};

/* A row of the table in builds.h. */
struct build_row {
    const char *name;
    const char *suffix;
    const char *optimization;
    const char *definition;
};

extern const struct build_row build_rows[BUILD_COUNT];

/*
 * Runs the compiler on a submission.
 */

/* Must come first: lays out FOLDER/source, from where the file is compiled. */
void stage_source(const struct build_options *options);

/* The compiler with the lab's flags and the staged file. The caller adds what to do with it. */
struct command compiler_command(const struct build_options *options);

/* Starts making the text from which `build` is compiled: FOLDER/submission.i, as a rule. */
struct running_tool start_preprocessor(const struct build_options *options, enum build_kind build);

/* That text, with its line markers. The caller frees it. */
char *read_preprocessed(const struct build_options *options, enum build_kind build);

/* Starts making FOLDER/NAME.raw.o from it. */
struct running_tool start_compiling(const struct build_options *options, enum build_kind build);

/* What the compiler says of the source itself, where it can point into macros. */
char *source_messages(const struct build_options *options);

/* The compiler's messages with the file under its own name. Frees `messages`. */
char *unstage_messages(const struct build_options *options, char *messages);

/* Whether the file ever looks at MM_FIT. */
bool offers_fit(const struct build_options *options);

/*
 * Suggests how to build a file that did not: under another edition, or with another compiler.
 */

/* One line, or NULL if nothing that was tried compiles it. The caller frees it. */
char *find_build_hint(const struct build_options *options);

/*
 * What an object file holds, as objdump lists it. The rules are checked on this, not on source
 * text, which macros can disguise.
 */

struct object {
    const struct build_options *options;
    char *path;
    struct symbol_table table;
    char *code; /* disassembled on first use */
};

/* Reads FOLDER/NAME.raw.o. */
struct object object_read(const struct build_options *options, enum build_kind build);
void object_free(struct object *object);

bool object_exports(const struct object *object, const char *name);
bool object_is_writable(const struct object *object, const char *section);

/*
 * "mm.c:88" for the first instruction or relocation that matches the extended regular expression
 * `pattern`, or NULL if none does. The caller frees it.
 */
char *object_find_code(struct object *object, const char *pattern);

/*
 * The instrumented build: the same file, compiled so that every load, store, call and basic block
 * calls a function of inspect/hooks.c. It borrows ThreadSanitizer's calls, without its runtime.
 */

/* Adds the compiler's flags. */
void add_instrumentation(struct command *compiler, const struct build_options *options);

/* Adds the objcopy options that send memcpy and its kin through the hooks. */
void add_hooked_calls(struct command *objcopy);
bool is_hooked(const char *function);

/* False if the object wants a hook that we lack, as for atomic operations. */
bool has_known_hooks(const struct object *object);

/*
 * Makes a compiled submission fit to link with the driver: only the interface's names leave it,
 * and none of its code runs until a worker asks.
 */

/*
 * Turns FOLDER/NAME.raw.o into FOLDER/NAME.o. The plain one also gets FOLDER/info, as the
 * section submission_info. False, with the tools' `messages`, if they reject the object.
 */
bool isolate(const struct build_options *options, enum build_kind build, char **messages);

/*
 * Tells by their contents, never their dates, whether the files of a build have changed since.
 */

/* A line for each header and source file that was read, with its hash. The caller frees it. */
char *list_inputs(const struct build_options *options);

/* Adds the line for one more. */
void add_input(char **inputs, const char *path);

/* The first of them that has changed or gone, or NULL. The caller frees it. */
char *find_changed_input(const char *inputs);

/*
 * Finds which of the lab's rules a submission breaks. What that costs is for score/ to say.
 */

void check_rules(struct object *object, const char *compiler_messages, struct build_info *info);

/*
 * Finds work that the instrumented build would hide from --cost: library calls, assembly, and code
 * that opts out of instrumentation or changes under it. None of these breaks a rule.
 */

/* Fills in `uncounted`. `object` is the plain build. */
void find_uncounted_work(const struct object *object, struct build_info *info);

#endif
