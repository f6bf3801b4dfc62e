"""A fit: a model, the rows that train it and the rows that it scores."""

import json
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from farm.evaluation.scores import ScoreTable
from farm.features.extractor import Extractor
from farm.models.examples import TrainingSet
from farm.models.model import Model
from farm.runtime.store import Arrays

_STATE = "state."


@dataclass(frozen=True, eq=False)
class Fit:
    model: Model
    train: np.ndarray  # rows of the corpus's utterances
    scored: np.ndarray
    fold: int = 0  # only labels the score table
    keeps_model: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Labels:
    """Each utterance's labels, as codes; small enough to send to every worker."""

    dialects: np.ndarray
    speakers: np.ndarray
    groups: np.ndarray
    words: np.ndarray
    genders: np.ndarray
    dialect_names: Sequence[str]
    places: np.ndarray | None = None  # latitude and longitude, where they are what is learnt
    sources: np.ndarray | None = None  # equal for an utterance and the rows made from it

    def training_set(
        self, rows: np.ndarray, features: Mapping[Extractor, Sequence[np.ndarray]]
    ) -> TrainingSet:
        return TrainingSet(
            features=features,
            dialects=self.dialects[rows],
            speakers=self.speakers[rows],
            groups=self.groups[rows],
            genders=self.genders[rows],
            dialect_names=self.dialect_names,
            sources=None if self.sources is None else self.sources[rows],
            places=None if self.places is None else self.places[rows],
        )

    def table(
        self,
        rows: np.ndarray,
        scores: np.ndarray,
        kind: str,
        folds: np.ndarray | int = 0,
        notes: Sequence[str] = (),
    ) -> ScoreTable:
        return ScoreTable(
            rows=rows,
            words=self.words[rows],
            speakers=self.speakers[rows],
            groups=self.groups[rows],
            folds=np.full(len(rows), folds),
            dialects=self.dialects[rows],
            scores=scores,
            kind=kind,
            notes=tuple(notes),
        )


def record(fit: Fit, trained: Model, scores: np.ndarray, novelty: np.ndarray | None) -> Arrays:
    """What the store keeps of a fit."""
    notes = np.frombuffer(json.dumps(trained.notes_).encode(), np.uint8)
    state = trained.state_ if fit.keeps_model else {}
    stored = {"scores": scores, "notes": notes} | ({} if novelty is None else {"novelty": novelty})
    return stored | {_STATE + name: a for name, a in state.items()}


def recorded_table(fit: Fit, stored: Arrays, labels: Labels) -> ScoreTable:
    notes = json.loads(stored["notes"].tobytes())
    table = labels.table(fit.scored, stored["scores"], fit.model.score_kind, fit.fold, notes)
    return replace(table, novelty=stored.get("novelty"))


def recorded_model(fit: Fit, stored: Arrays) -> Model:
    model = copy(fit.model)
    model.notes_ = json.loads(stored["notes"].tobytes())
    model.state_ = {n.removeprefix(_STATE): a for n, a in stored.items() if n.startswith(_STATE)}
    return model
