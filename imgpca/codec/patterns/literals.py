"""A colour that no pattern foresaw, channel by channel. Photos inside a screenshot go this way."""

from imgpca.codec.entropy.arithmetic import Coder, code_raw, log_scale
from imgpca.codec.entropy.mixing import Mixer, code_mixed, hashed
from imgpca.codec.jit.kernel import compiled, inlined
from imgpca.codec.jit.lanes import bit_length
from imgpca.codec.patterns.page import Page

FIRST_SET = 24
_SETS_OF_A_CHANNEL = 10
_INPUTS = 8
_IS_OFF, _IS_NEGATIVE, _LENGTH, _MANTISSA = 0, 1, 2, 32
_MODELLED_BITS = 2


@compiled
def _code_difference(
    coder: Coder, mixer: Mixer, first_set: int, depth: int, difference: int
) -> int:
    """Code a difference: whether it is 0, its sign, its length in unary, and its bits.

    The highest two bits are modelled.
    """
    state = mixer.state
    size = abs(difference)
    state.set = first_set
    if not code_mixed(coder, mixer, _IS_OFF, int(difference != 0)):
        return 0
    state.set = first_set + 1
    sign = code_mixed(coder, mixer, _IS_NEGATIVE, int(difference < 0))
    length = 1
    while length < depth:
        state.set = first_set + 1 + min(length, 6)
        if not code_mixed(
            coder, mixer, _LENGTH + 2 * min(length - 1, 14) + sign, int(length < bit_length(size))
        ):
            break
        length += 1
    value = 1
    modelled = min(length - 1, _MODELLED_BITS)
    for place in range(modelled):
        state.set = first_set + 8 + place
        decision = _MANTISSA + 8 * (length - 2) + 4 * sign + value
        value = 2 * value + code_mixed(coder, mixer, decision, size >> (length - 2 - place) & 1)
    rest = length - 1 - modelled
    value = (value << rest) + code_raw(coder, rest, size)
    return -value if sign else value


@inlined
def _signed_log(value: int) -> int:
    return log_scale(value) >> 1 if value >= 0 else -(log_scale(-value) >> 1)


@inlined
def _sample(page: Page, y: int, x: int, shift: int, base: int) -> int:
    """Return one channel of a pixel, less the channel at `base` unless that is negative."""
    pixel = page.pixels[y, x]
    mask = (1 << page.depth) - 1
    return int((pixel >> shift & mask) - (pixel >> base & mask if base >= 0 else 0))


@compiled
def spell(coder: Coder, mixer: Mixer, page: Page, y: int, x: int) -> int:
    """Code a colour that no pattern foretold.

    Green comes first. Red and blue are predicted as their differences from it.
    """
    state = mixer.state
    depth = page.depth
    mask = (1 << page.depth) - 1
    wanted = page.pixels[y, x]
    colour = 0
    last = 0
    before_last = 0
    state.inputs = _INPUTS
    for turn in range(page.channels):
        is_colour = page.channels >= 3 and turn < 3
        shift = depth * (1 - turn if is_colour and turn < 2 else turn)
        base = depth if is_colour and turn > 0 else -1
        green = colour >> depth & mask if base >= 0 else 0
        w = _sample(page, y, x - 1, shift, base)
        n = _sample(page, y - 1, x, shift, base)
        nw = _sample(page, y - 1, x - 1, shift, base)
        ne = _sample(page, y - 1, x + 1, shift, base)
        ww = _sample(page, y, x - 2, shift, base)
        nn = _sample(page, y - 2, x, shift, base)
        plane = w + n - nw
        median = min(max(plane, min(w, n)), max(w, n))
        smooth = (10 * w + 8 * n - 4 * nw + 4 * ne - ww - nn + 8) >> 4
        guess = min(max(green + ((median + smooth + 1) >> 1), 0), mask)
        centre = guess - green
        busy = log_scale(
            abs(w - nw) + abs(n - nw) + abs(n - ne) + ((abs(w - ww) + abs(n - nn)) >> 1)
        )
        behind = 0 if page.is_first else (page.previous[y, x] >> shift & mask) - guess
        views = (
            (busy >> 1, log_scale(abs(last)) >> 2),
            (_signed_log(plane - centre), busy >> 3),
            (_signed_log(w - centre), _signed_log(n - centre)),
            (_signed_log(last), _signed_log(before_last + behind) >> 1),
            (_signed_log(w + ne - n - centre), _signed_log(2 * n - nn - centre) >> 1),
            (_signed_log(2 * w - ww - centre), _signed_log(smooth - centre)),
            (colour, guess),
            (hashed(w, n), hashed(guess, last)),
        )
        for i in range(_INPUTS):
            state.contexts[i] = hashed(hashed(hashed(100 + i, turn), views[i][0]), views[i][1])
        first_set = FIRST_SET + _SETS_OF_A_CHANNEL * turn
        difference = _code_difference(
            coder, mixer, first_set, depth, (wanted >> shift & mask) - guess
        )
        colour |= ((guess + difference) & mask) << shift
        last, before_last = difference, last
    return colour
