/*
 * DEFLATE (RFC 1951), which is how zip and gzip compress, and their checksum. The input is a
 * student's, so nothing in it is believed before it is checked.
 */
#include <errno.h>
#include <string.h>

#include "grader/submissions/internal.h"

enum { MAX_CODE_BITS = 15, LOOKUP_BITS = 10 };
enum { END_OF_BLOCK = 256, LITERAL_CODES = 288, DISTANCE_CODES = 32, LENGTH_CODES = 19 };
enum block_type { BLOCK_STORED, BLOCK_FIXED, BLOCK_DYNAMIC };

/* Past the end it gives zeros and `available` goes below 0, so one test covers many reads. */
struct bits {
    struct slice in;
    uint64_t held;
    int available;
};

/* A canonical Huffman code is known by how many codes it has of each length. */
struct code {
    uint16_t count[MAX_CODE_BITS + 1];
    uint16_t symbols[LITERAL_CODES]; /* in the order of their codes */
    struct {
        uint16_t symbol, length;
    } lookup[1 << LOOKUP_BITS]; /* by the next bits of input, for codes that are this short */
};

static unsigned peek(struct bits *bits, int count)
{
    for (; bits->available < count && bits->in.length > 0; bits->in.length--) {
        bits->held |= (uint64_t)*bits->in.bytes++ << bits->available;
        bits->available += 8;
    }
    return bits->held & ((1u << count) - 1);
}

static unsigned take(struct bits *bits, int count)
{
    unsigned value = peek(bits, count);
    bits->held >>= count;
    bits->available -= count;
    return value;
}

/* Gives back the whole bytes that were read ahead, and drops the rest of the current one. */
static void align_to_byte(struct bits *bits)
{
    size_t ahead = (size_t)bits->available / 8;
    *bits = (struct bits){.in = {bits->in.bytes - ahead, bits->in.length + ahead}};
}

/* A code's first bit is its highest, but is the lowest of the input. */
static void add_lookup(struct code *code, unsigned pattern, int length, int symbol)
{
    unsigned reversed = 0;
    for (int i = 0; i < length; i++)
        reversed = reversed << 1 | (pattern >> i & 1);
    for (unsigned at = reversed; at < COUNT_OF(code->lookup); at += 1u << length) {
        code->lookup[at].symbol = (uint16_t)symbol;
        code->lookup[at].length = (uint16_t)length;
    }
}

/* False if the lengths ask for more codes than there are. */
static bool build_code(struct code *code, const unsigned char *lengths, int symbol_count)
{
    unsigned pattern = 0, used = 0;
    memset(code, 0, sizeof *code);
    for (int length = 1; length <= MAX_CODE_BITS; length++, pattern <<= 1) {
        for (int symbol = 0; symbol < symbol_count; symbol++) {
            if (lengths[symbol] != length)
                continue;
            if (length <= LOOKUP_BITS)
                add_lookup(code, pattern, length, symbol);
            code->symbols[used++] = (uint16_t)symbol;
            code->count[length]++;
            pattern++;
        }
        if (pattern > 1u << length)
            return false;
    }
    return true;
}

/* -1 if the input is no code. */
static int take_symbol(struct bits *bits, const struct code *code)
{
    unsigned next = peek(bits, LOOKUP_BITS);
    if (code->lookup[next].length > 0) {
        take(bits, code->lookup[next].length);
        return code->lookup[next].symbol;
    }
    unsigned rank = 0, shorter = 0; /* among the codes of this length; how many came before */
    for (int length = 1; length <= MAX_CODE_BITS; length++) {
        rank = rank << 1 | take(bits, 1);
        if (rank < code->count[length])
            return code->symbols[shorter + rank];
        rank -= code->count[length];
        shorter += code->count[length];
    }
    return -1;
}

/* The place for `count` more bytes, or NULL at the limit. There is always room for a '\0' too. */
static unsigned char *extend(struct buffer *out, size_t count)
{
    if (count > out->limit - out->length)
        return NULL;
    out->length += count;
    if (out->length >= out->capacity) {
        out->capacity = (out->length < out->limit / 2 ? 2 * out->length : out->limit) + 1;
        out->bytes = must_resize(out->bytes, out->capacity, 1);
    }
    return out->bytes + out->length - count;
}

static int copy_stored(struct bits *bits, struct buffer *out)
{
    align_to_byte(bits);
    size_t length = take(bits, 16), complement = take(bits, 16);
    if (bits->available < 0 || (length ^ complement) != 0xffff || length > bits->in.length)
        return EBADMSG;
    unsigned char *place = extend(out, length);
    if (!place)
        return EFBIG;
    memcpy(place, bits->in.bytes, length);
    bits->in = (struct slice){bits->in.bytes + length, bits->in.length - length};
    return 0;
}

/* Lengths and distances go up in groups of symbols, with one more extra bit in each group. */
static size_t take_amount(struct bits *bits, int symbol, int group)
{
    if (symbol < 2 * group)
        return (size_t)symbol;
    int extra = symbol / group - 1;
    return ((size_t)(group + symbol % group) << extra) + take(bits, extra);
}

