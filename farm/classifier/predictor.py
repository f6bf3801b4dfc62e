"""What a classifier and a locator share: reading recordings, and turning the unfit ones away."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from farm.classifier.recordings import as_files, batches, read_recordings, word_in_name
from farm.classifier.screening import hold_speech, speech_seconds
from farm.corpus.audio import read_utterances
from farm.corpus.labels import label_key, listing
from farm.corpus.limits import LONGEST_WORD
from farm.errors import InputError, worded
from farm.output import write_output
from farm.tables import write_csv

Source = str | PathLike[str]
Recordings: TypeAlias = Source | pd.DataFrame | np.ndarray | tuple[np.ndarray, int]
By = Literal["utterance", "speaker"]
Heard = list[tuple[np.ndarray, str, np.ndarray]]  # some rows, their word and their scores

NOT_SPEECH = "not the sound of speech"


def require_unit(by: str) -> None:
    if by not in ("utterance", "speaker"):
        raise InputError(f"by={by!r}: use 'utterance' or 'speaker'.")


class Predictor(ABC):
    band: float  # Hz
    least_speech: float  # seconds
    measured: Mapping[str, Any]  # the nested figures, and what they came from

    @property
    @abstractmethod
    def words(self) -> list[str]:
        """Empty for continuous speech."""

    @abstractmethod
    def files(self) -> dict[str, bytes]:
        """What its folder holds, by name."""

    @abstractmethod
    def score(self, clips: Sequence[np.ndarray], word: str = "") -> np.ndarray:
        """Unscreened scores of 16 kHz mono samples, a row for each clip."""

    @abstractmethod
    def predict(
        self,
        sources: Recordings | Iterable[Recordings],
        *,
        by: By = "utterance",
        skip_bad: bool = False,
    ) -> pd.DataFrame:
        """A row for each utterance or speaker, with an answer or a `reason` why there is none."""

    def save(self, path: Source) -> None:
        path, files = Path(path).expanduser(), self.files()
        # A report that is there stays only if it is about this very classifier.
        if not all((path / n).is_file() and (path / n).read_bytes() == d for n, d in files.items()):
            write_output(path, "train", files)

    def predict_bytes(
        self,
        recordings: Sequence[bytes],
        *,
        by: By = "utterance",
        words: Sequence[str] | None = None,
        speakers: Sequence[str] | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """`predict` for the contents of audio files. What is not audio gets a reason."""
        names = [f"recording-{number}" for number in range(1, len(recordings) + 1)]
        table = pd.DataFrame({"path": names, "word": words, "speaker": speakers})
        with tempfile.TemporaryDirectory() as scratch:
            for name, data in zip(names, recordings, strict=True):
                Path(scratch, name).write_bytes(data)
            write_csv(manifest := Path(scratch, "manifest.csv"), table)
            answers = self.predict(manifest, by=by, skip_bad=True, **options)
        return answers.loc[:, :"reason"].join(answers.filter(["surface"]))

    def _listen(
        self,
        sources: Recordings | Iterable[Recordings],
        *,
        rate: int | None = None,
        word: str | None = None,
        speaker: str | None = None,
        columns: Mapping[str, str] | None = None,
        channel: int | None = None,
        skip_bad: bool = False,
    ) -> tuple[pd.DataFrame, Heard]:
        """The utterances, and the scores of those that have no reason against them."""
        with as_files(sources, rate) as (files, names):
            rows = read_recordings(
                files, speaker=speaker, columns=columns, channel=channel, skip_bad=skip_bad
            )
            rows = rows.replace({"path": names, "speaker": names}) if names else rows
            rows["word"] = self._words_said(rows, word)
            rows["reason"] = [row.reason or self._objection(row) for row in rows.itertuples()]
            return rows, self._hear(rows)

    def _asked(self, rows: pd.DataFrame, by: By) -> pd.DataFrame:
        """The first columns of the answers, and their reasons."""
        if by == "utterance":
            return rows[["path", "start", "end", *(["word"] if self.words else []), "reason"]]
        reasons = rows.groupby("speaker", sort=False)["reason"].unique()
        return reasons.map(lambda own: "; ".join(own) if all(own) else "").reset_index()

    def _words_said(self, rows: pd.DataFrame, fallback: str | None) -> list[str]:
        words = self.words
        if not words:
            return [""] * len(rows)
        spelling = {label_key(word): word for word in words}
        if fallback and label_key(fallback) not in spelling:
            raise InputError(f"--word {fallback}: the classifier knows {listing(words, 100)}.")
        fallback = fallback or (words[0] if len(words) == 1 else "")
        said = (
            stated or fallback or word_in_name(path, words)
            for stated, path in zip(rows["word"], rows["path"], strict=True)
        )
        return [spelling.get(label_key(word), word) for word in said]

    def _objection(self, row: Any) -> str:
        if row.bandwidth < self.band:
            return (
                f"the audio reaches only {row.bandwidth:g} Hz, and the classifier was trained on "
                f"{self.band:g} Hz"
            )
        if not self.words:
            return ""
        if row.end - row.start > LONGEST_WORD + 1e-6:
            return f"over {LONGEST_WORD:g} s long, and the classifier takes single words"
        if not row.word:
            return worded("the word is not given: use --word, or a manifest with a word column")
        return "" if row.word in self.words else f"no model for the word {row.word}"

    @property
    def _is_lenient(self) -> bool:
        return False

    def _measure(self, clips: Sequence[np.ndarray], word: str) -> np.ndarray:
        """What `_listen` keeps of each clip."""
        return self.score(clips, word)

    def _fault(self, samples: np.ndarray, is_spoken: bool) -> str:
        if not is_spoken:
            return NOT_SPEECH
        enough = speech_seconds(samples, self.band) >= self.least_speech
        return "" if enough else f"under {self.least_speech:g} s of speech"

    def _hear(self, rows: pd.DataFrame) -> Heard:
        """Scores the rows that have no reason against them, and adds those that listening finds."""
        heard = []
        for batch in batches(rows[rows["reason"] == ""]):
            clips = dict(zip(batch.index, read_utterances(batch), strict=True))
            spoken = hold_speech([*clips.values()], lenient=self._is_lenient)
            reasons = np.array([*map(self._fault, clips.values(), spoken)])
            rows.loc[batch.index, "reason"], enough = reasons, reasons == ""
            for word, own in batch[enough].groupby("word"):
                scores = self._measure([clips[row] for row in own.index], str(word))
                heard.append((own.index.to_numpy(), str(word), scores))
            clips.clear()  # or two long recordings would be held at once
        return heard
