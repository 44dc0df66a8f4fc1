/* Runs the method, and turns each piece of its levels into finished samples: by the grid or the
 * palette, then nodata, the remainder, gaps and alpha [1, 5]. */
#include <stdlib.h>

#include "grid.h"

enum { RUN = 256 }; /* Samples are finished so many at a time. */

typedef struct {
    const pca_options *options;
    pca_image *image;
    Grid grid;
    bool is_alpha_a_level;
    uint8_t *remainder;
    /* Gaps. A label picks one of the missing values, or past those, one of the exact ones. */
    uint64_t *nodata, *missing, *exact;
    int64_t nodata_count, missing_count, exact_count;
    int32_t *labels;
    int label_pages;
    /* The palette. */
    uint8_t *colours;
    int entries, colour_width;
} Finishing;

static void store(pca_image *image, int size, size_t pixel, int channel, const uint64_t *run,
                  int count) {
    size_t stride = (size_t)image->channels, at = pixel * stride + (size_t)channel;
    for (int i = 0; i < count; i++, at += stride) {
        if (size == 1) ((uint8_t *)image->samples)[at] = (uint8_t)run[i];
        else if (size == 2) ((uint16_t *)image->samples)[at] = (uint16_t)run[i];
        else if (size == 4) ((uint32_t *)image->samples)[at] = (uint32_t)run[i];
        else ((uint64_t *)image->samples)[at] = run[i];
    }
}

static void decode_alpha(Decoder *d, Box region, pca_image *image) {
    const pca_info *info = &d->info;
    Box whole = {0, 0, info->width, info->height};
    Reader r = pca_section(d, 'A');
    uint8_t *changes =
        pca_byte_planes(d, (Bytes){r.next, r.left}, area_of(whole), info->sample_size);
    uint64_t *sums = pca_allocate(d, width_of(region), sizeof *sums);
    for (int y = 0; y < region.bottom && !failed(d); y++) {
        for (int x = region.left; x < region.right; x++) {
            uint64_t *sum = &sums[x - region.left];
            *sum += from_planes(changes, (size_t)area_of(whole), info->sample_size,
                                place_in(whole, y, x));
            if (y < region.top) continue;
            uint64_t alpha = info->type == PCA_BOOL ? (uint8_t)*sum != 0 : *sum;
            if (!is_finite((pca_type)info->type, alpha))
                pca_fail(d, PCA_DAMAGED, "alpha is not finite");
            store(image, info->sample_size, place_in(region, y, x), info->channels, &alpha, 1);
        }
    }
    pca_release(d, changes);
}

static const int32_t *levels_at(Piece piece, int channel, int y, int x) {
    return piece.levels + (size_t)channel * (size_t)area_of(piece.box) + place_in(piece.box, y, x);
}

static bool is_within(const int32_t *levels, int count, int64_t span) {
    int32_t highest = 0;
    for (int i = 0; i < count; i++) highest = levels[i] > highest ? levels[i] : highest;
    return highest <= span;
}

static void keep_labels(Decoder *d, const Request *request, Piece piece) {
    Finishing *f = request->context;
    int count = width_of(piece.wanted), x = piece.wanted.left;
    for (int page = 0; page < f->label_pages; page++) {
        int32_t *labels = f->labels + (size_t)page * (size_t)area_of(request->region);
        for (int y = piece.wanted.top; y < piece.wanted.bottom; y++) {
            const int32_t *found = levels_at(piece, page, y, x);
            if (!is_within(found, count, f->missing_count + f->exact_count)) {
                pca_fail(d, PCA_DAMAGED, "a gap has no value");
            }
            memcpy(labels + place_in(request->region, y, x), found, (size_t)count * sizeof *found);
        }
    }
}

