/* From decoded planes to lossy levels: seams and smoothing [3.7], then channels [3.8]. */
#include "blocks.h"

enum { SEAM_REACH = 8, SEAM_WIDTH = 2 * SEAM_REACH, SEAM_WINDOW = SEAM_WIDTH + 1, FAINT = 32 };
enum { SMOOTH_REACH = 5 };

/* A plane as lines that cross a seam. Exchanging the strides turns columns into rows. */
typedef struct {
    int32_t *samples;
    int lines, length;
    size_t line_stride, stride;
} Lines;

static void mend_seam(Lines plane, int edge, int32_t (*faint)[SEAM_WIDTH]) {
    int first = edge - SEAM_REACH, width = (int)least(SEAM_WIDTH, plane.length - first);
    for (int y = 0; y < plane.lines; y++) {
        const int32_t *line = plane.samples + (size_t)y * plane.line_stride;
        int32_t near[2 * SEAM_WIDTH], sum = 0;
        for (int i = 0; i < 2 * SEAM_WIDTH; i++) {
            near[i] = line[(size_t)least(first - SEAM_REACH + i, plane.length - 1) * plane.stride];
        }
        for (int i = 0; i < SEAM_WIDTH; i++) sum += near[i];
        for (int i = 0; i < SEAM_WIDTH; i++) {
            sum += near[i + SEAM_WIDTH];
            int32_t difference = (int32_t)divide_down(sum, SEAM_WINDOW) - near[i + SEAM_REACH];
            faint[y][i] = magnitude(difference) <= FAINT ? difference : 0;
            sum -= near[i];
        }
    }
    for (int y = 0; y < plane.lines; y++) {
        int32_t sums[SEAM_WIDTH] = {0};
        for (int other = y - SEAM_REACH; other <= y + SEAM_REACH; other++) {
            const int32_t *row = faint[clamp32(other, 0, plane.lines - 1)];
            for (int i = 0; i < SEAM_WIDTH; i++) sums[i] += row[i];
        }
        for (int i = 0; i < width; i++) {
            int32_t *sample =
                plane.samples + (size_t)y * plane.line_stride + (size_t)(first + i) * plane.stride;
            int64_t fade = least(least(i + 1, SEAM_WIDTH - i), 4);
            *sample = (int32_t)clamp(*sample + divide_down(fade * sums[i] + 34, 68), -SAMPLE_LIMIT,
                                     SAMPLE_LIMIT);
        }
    }
}

void pca_mend_seams(Decoder *d, const Blocks *b, Planes *planes) {
    Box box = planes->box;
    int width = width_of(box), height = height_of(box);
    int across = b->tiling.tile_width, down = b->tiling.tile_height;
    int32_t (*faint)[SEAM_WIDTH] = pca_allocate(d, most(width, height), sizeof *faint);
    for (int plane = 0; plane < b->planes && !failed(d); plane++) {
        int32_t *samples = planes->samples + plane * area_of(box);
        for (int edge = across - box.left % across; edge < width; edge += across) {
            mend_seam((Lines){samples, height, width, (size_t)width, 1}, edge, faint);
        }
        for (int edge = down - box.top % down; edge < height; edge += down) {
            mend_seam((Lines){samples, width, height, 1, (size_t)width}, edge, faint);
        }
    }
    pca_release(d, faint);
}

static int zone(int coordinate, int side) {
    int place = coordinate & (side - 1);
    return 2 * place < side ? (place < 3 ? place : 3) : (side - place < 4 ? 7 - (side - place) : 3);
}

typedef struct {
    const int32_t (*details)[DETAILS], (*limits)[DETAILS], (*gains)[DETAILS];
    int32_t strength;
    ptrdiff_t offsets[TAPS];
} Smoother;

/* One row of a cell. Its four samples share each load of the weights. */
static void smooth_four(const Smoother *s, const int32_t *samples, Cell cell, int y, int x,
                        int32_t *out) {
    uint32_t details[CELL][DETAILS] = {{0}};  /* Unsigned, so that they may wrap. */
    for (int tap = 0; tap < TAPS; tap += 5) { /* Five to each load and store. */
        const ptrdiff_t *at = s->offsets + tap;
        const uint32_t (*w)[DETAILS] = (const uint32_t (*)[DETAILS])s->details + tap;
        for (int i = 0; i < CELL; i++) {
            const uint32_t *from = (const uint32_t *)samples + i;
            uint32_t a = from[at[0]], b = from[at[1]], c = from[at[2]], d = from[at[3]],
                     e = from[at[4]];
            AS_VECTORS for (int j = 0; j < DETAILS; j++) details[i][j] +=
                a * w[0][j] + b * w[1][j] + c * w[2][j] + d * w[3][j] + e * w[4][j];
        }
    }
    int depth = depth_of(cell.class_number), side = ROOT >> depth;
    int busy = (cell.activity > 0) + (cell.activity >= 40) + (cell.activity >= 60);
    int first_row = ((4 * depth + busy) * 7 + zone(y, side)) * 7;
    for (int i = 0; i < CELL; i++) {
        int row = first_row + zone(x + i, side);
        const int32_t *limits = s->limits[row], *gains = s->gains[row];
        int32_t change = 0;
        AS_VECTORS for (int j = 0; j < DETAILS; j++) {
            change += clamp32((int32_t)details[i][j] >> 10, -limits[j], limits[j]) * gains[j];
        }
        out[i] = clamp32(samples[i] + ((change * s->strength + 4096) >> 13), -SAMPLE_LIMIT,
                         SAMPLE_LIMIT);
    }
}

