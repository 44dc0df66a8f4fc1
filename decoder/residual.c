/* The residual layer, which corrects each level to within a bound [3.9]. */
#include "blocks.h"
#include "coder.h"

enum { NEIGHBOURS = 16, HISTORY = 4, MARGIN = 2, SETS = 3, VIEWS = 4, VIEW_VALUES = 64 };
enum { BINS = 20, SIGN = BINS, ODDS_LIMIT = SIGMOID_REACH * 1024 };

/* Bands back, rows down, columns right. */
static const int8_t predictors[NEIGHBOURS][3] = {{0, 0, -1}, {0, -1, 0},  {0, -1, -1}, {0, -1, 1},
                                                 {0, 0, -2}, {0, -2, 0},  {1, 0, 0},   {1, 0, -1},
                                                 {1, -1, 0}, {1, -1, -1}, {1, 0, 1},   {1, 1, 0},
                                                 {2, 0, 0},  {2, 0, -1},  {2, -1, 0},  {3, 0, 0}};

typedef struct {
    int32_t odds, visits;
} Term;

typedef struct {
    Coder coder;
    int64_t span, bound, average, count;
    int32_t filter[NEIGHBOURS], neighbours[NEIGHBOURS];
    Term terms[SETS][VIEWS][VIEW_VALUES][BINS + 1];
    Term *views[VIEWS];
    /* The latest bands, in rotation, each with a margin of zeros. */
    int32_t *corrections, *sizes;
    ptrdiff_t stride, band_size;
} Residual;

static int judge(Residual *r, int number) {
    int32_t logit = 0;
    for (int v = 0; v < VIEWS; v++) logit += r->views[v][number].odds;
    int32_t probability = sigmoid(&r->coder, logit >> 10);
    int bit = read_bit(&r->coder, probability);
    for (int v = 0; v < VIEWS; v++) {
        Term *term = &r->views[v][number];
        int64_t change = shifted(65536 * bit - probability, 1 + (3 * bits(term->visits) >> 2));
        term->odds = clamp32(term->odds + (int32_t)change, -ODDS_LIMIT, ODDS_LIMIT);
        term->visits += term->visits < 1023;
    }
    return bit;
}

static int64_t read_miss(Residual *r, int shift) {
    if (!judge(r, 0)) return 0;
    int64_t high = 0;
    while (high < BINS - 1 && judge(r, 1 + (int)high)) high++;
    if (high == BINS - 1) high += read_escape(&r->coder);
    int64_t size = least((high << shift) + read_raw(&r->coder, shift) + 1, r->span);
    return judge(r, SIGN) ? -size : size;
}

/* Sets the views. `here` and `before` point at this sample's size in two bands. Returns the shift.
 */
static int look_around(Residual *r, const int32_t *here, const int32_t *before, int64_t slope,
                       int last_view) {
    ptrdiff_t up = -r->stride;
    int64_t near = 3 * ((int64_t)here[-1] + here[up]) + here[up - 2] + here[up + 2] +
                   2 * ((int64_t)here[up - 1] + here[up + 1] + here[-2] + here[2 * up]);
    int64_t below = 4 * (int64_t)before[0] + before[-1] + before[1] + before[up] + before[-up];
    int shift = bits((near + (r->average >> 8)) >> 7);
    int64_t values[VIEWS] = {
        least(log_scale(near >> shift), 63), least(log_scale(r->average >> (shift + 8)), 63),
        8 * least(log_scale(below >> shift) >> 3, 7) + least(bits(slope >> shift), 7), last_view};
    for (int v = 0; v < VIEWS; v++) r->views[v] = r->terms[least(shift, SETS - 1)][v][values[v]];
    return shift;
}

static void learn(Residual *r, int64_t error) {
    int64_t energy = 8 * (2 * r->bound + 1) * (2 * r->bound + 1);
    for (int i = 0; i < NEIGHBOURS; i++) energy += (int64_t)r->neighbours[i] * r->neighbours[i];
    int shift = bits(energy) + (int)least(bits(r->count++) >> 1, 8) - 10;
    error = clamp(error, -power(44), power(44)) >> 10;
    if (shift < 0) {
        error *= power(-shift);
        shift = 0;
    }
    for (int i = 0; i < NEIGHBOURS; i++) {
        r->filter[i] = (int32_t)clamp(r->filter[i] + shifted(r->neighbours[i] * error, shift),
                                      -power(22), power(22));
    }
}

