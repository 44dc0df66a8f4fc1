import io
import sys
import warnings
from pathlib import Path

import imagecodecs
import numpy as np
import png
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps, PngImagePlugin

import imgpca
from tests.samples import CROP, GREY, PHOTO, PROFILE, encoded, largest_error, psnr, with_alpha

DEEP = PHOTO * np.uint16(256) + PHOTO[::-1]


@pytest.mark.parametrize("form", ["PNG", "TIFF", "BMP", "PPM", "JPEG2000", "WEBP", "QOI"])
def test_goes_by_content(form):
    Image.fromarray(PHOTO).save("photo.JPG", form, lossless=True)
    assert largest_error(imgpca.read("photo.JPG"), PHOTO) == 0


@pytest.mark.parametrize(("name", "options"), [("a.jpg", {"progressive": True}), ("a.avif", {})])
def test_lossy_formats(name, options):
    Image.fromarray(PHOTO).save(name, quality=95, **options)
    assert psnr(imgpca.read(name), PHOTO) > 35


@pytest.mark.parametrize(
    "data",
    [
        imagecodecs.png_encode(DEEP),
        imagecodecs.jpeg2k_encode(DEEP, reversible=True),
        b"P6\n# note\n128 96\n65535\n" + DEEP.astype(">u2").tobytes(),
        b"P3 128 96 65535\n" + " ".join(map(str, DEEP.ravel())).encode(),
    ],
    ids=["png", "jp2", "ppm", "plain ppm"],
)
def test_16_bit_colour_keeps_its_depth(data):
    Path("deep").write_bytes(data)
    assert largest_error(imgpca.read("deep"), DEEP) == 0
    assert largest_error(imgpca.read(Image.open("deep")), DEEP) == 0


def test_10_bit_avif_keeps_its_depth():
    Path("a.avif").write_bytes(imagecodecs.avif_encode(DEEP >> 6, level=100, bitspersample=10))
    assert largest_error(imgpca.read("a.avif") >> 6, DEEP >> 6) == 0


def test_a_transparent_palette_colour_becomes_alpha():
    palette = Image.fromarray(PHOTO).quantize(16)
    for name in ("a.png", "a.gif"):
        palette.save(name, transparency=3)
        found = imgpca.read(name)
        assert_array_equal(found[:, :, 3] == 0, np.asarray(palette) == 3)
        assert_array_equal(found[:, :, :3], np.asarray(palette.convert("RGB")))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_is_upright_once(suffix, orientation):
    exif = Image.Exif()
    exif[274], exif[271] = orientation, "Maker"
    Image.fromarray(PHOTO[:24, :40]).save(f"a{suffix}", exif=exif)
    upright = np.asarray(
        ImageOps.exif_transpose(Image.open(io.BytesIO(Path(f"a{suffix}").read_bytes())))
    )
    assert upright.shape[0] == (40 if orientation > 4 else 24)
    Path("a.pca").write_bytes(imgpca.encode(f"a{suffix}", variance=1))
    with Image.open(imgpca.decompress("a.pca", "back.png")) as restored:
        assert restored.getexif()[271] == "Maker"
        assert_array_equal(np.asarray(ImageOps.exif_transpose(restored)), upright)


def test_exif_as_hex_text_with_junk_after_it():
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[274] = 6
    text.add_text(
        "Raw profile type exif", f"\nexif\n {len(exif.tobytes())}\n{exif.tobytes().hex()}\n$!"
    )
    Image.fromarray(PHOTO).save("a.png", pnginfo=text)
    assert_array_equal(imgpca.read("a.png"), np.rot90(PHOTO, -1))


def test_junk_exif_is_a_warning():
    Image.fromarray(PHOTO).save("a.png", exif=b"Exif\0\0junk junk junk")
    with pytest.warns(imgpca.ImgpcaWarning, match="EXIF is damaged"):
        assert_array_equal(imgpca.read("a.png"), PHOTO)


