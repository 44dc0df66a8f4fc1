/* CRC-32 and raw deflate (RFC 1951). It refuses just what zlib refuses. */
#include "internal.h"

uint32_t pca_crc32(const uint8_t *data, size_t size) {
    uint32_t table[256];
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t value = byte;
        for (int bit = 0; bit < 8; bit++) value = value >> 1 ^ (value & 1 ? 0xEDB88320 : 0);
        table[byte] = value;
    }
    uint32_t crc = 0xFFFFFFFF;
    for (size_t i = 0; i < size; i++) crc = table[(crc ^ data[i]) & 255] ^ crc >> 8;
    return ~crc;
}

enum { LONGEST_CODE = 15, QUICK_BITS = 9, END_OF_BLOCK = 256, LITERALS = 288, DISTANCES = 32 };

typedef struct {
    Decoder *decoder;
    Bytes packed;
    size_t next;
    uint32_t held; /* Bits that are read but not used yet, the next one lowest. */
    int held_count;
    uint8_t *out;
    size_t size, capacity;
    uint64_t limit;
} Inflater;

/* A canonical Huffman code. */
typedef struct {
    uint16_t counts[LONGEST_CODE + 1];
    uint16_t symbols[LITERALS];      /* By length, then by value. */
    uint16_t quick[1 << QUICK_BITS]; /* For the next bits: a symbol above its length, or 0. */
} Code;

static void refuse(Inflater *z) {
    pca_fail(z->decoder, PCA_DAMAGED, "packed data does not unpack");
}

static uint32_t peek(Inflater *z, int count) {
    for (; z->held_count < count; z->held_count += 8, z->next++) {
        if (z->next < z->packed.size) z->held |= (uint32_t)z->packed.data[z->next] << z->held_count;
    }
    return z->held & ((1u << count) - 1);
}

static int take(Inflater *z, int count) {
    uint32_t value = peek(z, count);
    z->held >>= count;
    z->held_count -= count;
    if (z->next - (size_t)z->held_count / 8 > z->packed.size) refuse(z);
    return (int)value;
}

/* Only a code of one symbol, or of none, may leave bit patterns unused. */
static void build(Inflater *z, Code *code, const uint8_t *lengths, int count, bool may_be_lone) {
    memset(code, 0, sizeof *code);
    int used = 0, pattern = 0, longest = 0;
    for (int length = 1; length <= LONGEST_CODE; length++) {
        pattern *= 2;
        for (int symbol = 0; symbol < count; symbol++) {
            if (lengths[symbol] != length) continue;
            if (pattern >> length) {
                refuse(z);
                return;
            }
            int reversed = 0;
            for (int i = 0; i < length; i++) reversed |= (pattern >> i & 1) << (length - 1 - i);
            for (; length <= QUICK_BITS && reversed < 1 << QUICK_BITS; reversed += 1 << length) {
                code->quick[reversed] = (uint16_t)(symbol << 4 | length);
            }
            code->symbols[used++] = (uint16_t)symbol;
            code->counts[length]++;
            pattern++;
            longest = length;
        }
    }
    if (pattern != 1 << LONGEST_CODE && !(may_be_lone && longest <= 1)) refuse(z);
}

static int read_symbol(Inflater *z, const Code *code) {
    int entry = code->quick[peek(z, QUICK_BITS)];
    if (entry) {
        take(z, entry & 15);
        return entry >> 4;
    }
    int rank = 0, first = 0; /* Among the patterns of this length that no shorter code begins. */
    for (int length = 1; length <= LONGEST_CODE; length++) {
        rank = 2 * rank + take(z, 1);
        if (rank < code->counts[length]) return code->symbols[first + rank];
        rank -= code->counts[length];
        first += code->counts[length];
    }
    refuse(z);
    return 0;
}

/* The output grows only as data arrives, so a small file cannot claim much memory. */
static bool make_room(Inflater *z, size_t count) {
    if (z->size + count > z->limit) {
        pca_fail(z->decoder, PCA_DAMAGED, "packed data has the wrong length");
    } else if (z->size + count > z->capacity) {
        int64_t capacity = least(4 * (int64_t)(z->size + count), (int64_t)z->limit);
        uint8_t *larger = pca_allocate(z->decoder, capacity, 1);
        if (!larger) return false;
        memcpy(larger, z->out, z->size);
        pca_release(z->decoder, z->out);
        z->out = larger;
        z->capacity = (size_t)capacity;
    }
    return !failed(z->decoder);
}

