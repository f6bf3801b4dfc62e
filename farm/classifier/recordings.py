"""What a classifier is asked about: audio files and manifests, as one table."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

import pandas as pd

from farm.corpus.corpus import Corpus
from farm.corpus.labels import label_key
from farm.corpus.load import load_corpus, load_files
from farm.errors import InputError

MANIFEST_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")
_COLUMNS = ["path", "start", "end", "speaker", "word", "reason"]
_AUDIO_COLUMNS = ["file", "checksum", "channel", "bandwidth"]
_BATCH_SECONDS = 600


def read_recordings(
    sources: Sequence[Path],
    *,
    speaker: str | None,
    columns: Mapping[str, str] | None,
    channel: int | None,
    skip_bad: bool,
) -> pd.DataFrame:
    """A row for each file or manifest row, in the order given. `reason` says why one is unusable.

    An audio file belongs to `speaker`, or else is a speaker of its own.
    """
    if not sources:
        raise InputError("There is nothing to classify. Give audio files or a manifest.")
    if folders := [source for source in sources if source.is_dir()]:
        raise InputError(f"{folders[0]} is a folder. Give the audio files in it, or a manifest.")
    tables = []
    for are_manifests, paths in groupby(sources, lambda p: p.suffix.lower() in MANIFEST_SUFFIXES):
        if are_manifests:
            load = partial(load_corpus, columns=columns, channel=channel, skip_bad=skip_bad)
            tables += [_rows(load(path, labelled=False)) for path in paths]
        else:
            rows = _rows(load_files(paths, channel=channel, skip_bad=skip_bad))
            tables.append(rows.assign(speaker=speaker) if speaker else rows)
    return pd.concat(tables, ignore_index=True)


def word_in_name(path: str, words: Sequence[str]) -> str:
    """The one word that the file's name holds, as `anna_dörr_2.wav` does, or else ""."""

    def spaced(text: str) -> str:
        return " {} ".format(" ".join(re.findall(r"[^\W_]+", label_key(text))))

    name = spaced(Path(path.replace("\\", "/")).stem)
    found = [word for word in words if spaced(word) in name]
    return found[0] if len(found) == 1 else ""


def batches(rows: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """A few minutes of audio at a time, a file's rows together, so that memory stays bounded."""
    ordered = rows.sort_values("file", kind="stable")
    seconds = ordered["end"] - ordered["start"]
    for _, batch in ordered.groupby((seconds.cumsum() - seconds) // _BATCH_SECONDS):
        yield batch


def _rows(corpus: Corpus) -> pd.DataFrame:
    usable = corpus.utterances.assign(reason="")[["row", *_COLUMNS, *_AUDIO_COLUMNS]]
    if corpus.left_out.empty:
        return usable.sort_values("row")
    rows = pd.concat([usable, corpus.left_out.assign(word="", channel=0)])
    return rows.sort_values("row")
