/*
 * Reads a spreadsheet's CSV, and notes where each cell is, so that one can be replaced and the rest
 * written back byte for byte.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "grader/grader.h"

/* A hundred times the export of a class of 1,000. */
#define CSV_LIMIT ((size_t)64 << 20)

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define SEPARATORS ",;\t"

/* ---- Encodings ---- */

/* The C library's own. A toolchain from conda may put another library's <iconv.h> in its place. */
void *iconv_open(const char *to, const char *from);
size_t iconv(void *converter, char **in, size_t *unread, char **out, size_t *room);
int iconv_close(void *converter);

/* False if `*text` is not in the encoding `from`. */
static bool convert(const char *from, const char *to, char **text, size_t *length)
{
    void *converter = iconv_open(to, from);
    if ((intptr_t)converter == -1)
        fatal_errno("cannot convert %s to %s", from, to);
    size_t unread = *length, room = 2 * *length;
    char *in = *text, *converted = must_calloc(room + 1, 1), *out = converted;
    bool is_whole = iconv(converter, &in, &unread, &out, &room) != (size_t)-1;
    iconv_close(converter);
    free(*text);
    *text = converted;
    *length = (size_t)(out - converted);
    return is_whole;
}

void csv_encode(const struct csv *csv, char **text, size_t *length)
{
    if (csv->is_utf16 && !convert("UTF-8", "UTF-16LE", text, length))
        fatal("cannot write the grades as UTF-16, as %s is", csv->path);
}

/* Blackboard's own export is UTF-16. */
static void read_text(struct csv *csv)
{
    size_t length;
    if (!(csv->text = read_file(csv->path, CSV_LIMIT, &length)))
        fatal_errno("cannot read %s", csv->path);
    csv->is_utf16 = starts_with(csv->text, "\xff\xfe");
    if (!convert(csv->is_utf16 ? "UTF-16LE" : "UTF-8", "UTF-8", &csv->text, &length) ||
        strlen(csv->text) != length)
        fatal("%s is not UTF-8 text; in a spreadsheet, save it as \"CSV UTF-8\"", csv->path);
}

/* ---- Cells ---- */

struct csv_reader {
    struct csv *csv;
    const char *at;
    size_t line;
};

static size_t space_length(const char *text)
{
    return starts_with(text, NO_BREAK_SPACE) ? strlen(NO_BREAK_SPACE)
                                             : isspace((unsigned char)*text) != 0;
}

static char *trimmed(const char *start, const char *end)
{
    while (start < end && space_length(start))
        start += space_length(start);
    const char *last = start;
    for (const char *at = start; at < end; at += space_length(at) ? space_length(at) : 1)
        if (!space_length(at))
            last = at + 1;
    return must_format("%.*s", (int)(last - start), start);
}

static bool ends_cell(const struct csv_reader *reader)
{
    return *reader->at == reader->csv->separator || strchr("\r\n", *reader->at);
}

static bool ends_line(const char *at)
{
    return *at == '\n' || (*at == '\r' && at[1] != '\n');
}

static char *read_quoted(struct csv_reader *reader)
{
    struct text_stream cell;
    FILE *out = text_open(&cell);
    size_t first_line = reader->line;
    for (reader->at++; *reader->at != '"' || *++reader->at == '"'; reader->at++) {
        if (!*reader->at)
            fatal("%s:%zu: a quotation mark is never closed", reader->csv->path, first_line);
        reader->line += ends_line(reader->at);
        if (*reader->at != '\r' || ends_line(reader->at))
            fputc(ends_line(reader->at) ? '\n' : *reader->at, out);
    }
    text_close(&cell);
    reader->at += strspn(reader->at, " ");
    if (!ends_cell(reader))
        fatal("%s:%zu: text follows a closing quotation mark; within quotes, write \"\" for one",
              reader->csv->path, reader->line);
    char *text = trimmed(cell.text, cell.text + cell.length);
    free(cell.text);
    return text;
}

static struct csv_cell read_cell(struct csv_reader *reader)
{
    const char *start = reader->at;
    struct csv_cell cell = {.start = (size_t)(start - reader->csv->text)};
    reader->at += strspn(reader->at, " ");
    if (*reader->at == '"') {
        cell.text = read_quoted(reader);
    } else {
        while (!ends_cell(reader))
            reader->at++;
        cell.text = trimmed(start, reader->at);
    }
    cell.end = (size_t)(reader->at - reader->csv->text);
    return cell;
}

static void row_free_cells(struct csv_row *row)
{
    for (size_t i = 0; i < row->count; i++)
        free(row->cells[i].text);
    free(row->cells);
}

