/* The outside of a file: its sections, its header, its axes and its metadata [1]. */
#include <inttypes.h>

#include "internal.h"

enum { NEWEST_VERSION = 3, CHECKSUM_SIZE = 4, MOST_TIFF_AXES = 32 };
enum { HAS_CHANNEL_AXIS = 1, HAS_ALPHA = 2, IS_RGB = 4 };

static bool is_one_of(const char *tags, int tag) { return tag && strchr(tags, tag); }

bool pca_is_deflated_metadata(int tag) { return is_one_of("pemicngtja", tag); }

static void read_sections(Decoder *d, Bytes bytes) {
    Reader r = pca_reader(d, bytes);
    while (r.left && !failed(d)) {
        int tag = (int)pca_little_endian(&r, 1);
        Bytes content = pca_chunk(&r);
        bool is_known = is_one_of("HGAKCSTRbpetcmidnwgofsrkvjqaxu", tag) ||
                        (d->info.version >= 2 && is_one_of("PEQNJYXWBVUZ", tag)) ||
                        (d->info.version >= 3 && is_one_of("LDOM", tag));
        if (is_known && has(d, tag)) {
            pca_fail(d, PCA_DAMAGED, "section '%c' appears twice", tag);
        } else if (is_known) {
            d->sections[tag] = content;
        } else if (tag < 'a' || tag > 'z') {
            int shown = tag > ' ' && tag <= '~' ? tag : '?';
            pca_fail(d, PCA_TOO_NEW, "the file needs section '%c'; upgrade imgpca", shown);
        }
    }
}

static void read_file(Decoder *d, const uint8_t *file, size_t size) {
    if (size < 4 || memcmp(file, "\x89PCA", 4)) {
        pca_fail(d, PCA_NOT_PCA, "not a .pca file");
        return;
    }
    size_t body = size - CHECKSUM_SIZE;
    if (body <= 4 || pca_crc32(file, body) != from_planes(file + body, 1, CHECKSUM_SIZE, 0)) {
        pca_fail(d, PCA_DAMAGED, "the checksum is wrong, so it was cut short or altered");
        return;
    }
    int version = d->info.version = file[4];
    if (version < 1 || version > NEWEST_VERSION) {
        pca_fail(d, PCA_TOO_NEW, "the file is format version %d; upgrade imgpca", version);
    }
    read_sections(d, (Bytes){file + 5, body - 5});
}

/* No coordinate, with any margin, can then overflow an int. */
static int read_side(Reader *r, const char *name, const char *unit) {
    int64_t side = pca_number(r, name, 1, ANY_NUMBER);
    if (side <= 1 << 30) return (int)side;
    pca_fail(r->decoder, PCA_TOO_LARGE, "%" PRId64 " %s is over the limit", side, unit);
    return 1;
}

static void read_header(Decoder *d) {
    static const int sample_sizes[] = {1, 2, 2, 4, 8, 2, 1, 1, 4, 4, 8, 8};
    pca_info *info = &d->info;
    Reader r = pca_section(d, 'H');
    int64_t method = pca_number(&r, "the method", 0, ANY_NUMBER);
    int64_t type = pca_number(&r, "the sample type", 0, ANY_NUMBER);
    if (method > PCA_ROWS) {
        pca_fail(d, PCA_TOO_NEW, "the file needs method %" PRId64 "; upgrade imgpca", method);
    } else if (type > PCA_UINT64) {
        pca_fail(d, PCA_TOO_NEW, "the file needs sample type %" PRId64 "; upgrade imgpca", type);
    }
    if (failed(d)) return;
    info->method = (int)method;
    info->type = (int)type;
    info->sample_size = sample_sizes[type];
    int64_t flags = pca_number(&r, "the flags", 0, 7);
    d->has_channel_axis = flags & HAS_CHANNEL_AXIS;
    info->has_alpha = (flags & HAS_ALPHA) != 0;
    info->is_rgb = (flags & IS_RGB) != 0;
    info->height = read_side(&r, "height", "pixels");
    info->width = read_side(&r, "width", "pixels");
    info->channels = read_side(&r, "channels", "bands");
    if ((info->is_rgb && info->channels != 3) || (info->channels > 1 && !d->has_channel_axis)) {
        pca_fail(d, PCA_DAMAGED, "the flags do not suit %d channels", (int)info->channels);
    }
    d->components = pca_number(&r, "the component count", 0, ANY_NUMBER);
    double kept = pca_float(&r, 4);
    if (!(kept >= 0 && kept <= 1)) pca_fail(d, PCA_DAMAGED, "the variance kept is not a share");
    info->has_preview = has(d, 'v');
    info->has_photos = has(d, 'M');
    info->needs_dictionary = method == PCA_BLOCKS || info->has_photos;
}

/* Whether an array, with these axes as its rows and columns, is the image. */
static bool fits_image(const pca_info *info, const int64_t *shape, int count, int rows,
                       int columns) {
    int64_t channels = 1;
    for (int axis = 0; axis < count; axis++) {
        if (axis != rows && axis != columns) channels = capped_product(channels, shape[axis]);
    }
    return channels == info->channels + info->has_alpha &&
           info->height == (rows < 0 ? 1 : shape[rows]) &&
           info->width == (columns < 0 ? 1 : shape[columns]);
}

