/* The prediction method: its tiles, its least-squares fit, and the network's inputs [6]. */
#include "prediction.h"

enum { MARGIN = 3, DEPTH = 3, RUN = 16, TAPS = LANES - 1, HINTS = 24 };

/* What a column of runs has seen. */
typedef struct {
    float moments[LANES][LANES], coefficients[LANES];
} Fit;

typedef struct {
    Coder coder;
    Mixture mixture;
    /* The current plane, then the two before it, each with its margins. */
    float *samples, *misses;
    ptrdiff_t stride, plane, near[18], around[9];
    int earlier;
    ptrdiff_t tap_places[TAPS], tap_planes[TAPS];
    /* The current run. */
    float taps[RUN][LANES], weights[RUN];
} Tile;

/* ---- The fit [6.1]. */

static void multiply(float (*system)[LANES], const float *v, float *restrict product) {
    for (int j = 0; j < LANES; j++) {
        float sum = 0;
        for (int i = 0; i < TAPS; i++) sum += system[i][j] * v[i];
        product[j] = sum;
    }
}

static void refit(Fit *fit, const float *start) {
    float system[LANES][LANES], scales[LANES] = {0}, solution[LANES];
    float residual[LANES], direction[LANES], image[LANES];
    for (int i = 0; i < LANES; i++) {
        for (int j = 0; j < LANES; j++) {
            float sides = fit[-1].moments[i][j] + fit[1].moments[i][j];
            system[i][j] = fit->moments[i][j] + sides * 0.45f;
        }
    }
    for (int i = 0; i < TAPS; i++) scales[i] = 1 / (system[i][i] += 2);
    memcpy(solution, start, sizeof solution);
    multiply(system, solution, image);
    for (int j = 0; j < LANES; j++) residual[j] = system[TAPS][j] - image[j];
    for (int j = 0; j < LANES; j++) direction[j] = residual[j] * scales[j];
    double size = dot(residual, direction);
    for (int step = 0; step < 4; step++) {
        multiply(system, direction, image);
        double curvature = dot(direction, image), before = size;
        if (!(size > 1e-6 && curvature > 1e-6)) break;
        add_scaled(solution, direction, (float)(size / curvature));
        add_scaled(residual, image, -(float)(size / curvature));
        for (int j = 0; j < LANES; j++) image[j] = residual[j] * scales[j];
        size = dot(residual, image);
        add_scaled(image, direction, (float)(size / before));
        memcpy(direction, image, sizeof image);
    }
    memcpy(fit->coefficients, solution, sizeof solution);
}

static void absorb(Fit *fit, const Tile *t, int count) {
    for (int i = 0; i < LANES; i++) {
        for (int j = 0; j < LANES; j++) fit->moments[i][j] *= 0.9f;
    }
    for (int n = 0; n < count; n++) {
        for (int i = 0; i < LANES; i++) {
            add_scaled(fit->moments[i], t->taps[n], t->weights[n] * t->taps[n][i]);
        }
    }
}

/* ---- The network's inputs [6.2]. */

static double rough_log2(double v) {
    int64_t bits;
    memcpy(&bits, &v, sizeof bits);
    return (double)(bits - 1023 * power(52)) * 0x1p-52;
}

