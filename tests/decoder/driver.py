"""Builds the C decoder, and holds it to Python's. To fuzz the two for twenty minutes:

python -m tests.decoder.driver 1200
"""

import os
import struct
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

import imgpca
from imgpca.codec.decoder import decode_area
from imgpca.codec.file.framing import unpack
from imgpca.image.limits import Limits
from tests.codec.damage import damaged_file
from tests.samples import ROOT

FOLDER = ROOT / "decoder"
DICTIONARY = ROOT / "imgpca/codec/blocks/data/dictionary1.npz"
STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
SANITIZED = ["-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
PREVIEW = (-1, -1, -1, -1)
MOST_PIXELS = 50_000


class Answer(NamedTuple):
    status: int
    content: bytes
    """The samples, or the message."""
    seconds: float


class CDecoder:
    def __init__(self, folder, flags):
        sources = [path for path in FOLDER.glob("*.c") if path.stem not in ("pcadec", "wasm")]
        program = Path(folder) / "serve"
        sources.append(Path(__file__).with_name("serve.c"))
        compiler = os.environ.get("CC", "cc")
        subprocess.run(
            [compiler, *STRICT, *flags, "-I", FOLDER, *sources, "-o", program, "-lm"], check=True
        )
        self._process = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._send(DICTIONARY.read_bytes(), 0, (0, 0, 0, 0))

    def _send(self, data, max_pixels, box):
        self._process.stdin.write(struct.pack("6i", len(data), max_pixels, *box) + data)
        self._process.stdin.flush()

    def decode(self, data, box=(0, 0, 0, 0), max_pixels=0):
        self._send(data, max_pixels, box)
        head = self._process.stdout.read(12)
        if not head:
            raise ChildProcessError("the C decoder has crashed")
        status, size, microseconds = struct.unpack("3i", head)
        return Answer(status, self._process.stdout.read(size), microseconds / 1e6)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()
        assert self._process.returncode == 0, "it has crashed or leaked"


def by_python(data, box=None, max_pixels=None):
    area = box and np.s_[box[1] : box[3], box[0] : box[2]]
    return decode_area(unpack(data), Limits(max_pixels), area).bands()


def outcome_of(decoder, seed):
    """Both refuse a damaged file, or both give the same samples, whole and in a region."""
    data = damaged_file(seed)
    answer = decoder.decode(data, max_pixels=MOST_PIXELS)
    decoder.decode(data, PREVIEW, MOST_PIXELS)
    try:
        samples = by_python(data, max_pixels=MOST_PIXELS)
    except imgpca.ImgpcaError as error:
        assert answer.status, f"seed {seed}: only Python refuses it: {error}"
        assert answer.content
        return "refused"
    assert not answer.status, f"seed {seed}: only C refuses it: {answer.content}"
    assert answer.content == samples.tobytes(), f"seed {seed}: the samples differ"
    random = np.random.default_rng(seed)
    (top, bottom), (left, right) = (
        np.sort(random.choice(n + 1, 2, False)) for n in samples.shape[:2]
    )
    part = decoder.decode(data, (left, top, right, bottom))
    assert part.content == samples[top:bottom, left:right].tobytes(), (
        f"seed {seed}: the region differs"
    )
    return "decoded"


def main(seconds, first_seed=0):
    warnings.simplefilter("ignore", imgpca.ImgpcaWarning)
    outcomes = Counter()
    with tempfile.TemporaryDirectory() as folder, CDecoder(folder, SANITIZED) as decoder:
        end = time.monotonic() + seconds
        for seed in count(first_seed):
            if time.monotonic() > end:
                break
            try:
                outcomes[outcome_of(decoder, seed)] += 1
            except ChildProcessError:
                sys.exit(f"seed {seed}: the C decoder has crashed")
            except Exception as error:
                outcomes["faults"] += 1
                print(f"seed {seed}: {error!r}", flush=True)
    print(dict(outcomes))
    sys.exit(outcomes["faults"] > 0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
