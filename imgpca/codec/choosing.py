"""Judges the methods' files for one target: whether each keeps it, and which one wins."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from imgpca.codec.candidate import Candidate
from imgpca.codec.container.alpha import attach_alpha
from imgpca.codec.container.envelope import Assembler
from imgpca.codec.container.metadata import attach_metadata
from imgpca.codec.container.sections import Tag
from imgpca.codec.file.framing import pack, part_of, unpack
from imgpca.codec.file.tile_checks import with_checks
from imgpca.codec.methods import METHODS, Method, check_table
from imgpca.codec.mixed.areas import has_text_and_photos
from imgpca.codec.patterns import method as patterns
from imgpca.codec.request import EncodeRequest
from imgpca.codec.samples.forms import band_bounds, by_rank, requests_for
from imgpca.codec.samples.remainder import broken_samples, remainder_sections
from imgpca.codec.target import Promise, Target
from imgpca.errors import TargetError, option
from imgpca.image.picture import Picture

_NEARLY_EXACT_BITS = 1.5  # For each sample.
_THINNEST = 8
_FEWEST_SAMPLES = 1 << 15


def best_candidate(
    picture: Picture, target: Target, *, spare: int = 0, is_part: bool = False
) -> Candidate:
    """Let the methods compete. Of a budget, they are asked to leave `spare` bytes unused."""
    check_table()
    picture = picture.read_only()  # No method may change what it is judged against.
    best: Candidate | None = None
    smallest = b""

    def take_offers(asked: Target) -> None:
        nonlocal best, smallest
        for method, request in _trials(picture, asked, is_part):
            if offer := _offer(picture, request, method, _most_bytes_to_win(method, best, target)):
                smallest = min(smallest or offer.data, offer.data, key=len)
                if _is_better(offer, best, target) and _keeps(offer, target):
                    best = offer

    take_offers(replace(target, max_bytes=target.max_bytes - spare) if target.max_bytes else target)
    if _may_lose_to_exact(best, target):
        take_offers(Target(max_error=0, effort=target.effort))
    if best is None:  # An exact file keeps every other target.
        raise TargetError(_too_few_bytes(picture, target, smallest))
    return best


def _too_few_bytes(picture: Picture, target: Target, smallest: bytes) -> str:
    """Say what the smallest file takes, and which parts of it are not the picture."""
    sections = unpack(smallest) if smallest else {}
    parts = {
        f"its metadata, which {option('strip', True)} drops": attach_metadata(picture.metadata),
        "its alpha, which is always exact": (Tag.ALPHA, Tag.CODED_ALPHA),
        "its gaps, which are always exact": (Tag.GAPS,),
    }
    text = f"{target.max_bytes} bytes is too few for this image;"
    text += f" the smallest file is {len(smallest)} bytes"
    for name, tags in parts.items():
        if (size := sum(len(sections.get(tag, b"")) for tag in tags)) > len(smallest) / 4:
            text += f", and {size} of those are {name}"
    return text


def _keeps(offer: Candidate, target: Target) -> bool:
    if target.max_bytes:
        return len(offer.data) <= target.max_bytes
    if target.psnr:
        return offer.psnr >= target.psnr
    if target.ssim:
        return offer.psnr == math.inf or offer.ssim >= target.ssim
    if (bounds := band_bounds(offer.original, target)) is not None:
        return not broken_samples(offer.original, offer.samples, bounds).any()
    return offer.method.is_exact or offer.method.defines is target.promise


def _is_better(offer: Candidate, best: Candidate | None, target: Target) -> bool:
    """Tell whether an offer beats the best so far.

    Within a budget, the closer picture wins. Otherwise the smaller file does.
    """
    if best and target.max_bytes:
        return (offer.psnr, -len(offer.data)) > (best.psnr, -len(best.data))
    return len(offer.data) <= _most_bytes_to_win(offer.method, best, target)


def _most_bytes_to_win(method: Method, best: Candidate | None, target: Target) -> float:
    """Return the size past which this method's file cannot win."""
    if best is None:
        return target.max_bytes or math.inf
    if target.max_bytes and not best.method.is_exact:  # Any file that fits may be closer.
        return target.max_bytes
    if target.max_bytes and not method.is_exact:  # Nothing is closer than an exact file.
        return 0
    if target.promise is not Promise.QUALITY:  # Both keep the promise, so the smaller wins.
        return len(best.data) - 1
    # At a quality, the one that keeps more of the picture exact is allowed more bytes.
    if method.allowance > best.method.allowance:
        return len(best.data) * method.allowance
    return len(best.data) / best.method.allowance - 1


