"""Telling a copy from a background: a noise, a hum or a jingle that different speech lies in.

Two recordings agree wherever a common background is all that is heard. What gives it away is that
both also hold speech of their own, between those stretches or beside them.
"""

from collections.abc import Sequence
from functools import cache

import numba
import numpy as np
import pandas as pd

from farm.corpus.copies.fingerprints import REACH, STEP
from farm.corpus.copies.search import ENOUGH, SPOKEN, depths_of, is_whole, wrong_bits

_Frames = tuple[np.ndarray, np.ndarray]  # codes and depths

_OWN_SHARE = 0.2  # of the speech among the stretches: a poor copy loses less than this
_OWN_SECONDS = 0.13  # of sound beside a short match: less than any word
_HEARD = 20  # dB under a recording's usual peaks, which a word beside a louder jingle reaches
_WRONG_BITS = 9  # of 32, on average over `_SYLLABLE` frames, where a voice drowns the common sound
_SYLLABLE = 9
_EDGE = round(REACH / STEP)  # frames that hear both sides of a cut


def without_background(stretches: pd.DataFrame, fingerprints: Sequence[np.ndarray]) -> pd.DataFrame:
    """Those of `search.common_stretches` in which the speech itself is shared."""
    spans = np.rint(stretches[["start", "end", "shift"]].to_numpy(float) / STEP).astype(int)
    seconds = (stretches["end"] - stretches["start"]).to_numpy()
    scores = stretches["score"].to_numpy()
    wholes, kept = is_whole(stretches).to_numpy(), np.zeros(len(stretches), bool)

    @cache
    def frames(recording: int) -> _Frames:
        return fingerprints[recording]["code"].copy(), depths_of(fingerprints[recording]["level"])

    for (first, second), rows in stretches.groupby(["first", "second"]).indices.items():  # type: ignore[misc]
        pair = frames(first), frames(second)
        share, beside = _own_speech(pair, spans[rows])
        if share <= _OWN_SHARE:
            is_long = seconds[rows].sum() >= ENOUGH
            kept[rows] = is_long or wholes[rows].any() or beside <= _OWN_SECONDS
        else:  # one may stand alone: a recorded question beside a noise, or an overlap beside luck
            outweighs = wholes[rows] & (2 * scores[rows] > scores[rows].sum())
            for row in rows[outweighs | (seconds[rows] >= ENOUGH)]:
                kept[row] = _own_speech(pair, spans[[row]])[0] <= _OWN_SHARE
    return stretches[kept]


@numba.njit(cache=True)
def _own_speech(pair: tuple[_Frames, _Frames], spans: np.ndarray) -> tuple[float, float]:
    """What the spans (start, end and shift, in frames) leave unmatched, in the recording that has
    less: a share of the speech from the first span to the last, and seconds of sound beyond."""
    share, beside = 1.0, np.inf
    for side in range(2):
        (codes, depths), others = pair[side], pair[1 - side][0]
        matched, first, last = np.zeros(len(codes), np.bool_), len(codes), 0
        for span in range(len(spans)):
            shift = spans[span, 2]
            start, end = spans[span, 0] + side * shift, spans[span, 1] + side * shift
            _mark(matched, codes, others, start, end, -shift if side else shift)
            first, last = min(first, start), max(last, end)
        spoken = own = heard = 0
        for frame in range(len(codes)):
            if not first <= frame < last:
                heard += depths[frame] <= _HEARD
            elif depths[frame] <= SPOKEN:
                spoken, own = spoken + 1, own + (not matched[frame])
        share, beside = min(share, own / max(spoken, 1)), min(beside, heard * STEP)
    return share, beside


@numba.njit(cache=True)
def _mark(
    matched: np.ndarray, codes: np.ndarray, others: np.ndarray, start: int, end: int, shift: int
) -> None:
    """The frames of a span around which the codes agree."""
    for frame in range(start, end):
        wrong, low = 0, frame - _SYLLABLE // 2
        for near in range(max(low, start + _EDGE), min(low + _SYLLABLE, end - _EDGE)):
            wrong += wrong_bits(codes[near], others[near + shift])
        matched[frame] |= wrong <= _WRONG_BITS * _SYLLABLE
