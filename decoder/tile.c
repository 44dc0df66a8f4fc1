/* One tile of the block method: its blocks [3.4], their probabilities [3.5] and scores [3.6]. */
#include "blocks.h"
#include "coder.h"

enum {
    BLOCK_MEASURES = 12,
    MEASURES = 20,
    LABELS = 5,
    NO_CLASS = 64,
    LONGEST_BORDER = 5 * ROOT + 4
};
enum { ABOVE, LEFT, IN_FIRST, IN_PREVIOUS, ROW_ROUGHNESS, COLUMN_ROUGHNESS = 8 };
enum { EXPECTED = BLOCK_MEASURES, FAST, POSITION, LAST, SECOND_LAST, ZEROS, STATE, SPREAD };
enum { KIND, ABOVE_CLASS, LEFT_CLASS, FIRST_PLANE_CLASS, OWN_CLASS };
enum { SPLIT = 0, HAS_SCORES = 32, MAGNITUDE = 64, IS_LAST = 111 };

typedef struct {
    const pca_dictionary *dictionary;
    Coder coder;
    int32_t weights[KINDS][DECISIONS][FEATURES];

    /* The plane so far. Its sides are rounded up to whole roots. */
    Box box, cell_box;
    int32_t *samples;
    Cell *cells, *first_cells, *previous_cells;
    int place;
    int32_t step;

    /* The block's context, and what the network makes of it. */
    int32_t measures[MEASURES], labels[LABELS];
    int32_t block_sums[FEATURES], features[FEATURES];

    /* The block as a weighted sum of its class's rows: the border, then the scores. */
    int32_t mean;
    int term_count;
    int32_t terms[LONGEST_BORDER + ROOT * ROOT];
    int term_rows[LONGEST_BORDER + ROOT * ROOT];
} Tile;

/* ---- The network. */

/* Sums the part of a layer that stays the same throughout a block. */
static void begin_block(Tile *t, int network) {
    const int32_t (*layer)[FEATURES] = t->dictionary->layer[network];
    int32_t sums[FEATURES] = {0};
    for (int i = 0; i < LABELS; i++) {
        const int32_t *row = layer[MEASURES + 65 * i + t->labels[i]];
        for (int j = 0; j < FEATURES; j++) sums[j] += 16 * row[j];
    }
    for (int i = 0; i < BLOCK_MEASURES; i++) {
        for (int j = 0; j < FEATURES; j++) sums[j] += t->measures[i] * layer[i][j];
    }
    for (int j = 0; j < FEATURES; j++) {
        t->block_sums[j] = sums[j];
        t->features[j] = clamp32(sums[j] >> 6, 0, 2047);
    }
}

static void begin_score(Tile *restrict t) {
    const int32_t (*restrict layer)[FEATURES] = t->dictionary->layer[1];
    for (int j = 0; j < FEATURES; j++) {
        int32_t sum = t->block_sums[j];
        for (int i = BLOCK_MEASURES; i < MEASURES; i++) sum += t->measures[i] * layer[i][j];
        t->features[j] = clamp32(sum >> 6, 0, 2047);
    }
}

static int decide(Tile *t, int number) {
    int32_t *restrict weights = t->weights[t->labels[KIND]][number];
    const int32_t *restrict features = t->features;
    int32_t logit = 0;
    AS_VECTORS for (int j = 0; j < FEATURES; j++) logit += (weights[j] >> 6) * features[j];
    int32_t probability = sigmoid(&t->coder, logit >> 14);
    int bit = read_bit(&t->coder, probability);
    int32_t error = 65536 * bit - probability, limit = (1 << 21) - 1;
    for (int j = 0; j < FEATURES; j++) {
        weights[j] = clamp32(weights[j] + ((features[j] * error + (1 << 14)) >> 15), -limit, limit);
    }
    return bit;
}

/* ---- A block's border and context. */

/* When the cell that holds a sample is decoded within its root: 0 to 15, quadrant by quadrant. */
static int cell_order(int y, int x) { return (y & 8) | (x & 8) >> 1 | (y & 4) >> 1 | (x & 4) >> 2; }

static bool sees_top_right(const Tile *t, int y, int x, int side) {
    if (y % ROOT == 0) return x + side < t->box.right;
    return (x + side) % ROOT != 0 && cell_order(y - 1, x + side) < cell_order(y, x);
}

