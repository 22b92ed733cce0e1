/*
 * Writes JSON that is valid whatever bytes its strings hold.
 */
/*
 * Writes JSON.
 */
#include "util/util.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void write_escaped(FILE *out, unsigned char byte)
{
    if (byte == '"' || byte == '\\')
        fprintf(out, "\\%c", byte);
    else if (byte == '\n')
        fputs("\\n", out);
    else
        fprintf(out, "\\u%04x", byte < 0x80 ? byte : 0xFFFD);
}

static void write_string(FILE *out, const char *text)
{
    fputc('"', out);
    while (*text) {
        size_t length = strchr("\"\\<", *text) ? 0 : printable_length(text);
        if (length == 0)
            write_escaped(out, (unsigned char)*text++);
        else
            fwrite(text, 1, length, out);
        text += length;
    }
    fputc('"', out);
}

static void start_value(struct json *json, const char *key)
{
    if (json->after_value)
        fputs(key ? ", " : ",", json->out);
    if (key) {
        write_string(json->out, key);
        fputs(": ", json->out);
    }
    json->after_value = true;
}

static void open_bracket(struct json *json, const char *key, char bracket)
{
    start_value(json, key);
    fputc(bracket, json->out);
    json->after_value = false;
}

static void close_bracket(struct json *json, char bracket)
{
    fputc(bracket, json->out);
    json->after_value = true;
}

void json_open_object(struct json *json, const char *key)
{
    open_bracket(json, key, '{');
}

void json_close_object(struct json *json)
{
    close_bracket(json, '}');
}

void json_open_array(struct json *json, const char *key)
{
    open_bracket(json, key, '[');
}

void json_close_array(struct json *json)
{
    close_bracket(json, ']');
}

void json_string(struct json *json, const char *key, const char *text)
{
    start_value(json, key);
    if (text)
        write_string(json->out, text);
    else
        fputs("null", json->out);
}

void json_number(struct json *json, const char *key, double number)
{
    start_value(json, key);
    if (isfinite(number))
        fprintf(json->out, "%.6g", number);
    else
        fputs("null", json->out);
}

void json_count(struct json *json, const char *key, uint64_t count)
{
    start_value(json, key);
    fprintf(json->out, "%" PRIu64, count);
}

void json_bool(struct json *json, const char *key, bool truth)
{
    start_value(json, key);
    fputs(truth ? "true" : "false", json->out);
}
