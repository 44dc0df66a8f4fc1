/* The block method's sections [3.2], and the order of its stages.
 *
 * It works in pieces of a tile's size. The filters read across the edges of tiles, so a piece needs
 * its neighbours too. A row of tiles is kept until no piece needs it. */
#include "blocks.h"

#include <inttypes.h>

enum { MOST_COMPONENTS = 1024, WEIGHT_LIMIT = 1 << 26, APPEARANCE_SPAN = 65535 };

static void read_channels(Decoder *d, Blocks *b) {
    int64_t pixels = (int64_t)d->info.height * d->info.width;
    if (d->components > least(least(MOST_COMPONENTS, b->channels), most(pixels, 4))) {
        pca_fail(d, PCA_DAMAGED, "%" PRId64 " components are too many for this image",
                 d->components);
        return;
    }
    Reader r = pca_section(d, 'C');
    int64_t dictionary = pca_number(&r, "the dictionary", 0, ANY_NUMBER);
    if (dictionary != 1) {
        pca_fail(d, PCA_TOO_NEW, "the file needs dictionary %" PRId64 "; upgrade imgpca",
                 dictionary);
    }
    b->tiling.tile_height = ROOT * (int)pca_number(&r, "a tile's side", 1, 64);
    b->tiling.tile_width = ROOT * (int)pca_number(&r, "a tile's side", 1, 64);
    b->shift = (int)pca_number(&r, "the gains' shift", 0, 48);
    b->is_apart = pca_number(&r, "the flag for unrelated bands", 0, 1);
    Reader tiles = pca_section(d, 'T');
    b->tiles = pca_stream_table(&tiles, tile_count(b->tiling));
    b->planes = b->components = (int)d->components;
    b->means = pca_read_table(&r, 1, b->channels, 0, b->span);
    b->vectors = pca_read_table(&r, b->components, b->channels, -32768, 32768);
    b->gains = pca_read_table(&r, 1, b->components, 0, WEIGHT_LIMIT);
    b->band_gains = pca_read_table(&r, 1, b->channels, 0, WEIGHT_LIMIT);
    for (int c = 0; c < b->channels && !failed(d); c++) {
        b->planes += b->band_gains[c] != 0;
        for (int k = 0; k < b->components; k++) {
            if (magnitude(b->vectors[k * b->channels + c]) * b->gains[k] > WEIGHT_LIMIT) {
                pca_fail(d, PCA_DAMAGED, "a component's gain is too large");
            }
        }
    }
    b->strengths = pca_read_table(&r, 1, b->planes, 0, 15);
}

static void read_steps(Decoder *d, Blocks *b) {
    static const int32_t thirds[] = {256, 323, 406};
    int rows = (int)divide_up(d->info.height, ROOT), columns = (int)divide_up(d->info.width, ROOT);
    int64_t roots = (int64_t)rows * columns;
    Reader r = pca_reader(d, d->sections['Q']);
    b->steps =
        has(d, 'Q') ? pca_read_table(&r, rows, columns, -6, 9) : pca_allocate(d, roots, 4);
    uint8_t *trims = has(d, 'S') ? pca_byte_planes(d, d->sections['S'], roots, 1) : NULL;
    for (int64_t i = 0; i < roots && !failed(d); i++) {
        int32_t notch = b->steps[i] + 6, step = trims ? 4 * (trims[i] + 1) : 128;
        b->steps[i] = (step * thirds[notch % 3]) << (notch / 3) >> 10;
    }
}

static void read_residuals(Decoder *d, Blocks *b) {
    Reader r = pca_reader(d, d->sections['U']);
    b->bounds = has(d, 'U') ? pca_read_table(&r, 1, b->channels, 0, b->span)
                            : pca_allocate(d, b->channels, 4);
    if (!has(d, 'R') || failed(d)) return;
    r = pca_section(d, 'R');
    int32_t bound = (int32_t)pca_number(&r, "the bound", 0, b->span);
    for (int c = 0; !has(d, 'U') && c < b->channels; c++) b->bounds[c] = bound;
    b->residuals = pca_stream_table(&r, tile_count(b->tiling));
}

