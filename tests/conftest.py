import gc
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image
from threadpoolctl import threadpool_limits

from imgpca.cli import main
from tests.samples import PHOTO


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"browser", "cluster", "public_data"} & {
            *item.fixturenames,
            *(mark.name for mark in item.iter_markers()),
        }:
            item.add_marker("slow")


@pytest.fixture(autouse=True, scope="session")
def blas_leaves_the_other_workers_their_cores():
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True, scope="session")
def no_time_is_spent_on_waiting_or_sweeping():
    """Flushing to disk and collecting numba's and Matplotlib's many objects check nothing."""
    os.fsync = lambda _: None
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture
def public_data():
    """The folder of public images that some checks use; they skip without it."""
    folder = os.environ.get("IMGPCA_TEST_DATA")
    if not folder:
        pytest.skip("IMGPCA_TEST_DATA is not set")
    return (Path(__file__).parents[1] / folder).resolve(strict=True)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def photo():
    Image.fromarray(PHOTO).save("photo.png")
    return Path("photo.png")


@pytest.fixture
def cli():
    def run(*arguments, status=0, **options):
        result = CliRunner().invoke(
            main, list(map(str, arguments)), catch_exceptions=False, **options
        )
        assert result.exit_code == status, result.output
        return result

    return run
