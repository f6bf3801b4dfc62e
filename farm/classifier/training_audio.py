"""What a classifier keeps of its training audio, so that it is never tested on it unawares.

It is hashes, and an unordered sample of fingerprint codes: no sound or name can be read from them.
"""

import numpy as np
import pandas as pd

from farm.corpus.copies.fingerprints import STEP
from farm.corpus.inspection import fingerprints_of
from farm.models.model import State

_LOUD = 15  # dB under an utterance's peaks
_MOST_CODES, _CODES_A_SPEAKER = 150_000, 200
# An MP3 copy keeps a sixth to a third of the codes exactly. Other speakers share up to a tenth,
# but about as many with several training speakers, where a copy has one source.
_LEAST_CODES, _LEAST_SHARE, _LEAST_LEAD = 25, 0.08, 4


def record(utterances: pd.DataFrame) -> State:
    """For rows of `Corpus.utterances`."""
    codes = _codes(utterances).drop_duplicates("code", keep=False)  # those that tell one speaker
    owners, speakers = pd.factorize(codes["speaker"])
    one_in = len(codes) // max(_MOST_CODES, _CODES_A_SPEAKER * len(speakers)) + 1
    kept = np.flatnonzero(_sampled(codes["code"], one_in))
    kept = kept[np.argsort(codes["code"].to_numpy()[kept])]
    return {
        "utterances": np.unique(_numbers(utterances["id"])),
        "files": np.unique(_numbers(utterances["checksum"])),
        "codes": codes["code"].to_numpy(np.uint32)[kept],
        "owners": owners[kept].astype(np.min_scalar_type(len(speakers))),
        "one_in": np.array([one_in]),
    }


def heard_before(known: State, utterances: pd.DataFrame, *, files: bool = True) -> pd.Series:
    """For each row that trained the classifier, how. `files` counts other parts of a recording."""
    copied = utterances["speaker"].isin(_copied_speakers(known, utterances))
    same_file = np.isin(_numbers(utterances["checksum"]), known["files"]) & files
    same = np.isin(_numbers(utterances["id"]), known["utterances"])
    ways = ["the same audio", "the same recording", "a copy that was cut or re-encoded"]
    found = pd.Series(np.select([same, same_file, copied], ways, ""), utterances.index)
    return found[found != ""]


def _copied_speakers(known: State, utterances: pd.DataFrame) -> list[str]:
    codes = _codes(utterances)
    codes = codes[_sampled(codes["code"], known["one_in"].item())]
    sizes, their_sizes = codes["speaker"].value_counts(), np.bincount(known["owners"])
    # In long, repetitive speech a like voice matches by chance, nearly as often as one's own does.
    chance = codes.groupby("speaker", observed=True)["recurs"].mean() / 2
    met = codes.merge(pd.DataFrame({"code": known["codes"], "owner": known["owners"]}))
    copied = []
    for speaker, owners in met.groupby("speaker")["owner"]:
        counts = owners.value_counts()
        best, second = [*counts.iloc[:2], 0][:2]
        share = best / min(sizes[speaker], their_sizes[counts.index[0]])
        enough = max(_LEAST_CODES, _LEAST_LEAD * second)
        if best >= enough and share >= max(_LEAST_SHARE, chance[speaker]):
            copied.append(str(speaker))
    return copied


def _codes(utterances: pd.DataFrame) -> pd.DataFrame:
    """Each speaker's distinct codes, from the loud frames of their utterances, and which recur."""
    recording = ["file", "checksum", "channel"]
    numbers = utterances.groupby(recording, sort=False).ngroup()
    prints = fingerprints_of(utterances.drop_duplicates(recording))
    parts = []
    for number, start, end in zip(numbers, utterances["start"], utterances["end"], strict=True):
        frames = prints[number][int(start / STEP) : int(end / STEP) + 1]
        levels = np.sort(frames["level"].astype(int))
        floor = levels[len(levels) * 19 // 20] - _LOUD if len(levels) else 0
        parts.append(frames["code"][frames["level"] >= floor])
    speakers = utterances["speaker"].astype("category").array.repeat([*map(len, parts)])
    codes = pd.DataFrame({"speaker": speakers, "code": np.concatenate(parts)})
    return codes.assign(recurs=codes.duplicated(keep=False)).drop_duplicates()


def _sampled(codes: pd.Series, one_in: int) -> np.ndarray:
    """The same codes on both sides. Multiplying spreads them, since their bits are not even."""
    return (codes.to_numpy(np.uint64) * np.uint64(2_654_435_761) >> np.uint64(20)) % one_in == 0


def _numbers(hashes: pd.Series) -> np.ndarray:
    return np.array([int(text[:15], 16) for text in hashes], np.int64)
