"""Storage keeps, and showing does not. A marker is put into every kind of metadata."""

import base64
import io
import os
import re
import stat
import struct
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image
from rasterio.enums import ColorInterp

import imgpca
from imgpca.codec.container.sections import Tag
from imgpca.codec.file.framing import unpack
from imgpca.image.metadata import chunks, photoshop, profiles
from imgpca.image.metadata.boxes import box
from imgpca.web.staging import SiteFolder
from tests.samples import GREY, PHOTO, PROFILE, encoded
from tests.systems import needs_modes

pytestmark = pytest.mark.filterwarnings("ignore::imgpca.ImgpcaWarning")
TAKEN = "2021:07:04 10:00:00"
THUMBNAIL = encoded(PHOTO[::8, ::8], "JPEG", comment="PRIVATE-THUMBNAIL")
XMP = b'<x:xmpmeta><r City="PRIVATE-CITY"><i>%s</i></r></x:xmpmeta>' % base64.b64encode(THUMBNAIL)
ERASED = np.dstack([PHOTO, np.where(np.indices(GREY.shape)[1] < 50, 0, 255).astype("u1")])


def camera_exif(orientation=1):
    tags = Image.Exif()
    tags.endian = ">"
    tags.update({271: "PRIVATE-MAKE", 274: orientation, 0xC123: "PRIVATE-UNHEARD-OF"})
    tags.get_ifd(34665).update(
        {36867: TAKEN, 42033: "PRIVATE-SERIAL", 37500: b"Nikon\0\2" + THUMBNAIL}
    )
    tags.get_ifd(34665).update({40961: "PRIVATE-RIDER", 36881: "PRIVATE-ZONE"})
    tags.get_ifd(34853).update({1: "N", 2: (1.0, 2.0, 3.0), 18: "PRIVATE-PLACE"})
    block = bytearray(tags.tobytes()[6:])
    block += bytes(len(block) % 2)
    struct.pack_into(">I", block, 10 + 12 * int.from_bytes(block[8:10]), len(block))
    block += struct.pack(">HHHIIHHIII", 2, 513, 4, 1, len(block) + 30, 514, 4, 1, len(THUMBNAIL), 0)
    return b"Exif\0\0" + bytes(block) + THUMBNAIL


def segment(marker, body):
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def marked(form, pixels=PHOTO, orientation=1):
    exif = camera_exif(orientation)
    options = {"exif": exif, "xmp": XMP, "icc_profile": PROFILE, "dpi": (300, 300)}
    data = encoded(pixels, form, comment=b"PRIVATE-COMMENT", **options) if form != "TIFF" else b""
    if form == "JPEG":
        notes = photoshop.PREFIX + photoshop.from_iptc(b"\x1c\x02P\0\x0cPRIVATE-IPTC")
        data = data[:2] + segment(0xED, notes) + segment(0xE7, b"PRIVATE-SEGMENT") + data[2:]
    elif form == "PNG":
        more = [chunks.utf8_chunk(b"XML:com.adobe.xmp", XMP), (b"prVt", b"PRIVATE-CHUNK")]
        more.append((b"zTXt", b"Author\0\0" + zlib.compress(b"PRIVATE-TEXT")))
        data = data[:-12] + chunks.join(more) + data[-12:]
    elif form == "WEBP":
        body = data[8:] + b"PRVT\x0e\0\0\0PRIVATE-CHUNKS"
        data = b"RIFF" + struct.pack("<I", len(body)) + body
    elif form == "TIFF":
        tags = [(315, "s", 0, "PRIVATE-ARTIST"), (65000, "s", 0, "PRIVATE-TAG")]
        tags.append((700, 1, len(XMP), XMP))
        tifffile.imwrite(file := io.BytesIO(), pixels, description="PRIVATE-NOTE", extratags=tags)
        data = file.getvalue()
    return data + box(b"mpvd", box(b"ftyp", b"mp42\0\0\0\0") + box(b"mdat", b"PRIVATE-VIDEO"))


