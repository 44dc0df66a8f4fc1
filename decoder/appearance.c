/* From planes that were coded for the eye back to RGB or grey [3.10]. */
#include <math.h>

#include "blocks.h"

enum { LONGEST_FILTER = 16, TAP_SUM = 4096, SPAN = 65535 };

Appearance *pca_read_appearance(Decoder *d, int channels) {
    if (channels != 1 && channels != 3) {
        pca_fail(d, PCA_DAMAGED, "%d channels cannot be tuned for the eye", channels);
    }
    Appearance *look = pca_allocate(d, 1, sizeof *look);
    if (!look) return NULL;
    Reader r = pca_section(d, 'E');
    look->black = pca_signed(&r, "black or white", 1 << 24);
    look->white = pca_signed(&r, "black or white", 1 << 24);
    for (int i = 0; i < 3 * channels; i++) {
        look->matrix[i / channels][i % channels] = pca_signed(&r, "the colour matrix", 1 << 20);
    }
    for (int c = 0; c < channels; c++) {
        int32_t *taps = look->taps[c];
        int64_t strength = 0;
        look->reach[c] = (int)pca_number(&r, "a filter's length", 0, LONGEST_FILTER);
        look->longest_reach = (int)most(look->longest_reach, look->reach[c]);
        taps[0] = TAP_SUM;
        for (int i = 1; i <= look->reach[c]; i++) {
            taps[i] = (int32_t)pca_signed(&r, "a tap", TAP_SUM);
            taps[0] -= 2 * taps[i];
            strength += magnitude(taps[i]);
        }
        if (strength > TAP_SUM) pca_fail(d, PCA_DAMAGED, "a filter is too strong");
    }
    for (int i = 0; i < 4098; i++) {
        double light = i / 4096.0;
        double encoded = light <= 0.0031308 ? 12.92 * light : 1.055 * pow(light, 1 / 2.4) - 0.055;
        look->curve[i] = (int32_t)(65536 * encoded + 0.5);
    }
    return look;
}

static int mirrored(int index, int length) {
    int folded = (int)(index - divide_down(index, 2 * (int64_t)length) * 2 * length);
    return (int)least(folded, 2 * (int64_t)length - 1 - folded);
}

/* One row of a plane: filtered down the columns into `line`, then along that into `out`. */
static void sharpen_row(const int32_t *plane, int height, int width, int y, const int32_t *taps,
                        int reach, int32_t *restrict line, int32_t *restrict out) {
    const int32_t *row = plane + (size_t)y * (size_t)width;
    for (int x = 0; x < width; x++) out[x] = TAP_SUM / 2 + taps[0] * row[x];
    for (int i = 1; i <= reach; i++) {
        const int32_t *above = plane + (size_t)mirrored(y - i, height) * (size_t)width;
        const int32_t *below = plane + (size_t)mirrored(y + i, height) * (size_t)width;
        for (int x = 0; x < width; x++) out[x] += taps[i] * (above[x] + below[x]);
    }
    for (int x = 0; x < width; x++) line[x] = clamp32(out[x] >> 12, 0, SPAN);
    for (int i = 1; i <= reach; i++) {
        line[-i] = line[mirrored(-i, width)];
        line[width - 1 + i] = line[mirrored(width - 1 + i, width)];
    }
    for (int x = 0; x < width; x++) out[x] = TAP_SUM / 2 + taps[0] * line[x];
    for (int i = 1; i <= reach; i++) {
        for (int x = 0; x < width; x++) out[x] += taps[i] * (line[x - i] + line[x + i]);
    }
    for (int x = 0; x < width; x++) out[x] = clamp32(out[x] >> 12, 0, SPAN) - 32768;
}

static int64_t cone_of(const int64_t *weights, int64_t first, int64_t second, int64_t third) {
    int64_t mixed = weights[0] * first + weights[1] * second + weights[2] * third;
    int64_t root = clamp(shifted(mixed, 14) + 40960, 0, 1 << 17);
    return root * root * root >> 24;
}

static int32_t level_of(const Appearance *look, int64_t mixed, int32_t span) {
    int64_t light = clamp((mixed >> 14) - 63638, 0, 1 << 24);
    int64_t low = look->curve[light >> 12], high = look->curve[(light >> 12) + 1];
    int64_t encoded = 4096 * low + (high - low) * (light & 4095);
    return (int32_t)clamp(look->black + shifted(encoded * (look->white - look->black), 28), 0,
                          span);
}

/* The levels of `soft.wanted`. */
int32_t *pca_apply_appearance(Decoder *d, const Appearance *look, Piece soft, int channels,
                              int32_t span) {
    Box box = soft.box, wanted = soft.wanted;
    int width = width_of(box);
    int64_t pixels = area_of(wanted);
    int32_t *levels = pca_allocate(d, channels * pixels, sizeof *levels);
    int32_t *rows = pca_allocate(d, 4 * (int64_t)width + 2 * LONGEST_FILTER, sizeof *rows);
    if (failed(d)) return NULL;
    int32_t *sharp[] = {rows, rows + width, rows + 2 * (size_t)width};
    int32_t *line = sharp[2] + width + LONGEST_FILTER, *out = levels;
    for (int y = wanted.top; y < wanted.bottom; y++) {
        for (int c = 0; c < channels; c++) {
            sharpen_row(soft.levels + c * area_of(box), height_of(box), width, y - box.top,
                        look->taps[c], look->reach[c], line, sharp[c]);
        }
        for (int x = wanted.left - box.left; x < wanted.right - box.left; x++, out++) {
            int64_t l = cone_of(look->matrix[0], sharp[0][x], sharp[1][x], sharp[2][x]);
            int64_t m = cone_of(look->matrix[1], sharp[0][x], sharp[1][x], sharp[2][x]);
            int64_t s = cone_of(look->matrix[2], sharp[0][x], sharp[1][x], sharp[2][x]);
            out[0] = level_of(look, 180741 * l - 161660 * m - 2697 * s, span);
            if (channels == 1) continue;
            out[pixels] = level_of(look, -53316 * l + 72397 * m - 2697 * s, span);
            out[2 * pixels] = level_of(look, -59947 * l + 44450 * m + 31881 * s, span);
        }
    }
    pca_release(d, rows);
    return levels;
}
