/*
 * Reads the formats of zip, tar and gzip files, from memory. Every number in them is untrusted.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tar.h>

#include "grader/submissions/internal.h"

int add_member(struct members *members, struct entry member)
{
    members->list = make_room(members->list, members->count, sizeof *members->list);
    members->list[members->count++] = member;
    return members->count > members->limit ? EFBIG : 0;
}

/* Empty unless all of it is within `whole`, so that a false offset reads nothing. */
static struct slice part_of(struct slice whole, uint64_t start, uint64_t length)
{
    if (start > whole.length || length > whole.length - start)
        return (struct slice){whole.bytes, 0};
    return (struct slice){whole.bytes + start, (size_t)length};
}

static struct slice after(struct slice whole, uint64_t start)
{
    return part_of(whole, start, whole.length - start);
}

static uint64_t number_at(struct slice whole, uint64_t start, size_t bytes)
{
    struct slice part = part_of(whole, start, bytes);
    uint64_t number = 0;
    for (size_t i = part.length; i > 0; i--)
        number = number << 8 | part.bytes[i - 1];
    return number;
}

static bool begins_with(struct slice whole, const char *mark)
{
    return whole.length >= strlen(mark) && memcmp(whole.bytes, mark, strlen(mark)) == 0;
}

static char *text_of(struct slice part)
{
    return must_format("%.*s", (int)part.length, (const char *)part.bytes);
}

/* ---- Zip files: PKWARE's APPNOTE, section 4.3 ---- */

/* The members' records, and what follows them. The last record of the file says where they are. */
static struct slice find_directory(struct slice zip)
{
    enum { END_BYTES = 22, END_START = 16, LONGEST_COMMENT = 0xffff };
    enum { LOCATOR_BYTES = 20, LOCATOR_END = 8, LONG_END_START = 48 };
    for (size_t back = END_BYTES; back <= END_BYTES + LONGEST_COMMENT; back++) {
        struct slice end = after(zip, zip.length - back);
        struct slice locator = after(zip, zip.length - back - LOCATOR_BYTES);
        if (!begins_with(end, "PK\5\6"))
            continue;
        if (!begins_with(locator, "PK\6\7"))
            return after(zip, number_at(end, END_START, 4));
        struct slice long_end = after(zip, number_at(locator, LOCATOR_END, 8));
        return after(zip, number_at(long_end, LONG_END_START, 8));
    }
    return part_of(zip, 0, 0);
}

static struct slice find_long_numbers(struct slice extras)
{
    enum { LONG_NUMBERS = 1 };
    while (extras.length > 0 && number_at(extras, 0, 2) != LONG_NUMBERS)
        extras = after(extras, 4 + number_at(extras, 2, 2));
    return after(extras, 4);
}

/* A field that is all ones stands for the next of the record's long numbers. */
static uint64_t wide_number_at(struct slice record, size_t start, struct slice *long_numbers)
{
    uint64_t number = number_at(record, start, 4);
    if (number != UINT32_MAX)
        return number;
    number = number_at(*long_numbers, 0, 8);
    *long_numbers = after(*long_numbers, 8);
    return number;
}

static struct entry zip_member(struct slice zip, struct slice record, struct slice name,
                               struct slice extras)
{
    enum { HOST = 5, FLAGS = 8, METHOD = 10, CRC = 16, PACKED = 20, SIZE = 24, MODE = 40, AT = 42 };
    enum { LOCAL_NAME_LENGTH = 26, LOCAL_EXTRAS_LENGTH = 28, LOCAL_NAME = 30 };
    enum { HOST_DOS = 0, ENCRYPTED = 1, STORED = 0, DEFLATED = 8 };
    struct slice numbers = find_long_numbers(extras);
    struct entry member = {.name = text_of(name), .crc = (uint32_t)number_at(record, CRC, 4)};
    member.size = wide_number_at(record, SIZE, &numbers);
    uint64_t packed = wide_number_at(record, PACKED, &numbers);
    struct slice local = after(zip, wide_number_at(record, AT, &numbers));
    member.stored = part_of(local,
                            LOCAL_NAME + number_at(local, LOCAL_NAME_LENGTH, 2) +
                                number_at(local, LOCAL_EXTRAS_LENGTH, 2),
                            packed);

    uint64_t method = number_at(record, METHOD, 2);
    member.storage = number_at(record, FLAGS, 2) & ENCRYPTED ? LOCKED_IN_ZIP
                     : method == STORED                      ? IN_ZIP
                     : method == DEFLATED                    ? DEFLATED_IN_ZIP
                                                             : LOCKED_IN_ZIP;
    /* Windows PowerShell writes its own slashes. */
    for (char *at = member.name; number_at(record, HOST, 1) == HOST_DOS && (at = strchr(at, '\\'));)
        *at = '/';
    member.kind = ends_with(member.name, "/")           ? ENTRY_FOLDER
                  : S_ISLNK(number_at(record, MODE, 2)) ? ENTRY_LINK
                                                        : ENTRY_FILE;
    return member;
}

