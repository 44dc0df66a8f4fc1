/* The top-k method: each channel is a sum of outer products [2]. */
#include "internal.h"

enum { LARGEST_SIDE = 8192, STRIP = 1 << 20, ROWS = 4, COLUMNS = 256 };

/* The sums stay below 2^53, so doubles hold them exactly, and are quicker than integers. */
typedef struct {
    int count, shift;
    double *left;  /* (count, rows), with the weights multiplied in. */
    double *right; /* (count, columns). */
} Terms;

/* Also multiplies each of `sizes` by its vector's largest entry. */
static void read_vectors(Reader *r, uint8_t *planes, int width, int smooth, int count,
                         int64_t length, double *vectors, int64_t *sizes) {
    size_t total = (size_t)count * (size_t)length, at = 0;
    for (int vector = 0; vector < count; vector++) {
        int64_t value = 0, largest = 1;
        for (int64_t i = 0; i < length; i++, at++) {
            uint64_t folded = from_planes(planes, total, width, at);
            if (folded > (uint64_t)((power(62) - 1) / length)) {
                pca_fail(r->decoder, PCA_DAMAGED, "the factors are too large");
                return;
            }
            value = (vector < smooth ? value : 0) + unfolded(folded);
            largest = most(largest, magnitude(value));
            vectors[at] = (double)value;
        }
        sizes[vector] = capped_product(sizes[vector], largest);
    }
}

/* With room for `skipped` more vectors in front. */
static double *read_set(Reader *r, int skipped, int count, int64_t length, int64_t *sizes) {
    Decoder *d = r->decoder;
    int smooth = (int)pca_number(r, "the smooth vectors", 0, count);
    int width = (int)pca_number(r, "a value's size", 1, 8);
    if (width & (width - 1)) pca_fail(d, PCA_DAMAGED, "a value's size is %d", width);
    uint8_t *planes = pca_byte_planes(d, pca_chunk(r), count * length, width);
    double *vectors = pca_allocate(d, (skipped + count) * length, sizeof *vectors);
    if (failed(d)) return NULL;
    read_vectors(r, planes, width, smooth, count, length, vectors + skipped * length,
                 sizes + skipped);
    pca_release(d, planes);
    return vectors;
}

static Terms read_terms(Reader *r, int64_t rows, int64_t columns) {
    Decoder *d = r->decoder;
    Terms terms = {0};
    terms.count = 1 + (int)pca_number(r, "k", 0, least(d->components, least(rows, columns)));
    terms.shift = (int)pca_number(r, "the shift", 0, 40);
    int64_t *weights = pca_allocate(d, 2 * terms.count, sizeof *weights), total = 0;
    if (!weights) return terms;
    int64_t *sizes = weights + terms.count;
    for (int i = 0; i < terms.count; i++)
        sizes[i] = weights[i] = pca_number(r, "a weight", 1, power(52));
    terms.left = read_set(r, 1, terms.count - 1, rows, sizes);
    terms.right = read_set(r, 0, terms.count, columns, sizes);
    for (int i = 0; i < terms.count && !failed(d); i++) {
        if ((total += sizes[i]) >= power(52)) pca_fail(d, PCA_DAMAGED, "the factors are too large");
        double *left = terms.left + i * rows;
        for (int64_t y = 0; y < rows; y++) left[y] = (i ? left[y] : 1) * (double)weights[i];
    }
    pca_release(d, weights);
    return terms;
}

typedef struct {
    int64_t rows, columns;
    int patch; /* 1 where the matrix is the image itself. */
    int patches_across;
} Matrix;

/* A few rows and columns of the matrix at a time, so that the sums stay in the cache. */
static void multiply(const Terms *terms, Matrix matrix, const int64_t rows[ROWS], int first,
                     int count, int32_t span, int32_t levels[ROWS][COLUMNS]) {
    double sums[ROWS][COLUMNS], unit = 1 / (double)power(terms->shift);
    for (int y = 0; y < ROWS; y++) {
        for (int x = 0; x < count; x++) sums[y][x] = (double)(power(terms->shift) >> 1);
    }
    for (int i = 0; i < terms->count; i += 4) { /* Four terms to each load and store. */
        const double *right[4];
        double left[ROWS][4];
        for (int j = 0; j < 4; j++) {
            int64_t term = least(i + j, terms->count - 1);
            right[j] = terms->right + term * matrix.columns + first;
            for (int y = 0; y < ROWS; y++) {
                left[y][j] = i + j == term ? terms->left[term * matrix.rows + rows[y]] : 0;
            }
        }
        for (int x = 0; x < count; x++) {
            double a = right[0][x], b = right[1][x], c = right[2][x], d = right[3][x];
            for (int y = 0; y < ROWS; y++) {
                sums[y][x] += (left[y][0] * a + left[y][1] * b) + (left[y][2] * c + left[y][3] * d);
            }
        }
    }
    for (int y = 0; y < ROWS; y++) {
        for (int x = 0; x < count; x++) {
            double level = sums[y][x] * unit;
            levels[y][x] = level < 0 ? 0 : level > span ? span : (int32_t)level;
        }
    }
}