static void gather_border(Tile *t, int y, int x, int side) {
    int stride = t->box.right, length = 2 + side + side / 2, size = 5 * side + 4;
    int last = sees_top_right(t, y, x, side) ? x + length - 3 : x + side - 1;
    const int32_t *samples = t->samples;
    int32_t nearest = x > 0 ? samples[x - 1] : y > 0 ? samples[(y - 1) * stride] : 0;
    for (int line = 0; line < 2; line++) {
        int32_t *row = t->terms + line * length, *column = t->terms + 2 * length + line * side;
        for (int i = 0; i < length; i++) {
            row[i] =
                y > 0 ? samples[(y - 2 + line) * stride + clamp32(x - 2 + i, 0, last)] : nearest;
        }
        for (int i = 0; i < side; i++)
            column[i] = x > 0 ? samples[(y + i) * stride + x - 2 + line] : nearest;
    }
    int64_t total = size / 2;
    for (int i = 0; i < size; i++) total += t->terms[i];
    int32_t mean = t->mean = (int32_t)divide_down(total, size);
    for (int i = 0; i < size; i++) {
        t->terms[i] = 4 * (t->terms[i] - mean);
        t->term_rows[i] = i;
    }
    t->term_count = size;
}

static int mean_activity(const Tile *t, const Cell *cells, int row, int column, int rows,
                         int columns) {
    int total = 0;
    for (int y = row; y < row + rows; y++) {
        for (int x = column; x < column + columns; x++)
            total += cells[y * t->cell_box.right + x].activity;
    }
    return total >> bits(rows * columns - 1);
}

static void measure_roughness(Tile *t, int first, const int32_t *far, const int32_t *near,
                              int side) {
    int64_t sums[4] = {0}, unit = 4 * t->step * side / 64;
    for (int i = 0; i < side - 1; i++) {
        sums[0] += magnitude(near[i + 1] - near[i]);
        sums[1] += magnitude(near[i] - far[i]);
        sums[2] += magnitude(near[i + 1] - far[i]);
        sums[3] += magnitude(near[i] - far[i + 1]);
    }
    for (int i = 0; i < 4; i++) t->measures[first + i] = unit ? log_scale(sums[i] / unit) : 0;
}

static void describe_block(Tile *t, int y, int x, int depth) {
    int side = ROOT >> depth, cells = side / CELL, row = y / CELL, column = x / CELL;
    int across = t->cell_box.right, length = 2 + side + side / 2;
    memset(t->measures, 0, sizeof t->measures);
    for (int i = 0; i < LABELS; i++) t->labels[i] = NO_CLASS;
    t->labels[KIND] = depth + (t->place ? DEPTHS : 0);
    if (row > 0) {
        t->measures[ABOVE] = mean_activity(t, t->cells, row - 1, column, 1, cells);
        t->labels[ABOVE_CLASS] = t->cells[(row - 1) * across + column + cells / 2].class_number;
    }
    if (column > 0) {
        t->measures[LEFT] = mean_activity(t, t->cells, row, column - 1, cells, 1);
        t->labels[LEFT_CLASS] = t->cells[(row + cells / 2) * across + column - 1].class_number;
    }
    if (t->place) {
        t->measures[IN_FIRST] = mean_activity(t, t->first_cells, row, column, cells, cells);
        t->measures[IN_PREVIOUS] = mean_activity(t, t->previous_cells, row, column, cells, cells);
        t->labels[FIRST_PLANE_CLASS] = t->first_cells[row * across + column].class_number;
    }
    measure_roughness(t, ROW_ROUGHNESS, t->terms + 2, t->terms + length + 2, side);
    measure_roughness(t, COLUMN_ROUGHNESS, t->terms + 2 * length, t->terms + 2 * length + side,
                      side);
    begin_block(t, 0);
}

/* ---- Scores, and drawing. */

static int64_t read_magnitude(Tile *t, int first, int shift) {
    if (!decide(t, first)) return 0;
    int64_t high = 0;
    while (high < 15 && decide(t, first + 1 + (int)high)) high++;
    if (high == 15) high += read_escape(&t->coder);
    return least((high << shift) + read_raw(&t->coder, shift) + 1, (1 << 24) - 1);
}

