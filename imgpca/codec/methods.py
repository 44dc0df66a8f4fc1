"""The one table of coding methods: what is tried, and in which order. `choosing.py` judges them."""

from typing import NamedTuple, Protocol

from imgpca.codec import rows, top_k
from imgpca.codec.blocks import method as blocks
from imgpca.codec.container.envelope import CodedSections
from imgpca.codec.container.sections import Layout
from imgpca.codec.mixed import method as mixed
from imgpca.codec.patterns import method as patterns
from imgpca.codec.prediction import method as prediction
from imgpca.codec.request import DecodeRequest, EncodeRequest
from imgpca.codec.target import Promise
from imgpca.errors import UnsupportedFileError

EXACT_BACKGROUND_ALLOWANCE = 1.1
EXACT_DRAWING_ALLOWANCE = 1.5


class MethodModule(Protocol):
    LAYOUT: Layout

    def suits(self, request: EncodeRequest) -> bool:
        """Tell whether it is worth trying on this picture."""

    def encode(self, request: EncodeRequest, ceiling: float) -> CodedSections | None:
        """Code the picture, or give up once it is plain that the file would pass `ceiling`."""

    def decode(self, request: DecodeRequest) -> None:
        """Deliver the area's levels, from 0 to the span, in pieces so that few are held at once."""

    def describe(self, components: int, variance_kept: float) -> str:
        """Say what the header's two figures mean for this method."""


class Method(NamedTuple):
    name: str
    number: int
    """A file's header holds it, so it never changes, and no other method may have it."""
    module: MethodModule
    tried_for: Promise = ~Promise.TOP_K
    is_exact: bool = False
    """Whether it gives back the very levels that it was given. `encode` then decodes nothing."""
    defines: Promise | None = None
    """No measure tells whether a file has a certain k or quality, so one method defines each."""
    allowance: float = 1
    """At a quality, it wins with up to so many times the bytes, for what it keeps exact."""
    least_share: float = 0
    """Its file takes at least this share of what a trial on part of the picture suggests."""
    is_wrapper: bool = False
    """Whether it only adds sections to another method's file. It then has that one's number."""

    @property
    def layout(self) -> Layout:
        return self.module.LAYOUT


METHODS = [
    Method("top-k", 0, top_k, tried_for=Promise.TOP_K, defines=Promise.TOP_K),
    Method(
        "mixed",
        2,
        mixed,
        defines=Promise.QUALITY,
        allowance=EXACT_BACKGROUND_ALLOWANCE,
        is_wrapper=True,
    ),
    Method("patterns", 2, patterns, is_exact=True, allowance=EXACT_DRAWING_ALLOWANCE),
    Method("prediction", 3, prediction, tried_for=Promise.BOUND, is_exact=True, least_share=0.6),
    Method("blocks", 1, blocks, defines=Promise.QUALITY, least_share=0.38),
    Method("rows", 4, rows, tried_for=Promise.BOUND, is_exact=True, least_share=0.7),
]


def check_table() -> None:
    """Refuse two methods with the same name or number.

    With a number that is used twice, one method's files would go to the other's decoder.
    """
    owners: dict[int | str, Method] = {}
    for method in METHODS:
        for key in (method.name,) if method.is_wrapper else (method.name, method.number):
            if (first := owners.setdefault(key, method)) is not method:
                raise ValueError(f"the methods {first.name} and {method.name} both have {key!r}")


def method_of(key: int | str) -> Method:
    """Find a method by its name or by its number."""
    for method in METHODS:
        if key == method.name or (key == method.number and not method.is_wrapper):
            return method
    raise UnsupportedFileError(f"the file needs method {key}; upgrade imgpca")
