"""What the viewer shows of an archived picture's original, and how far the two differ."""

import math
import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

from imgpca.api.loading import load
from imgpca.api.report import closeness
from imgpca.api.sources import read_pca
from imgpca.archiving.fidelity import arranged_like
from imgpca.codec.decoder import decode_in_full
from imgpca.errors import ImgpcaError, collect_warnings, option
from imgpca.image.limits import Limits
from imgpca.image.metadata.embedded import without_pictures
from imgpca.image.privacy import for_showing
from imgpca.image.read_options import ReadOptions
from imgpca.support import wording
from imgpca.web.viewer.contents import Album, Item
from imgpca.web.viewer.copies import shown_copy


def original_of(item: Item, limits: Limits, *, keeps_metadata: bool = False) -> bytes:
    """Give it as an exact PNG of what imgpca reads, so that the browser cannot turn it
    another way.
    """
    assert item.original is not None
    with collect_warnings():
        picture = load(item.original, ReadOptions(limits))
        if not picture.is_plain:  # It may have been compressed with other axes, or with gaps.
            with suppress(ImgpcaError):
                picture = arranged_like(picture, decode_in_full(read_pca(item.path), limits))
        metadata = (without_pictures if keeps_metadata else for_showing)(picture.metadata)
        return shown_copy(replace(picture, metadata=metadata), may_be_lossy=False)


def change_of(item: Item, album: Album) -> dict[str, Any]:
    """Return what `verify` finds. A file `isStale` if it does not stand for its original at all."""
    assert item.check is not None
    try:
        with collect_warnings():
            result = item.check()
    except ImgpcaError as error:
        return {"fault": _without_places(error.cause, album), "isStale": True}
    change: dict[str, Any] = {"text": "an identical copy", "isCopy": True}
    if result and result.report:
        psnr, text = result.report.metrics.psnr, closeness(result.report)
        change = {"text": text} if math.isinf(psnr) else {"text": f"PSNR {text}", "psnr": psnr}
    if result and result.error:
        cause = result.error.removeprefix(f"{result.input}: ")
        cause = cause.removesuffix(f"; {option('allow_losses', True)} accepts that")
        change = (change if result.report else {}) | {"fault": _without_places(cause, album)}
    return change


def _without_places(text: str, album: Album) -> str:
    """Remove folders from a message, since an album should not tell where its maker's files
    were.
    """
    for top in sorted(album.compared, key=lambda path: -len(path.parts)):
        text = text.replace(f"{top}{os.sep}", "").replace(str(top), top.name)
    return wording.printable(text)