def readable(data):
    """Its bytes, and all that is packed in them as base64, by zlib, or in a `.pca` file."""
    parts = [data]
    if data.startswith(b"\x89PCA"):
        for body in unpack(data).values():
            with suppress(zlib.error):
                parts += readable(zlib.decompress(body, -15))
    elif data.startswith(b"<!doctype"):
        for text in re.findall(rb'data-imgpca="pictures[^"]*">([^<]*)', data):
            parts += readable(base64.b64decode(text))
    else:
        for text in re.findall(rb"/9j/[\w+/=]+", data):
            parts.append(base64.b64decode(text + b"=="))
        for start in re.finditer(rb"\0\0x", data):
            with suppress(zlib.error):
                parts.append(zlib.decompressobj().decompress(data[start.end() - 1 :]))
    return parts


def markers_in(*paths):
    files = [
        each for path in map(Path, paths) for each in (path, *path.rglob("*")) if each.is_file()
    ]
    assert files
    parts = (part for file in files for part in readable(file.read_bytes()))
    return {name.decode() for part in parts for name in re.findall(rb"PRIVATE-([A-Z]+)", part)}


@pytest.fixture
def folder():
    os.mkdir("in")
    for form in ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF", "JPEG2000"):
        Path("in", f"a.{form.lower()}").write_bytes(marked(form))
    return sorted(Path("in").iterdir())


def test_an_album_holds_only_the_pictures(cli, folder):
    cli("compress", "in", "-o", "kept", "-k", 3)
    imgpca.compress(PHOTO, "kept/facts.pca", k=1, attrs={"who": "PRIVATE-ATTRS"})
    assert markers_in("kept") >= {"PLACE", "CITY", "THUMBNAIL", "VIDEO", "TEXT", "TAG", "ATTRS"}
    for number, source in enumerate((["in"], ["kept"], ["kept", "--originals", "in"])):
        for output in (f"site{number}/", f"album{number}.html"):
            assert cli("view", *source, "-o", output).stderr == ""
            assert markers_in(output) == set()
    for source in ("in", "kept"):
        imgpca.album(source, "all.html", keep_metadata=True)
        assert markers_in("all.html") >= {"PLACE", "CITY", "VIDEO", "TEXT"}
    for path in Path("kept").iterdir():
        sections = unpack(Path("site1/pictures", path.name).read_bytes())
        assert sections[Tag.FACTORS] == unpack(path.read_bytes())[Tag.FACTORS]


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "AVIF"])
def test_a_photo_keeps_its_very_pixels_its_colours_and_its_date(form, orientation):
    Path("a").write_bytes(marked(form, orientation=orientation))
    imgpca.album("a", "site")
    [shown] = Path("site/pictures").iterdir()
    assert_array_equal(imgpca.read(shown), imgpca.read("a"))
    with Image.open(shown) as image:
        assert image.format == ("PNG" if (form, orientation) == ("WEBP", 6) else form)
        assert image.info["icc_profile"] == PROFILE
        assert image.getexif().get_ifd(34665) == {36867: TAKEN}


@pytest.mark.parametrize("keeps", [False, True])
def test_colours_under_clear_pixels_never_reach_an_album(keeps):
    os.mkdir("in")
    image = Image.fromarray(ERASED)
    for name in ("a.png", "a.webp", "a.avif", "a.tif"):
        image.save(f"in/{name}", exact=True)
    image.save("in/moving.png", save_all=True, append_images=[image.rotate(180)])
    for name, target in (("exact", {"lossless": True}), ("top", {"k": 20}), ("psnr", {"psnr": 35})):
        imgpca.compress(ERASED, f"in/{name}.pca", **target)
    imgpca.album("in", "site", keep_metadata=keeps)
    for source, shown in zip(
        *(sorted(Path(top).iterdir()) for top in ("in", "site/pictures")), strict=True
    ):
        found, wanted = imgpca.read(shown), imgpca.read(source)
        assert_array_equal(found, wanted * (wanted[:, :, 3:] > 0))
    with Image.open("site/pictures/moving.png") as moving:
        moving.seek(1)
        assert not np.asarray(moving)[:, -50:].any()


def test_an_avif_with_alpha_is_not_coded_again():
    pixels = np.dstack([PHOTO, GREY | 128])
    Path("a.avif").write_bytes(marked("AVIF", pixels))
    imgpca.album("a.avif", "site")
    assert_array_equal(imgpca.read("site/pictures/a.avif"), imgpca.read("a.avif"))


