import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import imgpca
from tests.samples import GREY, PHOTO, psnr, python


@pytest.fixture
def tree():
    Path("in/deep").mkdir(parents=True)
    Image.fromarray(PHOTO).save("in/a.png")
    Image.fromarray(PHOTO).save("in/a.jpg", quality=5)
    Image.fromarray(GREY).save("in/deep/no suffix", "BMP")
    Path("in/broken.png").write_text("no")
    Path("in/notes.txt").write_text("no")
    return Path("in").resolve()


def statuses(results):
    return {result.input.name: result.status for result in results}


FIRST_RUN = {
    "a.jpg": "ok",
    "a.png": "ok",
    "broken.png": "failed",
    "no suffix": "ok",
    "notes.txt": "skipped",
}


def test_mirrors_a_tree_and_finishes_it_when_run_again(tree):
    assert statuses(imgpca.compress_many(tree, "out", recursive=True, psnr=40)) == FIRST_RUN
    assert psnr(GREY, imgpca.read("out/deep/no suffix.pca")) >= 40
    os.remove("out/a.png.pca")
    again = statuses(imgpca.compress_many(tree, "out", recursive=True, psnr=40))
    assert again == FIRST_RUN | {"a.jpg": "exists", "no suffix": "exists"}


def test_skip_if_larger_writes_nothing(tree):
    [result] = imgpca.compress_many([tree / "a.jpg"], "out", max_error=0, skip_if_larger=True)
    assert (result.status, result.output) == ("skipped", None)
    assert "larger" in result.error
    assert not os.path.exists("out")


def test_two_inputs_never_share_an_output(tree):
    Image.fromarray(GREY).save("a.png")
    first, second = imgpca.compress_many([tree / "a.png", "a.png"], "out", k=3, force=True)
    assert (first.status, second.status) == ("ok", "failed")
    assert imgpca.info("out/a.png.pca").bands == 3


def test_an_output_folder_inside_the_input_is_not_read(tree):
    for _ in range(2):
        results = list(imgpca.compress_many(tree, tree / "out", recursive=True, k=2, force=True))
        assert statuses(results) == FIRST_RUN


@contextmanager
def dask_executor():
    from distributed import Client, LocalCluster

    local = LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with local as cluster, Client(cluster) as client:
        yield client.get_executor()


def process_executor():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


@pytest.mark.parametrize(
    "executor", [pytest.param(dask_executor, marks=pytest.mark.cluster), process_executor]
)
def test_runs_on_any_executor(tree, executor):
    with executor() as pool:
        results = list(imgpca.compress_many(tree, "out", recursive=True, executor=pool, quality=50))
    assert statuses(results) == FIRST_RUN
    expected = imgpca.decode(imgpca.encode(PHOTO, quality=50))
    assert np.array_equal(imgpca.read("out/a.png.pca"), expected)


def test_the_thread_that_leaves_last_restores_blas():
    code = """
import numpy, threading, threadpoolctl
from imgpca.support.threads import single_threaded_blas as blas
blas.__enter__()
other = threading.Thread(target=blas.__exit__)
other.start()
other.join()
print({each["num_threads"] for each in threadpoolctl.threadpool_info()})
"""
    assert python(code, OPENBLAS_NUM_THREADS="2") == "{2}"


def test_workers_keep_every_blas_to_one_thread_even_one_loaded_late(tree):
    code = """
import imgpca, numpy, threadpoolctl
from imgpca.api import compressing as files
threads, work = set(), files.encode_and_measure
def watched(*arguments):
    result = work(*arguments)
    imgpca.pca.principal_axes(numpy.eye(2, dtype='f4'))  # This loads SciPy's.
    threads.update(each["num_threads"] for each in threadpoolctl.threadpool_info())
    return result
files.encode_and_measure = watched
list(imgpca.compress_many("in", "out", k=3))
print(threads)
"""
    assert python(code, IMGPCA_THREADS="2", OPENBLAS_NUM_THREADS="2") == "{1}"
