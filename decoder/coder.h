/* The arithmetic decoder [3.3]. */
#ifndef PCA_CODER_H
#define PCA_CODER_H

#include "internal.h"

typedef struct {
    uint32_t low, high, window;
    Bytes rest;
    const int32_t *sigmoid;
} Coder;

static inline void shift_in_byte(Coder *c) {
    c->window <<= 8;
    if (c->rest.size) {
        c->window |= *c->rest.data++;
        c->rest.size--;
    }
}

static inline Coder new_coder(const Decoder *d, Bytes stream) {
    Coder c = {0, UINT32_MAX, 0, stream, d->sigmoid + SIGMOID_REACH};
    for (int i = 0; i < 4; i++) shift_in_byte(&c);
    return c;
}

/* From a logit, in 64ths, to a probability in 65,536. */
static inline int32_t sigmoid(const Coder *c, int64_t logit) {
    return c->sigmoid[clamp(logit, -SIGMOID_REACH, SIGMOID_REACH)];
}

static inline int read_bit(Coder *c, int32_t probability) {
    uint32_t middle =
        c->low + (uint32_t)((uint64_t)(c->high - c->low) * (uint32_t)probability >> 16);
    int bit = c->window <= middle;
    c->high = bit ? middle : c->high;
    c->low = bit ? c->low : middle + 1;
    while (c->low >> 24 == c->high >> 24) {
        c->low <<= 8;
        c->high = c->high << 8 | 255;
        shift_in_byte(c);
    }
    return bit;
}

static inline int64_t read_raw(Coder *c, int count) {
    int64_t value = 0;
    while (count--) value = 2 * value + read_bit(c, 32768);
    return value;
}

static inline int64_t read_escape(Coder *c) {
    int length = 0;
    while (length < 26 && read_raw(c, 1)) length++;
    return power(length) + read_raw(c, length) - 1;
}

#endif