/* Adds the scores to the block's terms, and returns the sum of their steps. */
static int64_t read_scores(Tile *t, int depth, const int16_t *falloff) {
    int side = ROOT >> depth, activity = (int)most(t->measures[ABOVE], t->measures[LEFT]),
        state = 0;
    int64_t fast = 4096 + ((int64_t)(8 + (activity & 7)) << (activity >> 3) << (4 - depth));
    int64_t slow = fast, spread = power(30), zeros = 0, total = 0;
    begin_block(t, 1);
    for (int i = 0; i < side * side; i++) {
        int64_t expected = (fast + slow) >> 1;
        int shift = (int)least(bits(expected >> 15), 18);
        t->measures[EXPECTED] = log_scale(expected >> (shift + 4));
        t->measures[FAST] = log_scale(fast >> (shift + 4));
        t->measures[POSITION] = log_scale(i);
        t->measures[ZEROS] = log_scale(zeros);
        t->measures[STATE] = 16 * (state & 1);
        t->measures[SPREAD] = log_scale(spread >> 14);
        begin_score(t);

        int64_t size = read_magnitude(t, MAGNITUDE + 16 * (shift ? 2 : state >> 1), shift);
        int64_t steps = size ? 2 * size - (state >> 1) : 0;
        if (size) {
            int32_t score = (int32_t)least(steps * t->step, INT32_MAX);
            t->terms[t->term_count] = read_raw(&t->coder, 1) ? -score : score;
            t->term_rows[t->term_count++] = 5 * side + 4 + i;
            total += steps;
            if (decide(t, IS_LAST + (int)least(steps, 4))) break;
        }
        t->measures[SECOND_LAST] = t->measures[LAST];
        t->measures[LAST] = log_scale(steps >> shift);
        zeros = size ? 0 : zeros + 1;
        state = state >> 1 | ((state ^ (int)size) & 1) << 1;
        int64_t seen = least(steps, 1 << 20) << 12;
        fast = (fast + ((seen - fast) >> 2)) * falloff[i] >> 14;
        slow = (slow + ((seen - slow) >> 4)) * falloff[i] >> 14;
        spread = spread * falloff[i] >> 14;
    }
    return total;
}

/* Terms this light add up within 32 bits, where a loop can use twice as many vector lanes. */
enum { NARROW_WEIGHT = (1 << 16) - 1 };

static void add_terms(Tile *t, const int16_t *rows, int count, int64_t *restrict sums) {
    int64_t total = 0;
    int32_t narrow[ROOT * ROOT];
    for (int term = 0; term < t->term_count; term++) total += magnitude(t->terms[term]);
    for (; t->term_count % 4; t->term_count++) {
        t->terms[t->term_count] = t->term_rows[t->term_count] = 0;
    }
    memset(sums, 0, (size_t)count * sizeof *sums);
    memset(narrow, 0, (size_t)count * sizeof *narrow);
    for (int term = 0; term < t->term_count; term += 4) { /* Four to each load and store. */
        const int *at = t->term_rows + term;
        const int32_t *weights = t->terms + term;
        const int16_t *a = rows + at[0] * count, *b = rows + at[1] * count;
        const int16_t *c = rows + at[2] * count, *d = rows + at[3] * count;
        int32_t p = weights[0], q = weights[1], r = weights[2], s = weights[3];
        if (total < NARROW_WEIGHT) {
            for (int j = 0; j < count; j++) narrow[j] += p * a[j] + q * b[j] + r * c[j] + s * d[j];
        } else {
            for (int j = 0; j < count; j++) {
                sums[j] +=
                    (int64_t)p * a[j] + (int64_t)q * b[j] + (int64_t)r * c[j] + (int64_t)s * d[j];
            }
        }
    }
    for (int j = 0; j < count; j++) sums[j] += narrow[j];
}

static void draw(Tile *t, int y, int x, int side, const int16_t *rows) {
    int64_t sums[ROOT * ROOT];
    add_terms(t, rows, side * side, sums);
    for (int i = 0; i < side; i++) {
        int32_t *out = t->samples + (y + i) * t->box.right + x;
        for (int j = 0; j < side; j++) {
            out[j] = (int32_t)clamp(t->mean + shifted(sums[i * side + j], 14), -SAMPLE_LIMIT,
                                    SAMPLE_LIMIT);
        }
    }
}

