"""The inputs and targets behind `compression.json`. To update it on purpose:

python -m tests.codec.compression
"""

import json
from pathlib import Path

import numpy as np

import imgpca
from scripts.perceptual import ssimulacra2
from tests.samples import ASTRONAUT, CAMERA, GREY, PHOTO, TEXT, cube, psnr

TABLE = Path(__file__).with_name("compression.json")
EXACT = 999  # JSON has no infinity.
DEEP = np.random.default_rng(0).normal(PHOTO * 15.0 + 300, 8).astype(np.uint16)
CASES = {
    "colour, no target": (ASTRONAUT[:256, 100:356], {}),
    "colour, quality 30": (ASTRONAUT[:256, 100:356], {"quality": 30}),
    "colour, effort 1": (ASTRONAUT[256:, :256], {"quality": 60, "effort": 1}),
    "colour, effort 3": (PHOTO, {"quality": 60, "effort": 3}),
    "colour, max_bytes": (ASTRONAUT[:256, 100:356], {"max_bytes": 6000}),
    "colour, lossless": (PHOTO, {"max_error": 0}),
    "colour, variance": (PHOTO, {"variance": 0.99}),
    "colour, tuned for PSNR": (ASTRONAUT[:256, 100:356], {"tune": "psnr"}),
    "colour, with grain": (ASTRONAUT[:256, 100:356], {"quality": 50, "grain": True}),
    "text, no target": (TEXT, {}),
    "grey, k": (CAMERA, {"k": 50}),
    "grey, psnr": (CAMERA, {"psnr": 35}),
    "deep, quality 75": (DEEP, {"quality": 75}),
    "cube, max_error": (cube(48, 48), {"max_error": 8}),
    "float, max_error": (np.sqrt(GREY, dtype=np.float32), {"max_error": 0.05}),
}


def measure(name):
    image, target = CASES[name]
    file = imgpca.encode(image, **target)
    decoded = imgpca.decode(file)
    peak = 255 if image.dtype == np.uint8 else float(np.ptp(image))
    figures = {"bytes": len(file), "psnr": round(min(psnr(image, decoded, peak), EXACT), 3)}
    if imgpca.info(file).tune == "eye" and image.dtype == np.uint8:  # PSNR cannot see that break.
        figures["ssimulacra2"] = round(ssimulacra2(image, decoded), 2)
    return figures


if __name__ == "__main__":
    rows = (f" {json.dumps(name)}: {json.dumps(measure(name))}" for name in CASES)
    TABLE.write_text("{\n" + ",\n".join(rows) + "\n}\n")
