import io
import math

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import imgpca
from tests.samples import GREY, PHOTO, psnr, through

PAGES = [GREY[4 * n : 4 * n + 20, :30] for n in range(10)]
COLOURS = np.random.default_rng(0).integers(0, 65536, (3, 256), dtype="u2")


def write_pages(pages, options):
    with tifffile.TiffWriter("a.tif") as tiff:
        for number, page in enumerate(pages):
            tiff.write(page, metadata=None, contiguous=False, **options(number))


@pytest.mark.parametrize("packed", [[3], [1, 3, 5, 7, 9], [0]])
def test_pages_packed_in_different_ways_keep_their_order(packed):
    write_pages(PAGES, lambda n: {"compression": "zlib" if n in packed else None})
    assert_array_equal(imgpca.read("a.tif"), np.dstack(PAGES))


@pytest.mark.parametrize("odd", [GREY[:25, :30], PAGES[3].astype("i1"), PHOTO[:20, :30]])
def test_an_odd_page_is_named(odd):
    write_pages([*PAGES[:3], odd, *PAGES[4:]], lambda _: {})
    with pytest.raises(imgpca.UnsupportedFileError, match="page 3"):
        imgpca.read("a.tif")


@pytest.mark.parametrize("sensor", [{"photometric": "cfa"}, {}])
def test_a_preview_is_never_taken_for_the_image(sensor):
    with tifffile.TiffWriter("a.dng") as tiff:
        tiff.write(PHOTO[::8, ::8], subfiletype=1, subifds=1, metadata=None)
        tiff.write(GREY, metadata=None, **sensor)
    with pytest.raises(imgpca.UnsupportedFileError, match="camera raw"):
        imgpca.read("a.dng")


def test_overviews_are_named_and_a_mask_is_not_lost():
    write_pages([GREY, GREY[::2, ::2]], lambda n: {"subfiletype": n})
    with pytest.warns(imgpca.ImgpcaWarning, match="overviews"):
        imgpca.encode("a.tif", max_error=0)
    write_pages([GREY, GREY > 9], lambda n: {"subfiletype": 4, "photometric": "mask"} if n else {})
    assert_array_equal(imgpca.decode(imgpca.encode("a.tif")).mask, GREY <= 9)


def test_ome_planes_stay_under_their_names():
    order = (1, 2, 0)
    planes = "".join(
        f'<TiffData FirstC="{c}" IFD="{order.index(c)}" PlaneCount="1"/>' for c in range(3)
    )
    xml = (
        '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">'
        '<Image ID="Image:0"><Pixels DimensionOrder="XYCZT" Type="uint8" SizeX="30" SizeY="20" '
        f'SizeC="3" SizeZ="1" SizeT="1">{planes}</Pixels></Image></OME>'
    )
    stored = [PAGES[c] for c in order]
    tifffile.imwrite("a.tif", stored, photometric="minisblack", description=xml, metadata=None)
    assert_array_equal(imgpca.read("a.tif"), np.dstack(PAGES[:3]))
    assert_array_equal(tifffile.imread(through("a.tif", "b.tif")), PAGES[:3])
    assert_array_equal(
        tifffile.imread(through("a.tif", "c.tif", max_error=0, strip=True)), PAGES[:3]
    )


@pytest.mark.parametrize("options", [{"planarconfig": "separate", "compression": "jpeg"}, {}])
def test_ycbcr_is_converted(options):
    stored = np.asarray(Image.fromarray(PHOTO).convert("YCbCr"))
    stored = np.moveaxis(stored, 2, 0) if options else stored
    tifffile.imwrite("a.tif", stored, photometric="ycbcr", subsampling=(1, 1), **options)
    assert psnr(imgpca.read("a.tif"), PHOTO) > 35


def test_one_sample_is_one_page():
    tifffile.imwrite("a.tif", GREY[:, :, None])
    for source in ("a.tif", GREY[:, :, None]):
        with tifffile.TiffFile(through(source, "b.tif")) as tiff:
            assert [page.shape for page in tiff.pages] == [GREY.shape]


