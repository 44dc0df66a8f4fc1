/* The planes that tiles are decoded into, and that the filters read. */
#include "blocks.h"

static Box cells_of(Box box) {
    return (Box){box.left / CELL, box.top / CELL, (int)divide_up(box.right, CELL),
                 (int)divide_up(box.bottom, CELL)};
}

Planes pca_new_planes(Decoder *d, Box box, int count) {
    Planes planes = {box, cells_of(box), NULL, NULL};
    planes.samples = pca_allocate(d, count * area_of(box), sizeof *planes.samples);
    planes.cells = pca_allocate(d, count * area_of(planes.cell_box), sizeof *planes.cells);
    return planes;
}

void pca_release_planes(Decoder *d, Planes *planes) {
    pca_release(d, planes->samples);
    pca_release(d, planes->cells);
    *planes = (Planes){0};
}

static void copy_overlap(void *target, Box to, const void *source, Box from, int count,
                         size_t size) {
    Box shared = pca_overlap(to, from);
    for (size_t plane = 0; plane < (size_t)count; plane++) {
        for (int y = shared.top; y < shared.bottom; y++) {
            size_t in = plane * (size_t)area_of(from) + place_in(from, y, shared.left);
            size_t out = plane * (size_t)area_of(to) + place_in(to, y, shared.left);
            memcpy((char *)target + out * size, (const char *)source + in * size,
                   (size_t)width_of(shared) * size);
        }
    }
}

void pca_copy_planes(Planes *to, const Planes *from, int count) {
    copy_overlap(to->samples, to->box, from->samples, from->box, count, sizeof(int32_t));
    copy_overlap(to->cells, to->cell_box, from->cells, from->cell_box, count, sizeof(Cell));
}
