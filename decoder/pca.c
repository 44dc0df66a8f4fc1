/* The public calls. */
#include <math.h>
#include <stdlib.h>

#include "internal.h"

enum { MOST_BANDS = 16384, LARGEST_PREVIEW = 1024 };

pca_status pca_describe(const void *file, size_t size, pca_info *info, pca_error *error) {
    Decoder d;
    pca_open(&d, file, size, error);
    *info = d.info;
    return pca_finish(&d);
}

static void check_limits(Decoder *d, const pca_options *options) {
    int width = d->info.width, height = d->info.height, channels = d->info.channels;
    int64_t pixels = (int64_t)width * height;
    uint64_t samples = (uint64_t)capped_product(pixels, channels);
    if ((uint64_t)pixels > (options->max_pixels ? options->max_pixels : 178956970)) {
        pca_fail(d, PCA_TOO_LARGE, "%d by %d is over the limit on pixels", width, height);
    } else if (channels > MOST_BANDS) {
        pca_fail(d, PCA_TOO_LARGE, "%d bands is over the limit of %d", channels, MOST_BANDS);
    } else if (samples > (options->max_samples ? options->max_samples : 1000000000) ||
               samples >> 48) {
        pca_fail(d, PCA_TOO_LARGE, "%d bands of that size is over the limit on samples", channels);
    }
}

static pca_status decode(Decoder *d, const pca_options *options, const Box *region,
                         pca_image *image) {
    static const pca_options defaults = {0};
    options = options ? options : &defaults;
    Box box = region ? *region : (Box){0, 0, d->info.width, d->info.height};
    if (box.left < 0 || box.left >= box.right || box.right > d->info.width || box.top < 0 ||
        box.top >= box.bottom || box.bottom > d->info.height) {
        pca_fail(d, PCA_BAD_REQUEST, "the region does not lie in the image");
    }
    check_limits(d, options);
    pca_check_metadata(d);
    *image = (pca_image){0};
    if (!failed(d)) {
        /* No value is near a tie, so every machine rounds these alike [4.1]. */
        for (int i = -SIGMOID_REACH; i <= SIGMOID_REACH; i++) {
            d->sigmoid[i + SIGMOID_REACH] = (int32_t)(65536 / (1 + exp(-i / 64.0)) + 0.5);
        }
        d->dictionary = options->dictionary;
        pca_samples(d, options, box, image);
    }
    if (failed(d)) pca_free_image(image);
    return pca_finish(d);
}

pca_status pca_decode(const void *file, size_t size, const pca_options *options,
                      const pca_box *region, pca_image *image, pca_error *error) {
    Decoder d;
    pca_open(&d, file, size, error);
    return decode(&d, options, region, image);
}

pca_status pca_decode_preview(const void *file, size_t size, const pca_options *options,
                              pca_image *image, pca_error *error) {
    Decoder d;
    pca_open(&d, file, size, error);
    if (!has(&d, 'v')) pca_fail(&d, PCA_BAD_REQUEST, "the file has no preview");
    if (!failed(&d)) {
        pca_info whole = d.info;
        Bytes preview = d.sections['v'];
        pca_open(&d, preview.data, preview.size, error);
        if (d.info.type != whole.type || d.info.channels != whole.channels ||
            d.info.has_alpha != whole.has_alpha ||
            d.info.width > least(whole.width, LARGEST_PREVIEW) ||
            d.info.height > least(whole.height, LARGEST_PREVIEW)) {
            pca_fail(&d, PCA_DAMAGED, "the preview is not of this picture");
        }
    }
    return decode(&d, options, NULL, image);
}

pca_status pca_read_section(const void *file, size_t size, int tag, uint8_t **content,
                            size_t *content_size, pca_error *error) {
    Decoder d;
    pca_open(&d, file, size, error);
    *content = NULL;
    *content_size = 0;
    if (tag < 0 || tag > 'z' || !has(&d, tag)) pca_fail(&d, PCA_BAD_REQUEST, "no such section");
    if (failed(&d)) return pca_finish(&d);
    Bytes found = d.sections[tag];
    if (pca_is_deflated_metadata(tag)) {
        found.data = pca_inflate(&d, d.sections[tag], METADATA_LIMIT, &found.size);
    }
    if (found.data && (*content = malloc(found.size + 1))) {
        memcpy(*content, found.data, found.size);
        *content_size = found.size;
    } else {
        pca_fail(&d, PCA_NO_MEMORY, "there is not enough memory for the section");
    }
    return pca_finish(&d);
}