def test_crops_shrinks_and_reconstructions_hold_only_the_picture(cli, folder):
    os.mkdir("out")
    for path in folder:
        file = imgpca.compress(path, "a.pca", k=3).output
        for suffix in ("jpg", "png", "tif"):
            imgpca.decompress(file, f"out/{path.name}.crop.{suffix}", region=(0, 0, 50, 40))
            imgpca.decompress(file, f"out/{path.name}.small.{suffix}", size=500)
        cli("reconstruct", path, "-k", 3, "-o", f"out/{path.name}.tif")
        imgpca.compress(path, f"out/{path.name}.pca", k=3, strip=True)
        imgpca.decompress(file, f"out/{path.name}.bare.tif", strip=True)
    cli("reconstruct", "in/a.png", "-k", "2,3", "-o", "out/report/")
    imgpca.gallery("in/a.jpeg", "out/gallery", ks=2)
    assert markers_in("out") == set()
    with Image.open("out/a.jpeg.crop.jpg") as crop:
        assert (crop.info["icc_profile"], crop.info["dpi"]) == (PROFILE, (300, 300))
        assert crop.getexif().get_ifd(34665) == {36867: TAKEN}


@pytest.mark.parametrize("form", ["JPEG", "PNG"])
def test_edited_pixels_lose_every_embedded_picture_and_nothing_else(cli, form):
    Path("a").write_bytes(marked(form))
    cli("denoise", "a", "--effort", 1, "-o", f"smooth.{form}")
    cli("compress", "a", "--size", 40, "-o", "small.pca")
    cli("compress", "a", "--gray", "-o", "grey.pca")
    for output in (f"smooth.{form}", "small.pca", "grey.pca"):
        assert markers_in(output) & {"THUMBNAIL", "VIDEO", "PLACE", "CITY"} == {"PLACE", "CITY"}


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF"])
def test_a_pil_image_brings_only_its_pixels(form):
    imgpca.register_pillow()
    data = marked(form, orientation=6)
    for image in (Image.open(io.BytesIO(data)), Image.open(io.BytesIO(data)).copy()):
        imgpca.compress(image, "a.pca", k=2)
        image.save("b.pca", k=2)
        assert markers_in("a.pca", "b.pca") == set()
        assert imgpca.read("a.pca").shape == imgpca.read("b.pca").shape == imgpca.read(data).shape
    image.save("b.pca", k=2, exif=camera_exif(), xmp=XMP)
    assert markers_in("b.pca") >= {"PLACE", "CITY"}


