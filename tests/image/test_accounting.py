"""A marker that is put anywhere in a file comes back, or is named as a loss."""

import io
import struct
from pathlib import Path

import imagecodecs
import numpy as np
import png
import pytest
import rasterio
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import imgpca
from imgpca.image.metadata import boxes, chunks
from imgpca.image.pillow import saved
from tests.samples import CROP, GREY, PHOTO, PROFILE, ROOT, encoded, through

pytestmark = pytest.mark.filterwarnings("ignore::imgpca.ImgpcaWarning")
SMALL = PHOTO[:32, :48]
EXIF = Image.Exif()
EXIF[271] = "A maker"
NOTES = {"exif": EXIF, "icc_profile": PROFILE, "xmp": b"<x:xmpmeta/>"}


def plain(form, **options):
    return saved(Image.fromarray(SMALL), form, **options)


def into_png(random, marker):
    found = list(chunks.split(plain("PNG", dpi=(72, 72), **NOTES), 8))
    name = random.choice(
        [
            b"prVt",
            b"prVT",
            b"tEXt",
            b"eXIf",
            b"iCCP",
            b"pHYs",
            b"gAMA",
            b"sBIT",
            b"hIST",
            b"fdAT",
            b"iDOT",
            b"IDAT",
        ]
    )
    place = -1 if name == b"IDAT" else random.choice([1, len(found) - 1])
    found.insert(place, chunks.Chunk(name, b"Title\0" + marker))
    return b"\x89PNG\r\n\x1a\n" + chunks.join(found)


def into_jpeg(random, marker):
    file = plain("JPEG", **NOTES)
    prefixes = [
        b"",
        b"Exif\0\0II*\0",
        b"ICC_PROFILE\0\1\1",
        b"JFIF\0",
        b"Photoshop 3.0\0",
        b"MPF\0",
        b"Ducky",
        b"http://ns.adobe.com/xap/1.0/\0",
    ]
    body = prefixes[random.integers(len(prefixes))] + marker
    segment = (
        struct.pack(">BBH", 255, random.choice([*range(0xE0, 0xF0), 0xFE]), len(body) + 2) + body
    )
    place = file.index(b"\xff\xdb")
    return file[:place] + (segment if random.random() < 0.8 else marker) + file[place:]


def into_webp(random, marker):
    name = random.choice([b"abcd", b"EXIF", b"XMP ", b"ICCP", b"VP8X", b"ALPH"])
    body = (
        plain("WEBP", lossless=True, **NOTES)[8:] + name + struct.pack("<I", len(marker)) + marker
    )
    return b"RIFF" + struct.pack("<I", len(body)) + body


def into_gif(random, marker):
    label = bytes([random.choice([0x01, 0xF9, 0xFE, 0xFF, 0x77])])
    return plain("GIF")[:-1] + b"!" + label + bytes([len(marker)]) + marker + b"\0;"


def into_bmp(random, marker):
    file = plain("BMP")
    return file[:10] + struct.pack("<I", 54 + len(marker)) + file[14:54] + marker + file[54:]


def into_tiff(random, marker):
    file = io.BytesIO()
    tag = int(random.choice([269, 700, 700, 33723, 40000, 65000, 37724]))
    tags = [(700, 1, 12, b"<x:xmpmeta/>", True), (tag, 1, len(marker), marker, True)]
    tifffile.imwrite(file, SMALL, extratags=tags)
    return file.getvalue()


def into_boxes(form):
    def insert(random, marker):
        name = random.choice([b"free", b"uuid", b"xml ", b"mdat", b"ftyp", b"abcd"])
        return plain(form) + boxes.box(name, marker)

    return insert


def into_codestream(random, marker):
    stream = plain("JPEG2000", no_jp2=True)
    place = stream.index(b"\xff\x90")
    return stream[:place] + struct.pack(">3H", 0xFF64, len(marker) + 4, 1) + marker + stream[place:]


def as_npy():
    np.save(file := io.BytesIO(), SMALL)
    return file.getvalue()


INSIDE = {
    "png": into_png,
    "jpg": into_jpeg,
    "webp": into_webp,
    "gif": into_gif,
    "bmp": into_bmp,
    "tif": into_tiff,
    "jp2": into_boxes("JPEG2000"),
    "avif": into_boxes("AVIF"),
    "j2k": into_codestream,
}
WHOLE = {
    suffix: plain(form)
    for suffix, form in Image.registered_extensions().items()
    if suffix in (".png", ".jpg", ".webp", ".gif", ".bmp", ".tif", ".jp2", ".avif", ".ppm")
} | {
    ".qoi": bytes(imagecodecs.qoi_encode(np.ascontiguousarray(SMALL))),
    ".npy": as_npy(),
    ".pgm": b"P2 2 2 9 1 2 3 4\n",
    ".heic": (ROOT / "tests/image/data/ramp-10-bit-pq.heic").read_bytes(),
}


def verdict(name, **options):
    imgpca.compress(name, "a.pca", **options or {"max_error": 0, "effort": 1})
    [result] = imgpca.verify("a.pca", originals=name)
    return result


def comes_back_or_is_named(name, marker):
    try:
        result = verdict(name)
    except imgpca.UnreadableFileError:
        return "refused"
    if result.status == "failed":
        assert "not kept" in result.error
        return "named"
    back = imgpca.decompress("a.pca", f"back{Path(name).suffix}").read_bytes()
    assert marker in back
    return "back"


@pytest.mark.parametrize("suffix", INSIDE)
def test_a_marker_inside(suffix):
    outcomes = set()
    for seed in range(24):
        random = np.random.default_rng(seed)
        marker = random.bytes(24).hex().encode()
        Path(f"a.{suffix}").write_bytes(INSIDE[suffix](random, marker))
        outcomes.add(comes_back_or_is_named(f"a.{suffix}", marker))
    assert outcomes - {"refused"}