static void describe(Tile *t, const float *here, const float *miss, double energy) {
    Mixture *m = &t->mixture;
    ptrdiff_t plane = t->plane, first = t->earlier * plane;
    double near = 0, far = 0, behind = 0, hints[HINTS], *moved = hints + 12;
    for (int i = 0; i < 6; i++) near += fabs(miss[t->near[i]]) * (i < 2 ? 2 : 1);
    for (int i = 6; i < 18; i++) far += fabs(miss[t->near[i]]);
    for (int i = 0; i < 9; i++) behind += fabs(miss[plane + t->around[i]]);
    m->base = 0.08 * near + 0.03 * far + 0.25;
    for (int i = 0; i < 6; i++) {
        ptrdiff_t other = t->near[i];
        double offered = here[other] - m->guess;
        hints[i] = miss[other];
        hints[6 + i] = miss[i < 5 ? plane + t->around[i] : 2 * plane];
        moved[i] = offered + (first ? (double)here[first] - here[first + other] : 0);
        if (i >= 2) continue;
        hints[18 + i] = offered;
        hints[20 + i] = offered + ((double)here[plane] - here[plane + other]);
    }
    hints[22] = moved[0] + moved[1] - moved[2];
    hints[23] = moved[0] < moved[1] ? held(hints[22], moved[0], moved[1])
                                    : held(hints[22], moved[1], moved[0]);

    double unit = 1 / m->base, corner = here[t->near[2]], above = here[t->near[1]];
    double along = fabs(above - corner) + fabs(above - here[t->near[3]]);
    double slope = fabs(here[-1] - corner) + along;
    for (int i = 0; i < HINTS; i++) {
        double ratio = hints[i] * unit;
        m->features[i] = (float)(2 * ratio / (1 + fabs(ratio)));
        m->features[HINTS + i] = (float)(0.5 * rough_log2(fabs(ratio) + 0.25));
    }
    double others[] = {moved[1] == moved[3],
                       moved[0] == moved[1],
                       moved[0] == moved[2],
                       moved[1] == moved[2],
                       slope == 0,
                       (m->guess < 0.75),
                       (m->guess > m->span - 0.75),
                       2 * m->guess / (m->span + 1) - 1,
                       2 * (m->guess - (int32_t)(m->guess + 0.5)),
                       held(0.5 * rough_log2(m->base), -1, 3),
                       0.5 * rough_log2(0.25 * slope * unit + 0.25),
                       rough_log2(0.08 * far * unit + 0.1),
                       0.5 * rough_log2(0.11 * behind * unit + 0.25),
                       0.5 * rough_log2(0.03 * energy * unit + 0.25),
                       t->earlier - 1,
                       1};
    for (int i = 0; i < INPUTS - 2 * HINTS; i++) m->features[2 * HINTS + i] = (float)others[i];
}

/* ---- Samples, planes and tiles. */

static double centre_of(const Tile *t, const float *here) {
    return 0.5 * ((double)here[-1] + here[-t->stride]);
}

static void read_sample(Tile *t, const Fit *fit, ptrdiff_t place, int n) {
    Mixture *m = &t->mixture;
    float *here = t->samples + place, *taps = t->taps[n];
    double centre = centre_of(t, here), energy = 0;
    for (int i = 0; i < TAPS; i++) {
        double tap = here[t->tap_places[i]] - centre_of(t, here + t->tap_planes[i]);
        taps[i] = (float)tap;
        energy += fabs(tap);
    }
    taps[TAPS] = 0;
    m->guess = held(centre + dot(taps, fit->coefficients), 0, m->span);
    describe(t, here, t->misses + place, energy);
    int32_t level = pca_read_level(m, &t->coder);
    *here = (float)level;
    t->misses[place] = (float)(level - m->guess);
    taps[TAPS] = (float)(level - centre);
    t->weights[n] = (float)(1 / (m->base + 0.5 * fabs(level - m->guess)));
}

static void begin_plane(Tile *t, int number) {
    static const int tap_counts[DEPTH][DEPTH] = {{15, 0, 0}, {6, 9, 0}, {6, 5, 4}};
    size_t size = (size_t)t->plane * sizeof(float);
    memmove(t->samples + t->plane, t->samples, 2 * size);
    memmove(t->misses + t->plane, t->misses, 2 * size);
    memset(t->samples, 0, size);
    memset(t->misses, 0, size);
    t->earlier = (int)least(number, DEPTH - 1);
    t->mixture.seen = 0;
    for (int back = 0, tap = 0; back < DEPTH; back++) {
        for (int i = 0; i < tap_counts[t->earlier][back]; i++, tap++) {
            t->tap_planes[tap] = back * t->plane;
            t->tap_places[tap] = back * t->plane + (back ? t->around : t->near)[i];
        }
    }
    for (ptrdiff_t i = 0; i < MARGIN * t->stride; i++) t->samples[i] = (float)(t->mixture.span / 2);
}

