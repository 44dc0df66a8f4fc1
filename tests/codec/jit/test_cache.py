import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from imgpca.codec.jit.cache import sources_of
from imgpca.codec.residual.coded_integers import pack_table
from tests.samples import ROOT, python

pytestmark = pytest.mark.slow

# The smallest kernel. It prints its result, and whether that came from the cache.
MIX = """
import numpy as np
from imgpca.codec.blocks.common import channels
one = np.ones(1, np.int32)
mixing = channels.Mixing(one, one[None], 3 * one, 0 * one, 0)
print(mixing.mix(2 * one[None, None], 255).item(), bool(channels._mix.stats.cache_hits))
"""


def run(before="", **environment):
    return python(before + MIX, NUMBA_CACHE_DIR="cache", **environment)


def test_a_kernel_depends_on_files_in_other_folders():
    found = {path.name for path in sources_of("imgpca.codec.blocks.encoder.search")}
    assert {"lanes.py", "arithmetic.py", "magnitudes.py", "network.py", "trellis.py"} <= found
    assert "targets.py" not in found


def test_editing_an_imported_file_recompiles():
    shutil.copytree(ROOT / "imgpca", "imgpca", ignore=shutil.ignore_patterns("__pycache__"))
    assert [run(), run()] == ["7 False", "7 True"]
    with Path("imgpca/codec/jit/kernel.py").open("a") as file:
        file.write("# Edited.\n")
    assert run() == "7 False"


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_cache_that_is_cut_short_costs_one_recompile(pattern):
    run()
    [path] = Path("cache").rglob(pattern)
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 3])
    assert [run(), run()] == ["7 False", "7 True"]


def test_an_unwritable_cache_costs_a_recompile():
    run()
    [path] = Path("cache").rglob("*.nbc")
    path.unlink()
    path.mkdir()
    assert run() == "7 False"


def test_a_read_only_cache_is_used():
    run()
    read_only = """
import os, tempfile
def refuse(*_, **__):
    raise PermissionError
tempfile.TemporaryFile = os.replace = refuse
"""
    assert run(read_only) == "7 True"


def test_after_warming_no_file_needs_another_kernel():
    code = """
import gc, warnings, numpy as np, imgpca
from numba.core.registry import CPUDispatcher
from imgpca.codec import warming
from tests.codec.damage import GOLDEN
from tests.samples import PHOTO, TEXT, cube

def refuse(self, signature):
    raise AssertionError(f"{self.__name__} is not warm for {signature}")

warnings.simplefilter("ignore")
for name in warming.JOBS:
    warming.run_job(name)
CPUDispatcher.compile = refuse
for kernel in filter(lambda each: type(each) is CPUDispatcher, gc.get_objects()):
    vars(kernel).pop("compile", None)
for path in (GOLDEN / "valid").iterdir():
    imgpca.read(path)
for image in (PHOTO, PHOTO[:, :, 0], PHOTO * np.uint16(257), PHOTO / 7, TEXT, cube(20, 20, 9)):
    for target in ({}, {"max_error": 0}, {"max_error": 3}, {"psnr": 40}, {"max_bytes": 3000}):
        imgpca.decode(imgpca.encode(image, **target))
print("warm")
"""
    assert python(code) == "warm"


def test_an_unknown_numba_gets_no_short_cuts_and_the_same_results():
    """The residual kernel calls both `compiled` and `inlined` functions."""
    code = """
import numba, numpy as np
numba.__version__ = "9.0.0"
from imgpca.codec.jit import linking
linking._WithoutMachineCode = None
from imgpca.codec.residual import coded_integers, layer
print(coded_integers.pack_table(np.arange(40) ** 2, 0, 2000).hex(), type(layer._code_band._cache))
"""
    table, cache = python(code, NUMBA_CACHE_DIR="cache").split(" ", 1)
    assert table == pack_table(np.arange(40) ** 2, 0, 2000).hex()
    assert "numba.core.caching.FunctionCache" in cache


def test_processes_that_start_together_compile_once():
    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(run, ["", ""])) == ["7 False", "7 True"]