/* `box` is whole patches, and may reach past the image. */
static void draw(const Terms *terms, Matrix matrix, Box box, int32_t span, int32_t *plane) {
    int side = matrix.patch, across = side > 1 ? width_of(box) / side : 1;
    int64_t row_count = (int64_t)(height_of(box) / side) * across;
    int first = side > 1 ? 0 : box.left, last = side > 1 ? side * side : box.right;
    int32_t levels[ROWS][COLUMNS];
    for (int column = first; column < last; column += COLUMNS) {
        int count = (int)least(COLUMNS, last - column);
        for (int64_t start = 0; start < row_count; start += ROWS) {
            int64_t rows[ROWS];
            int32_t *corners[ROWS];
            for (int i = 0; i < ROWS; i++) {
                int64_t row = least(start + i, row_count - 1);
                int y = box.top + (int)(row / across) * side,
                    x = box.left + (int)(row % across) * side;
                rows[i] = side > 1 ? (int64_t)(y / side) * matrix.patches_across + x / side : y;
                corners[i] = plane + place_in(box, y, x);
            }
            multiply(terms, matrix, rows, column, count, span, levels);
            for (int i = 0; i < ROWS; i++) {
                if (side == 1) memcpy(corners[i] + column - first, levels[i], (size_t)count * 4);
                for (int j = 0; side > 1 && j < count; j++) {
                    size_t down = (size_t)((column + j) / side),
                           right = (size_t)((column + j) % side);
                    corners[i][down * (size_t)width_of(box) + right] = levels[i][j];
                }
            }
        }
    }
}

static Matrix read_matrix(Decoder *d) {
    int height = d->info.height, width = d->info.width;
    if (!has(d, 'J')) {
        if (least(height, width) > LARGEST_SIDE) {
            pca_fail(d, PCA_TOO_LARGE, "top-k has a limit of 8,192 pixels on the shorter side");
        }
        return (Matrix){height, width, 1, 0};
    }
    Reader r = pca_section(d, 'J');
    int side = (int)pca_number(&r, "a patch's side", 2, 64), across = (int)divide_up(width, side);
    Matrix matrix = {divide_up(height, side) * across, side * side, side, across};
    if (matrix.rows * matrix.columns > most(4 * (int64_t)height * width, 1 << 24)) {
        pca_fail(d, PCA_TOO_LARGE, "the image is too thin for patches of %d", side);
    }
    return matrix;
}

void pca_top_k(Decoder *d, const Request *request) {
    Matrix matrix = read_matrix(d);
    Reader r = pca_section(d, 'K');
    Terms *terms = pca_allocate(d, request->channels, sizeof *terms);
    for (int c = 0; c < request->channels && !failed(d); c++) {
        terms[c] = read_terms(&r, matrix.rows, matrix.columns);
    }
    int side = matrix.patch;
    Box all = pca_around((Tiling){INT32_MAX, INT32_MAX, 1, 1}, request->region, 0, side);
    int64_t line = (int64_t)width_of(all) * request->channels;
    int rows =
        (int)least(divide_up(divide_up(STRIP, line), ROWS * side) * ROWS * side, height_of(all));
    int32_t *levels = pca_allocate(d, rows * line, sizeof *levels);
    for (int top = all.top; top < all.bottom && !failed(d); top += rows) {
        Box strip = {all.left, top, all.right, (int)least(top + rows, all.bottom)};
        for (int c = 0; c < request->channels; c++) {
            draw(&terms[c], matrix, strip, request->span, levels + c * area_of(strip));
        }
        request->deliver(d, request, (Piece){levels, strip, pca_overlap(strip, request->region)});
    }
}