static void correct_band(Residual *r, int band, int32_t *lossy, size_t stride, int height,
                         int width) {
    ptrdiff_t corner = MARGIN * r->stride + MARGIN, offsets[NEIGHBOURS];
    for (int i = 0; i < NEIGHBOURS; i++) {
        const int8_t *p = predictors[i];
        offsets[i] = (band + HISTORY - p[0]) % HISTORY * r->band_size + p[1] * r->stride + p[2];
    }
    ptrdiff_t own = band % HISTORY * r->band_size,
              before = (band + HISTORY - 1) % HISTORY * r->band_size;
    int64_t step = 2 * r->bound + 1;
    for (int y = 0; y < height; y++) {
        const int32_t *row = lossy + (size_t)y * stride;
        const int32_t *above = y > 0 ? row - stride : row,
                      *below = y + 1 < height ? row + stride : row;
        for (int x = 0; x < width; x++) {
            ptrdiff_t at = corner + y * r->stride + x;
            int64_t fine = 0;
            for (int i = 0; i < NEIGHBOURS; i++) r->neighbours[i] = r->corrections[at + offsets[i]];
            for (int i = 0; i < NEIGHBOURS; i++) fine += (int64_t)r->filter[i] * r->neighbours[i];
            int64_t guess = clamp(row[x] + shifted(fine, 20), 0, r->span);
            int edge = guess <= r->bound ? 1 : guess >= r->span - r->bound ? 2 : 0;
            int64_t slope = magnitude(row[least(x + 1, width - 1)] - row[most(x - 1, 0)]) +
                            magnitude(below[x] - above[x]);
            int shift = look_around(r, r->sizes + own + at, r->sizes + before + at,
                                    (int32_t)slope / (int32_t)step,
                                    4 * edge + (int)((fine + power(19)) >> 18 & 3));
            int64_t miss = read_miss(r, shift), size = magnitude(miss);
            int64_t correction = clamp(guess + miss * step, 0, r->span) - row[x];
            r->corrections[own + at] = (int32_t)correction;
            r->sizes[own + at] = (int32_t)size;
            r->average += ((size << 12) - r->average) >> least(bits((int64_t)y * width + x), 6);
            learn(r, correction * power(20) - fine);
        }
    }
    for (int y = 0; y < height; y++) {
        const int32_t *corrections = r->corrections + own + corner + y * r->stride;
        for (int x = 0; x < width; x++) lossy[(size_t)y * stride + (size_t)x] += corrections[x];
    }
}

void pca_correct(Decoder *d, Bytes stream, int32_t *levels, Box box, Box tile, int bands,
                 const int32_t *bounds, int32_t span, bool is_apart) {
    int64_t stride = width_of(tile) + 2 * MARGIN,
            band_size = stride * (height_of(tile) + 2 * MARGIN);
    Residual *r = pca_allocate(d, 1, sizeof *r);
    int32_t *history = pca_allocate(d, 2 * HISTORY * band_size, sizeof *history);
    if (failed(d)) return;
    r->coder = new_coder(d, stream);
    r->span = span;
    r->stride = (ptrdiff_t)stride;
    r->band_size = (ptrdiff_t)band_size;
    r->corrections = history;
    r->sizes = history + HISTORY * band_size;
    for (int band = 0; band < bands; band++) {
        r->bound = bounds[band];
        r->count = least(r->count, 1024);
        if (is_apart) {
            memset(history, 0, 2 * HISTORY * (size_t)band_size * sizeof *history);
            Term *terms = (Term *)r->terms;
            for (size_t i = 0; i < sizeof r->terms / sizeof *terms; i++)
                terms[i].visits = (int32_t)least(terms[i].visits, 31);
        }
        int32_t *lossy = levels + band * area_of(box) + place_in(box, tile.top, tile.left);
        correct_band(r, band, lossy, (size_t)width_of(box), height_of(tile), width_of(tile));
    }
    pca_release(d, history);
    pca_release(d, r);
}

int32_t *pca_read_table(Reader *r, int rows, int columns, int32_t low, int32_t high) {
    Decoder *d = r->decoder;
    Box box = {0, 0, columns, rows};
    Bytes stream = pca_chunk(r);
    int32_t *values = pca_allocate(d, area_of(box), sizeof *values), bound = 0;
    if (failed(d) || !stream.size) return values;
    for (int64_t i = 0; i < area_of(box); i++) values[i] = -low;
    pca_correct(d, stream, values, box, box, 1, &bound, high - low, false);
    for (int64_t i = 0; i < area_of(box); i++) values[i] += low;
    return values;
}
