"""What a classifier is asked about: audio files and manifests, as one table."""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import soundfile

from farm.corpus.corpus import Corpus
from farm.corpus.labels import label_key
from farm.corpus.load import load_corpus, load_files
from farm.corpus.tables import TABLE_SUFFIXES, read_frame, read_table
from farm.errors import InputError

_COLUMNS = ["path", "start", "end", "speaker", "word", "reason"]
_AUDIO_COLUMNS = ["file", "checksum", "channel", "bandwidth"]
_BATCH_SECONDS = 600
_OWN = "own:"  # marks a column of the manifest, as the user wrote it
_MOST_CHANNELS = 8


@contextmanager
def as_files(
    sources: Any, rate: int | None
) -> Iterator[tuple[list[Path | pd.DataFrame], dict[str, str]]]:
    """The sources as a list, with arrays written to passing files, and the names of those.

    An array thus meets the same checks and resampling as any recording.
    """
    single = isinstance(sources, str | PathLike | pd.DataFrame) or _is_pair(sources)
    single |= isinstance(sources, np.ndarray) and sources.dtype.kind in "fiu"
    listed, names = [sources] if single else list(sources), {}
    with tempfile.TemporaryDirectory() as scratch:
        for number, source in enumerate(listed):
            if isinstance(source, str | PathLike):
                listed[number] = Path(source).expanduser()
            elif not isinstance(source, pd.DataFrame):
                listed[number] = path = Path(scratch, f"{number}.wav")
                names[str(path)] = name = f"array {number + 1}"
                _write(path, name, *(source if _is_pair(source) else (source, rate)))
        yield listed, names


def _is_pair(source: Any) -> bool:
    """Samples and their rate, as soundfile and librosa give them."""
    return isinstance(source, tuple) and [*map(np.ndim, source)] in ([1, 0], [2, 0])


def _write(path: Path, name: str, given: Any, rate: int | None) -> None:
    samples = np.asarray(given)
    if samples.ndim not in (1, 2) or not (
        samples.dtype.kind == "f" or samples.dtype in ("int16", "int32")
    ):
        raise InputError(
            f"{name} is no path, DataFrame or audio. Audio is an array of floats, int16 or int32."
        )
    if not isinstance(rate, Real) or rate < 1:
        raise InputError(f"{name} needs its samples a second: pass rate=16000, or whatever it is.")
    if samples.dtype.kind == "i":
        samples = samples / -np.iinfo(samples.dtype).min
    if samples.ndim == 2 and samples.shape[0] < samples.shape[1]:  # channels first
        samples = samples.T
    if samples.ndim == 2 and samples.shape[1] > _MOST_CHANNELS:
        raise InputError(f"{name} would have {samples.shape[1]} channels. Give a list of arrays.")
    soundfile.write(path, samples.astype(np.float32), int(rate), "FLOAT")


def read_recordings(
    sources: Sequence[Path | pd.DataFrame],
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
    if folders := [source for source in sources if isinstance(source, Path) and source.is_dir()]:
        raise InputError(
            f"{folders[0]} is a folder. Give the audio files in it, as in {folders[0] / '*.wav'}, "
            "or a manifest."
        )
    tables = []
    for are_manifests, paths in groupby(sources, _is_manifest):
        if are_manifests:
            load = partial(load_corpus, columns=columns, channel=channel, skip_bad=skip_bad)
            tables += [_with_cells(_rows(load(p, labelled=False)), p, columns) for p in paths]
        else:
            rows = _rows(load_files(map(str, paths), channel=channel, skip_bad=skip_bad))
            tables.append(rows.assign(speaker=speaker) if speaker else rows)
    return pd.concat(tables, ignore_index=True)


def with_own_columns(answers: pd.DataFrame, rows: pd.DataFrame, by: str) -> pd.DataFrame:
    """The manifest's columns follow the answers: for speakers, those that describe a speaker."""
    own = rows.filter(regex=f"^{_OWN}").rename(columns=lambda name: name.removeprefix(_OWN))
    shown = ["path", "start", "end", "word", "speaker"]
    own = own.drop(columns=answers.columns.intersection(shown), errors="ignore")
    if by == "speaker":
        speakers = own.drop(columns=shown, errors="ignore").groupby(rows["speaker"], sort=False)
        own = speakers.first().loc[:, (speakers.nunique() <= 1).all()].set_axis(answers.index)
    taken = {name: f"manifest_{name}" for name in own if name in answers}
    return answers.join(own.rename(columns=taken))


def _with_cells(
    rows: pd.DataFrame, source: Path | pd.DataFrame, columns: Mapping[str, str] | None
) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        cells = read_frame(source, ["path"], columns)
    else:
        cells = read_table(source, ["path"], columns)
    return rows.join(cells.add_prefix(_OWN), on="row")


def _is_manifest(source: Path | pd.DataFrame) -> bool:
    return isinstance(source, pd.DataFrame) or source.suffix.lower() in TABLE_SUFFIXES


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
