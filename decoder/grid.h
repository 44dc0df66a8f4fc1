/* From a level to a sample's bits [1, 5]. */
#ifndef PCA_GRID_H
#define PCA_GRID_H

#include "internal.h"

typedef struct {
    int64_t origin;
    int32_t span;
    double spacing;
} PlainGrid;

typedef struct {
    enum { PLAIN, BY_BAND, RANKS, WIDE } kind;
    pca_type type;
    int32_t span;
    PlainGrid *plain; /* One, or one for each band. */
    uint64_t *ranks;
    uint64_t low, range, spacing; /* Of a wide grid. */
} Grid;

static inline bool is_float(pca_type type) { return type >= PCA_FLOAT32 && type <= PCA_FLOAT16; }
static inline uint64_t mask_of(int size) { return UINT64_MAX >> (64 - 8 * size); }

static inline bool is_signed(pca_type type) {
    return type == PCA_INT8 || type == PCA_INT16 || type == PCA_INT32 || type == PCA_INT64;
}

static inline bool is_finite(pca_type type, uint64_t sample) {
    uint64_t exponent = type == PCA_FLOAT16   ? 0x7C00
                        : type == PCA_FLOAT32 ? 0x7F800000
                                              : 0x7FFull << 52;
    return !is_float(type) || (sample & exponent) != exponent;
}

PlainGrid pca_read_plain_grid(Reader *r, pca_type type);
Grid pca_read_grid(Decoder *d);
uint64_t *pca_read_values(Reader *r, int64_t fewest, int64_t limit, int64_t *count);
/* The bits above a sample's own width may be anything. */
void pca_to_samples(const Grid *grid, int channel, const int32_t *levels, int count,
                    uint64_t *samples);

#endif