static void read_block(Tile *t, int y, int x, int depth) {
    static const int first_class[] = {0, 16, 48}, class_bits[] = {4, 5, 4};
    int side = ROOT >> depth;
    gather_border(t, y, x, side);
    describe_block(t, y, x, depth);
    if (depth < DEPTHS - 1 && decide(t, SPLIT)) {
        for (int i = 0; i < 4; i++)
            read_block(t, y + i / 2 * side / 2, x + i % 2 * side / 2, depth + 1);
        return;
    }
    int node = 1;
    for (int i = 0; i < class_bits[depth]; i++) node = 2 * node + decide(t, node);
    int choice = node - (1 << class_bits[depth]);
    const pca_dictionary *d = t->dictionary;
    const int16_t *rows = depth == 0   ? (const void *)d->rows16[choice]
                          : depth == 1 ? (const void *)d->rows8[choice]
                                       : d->rows4[choice];
    const int16_t *falloff = depth == 0   ? d->falloff16[choice]
                             : depth == 1 ? d->falloff8[choice]
                                          : d->falloff4[choice];
    int64_t total = 0;
    if (decide(t, HAS_SCORES + choice)) {
        t->labels[OWN_CLASS] = first_class[depth] + choice;
        total = read_scores(t, depth, falloff);
    }
    draw(t, y, x, side, rows);
    Cell cell = {(uint8_t)(first_class[depth] + choice), (uint8_t)log_scale(total << 2 * depth)};
    for (int row = y / CELL; row < (y + side) / CELL; row++) {
        for (int column = x / CELL; column < (x + side) / CELL; column++) {
            t->cells[row * t->cell_box.right + column] = cell;
        }
    }
}

/* Copies the part of the current plane that lies in the image. */
static void keep_plane(const Tile *t, Planes *planes, int plane) {
    size_t width = (size_t)width_of(planes->box), cells = (size_t)width_of(planes->cell_box);
    int32_t *samples = planes->samples + plane * area_of(planes->box);
    Cell *out = planes->cells + plane * area_of(planes->cell_box);
    for (int y = 0; y < height_of(planes->box); y++, samples += width) {
        memcpy(samples, t->samples + y * t->box.right, width * sizeof *samples);
    }
    for (int y = 0; y < height_of(planes->cell_box); y++, out += cells) {
        memcpy(out, t->cells + y * t->cell_box.right, cells * sizeof *out);
    }
}

Planes pca_decode_tile(Decoder *d, const Blocks *b, Box box, Bytes stream) {
    Planes planes = pca_new_planes(d, box, b->planes);
    if (!b->planes) return planes;
    int rows = (int)divide_up(height_of(box), ROOT), columns = (int)divide_up(width_of(box), ROOT);
    size_t cells = (size_t)(rows * columns * ROOT * ROOT / CELL / CELL);
    Tile *t = pca_allocate(d, 1, sizeof *t);
    int32_t *samples = pca_allocate(d, rows * columns * ROOT * ROOT, sizeof *samples);
    Cell *all_cells = pca_allocate(d, 3 * (int64_t)cells, sizeof *all_cells);
    if (failed(d)) return planes;
    t->dictionary = d->dictionary;
    t->coder = new_coder(d, stream);
    memcpy(t->weights, d->dictionary->weights, sizeof t->weights);
    t->box = (Box){0, 0, columns * ROOT, rows * ROOT};
    t->cell_box = (Box){0, 0, columns * ROOT / CELL, rows * ROOT / CELL};
    t->samples = samples;
    t->cells = all_cells;
    t->first_cells = all_cells + cells;
    t->previous_cells = all_cells + 2 * cells;

    int64_t roots_across = divide_up(b->tiling.width, ROOT);
    for (int plane = 0; plane < b->planes; plane++) {
        t->place = place_of(b, plane);
        memcpy(t->previous_cells, t->cells, cells * sizeof(Cell));
        if (plane == 1) memcpy(t->first_cells, t->cells, cells * sizeof(Cell));
        for (int row = 0; row < rows; row++) {
            for (int column = 0; column < columns; column++) {
                t->step =
                    b->steps[(box.top / ROOT + row) * roots_across + box.left / ROOT + column];
                read_block(t, row * ROOT, column * ROOT, 0);
            }
        }
        keep_plane(t, &planes, plane);
    }
    pca_release(d, all_cells);
    pca_release(d, samples);
    pca_release(d, t);
    return planes;
}
