"""What a file holds is carried, named in a warning, or refused."""

import io
import warnings
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, IptcImagePlugin, PngImagePlugin

import imgpca
from tests.samples import GREY, PHOTO, PROFILE, psnr, through

pytestmark = pytest.mark.filterwarnings("ignore:.*(is lossy|larger than its input)")
DATA = Path(__file__).with_name("data")
SMALL = PHOTO[:32, :48]
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><a tiff:Orientation="6" by="Someone"/></x:xmpmeta>'
IPTC = b"\x1c\x02\x50\x00\x07Someone"
HOLDS = {
    "png": "ICC EXIF XMP IPTC DPI comment",
    "jpg": "ICC EXIF XMP IPTC DPI comment",
    "tif": "ICC EXIF XMP IPTC DPI",
    "jp2": "ICC EXIF XMP IPTC DPI comment",
    "webp": "ICC EXIF XMP DPI",
    "avif": "ICC EXIF XMP DPI",
    "bmp": "DPI",
    "gif": "comment",
    "ppm": "comment",
    "qoi": "",
    "npy": "",
}


def said_by(work):
    with warnings.catch_warnings(record=True, action="always") as caught:
        work()
    return "\n".join(str(each.message) for each in caught)


@pytest.fixture
def full():
    exif = Image.Exif()
    exif[271], exif[274] = "Maker", 6
    resources = b"Photoshop 3.0\x008BIM\4\4\0\0" + len(IPTC).to_bytes(4) + IPTC
    extra = b"\xff\xed" + (len(resources) + 2).to_bytes(2) + resources
    fields = {"icc_profile": PROFILE, "exif": exif, "xmp": XMP, "comment": "A note"}
    Image.fromarray(SMALL).save("full.jpg", dpi=(600, 300), extra=extra, **fields)
    return "full.jpg"


@pytest.mark.parametrize("suffix", HOLDS)
def test_each_format_holds_it_or_names_it(full, suffix):
    said = said_by(lambda: through(full, f"b.{suffix}"))
    with Image.open(through(f"b.{suffix}", "c.jpg")) as image:
        upright_xmp = XMP.replace(b'"6"', b'"1"')
        found = {
            "ICC": image.info.get("icc_profile") == PROFILE,
            "EXIF": (image.getexif().get(271), image.getexif().get(274, 1)) == ("Maker", 1),
            "XMP": image.info.get("xmp") == upright_xmp,
            "IPTC": IptcImagePlugin.getiptcinfo(image) == {(2, 80): b"Someone"},
            "DPI": image.info.get("dpi") == (300, 600),
            "comment": image.info.get("comment") == b"A note",
        }
        assert image.size == (32, 48)
    assert [name for name in found if found[name]] == HOLDS[suffix].split()
    assert [name for name in found if name not in said] == HOLDS[suffix].split()


@pytest.mark.parametrize("when", ["compress", "decompress"])
def test_strip_leaves_only_colour_and_resolution(full, when):
    imgpca.compress(full, "a.pca", k=2, strip=when == "compress")
    data = imgpca.decompress("a.pca", "b.jpg", strip=when == "decompress").read_bytes()
    assert not any(word in data for word in (b"Someone", b"Maker", b"A note"))
    with Image.open("b.jpg") as image:
        assert (image.info["icc_profile"], image.info["dpi"]) == (PROFILE, (300, 600))


def test_metadata_alone_needs_only_version_1(full):
    assert imgpca.info(imgpca.encode(full, k=2)).version == 1


def png_with(*chunks, **texts):
    extra = PngImagePlugin.PngInfo()
    for chunk in chunks:
        extra.add(*chunk)
    for keyword, text in texts.items():
        extra.add_text(keyword, text, zip=True)
    Image.fromarray(SMALL).save("a.png", pnginfo=extra)
    return "a.png"


def test_png_text_and_gamma():
    source = png_with((b"gAMA", (250_000).to_bytes(4)), Title="日本", parameters="seed 4")
    assert said_by(lambda: through(source, "b.png")) == ""
    with Image.open("b.png") as image:
        assert (image.text, image.info["gamma"]) == ({"Title": "日本", "parameters": "seed 4"}, 2.5)
    assert "the gamma, the text 'Title', the text 'parameters'" in said_by(
        lambda: through(source, "b.jpg")
    )


def test_hdr_colour_goes_between_avif_heic_and_png():
    deep = imagecodecs.avif_encode(
        SMALL * np.uint16(4), 100, bitspersample=10, primaries=9, transfer=16
    )
    Path("a.avif").write_bytes(deep)
    for source in ("a.avif", DATA / "ramp-10-bit-pq.heic"):
        assert b"cICP\x09\x10\0\1" in through(source, "b.png").read_bytes()
        again = through(source, "b.avif").read_bytes()
        assert b"nclx\0\x09\0\x10" in again
        assert imagecodecs.avif_decode(again).dtype == np.uint16
        assert "cICP" in said_by(lambda: imgpca.decompress("through.pca", "b.tif"))


@pytest.mark.parametrize("name", ["ramp-10-bit-pq.heic", "ramp-10-bit-grey.heic"])
def test_10_bit_heic_reaches_white(name):
    ramp = np.atleast_3d(imgpca.read(DATA / name))[0, :, 0]
    assert (ramp[0], ramp[-1]) == (0, 65535)
    assert np.abs(ramp - np.linspace(0, 65535, 64)).max() < 65