static void read_axes(Decoder *d) {
    pca_info *info = &d->info;
    int64_t shape[PCA_MOST_AXES] = {info->height, info->width, info->channels + info->has_alpha};
    info->axis_count = d->has_channel_axis || info->has_alpha ? 3 : 2;
    info->row_axis = 0;
    info->column_axis = 1;
    if (has(d, 'Y')) {
        Reader r = pca_section(d, 'Y');
        int count = info->axis_count = (int)pca_number(&r, "the count of axes", 0, PCA_MOST_AXES);
        for (int i = 0; i < count; i++)
            shape[i] = pca_number(&r, "an axis's length", 1, ANY_NUMBER);
        int64_t in_plane = pca_number(&r, "the plane's axes", 0, 2);
        int rows = in_plane > 1 ? (int)pca_number(&r, "an axis", 0, count - 1) : -1;
        int columns = in_plane > 0 ? (int)pca_number(&r, "an axis", 0, count - 1) : -1;
        if ((rows >= 0 && rows == columns) || info->has_alpha ||
            !fits_image(info, shape, count, rows, columns)) {
            pca_fail(d, PCA_DAMAGED, "the axes do not fit the image");
        }
        info->row_axis = rows;
        info->column_axis = columns;
    }
    for (int i = 0; i < info->axis_count && !failed(d); i++) info->shape[i] = (int32_t)shape[i];
}

void pca_open(Decoder *d, const void *file, size_t size, pca_error *error) {
    *d = (Decoder){.error = error};
    read_file(d, file, size);
    read_header(d);
    read_axes(d);
}

void pca_open_part(Decoder *d, const Decoder *whole, Bytes part) {
    *d = (Decoder){.error = whole->error, .dictionary = whole->dictionary};
    d->info.version = NEWEST_VERSION;
    memcpy(d->sigmoid, whole->sigmoid, sizeof d->sigmoid);
    read_sections(d, part);
    read_header(d);
    for (int tag = 'A'; tag <= 'z'; tag++) {
        if (has(d, tag) && !is_one_of("HGVCTSQERUNLDx", tag)) {
            pca_fail(d, PCA_DAMAGED, "a part does not fit the image");
        }
    }
}

/* How many bytes the first letter of some UTF-8 takes. A stray byte counts as a letter. */
static size_t letter_size(const uint8_t *text, size_t left) {
    size_t wanted = *text < 0xC2 || *text > 0xF4 ? 1 : *text < 0xE0 ? 2 : *text < 0xF0 ? 3 : 4;
    size_t size = 1;
    while (size < wanted && size < left && (text[size] & 0xC0) == 0x80) size++;
    return size;
}

static void check_tiff_layout(Decoder *d, Bytes layout) {
    const pca_info *info = &d->info;
    Reader r = pca_reader(d, layout);
    int64_t shape[MOST_TIFF_AXES], unit = 0;
    int count = (int)pca_number(&r, "the count of the TIFF's axes", 0, MOST_TIFF_AXES);
    for (int i = 0; i < count; i++) shape[i] = pca_number(&r, "the TIFF's axes", 1, ANY_NUMBER);
    int64_t extras = pca_number(&r, "the count of the TIFF's extra samples", 0, info->channels);
    while (extras--) pca_number(&r, "the TIFF's extra samples", 0, 2);
    int64_t numbers = pca_number(&r, "the count of the TIFF's resolution", 0, 5);
    for (int i = 0; i < numbers; i++) unit = pca_number(&r, "the TIFF's resolution", 1, UINT32_MAX);
    pca_number(&r, "the TIFF's photometric", 0, 2);
    Bytes axes = pca_chunk(&r);
    pca_chunk(&r);

    int letters = 0, rows = -1, columns = -1;
    bool is_twice = false;
    for (size_t at = 0; at < axes.size; at += letter_size(axes.data + at, axes.size - at)) {
        int *axis = axes.data[at] == 'Y' ? &rows : axes.data[at] == 'X' ? &columns : NULL;
        is_twice |= axis && *axis >= 0;
        if (axis) *axis = letters;
        letters++;
    }
    if (letters != count || is_twice || rows < 0 || columns < 0 ||
        (numbers && (numbers != 5 || unit > 5)) || !fits_image(info, shape, count, rows, columns)) {
        pca_fail(d, PCA_DAMAGED, "the TIFF layout does not fit the image");
    }
}

/* No sample depends on these sections, but a file is damaged if they are. */
void pca_check_metadata(Decoder *d) {
    for (int tag = 'a'; tag <= 'z'; tag++) {
        if (!has(d, tag)) continue;
        Reader r = pca_section(d, tag);
        if (pca_is_deflated_metadata(tag)) {
            size_t size;
            uint8_t *content = pca_inflate(d, d->sections[tag], METADATA_LIMIT, &size);
            if (tag == 't' && content) check_tiff_layout(d, (Bytes){content, size});
            if (tag == 'j' && content) {
                Reader rest = pca_reader(d, (Bytes){content, size});
                pca_number(&rest, "an orientation", 1, 8);
                pca_chunk(&rest);
            }
            pca_release(d, content);
        }
        for (int i = 0; tag == 'd' && i < 2; i++) {
            double dpi = pca_float(&r, 4);
            if (!(dpi > 1e-7 && dpi < 4294967296.0)) pca_fail(d, PCA_DAMAGED, "the DPI is absurd");
        }
        for (int i = 0; tag == 'r' && i < 2; i++) pca_number(&r, "a side", 1, ANY_NUMBER);
        while (tag == 'o' && r.left && !failed(d)) {
            pca_number(&r, "a page's place", 0, d->info.channels);
        }
        if (tag == 'u') pca_number(&r, "an orientation", 1, 8);
        if (tag == 'w') pca_number(&r, "the source's white", 1, 65535);
        if (tag == 's') {
            pca_number(&r, "the source's size", 0, ANY_NUMBER);
            pca_take(&r, 16);
            pca_chunk(&r);
        }
    }
}
