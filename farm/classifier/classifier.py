"""A trained model, word ensemble or fusion, ready for new recordings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from farm.classifier import folder
from farm.classifier.margins import trimmed
from farm.classifier.predictor import By, Heard, Predictor, Recordings, Source, require_unit
from farm.classifier.recordings import with_own_columns
from farm.errors import InputError
from farm.evaluation.confidence import Confidence, Decisions, evidence
from farm.evaluation.fusion import Fusion
from farm.evaluation.offsets import offset_kind
from farm.evaluation.scores import ScoreTable
from farm.evaluation.typicality import Typicality, require_share
from farm.models.examples import Examples
from farm.models.model import Model, State

UNLIKE = "unlike every dialect that the classifier knows"


@dataclass(kw_only=True, eq=False)
class Classifier(Predictor):
    """Each system has a trained model for each word, or one for continuous speech (word "")."""

    systems: Sequence[Mapping[str, Model]] = field(repr=False)
    # What each system's scores lose, by word, for equal priors. Format 1 has none.
    offsets: Sequence[Mapping[str, np.ndarray]] = field(repr=False)
    fusion: Fusion | None = field(repr=False)  # of the systems, if there are several
    confidence: Confidence = field(repr=False)
    dialects: Sequence[str]
    chosen_words: Sequence[str]  # those that decide for a speaker who said any of them
    band: float  # Hz
    least_speech: float  # seconds
    measured: Mapping[str, Any] = field(repr=False)  # the nested figures, and what they came from
    training_audio: State = field(repr=False, default_factory=dict)  # format 1 has none
    typicality: Typicality | None = field(repr=False, default=None)  # nor this
    decline: float = 0.0  # the typicality below which speech gets no dialect
    # The usual and the longest seconds of each word's training takes. Formats 1 and 2 have none.
    word_seconds: Mapping[str, Sequence[float]] = field(repr=False, default_factory=dict)

    @classmethod
    def load(cls, path: Source) -> Self:
        return cls(**folder.read(Path(path).expanduser()))

    def files(self) -> dict[str, bytes]:
        """What its folder holds, by name."""
        return folder.files(**vars(self))

    def declining(self, share: float) -> Self:
        """The same classifier, but giving no dialect below this typicality. At 0 it always does."""
        require_share(share)
        if share and not self.typicality:
            raise InputError(
                "This classifier is from version 0.1, and cannot tell what is typical. Train it "
                "again, or leave out --decline."
            )
        return replace(self, decline=share)

    @property
    def words(self) -> list[str]:
        """Empty for a classifier of continuous speech."""
        return sorted(filter(None, self.systems[0]))

    def predict(
        self,
        sources: Recordings | Iterable[Recordings],
        *,
        rate: int | None = None,
        by: By = "utterance",
        word: str | None = None,
        speaker: str | None = None,
        columns: Mapping[str, str] | None = None,
        channel: int | None = None,
        skip_bad: bool = False,
    ) -> pd.DataFrame:
        """Classify audio files, arrays sampled at `rate`, and rows of manifests or DataFrames.

        Returns `path`, `start` and `end` (or `speaker`), `predicted`, `p_<dialect>` for each
        dialect, `typicality`, and `reason`, which says why a row has no answer; then a manifest's
        own columns. `word` is what was said where no manifest tells, and `speaker` is who speaks in
        the audio files.
        """
        reading: dict[str, Any] = {"columns": columns, "channel": channel, "skip_bad": skip_bad}
        require_unit(by)
        return self.answers(sources, rate=rate, word=word, speaker=speaker, **reading)[by]

    def answers(
        self, sources: Recordings | Iterable[Recordings], **options: Any
    ) -> dict[By, pd.DataFrame]:
        """What `predict` gives by utterance and by speaker, from one hearing."""
        rows, heard = self._listen(sources, **options)
        singly = pooled = self._decide(rows, heard)
        if len(singly.table):
            pooled = singly.by_speaker(np.flatnonzero(np.isin(self.words, self.chosen_words)))
        found: dict[By, pd.DataFrame] = {
            "utterance": self._answers(self._asked(rows, "utterance"), singly.table.rows, singly),
            "speaker": self._answers(self._asked(rows, "speaker"), pooled.table.speakers, pooled),
        }
        return {by: with_own_columns(table, rows, by) for by, table in found.items()}

    def score(self, clips: Sequence[np.ndarray], word: str = "") -> np.ndarray:
        """Unscreened scores (clips, dialects), as evaluation has them, of 16 kHz mono samples."""
        return self._measure(clips, word)[:, :-1]

    def _measure(self, clips: Sequence[np.ndarray], word: str) -> np.ndarray:
        """The scores, and the novelty as a last column."""
        if word in self.word_seconds:
            clips = [trimmed(clip, *self.word_seconds[word]) for clip in clips]
        models = [system[word] for system in self.systems]
        weights = self.fusion.state_["weights"] if self.fusion else [1]
        # A system of weight 0 adds nothing, and may be an encoder that takes seconds to load.
        heard = [model for model, weight in zip(models, weights, strict=True) if weight]
        extractors = dict.fromkeys(e for model in heard for e in model.extractors())
        examples = Examples(features={e: e.extract_many(clips) for e in extractors})
        nothing = np.zeros((len(clips), len(self.dialects)), np.float32)
        scores = [m.score(examples) if w else nothing for m, w in zip(models, weights, strict=True)]
        if self.offsets:
            scores = [
                own - offsets[word] for own, offsets in zip(scores, self.offsets, strict=True)
            ]
        each = [m.novelty(examples) if w else None for m, w in zip(models, weights, strict=True)]
        fused = self.fusion.apply(scores, self._kinds()) if self.fusion else scores[0]
        novelty = self.fusion.novelty(each) if self.fusion else each[0]
        return np.column_stack([fused, nothing[:, 0] if novelty is None else novelty])

    @property
    def _is_lenient(self) -> bool:
        """One of format 1 must go on answering for all speech, so it lets more noise through."""
        return not self.offsets

    def _kinds(self) -> list[str]:
        kinds: list[str] = [next(iter(system.values())).score_kind for system in self.systems]
        return [*map(offset_kind, kinds)] if self.offsets else kinds

    def _decide(self, rows: pd.DataFrame, heard: Heard) -> Decisions:
        measures = np.zeros((len(rows), len(self.dialects) + 1))
        for scored, _, own in heard:
            measures[scored] = own
        speakers, nothing = rows["speaker"].factorize()[0], np.zeros(len(rows), int)
        table = ScoreTable(
            rows=np.arange(len(rows)),
            words=pd.Index(self.words).get_indexer(rows["word"]),
            speakers=speakers,
            groups=speakers,
            folds=nothing,
            dialects=nothing,
            scores=measures[:, :-1],
            novelty=measures[:, -1],
            kind=self.fusion.score_kind if self.fusion else self._kinds()[0],
        )
        amounts = evidence(rows)
        return Decisions(table, amounts).take((rows["reason"] == "").to_numpy())

    def _answers(
        self, asked: pd.DataFrame, answered: np.ndarray, decisions: Decisions
    ) -> pd.DataFrame:
        predicted = np.full(len(asked), "", object)
        predicted[answered] = np.array(self.dialects, object)[decisions.table.predicted]
        probabilities = np.full((len(asked), len(self.dialects)), np.nan)
        probabilities[answered] = self.confidence.probabilities(decisions)
        columns = {f"p_{name}": p for name, p in zip(self.dialects, probabilities.T, strict=True)}
        labels, reasons = asked.drop(columns="reason"), asked["reason"]
        if self.typicality:
            columns["typicality"] = np.full(len(asked), np.nan)
            columns["typicality"][answered] = self.typicality.of(decisions)
            declined = columns["typicality"] < self.decline
            predicted[declined], reasons = "", reasons.mask(declined, UNLIKE)
        return labels.assign(predicted=predicted, **columns, reason=reasons)