static void read_plane(Tile *t, Fit *fits, int height, int width) {
    for (int y = 0; y < height; y++) {
        ptrdiff_t start = (y + MARGIN) * t->stride + MARGIN;
        float *row = t->samples + start;
        for (int x = -MARGIN; x < 0; x++) row[x] = row[-t->stride];
        for (int left = 0; left < width; left += RUN) {
            Fit *fit = fits + left / RUN + 1;
            int count = (int)least(RUN, width - left);
            refit(fit, fit[y ? 0 : -1].coefficients);
            for (int n = 0; n < count; n++) read_sample(t, fit, start + left + n, n);
            absorb(fit, t, count);
        }
        for (int x = width; x < width + MARGIN; x++) row[x] = row[width - 1];
    }
    float *end = t->samples + (height + MARGIN) * t->stride;
    memcpy(end, end - t->stride, (size_t)t->stride * sizeof *end);
}

static void decode_tile(Decoder *d, Bytes stream, Box box, const Request *request) {
    static const int8_t near[18][2] = {{0, -1},  {-1, 0}, {-1, -1}, {-1, 1}, {0, -2},  {-2, 0},
                                       {-1, -2}, {-1, 2}, {-2, -1}, {-2, 1}, {-2, -2}, {-2, 2},
                                       {0, -3},  {-3, 0}, {-1, -3}, {-1, 3}, {-3, -1}, {-3, 1}};
    static const int8_t around[9][2] = {{0, 0},   {0, -1}, {-1, 0}, {0, 1}, {1, 0},
                                        {-1, -1}, {-1, 1}, {1, -1}, {1, 1}};
    int height = height_of(box), width = width_of(box), columns = (int)divide_up(width, RUN) + 2;
    ptrdiff_t stride = width + 2 * MARGIN, plane = stride * (height + 2 * MARGIN);
    Tile *t = pca_allocate(d, 1, sizeof *t);
    float *planes = pca_allocate(d, 2 * DEPTH * plane, sizeof *planes);
    Fit *fits = pca_allocate(d, columns, sizeof *fits);
    int32_t *levels = pca_allocate(d, request->channels * area_of(box), sizeof *levels);
    if (failed(d)) return;
    *t = (Tile){.coder = new_coder(d, stream), .stride = stride, .plane = plane};
    t->samples = planes;
    t->misses = planes + DEPTH * plane;
    for (int i = 0; i < 18; i++) t->near[i] = near[i][0] * stride + near[i][1];
    for (int i = 0; i < 9; i++) t->around[i] = around[i][0] * stride + around[i][1];
    pca_start_mixture(&t->mixture, request->span);
    for (int number = 0; number < request->channels; number++) {
        int channel = request->channels == 3 && number < 2 ? 1 - number : number;
        int32_t *out = levels + channel * area_of(box);
        memset(fits, 0, (size_t)columns * sizeof *fits);
        begin_plane(t, number);
        read_plane(t, fits, height, width);
        for (int y = 0; y < height; y++) {
            const float *row = planes + (y + MARGIN) * stride + MARGIN;
            for (int x = 0; x < width; x++) *out++ = (int32_t)row[x];
        }
    }
    request->deliver(d, request, (Piece){levels, box, pca_overlap(box, request->region)});
    void *used[] = {levels, fits, planes, t};
    for (int i = 0; i < 4; i++) pca_release(d, used[i]);
}

void pca_prediction(Decoder *d, const Request *request) {
    Reader r = pca_section(d, 'L');
    Tiling tiling = {d->info.height, d->info.width, 1, 1};
    tiling.tile_height = (int)pca_number(&r, "a tile's side", 1, 1024);
    tiling.tile_width = (int)pca_number(&r, "a tile's side", 1, 1024);
    Bytes *streams = pca_stream_table(&r, tile_count(tiling));
    Box tiles = pca_tiles_touching(tiling, request->region);
    for (int row = tiles.top; row < tiles.bottom; row++) {
        for (int column = tiles.left; column < tiles.right && !failed(d); column++) {
            Bytes stream = streams[(int64_t)row * tiles_across(tiling) + column];
            decode_tile(d, stream, pca_tile_box(tiling, row, column), request);
        }
    }
}