static void read_row(struct csv_reader *reader)
{
    struct csv *csv = reader->csv;
    struct csv_row row = {.line = reader->line};
    bool is_blank = true;
    do {
        row.cells = make_room(row.cells, row.count, sizeof *row.cells);
        row.cells[row.count] = read_cell(reader);
        is_blank &= !*row.cells[row.count++].text;
    } while (*reader->at == csv->separator && reader->at++);
    for (; *reader->at == '\r' || *reader->at == '\n'; reader->at++)
        reader->line += ends_line(reader->at);

    if (is_blank) {
        row_free_cells(&row);
        return;
    }
    csv->rows = make_room(csv->rows, csv->count, sizeof *csv->rows);
    csv->rows[csv->count++] = row;
}

/* The commonest in the first line that is not blank, outside quotes. */
static char find_separator(const char *text)
{
    size_t counts[sizeof SEPARATORS] = {0}, best = 0;
    bool is_quoted = false;
    const char *at = text + strspn(text, " \r\n");
    for (; *at && (is_quoted || !strchr("\r\n", *at)); at++) {
        const char *separator = strchr(SEPARATORS, *at);
        is_quoted ^= *at == '"';
        if (separator && !is_quoted)
            counts[separator - SEPARATORS]++;
    }
    for (size_t i = 1; i < strlen(SEPARATORS); i++)
        best = counts[i] > counts[best] ? i : best;
    return SEPARATORS[best];
}

struct csv csv_read(const char *path)
{
    struct csv csv = {.path = must_copy(short_path(path))};
    read_text(&csv);
    struct csv_reader reader = {&csv, csv.text, 1};
    if (starts_with(reader.at, BYTE_ORDER_MARK))
        reader.at += strlen(BYTE_ORDER_MARK);
    csv.separator = find_separator(reader.at);

    /* Excel takes a first line "sep=;" for the separator's name. */
    if (starts_with(reader.at, "sep=") && reader.at[strlen("sep=")] == csv.separator)
        reader.at += strcspn(reader.at, "\r\n");
    while (*reader.at)
        read_row(&reader);
    if (csv.count == 0)
        fatal("%s is empty", csv.path);
    return csv;
}

void csv_free(struct csv *csv)
{
    for (size_t i = 0; i < csv->count; i++)
        row_free_cells(&csv->rows[i]);
    free(csv->rows);
    free(csv->text);
    free(csv->path);
}

/* ---- What a cell says ---- */

const char *csv_text(const struct csv_row *row, size_t column)
{
    return column < row->count ? row->cells[column].text : "";
}

static const char *next_letter(const char *text)
{
    return text + strspn(text, " _-.");
}

bool is_heading(const char *text, const char *heading)
{
    text = next_letter(text), heading = next_letter(heading);
    while (*text && tolower((unsigned char)*text) == tolower((unsigned char)*heading))
        text = next_letter(text + 1), heading = next_letter(heading + 1);
    return !*text && !*heading;
}

bool parse_decimal(const char *text, double *number)
{
    static const char digits[] = "0123456789", minus_sign[] = "\xe2\x88\x92";
    bool is_negative = *text == '-' || starts_with(text, minus_sign);
    text += starts_with(text, minus_sign) ? strlen(minus_sign) : *text == '-' || *text == '+';
    size_t whole = strspn(text, digits);
    const char *fraction = text + whole + (text[whole] == '.' || text[whole] == ',');
    size_t decimals = strspn(fraction, digits);
    if (whole + decimals == 0 || fraction[decimals])
        return false;

    char *plain = must_format("%s0%.*s.%s", is_negative ? "-" : "", (int)whole, text, fraction);
    *number = strtod(plain, NULL);
    free(plain);
    return true;
}

/* ---- Writing ---- */

bool is_formula(const char *text)
{
    return strspn(text + strspn(text, " \t\r\n"), "=+-@") > 0;
}

/*
 * A spreadsheet runs a cell that starts like a formula, quoted or not, unless an apostrophe comes
 * first. Where the decimal mark is a comma it splits lines at semicolons instead.
 */
void print_csv_cell(FILE *out, const char *text)
{
    const char *quote = strpbrk(text, "\"\r\n" SEPARATORS) ? "\"" : "";
    fputs(quote, out);
    for (const char *at = text; *at; at++) {
        if ((at == text || at[-1] == ';') && is_formula(at))
            fputc('\'', out);
        if (*at == '"')
            fputc('"', out);
        fputc(*at, out);
    }
    fputs(quote, out);
}
