#include "view/occupancy.h"

#include <inttypes.h>

#include "base/text.h"
#include "view/bins.h"

enum { COLUMNS = 64 };

enum mark { FULL, MOSTLY_USED, MOSTLY_FREE, EMPTY, NEVER_USED, BAD };

static const struct {
    const char *symbol, *meaning;
    enum tint tint;
} marks[] = {
    [FULL] = {"#", "in use", TINT_GOOD},
    [MOSTLY_USED] = {"+", "over half", TINT_NONE},
    [MOSTLY_FREE] = {"-", "under half", TINT_NOTE},
    [EMPTY] = {".", "free", TINT_NOTE},
    [NEVER_USED] = {"_", "never used", TINT_NONE},
    [BAD] = {"X", "the bad word", TINT_BAD},
};

struct survey {
    struct bins bins;
    uint64_t heap_bytes;
    uint64_t unused_from;
    uint64_t marked;
};

static void add_region(struct region region, void *context)
{
    struct survey *survey = context;
    if (region.part == PART_UNUSED_TOP)
        survey->unused_from = region.start;
    else if (region.part != PART_FREE)
        bins_cover(&survey->bins, region.start, region.end, 1);
}

static enum mark mark_of(const struct survey *survey, uint32_t bin)
{
    uint64_t start = bin * survey->bins.width, left = survey->heap_bytes - start;
    uint64_t width = left < survey->bins.width ? left : survey->bins.width;
    double share = (double)survey->bins.used[bin] / (double)width;
    if (survey->marked - start < width)
        return BAD;
    if (start >= survey->unused_from)
        return NEVER_USED;
    return share >= 0.95 ? FULL : share > 0.5 ? MOSTLY_USED : share > 0 ? MOSTLY_FREE : EMPTY;
}

static void print_key(FILE *out, const struct text_style *style, const struct survey *survey)
{
    enum mark last = survey->marked < survey->heap_bytes ? BAD : NEVER_USED;
    fprintf(out, "   each is %s:", size_text(survey->bins.width).text);
    for (enum mark mark = FULL; mark <= last; mark++) {
        fputs("  ", out);
        print_tinted(out, style, marks[mark].tint, marks[mark].symbol);
        fprintf(out, " %s", marks[mark].meaning);
    }
    fputc('\n', out);
}

void print_occupancy(FILE *out, const struct text_style *style, const struct snapshot *snapshot,
                     struct footprints *footprints, uint32_t rows, uint64_t marked)
{
    uint64_t heap_bytes = snapshot->heap_bytes;
    struct survey survey = {bins_new(heap_bytes, rows * COLUMNS), heap_bytes, heap_bytes, marked};
    visit_regions(snapshot, footprints, add_region, &survey);

    for (uint32_t bin = 0; bin < survey.bins.count; bin++) {
        enum mark mark = mark_of(&survey, bin);
        if (bin % COLUMNS == 0)
            fprintf(out, "   0x%08" PRIx64 " ", bin * survey.bins.width);
        print_tinted(out, style, marks[mark].tint, marks[mark].symbol);
        if (bin % COLUMNS == COLUMNS - 1 || bin + 1 == survey.bins.count)
            fputc('\n', out);
    }
    print_key(out, style, &survey);
    bins_free(&survey.bins);
}