def test_measurements_keep_their_place_axes_units_and_nodata():
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 4e6)}
    with rasterio.open(
        "map.tif", "w", "GTiff", 128, 96, 1, dtype="uint8", nodata=9, **place
    ) as file:
        file.write(GREY[None])
        file.update_tags(owner="PRIVATE-OWNER")
        file.units, file.scales = ["m"], [0.5]
    stack = np.stack([[GREY, GREY // 2]] * 3)
    facts = {
        "axes": "ZCYX",
        "unit": "um",
        "spacing": 2.5,
        "Info": "PRIVATE-INFO",
        "by": "PRIVATE-BY",
    }
    tifffile.imwrite("fiji.tif", stack, imagej=True, metadata=facts)
    facts = {"axes": "ZCYX", "PhysicalSizeX": 0.3, "Name": "PRIVATE-PATIENT"}
    tifffile.imwrite("ome.tif", stack, ome=True, metadata=facts)
    for name in ("map", "fiji", "ome"):
        imgpca.decompress(imgpca.encode(f"{name}.tif", k=2), f"{name}-small.tif", size=64)
        imgpca.compress(f"{name}.tif", "bare.pca", k=2, strip=True)
        assert markers_in(f"{name}.tif") and not markers_in(f"{name}-small.tif", "bare.pca")
    with rasterio.open("map-small.tif") as small:
        assert (small.crs, small.res, small.nodata) == (place["crs"], (20, 20), 9)
        assert (small.units, small.scales) == (("m",), (0.5,))
    with tifffile.TiffFile("fiji-small.tif") as fiji, tifffile.TiffFile("ome-small.tif") as ome:
        for each in (fiji, ome):
            assert (each.series[0].axes, each.series[0].shape) == ("ZCYX", (3, 2, 48, 64))
        assert (fiji.imagej_metadata["unit"], fiji.imagej_metadata["spacing"]) == ("um", 2.5)
        assert 'PhysicalSizeX="0.6"' in ome.ome_metadata
        assert_array_equal(ome.asarray(), fiji.asarray())


@pytest.mark.parametrize(
    "command",
    [
        "denoise --effort 1 -o out/a.png",
        "reconstruct -k 3 -o out/a.png",
        "grid -k 3 -o out/a.png",
        "bands -o out",
        "gallery -k 3 -o out",
        "view -o out/a.html",
        "view -o out/",
    ],
)
@needs_modes
def test_no_output_gets_a_permission_that_its_source_lacks(cli, photo, command):
    photo.chmod(0o600)
    os.mkdir("out")
    name, *options = command.split()
    cli(name, photo, *options)
    written = [each for each in Path("out").rglob("[!.]*") if each.is_file()]
    own = [each for each in written if each.stem not in ("imgpca", "dictionary1")]
    assert {stat.S_IMODE(each.stat().st_mode) for each in own} == {0o600}


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "AVIF"])
def test_a_screens_profile_keeps_its_colours_and_loses_its_serial_number(cli, form):
    colours = profiles.tags_of(PROFILE)
    notes = {b"mmod": b"mmod" + bytes(12) + b"PRIVATE-SERIAL", b"meta": b"dictPRIVATE-META"}
    Path("a").write_bytes(
        encoded(PHOTO, form, icc_profile=profiles.with_tags(PROFILE, colours | notes))
    )
    imgpca.album("a", "site")
    imgpca.compress("a", "bare.pca", k=2, strip=True)
    assert markers_in("site", "bare.pca") == set()
    with Image.open("site/pictures/a") as image:
        assert profiles.tags_of(image.info["icc_profile"]) == colours
    assert imgpca.info(imgpca.encode("a", k=2)).personal == ("a screen's serial number",)


def dated(**tags):
    found = Image.Exif()
    found.get_ifd(34665).update({getattr(Image.ExifTags.Base, k): v for k, v in tags.items()})
    return encoded(PHOTO, "JPEG", exif=found)


def with_iptc(records):
    data = encoded(PHOTO, "JPEG")
    return data[:2] + segment(0xED, photoshop.PREFIX + photoshop.from_iptc(records)) + data[2:]


def with_png_text(text):
    data = encoded(PHOTO, "PNG")
    return data[:33] + chunks.join([(b"tEXt", b"Creation Time\0" + text)]) + data[33:]


@pytest.mark.parametrize(
    ("make", "zone"),
    [
        (lambda: dated(DateTimeOriginal=TAKEN, OffsetTimeOriginal="+02:00"), "+02:00"),
        (lambda: dated(DateTimeOriginal="0000:00:00 00:00:00", DateTimeDigitized=TAKEN), None),
        (lambda: encoded(PHOTO, "JPEG", xmp=b'<r xmp:CreateDate="2021-07-04T10:00:00"/>'), None),
        (
            lambda: encoded(PHOTO, "WEBP", xmp=b"<photoshop:DateCreated>2021-07-04T10:00Z</p>"),
            "+00:00",
        ),
        (lambda: with_iptc(b"\x1c\2\x37\0\x0820210704\x1c\2\x3c\0\x0b100000-0500"), "-05:00"),
        (lambda: with_png_text(b"Sun, 04 Jul 2021 10:00:00 +0900"), "+09:00"),
    ],
)
def test_an_album_keeps_the_date_wherever_it_is_stated_and_strip_does_not(make, zone):
    Path("a").write_bytes(make())
    imgpca.album("a", "site")
    with Image.open("site/pictures/a") as image:
        details = image.getexif().get_ifd(34665)
    assert (details[36867], details.get(36881)) == (TAKEN, zone)
    assert imgpca.info(imgpca.encode("a", k=2, strip=True)).metadata == ()


@pytest.mark.parametrize("part", [{"region": (0, 0, 50, 40)}, {"size": 64}])
def test_a_part_keeps_its_bands_names_colours_and_display_ranges(part):
    bands = np.moveaxis(PHOTO, 2, 0)
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 4e6)}
    order = (ColorInterp.blue, ColorInterp.green, ColorInterp.red)
    with rasterio.open("map.tif", "w", "GTiff", 128, 96, 3, dtype="uint16", **place) as file:
        file.write(bands)
        file.descriptions, file.colorinterp = ("B2", "B3", "B4"), order
    table = np.outer([0, 1, 1], np.arange(256)).astype("u1")
    shown = {"Labels": ["DAPI", "GFP", "RFP"], "Ranges": (0.0, 9.0) * 3, "LUTs": [table] * 3}
    facts = {"axes": "CYX", "mode": "composite", "Info": "PRIVATE-INFO"}
    tifffile.imwrite("fiji.tif", bands, imagej=True, metadata=facts | shown)
    channels = {"Name": shown["Labels"], "Color": [65535, 16711935, -16776961]}
    tifffile.imwrite("ome.tif", bands, ome=True, metadata={"axes": "CYX", "Channel": channels})
    for name in ("map", "fiji", "ome"):
        imgpca.decompress(imgpca.encode(f"{name}.tif", k=2), f"{name}-part.tif", **part)
    with rasterio.open("map-part.tif") as file:
        assert (file.descriptions, file.colorinterp) == (("B2", "B3", "B4"), order)
    with tifffile.TiffFile("fiji-part.tif") as fiji, tifffile.TiffFile("ome-part.tif") as ome:
        for key, value in shown.items():
            assert_array_equal(fiji.imagej_metadata[key], value)
        assert "Info" not in fiji.imagej_metadata
        assert 'Name="GFP"' in ome.ome_metadata and 'Color="16711935"' in ome.ome_metadata


