import json
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import imgpca
from imgpca.codec.container.sections import Tag
from imgpca.codec.file.framing import unpack
from tests.codec.damage import GOLDEN
from tests.codec.test_mixed import PAGE
from tests.decoder.driver import FOLDER, PREVIEW, SANITIZED, CDecoder, by_python, outcome_of
from tests.samples import ASTRONAUT, CAMERA, TEXT, cube

STATUSES = {
    "UnreadableFileError": 1,
    "DamagedFileError": 2,
    "UnsupportedFileError": 3,
    "LimitError": 4,
}


def fresh_files():
    """Of each kind, at sizes that span several tiles."""
    photo = np.hstack([ASTRONAUT, ASTRONAUT[:, :200]])
    heights = np.sqrt(np.hstack([CAMERA, CAMERA])[:200], dtype="f4")
    heights[50:90, 600:700] = np.nan
    yield imgpca.encode(np.dstack([photo, photo[:, :, 0]]), effort=1)
    yield imgpca.encode(photo[:130] * np.uint16(257), psnr=44, effort=1)
    yield imgpca.encode(photo[:130], max_error=0, effort=1)
    yield imgpca.encode(heights, max_error=0.01, effort=1)
    yield imgpca.encode(cube(100, 100, 60), max_error=6, effort=1)
    yield imgpca.encode(np.tile(TEXT, (3, 7, 1)), max_error=0)
    yield imgpca.encode(np.dstack([PAGE, PAGE[::-1, :, 0]]), effort=1)
    yield imgpca.encode(photo, quality=30, grain=True, effort=1)
    yield imgpca.encode(PAGE, quality=30, grain=True, effort=1)
    yield imgpca.encode(photo, k=50)
    yield imgpca.encode(photo[:501, :699], k=20, patch=17)


@pytest.mark.slow
def test_pcadec_as_make_builds_it(tmp_path):
    """One test, since building takes longer than all the checks."""
    program = tmp_path / "pcadec"
    subprocess.run(["make", "-s", "-C", FOLDER, f"PROGRAM={program}", "CC=cc -Werror"], check=True)

    def run(*arguments):
        subprocess.run([program, *arguments, "out.npy"], check=True)
        return np.load("out.npy")

    for path in (GOLDEN / "valid").iterdir():
        wanted = np.asarray(imgpca.read(path))
        found = run(path)
        assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape), path.name
        assert found.tobytes() == wanted.tobytes(), path.name
    for data in fresh_files():
        (tmp_path / "a.pca").write_bytes(data)
        assert_array_equal(run("a.pca"), imgpca.decode(data), strict=True)
        assert_array_equal(
            run("--region", "61,3,99,77", "a.pca"), imgpca.decode(data, region=(61, 3, 99, 77))
        )
    refusal = subprocess.run(
        [program, GOLDEN / "invalid/cut-short.pca", "b.npy"], capture_output=True
    )
    assert (refusal.returncode, b"checksum" in refusal.stderr) == (1, True)
    assert not (tmp_path / "b.npy").exists()


@pytest.mark.filterwarnings("ignore::imgpca.ImgpcaWarning")
@pytest.mark.slow
def test_bad_files_under_the_sanitizers(tmp_path):
    with CDecoder(tmp_path, SANITIZED) as decoder:
        for name, refusal in json.loads((GOLDEN / "invalid.json").read_text()).items():
            error, words = refusal.split(": ")
            answer = decoder.decode((GOLDEN / "invalid" / name).read_bytes())
            assert (answer.status, words in answer.content.decode()) == (STATUSES[error], True), (
                name
            )
        data = (GOLDEN / "valid/checks-preview-shrunk.pca").read_bytes()
        assert (
            decoder.decode(data, PREVIEW).content == by_python(unpack(data)[Tag.PREVIEW]).tobytes()
        )
        assert b"region" in decoder.decode(data, (0, 0, 101, 5)).content
        assert decoder.decode(data, max_pixels=99).status == STATUSES["LimitError"]
        outcomes = [outcome_of(decoder, seed) for seed in range(500)]
    assert min(outcomes.count("refused"), outcomes.count("decoded")) > 80
