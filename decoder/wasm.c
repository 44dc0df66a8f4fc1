/* The library as a WebAssembly module, for imgpca.js. Each worker has an instance of its own, so
 * here the results may be static. */
#include <stdlib.h>

#include "pca.h"

#define EXPORT(name) __attribute__((export_name(#name))) name

__attribute__((import_name("finished"))) void finished(const pca_box *box);

static pca_dictionary *dictionary;
static pca_error error;
static pca_info info;
static pca_image image;
static struct {
    uint8_t *content;
    size_t size;
} section;

void *EXPORT(allocate)(size_t size) { return malloc(size); }
void EXPORT(release)(void *memory) { free(memory); }
const char *EXPORT(message)(void) { return error.message; }
const void *EXPORT(info_place)(void) { return &info; }
const void *EXPORT(image_place)(void) { return &image; }
const void *EXPORT(section_place)(void) { return &section; }

int EXPORT(load_dictionary)(const void *npz, size_t size) {
    return pca_load_dictionary(npz, size, &dictionary, &error);
}

int EXPORT(describe)(const void *file, size_t size) {
    return pca_describe(file, size, &info, &error);
}

int EXPORT(read_section)(const void *file, size_t size, int tag) {
    free(section.content);
    return pca_read_section(file, size, tag, &section.content, &section.size, &error);
}

static void on_progress(void *context, const pca_image *so_far, const pca_box *box) {
    (void)context;
    (void)so_far; /* It is `image`. */
    finished(box);
}

int EXPORT(decode)(const void *file, size_t size, int is_preview, uint32_t max_pixels) {
    pca_options options = {.dictionary = dictionary, .max_pixels = max_pixels};
    options.on_progress = on_progress;
    pca_free_image(&image);
    return is_preview ? pca_decode_preview(file, size, &options, &image, &error)
                      : pca_decode(file, size, &options, NULL, &image, &error);
}