static void stored_block(Inflater *z) {
    take(z, z->held_count % 8);
    int length = take(z, 16);
    if (take(z, 16) != (length ^ 0xFFFF)) refuse(z);
    if (!make_room(z, (size_t)length)) return;
    while (length--) z->out[z->size++] = (uint8_t)take(z, 8);
}

static void read_code_lengths(Inflater *z, uint8_t *literals, uint8_t *distances) {
    static const uint8_t order[] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                    11, 4,  12, 3, 13, 2, 14, 1, 15};
    int literal_count = 257 + take(z, 5);
    int distance_count = 1 + take(z, 5);
    int listed = 4 + take(z, 4);
    uint8_t own[sizeof order] = {0}, lengths[LITERALS + DISTANCES] = {0};
    for (int i = 0; i < listed; i++) own[order[i]] = (uint8_t)take(z, 3);
    Code code;
    build(z, &code, own, sizeof order, false);
    if (literal_count > 286 || distance_count > 30) refuse(z);

    int total = literal_count + distance_count;
    for (int done = 0; done < total && !failed(z->decoder);) {
        int symbol = read_symbol(z, &code), length = symbol < 16 ? symbol : 0, repeats = 1;
        if (symbol == 16) repeats = 3 + take(z, 2);
        if (symbol == 17) repeats = 3 + take(z, 3);
        if (symbol == 18) repeats = 11 + take(z, 7);
        if (done + repeats > total || (symbol == 16 && done == 0)) {
            refuse(z);
            return;
        }
        memset(lengths + done, symbol == 16 ? lengths[done - 1] : length, (size_t)repeats);
        done += repeats;
    }
    memcpy(literals, lengths, (size_t)literal_count);
    memcpy(distances, lengths + literal_count, (size_t)distance_count);
}

/* Lengths and distances come in groups of symbols, and each group has one more extra bit. */
static int with_extra_bits(Inflater *z, int symbol, int group) {
    if (symbol < group) return symbol;
    int extra = symbol / group - 1;
    return ((group + symbol % group) << extra) + take(z, extra);
}

static void coded_block(Inflater *z, bool is_fixed) {
    uint8_t literal_lengths[LITERALS] = {0}, distance_lengths[DISTANCES] = {0};
    if (is_fixed) {
        for (int i = 0; i < LITERALS; i++) {
            literal_lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : 8;
        }
        memset(distance_lengths, 5, DISTANCES);
    } else {
        read_code_lengths(z, literal_lengths, distance_lengths);
    }
    Code literals, distances;
    build(z, &literals, literal_lengths, LITERALS, true);
    build(z, &distances, distance_lengths, DISTANCES, true);

    while (!failed(z->decoder)) {
        int symbol = read_symbol(z, &literals);
        if (symbol == END_OF_BLOCK) return;
        if (symbol < END_OF_BLOCK) {
            if (make_room(z, 1)) z->out[z->size++] = (uint8_t)symbol;
            continue;
        }
        size_t length = symbol == 285 ? 258 : 3 + (size_t)with_extra_bits(z, symbol - 257, 4);
        int distance_symbol = read_symbol(z, &distances);
        size_t distance = 1 + (size_t)with_extra_bits(z, distance_symbol, 2);
        if (symbol > 285 || distance_symbol > 29 || distance > z->size) refuse(z);
        if (!make_room(z, length)) return;
        for (; length; length--, z->size++) z->out[z->size] = z->out[z->size - distance];
    }
}

uint8_t *pca_inflate(Decoder *d, Bytes packed, int64_t limit, size_t *size) {
    Inflater z = {.decoder = d, .packed = packed, .limit = (uint64_t)limit};
    z.out = pca_allocate(d, 0, 1);
    for (bool is_last = false; !is_last && !failed(d);) {
        is_last = take(&z, 1);
        int kind = take(&z, 2);
        if (kind == 0) stored_block(&z);
        else if (kind == 3) refuse(&z);
        else coded_block(&z, kind == 1);
    }
    *size = z.size;
    return failed(d) ? NULL : z.out;
}

/* Read the result with `from_planes`. */
uint8_t *pca_byte_planes(Decoder *d, Bytes packed, int64_t count, int width) {
    size_t size;
    int64_t wanted = capped_product(count, width);
    uint8_t *planes = pca_inflate(d, packed, wanted, &size);
    if ((int64_t)size != wanted) pca_fail(d, PCA_DAMAGED, "packed data has the wrong length");
    return failed(d) ? NULL : planes;
}
