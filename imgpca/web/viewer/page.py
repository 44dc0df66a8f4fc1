"""The album's page, and the files of the decoder that it runs."""

from collections.abc import Iterable, Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

from imgpca.web.pages import static_text, templates
from imgpca.web.viewer.contents import Album

DICTIONARY = "dictionary1.npz"
_SCRIPTS = ("files", "details", "stage", "compare", "zip", "saving", "picture", "album", "dropping")


def decoder_files() -> dict[str, Traversable]:
    static = files(__package__) / "static"
    found = {name: static / name for name in ("imgpca.js", "imgpca.wasm")}
    return found | {DICTIONARY: files("imgpca.codec.blocks") / "data" / DICTIONARY}


def page_parts(
    album: Album,
    pictures: list[dict[str, Any]],
    embedded: Iterable[tuple[str, str]] | None = None,
    *,
    is_served: bool = False,
) -> Iterator[bytes]:
    """Yield the album's page in pieces.

    With files `embedded`, as names and base64, it needs no others.
    """
    template = templates(__package__).get_template("album.html")
    parts = template.generate(
        title=album.title,
        is_empty=not album.items,
        compares=bool(album.compared),
        album={
            "pictures": pictures,
            "maxPixels": min(album.limits.max_pixels or 0, 2**31 - 1),
            "isServed": is_served,
            "compares": bool(album.compared),
            "state": album.state if is_served else "",
        },
        style=static_text("static/theme.css", "viewer/static/viewer.css"),
        script=static_text("static/page.js", *(f"viewer/static/{name}.js" for name in _SCRIPTS)),
        library=embedded and static_text("viewer/static/imgpca.js"),
        embedded=embedded or (),
    )
    return map(str.encode, parts)
