"""Writes a large made-up field through Dask and the Zarr codec, then reads it and checks the bound.

python scripts/benchmark_zarr.py [--gigabytes 2]
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import zarr
from distributed import Client, LocalCluster
from numpy.typing import NDArray

CHUNK = (8, 512, 512)
SIDE, BOUND = 2048, 0.05


def weather(block_id: tuple[int, ...]) -> NDArray[np.float32]:
    """Drifting waves under noise, with a coast of NaN."""
    t, y, x = (
        np.float32(start * size) + axis
        for start, size, axis in zip(
            block_id, CHUNK, np.indices(CHUNK, np.float32, sparse=True), strict=True
        )
    )
    field = 280 + 9 * np.sin(x / 90 + t / 7) * np.cos(y / 70)
    field += 0.1 * np.random.default_rng(block_id).standard_normal(CHUNK, np.float32)
    return np.where(np.hypot(x, y) < 600, np.nan, field)


def worst_error(wanted: NDArray[Any], found: NDArray[Any]) -> NDArray[Any]:
    assert np.array_equal(np.isnan(wanted), np.isnan(found))
    return np.nan_to_num(np.abs(wanted - found)).max(keepdims=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=2)
    layers = int(np.ceil(parser.parse_args().gigabytes * 1e9 / (4 * CHUNK[0] * SIDE**2)))
    counts = (layers, SIDE // CHUNK[1], SIDE // CHUNK[2])
    chunks = tuple((size,) * count for size, count in zip(CHUNK, counts, strict=True))
    field = da.map_blocks(weather, chunks=chunks, dtype=np.float32, meta=np.zeros((0, 0, 0), "f4"))
    cluster = LocalCluster(
        threads_per_worker=1, memory_limit="1GB", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, Client(cluster) as client, tempfile.TemporaryDirectory() as folder:
        serializer = {"name": "imgpca", "configuration": {"max_error": BOUND, "effort": 1}}
        store = zarr.create_array(
            folder, shape=field.shape, chunks=CHUNK, dtype="f4", serializer=serializer
        )
        start = time.perf_counter()
        da.store(field, store, lock=False)
        written = time.perf_counter()
        error = (
            da.map_blocks(worst_error, field, da.from_zarr(folder), chunks=(1, 1, 1), dtype="f4")
            .max()
            .compute()
        )
        read = time.perf_counter()
        size = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
        peaks = client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6)
    print(f"{field.nbytes:,} bytes to {size:,}; largest error {error:.6f} of {BOUND}")
    print(f"Written in {written - start:.0f} s, and read and checked in {read - written:.0f} s")
    print(f"{len(peaks)} workers, of at most {max(peaks.values()):.0f} MB")


if __name__ == "__main__":
    main()
