/* A decoder for .pca images, in C99. It needs only the C library, and has no global state, so
 * any number of threads may use it at once. docs/format.md describes the format. */
#ifndef PCA_H
#define PCA_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    PCA_OK,
    PCA_NOT_PCA,       /* It is some other kind of file. */
    PCA_DAMAGED,       /* It is cut short, altered, or contradicts itself. */
    PCA_TOO_NEW,       /* It is sound, but needs a newer decoder. */
    PCA_TOO_LARGE,     /* It is past the caller's limits. */
    PCA_NO_DICTIONARY, /* It needs a dictionary, and none or the wrong one was given. */
    PCA_NO_MEMORY,
    PCA_BAD_REQUEST /* The region is not in the image, or the section is not in the file. */
} pca_status;

typedef struct {
    char message[200];
} pca_error;

typedef enum { PCA_TOP_K, PCA_BLOCKS, PCA_PATTERNS, PCA_PREDICTION, PCA_ROWS } pca_method;

/* A bool is a byte that is 0 or 1, and a float16 is its 16 bits. */
typedef enum {
    PCA_UINT8,
    PCA_UINT16,
    PCA_INT16,
    PCA_FLOAT32,
    PCA_FLOAT64,
    PCA_FLOAT16,
    PCA_BOOL,
    PCA_INT8,
    PCA_INT32,
    PCA_UINT32,
    PCA_INT64,
    PCA_UINT64
} pca_type;

#define PCA_MOST_AXES 64

typedef struct {
    int32_t version;
    int32_t method;      /* A pca_method. */
    int32_t type;        /* A pca_type. */
    int32_t sample_size; /* In bytes. */
    int32_t width, height;
    int32_t channels; /* Without alpha. */
    int32_t has_alpha, is_rgb, has_preview, needs_dictionary;
    int32_t has_photos; /* It is a page, and the photos on it have methods of their own. */
    /* The array that was encoded. All its axes but the rows and the columns make up the channels,
     * in row-major order. An array that has no rows, or no columns either, gives -1 for those. */
    int32_t row_axis, column_axis;
    int32_t axis_count;
    int32_t shape[PCA_MOST_AXES];
} pca_info;

typedef struct {
    int32_t left, top, right, bottom;
} pca_box;

typedef struct {
    int32_t width, height;
    int32_t channels; /* With alpha, which is the last. */
    void *samples;    /* Row by row, with a pixel's channels together, in the machine's order. */
    uint8_t *missing; /* NULL, or for each sample 1 if it stands for a missing value. */
} pca_image;

typedef struct pca_dictionary pca_dictionary;

/* All zeros gives the default limits, and no dictionary. */
typedef struct {
    const pca_dictionary *dictionary;
    uint64_t max_pixels;  /* By default, 178,956,970. */
    uint64_t max_samples; /* By default, a billion. */
    /* If set, it is called as each box of the image is finished. */
    void (*on_progress)(void *context, const pca_image *image, const pca_box *finished);
    void *context;
} pca_options;

/* Each call returns PCA_OK, or else says why in `error`, which may be NULL. */

/* Verifies the checksum and reads the header. */
pca_status pca_describe(const void *file, size_t size, pca_info *info, pca_error *error);

/* Decodes `region`, or the whole image if that is NULL. Pass the result to pca_free_image. */
pca_status pca_decode(const void *file, size_t size, const pca_options *options,
                      const pca_box *region, pca_image *image, pca_error *error);

/* Decodes the small copy that a large picture may carry. It may need the dictionary. */
pca_status pca_decode_preview(const void *file, size_t size, const pca_options *options,
                              pca_image *image, pca_error *error);

void pca_free_image(pca_image *image);

/* Copies the section with this tag, inflated if it is deflated metadata: 'p' is the ICC profile,
 * 'e' the EXIF and 'm' the XMP. Pass `*content` to free. */
pca_status pca_read_section(const void *file, size_t size, int tag, uint8_t **content,
                            size_t *content_size, pca_error *error);

/* Reads the bytes of dictionary1.npz. Pass the result to free. */
pca_status pca_load_dictionary(const void *npz, size_t size, pca_dictionary **dictionary,
                               pca_error *error);

#ifdef __cplusplus
}
#endif
#endif
