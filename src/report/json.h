/*
 * A result as JSON. docs/driver.md lists the fields.
 */
#ifndef REPORT_JSON_H
#define REPORT_JSON_H

#include "base/json.h"
#include "score/result.h"

/* One whole document. */
void print_json(FILE *out, const struct result *result);

/* Its fields alone, into an object that the caller has opened. */
void write_result_fields(struct json *json, const struct result *result);

#endif
