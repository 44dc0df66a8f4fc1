/* What the stages share. Numbers in brackets are sections of docs/format.md.
 *
 * The first error sticks: it is kept in the Decoder, later reads give harmless values, and later
 * allocations give NULL. So a stage need only test `failed` before it uses what it has read. */
#ifndef PCA_INTERNAL_H
#define PCA_INTERNAL_H

#include <stdbool.h>
#include <string.h>

#include "pca.h"

/* Left as it is, a short loop becomes a few vector operations. GCC would unroll it first. */
#if defined(__GNUC__) && !defined(__clang__)
#define AS_VECTORS _Pragma("GCC unroll 1")
#else
#define AS_VECTORS
#endif

typedef char right_shifts_must_keep_the_sign[-1 >> 1 == -1 ? 1 : -1];

#define LARGEST_SPAN (1 << 24)
#define ANY_NUMBER INT64_MAX

/* ---- Arithmetic, as the format's notation defines it. */

static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t magnitude(int64_t v) { return v < 0 ? -v : v; }
static inline int64_t power(int n) { return (int64_t)1 << n; }
static inline int64_t shifted(int64_t v, int s) { return (v + (power(s) >> 1)) >> s; }
static inline int64_t divide_down(int64_t v, int64_t by) { return (v < 0 ? v - by + 1 : v) / by; }
static inline int64_t divide_up(int64_t v, int64_t by) { return (v + by - 1) / by; }
static inline int64_t unfolded(uint64_t n) { return (int64_t)(n >> 1) ^ -(int64_t)(n & 1); }

static inline int64_t clamp(int64_t v, int64_t low, int64_t high) {
    return least(most(v, low), high);
}

/* The same, in a width at which a loop can use twice as many vector lanes. */
static inline int32_t clamp32(int32_t v, int32_t low, int32_t high) {
    v = v < low ? low : v;
    return v > high ? high : v;
}

static inline int bits(int64_t v) {
#if defined(__GNUC__)
    return v ? 64 - __builtin_clzll((uint64_t)v) : 0;
#else
    int count = 0;
    while (v >> count) count++;
    return count;
#endif
}

static inline int log_scale(int64_t v) {
    int octave = bits(v + 1) - 1;
    return (int)least(8 * octave + ((v + 1) << 3 >> octave & 7), 255);
}

/* A product that sticks at 2^62 instead of overflowing. */
static inline int64_t capped_product(int64_t a, int64_t b) {
    return b && a >= power(62) / b + 1 ? power(62) : a * b;
}

/* ---- Boxes and tiles. */

typedef pca_box Box;

static inline int width_of(Box box) { return box.right - box.left; }
static inline int height_of(Box box) { return box.bottom - box.top; }
static inline int64_t area_of(Box box) { return (int64_t)width_of(box) * height_of(box); }

/* Where a pixel is in an array that holds only `box`. */
static inline size_t place_in(Box box, int y, int x) {
    return (size_t)(y - box.top) * (size_t)width_of(box) + (size_t)(x - box.left);
}

typedef struct {
    int height, width, tile_height, tile_width;
} Tiling;

Box pca_overlap(Box a, Box b);
Box pca_around(Tiling tiling, Box box, int margin, int unit);
Box pca_tiles_touching(Tiling tiling, Box box);
Box pca_tile_box(Tiling tiling, int row, int column);

static inline int tiles_across(Tiling t) { return (int)divide_up(t.width, t.tile_width); }
static inline int64_t tile_count(Tiling t) {
    return divide_up(t.height, t.tile_height) * tiles_across(t);
}

/* ---- One call's state: its error, its memory and the file's sections. */

typedef struct {
    const uint8_t *data; /* NULL for a section that is absent. */
    size_t size;
} Bytes;

#define SIGMOID_REACH 704

typedef struct {
    pca_status status;
    pca_error *error;
    union Allocation *allocations;
    const pca_dictionary *dictionary;
    Bytes sections[128];
    pca_info info;
    int64_t components;
    bool has_channel_axis;
    int32_t sigmoid[2 * SIGMOID_REACH + 1];
} Decoder;

static inline bool failed(const Decoder *d) { return d->status != PCA_OK; }
static inline bool has(const Decoder *d, int tag) { return d->sections[tag].data != NULL; }

void pca_fail(Decoder *d, pca_status status, const char *format, ...);
void *pca_allocate(Decoder *d, int64_t count, size_t size); /* Zeroed. */
void pca_release(Decoder *d, void *memory);
pca_status pca_finish(Decoder *d); /* Releases all that is left. */

/* ---- Fields [1]. */

typedef struct {
    Decoder *decoder;
    const uint8_t *next;
    size_t left;
} Reader;

Reader pca_reader(Decoder *d, Bytes bytes);
Reader pca_section(Decoder *d, int tag);
Bytes pca_take(Reader *r, int64_t count);
Bytes pca_chunk(Reader *r);
int64_t pca_number(Reader *r, const char *name, int64_t low, int64_t high);
int64_t pca_signed(Reader *r, const char *name, int64_t largest);
uint64_t pca_little_endian(Reader *r, int size);
double pca_float(Reader *r, int size);
Bytes *pca_stream_table(Reader *r, int64_t count);

uint32_t pca_crc32(const uint8_t *data, size_t size);
uint8_t *pca_inflate(Decoder *d, Bytes packed, int64_t limit, size_t *size);
uint8_t *pca_byte_planes(Decoder *d, Bytes packed, int64_t count, int width);

static inline uint64_t from_planes(const uint8_t *planes, size_t count, int width, size_t index) {
    uint64_t value = 0;
    for (int byte = 0; byte < width; byte++) {
        value |= (uint64_t)planes[(size_t)byte * count + index] << 8 * byte;
    }
    return value;
}

void pca_open(Decoder *d, const void *file, size_t size, pca_error *error);
void pca_open_part(Decoder *d, const Decoder *whole, Bytes part);
void pca_check_metadata(Decoder *d);
bool pca_is_deflated_metadata(int tag);
#define METADATA_LIMIT (1 << 26)

/* ---- Methods [2 to 4, 6 and 8]. Each gives the levels of a region, a piece at a time. */

/* Levels of `box`, plane by plane. Only those inside `wanted` are to be used. */
typedef struct {
    const int32_t *levels;
    Box box, wanted;
} Piece;

typedef struct Request {
    Box region;
    int channels;
    int32_t span;
    void (*deliver)(Decoder *d, const struct Request *request, Piece piece);
    void *context;
} Request;

void pca_top_k(Decoder *d, const Request *request);
void pca_blocks(Decoder *d, const Request *request);
void pca_patterns(Decoder *d, Bytes section, const Request *request);
void pca_prediction(Decoder *d, const Request *request);
void pca_rows(Decoder *d, const Request *request);

/* Parts [7]. */
void pca_coded_alpha(Decoder *d, Box region, pca_image *image);
void pca_lay_photos(Decoder *d, Box region, pca_image *page);

/* From levels to samples [1, 5]. */
void pca_samples(Decoder *d, const pca_options *options, Box region, pca_image *image);

#endif
