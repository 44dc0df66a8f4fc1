/* Noise that stands in for the texture that was dropped [3.11]. */
#include "blocks.h"

enum { SIDE = 5, LARGEST_TAP = 1023, STRONGEST = 7, SPAN = 65535 };

Grain *pca_read_grain(Decoder *d) {
    Grain *grain = pca_allocate(d, 1, sizeof *grain);
    if (!grain) return NULL;
    Reader r = pca_section(d, 'x');
    for (int i = 0; i < GRAIN_TAPS; i++) {
        grain->taps[i] = (int32_t)pca_signed(&r, "a tap of the grain", LARGEST_TAP);
    }
    int rows = (int)divide_up(d->info.height, ROOT) + 1;
    grain->columns = (int)divide_up(d->info.width, ROOT) + 1;
    grain->strengths = pca_read_table(&r, rows, grain->columns, 0, STRONGEST);
    return grain;
}

static uint32_t scrambled(uint32_t value) {
    value = (value ^ value >> 16) * 0x7FEB352Du;
    return (value ^ value >> 15) * 0x846CA68Bu;
}

static void draw_noise(int32_t *row, int y, int left, int count) {
    uint32_t first = scrambled((uint32_t)y + 1) + (uint32_t)left;
    for (int x = 0; x < count; x++) {
        uint32_t bits = scrambled(first + (uint32_t)x);
        row[x] = (int32_t)(bits >> 24) + (int32_t)(bits >> 16 & 255) - 255;
    }
}

static void add_to_row(const Grain *grain, int32_t *row, const int32_t *sums, int y, Box box) {
    const int32_t *above = grain->strengths + (size_t)(y / ROOT) * (size_t)grain->columns;
    const int32_t *below = above + grain->columns;
    int down = y % ROOT;
    for (int root = box.left / ROOT; root * ROOT < box.right; root++) {
        int32_t before = above[root] * (ROOT - down) + below[root] * down;
        int32_t after = above[root + 1] * (ROOT - down) + below[root + 1] * down;
        int start = root * ROOT, end = (int)least(start + ROOT, box.right);
        for (int x = (int)most(start, box.left); x < end; x++) {
            int32_t blend = before * (start + ROOT - x) + after * (x - start);
            int32_t level = row[x - box.left] + (((sums[x - box.left] >> 4) * blend + 2048) >> 12);
            row[x - box.left] = level < 0 ? 0 : level > SPAN ? SPAN : level;
        }
    }
}

void pca_add_grain(Decoder *d, const Grain *grain, int32_t *lightness, Box box) {
    int width = width_of(box);
    size_t length = (size_t)width + SIDE - 1;
    /* The rows of noise that the filter spans are kept in rotation. Their sums follow them. */
    int32_t *noise = pca_allocate(d, (SIDE + 1) * (int64_t)length, sizeof *noise);
    if (failed(d)) return;
    int32_t *sums = noise + SIDE * length;
    for (int newest = box.top; newest < box.bottom + SIDE - 1; newest++) {
        draw_noise(noise + (size_t)(newest % SIDE) * length, newest, box.left, (int)length);
        int y = newest - (SIDE - 1);
        if (y < box.top) continue;
        memset(sums, 0, length * sizeof *sums);
        for (int i = 0; i < GRAIN_TAPS; i++) {
            const int32_t *first = noise + (size_t)((y + i / SIDE) % SIDE) * length + i % SIDE;
            const int32_t *last =
                noise + (size_t)((newest - i / SIDE) % SIDE) * length + SIDE - 1 - i % SIDE;
            int32_t tap = grain->taps[i];
            for (int x = 0; x < width; x++) sums[x] += tap * (first[x] + last[x]);
        }
        add_to_row(grain, lightness + place_in(box, y, box.left), sums, y, box);
    }
    pca_release(d, noise);
}
