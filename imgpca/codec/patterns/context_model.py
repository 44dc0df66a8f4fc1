"""Codes a page by asking, of each pixel, whether it is what followed its surroundings before."""

from typing import NamedTuple

import numpy as np

from imgpca.codec.entropy.arithmetic import PROBABILITY_BITS, Coder, code_bit, has_run_out
from imgpca.codec.entropy.mixing import Mixer, code_mixed, hashed, new_mixer, top_bits
from imgpca.codec.jit.kernel import Array, Record, compiled, inlined, kernel, new_record, unsigned
from imgpca.codec.jit.lanes import bit_length
from imgpca.codec.patterns.literals import spell
from imgpca.codec.patterns.page import FORESEEN, MARGIN, RECALLED, SPELT, Page

# Earlier pixels as (rows down, columns right), nearest first. A pattern is the first so many.
_NEIGHBOURS = np.array(
    [
        *[(0, -1), (-1, 0), (-1, -1), (-1, 1), (0, -2), (-2, 0), (-1, -2), (-1, 2)],
        *[(-2, -1), (-2, 1), (-2, -2), (-2, 2), (0, -3), (-3, 0), (-1, -3), (-1, 3)],
        *[(-3, -1), (-3, 1), (-2, -3), (-2, 3), (-3, -2), (-3, 2), (0, -4), (-4, 0)],
    ]
)
_LENGTHS = np.array([24, 12, 6, 4, 2, 1])
_ABOVE, _WIDELY_BEHIND, _BEHIND = range(len(_LENGTHS), len(_LENGTHS) + 3)
_PATTERNS = _BEHIND + 1
_MOST_CANDIDATES = 8
_CANDIDATES_IN_A_PHOTO = 2
_CALM_COLUMNS = 10
_LONGEST_RUN = 15
_CHECK, _LATEST, _EARLIER = range(3)
_FLAT_BITS = 28

_STATE = np.dtype(
    [
        ("patterns", np.int64),
        ("index_shift", np.int64),
        ("hashes", np.int64, _PATTERNS),
        ("slots", np.int64, _PATTERNS),
        ("runs", np.int64, _PATTERNS),  # 0 where the pattern is new.
        ("colours", np.int64, (2, _PATTERNS)),
        ("refused", np.int64, _MOST_CANDIDATES + 1),
        ("flat_misses", np.int64, 32),
        ("flat_counts", np.int64, 32),
    ]
)


class Memory(NamedTuple):
    state: Record
    table: Array
    """Each pattern has its check above its run, and the last two colours that followed it."""
    mixer: Mixer


def new_memory(table_bits: int) -> Memory:
    state = new_record(_STATE)
    state.index_shift = 64 - table_bits
    state.flat_misses = 1 << (_FLAT_BITS - 6)
    return Memory(state, np.zeros((1 << table_bits, 3), np.int64), new_mixer(table_bits + 2))


@inlined
def _code_flat(coder: Coder, state: Record, context: int, is_miss: int) -> int:
    chance = state.flat_misses[context]
    is_miss = code_bit(
        coder, min(max(chance >> (_FLAT_BITS - PROBABILITY_BITS), 1), 65535), is_miss
    )
    state.flat_counts[context] += 1
    slowness = min(bit_length(state.flat_counts[context]) + 1, 12)
    state.flat_misses[context] += ((is_miss << _FLAT_BITS) - chance) >> slowness
    return is_miss


@compiled
def _look_up(memory: Memory, page: Page, y: int, x: int) -> None:
    state = memory.state
    pixels = page.pixels
    previous = page.previous
    running = 0
    done = 0
    for pattern in range(len(_LENGTHS) - 1, -1, -1):
        for i in range(done, _LENGTHS[pattern]):
            running = hashed(
                running, pixels[unsigned(y + _NEIGHBOURS[i, 0]), unsigned(x + _NEIGHBOURS[i, 1])]
            )
        state.hashes[pattern] = running
        done = _LENGTHS[pattern]
    state.hashes[_ABOVE] = hashed(_ABOVE, pixels[y - 1, x])
    if not page.is_first:
        state.hashes[_BEHIND] = hashed(hashed(state.hashes[4], _BEHIND), previous[y, x])
        running = hashed(hashed(state.hashes[3], _WIDELY_BEHIND), previous[y, x])
        running = hashed(hashed(running, previous[y, x - 1]), previous[y, x + 1])
        state.hashes[_WIDELY_BEHIND] = hashed(
            hashed(running, previous[y - 1, x]), previous[y + 1, x]
        )
    for pattern in range(state.patterns):
        state.slots[pattern] = top_bits(state.hashes[pattern], state.index_shift)
        slot = memory.table[unsigned(state.slots[pattern])]
        is_known = slot[_CHECK] >> 4 == state.hashes[pattern] >> 4
        state.runs[pattern] = slot[_CHECK] & _LONGEST_RUN if is_known else 0
        state.colours[0, pattern] = slot[_LATEST]
        state.colours[1, pattern] = slot[_EARLIER]


