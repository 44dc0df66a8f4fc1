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

/* No number here reaches 2^53, so doubles are exact, and they vectorise where 64 bits do not. */
static double cone_of(const double *weights, double first, double second, double third) {
    double mixed = weights[0] * first + weights[1] * second + weights[2] * third;
    double root = clamp32((int32_t)((mixed + 8192) * 0x1p-14 + 40960), 0, 1 << 17);
    return (int32_t)(root * root * root * 0x1p-24);
}

static int32_t light_of(double mixed) {
    double light = mixed * 0x1p-14 - 63638;
    light = light > 0 ? light : 0;
    return (int32_t)(light < 1 << 24 ? light : 1 << 24);
}

static void to_light(const Appearance *look, int32_t *restrict first, int32_t *restrict second,
                     int32_t *restrict third, int count) {
    double matrix[3][3];
    for (int i = 0; i < 9; i++) matrix[i / 3][i % 3] = (double)look->matrix[i / 3][i % 3];
    for (int x = 0; x < count; x++) {
        double l = cone_of(matrix[0], first[x], second[x], third[x]);
        double m = cone_of(matrix[1], first[x], second[x], third[x]);
        double s = cone_of(matrix[2], first[x], second[x], third[x]);
        first[x] = light_of(180741 * l - 161660 * m - 2697 * s);
        second[x] = light_of(-53316 * l + 72397 * m - 2697 * s);
        third[x] = light_of(-59947 * l + 44450 * m + 31881 * s);
    }
}

static int32_t level_of(const Appearance *look, int32_t light, int32_t span) {
    int64_t low = look->curve[light >> 12], high = look->curve[(light >> 12) + 1];
    int64_t encoded = 4096 * low + (high - low) * (light & 4095);
    return (int32_t)clamp(look->black + shifted(encoded * (look->white - look->black), 28), 0,
                          span);
}

/* The levels of `soft.wanted`. */
int32_t *pca_apply_appearance(Decoder *d, const Appearance *look, Piece soft, int channels,
                              int32_t span) {
    Box box = soft.box, wanted = soft.wanted;
    int width = width_of(box), count = width_of(wanted);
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
        to_light(look, sharp[0], sharp[1], sharp[2], width);
        for (int c = 0; c < channels; c++) {
            const int32_t *light = sharp[c] + (wanted.left - box.left);
            for (int x = 0; x < count; x++) out[c * pixels + x] = level_of(look, light[x], span);
        }
        out += count;
    }
    pca_release(d, rows);
    return levels;
}
