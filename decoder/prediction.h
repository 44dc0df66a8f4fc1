/* What the stages of the prediction method share [6].
 *
 * Its floating point must give the same bits everywhere: no operation may be fused with another,
 * reordered, or done in a wider type. Vectors are floats, and all else is double. */
#ifndef PCA_PREDICTION_H
#define PCA_PREDICTION_H

#include <float.h>
#include <math.h>

#include "coder.h"

/* 16 and 32 also keep a float a float; they differ from 0 only for half precision. */
#if (FLT_EVAL_METHOD != 0 && FLT_EVAL_METHOD != 16 && FLT_EVAL_METHOD != 32) || defined(__FAST_MATH__)
#error "build without -ffast-math, and on 32-bit x86 with -msse2 -mfpmath=sse"
#elif defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("fp-contract=off")
#else
#pragma STDC FP_CONTRACT OFF
#endif

enum { LANES = 16, INPUTS = 64, PARTS = 3, OUTPUTS = 3 * PARTS };

/* The network and the distribution that it shapes [6.3]. */
typedef struct {
    float features[INPUTS + LANES], first_layer[INPUTS][LANES], last_layer[OUTPUTS][INPUTS + LANES];
    double outputs[OUTPUTS], shares[PARTS], means[PARTS], sharpness[PARTS];
    double guess, base;
    int32_t span, seen;
} Mixture;

void pca_start_mixture(Mixture *m, int32_t span);
/* Reads a level, given the inputs, the guess and the base, and learns from it. */
int32_t pca_read_level(Mixture *m, Coder *coder);

/* Within the limits, even if it is NaN. */
static inline double held(double v, double low, double high) {
    v = v > low ? v : low;
    return v < high ? v : high;
}

static inline void add_scaled(float *restrict sum, const float *restrict v, float scale) {
    AS_VECTORS for (int j = 0; j < LANES; j++) sum[j] += v[j] * scale;
}

static inline double total(const float *v) {
    float half[8], quarter[4];
    for (int j = 0; j < 8; j++) half[j] = v[j] + v[j + 8];
    for (int j = 0; j < 4; j++) quarter[j] = half[j] + half[j + 4];
    return (quarter[0] + quarter[2]) + (quarter[1] + quarter[3]);
}

static inline double dot(const float *a, const float *b) {
    float products[LANES];
    for (int j = 0; j < LANES; j++) products[j] = a[j] * b[j];
    return total(products);
}

#endif