static void read_gaps(Decoder *d, Finishing *f, Box region) {
    const pca_info *info = &d->info;
    int64_t count = (int64_t)info->height * info->width * info->channels;
    int64_t limit = least(2 * count + 1, LARGEST_SPAN);
    Reader r = pca_section(d, 'X');
    f->nodata = pca_read_values(&r, 0, 1, &f->nodata_count);
    f->missing = pca_read_values(&r, 0, limit, &f->missing_count);
    f->exact = pca_read_values(&r, 0, limit, &f->exact_count);
    pca_number(&r, "the flag for a mask", 0, least(f->missing_count, 1));
    if (f->nodata_count && info->type == PCA_BOOL)
        pca_fail(d, PCA_DAMAGED, "bool samples have no nodata");
    for (int64_t i = 0; i < f->exact_count; i++) {
        if (!is_finite(f->grid.type, f->exact[i])) pca_fail(d, PCA_DAMAGED, "a gap has no value");
    }
    if (f->missing_count + f->exact_count == 0) return;
    f->label_pages = pca_number(&r, "the flag for shared gaps", 0, 1) ? 1 : info->channels;
    Bytes section = pca_chunk(&r);
    f->labels = pca_allocate(d, area_of(region) * f->label_pages, sizeof *f->labels);
    if (!failed(d)) pca_patterns(d, section, &(Request){region, f->label_pages, 0, keep_labels, f});
}

/* A sample that lands on the nodata value moves to the next one, so that it stays valid. */
static void step_off(pca_type type, int size, uint64_t nodata, uint64_t *run, int count) {
    uint64_t mask = mask_of(size), sign = (mask >> 1) + 1;
    uint64_t next = nodata == 0 || (is_signed(type) && nodata & sign) ? nodata + 1 : nodata - 1;
    if (is_float(type) && (nodata & ~sign) == 0) { /* Both of its zeros are equal. */
        mask >>= 1;
        next = 1;
    }
    for (int i = 0; i < count; i++) run[i] = (run[i] ^ nodata) & mask ? run[i] : next;
}

static void finish_run(Decoder *d, const Request *request, int channel, int y, int x,
                       const int32_t *levels, int count) {
    const Finishing *f = request->context;
    const pca_info *info = &d->info;
    int size = info->sample_size;
    size_t pixel = place_in(request->region, y, x), channels = (size_t)info->channels;
    uint64_t run[RUN];
    pca_to_samples(&f->grid, channel, levels, count, run);
    if (f->nodata_count) step_off(f->grid.type, size, *f->nodata, run, count);
    for (int i = 0; f->remainder && i < count; i++) {
        Box whole = {0, 0, info->width, info->height};
        size_t at = place_in(whole, y, x + i) * channels + (size_t)channel;
        run[i] += (uint64_t)unfolded(
            from_planes(f->remainder, (size_t)area_of(whole) * channels, size, at));
        if (info->type == PCA_BOOL || !is_finite(f->grid.type, run[i])) {
            pca_fail(d, PCA_DAMAGED, "the remainder leaves a sample that is not valid");
        }
    }
    for (int i = 0; f->labels && i < count; i++) {
        size_t page = f->label_pages > 1 ? (size_t)channel : 0;
        int32_t label = f->labels[page * (size_t)area_of(request->region) + pixel + (size_t)i];
        if (label > f->missing_count) {
            run[i] = f->exact[label - f->missing_count - 1];
        } else if (label) {
            run[i] = f->missing[label - 1];
            f->image->missing[(pixel + (size_t)i) * (size_t)f->image->channels + (size_t)channel] =
                1;
        }
    }
    store(f->image, size, pixel, channel, run, count);
}

static void look_up_run(Decoder *d, const Request *request, int page, int y, int x,
                        const int32_t *levels, int count) {
    const Finishing *f = request->context;
    size_t entries = (size_t)f->entries, total = entries * (size_t)f->colour_width;
    uint64_t run[RUN];
    for (int part = 0; part < f->colour_width; part++) {
        for (int i = 0; i < count; i++) {
            size_t index = (size_t)(f->grid.plain->origin + levels[i]);
            run[i] =
                from_planes(f->colours, total, d->info.sample_size, (size_t)part * entries + index);
        }
        store(f->image, d->info.sample_size, place_in(request->region, y, x),
              page * f->colour_width + part, run, count);
    }
}