static int copy_match(struct bits *bits, int symbol, const struct code *distances,
                      struct buffer *out)
{
    enum { SHORTEST = 3, LONGEST = 258, LONGEST_SYMBOL = 285, LAST_DISTANCE = 29 };
    size_t length = symbol == LONGEST_SYMBOL
                        ? LONGEST
                        : SHORTEST + take_amount(bits, symbol - END_OF_BLOCK - 1, 4);
    int far = take_symbol(bits, distances);
    if (symbol > LONGEST_SYMBOL || far < 0 || far > LAST_DISTANCE)
        return EBADMSG;
    size_t distance = 1 + take_amount(bits, far, 2);
    if (distance > out->length)
        return EBADMSG;
    unsigned char *place = extend(out, length);
    if (!place)
        return EFBIG;
    /* Not memmove: a match may repeat the bytes that it has just written. */
    for (const unsigned char *from = place - distance; length > 0; length--)
        *place++ = *from++;
    return 0;
}

static int decode_block(struct bits *bits, const unsigned char *lengths, int literal_count,
                        int distance_count, struct buffer *out)
{
    struct code literals, distances;
    if (!build_code(&literals, lengths, literal_count) ||
        !build_code(&distances, lengths + literal_count, distance_count))
        return EBADMSG;
    int error = 0;
    for (int symbol; !error && (symbol = take_symbol(bits, &literals)) != END_OF_BLOCK;) {
        unsigned char *place;
        if (symbol < 0 || bits->available < 0)
            error = EBADMSG;
        else if (symbol > END_OF_BLOCK)
            error = copy_match(bits, symbol, &distances, out);
        else if ((place = extend(out, 1)))
            *place = (unsigned char)symbol;
        else
            error = EFBIG;
    }
    return error;
}

static int decode_fixed(struct bits *bits, struct buffer *out)
{
    unsigned char lengths[LITERAL_CODES + DISTANCE_CODES];
    for (int i = 0; i < (int)COUNT_OF(lengths); i++)
        lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < LITERAL_CODES ? 8 : 5;
    return decode_block(bits, lengths, LITERAL_CODES, DISTANCE_CODES, out);
}

/* The lengths of a block's codes are themselves coded, with three symbols for runs. */
static bool take_lengths(struct bits *bits, const struct code *code, unsigned char *lengths,
                         size_t count)
{
    enum { REPEAT = 16, FEW_ZEROS, MANY_ZEROS };
    for (size_t done = 0, run; done < count; done += run) {
        int symbol = take_symbol(bits, code);
        run = symbol == REPEAT       ? 3 + take(bits, 2)
              : symbol == FEW_ZEROS  ? 3 + take(bits, 3)
              : symbol == MANY_ZEROS ? 11 + take(bits, 7)
                                     : 1;
        if (symbol < 0 || run > count - done || (symbol == REPEAT && done == 0))
            return false;
        int length = symbol < REPEAT ? symbol : symbol == REPEAT ? lengths[done - 1] : 0;
        memset(lengths + done, length, run);
    }
    return true;
}

static int decode_dynamic(struct bits *bits, struct buffer *out)
{
    static const unsigned char order[LENGTH_CODES] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                      11, 4,  12, 3, 13, 2, 14, 1, 15};
    unsigned char lengths[LITERAL_CODES + DISTANCE_CODES] = {0};
    unsigned literals = 257 + take(bits, 5), distances = 1 + take(bits, 5);
    for (unsigned i = 0, given = 4 + take(bits, 4); i < given; i++)
        lengths[order[i]] = (unsigned char)take(bits, 3);

    struct code code;
    if (!build_code(&code, lengths, LENGTH_CODES) ||
        !take_lengths(bits, &code, lengths, literals + distances))
        return EBADMSG;
    return decode_block(bits, lengths, (int)literals, (int)distances, out);
}

int inflate(struct slice *in, struct buffer *out)
{
    struct bits bits = {.in = *in};
    extend(out, 0);
    for (bool is_last = false; !is_last;) {
        is_last = take(&bits, 1);
        unsigned type = take(&bits, 2);
        int error = bits.available < 0      ? EBADMSG
                    : type == BLOCK_STORED  ? copy_stored(&bits, out)
                    : type == BLOCK_FIXED   ? decode_fixed(&bits, out)
                    : type == BLOCK_DYNAMIC ? decode_dynamic(&bits, out)
                                            : EBADMSG;
        if (error || bits.available < 0)
            return error ? error : EBADMSG;
    }
    align_to_byte(&bits);
    *in = bits.in;
    return 0;
}

uint32_t crc32_of(const void *bytes, size_t length)
{
    static uint32_t table[256];
    for (uint32_t byte = 0; byte < COUNT_OF(table) && !table[255]; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
        table[byte] = crc;
    }
    uint32_t crc = UINT32_MAX;
    for (const unsigned char *at = bytes; length > 0; length--)
        crc = table[(crc ^ *at++) & 0xff] ^ crc >> 8;
    return ~crc;
}
