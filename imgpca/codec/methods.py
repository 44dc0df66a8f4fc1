"""The one table of coding methods. Each is a module with the four functions of `MethodModule`."""

from typing import NamedTuple, Protocol

from imgpca.codec import rows, top_k
from imgpca.codec.blocks import method as blocks
from imgpca.codec.container.envelope import CodedSections
from imgpca.codec.patterns import method as patterns
from imgpca.codec.prediction import method as prediction
from imgpca.codec.request import DecodeRequest, EncodeRequest
from imgpca.errors import UnsupportedFileError


class MethodModule(Protocol):
    def suits(self, request: EncodeRequest) -> bool:
        """Whether it is worth trying."""

    def encode(self, request: EncodeRequest, ceiling: float) -> CodedSections | None:
        """It may give up once it is plain that the file would be larger than `ceiling`."""

    def decode(self, request: DecodeRequest) -> None:
        """Deliver the area's levels, from 0 to the span, in pieces so that few are held at once."""

    def describe(self, components: int, variance_kept: float) -> str:
        """What the header's two figures mean for this method."""


class Method(NamedTuple):
    name: str
    number: int
    """In a file's header, so it never changes."""
    module: MethodModule


TOP_K = Method("top-k", 0, top_k)
MIXED = "mixed"
"""The name for a page with photos on it, which holds several methods."""
PATTERNS = Method("patterns", 2, patterns)
# In the order in which they are tried.
METHODS = (
    TOP_K,
    PATTERNS,
    Method("prediction", 3, prediction),
    Method("blocks", 1, blocks),
    Method("rows", 4, rows),
)


def method_of(key: int | str) -> Method:
    """By its number or its name."""
    for method in METHODS:
        if key in (method.number, method.name):
            return method
    raise UnsupportedFileError(f"the file needs method {key}; upgrade imgpca")


def describe_components(name: str, components: int, variance_kept: float) -> str:
    if name == MIXED:
        return "none for the page, which is exact; each photo on it has its own"
    return method_of(name).module.describe(components, variance_kept)