@pytest.mark.parametrize("suffix", WHOLE)
def test_a_marker_at_the_end_and_no_alarm_without_it(suffix):
    path = Path(f"a{suffix}")
    path.write_bytes(WHOLE[suffix])
    assert verdict(path).status == "ok"
    path.write_bytes(WHOLE[suffix] + b"box 12")
    assert comes_back_or_is_named(path, b"box 12") == ("back" if suffix == ".jpg" else "named")
    if suffix not in (".jpg", ".pgm"):
        assert f"(6 bytes, from byte {len(WHOLE[suffix]):,})" in verdict(path).error


def clear_png():
    Image.fromarray(np.dstack([SMALL, 0 * GREY[:32, :48]])).save("a", "PNG")


def bmp_with_alpha():
    Image.fromarray(np.dstack([SMALL // 64, GREY[:32, :48]])).save("a", "BMP")


def pgm_past_its_maximum():
    Path("a").write_bytes(b"P5 2 2 100\n" + bytes([0, 50, 100, 200]))


@pytest.mark.parametrize(
    ("write", "loss"),
    [
        (clear_png, "under its clear"),
        (bmp_with_alpha, "fourth byte"),
        (pgm_past_its_maximum, "above the stated"),
    ],
)
def test_lost_samples_are_named_and_never_called_exact(cli, write, loss):
    write()
    run = cli("compress", "a", "-q", 75)
    assert loss in run.stderr
    assert "(exact)" not in run.stdout
    assert loss in cli("verify", "a.pca", "--originals", "a", status=1).stderr


def test_one_flat_colour_under_a_cut_out_is_no_loss():
    alpha = (GREY > 100) * np.uint8(255)
    Image.fromarray(np.dstack([PHOTO * (alpha[:, :, None] > 0), alpha])).save("a.png")
    assert verdict("a.png", quality=50).status == "ok"


@pytest.mark.parametrize(
    "form",
    [
        {"greyscale": True, "bitdepth": 2, "background": 1},
        {"greyscale": True, "bitdepth": 5, "background": 9, "transparent": 0},
        {"palette": [(9, 9, 9, 0), (200, 0, 0, 99), (0, 90, 0), (1, 2, 3)], "background": None},
    ],
)
def test_a_pngs_background_and_bits_come_back(form):
    with open("a.png", "wb") as file:
        png.Writer(8, 8, **form).write(file, (np.arange(64).reshape(8, 8) % 4).tolist())
    if "palette" in form:
        head, palette, *rest = chunks.split(Path("a.png").read_bytes(), 8)
        more = [
            head,
            chunks.Chunk(b"sBIT", b"\5\6\5"),
            palette,
            chunks.Chunk(b"bKGD", b"\2"),
            *rest,
        ]
        Path("a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunks.join(more))
    assert verdict("a.png").status == "ok"
    before, after = (
        png.Reader(filename=str(each)) for each in ("a.png", through("a.png", "b.png"))
    )
    before.preamble(), after.preamble()
    scale = 1 if "palette" in form else (2**after.bitdepth - 1) // (2**before.bitdepth - 1)
    assert after.background == tuple(scale * value for value in before.background)
    assert (after.sbit or b"").startswith(before.sbit or b"")


def test_no_alarm_over_what_libraries_leave_in_a_tiff():
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 4e6)}
    for driver in ("GTiff", "COG"):
        with rasterio.open(
            f"{driver}.tif", "w", driver, 128, 96, 1, dtype="uint8", **place
        ) as file:
            file.write(GREY[None])
    with rasterio.open("GTiff.tif", "r+") as file:
        file.update_tags(surveyed="1998")
    tifffile.imwrite("stack.tif", np.stack([GREY] * 5), compression="zlib")
    assert [verdict(name).error for name in ("GTiff.tif", "COG.tif", "stack.tif")] == [None] * 3


@pytest.mark.parametrize("is_reordered", [False, True])
def test_a_jpeg_2000_palette_that_repeats_a_colour(is_reordered):
    indices = (np.indices((32, 64))[1] // 8).astype(np.uint8)
    colours = np.uint8([(30 * max(n, 1), 240 - 9 * max(n, 1), 60) for n in range(8)])
    with rasterio.open(
        "a.jp2", "w", "JP2OpenJPEG", 64, 32, 1, dtype="uint8", reversible="YES", quality=100
    ) as file:
        file.write(indices[None])
        file.write_colormap(1, dict(enumerate(map(tuple, colours))))
    if is_reordered:
        order = boxes.box(b"cdef", struct.pack(">10H", 3, 0, 0, 3, 1, 0, 2, 2, 0, 1))
        found = boxes.split(Path("a.jp2").read_bytes())
        Path("a.jp2").write_bytes(
            b"".join(
                boxes.box(name, body + order if name == b"jp2h" else body) for name, body in found
            )
        )
    wanted = colours[indices, ::-1] if is_reordered else colours[indices]
    assert_array_equal(imgpca.decode(imgpca.encode("a.jp2", max_error=0))[:, :, :3], wanted)


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
def test_many_unknown_chunks_make_few_warnings():
    data = encoded(CROP, "PNG")
    names = (bytes([97 + n % 26, 97 + n // 26]) + b"XX" for n in range(600))
    odd = chunks.join(chunks.Chunk(name, b"odd") for name in names)
    with pytest.warns(imgpca.ImgpcaWarning) as caught:
        imgpca.encode(data[:-12] + odd + data[-12:], k=1)
    assert len(caught) == 9
    assert {each.filename for each in caught} == {__file__}
