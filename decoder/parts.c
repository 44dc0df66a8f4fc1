/* Parts: plain pictures inside a file, which hold its alpha or the photos on a page [7]. */
#include "internal.h"

enum { MOST_PHOTOS = 256 };

/* Decodes `region` of a part that must have this size. Pass the result to pca_free_image. */
static pca_image decode_part(Decoder *d, Bytes bytes, Box size, int channels, Box region) {
    static const pca_options quiet = {0};
    pca_image image = {0};
    Decoder part;
    if (failed(d)) return image;
    pca_open_part(&part, d, bytes);
    const pca_info *info = &part.info;
    if (info->width != width_of(size) || info->height != height_of(size) ||
        info->channels != channels || info->type != d->info.type || info->type > PCA_UINT16 ||
        info->has_alpha) {
        pca_fail(&part, PCA_DAMAGED, "a part does not fit the image");
    }
    if (!failed(&part)) pca_samples(&part, &quiet, region, &image);
    d->status = pca_finish(&part);
    return image;
}

static uint16_t sample_at(const pca_image *image, int size, size_t index) {
    return size == 1 ? ((uint8_t *)image->samples)[index] : ((uint16_t *)image->samples)[index];
}

static void copy_samples(pca_image *to, size_t at, const pca_image *from, size_t pixel, int size) {
    size_t bytes = (size_t)(from->channels * size);
    memcpy((char *)to->samples + at * (size_t)size, (char *)from->samples + pixel * bytes, bytes);
}

void pca_coded_alpha(Decoder *d, Box region, pca_image *image) {
    Box whole = {0, 0, d->info.width, d->info.height};
    pca_image alpha = decode_part(d, d->sections['O'], whole, 1, region);
    for (size_t i = 0; !failed(d) && i < (size_t)area_of(region); i++) {
        copy_samples(image, (i + 1) * (size_t)image->channels - 1, &alpha, i, d->info.sample_size);
    }
    pca_free_image(&alpha);
}

static void lay_photo(Decoder *d, Bytes bytes, Box box, const uint16_t *key, Box region,
                      pca_image *page) {
    Box shared = pca_overlap(box, region);
    if (width_of(shared) <= 0 || height_of(shared) <= 0) return;
    Box own = {shared.left - box.left, shared.top - box.top, shared.right - box.left,
               shared.bottom - box.top};
    pca_image photo = decode_part(d, bytes, box, d->info.channels, own);
    for (int y = shared.top; y < shared.bottom && !failed(d); y++) {
        for (int x = shared.left; x < shared.right; x++) {
            size_t at = place_in(region, y, x) * (size_t)page->channels;
            bool is_key = true;
            for (int c = 0; c < photo.channels; c++) {
                is_key &= sample_at(page, d->info.sample_size, at + (size_t)c) == key[c];
            }
            if (is_key) copy_samples(page, at, &photo, place_in(shared, y, x), d->info.sample_size);
        }
    }
    pca_free_image(&photo);
}

void pca_lay_photos(Decoder *d, Box region, pca_image *page) {
    const pca_info *info = &d->info;
    if (info->channels > 3 || has(d, 'P') || has(d, 'X')) {
        pca_fail(d, PCA_DAMAGED, "photos do not fit the image");
    }
    Reader r = pca_section(d, 'M');
    int64_t room = (int64_t)info->height * info->width;
    for (int64_t left = pca_number(&r, "the count of photos", 1, MOST_PHOTOS); left && !failed(d);
         left--) {
        Box box;
        uint16_t key[3];
        box.top = (int)pca_number(&r, "a photo's top", 0, info->height - 1);
        box.left = (int)pca_number(&r, "a photo's left", 0, info->width - 1);
        box.bottom = box.top + (int)pca_number(&r, "a photo's height", 1, info->height - box.top);
        int64_t widest = least(info->width - box.left, room / height_of(box));
        box.right = box.left + (int)pca_number(&r, "a photo's width", 1, widest);
        room -= area_of(box);
        for (int c = 0; c < info->channels; c++)
            key[c] = (uint16_t)pca_number(&r, "a photo's key", 0, 65535);
        lay_photo(d, pca_chunk(&r), box, key, region, page);
    }
}