def test_strip_drops_exif_and_keeps_the_profile():
    exif = Image.Exif()
    exif[271] = "Maker"
    Image.fromarray(PHOTO).save("a.jpg", exif=exif, icc_profile=PROFILE)
    facts = imgpca.info(imgpca.encode("a.jpg", k=2, strip=True))
    assert (facts.has_exif, facts.has_profile) == (False, True)


@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_cmyk_is_not_taken_for_rgba(name):
    Image.fromarray(PHOTO).convert("CMYK").save(name)
    with pytest.warns(imgpca.ImgpcaWarning, match="CMYK"):
        assert psnr(imgpca.read(name), PHOTO) > 30


@pytest.mark.parametrize("name", ["a.gif", "a.webp", "a.png"])
def test_an_animation_says_what_is_lost(name):
    Image.fromarray(GREY).save(name, save_all=True, append_images=[Image.fromarray(255 - GREY)])
    with pytest.warns(imgpca.ImgpcaWarning, match="first of its 2 frames"):
        assert psnr(imgpca.read(name, gray=True), GREY) > 30


def test_a_phones_mpo_is_one_photo():
    Image.fromarray(PHOTO).save(
        "a.jpg", "MPO", save_all=True, append_images=[Image.fromarray(GREY)]
    )
    with warnings.catch_warnings(action="error"):
        assert psnr(imgpca.read("a.jpg"), PHOTO) > 30


def test_the_file_says_what_is_alpha():
    with open("a.png", "wb") as file:
        png.Writer(128, 96, greyscale=False, alpha=True, bitdepth=16).write(
            file, with_alpha(DEEP).reshape(96, -1).tolist()
        )
    assert imgpca.info(imgpca.encode("a.png", k=1)).has_alpha
    assert imgpca.info(imgpca.encode(with_alpha(DEEP), k=1)).bands == 4


def test_heic_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    Path("a.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(40))
    with pytest.raises(imgpca.UnsupportedFileError, match=r"imgpca\[heic\]"):
        imgpca.read("a.heic")


@pytest.mark.parametrize(
    "suffix", [".jpg", ".png", ".tif", ".webp", ".avif", ".jp2", ".bmp", ".gif", ".ppm"]
)
def test_a_truncated_file_is_never_misread(suffix):
    path = Path(f"a{suffix}")
    Image.fromarray(PHOTO).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(imgpca.DamagedFileError, match=path.name):
        imgpca.read(path)


def test_npy_is_never_unpickled():
    np.save("a.npy", np.array([[print]]))
    with pytest.raises(imgpca.UnreadableFileError, match="object"):
        imgpca.read("a.npy")


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
@pytest.mark.parametrize("form", ["GIF", "PNG", "WEBP", "AVIF"])
def test_an_animation_is_refused(cli, form):
    first, second = map(Image.fromarray, (CROP, CROP[::-1]))
    first.save("moving", form, save_all=True, append_images=[second])
    assert "2 frames" in cli("compress", "moving", "-q", 50, status=1).stderr
    assert not Path("moving.pca").exists()
    (image := Image.open("moving")).seek(1)
    assert imgpca.decode(imgpca.encode(image, lossless=True)).shape[:2] == CROP.shape[:2]


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
def test_jpeg_2000_colour_spaces_are_converted_or_refused():
    ink = Image.fromarray(CROP).convert("CMYK")
    ink.save(buffer := io.BytesIO(), "JPEG2000")
    data = bytearray(buffer.getvalue())
    data[(colr := data.index(b"colr")) + 6] = 1
    with pytest.warns(imgpca.ImgpcaWarning, match="CMYK"):
        assert_array_equal(imgpca.read(bytes(data)), CROP)
    data[colr + 10] = 21
    with pytest.raises(imgpca.UnsupportedFileError, match="colour space"):
        imgpca.read(bytes(data))


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
def test_a_valid_file_that_cannot_be_read_is_not_called_damaged():
    data = encoded(CROP, "AVIF")
    matrix = data.index(b"colrnclx") + 12
    with pytest.raises(imgpca.UnsupportedFileError, match="not supported"):
        imgpca.read(data[:matrix] + (14).to_bytes(2) + data[matrix + 2 :])