static int list_zip(struct slice zip, struct members *members)
{
    enum { NAME_LENGTH = 28, EXTRAS_LENGTH = 30, COMMENT_LENGTH = 32, NAME = 46 };
    struct slice record = find_directory(zip);
    int error = 0;
    while (!error && begins_with(record, "PK\1\2")) {
        struct slice name = part_of(record, NAME, number_at(record, NAME_LENGTH, 2));
        struct slice extras =
            part_of(record, NAME + name.length, number_at(record, EXTRAS_LENGTH, 2));
        error = add_member(members, zip_member(zip, record, name, extras));
        record = after(record,
                       NAME + name.length + extras.length + number_at(record, COMMENT_LENGTH, 2));
    }
    /* Anything but a last record here would mean that members are missing. */
    return error || begins_with(record, "PK\5\6") || begins_with(record, "PK\6\6") ? error
                                                                                   : EBADMSG;
}

/* ---- Tar files, as POSIX describes them under pax ---- */

enum { TAR_BLOCK = 512, TAR_NAME_BYTES = 100, TAR_SIZE = 124, TAR_SUM = 148, TAR_TYPE = 156 };
enum { TAR_MAGIC = 257, TAR_PREFIX = 345, TAR_PREFIX_BYTES = 155, TAR_LONGEST_PATH = 4096 };

static uint64_t octal_at(struct slice header, size_t start, size_t bytes)
{
    char digits[16] = "";
    memcpy(digits, header.bytes + start, bytes);
    return strtoull(digits, NULL, 8);
}

static bool is_tar_header(struct slice header)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < header.length; i++)
        sum += i >= TAR_SUM && i < TAR_TYPE ? ' ' : header.bytes[i];
    return header.length > 0 && sum == octal_at(header, TAR_SUM, TAR_TYPE - TAR_SUM);
}

/* A long path comes in a member of its own, before the one that it names. */
static struct slice long_path_in(struct slice data, int type)
{
    if (type == 'L')
        return data;
    const unsigned char *field = memmem(data.bytes, data.length, " path=", strlen(" path="));
    data = after(data, field ? (size_t)(field - data.bytes) + strlen(" path=") : data.length);
    const unsigned char *end = memchr(data.bytes, '\n', data.length);
    return part_of(data, 0, end ? (size_t)(end - data.bytes) : 0);
}

static struct entry tar_member(struct slice header, struct slice data, struct slice long_path)
{
    const char *text = (const char *)header.bytes;
    bool has_prefix = memcmp(text + TAR_MAGIC, TMAGIC, TMAGLEN) == 0;
    char *name = long_path.length > 0 ? text_of(long_path)
                                      : must_format("%.*s/%.*s", has_prefix ? TAR_PREFIX_BYTES : 0,
                                                    text + TAR_PREFIX, TAR_NAME_BYTES, text);
    char type = text[TAR_TYPE];
    return (struct entry){
        .name = name,
        .kind = type == DIRTYPE || ends_with(name, "/") ? ENTRY_FOLDER
                : type == REGTYPE || type == AREGTYPE   ? ENTRY_FILE
                                                        : ENTRY_LINK,
        .storage = IN_TAR,
        .stored = data,
        .size = data.length,
    };
}

static int list_tar(struct slice tar, struct members *members)
{
    struct slice long_path = {0};
    int error = 0;
    do {
        struct slice header = part_of(tar, 0, TAR_BLOCK);
        if (!is_tar_header(header))
            return EBADMSG;
        uint64_t size = octal_at(header, TAR_SIZE, 12);
        struct slice data = part_of(tar, TAR_BLOCK, size);
        int type = header.bytes[TAR_TYPE];
        if (data.length != size || long_path.length > TAR_LONGEST_PATH)
            return EBADMSG;
        if (type == 'L' || type == 'x') {
            long_path = long_path_in(data, type);
        } else if (type != 'g' && type != 'K') {
            error = add_member(members, tar_member(header, data, long_path));
            long_path.length = 0;
        }
        tar = after(tar, TAR_BLOCK + (size + TAR_BLOCK - 1) / TAR_BLOCK * TAR_BLOCK);
    } while (!error && number_at(tar, 0, 1) != 0);
    return error;
}

int list_archive(struct slice archive, struct members *members)
{
    return (is_tar_header(part_of(archive, 0, TAR_BLOCK)) ? list_tar : list_zip)(archive, members);
}

/* ---- Gzip files: RFC 1952 ---- */

bool is_gzip(struct slice file)
{
    return begins_with(file, "\x1f\x8b\x08");
}

static struct slice after_gzip_header(struct slice gzip)
{
    enum {
        FLAGS = 3,
        FIXED_BYTES = 10,
        HAS_CRC = 2,
        HAS_EXTRA = 4,
        HAS_NAME = 8,
        HAS_COMMENT = 16
    };
    uint64_t flags = number_at(gzip, FLAGS, 1);
    gzip = after(gzip, FIXED_BYTES);
    if (flags & HAS_EXTRA)
        gzip = after(gzip, 2 + number_at(gzip, 0, 2));
    for (unsigned text = HAS_NAME; text <= HAS_COMMENT; text <<= 1)
        if (flags & text)
            gzip = after(gzip, strnlen((const char *)gzip.bytes, gzip.length) + 1);
    return after(gzip, flags & HAS_CRC ? 2 : 0);
}

int gunzip(struct slice gzip, struct buffer *out)
{
    enum { TRAILER_BYTES = 8 };
    for (; is_gzip(gzip); gzip = after(gzip, TRAILER_BYTES)) {
        size_t start = out->length;
        gzip = after_gzip_header(gzip);
        int error = inflate(&gzip, out);
        if (error || number_at(gzip, 0, 4) != crc32_of(out->bytes + start, out->length - start))
            return error ? error : EBADMSG;
    }
    return 0;
}
