"""All of a JPEG but its exact pixels is kept, and what names a place moves with the pixels."""

import io
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps, PngImagePlugin

import imgpca
from tests.samples import ASTRONAUT, GREY, PHOTO, psnr, through

pytestmark = pytest.mark.filterwarnings("ignore:.*is lossy:imgpca.ImgpcaWarning")
VIDEO = b"\0\0\0\x18ftypmp42" + np.random.default_rng(0).bytes(3000)
FACE = (
    b'<rdf:Description xmp:Rating="4"><mwg-rs:Regions><mwg-rs:Area stArea:x="0.25" stArea:y="0.625"'
    b' stArea:w="0.125" stArea:h="0.25"/></mwg-rs:Regions></rdf:Description>'
)


def turned_by(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    tags.get_ifd(0x8769)[37396] = (32, 60, 16, 24)
    return tags


def phone_photo(orientation=1):
    second = [Image.fromarray(GREY[::2, ::2])]
    options = {"exif": turned_by(orientation), "quality": 92, "xmp": FACE}
    Image.fromarray(PHOTO).save("a.jpg", "MPO", save_all=True, append_images=second, **options)
    with open("a.jpg", "ab") as file:
        file.write(VIDEO)
    return Path("a.jpg")


def frames(path):
    with Image.open(path) as image:
        return [np.asarray(image.seek(n) or image) for n in range(image.n_frames)]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_pillow_finds_both_pictures_as_they_were_stored(orientation):
    imgpca.compress(source := phone_photo(orientation), "a.pca", quality=90)
    assert [each.status for each in imgpca.verify("a.pca", originals=source)] == ["ok"]
    assert psnr(np.asarray(ImageOps.exif_transpose(Image.open(source))), imgpca.read("a.pca")) > 35
    back = imgpca.decompress("a.pca", "back.jpg")
    (first, second), (new_first, new_second) = frames(source), frames(back)
    assert psnr(first, new_first) > 33
    assert_array_equal(second, new_second)
    assert back.read_bytes().endswith(VIDEO)
    with Image.open(back) as image:
        assert image.getexif()[274] == orientation
        assert image.getexif().get_ifd(0x8769)[37396] == (32, 60, 16, 24)
        assert image.info["xmp"] == FACE


def test_an_iphones_gain_map(public_data):
    source = public_data / "formats/libavif/apple_gainmap_old.jpg"
    back = through(source, "back.jpg", quality=75)
    assert_array_equal(frames(source)[1], frames(back)[1])


@pytest.mark.parametrize("options", [{"size": 40}, {"gray": True}, {"max_bytes": 4000}])
def test_what_leaves_no_room_for_the_rest_names_it(options):
    with pytest.warns(imgpca.ImgpcaWarning, match="not kept.*video"):
        assert (
            "the rest of its JPEG"
            not in imgpca.info(imgpca.encode(phone_photo(), **options)).metadata
        )


def test_stripping_and_a_crop_leave_the_rest_behind():
    imgpca.compress(phone_photo(), "a.pca", quality=50)
    assert len(imgpca.encode("a.jpg", quality=50, strip=True)) < Path("a.pca").stat().st_size - 3000
    assert VIDEO not in imgpca.decompress("a.pca", "b.jpg", strip=True).read_bytes()
    crop = imgpca.decompress("a.pca", "b.jpg", region=(0, 0, 50, 50)).read_bytes()
    assert (VIDEO in crop, b"stArea" in crop, b"Rating" in crop) == (False, False, False)


@pytest.mark.parametrize("quality", [15, 60, 85, 98])
def test_a_restored_jpeg_is_about_as_large_as_its_source(quality):
    Image.fromarray(ASTRONAUT[:256]).save("a.jpg", quality=quality, optimize=True)
    back = through("a.jpg", "back.jpg", quality=85)
    assert back.stat().st_size <= 1.2 * Path("a.jpg").stat().st_size
    assert psnr(imgpca.read("a.jpg"), imgpca.read(back)) > 30


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_faces_box_stays_on_the_face(orientation):
    marked = np.zeros((96, 128), np.uint8)
    marked[48:72, 24:40] = 255
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", FACE.decode())
    text.add_text("exif:Orientation", str(orientation))
    Image.fromarray(marked).save("a.png", exif=turned_by(orientation), pnginfo=text)
    back = Image.open(through("a.png", "back.png"))
    left, top, right, bottom = back.getbbox()
    box = ((left + right) / 2, (top + bottom) / 2, right - left, bottom - top)
    shares = re.findall(rb'stArea:.="([\d.]+)"', back.info["xmp"])
    assert tuple(np.float64(shares) * (back.size * 2)) == box
    assert back.getexif().get_ifd(0x8769)[37396] == box
    assert back.info["exif:Orientation"] == "1"


def test_a_panorama_follows_a_stored_shrink_and_is_dropped_from_a_crop():
    sphere = b'<a GPano:ProjectionType="equirectangular" GPano:FullPanoWidthPixels="128"/>'
    Image.fromarray(PHOTO[:64]).save(file := io.BytesIO(), "JPEG", xmp=sphere)
    Path("a.jpg").write_bytes(file.getvalue())
    imgpca.compress("a.jpg", "a.pca", quality=50, size=32)
    assert b'Pixels="32"' in imgpca.decompress("a.pca", "b.jpg").read_bytes()
    assert b"GPano" not in imgpca.decompress("a.pca", "b.jpg", region=(0, 0, 9, 9)).read_bytes()
