"""Stretches in which two fingerprints agree, without comparing all pairs of recordings.

The frames of all recordings are sorted by their codes, so that like frames become neighbours.
Each frame meets a fixed number of neighbours, and a pair that is alike is extended both ways.
"""

from collections.abc import Sequence

import numba
import numpy as np
import pandas as pd

from farm.corpus.copies.fingerprints import REACH, SILENT, STEP

_LOUD = 25  # dB under a recording's usual peaks, below which a codec's own noise sets the bits
SPOKEN = 12  # the same, for what is surely speech and not the room
_LEVEL_TOLERANCE = 10  # dB by which the gain between two copies may seem to vary
_ROTATIONS = (0, 11, 22)  # of the codes, so that no one wrong bit keeps two frames apart
_NEIGHBOURS = 3
_AHEAD = 8  # frames to a second look, which hears other samples
_WRONG_BITS = 9  # of 32: copies differ in 1 to 6, unrelated frames in 16
_GIVE_UP = 60  # how far the score may fall from its best before a stretch ends
_LEAST_SCORE = 45
ENOUGH = 3.0  # seconds in common, beyond which a quarter of a recording will do, and not half
_LEAST_OVERLAP = 0.5  # seconds, where one recording ends with the other's beginning


def common_stretches(fingerprints: Sequence[np.ndarray], groups: np.ndarray) -> pd.DataFrame:
    """Where recordings of different `groups` (integers) seem to hold the same sound.

    `first` and `second` are positions in `fingerprints`. From `start` to `end` seconds, the first
    sounds like the second does `shift` seconds later. `peak` is the loudest moment, `evidence` the
    seconds of loud sound compared, and `score` how well and how long they agree. `overlap` is
    how long both run at that shift, and `shorter` the length of the shorter one.

    Two takes of a short word can agree by chance, if the voices are very alike or synthetic:
    `waveforms.compare` tells those from copies.
    """
    sizes = np.array([len(frames) for frames in fingerprints])
    edges = np.append(0, sizes.cumsum())
    codes = np.concatenate([frames["code"] for frames in fingerprints])
    depths = np.concatenate([depths_of(frames["level"]) for frames in fingerprints])
    owners = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    loud = np.flatnonzero(depths <= _LOUD).astype(np.uint32)
    seeds = np.concatenate(
        [_seeds(_sorted(codes, loud, bits), codes, owners, groups) for bits in _ROTATIONS]
    )
    seeds.sort()
    found = _extend(seeds, codes, depths, owners, edges)
    del seeds  # millions, where the voices are very alike
    pairs = owners[found[:, 0]].astype(np.int64) << 32 | owners[found[:, 0] + found[:, 2]]
    order = np.lexsort((-found[:, 5], pairs))
    kept = order[_unclaimed(found[order], pairs[order], len(codes))]
    at, length, distance, peak, count, score = found[kept].T
    first, second = owners[at], owners[at + distance]
    start, shift = at - edges[first], distance + edges[first] - edges[second]
    earliest, latest = np.maximum(-shift, 0), np.minimum(sizes[first], sizes[second] - shift)
    # The frames at a cut hear both sides of it, and so differ.
    slack = round(REACH / STEP)
    start, end = np.maximum(start - slack, earliest), np.minimum(start + length + slack, latest)
    stretches = pd.DataFrame(
        {
            "first": first,
            "second": second,
            "start": start * STEP,
            "end": end * STEP,
            "shift": shift * STEP,
            "peak": (peak - edges[first]) * STEP,
            "evidence": count * STEP,
            "score": score,
            "overlap": (latest - earliest) * STEP,
            "shorter": np.minimum(sizes[first], sizes[second]) * STEP,
        }
    )
    return substantial(stretches)


def substantial(stretches: pd.DataFrame) -> pd.DataFrame:
    """Those of pairs that share much of the shorter recording, or all that they could."""
    pairs = [stretches["first"], stretches["second"]]
    total = (stretches["end"] - stretches["start"]).groupby(pairs).transform("sum")
    # Less than this is taken for a jingle, a prompt or a noise that many recordings may hold.
    shorter = stretches["shorter"]
    enough = np.maximum(shorter / 4, np.minimum(shorter / 2, ENOUGH))
    return stretches[is_whole(stretches).groupby(pairs).transform("any") | (total >= enough)]


def is_whole(stretches: pd.DataFrame) -> pd.Series:
    """Whether each lasts for as long as both recordings run."""
    seconds = stretches["end"] - stretches["start"]
    return seconds >= np.maximum(0.9 * stretches["overlap"], _LEAST_OVERLAP)


