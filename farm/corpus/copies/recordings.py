"""Which stretches of a corpus's recordings are copies of each other. The answer is cached."""

import numpy as np
import pandas as pd

from farm.corpus import memo
from farm.corpus.audio import read_utterances
from farm.corpus.copies.waveforms import Verdict, compare
from farm.corpus.inspection import fingerprints_of
from farm.files import digest

_VERSION = 3  # raise it when the same fingerprints give other copies
_COLUMNS = {"first": int, "second": int} | dict.fromkeys(
    ("start", "end", "shift", "overlap"), float
)
_CANDIDATES = 2  # other recordings that each is compared with by waveform
_EXCERPT = 1.5  # seconds compared
_BRIEF = 1.5  # seconds of loud sound, beyond which fingerprints do not agree by chance
_PAIRS_A_ROUND = 1000


def copied_stretches(recordings: pd.DataFrame) -> pd.DataFrame:
    """Copies between rows of `file`, `checksum`, `channel` and `group`, of different groups.

    From `start` to `end`, the `first` row holds what the `second` does `shift` seconds later.
    At that shift, both run for `overlap` seconds.
    """
    groups = pd.factorize(recordings["group"])[0]
    if not groups.any():
        return pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)
    audio = recordings[["checksum", "channel"]].to_dict("list")
    key = digest("copies", _VERSION, audio, groups.tobytes())
    if (found := memo.recall([key]).get(key)) is None:
        found = _find(recordings, groups)[list(_COLUMNS)].to_dict("list")
        memo.remember({key: found})
    return pd.DataFrame(found).astype(_COLUMNS)


def _find(recordings: pd.DataFrame, groups: np.ndarray) -> pd.DataFrame:
    from farm.corpus.copies.background import without_background  # loads Numba
    from farm.corpus.copies.search import common_stretches, substantial

    fingerprints = fingerprints_of(recordings)
    stretches = without_background(common_stretches(fingerprints, groups), fingerprints)
    pair = ["first", "second"]
    best = stretches.sort_values("score", ascending=False, kind="stable").drop_duplicates(pair)
    # A recording's copy is the one most like it, however many takes resemble it.
    sides = pd.Series(best[pair].to_numpy().ravel())
    ranks = sides.groupby(sides).cumcount().to_numpy().reshape(-1, 2)
    best = _confirmed(best[ranks.min(axis=1) < _CANDIDATES], recordings)
    others = _confirmed(stretches.drop(best.index).merge(best[pair]), recordings)
    found = substantial(pd.concat([best, others], ignore_index=True))
    # Chance gives a speaker one likely match, but not one for most of their recordings.
    is_matched = np.isin(np.arange(len(groups)), found[pair])
    is_mostly = (np.bincount(groups, is_matched) > np.bincount(groups) / 2)[groups]
    is_sure = found.groupby(pair)["verdict"].transform("max") == Verdict.COPY
    return found[is_sure | is_mostly[found["first"]] | is_mostly[found["second"]]]


def _confirmed(stretches: pd.DataFrame, recordings: pd.DataFrame) -> pd.DataFrame:
    stretches = stretches.sort_values(["first", "second"], kind="stable")
    verdicts = [
        verdict
        for at in range(0, len(stretches), _PAIRS_A_ROUND)
        for verdict in _compare(stretches.iloc[at : at + _PAIRS_A_ROUND], recordings)
    ]
    stretches = stretches.assign(verdict=np.array(verdicts, int))
    return stretches[stretches["verdict"] != Verdict.DIFFERENT]


def _compare(stretches: pd.DataFrame, recordings: pd.DataFrame) -> list[Verdict]:
    start = np.maximum(stretches["start"], stretches["peak"] - _EXCERPT / 2).to_numpy()
    end = np.minimum(stretches["end"].to_numpy(), start + _EXCERPT)
    shift = stretches["shift"].to_numpy()
    excerpts = [
        recordings.iloc[stretches["first"]].assign(start=start, end=end),
        recordings.iloc[stretches["second"]].assign(start=(start + shift).clip(0), end=end + shift),
    ]
    clips = read_utterances(pd.concat(excerpts))
    return [
        compare(clips[index], clips[index + len(stretches)], is_brief=evidence < _BRIEF)
        for index, evidence in enumerate(stretches["evidence"])
    ]
