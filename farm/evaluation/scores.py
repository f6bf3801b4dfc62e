"""Score tables: all that is kept of a fit, and all that selection and reports need."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

_COLUMNS = ("rows", "words", "speakers", "groups", "folds", "dialects", "scores")


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoreTable:
    """One row for each held-out decision. Labels are integer codes."""

    rows: np.ndarray  # of the corpus's utterances; for a pooled decision, its first
    words: np.ndarray
    speakers: np.ndarray
    groups: np.ndarray
    folds: np.ndarray  # the number of the split that held the row out
    dialects: np.ndarray  # the truth
    scores: np.ndarray  # (rows, dialects); the highest wins
    kind: str  # "log_likelihood", "probability" or "margin"
    novelty: np.ndarray | None = None  # see `Model.novelty`; none is as 0
    notes: tuple[str, ...] = ()  # the models' remarks, once for each fit that made one

    @classmethod
    def of_decisions(
        cls, decisions: pd.DataFrame, dialects: Sequence[str], *, group: str = "group"
    ) -> Self:
        """From the columns speaker, dialect, predicted, fold and `group`. The prediction gets 1."""
        names = pd.Index(dialects)
        truth, predicted = (
            names.get_indexer(pd.Index(decisions[name])) for name in ("dialect", "predicted")
        )
        return cls(
            rows=np.arange(len(decisions)),
            words=np.zeros(len(decisions), int),
            speakers=pd.factorize(decisions["speaker"])[0],
            groups=pd.factorize(decisions[group])[0],
            folds=pd.factorize(decisions["fold"])[0],
            dialects=truth,
            scores=np.eye(len(names), dtype=bool)[predicted],
            kind="margin",
        )

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def predicted(self) -> np.ndarray:
        return self.scores.argmax(axis=1)

    @property
    def correct(self) -> np.ndarray:
        return self.predicted == self.dialects

    def take(self, selection: np.ndarray) -> Self:
        novelty = None if self.novelty is None else self.novelty[selection]
        columns = {name: getattr(self, name)[selection] for name in _COLUMNS}
        return replace(self, novelty=novelty, **columns)

    def pooled_by(self, *keys: np.ndarray) -> Self:
        """One decision, on the mean scores, for the rows that are equal in every key."""
        _, first, unit = np.unique(
            np.column_stack(keys), axis=0, return_index=True, return_inverse=True
        )
        totals = np.zeros((len(first), self.scores.shape[1]))
        np.add.at(totals, unit, self.scores)
        sizes = np.bincount(unit)
        novelty = None if self.novelty is None else np.bincount(unit, self.novelty) / sizes
        return replace(self.take(first), scores=totals / sizes[:, None], novelty=novelty)

    def by_speaker(self) -> Self:
        """Each word counts once, however often it was said; a word not said adds nothing."""
        by_word = self.pooled_by(self.speakers, self.words)
        return by_word.pooled_by(by_word.speakers)


def join(tables: Iterable[ScoreTable]) -> ScoreTable:
    """The tables as one, in the order of the corpus's rows."""
    tables, novelty = list(tables), None
    if any(table.novelty is not None for table in tables):
        novelty = np.concatenate(
            [np.zeros(len(t)) if t.novelty is None else t.novelty for t in tables]
        )
    joined = ScoreTable(
        **{name: np.concatenate([getattr(table, name) for table in tables]) for name in _COLUMNS},
        kind=tables[0].kind,
        novelty=novelty,
        notes=tuple(note for table in tables for note in table.notes),
    )
    return joined.take(np.argsort(joined.rows, kind="stable"))