def depths_of(levels: np.ndarray) -> np.ndarray:
    """dB below the recording's usual peaks."""
    heard = np.sort(levels[levels > SILENT])
    top = int(heard[len(heard) * 19 // 20]) if len(heard) else 0
    return (
        np.where(levels > SILENT, top - levels.astype(np.int16), 127).clip(-127, 127).astype("i1")
    )


def _sorted(codes: np.ndarray, frames: np.ndarray, rotation: int) -> np.ndarray:
    """The frames' positions in the low 32 bits, ordered by their rotated codes in the high ones."""
    keys = codes[frames].astype(np.uint64)
    keys *= np.uint64(2**32 + 1)
    keys >>= np.uint64(32 - rotation)
    keys <<= np.uint64(32)
    keys |= frames
    keys.sort()
    return keys.view(np.int64)


@numba.njit(cache=True, inline="always")
def wrong_bits(one: int, other: int) -> int:
    bits = np.int64(one ^ other)
    bits -= (bits >> 1) & 0x55555555
    bits = (bits & 0x33333333) + ((bits >> 2) & 0x33333333)
    return int((((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24) & 0xFF)


@numba.njit(cache=True)
def _seeds(
    keys: np.ndarray, codes: np.ndarray, owners: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Pairs of like frames: their distance in the high 32 bits, the first of them in the low."""
    seeds = []
    for rank in range(len(keys)):
        for neighbour in keys[rank + 1 : rank + 1 + _NEIGHBOURS]:
            here, there = keys[rank] & 0xFFFFFFFF, neighbour & 0xFFFFFFFF
            one, other = min(here, there), max(here, there)
            if other + _AHEAD >= len(codes) or groups[owners[one]] == groups[owners[other]]:
                continue
            wrong = wrong_bits(codes[one], codes[other])
            if wrong + wrong_bits(codes[one + _AHEAD], codes[other + _AHEAD]) <= 12:
                seeds.append((other - one) << 32 | one)
    return np.array(seeds, np.int64)


@numba.njit(cache=True)
def _extend(
    seeds: np.ndarray, codes: np.ndarray, depths: np.ndarray, owners: np.ndarray, edges: np.ndarray
) -> np.ndarray:
    """Rows of first frame, length, distance, loudest frame, loud frames and score."""
    found = []
    done = -1
    for seed in seeds:
        if seed <= done:
            continue
        distance, at = seed >> 32, seed & 0xFFFFFFFF
        first, second = owners[at], owners[at + distance]
        low = max(edges[first], edges[second] - distance)
        high = min(edges[first + 1], edges[second + 1] - distance)
        if done >> 32 == distance:
            low = max(low, (done & 0xFFFFFFFF) + 1)
        start, before = _walk(codes, depths, at, distance, low - 1, -1)
        end, after = _walk(codes, depths, at, distance, high, 1)
        done = distance << 32 | end
        if before + after < _LEAST_SCORE:
            continue
        count, peak, top = 0, at, 127
        for frame in range(start, end + 1):
            pair = depths[frame], depths[frame + distance]
            if max(pair) <= _LOUD:
                count += 1
                if min(pair) < top:
                    peak, top = frame, min(pair)
        if top <= SPOKEN:
            found.extend([start, end + 1 - start, distance, peak, count, before + after])
    return np.array(found, np.int64).reshape(-1, 6)


@numba.njit(cache=True)
def _walk(
    codes: np.ndarray, depths: np.ndarray, at: int, distance: int, limit: int, step: int
) -> tuple[int, int]:
    """The frame at which the score is best, and that score. Pauses count for nothing."""
    gain = depths[at] - depths[at + distance]
    score, best, reached = 0, 0, at
    for frame in range(at + step, limit, step):
        one, other = depths[frame], depths[frame + distance]
        if min(one, other) <= _LOUD and abs(one - other - gain) > _LEVEL_TOLERANCE:
            score -= _WRONG_BITS
        elif max(one, other) <= _LOUD:
            score += _WRONG_BITS - wrong_bits(codes[frame], codes[frame + distance])
        if score >= best:
            best, reached = score, frame
        elif score < best - _GIVE_UP:
            break
    return reached, best


@numba.njit(cache=True)
def _unclaimed(found: np.ndarray, pairs: np.ndarray, frames: int) -> np.ndarray:
    """Whether most of each stretch lies outside the earlier ones of its pair of recordings.

    A stretch also agrees, less well, when shifted by a frame, or with another take of its word.
    """
    claims = np.full(frames, -1, np.int32)
    kept = np.zeros(len(found), np.bool_)
    number = 0
    for index in range(len(found)):
        number += index > 0 and pairs[index] != pairs[index - 1]
        at, length, distance = found[index, :3]
        one, other = claims[at : at + length], claims[at + distance : at + distance + length]
        if 2 * np.sum((one == number) | (other == number)) < length:
            kept[index] = True
            one[:], other[:] = number, number
    return kept
