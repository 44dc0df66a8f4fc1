"""Damages `.pca` files: under a correct checksum, and under a wrong one for salvage. To fuzz both:

NUMBA_BOUNDSCHECK=1 python -m tests.codec.damage 600
"""

import sys
import time
import warnings
import zlib
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np

import imgpca
from imgpca.api.decompressing import natural_suffix
from imgpca.codec.container.fields import numbers
from imgpca.codec.container.packing import deflate, inflate
from imgpca.codec.container.sections import MAGIC, Tag
from imgpca.codec.decoder import decode_picture
from imgpca.codec.excerpts import Excerpt, decode_excerpt
from imgpca.codec.file.framing import pack, unpack
from imgpca.image.limits import Limits
from imgpca.image.writing import encode_image

GOLDEN = Path(__file__).parents[1] / "golden"
_SEEDS = [
    path.read_bytes()
    for path in sorted((GOLDEN / "valid").glob("*.pca"))
    if not path.name.startswith("large-")
]
_SEEDS += 5 * [file for file in _SEEDS if Tag.TIFF_LAYOUT in unpack(file)]  # Its fields are many.
_TILED = [file for file in _SEEDS if Tag.TILE_CHECKS in unpack(file)]
_MOST_MEMORY, _MOST_SECONDS = 3 << 30, 30  # A case may have to compile a kernel.
_SUFFIXES = (".tif", ".jpg", ".webp", ".jp2", ".gif", ".bmp", ".ppm", ".npy")
_EXTREMES = (0, 1, 2, 17, 64, 255, 1025, 2**16, 2**24, 2**31, 2**52, 2**63 - 1)
_DEFLATED = (
    Tag.ALPHA,
    Tag.REGION_STEPS,
    Tag.TIFF_LAYOUT,
    Tag.PNG_COLOUR,
    Tag.EXIF,
    Tag.PROFILE,
    Tag.XMP,
    Tag.IPTC,
    Tag.PNG_CHUNKS,
    Tag.TIFF_TAGS,
    Tag.REMAINDER,
    Tag.JPEG_REST,
    Tag.ATTRS,
)


def sealed(body):
    return body + zlib.crc32(body).to_bytes(4, "little")


def _altered(data, random):
    """Fields come first in a section, so most changes fall near its start."""
    at = int(len(data) * random.random() ** random.choice([1, 4]))
    length = int(random.choice([1, 1, 3, 20]))
    middle = [
        bytes([data[at] ^ 1 << random.integers(8)]) if data else b"",
        random.bytes(length),
        bytes(length),
        b"\xff" * length,
        numbers(random.choice(_EXTREMES)),
    ][random.integers(5)]
    skipped = random.choice([len(middle), 1, 0, len(data)], p=[0.75, 0.15, 0.05, 0.05])
    return data[:at] + middle + data[at + skipped :]


def damaged_file(seed):
    random = np.random.default_rng(seed)
    original, donor = (_SEEDS[index] for index in random.integers(len(_SEEDS), size=2))
    if random.random() < 0.1:
        return sealed(MAGIC + _altered(original[len(MAGIC) : -4], random))
    sections = dict(unpack(original))
    for tag in random.permutation(list(sections))[: random.integers(1, 3)].tolist():
        if random.random() < 0.1:
            sections[tag] = unpack(donor).get(tag, b"")
        elif tag in _DEFLATED and sections[tag] and random.random() < 0.8:
            sections[tag] = deflate(_altered(inflate(sections[tag], 1 << 20), random))
        else:
            sections[tag] = _altered(sections[tag], random)
    return pack(sections)


def outcome_of(file):
    """Whether it is refused or decoded; anything else that happens is a fault, and raises."""
    try:
        facts = imgpca.info(file)
        picture = decode_picture(file, Limits(50_000))
    except imgpca.ImgpcaError:
        return "refused"
    assert (picture.array().shape, picture.array().dtype) == (facts.shape, facts.dtype)
    assert np.isfinite(picture.samples).all()
    with suppress(imgpca.ImgpcaError):
        encode_image(picture, natural_suffix(unpack(file)))
    with suppress(imgpca.ImgpcaError):  # Each writer gets a share of the files.
        encode_image(picture, _SUFFIXES[len(file) % len(_SUFFIXES)])
    return "decoded"


def spoilt_file(seed):
    """With its checksum left wrong, so that no byte is vouched for."""
    random = np.random.default_rng(seed)
    data = (
        _TILED[random.integers(len(_TILED))] if seed % 2 else _SEEDS[random.integers(len(_SEEDS))]
    )
    for _ in range(random.integers(1, 4)):
        data = _altered(data, random)
    return data


def salvage_outcome_of(file):
    try:
        decoded = decode_excerpt(file, Limits(50_000), Excerpt(salvage=True))
    except imgpca.ImgpcaError:
        return "refused"
    assert decoded.picture.samples.shape[:2] == decoded.whole
    with suppress(imgpca.ImgpcaError):
        encode_image(decoded.picture, _SUFFIXES[len(file) % len(_SUFFIXES)])
    return "salvaged"


if __name__ == "__main__":
    import resource

    warnings.simplefilter("ignore", imgpca.ImgpcaWarning)
    resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))
    for file in _SEEDS:  # Compile first, so that all the time goes to fuzzing.
        outcome_of(file)
    outcomes, slowest, end = Counter(), 0, time.monotonic() + float(sys.argv[1])
    for seed in count(int(sys.argv[2]) if sys.argv[2:] else 0):
        if (start := time.monotonic()) > end:
            break
        try:
            outcomes[outcome_of(damaged_file(seed))] += 1
            outcomes[salvage_outcome_of(spoilt_file(seed))] += 1
        except Exception as error:
            outcomes["faults"] += 1
            print(f"seed {seed}: {error!r}")
        slowest = max(slowest, time.monotonic() - start)
    print(dict(outcomes), f"slowest {slowest:.2f} s")
    sys.exit(outcomes["faults"] > 0 or slowest > _MOST_SECONDS)
