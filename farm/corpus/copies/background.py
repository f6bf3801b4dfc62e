"""Telling a copy from a background: a noise, a hum or a jingle that different speech lies in.

Two recordings agree wherever a common background is all that is heard. What gives it away is that
both also hold speech of their own, between those stretches or beside them.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from farm.corpus.copies.fingerprints import REACH, STEP
from farm.corpus.copies.search import ENOUGH, SPOKEN, depths_of, is_whole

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
    wholes, kept = is_whole(stretches).to_numpy(), np.zeros(len(stretches), bool)
    for (first, second), rows in stretches.groupby(["first", "second"]).indices.items():
        pair = fingerprints[first], fingerprints[second]
        share, beside = _own_speech(*pair, spans[rows])
        if share <= _OWN_SHARE:
            is_long = seconds[rows].sum() >= ENOUGH
            kept[rows] = is_long or wholes[rows].any() or beside <= _OWN_SECONDS
        else:  # such as a recorded question, in recordings that also share a noise
            for row in rows[seconds[rows] >= ENOUGH]:
                kept[row] = _own_speech(*pair, spans[[row]])[0] <= _OWN_SHARE
    return stretches[kept]


def _own_speech(one: np.ndarray, other: np.ndarray, spans: np.ndarray) -> tuple[float, float]:
    """What the spans (start, end and shift, in frames) leave unmatched, in the recording that has
    less: a share of the speech from the first span to the last, and seconds of sound beyond."""
    matched = np.zeros(len(one), bool), np.zeros(len(other), bool)
    for start, end, shift in spans:
        wrong = np.bitwise_count(
            one["code"][start:end] ^ other["code"][start + shift : end + shift]
        )
        wrong[:_EDGE] = wrong[-_EDGE:] = 0
        sums = np.convolve(wrong, np.ones(_SYLLABLE))[_SYLLABLE // 2 :][: len(wrong)]
        agrees = sums <= _WRONG_BITS * _SYLLABLE
        matched[0][start:end] |= agrees
        matched[1][start + shift : end + shift] |= agrees
    shares, seconds = [], []
    for frames, own, shift in zip((one, other), matched, (0, spans[:, 2]), strict=True):
        depths = depths_of(frames["level"])
        among = slice(min(spans[:, 0] + shift), max(spans[:, 1] + shift))
        spoken = depths[among] <= SPOKEN
        shares.append(np.sum(spoken & ~own[among]) / max(spoken.sum(), 1))
        seconds.append(np.sum(np.delete(depths, among) <= _HEARD) * STEP)
    return min(shares), min(seconds)
