"""Continuous speech cut into pieces of equal length."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from farm.corpus.corpus import Corpus
from farm.corpus.limits import MOST_ROWS, SHORTEST_UTTERANCE
from farm.errors import InputError
from farm.files import digest


def with_pieces(corpus: Corpus, seconds: Sequence[float]) -> Corpus:
    """Append, for each length, the consecutive whole pieces of every row of continuous speech.

    Old rows keep their numbers. A remainder is left unused, and a length that the corpus
    already has is not cut again.
    """
    rows = corpus.utterances
    speech = rows[(rows["word"] == "") & (rows["piece"] == 0)]
    lengths = [length for length in dict.fromkeys(seconds) if not (rows["piece"] == length).any()]
    tables = [rows, *(_pieces(speech, float(length)) for length in lengths)]
    return replace(corpus, utterances=pd.concat(tables, ignore_index=True))


def _pieces(speech: pd.DataFrame, length: float) -> pd.DataFrame:
    if not SHORTEST_UTTERANCE <= length < 1e9:
        raise InputError(f"A piece must last at least {SHORTEST_UTTERANCE} s, not {length:g} s.")
    # Counted in samples, so that a piece is the same wherever in a file its parent lies.
    rate = speech["rate"].to_numpy()
    first, last = (np.rint(speech[edge].to_numpy() * rate) for edge in ("start", "end"))
    size = np.ceil(length * rate - 1e-6)
    counts = ((last - first) // size).astype(int)
    if counts.sum() > MOST_ROWS:
        raise InputError(f"Pieces of {length:g} s would be over {MOST_ROWS:,}. Use longer ones.")
    parent = np.repeat(np.arange(len(speech)), counts)
    size, rate = size[parent], rate[parent]
    offset = (np.arange(len(parent)) - (counts.cumsum() - counts)[parent]) * size
    pieces = speech.iloc[parent]
    ids = map(digest, pieces["id"], offset.tolist(), size.tolist())
    return pieces.assign(
        id=pd.array(list(ids), dtype="str"),
        start=(first[parent] + offset) / rate,
        end=(first[parent] + offset + size) / rate,
        piece=length,
    )
