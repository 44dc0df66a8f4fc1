"""Files that other programs wrote, checked against readers other than the loader's own."""

import io
from pathlib import Path

import imagecodecs
import numpy as np
import pi_heif
import png
import pytest
from PIL import Image, ImageCms, ImageOps

import imgpca
from tests.samples import largest_error, psnr, through

pytestmark = pytest.mark.filterwarnings("ignore::imgpca.ImgpcaWarning")


def by_pypng(path):
    reader = png.Reader(bytes=path.read_bytes())
    reader.preamble()
    reader.sbit = None  # Or it would drop the bits that the file calls insignificant.
    width, height, rows, facts = reader.asDirect()
    pixels = np.array(list(rows), np.uint16).reshape(height, width, -1)
    pixels = pixels[:, :, 0] if facts["planes"] == 1 else pixels
    depth = facts["bitdepth"]
    return pixels if depth == 16 else (pixels * (255 // (2**depth - 1))).astype(np.uint8)


def by_another_reader(path):
    data = path.read_bytes()
    if path.suffix == ".png":
        return by_pypng(path)
    if path.suffix in (".heic", ".heif"):
        return np.asarray(pi_heif.open_heif(data).to_pillow())
    if path.name == "flower_small.rgb.depth16.ppm":
        return np.frombuffer(data[-532 * 510 * 6 :], ">u2").reshape(532, 510, 3).astype("u2")
    if "10bpc" in path.name:
        return np.rint(imagecodecs.avif_decode(data) / 1023 * 65535).astype(np.uint16)
    if path.name.startswith("tiff_16bit_RGB"):
        return imagecodecs.tiff_decode(data)
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        srgb = ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
    if image.mode in ("P", "CMYK"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return np.asarray(image)


def files_in(folder):
    # Its pages differ in size, which has a test of its own.
    found = sorted(path for path in folder.iterdir() if path.name != "multipage.tiff")
    assert found
    return found


FOLDERS = ["exif-orientation", "heif", "libavif", "libjxl", "pillow", "pngsuite"]


@pytest.mark.parametrize("folder", FOLDERS)
def test_each_is_read_to_the_right_pixels(public_data, folder):
    for path in files_in(public_data / "formats" / folder):
        ours, theirs = imgpca.read(path), by_another_reader(path)
        if path.name == "tiff_16bit_RGBa.tiff":  # Stored with its colour multiplied by alpha.
            ours[:, :, :3] = np.rint(ours[:, :, :3] * (ours[:, :, 3:] / 65535))
        assert np.array_equal(ours, theirs), path.name


@pytest.mark.parametrize("folder", FOLDERS)
def test_each_survives_compress_and_decompress(public_data, folder):
    for path in files_in(public_data / "formats" / folder):
        if path.stem == "iss634":  # An animation.
            with pytest.raises(imgpca.UnsupportedFileError, match="frames"):
                imgpca.encode(path)
            continue
        Path("a.pca").write_bytes(imgpca.encode(path, effort=1, quality=75, tune="psnr"))
        restored = imgpca.decompress("a.pca", force=True)
        before, after = imgpca.read(path), imgpca.read(restored)
        assert (after.shape, after.dtype) == (before.shape, before.dtype), path.name
        peak = 255 if before.dtype == np.uint8 else float(before.max()) - float(before.min())
        assert psnr(before, after, peak) > 35, path.name
        if path.name == "tiff_16bit_RGBa.tiff":  # It is opaque nowhere, so it has four bands.
            assert largest_error(before, imgpca.decode(imgpca.encode(path, effort=1))) == 0
        elif before.shape[2:] in ((2,), (4,)):
            assert largest_error(before[:, :, -1], after[:, :, -1]) == 0, path.name
        original = pi_heif.open_heif(path) if folder == "heif" else Image.open(path)
        if original.mode != "CMYK":
            assert Image.open(restored).info.get("icc_profile") == original.info.get("icc_profile")


def test_pages_of_different_sizes(public_data):
    with pytest.raises(imgpca.UnsupportedFileError, match="different sizes"):
        imgpca.read(public_data / "formats/pillow/multipage.tiff")


def test_a_stereo_pair_keeps_both_views(public_data):
    source = public_data / "formats/pillow/frozenpond.mpo"
    with pytest.warns(imgpca.ImgpcaWarning, match="2 views"):
        imgpca.read(source)
    with Image.open(source) as before, Image.open(through(source, "b.mpo", quality=50)) as after:
        before.seek(1), after.seek(1)
        assert before.tobytes() == after.tobytes()
