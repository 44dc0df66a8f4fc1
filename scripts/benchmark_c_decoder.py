"""Times the C decoder beside the Python one, each on one core, and in Chromium.

It needs the test extra.

python -m scripts.benchmark_c_decoder PHOTO SCREENSHOT CUBE
"""

import argparse
import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

from playwright.sync_api import sync_playwright
from threadpoolctl import threadpool_limits

import imgpca
from scripts.measuring import in_turns, print_table
from tests.decoder.driver import CDecoder


def in_a_browser(files: dict[str, bytes]) -> list[str]:
    """From a file's bytes to its pixels, once the decoder is loaded."""
    timing = """async (bytes) => {
        const file = new Uint8Array(bytes), times = [];
        for (let round = 0; round < 4; round++) {
            const start = performance.now();
            await imgpca.decode(file);
            times.push(performance.now() - start);
        }
        return Math.min(...times);
    }"""
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(imgpca.album([], Path(folder, "viewer.html")).as_uri())
        return [f"{page.evaluate(timing, list(data)):.0f} ms" for data in files.values()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("photo", "screenshot", "cube"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    files = {
        "A photo at quality 30": imgpca.encode(options.photo, quality=30),
        "At the default quality": imgpca.encode(options.photo),
        "Lossless": imgpca.encode(options.photo, max_error=0, effort=1),
        "Top-k, k = 50": imgpca.encode(options.photo, k=50),
        "A screenshot": imgpca.encode(options.screenshot, max_error=0),
        "A cube within a bound": imgpca.encode(options.cube, max_error=8, effort=1),
    }
    os.environ["IMGPCA_THREADS"] = "1"
    rows = []
    with (
        tempfile.TemporaryDirectory() as folder,
        CDecoder(folder, ["-O3", "-march=native"]) as decoder,
        threadpool_limits(1),
    ):
        for name, data in files.items():
            works = {"C": partial(decoder.decode, data), "Python": partial(imgpca.decode, data)}
            in_c, in_python = in_turns(works, rounds=5).values()
            rows.append([name, f"{in_c / in_python:.2f}× ({in_c * 1000:.0f} ms)"])
    rows = [[*row, taken] for row, taken in zip(rows, in_a_browser(files), strict=True)]
    print_table(["File", "C against Python", "In Chromium"], rows)


if __name__ == "__main__":
    main()
