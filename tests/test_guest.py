"""imgpca leaves its host's settings alone, and does not depend on them."""

import io
import os
import warnings

import matplotlib
import numba
import numpy as np
import pytest
from PIL import Image

import imgpca
from tests.samples import GREY, PHOTO, python


def test_warning_filters_are_never_swapped(monkeypatch):
    exif = Image.Exif()
    exif[274] = 6
    os.mkdir("in")
    for number in range(4):
        Image.fromarray(PHOTO).save(f"in/{number}.jpg", exif=exif)
    list(imgpca.compress_many("in", "first", k=2))  # Imports may add filters of their own.
    entered, filters = [], warnings.filters
    enter = warnings.catch_warnings.__enter__
    with monkeypatch.context() as patch:
        patch.setattr(warnings.catch_warnings, "__enter__", lambda c: entered.append(c) or enter(c))
        assert {result.status for result in imgpca.compress_many("in", "out", k=2)} == {"ok"}
    assert entered == []
    assert warnings.filters is filters


def test_the_host_can_compile_a_function_of_no_module():
    imgpca.encode(GREY)
    from imgpca.codec.jit.kernel import _CompileNotice

    names = {}
    exec("def double(x): return 2 * x", names)
    names["double"].__module__ = None
    _CompileNotice().on_start(
        numba.core.event.Event(
            "numba:compile",
            numba.core.event.EventStatus.START,
            {"dispatcher": numba.njit(names["double"])},
        )
    )
    assert numba.njit(names["double"])(4) == 8


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".gif", ".webp", ".avif", ".tif", ".bmp"])
@pytest.mark.filterwarnings("error::PIL.Image.DecompressionBombWarning", "ignore:.*CMYK")
def test_pillows_pixel_limit_is_neither_changed_nor_obeyed(suffix, monkeypatch):
    class Guarded(type(Image)):
        def __setattr__(self, name, value):
            assert name != "MAX_IMAGE_PIXELS"
            super().__setattr__(name, value)

    Image.fromarray(PHOTO).convert("CMYK" if suffix == ".tif" else "RGB").save(f"a{suffix}")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    Image.__class__ = Guarded
    try:
        assert imgpca.read(f"a{suffix}").shape == PHOTO.shape
    finally:
        Image.__class__ = Guarded.__base__


def test_a_grid_is_upright_whatever_the_style():
    def drawn():
        saved = io.BytesIO()
        imgpca.grid(PHOTO, ks=(2,), crops=True).savefig(saved, format="png")
        return np.asarray(Image.open(saved))

    plain = drawn()
    with matplotlib.rc_context({"image.origin": "lower"}):
        assert np.array_equal(drawn(), plain)


def test_without_the_jit_there_is_one_clear_error():
    code = """
import imgpca, numpy as np
try:
    imgpca.encode(np.arange(400, dtype="u1").reshape(20, 20))
except imgpca.ImgpcaError as error:
    print(error)
"""
    assert "NUMBA_DISABLE_JIT" in python(code, NUMBA_DISABLE_JIT="1")


def test_no_thread_limit_outlives_its_call():
    code = """
import os, numpy as np, threadpoolctl, imgpca
from imgpca.support import threads
def counts(): return {each["num_threads"] for each in threadpoolctl.threadpool_info()}
image = np.random.default_rng(0).random((40, 40))
os.environ["IMGPCA_THREADS"] = "1"
import imgpca.plugins.zarr, scipy.linalg
with threadpoolctl.threadpool_limits(1):
    imgpca.compare(image, image)
os.environ["IMGPCA_THREADS"] = "2"
imgpca.compare(image, image)
with threads.free_core, threads.free_core:
    print(counts())
"""
    assert python(code, OPENBLAS_NUM_THREADS="2") == f"{{{min(2, os.cpu_count())}}}"


def test_an_altered_dictionary_is_refused(monkeypatch):
    from imgpca.codec.blocks.common import dictionary

    monkeypatch.setitem(dictionary.DICTIONARIES, 1, "0" * 64)
    with pytest.raises(imgpca.ImgpcaError, match="install imgpca again"):
        dictionary.load_dictionary.__wrapped__(1)