@pytest.mark.parametrize("byteorder", "<>")
def test_imagej_keeps_its_tables_labels_and_instrument_tags(byteorder):
    luts = [(COLOURS >> shift).astype("u1") for shift in (0, 8)]
    extra = {"axes": "CYX", "LUTs": luts, "Labels": ["DAPI", "GFP"], "Ranges": (0.0, 9.0, 1.0, 7.0)}
    private = [(34682, "s", 0, "[Scan]\nPixelWidth=1e-9", True), (65000, "d", 2, (0.25, 4), False)]
    tifffile.imwrite(
        "a.tif",
        np.array(PAGES[:2]),
        imagej=True,
        metadata=extra,
        extratags=private,
        byteorder=byteorder,
    )
    with tifffile.TiffFile(through("a.tif", "b.tif")) as tiff:
        found = tiff.imagej_metadata
        assert (found["Labels"], found["Ranges"]) == (extra["Labels"], extra["Ranges"])
        assert_array_equal(found["LUTs"], luts)
        assert tiff.fei_metadata["Scan"]["PixelWidth"] == 1e-9
        assert tiff.pages[1].aspage().tags[65000].value == (0.25, 4)
    with pytest.warns(imgpca.ImgpcaWarning, match="IJMetadata"):
        imgpca.decompress("through.pca", "b.npy")


def test_each_page_keeps_its_own_description():
    write_pages(PAGES[:3], lambda n: {"description": f"t = {n} s"})
    with tifffile.TiffFile(through("a.tif", "b.tif")) as tiff:
        assert [page.description for page in tiff.pages] == ["t = 0 s", "t = 1 s", "t = 2 s"]


@pytest.mark.parametrize("image", [PHOTO, PHOTO * np.uint16(257)])
def test_exif_goes_into_a_tiff_without_its_stale_structure(image):
    exif = Image.Exif()
    exif.update({256: 4000, 257: 3000, 277: 1, 271: "Maker", 315: "Artist"})
    exif.get_ifd(34665)[36867] = "2020:01:02 03:04:05"
    Image.fromarray(PHOTO).save("a.jpg", exif=exif)
    source = imgpca.decompress(imgpca.compress("a.jpg", k=3).output, "a.png")
    data = source.read_bytes()
    if image.dtype != np.uint8:  # The same chunks before deep pixels.
        deep = through(image, "deep.png").read_bytes()
        source.write_bytes(deep[:33] + data[33 : data.index(b"IDAT") - 4] + deep[33:])
    with tifffile.TiffFile(through(source, "b.tif")) as tiff:
        tags = tiff.pages[0].tags
        assert (tiff.asarray().shape, tiff.asarray().dtype) == (image.shape, image.dtype)
        assert (tags["Make"].value, tags["Artist"].value) == ("Maker", "Artist")
        assert tags["ExifTag"].value["DateTimeOriginal"] == "2020:01:02 03:04:05"


def random_tiff(random):
    """Pages as stored, shape (pages, height, width, samples), how they look, and their options."""
    photometric = str(random.choice(["minisblack", "miniswhite", "rgb", "palette"]))
    dtype = np.dtype(random.choice(["u1", "u2", "i2", "f4", "i1", "?"]))
    dtype = (
        np.dtype("u1")
        if photometric == "palette" or (photometric, dtype) == ("rgb", bool)
        else dtype
    )
    extra = 0 if photometric == "palette" or dtype.kind == "b" else int(random.choice([0, 0, 1, 2]))
    shape = (
        random.choice([1, 1, 2, 3, 4, 9]),
        *random.choice([1, 3, 4, 17], 2),
        extra + (3 if photometric == "rgb" else 1),
    )
    stored = random.integers(0, 2 if dtype.kind == "b" else 100, shape).astype(dtype)
    seen = stored * np.uint8(255) if dtype.kind == "b" else stored.copy()
    if photometric == "miniswhite" and seen.dtype.kind == "u":
        seen[..., 0] = ~seen[..., 0]
    options = {"photometric": photometric, "extrasamples": [0] * extra or None}
    if photometric == "palette":
        seen, options["colormap"] = COLOURS.T[stored[..., 0]], COLOURS
    return stored, seen, options


