from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageFile

import imgpca
from tests.samples import GREY, PHOTO, PROFILE, cube, with_alpha

imgpca.register_pillow()


@pytest.mark.parametrize(
    "array",
    [PHOTO, GREY, with_alpha(PHOTO), with_alpha(GREY), GREY * np.uint16(257), GREY / np.float32(8)],
)
def test_saves_and_opens_each_mode(array):
    image = Image.fromarray(array)
    image.save("a.pca", max_error=0)
    with Image.open("a.pca") as opened:
        assert (opened.format, opened.mode) == ("PCA", image.mode)
        assert_array_equal(np.asarray(opened), array)


def test_carries_quality_profile_and_exif():
    exif = Image.Exif()
    exif[271] = "Maker"
    Image.fromarray(PHOTO).save("a.pca", quality=80, icc_profile=PROFILE, exif=exif)
    with Image.open("a.pca") as opened:
        assert (opened.info["icc_profile"], opened.getexif()[271]) == (PROFILE, "Maker")
        assert_array_equal(np.asarray(opened), imgpca.decode(imgpca.encode(PHOTO, quality=80)))


def test_errors_are_oserrors_with_their_cause():
    Path("cut.pca").write_bytes(imgpca.encode(PHOTO, k=3)[:-9])
    with pytest.raises(OSError, match="checksum"):
        Image.open("cut.pca")
    imgpca.compress(cube(), "cube.pca")
    with pytest.raises(OSError, match="40 bands"):
        Image.open("cube.pca")


def test_lossless_and_save_all_mean_what_they_do_for_webp():
    imgpca.register_pillow()
    image = Image.fromarray(PHOTO)
    image.save("a.pca", lossless=True, quality=100, save_all=True)
    assert np.array_equal(imgpca.read("a.pca"), PHOTO)
    with pytest.raises(ValueError, match="not 2 frames"):
        image.save("b.pca", save_all=True, append_images=[image])


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_exif_is_written_as_the_caller_passes_it(suffix):
    imgpca.register_pillow()
    tags = Image.Exif()
    tags.update({315: "Artist", 34853: {1: "N", 2: (51.0, 30.0, 0.0)}})
    xmp = b'<rdf:Description exif:GPSLatitude="51,30N" dc:format="x"/>'
    Image.fromarray(PHOTO).save(f"a.{suffix}", exif=tags.tobytes(), xmp=xmp)
    image = Image.open(f"a.{suffix}")
    del image.getexif()[34853]
    image.save("a.pca", k=2, exif=image.getexif())
    found = Image.open("a.pca")
    assert dict(found.getexif()) == {315: "Artist"}
    assert "xmp" not in found.info


def test_a_parser_takes_the_file_in_pieces():
    imgpca.register_pillow()
    data = imgpca.encode(PHOTO, k=9)
    for size in (100, len(data)):
        parser = ImageFile.Parser()
        for start in range(0, len(data), size):
            parser.feed(data[start : start + size])
        assert_array_equal(parser.close(), imgpca.decode(data))
