/* Errors, memory, boxes, and the fields inside a section [1]. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "internal.h"

void pca_fail(Decoder *d, pca_status status, const char *format, ...) {
    if (failed(d)) return;
    d->status = status;
    if (!d->error) return;
    char *message = d->error->message;
    strcpy(message, status == PCA_DAMAGED ? "damaged .pca file: " : "");
    va_list arguments;
    va_start(arguments, format);
    size_t used = strlen(message);
    vsnprintf(message + used, sizeof d->error->message - used, format, arguments);
    va_end(arguments);
}

/* Allocations are linked together, so that a stage that fails can simply return. */
union Allocation {
    struct {
        union Allocation *previous, *next;
    } links;
    long double alignment[2];
};

void *pca_allocate(Decoder *d, int64_t count, size_t size) {
    if (failed(d)) return NULL;
    union Allocation *block = NULL;
    if ((uint64_t)count <= (SIZE_MAX / 2 - sizeof *block) / size) {
        block = calloc(1, sizeof *block + (size_t)count * size);
    }
    if (!block) {
        pca_fail(d, PCA_NO_MEMORY, "there is not enough memory for this image");
        return NULL;
    }
    block->links.next = d->allocations;
    if (d->allocations) d->allocations->links.previous = block;
    d->allocations = block;
    return block + 1;
}

void pca_release(Decoder *d, void *memory) {
    if (!memory) return;
    union Allocation *block = (union Allocation *)memory - 1;
    union Allocation *previous = block->links.previous, *next = block->links.next;
    *(previous ? &previous->links.next : &d->allocations) = next;
    if (next) next->links.previous = previous;
    free(block);
}

pca_status pca_finish(Decoder *d) {
    while (d->allocations) pca_release(d, d->allocations + 1);
    return d->status;
}

Box pca_overlap(Box a, Box b) {
    return (Box){(int)most(a.left, b.left), (int)most(a.top, b.top), (int)least(a.right, b.right),
                 (int)least(a.bottom, b.bottom)};
}

/* `box` with a margin, widened to whole squares of side `unit`, but within the image. */
Box pca_around(Tiling tiling, Box box, int margin, int unit) {
    return (Box){(int)(most(box.left - margin, 0) / unit * unit),
                 (int)(most(box.top - margin, 0) / unit * unit),
                 (int)least(divide_up(box.right + margin, unit) * unit, tiling.width),
                 (int)least(divide_up(box.bottom + margin, unit) * unit, tiling.height)};
}

/* The columns and rows of the tiles that hold any of `box`. */
Box pca_tiles_touching(Tiling tiling, Box box) {
    return (Box){box.left / tiling.tile_width, box.top / tiling.tile_height,
                 (int)divide_up(box.right, tiling.tile_width),
                 (int)divide_up(box.bottom, tiling.tile_height)};
}

Box pca_tile_box(Tiling tiling, int row, int column) {
    int left = column * tiling.tile_width, top = row * tiling.tile_height;
    return (Box){left, top, (int)least(left + tiling.tile_width, tiling.width),
                 (int)least(top + tiling.tile_height, tiling.height)};
}

Reader pca_reader(Decoder *d, Bytes bytes) { return (Reader){d, bytes.data, bytes.size}; }

Reader pca_section(Decoder *d, int tag) {
    if (!has(d, tag)) pca_fail(d, PCA_DAMAGED, "section '%c' is missing", tag);
    return pca_reader(d, d->sections[tag]);
}

Bytes pca_take(Reader *r, int64_t count) {
    if ((uint64_t)count > r->left) pca_fail(r->decoder, PCA_DAMAGED, "a section ends too soon");
    if (failed(r->decoder)) return (Bytes){NULL, 0};
    Bytes taken = {r->next, (size_t)count};
    r->next += count;
    r->left -= taken.size;
    return taken;
}

Bytes pca_chunk(Reader *r) { return pca_take(r, pca_number(r, "a length", 0, ANY_NUMBER)); }

/* After an error it is `low`. */
int64_t pca_number(Reader *r, const char *name, int64_t low, int64_t high) {
    int64_t value = 0;
    for (int place = 0; place < 9; place++) {
        int64_t byte = (int64_t)pca_little_endian(r, 1);
        value |= (byte & 0x7F) << 7 * place;
        if (byte >= 0x80) continue;
        if (value < low || value > high) {
            pca_fail(r->decoder, PCA_DAMAGED, "%s is %" PRId64 ", outside %" PRId64 " to %" PRId64,
                     name, value, low, high);
        }
        return failed(r->decoder) ? low : value;
    }
    pca_fail(r->decoder, PCA_DAMAGED, "%s is too long a number", name);
    return low;
}

int64_t pca_signed(Reader *r, const char *name, int64_t largest) {
    int64_t value = unfolded((uint64_t)pca_number(r, name, 0, ANY_NUMBER));
    if (magnitude(value) > largest) pca_fail(r->decoder, PCA_DAMAGED, "%s is too large", name);
    return failed(r->decoder) ? 0 : value;
}

uint64_t pca_little_endian(Reader *r, int size) {
    Bytes bytes = pca_take(r, size);
    return bytes.data ? from_planes(bytes.data, 1, size, 0) : 0;
}

double pca_float(Reader *r, int size) {
    uint64_t wide = pca_little_endian(r, size);
    uint32_t narrow = (uint32_t)wide;
    float single;
    double value;
    memcpy(&single, &narrow, sizeof single);
    memcpy(&value, &wide, sizeof value);
    return size == 4 ? single : value;
}

Bytes *pca_stream_table(Reader *r, int64_t count) {
    Reader lengths = *r;
    for (int64_t i = 0; i < count && !failed(r->decoder); i++) {
        pca_number(r, "a stream's length", 0, ANY_NUMBER);
    }
    Bytes *streams = pca_allocate(r->decoder, count, sizeof *streams);
    for (int64_t i = 0; i < count && !failed(r->decoder); i++) {
        streams[i] = pca_take(r, pca_number(&lengths, "a stream's length", 0, ANY_NUMBER));
    }
    return streams;
}

void pca_free_image(pca_image *image) {
    free(image->samples);
    free(image->missing);
    *image = (pca_image){0};
}