@pytest.mark.parametrize("seed", range(150))
def test_any_tiff_gives_its_samples_and_gets_them_back(seed):
    random = np.random.default_rng(seed)
    stored, seen, options = random_tiff(random)
    with tifffile.TiffWriter(
        "a.tif", byteorder=random.choice(["<", ">"]), bigtiff=seed % 5 == 0
    ) as tiff:
        for page in stored:
            own = {"compression": random.choice([None, "zlib", "lzw", "packbits", "zstd"])}
            own |= {"tile": (16, 16)} if random.random() < 0.3 else {"rowsperstrip": 2}
            if page.shape[2] > 1:
                own["planarconfig"] = str(random.choice(["contig", "separate"]))
                page = np.moveaxis(page, 2, 0) if own["planarconfig"] == "separate" else page
            tiff.write(
                page if page.size > math.prod(stored.shape[1:3]) else page[:, :, 0],
                metadata=None,
                **options,
                **own,
            )
    wanted = seen.transpose(1, 2, 0, 3).reshape(*seen.shape[1:3], -1)
    assert_array_equal(np.atleast_3d(imgpca.read("a.tif")), wanted)
    with tifffile.TiffFile(io.BytesIO(through("a.tif", "b.tif").read_bytes())) as tiff:
        assert len(tiff.pages) == len(stored)
        for page, samples in zip(tiff.pages, stored, strict=True):
            found = page.asarray(squeeze=False)[:, 0].transpose(1, 2, 0, 3).reshape(samples.shape)
            assert_array_equal(found, samples, strict=True)
            assert page.photometric.name.lower() == options["photometric"]
            assert_array_equal(page.colormap, options.get("colormap"))


@pytest.mark.parametrize(
    ("samples", "options"),
    [
        (GREY / np.float32(3), {"imagej": True}),
        (GREY / np.float32(3), {"compression": "zlib", "predictor": 3}),
        (GREY * np.uint16(16), {"bitspersample": 12}),
        (GREY * np.uint16(16), {"compression": "lzw", "predictor": 2, "byteorder": ">"}),
        (PHOTO, {"compression": "packbits"}),
        (PHOTO, {"compression": "zstd"}),
    ],
)
def test_the_sources_own_coding_comes_back(samples, options):
    def coding(path):
        with tifffile.TiffFile(path) as file:
            assert_array_equal(file.asarray(), samples)
            return file.pages[0].compression, file.pages[0].predictor, file.pages[0].bitspersample

    tifffile.imwrite("a.tif", samples, **options)
    assert coding(through("a.tif", "b.tif")) == coding("a.tif")


def test_any_other_gets_deflate_with_no_predictor():
    tifffile.imwrite("a.tif", PHOTO, compression="jpeg")
    for source in ("a.tif", GREY / np.float32(3)):
        with tifffile.TiffFile(through(source, "b.tif")) as file:
            assert (file.pages[0].compression, file.pages[0].predictor) == (8, 1)


def test_a_bound_for_each_channel_of_an_ome_stack():
    stack = np.stack([np.moveaxis(PHOTO[z : z + 40, :40, :2], 2, 0) for z in range(5)]) * np.uint16(
        9
    )
    tifffile.imwrite("a.ome.tif", stack, metadata={"axes": "ZCYX"})
    back = tifffile.imread(through("a.ome.tif", "b.ome.tif", max_error=(8, 2), channel_axis=1))
    assert np.abs(back.astype(int) - stack).max(axis=(0, 2, 3)).tolist() == [8, 2]
