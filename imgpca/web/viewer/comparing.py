"""What the viewer shows of an archived picture's original, and how far the two differ."""

import math
from contextlib import suppress
from typing import Any

from imgpca.api.compressing import closeness
from imgpca.api.loading import load
from imgpca.api.sources import is_copy, is_pca, read_pca
from imgpca.archiving.fidelity import arranged_like, examine
from imgpca.codec.decoder import decode_in_full
from imgpca.errors import ImgpcaError, collect_warnings
from imgpca.image.intake import Intake
from imgpca.image.limits import Limits
from imgpca.web.viewer.contents import Item, shown_copy


def original_of(item: Item, limits: Limits) -> bytes:
    """As an exact PNG of what imgpca reads, so that the browser cannot turn it another way."""
    assert item.original is not None
    with collect_warnings():
        picture = load(item.original, Intake(limits))
        if not picture.is_plain:  # It may have been compressed with other axes, or with gaps.
            with suppress(ImgpcaError):
                picture = arranged_like(picture, decode_in_full(read_pca(item.path), limits))
        return shown_copy(picture.with_metadata(exif=b""), may_be_lossy=False)


def change_of(item: Item, limits: Limits) -> dict[str, Any]:
    """What `verify` finds. An exact file has no `psnr`."""
    assert item.original is not None
    try:
        if is_copy(item.path, item.original):
            return {"text": "an identical copy", "isCopy": True}
        if not is_pca(item.path):
            return {"fault": "it differs from the original, and is no .pca file"}
        with collect_warnings():
            report, losses = examine(item.original, item.path, limits)
    except ImgpcaError as error:
        cause = error.cause.replace(str(item.path), item.name) if item.path.exists() else None
        return {"fault": cause or "it is not in the archive"}
    psnr = report.metrics.psnr
    return {
        "text": closeness(report) if math.isinf(psnr) else f"PSNR {closeness(report)}",
        "psnr": None if math.isinf(psnr) else psnr,
        "losses": [loss.cause for loss in losses],
    }