def test_premultiplied_heic_is_divided_by_its_alpha():
    assert imgpca.read(DATA / "premultiplied.heic")[9, 9].tolist() == [199, 100, 50, 128]


@pytest.mark.parametrize("bits", [4, 12])
def test_jpeg_2000_stays_as_bright_and_as_deep(bits):
    samples = (GREY.astype(int) * (2**bits - 1) // 255).astype("u1" if bits < 9 else "u2")
    Path("a.jp2").write_bytes(
        imagecodecs.jpeg2k_encode(samples, bitspersample=bits, reversible=True)
    )
    shown = np.asarray(Image.open(through("a.jp2", "b.png")))
    assert psnr(shown / np.iinfo(shown.dtype).max, samples / (2**bits - 1), 1) > 90
    assert_array_equal(imagecodecs.jpeg2k_decode(through("a.jp2", "b.jp2").read_bytes()), samples)


def test_a_deep_avif_sequence_gives_its_first_frame():
    film = np.stack([PHOTO[8 * n : 8 * n + 64, :64] for n in range(3)]) * np.uint16(4)
    Path("a.avif").write_bytes(imagecodecs.avif_encode(film, 90, bitspersample=10))
    with pytest.warns(imgpca.ImgpcaWarning, match="first of its 3 frames"):
        assert psnr(imgpca.read("a.avif") / 64, film[0], 1023) > 35


def test_other_ways_to_lose_pixels_are_refused():
    Image.fromarray(SMALL).convert("CMYK").save("cmyk.jpg")
    Path("two.pgm").write_bytes(2 * b"P5 2 1 255\nab")
    with open("two.npy", "wb") as file:
        np.save(file, GREY), np.save(file, GREY)
    for name in ("cmyk.jpg", "two.pgm", "two.npy"):
        with pytest.raises(imgpca.UnsupportedFileError, match="cannot be stored"):
            imgpca.encode(name, max_error=0)


def jpeg(**options):
    file = io.BytesIO()
    Image.fromarray(SMALL).save(file, **{"format": "JPEG"} | options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (jpeg() + jpeg(xmp=b'<a hdrgm:Version="1.0"/>'), "HDR gain map"),
        (jpeg() + b"\0\0\0\x18ftypmp42" + 9 * b"film", "motion photo's video"),
        (jpeg() + 9 * b"mine", "data after the picture"),
        (jpeg(extra=b"\xff\xe5\0\x08Vendor"), "own segments"),
        (
            jpeg(format="MPO", save_all=True, append_images=[Image.fromarray(GREY)]),
            "further pictures",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_goes_with_a_jpeg_is_named_when_a_png_cannot_hold_it(data, words):
    Path("a.jpg").write_bytes(data)
    assert words in said_by(lambda: through("a.jpg", "a.png"))
    assert said_by(lambda: imgpca.read("a.jpg")) == ""


@pytest.mark.parametrize("suffix", ["png", "gif", "bmp", "tif"])
def test_class_numbers_survive_even_with_equal_colours(suffix):
    image = Image.fromarray(GREY // 64)
    image.putpalette([9, 9, 9, 200, 0, 0, 9, 9, 9, 0, 0, 200])
    image.save(f"a.{suffix}", optimize=False)
    with Image.open(through(f"a.{suffix}", f"b.{suffix}", max_error=5)) as restored:
        assert_array_equal(np.asarray(restored), GREY // 64)
        assert restored.getpalette()[:12] == image.getpalette()
    assert_array_equal(imgpca.read("through.pca"), np.asarray(image.convert("RGB")))
    assert "palette" in said_by(lambda: imgpca.encode(f"a.{suffix}", k=2))


def test_white_is_zero_stays_so_when_lossy():
    tifffile.imwrite("a.tif", GREY * np.uint16(9), photometric="miniswhite")
    with tifffile.TiffFile(through("a.tif", "b.tif", psnr=45)) as tiff:
        assert tiff.pages[0].photometric == 0
        assert psnr(tiff.asarray(), GREY * 9.0, 9 * float(np.ptp(GREY))) >= 45


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (imagecodecs.jpegxl_encode(SMALL), "JPEG XL"),
        (imagecodecs.jpeg8_encode(GREY * np.uint16(16), bitspersample=12), "12-bit"),
        (imagecodecs.jpegls_encode(GREY), "JPEG-LS"),
        (b"PF\n1 1\n-1.0\n" + bytes(12), "colour PFM"),
        (b"8BPS\0\1" + bytes(40), "Photoshop"),
        (b"FUJIFILMCCD-RAW " + bytes(40), "camera raw"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_sound_file_of_another_kind_is_called_unsupported(data, kind):
    Path("a").write_bytes(data)
    with pytest.raises(imgpca.UnsupportedFileError, match=kind):
        imgpca.read("a")


@pytest.mark.parametrize("shape", [(300, 1), (300, 3), (1, 300), (300, 1, 3), (2000, 2, 4)])
def test_thin_noise_can_be_written_as_png(shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert_array_equal(np.asarray(Image.open(through(Image.fromarray(noise), "b.png"))), noise)
