"""How hard the search tries."""

from typing import NamedTuple


class Effort(NamedTuple):
    ranked: int
    """How many in 16 of the classes are ranked, the likeliest in their context first."""
    tried: int
    """How many of the best ranked are quantised."""
    split_from: int
    """A block with fewer indices that are not zero is not split."""
    smallest_last: float
    """A score under this many steps is not tried as the last of its block."""
    recounts: bool = False
    """Close calls are judged by the entropy model itself, not by the trellis's table of bits."""
    bit_price: float = 0.34
    """The squared error, in steps, that one bit is worth."""
    smoothing: float = 1.0
    """The first plane's smoothing, as a share of that which gives the least squared error."""

    def hurried(self) -> "Effort":
        """Lower the effort for a first pass, whose size is all that matters."""
        return self._replace(ranked=2, tried=1, split_from=12, smallest_last=1.6, recounts=False)


EFFORTS = {
    1: Effort(2, 1, 8, 1.5),
    2: Effort(8, 2, 2, 1.3),
    3: Effort(16, 8, 0, 0.9, recounts=True),
}