def _may_lose_to_exact(best: Candidate | None, target: Target) -> bool:
    """Tell whether an exact method is still worth trying.

    Past some point, a lossy file is larger than an exact one, or cannot be made at all.
    """
    if best is None:
        return not target.max_bytes
    is_open_ended = target.promise in Promise.CLOSENESS | Promise.SIZE or (target.quality or 0) > 90
    is_thin = min(best.original.samples.shape[:2]) < _THINNEST  # Its blocks are mostly padding.
    if best.method.is_exact or not (is_open_ended or (is_thin and not target.is_top_k)):
        return False
    own = (body for tag, body in unpack(best.data).items() if tag in best.method.layout.versions)
    size = target.max_bytes or sum(map(len, own))
    return 8 * size >= _NEARLY_EXACT_BITS * best.original.samples.size


def _trials(
    picture: Picture, target: Target, is_part: bool
) -> Iterator[tuple[Method, EncodeRequest]]:
    """Yield each method, with the first of the picture's forms that suits it."""
    assembler = PLAIN if target.is_top_k else PLAIN._replace(encode_alpha=_smallest_alpha)
    untried = [method for method in METHODS if target.promise in method.tried_for]
    untried = [method for method in untried if method.layout.may_be_part or not is_part]
    for request in requests_for(picture, target, assembler, _encode_part):
        # An exact method needs levels that are worth keeping. No other can take indices.
        is_faithful = request.has_exact_levels or target.is_bounded
        for method in untried.copy():
            fits = is_faithful if method.is_exact else not request.is_indexed
            if fits and method.module.suits(request):
                untried.remove(method)
                yield method, by_rank(request) if method.is_exact else request


def _trial_overshoots(request: EncodeRequest, method: Method, ceiling: float) -> bool:
    """Encode a fortieth of the picture, to spare the work on a file that would be far too large."""
    size = request.picture.samples.size
    has_rival = method.least_share and ceiling < math.inf and not request.target.max_bytes
    if not (has_rival and (trial := request.sampled(max(size // 40, _FEWEST_SAMPLES)))):
        return False
    room = ceiling / method.least_share * trial.picture.samples.size / size
    coded = method.module.encode(trial, room)
    return coded is None or max(map(len, coded.sections.values())) > room


def _offer(
    picture: Picture, request: EncodeRequest, method: Method, ceiling: float
) -> Candidate | None:
    """Make one method's file, unless it cannot win.

    Under a bound, the samples that break it are stored exactly.
    """
    if ceiling == 0 or _trial_overshoots(request, method, ceiling):
        return None
    if not (coded := method.module.encode(request, ceiling)):
        return None
    data = request.envelope.seal(method.number, coded)
    offer = Candidate(picture, method, data, request.notes + coded.notes)
    if method.is_exact and request.has_exact_levels:
        return replace(offer, known=picture.samples)
    if method.is_exact:
        offer.known = request.samples_of(request.levels)
    bounds = band_bounds(picture, request.target)
    # The format has no remainder for bits.
    if bounds is None or len(data) > ceiling or picture.samples.dtype == bool:
        return offer
    if not (is_broken := broken_samples(picture, offer.samples, bounds)).any():
        return offer
    mends = remainder_sections(picture.samples, offer.samples, is_broken)
    data = request.envelope.seal(method.number, coded._replace(sections=coded.sections | mends))
    return replace(offer, data=data, known=np.where(is_broken, picture.samples, offer.samples))


def _encode_part(picture: Picture, target: Target) -> bytes:
    return part_of(best_candidate(picture, target, is_part=True).data)


def _smallest_alpha(picture: Picture) -> dict[int, bytes]:
    """Store alpha in the smaller of two ways: deflated, or as an exact grey picture."""
    plain = attach_alpha(picture)
    if picture.alpha is None or picture.alpha.dtype.name not in ("uint8", "uint16"):
        return plain
    grey = Picture(picture.alpha[:, :, None], has_channel_axis=False)
    coded = _encode_part(grey, Target(max_error=0))
    return {Tag.CODED_ALPHA: coded} if len(coded) < len(plain[Tag.ALPHA]) else plain


PLAIN = Assembler(lambda sections: pack(with_checks(sections)))


def is_drawing(picture: Picture) -> bool:
    """Tell whether a picture is a drawing. A screenshot counts, with or without photos on it."""
    *_, request = requests_for(picture, Target(), PLAIN, _encode_part)
    return bool(picture.palette) or patterns.suits(request) or has_text_and_photos(picture.samples)
