from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import imgpca
from tests.samples import GREY, PHOTO, cube, largest_error, psnr, with_alpha

DEEP = PHOTO * np.uint16(200)
PAGES = np.moveaxis(cube(20, 22, 12), 2, 0)


@pytest.mark.parametrize(
    ("stored", "options", "seen"),
    [
        (DEEP, {"compression": "lzw"}, DEEP),
        (DEEP, {"tile": (32, 32), "byteorder": ">"}, DEEP),
        (DEEP, {"bigtiff": True, "compression": "zlib", "predictor": True}, DEEP),
        (np.moveaxis(DEEP, 2, 0), {"planarconfig": "separate", "photometric": "rgb"}, DEEP),
        (255 - GREY, {"photometric": "miniswhite"}, GREY),
        (GREY > 99, {"photometric": "miniswhite"}, (GREY <= 99) * np.uint8(255)),
        (
            GREY,
            {"colormap": np.arange(256, dtype="u2") * np.array([[257], [0], [0]], "u2")},
            np.dstack([GREY, 0 * GREY, 0 * GREY]),
        ),
        (GREY / np.float32(3), {}, GREY / np.float32(3)),
        (with_alpha(DEEP), {"extrasamples": ["unassalpha"]}, with_alpha(DEEP)),
        (PAGES, {}, np.moveaxis(PAGES, 0, 2)),
    ],
)
def test_gives_the_picture(stored, options, seen):
    tifffile.imwrite("a.tif", stored, **options)
    assert largest_error(imgpca.read("a.tif"), seen) == 0


def test_jpeg_in_tiff_is_rgb():
    tifffile.imwrite("a.tif", PHOTO, compression="jpeg")
    assert psnr(imgpca.read("a.tif"), PHOTO) > 33


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (PAGES, {"description": "Scene 4, calibrated", "metadata": None}),
        (PAGES[:3], {"photometric": "minisblack"}),
        (PAGES[:4].astype("u1"), {"photometric": "minisblack", "metadata": None}),
        (PAGES, {"photometric": "minisblack", "planarconfig": "separate"}),
        (np.moveaxis(PAGES, 0, 2), {"photometric": "minisblack", "planarconfig": "contig"}),
        (
            PAGES.reshape(2, 3, 2, 20, 22),
            {"imagej": True, "metadata": {"axes": "TZCYX", "spacing": 0.5}},
        ),
        (PAGES.reshape(6, 2, 20, 22).astype("f4"), {"ome": True, "metadata": {"axes": "TCYX"}}),
        (PAGES.reshape(2, 6, 20, 22).astype("i2"), {"metadata": {"axes": "ZCYX"}}),
        (np.stack([PHOTO[:20, :20], PHOTO[-20:, :20]]), {"photometric": "rgb"}),
        (PAGES[:1], {}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*larger than its input")
def test_a_stack_comes_back_as_it_was(stored, options):
    tifffile.imwrite("a.tif", stored, resolution=(2.5, 4), **options)
    imgpca.decompress(imgpca.compress("a.tif", max_error=0).output, "b.tif")
    with tifffile.TiffFile("a.tif") as before, tifffile.TiffFile("b.tif") as after:
        assert largest_error(after.asarray(), before.asarray()) == 0
        assert after.series[0].axes == before.series[0].axes
        for name in ("description", "resolution", "resolutionunit", "photometric"):
            assert getattr(after.pages[0], name) == getattr(before.pages[0], name)


def test_pages_that_pillow_or_a_loop_wrote_are_all_read():
    first, *rest = map(Image.fromarray, PAGES)
    first.save("a.tif", save_all=True, append_images=rest)
    for page in PAGES:
        tifffile.imwrite("b.tif", page, append=True)
    for name in ("a.tif", "b.tif"):
        imgpca.decompress(imgpca.compress(name, max_error=0).output, "back.tif")
        assert_array_equal(imgpca.read(name), np.moveaxis(PAGES, 0, 2))
        assert_array_equal(tifffile.imread("back.tif"), PAGES)


def test_pages_of_different_sizes_are_named():
    Image.fromarray(GREY).save("a.tif", save_all=True, append_images=[Image.fromarray(GREY[:9])])
    with pytest.raises(imgpca.UnsupportedFileError, match=r"different sizes \(128×96, 128×9\)"):
        imgpca.read("a.tif")


@pytest.mark.parametrize(
    "options", [{}, {"imagej": True}, {"ome": True}, {"metadata": None, "compression": "lzw"}]
)
def test_a_stack_cut_short_is_never_misread(options):
    tifffile.imwrite("a.tif", PAGES, **options)
    data = Path("a.tif").read_bytes()
    Path("a.tif").write_bytes(data[: len(data) // 2])
    with pytest.raises(imgpca.DamagedFileError):
        imgpca.read("a.tif")
