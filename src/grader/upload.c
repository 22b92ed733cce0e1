#include "grader/upload.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"

PRINTF_LIKE(2, 3) static struct upload no_upload(enum row_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct upload upload = {.status = status, .problem = must_vformat(format, arguments)};
    va_end(arguments);
    return upload;
}

/* What the file is instead of C, or NULL. */
static const char *other_format(const char *text, size_t length)
{
    enum { OPENING_BYTES = 64 };
    static const char *const formats[][2] = {
        {"%PDF", "a PDF"},           {"PK\3\4", "a zip archive or an office document"},
        {"{\\rtf", "rich text"},     {"\xff\xfe", "UTF-16 text"},
        {"\xfe\xff", "UTF-16 text"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (starts_with(text, formats[i][0]))
            return formats[i][1];
    return memchr(text, '\0', length < OPENING_BYTES ? length : OPENING_BYTES) ? "binary data"
                                                                               : NULL;
}

static struct upload read_contents(const char *path)
{
    struct upload upload = {0};
    char *text = read_file(path, SOURCE_LIMIT, &upload.length);
    if (!text && errno == EFBIG)
        return no_upload(ROW_TOO_LARGE, "The file is over the limit of %s.",
                         size_text(SOURCE_LIMIT).text);
    if (!text)
        return no_upload(ROW_GRADER_ERROR, "The file cannot be read: %s.", strerror(errno));

    const char *format = other_format(text, upload.length);
    if (format)
        upload = no_upload(ROW_NOT_C, "The file is %s. Hand in mm.c as plain text.", format);
    else if (strspn(text, " \t\r\n") == upload.length)
        upload = no_upload(ROW_EMPTY, "The file is empty.");
    if (upload.problem)
        free(text);
    else
        upload.text = text;
    return upload;
}

struct upload upload_read(const struct student *student)
{
    const struct claim *file = student->files;
    enum rank rank = rank_of(file);
    if (rank == RANK_NOTHING)
        return no_upload(ROW_MISSING, "No file was handed in. Hand in mm.c.");
    if (rank == RANK_NOT_C)
        return no_upload(ROW_NOT_C, "No C file was handed in, but %s was. Hand in mm.c by itself.",
                         file->owner.filename);
    if (rank == RANK_UNREADABLE_FOLDER)
        return no_upload(ROW_GRADER_ERROR, "%s cannot be read.", file->entry->name);
    if (student->is_ambiguous)
        return no_upload(ROW_AMBIGUOUS,
                         "Several different files could be the submission. Hand in one mm.c.");
    if (file->entry->type != ENTRY_FILE)
        return no_upload(ROW_NOT_A_FILE, "%s is a link or a device, not a file.",
                         file->entry->name);
    return read_contents(file->entry->path);
}

void upload_free(struct upload *upload)
{
    free(upload->text);
    free(upload->problem);
}