@compiled
def _remember(memory: Memory, colour: int) -> None:
    state = memory.state
    for pattern in range(state.patterns):
        slot = memory.table[unsigned(state.slots[pattern])]
        run = state.runs[pattern]
        latest = state.colours[0, pattern]
        is_repeat = run > 0 and latest == colour
        slot[_EARLIER] = state.colours[1, pattern] if is_repeat else latest if run else colour
        slot[_LATEST] = colour
        slot[_CHECK] = state.hashes[pattern] >> 4 << 4 | (
            min(run + 1, _LONGEST_RUN) if is_repeat else 1
        )


@compiled
def _ask(coder: Coder, memory: Memory, page: Page, y: int, x: int, rank: int, colour: int) -> int:
    """Code whether the pixel is this colour, given that it is none of the `rank` asked before."""
    state = memory.state
    mixer = memory.mixer.state
    pixels = page.pixels
    votes = 0
    runs = 0
    longest = _PATTERNS
    for pattern in range(state.patterns - 1, -1, -1):
        run = state.runs[pattern]
        vote = (
            0
            if run == 0
            else 1
            if state.colours[0, pattern] == colour
            else 2
            if state.colours[1, pattern] == colour
            else 3
        )
        votes = 4 * votes + vote
        if vote == 1:
            runs = 16 * (runs & 15) + run
            longest = pattern
        mixer.contexts[4 + pattern] = hashed(hashed(state.hashes[pattern], colour), min(rank, 1))
    alike = 0
    for i in range(6):
        alike = 2 * alike + int(pixels[y + _NEIGHBOURS[i, 0], x + _NEIGHBOURS[i, 1]] == colour)
    if not page.is_first:
        for down, right in ((0, 0), (0, 1), (1, 0), (0, -1), (-1, 0)):
            alike = 2 * alike + int(page.previous[y + down, x + right] == colour)
    lately = 9 * page.outcomes[x - 1] + 3 * page.outcomes[x] + page.outcomes[x + 1]
    mixer.contexts[0] = hashed(hashed(20 + rank, votes), 0)
    mixer.contexts[1] = hashed(hashed(30 + min(rank, 2), longest), runs)
    mixer.contexts[2] = hashed(hashed(40 + min(rank, 2), alike), longest)
    mixer.contexts[3] = hashed(hashed(50 + rank, lately), votes & 63)
    mixer.inputs = 4 + state.patterns
    mixer.set = 8 * min(rank, 2) + min(longest, 7)
    return code_mixed(coder, memory.mixer, 0, int(pixels[y, x] == colour))


@inlined
def _is_refused(state: Record, count: int, colour: int) -> bool:
    found = False
    for i in range(count):
        found |= state.refused[i] == colour
    return found


@compiled
def _code_pixel(coder: Coder, memory: Memory, page: Page, y: int, x: int, rank: int) -> int:
    """Ask for each pattern's latest colour, then each one's earlier; returns the outcome."""
    state = memory.state
    _look_up(memory, page, y, x)
    is_photo = page.outcomes[x - 1] == page.outcomes[x] == page.outcomes[x + 1] == SPELT
    most = _CANDIDATES_IN_A_PHOTO if is_photo else _MOST_CANDIDATES
    outcome = SPELT
    colour = 0
    for turn in range(2 * state.patterns):
        age = int(turn >= state.patterns)
        # On later pages, the patterns that look behind come first.
        pattern = (turn - age * state.patterns + _ABOVE + 1) % state.patterns
        colour = state.colours[age, pattern]
        if rank < most and state.runs[pattern] and not _is_refused(state, rank, colour):
            if _ask(coder, memory, page, y, x, rank, colour):
                outcome = RECALLED if rank else FORESEEN
                break
            state.refused[rank] = colour
            rank += 1
    if outcome == SPELT:
        colour = spell(coder, memory.mixer, page, y, x)
    page.pixels[y, x] = colour
    _remember(memory, colour)
    return outcome


@kernel
def code_page(coder: Coder, memory: Memory, page: Page) -> int:
    """Code a page, and return how many rows were done before the coder ran out.

    A reader fills `page.pixels`.
    """
    state = memory.state
    pixels = page.pixels
    state.patterns = _ABOVE + 1 if page.is_first else _PATTERNS
    for y in range(MARGIN, len(pixels) - MARGIN):
        row = pixels[y]
        calm = 0
        above = pixels[y - 1]
        second = pixels[y - 2]
        third = pixels[y - 3]
        behind = page.previous[y]
        for x in range(MARGIN, len(row) - MARGIN):
            left = row[unsigned(x - 1)]
            ahead = unsigned(x + 3)
            is_calm = left == row[unsigned(x - 2)] == above[ahead] == second[ahead] == third[ahead]
            calm = calm + 1 if is_calm else 0
            if calm >= _CALM_COLUMNS:  # Flat ground, where most pixels of a screenshot end.
                context = min(bit_length(calm), 9)
                if not page.is_first and behind[x] != behind[x - 1]:
                    context += 16
                if not _code_flat(coder, state, context, int(row[unsigned(x)] != left)):
                    row[unsigned(x)] = left
                    page.outcomes[unsigned(x)] = FORESEEN
                    continue
                state.refused[0] = left
            page.outcomes[x] = _code_pixel(coder, memory, page, y, x, int(calm >= _CALM_COLUMNS))
        if has_run_out(coder):
            return y - MARGIN
    return len(pixels) - 2 * MARGIN
