/* What the stages of the block method share [3]. */
#ifndef PCA_BLOCKS_H
#define PCA_BLOCKS_H

#include "internal.h"

enum { ROOT = 16, CELL = 4, DEPTHS = 3, SAMPLE_LIMIT = (1 << 26) - 1 };
enum { FEATURES = 32, LAYER_ROWS = 345, KINDS = 6, DECISIONS = 128 };
enum { TAPS = 25, DETAILS = 16, SITUATIONS = 588 };
enum { FILTER_REACH = 21 }; /* Of seams and smoothing together. */

/* The arrays of [3.1]. Those that are multiplied as 32 bits are held as 32 bits. */
struct pca_dictionary {
    int32_t layer[2][LAYER_ROWS][FEATURES];
    int32_t weights[KINDS][DECISIONS][FEATURES];
    int32_t details[2][TAPS][DETAILS];
    int32_t limits[2][SITUATIONS][DETAILS], gains[2][SITUATIONS][DETAILS];
    int16_t rows16[16][340][256], rows8[32][108][64], rows4[16][40][16];
    int16_t falloff16[16][256], falloff8[32][64], falloff4[16][16];
};

typedef struct {
    uint8_t class_number, activity;
} Cell;

static inline int depth_of(int class_number) { return (class_number >= 16) + (class_number >= 48); }

/* Planes over a box that starts at the corner of a root. */
typedef struct {
    Box box, cell_box;
    int32_t *samples;
    Cell *cells;
} Planes;

/* Section x [3.11]. */
enum { GRAIN_TAPS = 13 };
typedef struct {
    int32_t taps[GRAIN_TAPS];
    int32_t *strengths; /* For each corner of a root, in rows of `columns`. */
    int columns;
} Grain;

/* The sections of [3.2]. */
typedef struct {
    Tiling tiling;
    int channels, components, planes, shift;
    int32_t span;
    bool is_apart;
    int32_t *means, *vectors, *gains, *band_gains, *strengths;
    int32_t *steps; /* For each root of the image. */
    int32_t *bounds;
    Bytes *tiles, *residuals;
    const Grain *grain;
} Blocks;

static inline int place_of(const Blocks *b, int plane) { return b->is_apart ? 0 : plane; }

/* Section E [3.10]. */
typedef struct {
    int64_t black, white, matrix[3][3];
    int reach[3], longest_reach;
    int32_t taps[3][17]; /* From the centre outward. */
    int32_t curve[4098];
} Appearance;

/* A table of integers is coded as the residual of a small image. */
int32_t *pca_read_table(Reader *r, int rows, int columns, int32_t low, int32_t high);

Planes pca_new_planes(Decoder *d, Box box, int count);
void pca_release_planes(Decoder *d, Planes *planes);
void pca_copy_planes(Planes *to, const Planes *from, int count); /* Where they overlap. */
Planes pca_decode_tile(Decoder *d, const Blocks *b, Box box, Bytes stream);
void pca_mend_seams(Decoder *d, const Blocks *b, Planes *planes);
int32_t *pca_lossy_levels(Decoder *d, const Blocks *b, const Planes *planes, Box box);

/* Corrects the `tile` within `levels`, which cover `box` band by band. */
void pca_correct(Decoder *d, Bytes stream, int32_t *levels, Box box, Box tile, int bands,
                 const int32_t *bounds, int32_t span, bool is_apart);

Grain *pca_read_grain(Decoder *d);
void pca_add_grain(Decoder *d, const Grain *grain, int32_t *lightness, Box box);

Appearance *pca_read_appearance(Decoder *d, int channels);
int32_t *pca_apply_appearance(Decoder *d, const Appearance *look, Piece soft, int channels,
                              int32_t span);

#endif
