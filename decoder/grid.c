#include "grid.h"

#include <float.h>
#include <math.h>

static bool fits_type(int64_t low, int64_t high, double spacing, pca_type type) {
    if (is_float(type)) {
        double largest = type == PCA_FLOAT16 ? 65504 : type == PCA_FLOAT32 ? FLT_MAX : DBL_MAX;
        return spacing > 0 && (double)most(most(-low, high), 1) * spacing <= largest;
    }
    int64_t lowest = type == PCA_INT8 ? -128 : is_signed(type) ? -32768 : 0;
    int64_t highest = type == PCA_BOOL    ? 1
                      : type == PCA_INT8  ? 127
                      : type == PCA_UINT8 ? 255
                      : type == PCA_INT16 ? 32767
                                          : 65535;
    return low >= lowest && high <= highest;
}

PlainGrid pca_read_plain_grid(Reader *r, pca_type type) {
    PlainGrid grid;
    grid.origin = pca_signed(r, "the grid's origin", power(52));
    grid.span = (int32_t)pca_number(r, "the grid's span", 0, LARGEST_SPAN);
    grid.spacing = is_float(type) ? pca_float(r, 8) : 1;
    if (!fits_type(grid.origin, grid.origin + grid.span, grid.spacing, type)) {
        pca_fail(r->decoder, PCA_DAMAGED, "the grid does not fit the sample type");
    }
    return grid;
}

uint64_t *pca_read_values(Reader *r, int64_t fewest, int64_t limit, int64_t *count) {
    Decoder *d = r->decoder;
    int size = d->info.sample_size;
    *count = pca_number(r, "a table's length", fewest, limit);
    uint8_t *changes = pca_byte_planes(d, pca_chunk(r), *count, size);
    uint64_t *values = pca_allocate(d, *count, sizeof *values), sum = 0;
    if (failed(d)) *count = 0;
    for (int64_t i = 0; i < *count; i++) {
        sum = (sum + from_planes(changes, (size_t)*count, size, (size_t)i)) & mask_of(size);
        values[i] = d->info.type == PCA_BOOL ? sum != 0 : sum;
    }
    pca_release(d, changes);
    return values;
}

static void read_ranks(Decoder *d, Grid *grid) {
    Reader r = pca_section(d, 'V');
    int64_t count;
    grid->kind = RANKS;
    grid->ranks = pca_read_values(&r, 1, 1 << 16, &count);
    grid->span = (int32_t)count - 1;
    for (int64_t i = 0; i < count; i++) {
        if (!is_finite(grid->type, grid->ranks[i])) {
            pca_fail(d, PCA_DAMAGED, "a value in the table of ranks is not finite");
        }
    }
}

static void read_wide(Decoder *d, Grid *grid) {
    Reader r = pca_section(d, 'W');
    int size = d->info.sample_size;
    grid->kind = WIDE;
    grid->low = pca_little_endian(&r, size);
    uint64_t high = pca_little_endian(&r, size);
    uint64_t sign = is_signed(grid->type) ? (uint64_t)1 << (8 * size - 1) : 0;
    if (is_float(grid->type) || size < 4 || (grid->low ^ sign) > (high ^ sign)) {
        pca_fail(d, PCA_DAMAGED, "the wide grid does not fit the sample type");
    }
    grid->range = (high - grid->low) & mask_of(size);
    grid->spacing = grid->range / LARGEST_SPAN + 1;
    grid->span = (int32_t)(grid->range / grid->spacing);
}

Grid pca_read_grid(Decoder *d) {
    Grid grid = {.type = (pca_type)d->info.type};
    if (has(d, 'V')) {
        read_ranks(d, &grid);
    } else if (has(d, 'W')) {
        read_wide(d, &grid);
    } else {
        grid.kind = has(d, 'B') ? BY_BAND : PLAIN;
        Reader r = pca_section(d, has(d, 'B') ? 'B' : 'G');
        int count = has(d, 'B') ? d->info.channels : 1;
        grid.plain = pca_allocate(d, count, sizeof *grid.plain);
        for (int i = 0; i < count && !failed(d); i++) {
            grid.plain[i] = pca_read_plain_grid(&r, grid.type);
            grid.span = (int32_t)most(grid.span, grid.plain[i].span);
        }
    }
    return grid;
}

/* The nearest value of the type, and of two the even one. It is known to be in range. */
static uint64_t float_bits(double value, pca_type type) {
    uint64_t wide;
    memcpy(&wide, &value, sizeof wide);
    if (type == PCA_FLOAT64) return wide;
    if (type == PCA_FLOAT32) {
        float single = (float)value;
        uint32_t narrow;
        memcpy(&narrow, &single, sizeof narrow);
        return narrow;
    }
    int exponent = (int)most((int)(wide >> 52 & 0x7FF) - 1023, -14);
    uint64_t units = (uint64_t)nearbyint(ldexp(fabs(value), 10 - exponent));
    return (wide >> 63 << 15) | (((uint64_t)(exponent + 14) << 10) + units);
}

void pca_to_samples(const Grid *grid, int channel, const int32_t *levels, int count,
                    uint64_t *samples) {
    if (grid->kind == RANKS) {
        for (int i = 0; i < count; i++) samples[i] = grid->ranks[levels[i]];
    } else if (grid->kind == WIDE) {
        for (int i = 0; i < count; i++) {
            uint64_t offset = (uint64_t)levels[i] * grid->spacing, room = grid->range - offset;
            samples[i] = grid->low + offset + (room < grid->spacing / 2 ? room : grid->spacing / 2);
        }
    } else {
        PlainGrid own = grid->plain[grid->kind == BY_BAND ? channel : 0];
        for (int i = 0; i < count; i++)
            samples[i] = (uint64_t)(own.origin + least(levels[i], own.span));
        for (int i = 0; is_float(grid->type) && i < count; i++) {
            samples[i] = float_bits((double)(int64_t)samples[i] * own.spacing, grid->type);
        }
    }
}