def test_info_says_what_a_file_tells_of_its_owner(cli):
    imgpca.compress(marked("JPEG"), "a.pca", k=2)
    said = cli("info", "a.pca").stdout
    assert all(words in said for words in ("position where", "serial number", "thumbnail"))
    imgpca.compress(marked("JPEG"), "a.pca", k=2, strip=True)
    assert "Personal" not in cli("info", "a.pca").stdout


@pytest.fixture
def redacted(cli):
    """An archive, after one photo was blacked out and another was deleted."""
    os.makedirs("in/trip")
    for name in ("face.png", "deleted.png", "trip/kept.png"):
        Image.fromarray(PHOTO).save(f"in/{name}")
    cli("archive", "in", "-o", "small")
    Image.fromarray(PHOTO * 0).save("in/face.png")
    os.remove("in/deleted.png")


def published_by(cli, *arguments):
    said = cli("view", *arguments, "-o", "site/", "-f").stdout
    return said, sorted(each.name for each in Path("site").rglob("*.pca"))


def test_an_album_holds_no_earlier_versions_and_nothing_whose_original_is_gone(cli, redacted):
    said, names = published_by(cli, "small", "--originals", "in")
    assert names == ["kept.png.pca"] and "with 1 picture" in said
    cli("archive", "in", "-o", "small")
    said, names = published_by(cli, "small", "--originals", "in")
    assert names == ["face.png.pca", "kept.png.pca"]
    assert not imgpca.read("site/pictures/face.png.pca").any()
    assert "1 picture in `earlier versions`" in said and "1 picture with no original" in said
    assert published_by(cli, "small", "-r")[1] == ["deleted.png.pca", *names]
    assert "2 pictures in subfolders" in published_by(cli, "small")[0]
    assert published_by(cli, "small/earlier versions", "-r")[1] == ["face.png.pca"]
    imgpca.gallery("small", "gallery", ks=1, recursive=True)
    assert len(os.listdir("gallery/pages")) == 3


@pytest.mark.parametrize("command", ["view -o out/", "view -o out/a.html", "gallery -k 1 -o out"])
def test_what_a_killed_run_left_is_cleared_by_the_next(cli, photo, command):
    def die(*_, **__):
        raise SystemExit(9)

    os.mkdir("out")
    with pytest.MonkeyPatch.context() as patch:
        for module, name in ((os, "unlink"), (os, "rmdir"), (os, "link"), (SiteFolder, "_publish")):
            patch.setattr(module, name, die)
        cli(*command.split(), photo, status=9)
    assert list(Path("out").glob(".imgpca-*[0-9]*"))
    cli(*command.split(), photo)
    assert [each for each in Path("out").rglob(".imgpca-*") if each.suffix != ".json"] == []
