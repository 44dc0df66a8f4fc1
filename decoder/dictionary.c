/* Reads dictionary 1 from its .npz file [3.1]. */
#include <stdlib.h>

#include "blocks.h"

enum { NPZ_SIZE = 3565778, ZIP_HEADER = 30, NPY_HEADER = 128 };
#define NPZ_CRC 0x25038360u

/* The file is the released one, so its arrays are stored plainly and in a known order. */
static const uint8_t *read_array(const uint8_t *entry, int stored_size, void *array, size_t count,
                                 int size) {
    size_t name = (size_t)from_planes(entry + 26, 1, 2, 0),
           extra = (size_t)from_planes(entry + 28, 1, 2, 0);
    const uint8_t *data = entry + ZIP_HEADER + name + extra + NPY_HEADER;
    int64_t sign = power(8 * stored_size - 1);
    for (size_t i = 0; array && i < count; i++) {
        int64_t value =
            ((int64_t)from_planes(data + i * (size_t)stored_size, 1, stored_size, 0) ^ sign) - sign;
        if (size == 2) ((int16_t *)array)[i] = (int16_t)value;
        else ((int32_t *)array)[i] = (int32_t)value;
    }
    return data + count * (size_t)stored_size;
}

pca_status pca_load_dictionary(const void *npz, size_t size, pca_dictionary **dictionary,
                               pca_error *error) {
    Decoder d = {.error = error};
    pca_dictionary *t = *dictionary = NULL;
    if (size != NPZ_SIZE || pca_crc32(npz, size) != NPZ_CRC) {
        pca_fail(&d, PCA_NO_DICTIONARY, "that is not the released dictionary1.npz");
    } else if (!(t = *dictionary = malloc(sizeof *t))) {
        pca_fail(&d, PCA_NO_MEMORY, "there is not enough memory for the dictionary");
    } else {
        const uint8_t *next = read_array(npz, 2, t->layer, sizeof t->layer / 4, 4);
        next = read_array(next, 4, t->weights, sizeof t->weights / 4, 4);
        next = read_array(next, 4, NULL, 2 * SIGMOID_REACH + 1, 4); /* That table is computed. */
        next = read_array(next, 4, t->details, sizeof t->details / 4, 4);
        next = read_array(next, 4, t->limits, sizeof t->limits / 4, 4);
        next = read_array(next, 4, t->gains, sizeof t->gains / 4, 4);
        next = read_array(next, 2, t->rows16, sizeof t->rows16 / 2, 2);
        next = read_array(next, 2, t->falloff16, sizeof t->falloff16 / 2, 2);
        next = read_array(next, 2, t->rows8, sizeof t->rows8 / 2, 2);
        next = read_array(next, 2, t->falloff8, sizeof t->falloff8 / 2, 2);
        next = read_array(next, 2, t->rows4, sizeof t->rows4 / 2, 2);
        read_array(next, 2, t->falloff4, sizeof t->falloff4 / 2, 2);
    }
    return d.status;
}