static void finish_piece(Decoder *d, const Request *request, Piece piece) {
    const Finishing *f = request->context;
    Box box = piece.wanted, region = request->region;
    int coded = f->colours ? f->image->channels / f->colour_width : d->info.channels;
    for (int y = box.top; y < box.bottom && !failed(d); y++) {
        for (int x = box.left; x < box.right; x += RUN) {
            int count = (int)least(RUN, box.right - x);
            for (int channel = 0; channel < coded; channel++) {
                const int32_t *levels = levels_at(piece, channel, y, x);
                if (!is_within(levels, count, request->span)) {
                    pca_fail(d, PCA_DAMAGED, "a level is past the grid's end");
                    return;
                }
                (f->colours ? look_up_run : finish_run)(d, request, channel, y, x, levels, count);
            }
            for (int i = 0; f->is_alpha_a_level && i < count; i++) {
                uint64_t alpha = (uint64_t)*levels_at(piece, coded, y, x + i);
                store(f->image, d->info.sample_size, place_in(region, y, x + i), coded, &alpha, 1);
            }
        }
    }
    if (f->options->on_progress && !failed(d) && !d->info.has_photos) {
        Box done = {box.left - region.left, box.top - region.top, box.right - region.left,
                    box.bottom - region.top};
        f->options->on_progress(f->options->context, f->image, &done);
    }
}

static void read_palette(Decoder *d, Finishing *f) {
    const pca_info *info = &d->info;
    Reader r = pca_section(d, 'P');
    f->entries = (int)pca_number(&r, "the palette's length", 1, 1 << 16);
    f->colour_width = (int)pca_number(&r, "a colour's channels", 1, 4);
    if (info->type > PCA_UINT16 || f->image->channels % f->colour_width || has(d, 'Y')) {
        pca_fail(d, PCA_DAMAGED, "the palette does not fit the image");
    }
    f->colours = pca_byte_planes(d, pca_chunk(&r), f->entries * f->colour_width, info->sample_size);
    r = pca_section(d, 'G');
    if (!(f->grid.plain = pca_allocate(d, 1, sizeof(PlainGrid)))) return;
    *f->grid.plain = pca_read_plain_grid(&r, PCA_UINT16);
    f->grid.span = f->grid.plain->span;
    if (f->grid.plain->origin + f->grid.span >= f->entries) {
        pca_fail(d, PCA_DAMAGED, "an index is past the palette's end");
    }
}

static void *for_the_caller(Decoder *d, int64_t count, int size) {
    void *memory = (uint64_t)count < SIZE_MAX / 8 ? calloc((size_t)count, (size_t)size) : NULL;
    if (!memory) pca_fail(d, PCA_NO_MEMORY, "there is not enough memory for this image");
    return memory;
}

void pca_samples(Decoder *d, const pca_options *options, Box region, pca_image *image) {
    const pca_info *info = &d->info;
    *image = (pca_image){width_of(region), height_of(region), info->channels + info->has_alpha,
                         NULL, NULL};
    int64_t count = area_of(region) * image->channels;
    image->samples = for_the_caller(d, count, info->sample_size);
    Finishing f = {.options = options, .image = image};
    Request request = {region, info->channels, 0, finish_piece, &f};
    bool has_extra_level = (info->method == PCA_PATTERNS || info->method == PCA_ROWS) &&
                           has(d, 'A') && !d->sections['A'].size;

    if (has(d, 'P')) {
        read_palette(d, &f);
        request.channels = image->channels / f.colour_width;
    } else {
        f.grid = pca_read_grid(d);
        f.is_alpha_a_level = info->has_alpha && has_extra_level && info->type <= PCA_UINT16;
        if (info->has_alpha && !f.is_alpha_a_level) {
            (has(d, 'O') ? pca_coded_alpha : decode_alpha)(d, region, image);
        }
        if (has(d, 'X')) read_gaps(d, &f, region);
        if (f.missing_count) image->missing = for_the_caller(d, count, 1);
        int64_t all = (int64_t)info->height * info->width * info->channels;
        if (has(d, 'Z')) f.remainder = pca_byte_planes(d, d->sections['Z'], all, info->sample_size);
    }
    if (failed(d)) return;
    request.span = f.grid.span;
    request.channels += has_extra_level;
    if (info->method == PCA_TOP_K) {
        pca_top_k(d, &request);
    } else if (info->method == PCA_BLOCKS) {
        pca_blocks(d, &request);
    } else if (info->method == PCA_ROWS) {
        pca_rows(d, &request);
    } else if (info->method == PCA_PREDICTION) {
        pca_prediction(d, &request);
    } else {
        Reader r = pca_section(d, 'N');
        pca_patterns(d, (Bytes){r.next, r.left}, &request);
    }
    if (!info->has_photos) return;
    pca_lay_photos(d, region, image);
    if (options->on_progress && !failed(d)) {
        options->on_progress(options->context, image, &(Box){0, 0, image->width, image->height});
    }
}