static Smoother new_smoother(const pca_dictionary *dictionary, int place, int32_t strength,
                             ptrdiff_t stride) {
    int set = place > 0, tap = 0;
    Smoother s = {
        dictionary->details[set], dictionary->limits[set], dictionary->gains[set], strength, {0}};
    for (int y = -2; y <= 2; y++) {
        for (int x = -2; x <= 2; x++) {
            if (magnitude(y) + magnitude(x) < 4) s.offsets[tap++] = y * stride + x;
        }
    }
    ptrdiff_t far[] = {-SMOOTH_REACH * stride, -SMOOTH_REACH, SMOOTH_REACH, SMOOTH_REACH * stride};
    memcpy(s.offsets + tap, far, sizeof far);
    return s;
}

/* `box` starts at the corner of a cell. `padded` has room for `margin`, a little more all round. */
static void smooth(const Decoder *d, const Blocks *b, const Planes *planes, int plane, Box box,
                   Box margin, int32_t *padded, int32_t *out) {
    Box all = planes->box;
    const int32_t *samples = planes->samples + plane * area_of(all);
    const Cell *cells = planes->cells + plane * area_of(planes->cell_box);
    if (!b->strengths[plane]) {
        for (int y = box.top; y < box.bottom; y++) {
            memcpy(out + place_in(box, y, box.left), samples + place_in(all, y, box.left),
                   (size_t)width_of(box) * 4);
        }
        return;
    }
    for (int y = margin.top; y < margin.bottom; y++) {
        const int32_t *row = samples + place_in(all, clamp32(y, all.top, all.bottom - 1), all.left);
        int32_t *copy = padded + place_in(margin, y, margin.left);
        int first = (int)most(all.left, margin.left), last = (int)least(all.right, margin.right);
        for (int x = margin.left; x < first; x++) *copy++ = row[0];
        for (int x = first; x < last; x++) *copy++ = row[x - all.left];
        for (int x = last; x < margin.right; x++) *copy++ = row[last - 1 - all.left];
    }
    Smoother s =
        new_smoother(d->dictionary, place_of(b, plane), b->strengths[plane], width_of(margin));
    for (int y = box.top; y < box.bottom; y++) {
        for (int x = box.left; x < box.right; x += CELL) {
            int32_t four[CELL], *target = out + place_in(box, y, x);
            Cell cell = cells[place_in(planes->cell_box, y / CELL, x / CELL)];
            smooth_four(&s, padded + place_in(margin, y, x), cell, y, x, four);
            for (int i = 0; i < CELL && x + i < box.right; i++) target[i] = four[i];
        }
    }
}

static void mix_channels(const Blocks *b, const int32_t *planes, int64_t pixels, int32_t *levels) {
    enum { RUN = 512 };
    int64_t sums[RUN];
    for (int64_t start = 0; start < pixels; start += RUN) {
        int count = (int)least(RUN, pixels - start), own = b->components;
        for (int c = 0; c < b->channels; c++) {
            for (int i = 0; i < count; i++) sums[i] = power(b->shift) >> 1;
            for (int k = 0; k < b->components + (b->band_gains[c] != 0); k++) {
                bool is_own = k == b->components;
                int32_t weight =
                    is_own ? b->band_gains[c] : b->gains[k] * b->vectors[k * b->channels + c];
                const int32_t *plane = planes + (is_own ? own++ : k) * pixels + start;
                for (int i = 0; i < count; i++) sums[i] += (int64_t)plane[i] * weight;
            }
            int32_t *out = levels + c * pixels + start;
            int64_t mean = b->means[c], span = b->span;
            int shift = b->shift;
            for (int i = 0; i < count; i++)
                out[i] = (int32_t)clamp(mean + (sums[i] >> shift), 0, span);
        }
    }
}

int32_t *pca_lossy_levels(Decoder *d, const Blocks *b, const Planes *planes, Box box) {
    Box margin = {box.left - SMOOTH_REACH, box.top - SMOOTH_REACH, box.right + CELL + SMOOTH_REACH,
                  box.bottom + SMOOTH_REACH};
    int32_t *padded = pca_allocate(d, area_of(margin), sizeof *padded);
    int32_t *smoothed = pca_allocate(d, b->planes * area_of(box), sizeof *smoothed);
    int32_t *levels = pca_allocate(d, b->channels * area_of(box), sizeof *levels);
    if (failed(d)) return NULL;
    for (int plane = 0; plane < b->planes; plane++) {
        smooth(d, b, planes, plane, box, margin, padded, smoothed + plane * area_of(box));
    }
    mix_channels(b, smoothed, area_of(box), levels);
    pca_release(d, smoothed);
    pca_release(d, padded);
    return levels;
}
