"""One place judges every method's file, so a poor method can neither win nor break a promise."""

import zlib
from collections import Counter
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from skimage import data

import imgpca
from imgpca.codec import candidate, methods
from imgpca.codec.blocks.rate_control import analysed_image
from imgpca.codec.container.envelope import CodedSections
from imgpca.codec.container.fields import Reader, numbers, stream_table
from imgpca.codec.container.sections import Layout
from tests.codec.test_mixed import PAGE
from tests.samples import ASTRONAUT, CAMERA, GREY, PHOTO, TEXT, largest_error, psnr

TAG = ord("F")


def encode_coarsely(request, ceiling):
    """Every eighth sample, in two tiles."""
    height, width, _ = request.levels.shape
    halves = np.array_split(request.levels[::8, ::8].astype(np.uint32), 2)
    streams = stream_table([zlib.compress(half.tobytes()) for half in halves])
    return CodedSections({TAG: numbers(-(-height // 2), width) + streams})


def decode_coarsely(request):
    height, _, channels = request.header.shape
    reader = Reader(request.sections[TAG])
    reader.number("height"), reader.number("width")
    small = np.frombuffer(b"".join(map(zlib.decompress, reader.stream_table(2))), np.uint32)
    levels = small.reshape(-(-height // 8), -1, channels).repeat(8, 0).repeat(8, 1)
    request.deliver(request.area, levels[request.area].astype(np.min_scalar_type(request.span)))


POOR = methods.Method(
    "poor",
    9,
    SimpleNamespace(
        LAYOUT=Layout({TAG: 3}, streams={TAG: 2}),
        suits=lambda request: True,
        encode=encode_coarsely,
        decode=decode_coarsely,
        describe=lambda components, variance_kept: "none: it skips samples",
    ),
)


@pytest.fixture
def table():
    usual = methods.METHODS.copy()
    yield methods.METHODS
    methods.METHODS[:] = usual


@pytest.mark.parametrize("place", [0, 99], ids=["first", "last"])
@pytest.mark.parametrize(
    "target",
    [
        {},
        {"quality": 20},
        {"psnr": 40},
        {"max_bytes": 3000},
        {"max_error": 2},
        {"max_error": 0},
        {"k": 9},
    ],
    ids=str,
)
def test_a_poor_method_never_wins(table, place, target):
    images = (PHOTO, GREY / np.float32(3), PAGE)
    usual = [imgpca.encode(image, effort=1, **target) for image in images]
    table.insert(place, POOR)
    assert [imgpca.encode(image, effort=1, **target) for image in images] == usual


def test_alone_it_is_held_to_the_promise_and_needs_only_its_line_in_the_table(table, cli):
    table[:] = [POOR]
    assert largest_error(imgpca.decode(imgpca.encode(PHOTO, max_error=2)), PHOTO) <= 2
    assert psnr(PHOTO, imgpca.decode(imgpca.encode(PHOTO, psnr=40))) >= 40
    file = imgpca.encode(PHOTO, psnr=10)
    Path("a.pca").write_bytes(file)
    assert "it skips samples" in cli("info", "a.pca", "--check").stdout
    assert (imgpca.info(file).method, imgpca.info(file).version) == ("poor", 3)
    with pytest.warns(imgpca.ImgpcaWarning, match=r"in the tile at \(0, 48, 128, 96\)"):
        imgpca.decode(file[:-9] + bytes([file[-9] ^ 1]) + file[-8:], salvage=True)


def careless(encode):
    module = SimpleNamespace(**vars(POOR.module) | {"encode": encode})
    return POOR._replace(module=module, is_exact=True)


@pytest.mark.parametrize("image", [PHOTO, GREY * np.int16(-3), GREY / np.float32(4)])
@pytest.mark.parametrize("part", ["levels", "picture.samples"])
def test_a_method_cannot_change_what_it_is_judged_against(table, image, part):
    table.insert(0, careless(lambda request, _: attrgetter(part)(request).fill(0)))
    own = image.copy()
    with pytest.raises(ValueError, match="read-only"):
        imgpca.encode(own, lossless=True)
    assert np.array_equal(own, image) and own.flags.writeable


def test_an_exact_method_that_is_not_exact_fails_and_writes_nothing(table, cli, photo):
    table.insert(0, careless(encode_coarsely))
    for target in ({"lossless": True}, {"max_error": 3}, {"psnr": 50}):
        with pytest.raises(
            imgpca.TargetError, match="poor method made a file that does not decode"
        ):
            imgpca.compress(photo, "a.pca", **target)
    Path("in").mkdir()
    photo.rename("in/photo.png")
    assert "as it promised" in cli("archive", "in", "-o", "out", status=1).stderr
    assert list(Path().rglob("*.pca")) == []


def test_a_number_that_is_taken_is_refused(table):
    table.insert(0, POOR._replace(number=1))
    with pytest.raises(ValueError, match="poor and blocks both have 1"):
        imgpca.encode(PHOTO)


@pytest.fixture
def work(monkeypatch):
    counts = Counter()

    def count(owner, name, label):
        inner = getattr(owner, name)

        def counted(*arguments, **keywords):
            counts[label] += 1
            return inner(*arguments, **keywords)

        monkeypatch.setattr(owner, name, counted)

    count(analysed_image, "encode", "blocks")
    count(candidate, "decode_picture", "decodes")
    count(methods.patterns, "encode", "patterns")
    count(methods.prediction, "encode", "prediction")
    return counts


@pytest.mark.parametrize(
    ("image", "target", "most"),
    [
        (ASTRONAUT, {}, {"blocks": 1}),
        (CAMERA, {"max_bytes": 800}, {"blocks": 7}),
        (CAMERA, {"max_bytes": 900}, {"blocks": 7}),
        (CAMERA, {"psnr": 35}, {"blocks": 5, "decodes": 1}),
        (PHOTO, {"max_error": 0}, {"prediction": 1}),
        (TEXT, {}, {"patterns": 1, "blocks": 1}),
    ],
)
def test_a_call_does_no_more_work_than_its_target_needs(work, image, target, most):
    imgpca.encode(image, **target)
    assert work
    assert work <= Counter(most)


def test_a_drawing_is_exact_unless_that_costs_half_as_much_again(table):
    chart = Image.new("RGB", (900, 600), "white")
    walk = np.random.default_rng(0).normal(size=(60, 2)).cumsum(axis=0) * 40 + (450, 300)
    ImageDraw.Draw(chart).line(walk.ravel().tolist(), "teal", 5)
    drawing = np.asarray(chart.reduce(3))
    exact = len(imgpca.encode(drawing, max_error=0))
    made = {
        quality: imgpca.decode(imgpca.encode(drawing, quality=quality))
        for quality in range(5, 91, 12)
    }
    table[:] = [each for each in table if not each.is_exact]
    prices = {quality: exact / len(imgpca.encode(drawing, quality=quality)) for quality in made}
    assert any(1.05 < price < 1.45 for price in prices.values()) and max(prices.values()) > 1.55
    for quality, price in prices.items():
        if abs(price - 1.5) > 0.03:
            assert np.array_equal(made[quality], drawing) == (price < 1.5)


@pytest.mark.parametrize("ink", [(220, 20, 30), (230, 70, 220)])
def test_a_caption_does_not_speckle_the_rest_of_a_dim_photo(ink):
    dim = (data.chelsea()[20:276, 80:400] * [0.35, 0.55, 0.6]).astype(np.uint8)
    captioned = Image.fromarray(dim)
    for line in range(4):
        font = ImageFont.load_default(10 + 2 * line)
        ImageDraw.Draw(captioned).text(
            (8, 4 + 26 * line), "Everything must go by 19 June", ink, font
        )
    plain, marked = (imgpca.decode(imgpca.encode(each))[128:] for each in (dim, captioned))
    assert psnr(dim[128:], marked) > psnr(dim[128:], plain) - 1
