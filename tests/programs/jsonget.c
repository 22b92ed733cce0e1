/*
 * jsonget PATH < DOCUMENT: prints the value at a path such as traces.0.name, or the length of an
 * array or object. Exits with 1 if it is missing, or if the input is not exactly one JSON document.
 */
#include <locale.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"

static const char *at;
static const char *wanted;
static char *found;

static void require(bool condition)
{
    if (!condition) {
        fprintf(stderr, "jsonget: not valid JSON at: %.40s\n", at);
        exit(1);
    }
}

static bool accept(char character)
{
    at += strspn(at, " \t\r\n");
    if (*at != character)
        return false;
    at++;
    return true;
}

static void read_escape(FILE *out)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    if (*at == 'u') {
        require(strspn(at + 1, "0123456789abcdefABCDEF") >= 4);
        char digits[] = {at[1], at[2], at[3], at[4], '\0'};
        fprintf(out, "%lc", (unsigned)strtoul(digits, NULL, 16));
        at += 5;
        return;
    }
    require(*at && strchr(letters, *at));
    fputc(meanings[strchr(letters, *at++) - letters], out);
}

static char *read_string(void)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    require(out != NULL);
    while (*at != '"') {
        require((unsigned char)*at >= ' ');
        if (*at++ == '\\')
            read_escape(out);
        else
            fputc(at[-1], out);
    }
    at++;
    require(fclose(out) == 0);
    return text;
}

static char *read_scalar(void)
{
    static regex_t scalar;
    static const char pattern[] =
        "^(true|false|null|-?(0|[1-9][0-9]*)(\\.[0-9]+)?([eE][-+]?[0-9]+)?)$";
    if (scalar.re_nsub == 0)
        require(regcomp(&scalar, pattern, REG_EXTENDED) == 0);

    char *text = must_format("%.*s", (int)strcspn(at, ",]} \t\r\n"), at);
    require(regexec(&scalar, text, 0, NULL, 0) == 0);
    at += strlen(text);
    return text;
}

static void read_value(const char *path);

static char *read_members(const char *path, char closer)
{
    size_t count = 0;
    while (!accept(closer)) {
        require(count == 0 || accept(','));
        require(closer == ']' || accept('"'));
        char *key = closer == ']' ? must_format("%zu", count) : read_string();
        require(closer == ']' || accept(':'));
        char *inner = must_format("%s%s%s", path, *path ? "." : "", key);
        read_value(inner);
        free(inner);
        free(key);
        count++;
    }
    return must_format("%zu", count);
}

static void read_value(const char *path)
{
    char *value = accept('"')   ? read_string()
                  : accept('[') ? read_members(path, ']')
                  : accept('{') ? read_members(path, '}')
                                : read_scalar();
    if (strcmp(path, wanted) == 0)
        found = value;
    else
        free(value);
}

int main(int argc, char **argv)
{
    static char *document;
    size_t length;
    if (argc != 2 || !setlocale(LC_CTYPE, "C.UTF-8"))
        fatal("usage: jsonget PATH < DOCUMENT");
    at = document = read_file("/dev/stdin", (size_t)1 << 30, &length);
    if (!document)
        fatal_errno("cannot read the document");

    wanted = argv[1];
    require(mbstowcs(NULL, document, 0) != (size_t)-1);
    read_value("");
    require(accept('\0') && at == document + length + 1);
    if (!found)
        warning("no value at %s", wanted);
    else
        puts(found);
    return !found;
}
