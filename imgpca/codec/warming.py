"""Compiles every kernel ahead of its first use, by coding a small picture with each method."""

import logging
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed

import numpy as np

from imgpca.codec.blocks.common.syntax import decode_plane
from imgpca.codec.decoder import decode_picture
from imgpca.codec.encoder import encode_picture
from imgpca.codec.jit.cache import folder_of
from imgpca.codec.target import Target
from imgpca.image.limits import Limits
from imgpca.image.picture import Picture
from imgpca.support.threads import thread_count

# The longest to compile comes first.
JOBS = {
    "photos": Target(grain=True),
    "exact pictures": Target(max_error=0),
    "screenshots": Target(max_error=0),
    "bounded errors": Target(max_error=2),
}


def cache_folder() -> str | None:
    """Return the folder that keeps the kernels, or None if none can."""
    return folder_of(decode_plane)


def warm() -> Iterator[str]:
    """Compile all the kernels, and yield each job's name as it ends.

    Numba compiles on one core, so each job gets a process.
    """
    workers = min(thread_count(), len(JOBS))
    with ProcessPoolExecutor(workers, initializer=logging.disable) as pool:  # No notes of a wait.
        for future in as_completed([pool.submit(run_job, name) for name in JOBS]):
            yield future.result()


def run_job(name: str) -> str:
    noise = np.random.default_rng(0).integers(0, 9, (48, 48, 3))
    samples = (np.indices(noise.shape).sum(axis=0) + noise).astype(np.uint8)
    if name == "screenshots":
        samples = np.tile(samples[:6, :6] // 8 * 80, (8, 8, 1))
    decode_picture(encode_picture(Picture(samples, is_rgb=True), JOBS[name]).data, Limits())
    return name
