/*
 * The zip of reports that Canvas's "Re-Upload Submissions" and Moodle's "Upload multiple feedback
 * files in a zip" take. Each finds the student by the numbers in a member's name.
 */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "grader/grader.h"

/* ---- A zip with no compression, as PKWARE's APPNOTE.TXT lays it out ---- */

enum {
    LOCAL_HEADER = 0x04034b50,
    CENTRAL_HEADER = 0x02014b50,
    CENTRAL_END = 0x06054b50,
    ZIP_VERSION = 20,
    NAMES_ARE_UTF8 = 1 << 11,
    FIRST_DOS_DATE = 1 << 5 | 1, /* any fixed date keeps the zip the same from run to run */
};

struct zip_writer {
    FILE *members, *directory;
    size_t count;
};

/* Low byte first. */
static void put(FILE *out, uint64_t number, int bytes)
{
    for (; bytes > 0; bytes--, number >>= 8)
        fputc((int)(number & 0xff), out);
    if (number != 0)
        fatal("the class's feedback is too large for one zip");
}

/* What a member's two headers have in common. */
static void put_description(FILE *out, const char *name, const struct text_stream *printed)
{
    put(out, ZIP_VERSION, 2);
    put(out, NAMES_ARE_UTF8, 2);
    put(out, 0, 4); /* the method, which is none, and the time */
    put(out, FIRST_DOS_DATE, 2);
    put(out, crc32_of(printed->text, printed->length), 4);
    put(out, printed->length, 4);
    put(out, printed->length, 4);
    put(out, strlen(name), 2);
    put(out, 0, 2); /* the length of the extra field */
}

static void zip_add(struct zip_writer *zip, const char *name, const struct text_stream *printed)
{
    put(zip->directory, CENTRAL_HEADER, 4);
    put(zip->directory, ZIP_VERSION, 2);
    put_description(zip->directory, name, printed);
    put(zip->directory, 0, 10); /* the comment's length, the disk, and the attributes */
    put(zip->directory, (uint64_t)ftello(zip->members), 4);
    fputs(name, zip->directory);

    put(zip->members, LOCAL_HEADER, 4);
    put_description(zip->members, name, printed);
    fputs(name, zip->members);
    fwrite(printed->text, 1, printed->length, zip->members);
    zip->count++;
}

static void zip_end(struct zip_writer *zip, const struct text_stream *directory)
{
    uint64_t start = (uint64_t)ftello(zip->members);
    fwrite(directory->text, 1, directory->length, zip->members);
    put(zip->members, CENTRAL_END, 4);
    put(zip->members, 0, 4); /* the numbers of two disks */
    put(zip->members, zip->count, 2);
    put(zip->members, zip->count, 2);
    put(zip->members, directory->length, 4);
    put(zip->members, start, 4);
    put(zip->members, 0, 2); /* the comment's length */
}

/* ---- Names ---- */

static const char *last_prefix(const struct record *record)
{
    for (size_t i = record->handins.count; i-- > 0;)
        if (*record->handins.list[i].prefix)
            return record->handins.list[i].prefix;
    return "";
}

static bool has_form(const char *prefix, const char *pattern)
{
    return fnmatch(pattern, prefix, FNM_EXTMATCH | FNM_PATHNAME) == 0;
}

/*
 * Canvas needs the ids of a user and of a file that they handed in. Moodle needs a participant's
 * number, which its worksheet has for a partner who handed in nothing. NULL if there is neither.
 */
static char *member_name(const struct record *record, const struct roster *roster)
{
    const char *prefix = last_prefix(record), *participant = moodle_participant(roster, record);
    if (strcmp(record->layout, "canvas") == 0 && has_form(prefix, "*_+([0-9])_"))
        return must_format("%sreport.txt", prefix);
    if (has_form(prefix, "+([!_])_+([0-9])_assignsubmission_file?(_)"))
        return must_format("%s/report.txt", prefix);
    if (!participant && strcmp(record->layout, "moodle") == 0 && *record->id)
        participant = record->id;
    return participant
               ? must_format("Participant_%s_assignsubmission_file_/report.txt", participant)
               : NULL;
}

static void add_report(struct zip_writer *zip, const char *name, const struct record *record,
                       const struct grading_options *options)
{
    struct text_stream report;
    FILE *out = text_open(&report);
    print_platform_feedback(out, record, options);
    text_close(&report);
    zip_add(zip, name, &report);
    free(report.text);
}

void publish_feedback_zip(struct store *store, const struct class *class,
                          const struct roster *roster, const struct grading_options *options)
{
    struct text_stream members, directory;
    struct zip_writer zip = {text_open(&members), text_open(&directory), 0};
    struct strings names = {0};
    bool is_taken_back = false;
    for (size_t i = 0; i < class->count; i++) {
        strings_add(&names, member_name(class->records[i], roster));
        is_taken_back |= names.list[i] != NULL;
    }
    for (size_t i = 0; i < class->count && is_taken_back; i++) {
        struct record *record = class->records[i];
        if (!record->counted || record->status == ROW_GRADER_ERROR)
            continue;
        if (names.list[i])
            add_report(&zip, names.list[i], record, options);
        else
            add_note(record, "not in feedback.zip, as the platform has no file to attach it to");
    }
    strings_free(&names);
    text_close(&directory);
    zip_end(&zip, &directory);
    text_close(&members);
    if (zip.count > 0)
        publish(store, "feedback.zip", members.text, members.length);
    free(members.text);
    free(directory.text);
}
