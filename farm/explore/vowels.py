"""Each vowel that a phone tier marks."""

import re
import unicodedata
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from farm.corpus.annotations import phone_intervals
from farm.features.phonetics.measures import FormantTracks
from farm.features.silence import FRAMES_A_SECOND
from farm.nested.setup import SPEECH, Setup

_ARPABET = re.compile(r"(A[AEHOWXY]|AXR|E[HRY]|I[HXY]|O[WY]|U[HWX])[012]?", re.I)
_ONLY_ARPABET = re.compile(r"[A-Z]{2}[012]|A[HX]|EH|I[HX]|UH", re.I)
# The IPA's, with the letters of the Nordic alphabets, and then X-SAMPA's.
_VOWELS = "aeiouyæøœɐɑɒɔəɘɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏᵻ" + "AEIOUYQV@{}&236789"
_NUCLEUS = re.compile(f"[{re.escape(_VOWELS)}]+[jw]?")
_MARKS = re.compile(r"_[A-Za-z]\b|(?<=[^\W\d])[012]$|[ˈˌːˑ:'\"%~`\\.\-\u0300-\u036f]")
_SHORTEST = 0.03  # seconds


def vowels_among(labels: Collection[str]) -> set[str]:
    """The labels of one tier that are vowels. In ARPAbet, V and Y are consonants."""
    bare = {label: _MARKS.sub("", unicodedata.normalize("NFD", label)) for label in labels}
    vowels = {label for label in labels if _NUCLEUS.fullmatch(bare[label])}
    # "uh" and "eh" are also hesitations, in a tier with vowels that ARPAbet lacks.
    arpabet = set(filter(_ARPABET.fullmatch, labels))
    foreign = {label for label in vowels - arpabet if label.upper() not in ("V", "Y")}
    is_arpabet = any(map(_ONLY_ARPABET.fullmatch, labels)) and len(arpabet) > len(foreign)
    return arpabet if is_arpabet else vowels


def annotated_vowels(setup: Setup, rows: np.ndarray) -> pd.DataFrame:
    """A row for each vowel within these utterances, with its formants over its middle half.

    In a word a vowel is named by its place, since dialects may give it different symbols.
    """
    utterances, found = setup.corpus.utterances.iloc[rows], []
    spans, words = utterances[["start", "end"]].to_numpy(), utterances["word"].to_numpy()
    for (file, speaker), own in utterances.groupby(["file", "speaker"]).indices.items():  # type: ignore[misc]
        if not (phones := phone_intervals(Path(file), speaker)):
            continue
        labels = vowels_among({label for *_, label in phones})
        vowels = sorted(p for p in phones if p[2] in labels and p[1] - p[0] >= _SHORTEST)
        middles = [(start + end) / 2 for start, end, _ in vowels]
        for n in own:
            first, last = np.searchsorted(middles, spans[n])
            for place, (start, end, label) in enumerate(vowels[first:last], 1):
                name = f"/{label}/" if words[n] == SPEECH else f"{words[n]}, vowel {place}"
                found.append((n, name, label, start, end))
    table = pd.DataFrame(found, columns=["utterance", "vowel", "phone", "start", "end"])
    if table.empty:
        return table
    table["duration"] = table["end"] - table["start"]
    table["vowel_start"] = table["start"] + table["duration"] / 4
    table["vowel_end"] = table["end"] - table["duration"] / 4
    heard = np.unique(table["utterance"])
    tracks = setup.features(FormantTracks(band=setup.corpus.band), rows[heard])
    times = table[["vowel_start", "vowel_end"]].to_numpy() - spans[table["utterance"], :1]
    frames = np.round(times * FRAMES_A_SECOND - 1).astype(int)
    medians = []
    for position, span in zip(np.searchsorted(heard, table["utterance"]), frames, strict=True):
        first, last = span.clip(0, len(tracks[position]) - 1)
        medians.append(np.median(tracks[position][first : last + 1], axis=0))
    table[["f1", "f2", "f3"]] = np.array(medians, float)
    return table.sort_values(["utterance", "start"], ignore_index=True)
