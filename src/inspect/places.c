#include "inspect/places.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/tool.h"

/* Keeps a command line well within the kernel's limit. */
enum { ADDRESSES_PER_RUN = 4096 };

/* `position` is "mm.c:88", perhaps with a remark after it; or "??:0". */
static void add_place(struct places *places, const char *function, char *position)
{
    char *colon = strrchr(position, ':');
    unsigned line = colon ? (unsigned)strtoul(colon + 1, NULL, 10) : 0;
    if (line == 0)
        return;
    *colon = '\0';
    places->list = make_room(places->list, places->count, sizeof *places->list);
    /* addr2line sometimes gives the symbol, which the instrumented build has renamed. */
    if (starts_with(function, "inspected_mm_"))
        function += strlen("inspected_");
    /* The compiler adds suffixes such as ".part.0" to the copies that it makes of a function. */
    char *name = must_format("%.*s", (int)strcspn(function, "."), function);
    places->list[places->count++] = (struct place){must_copy(position), line, name};
}

/* For each address: a line that repeats it, then two lines for each place. */
static void read_listing(char *listing, struct places *places, size_t count)
{
    size_t seen = 0;
    for (char *line; (line = strsep(&listing, "\n"));) {
        if (starts_with(line, "0x"))
            seen++;
        else if (seen > 0 && seen <= count && listing)
            add_place(&places[seen - 1], line, strsep(&listing, "\n"));
    }
}

struct command binary_command(const struct binary *binary)
{
    struct command command = {0};
    command_add_words(&command, binary->jail ? binary->jail : "");
    return command;
}

static void look_up(const struct binary *binary, const uintptr_t *pcs, struct places *places,
                    size_t count)
{
    struct command command = binary_command(binary);
    char *listing;
    command_add_words(&command, "addr2line --addresses --functions --inlines --basenames");
    command_add(&command, "--exe=%s", binary->path);
    for (size_t i = 0; i < count; i++)
        command_add(&command, "%#" PRIxPTR, pcs[i] - 1);
    if (tool_run(&command, &listing))
        read_listing(listing, places, count);
    free(listing);
}

struct places *find_places(const struct binary *binary, const uintptr_t *pcs, size_t count)
{
    struct places *places = must_calloc(count, sizeof *places);
    for (size_t done = 0; done < count; done += ADDRESSES_PER_RUN)
        look_up(binary, pcs + done, places + done,
                count - done < ADDRESSES_PER_RUN ? count - done : ADDRESSES_PER_RUN);
    return places;
}

void free_places(struct places *places, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < places[i].count; j++) {
            free(places[i].list[j].file);
            free(places[i].list[j].function);
        }
        free(places[i].list);
    }
    free(places);
}

char *describe_places(const struct places *places)
{
    if (places->count == 0)
        return must_copy("an unknown line");
    const struct place *place = places->list;
    char *text = must_format("%s:%u in %s", place->file, place->line, place->function);
    /* A function that the compiler has split seems to call itself. */
    size_t caller = 1;
    while (caller < places->count && strcmp(place[caller].function, place->function) == 0)
        caller++;
    if (caller < places->count)
        append(&text, " (from %s, line %u)", place[caller].function, place[caller].line);
    return text;
}
