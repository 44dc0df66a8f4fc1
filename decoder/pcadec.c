/* pcadec: decodes a .pca file to NumPy's .npy. It is also an example of using the library. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pca.h"

#ifndef PCA_DICTIONARY
#define PCA_DICTIONARY "imgpca/codec/blocks/data/dictionary1.npz"
#endif

static const char usage[] =
    "usage: pcadec [--region L,T,R,B | --preview] [--max-pixels N]"
    " [--dictionary FILE] IN.pca OUT.npy\n";

static void stop(const char *name, const char *cause) {
    fprintf(stderr, "pcadec: %s: %s\n", name, cause);
    exit(1);
}

static void *read_file(const char *name, size_t *size) {
    FILE *file = fopen(name, "rb");
    if (!file) stop(name, strerror(errno));
    char *data = NULL;
    *size = 0;
    for (size_t capacity = 1 << 20; !feof(file); capacity *= 2) {
        if (!(data = realloc(data, capacity))) stop(name, "there is not enough memory");
        *size += fread(data + *size, 1, capacity - *size, file);
        if (ferror(file)) stop(name, strerror(errno));
    }
    fclose(file);
    return data;
}

static void write_header(FILE *file, const pca_info *info) {
    static const char *const types[] = {"u1", "u2", "i2", "f4", "f8", "f2",
                                        "b1", "i1", "i4", "u4", "i8", "u8"};
    const uint16_t one = 1;
    char order = info->sample_size == 1 ? '|' : *(const char *)&one ? '<' : '>', text[1024];
    int length = sprintf(text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (", order,
                         types[info->type]);
    for (int axis = 0; axis < info->axis_count; axis++)
        length += sprintf(text + length, "%d, ", (int)info->shape[axis]);
    length += sprintf(text + length, "), }");
    int padded = (10 + length + 1 + 63) / 64 * 64 - 10;
    fprintf(file, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, padded & 255, padded >> 8, padded - 1, text);
}

/* In the order of the array's own axes, which need not be rows, columns and channels. */
static void write_samples(FILE *file, const pca_info *info, const pca_image *image) {
    size_t size = (size_t)info->sample_size, channels = (size_t)image->channels;
    size_t total = (size_t)image->height * (size_t)image->width * channels;
    if (info->row_axis == 0 && info->column_axis == 1) {
        fwrite(image->samples, size, total, file);
        return;
    }
    for (size_t index = 0; index < total; index++) {
        size_t at = 0, rest = index, channel_stride = 1;
        for (int axis = info->axis_count - 1; axis >= 0; axis--) {
            size_t length = (size_t)info->shape[axis], place = rest % length;
            rest /= length;
            if (axis == info->row_axis) {
                at += place * (size_t)image->width * channels;
            } else if (axis == info->column_axis) {
                at += place * channels;
            } else {
                at += place * channel_stride;
                channel_stride *= length;
            }
        }
        fwrite((const char *)image->samples + at * size, size, 1, file);
    }
}

static void write_npy(const char *name, pca_info info, const pca_image *image) {
    if (info.row_axis >= 0) info.shape[info.row_axis] = image->height;
    if (info.column_axis >= 0) info.shape[info.column_axis] = image->width;
    FILE *file = fopen(name, "wb");
    if (!file) stop(name, strerror(errno));
    write_header(file, &info);
    write_samples(file, &info, image);
    if (ferror(file) || fclose(file)) stop(name, strerror(errno));
}

typedef struct {
    const char *input, *output, *dictionary;
    int has_region, wants_preview;
    pca_box region;
    unsigned long long max_pixels;
} Arguments;

static int parse(int count, char **words, Arguments *a) {
    int next = 1, box[4];
    char more;
    for (; next < count - 2; next++) {
        const char *flag = words[next];
        if (!strcmp(flag, "--preview")) {
            a->wants_preview = 1;
        } else if (!strcmp(flag, "--dictionary")) {
            a->dictionary = words[++next];
        } else if (!strcmp(flag, "--max-pixels")) {
            if (sscanf(words[++next], "%18llu%c", &a->max_pixels, &more) != 1) return 0;
        } else if (!strcmp(flag, "--region")) {
            if (sscanf(words[++next], "%9d,%9d,%9d,%9d%c", box, box + 1, box + 2, box + 3, &more) !=
                4)
                return 0;
            a->region = (pca_box){box[0], box[1], box[2], box[3]};
            a->has_region = 1;
        } else {
            return 0;
        }
    }
    if (next != count - 2 || (a->has_region && a->wants_preview)) return 0;
    a->input = words[next];
    a->output = words[next + 1];
    return strcmp(a->input, a->output) != 0;
}

int main(int count, char **words) {
    Arguments a = {.dictionary = PCA_DICTIONARY};
    if (!parse(count, words, &a)) {
        fputs(usage, stderr);
        return 2;
    }
    size_t size;
    void *file = read_file(a.input, &size);
    pca_info info;
    pca_error error;
    if (pca_describe(file, size, &info, &error)) stop(a.input, error.message);

    pca_dictionary *dictionary = NULL;
    if (info.needs_dictionary || a.wants_preview) {
        size_t npz_size;
        void *npz = read_file(a.dictionary, &npz_size);
        if (pca_load_dictionary(npz, npz_size, &dictionary, &error))
            stop(a.dictionary, error.message);
        free(npz);
    }
    pca_options options = {.dictionary = dictionary, .max_pixels = a.max_pixels};
    if (a.max_pixels > 178956970) options.max_samples = 6 * a.max_pixels;
    pca_image image;
    pca_status status =
        a.wants_preview
            ? pca_decode_preview(file, size, &options, &image, &error)
            : pca_decode(file, size, &options, a.has_region ? &a.region : NULL, &image, &error);
    if (status) stop(a.input, error.message);
    write_npy(a.output, info, &image);
    pca_free_image(&image);
    free(dictionary);
    free(file);
    return 0;
}
