/* Decodes one file after another for the tests, which spares them a process for each.
 *
 * In: a size, a limit on pixels and a box, as six int32; then the file. A box of zeros is the whole
 * image, and one of -1 its preview. Out: a status, a size and microseconds; then the samples, or
 * else the message. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "pca.h"

static void *take(size_t size) {
    void *data = malloc(size); /* Of just that size, so that a sanitizer sees any read past it. */
    if (fread(data, 1, size, stdin) != size) exit(2);
    return data;
}

int main(void) {
    int32_t asked[6];
    pca_options options = {0};
    pca_dictionary *dictionary = NULL;
    while (fread(asked, sizeof asked, 1, stdin)) {
        size_t size = (size_t)asked[0];
        void *file = take(size);
        pca_error error;
        if (!dictionary) { /* It comes first. */
            if (pca_load_dictionary(file, size, &dictionary, &error)) return 2;
            options.dictionary = dictionary;
            free(file);
            continue;
        }
        options.max_pixels = (uint64_t)asked[1];
        pca_box box = {asked[2], asked[3], asked[4], asked[5]};
        pca_image image;
        pca_info info;
        pca_describe(file, size, &info, NULL);
        clock_t start = clock();
        pca_status status = box.right < 0 ? pca_decode_preview(file, size, &options, &image, &error)
                                          : pca_decode(file, size, &options,
                                                       box.right ? &box : NULL, &image, &error);
        int32_t answer[] = {status, image.width * image.height * image.channels * info.sample_size,
                            (int32_t)((double)(clock() - start) * 1e6 / CLOCKS_PER_SEC)};
        if (status) answer[1] = (int32_t)strlen(error.message);
        fwrite(answer, sizeof answer, 1, stdout);
        fwrite(status ? error.message : image.samples, 1, (size_t)answer[1], stdout);
        fflush(stdout);
        pca_free_image(&image);
        free(file);
    }
    free(dictionary);
    return 0;
}
