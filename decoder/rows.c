/* The rows method, which is PNG's filtered and deflated rows [8]. */
#include "internal.h"

enum { LONGEST_SIDE = 1000000 };

static int paeth(int left, int above, int corner) {
    int64_t a = magnitude(above - corner), b = magnitude(left - corner);
    int64_t c = magnitude(left + above - 2 * corner);
    return a <= b && a <= c ? left : b <= c ? above : corner;
}

/* `above` is NULL for the first row. A pixel has `step` bytes. */
static void unfilter(int filter, uint8_t *row, const uint8_t *above, int64_t size, int step) {
    for (int64_t i = 0; i < size; i++) {
        int a = i >= step ? row[i - step] : 0, b = above ? above[i] : 0;
        int c = above && i >= step ? above[i - step] : 0;
        int guesses[] = {0, a, b, (a + b) / 2, filter == 4 ? paeth(a, b, c) : 0};
        row[i] = (uint8_t)(row[i] + guesses[filter]);
    }
}

void pca_rows(Decoder *d, const Request *request) {
    Box box = request->region;
    Reader r = pca_section(d, 'D');
    int width = (int)pca_little_endian(&r, 1), step = width * request->channels;
    int64_t stride = 1 + (int64_t)d->info.width * step;
    size_t size = 0;
    bool fits = (width == 1 || width == 2) && request->channels <= 4 &&
                most(d->info.height, d->info.width) <= LONGEST_SIDE;
    uint8_t *rows =
        fits ? pca_inflate(d, (Bytes){r.next, r.left}, d->info.height * stride, &size) : NULL;
    fits = rows && (int64_t)size == d->info.height * stride;
    for (int y = 0; fits && y < d->info.height; y++) {
        uint8_t *row = rows + y * stride + 1;
        if ((fits = row[-1] <= 4))
            unfilter(row[-1], row, y ? row - stride : NULL, stride - 1, step);
    }
    if (!fits) pca_fail(d, PCA_DAMAGED, "the rows do not fit the image");
    int32_t *levels = pca_allocate(d, request->channels * area_of(box), sizeof *levels),
            *out = levels;
    if (failed(d)) return;
    for (int c = 0; c < request->channels; c++) {
        for (int y = box.top; y < box.bottom; y++) {
            for (int x = box.left; x < box.right; x++) {
                const uint8_t *level = rows + y * stride + 1 + x * step + c * width;
                *out++ = width == 1 ? level[0] : level[0] << 8 | level[1];
            }
        }
    }
    request->deliver(d, request, (Piece){levels, box, box});
}
