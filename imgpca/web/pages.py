"""What the gallery and the viewer share: templates, a theme, and a few lines of script."""

from functools import cache
from importlib.resources import files

import jinja2

from imgpca.support import wording


@cache
def templates(package: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (
        wording.printable,
        wording.size,
        wording.decibels,
        wording.peak_note,
        wording.error,
        wording.similarity,
        wording.share,
        wording.ratio,
    )
    environment.filters |= {function.__name__: function for function in filters}
    return environment


def static_text(*names: str) -> str:
    """Read files under this package, and join their texts."""
    return "\n".join(files("imgpca.web").joinpath(name).read_text("utf-8") for name in names)
