/*
 * Writes JSON. `key` names the value inside an object, and is NULL anywhere else.
 * The output is valid UTF-8 whatever bytes a string holds, and is safe inside an HTML <script>.
 */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Start with: struct json json = {.out = stream}; */
struct json {
    FILE *out;
    bool after_value;
};

void json_open_object(struct json *json, const char *key);
void json_close_object(struct json *json);
void json_open_array(struct json *json, const char *key);
void json_close_array(struct json *json);

void json_string(struct json *json, const char *key, const char *text); /* NULL is null */
void json_number(struct json *json, const char *key, double number);    /* NAN is null */
void json_count(struct json *json, const char *key, uint64_t count);
void json_bool(struct json *json, const char *key, bool truth);

#endif