/* The planes of `window`, from `tiles`, which are decoded as they are first needed. */
static Planes gather(Decoder *d, const Blocks *b, Planes *tiles, Box window) {
    Planes planes = pca_new_planes(d, window, b->planes);
    Box needed = pca_tiles_touching(b->tiling, window);
    int64_t across = tiles_across(b->tiling);
    for (int64_t i = needed.top * across - 1; i >= 0 && i >= (needed.top - 2) * across; i--) {
        pca_release_planes(d, &tiles[i]);
    }
    for (int row = needed.top; row < needed.bottom; row++) {
        for (int column = needed.left; column < needed.right; column++) {
            int64_t index = row * across + column;
            Planes *tile = &tiles[index];
            if (!tile->samples)
                *tile =
                    pca_decode_tile(d, b, pca_tile_box(b->tiling, row, column), b->tiles[index]);
            if (failed(d)) return planes;
            pca_copy_planes(&planes, tile, b->planes);
        }
    }
    return planes;
}

static void decode_piece(Decoder *d, const Blocks *b, const Appearance *look, Planes *tiles,
                         const Request *request, Box wanted, bool needs_all) {
    Tiling tiling = b->tiling;
    Box box = needs_all ? (Box){0, 0, tiling.width, tiling.height}
                        : pca_around(tiling, wanted, look ? look->longest_reach : 0, CELL);
    Box corrected = pca_tiles_touching(tiling, box);
    if (b->residuals) { /* The residual layer reads whole tiles. */
        Box first = pca_tile_box(tiling, corrected.top, corrected.left);
        Box last = pca_tile_box(tiling, corrected.bottom - 1, corrected.right - 1);
        box = (Box){first.left, first.top, last.right, last.bottom};
    }
    Planes planes = gather(d, b, tiles, pca_around(tiling, box, FILTER_REACH, ROOT));
    pca_mend_seams(d, b, &planes);
    int32_t *levels = pca_lossy_levels(d, b, &planes, box);
    pca_release_planes(d, &planes);
    for (int row = corrected.top; b->residuals && row < corrected.bottom; row++) {
        for (int column = corrected.left; column < corrected.right; column++) {
            pca_correct(d, b->residuals[(int64_t)row * tiles_across(tiling) + column], levels, box,
                        pca_tile_box(tiling, row, column), b->channels, b->bounds, b->span,
                        b->is_apart);
        }
    }
    if (look) {
        int32_t *soft = levels;
        if (b->grain) pca_add_grain(d, b->grain, soft, box);
        levels =
            pca_apply_appearance(d, look, (Piece){soft, box, wanted}, b->channels, request->span);
        pca_release(d, soft);
        box = wanted;
    }
    if (!failed(d)) request->deliver(d, request, (Piece){levels, box, wanted});
    pca_release(d, levels);
}

void pca_blocks(Decoder *d, const Request *request) {
    Appearance *look = has(d, 'E') ? pca_read_appearance(d, request->channels) : NULL;
    Blocks b = {.tiling = {d->info.height, d->info.width, ROOT, ROOT},
                .channels = request->channels,
                .span = look ? APPEARANCE_SPAN : request->span};
    read_channels(d, &b);
    read_steps(d, &b);
    read_residuals(d, &b);
    if (look && has(d, 'x')) b.grain = pca_read_grain(d);
    if (b.planes && !d->dictionary) pca_fail(d, PCA_NO_DICTIONARY, "the file needs dictionary 1");
    Planes *tiles = pca_allocate(d, tile_count(b.tiling), sizeof *tiles);
    if (failed(d)) return;

    Tiling t = b.tiling;
    if ((t.tile_height == ROOT && t.height > 2 * ROOT) ||
        (t.tile_width == ROOT && t.width > 2 * ROOT)) {
        /* Seams so close together read one another's results, all the way across the image. */
        decode_piece(d, &b, look, tiles, request, request->region, true);
        return;
    }
    Box pieces = pca_tiles_touching(t, request->region);
    for (int row = pieces.top; row < pieces.bottom; row++) {
        for (int column = pieces.left; column < pieces.right && !failed(d); column++) {
            Box wanted = pca_overlap(pca_tile_box(t, row, column), request->region);
            decode_piece(d, &b, look, tiles, request, wanted, false);
        }
    }
}
