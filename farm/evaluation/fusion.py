"""Several systems' scores for the same utterances, made one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from farm.evaluation.metrics import is_clear_gain, merit
from farm.evaluation.probabilities import fit_scale, log_probabilities
from farm.evaluation.scores import ScoreTable

GREEDY_STEPS = 10


class Fusion(ABC):
    """All that a fusion learns is the numeric arrays of `state_`."""

    name: ClassVar[str]
    score_kind: ClassVar[str]
    state_: dict[str, np.ndarray]

    @abstractmethod
    def fit(self, inner: Sequence[ScoreTable]) -> Self:
        """Learn from each system's out-of-fold table, all with the same rows."""

    @abstractmethod
    def apply(self, scores: Sequence[np.ndarray], kinds: Sequence[str]) -> np.ndarray:
        """Each system's (utterances, dialects) scores, fused."""

    def alike(self) -> Self:
        """An unfitted fusion with the settings that this one chose."""
        return type(self)()

    def fuse(self, tables: Sequence[ScoreTable]) -> ScoreTable:
        scores = self.apply([table.scores for table in tables], [table.kind for table in tables])
        notes = tuple(note for table in tables for note in table.notes)
        novelty = self.novelty([table.novelty for table in tables])
        return replace(tables[0], scores=scores, kind=self.score_kind, novelty=novelty, notes=notes)

    def novelty(self, each: Sequence[np.ndarray | None]) -> np.ndarray | None:
        """The mean over the systems that can tell it, and that have a say."""
        systems = zip(each, self.state_["weights"], strict=True)
        known = [own for own, weight in systems if weight and own is not None]
        return np.mean(known, axis=0) if known else None


class WeightedFusion(Fusion):
    """The weighted Bayesian rule: a weighted sum of calibrated log probabilities.

    Weights grow greedily. Each step gives one more vote to the system that helps most, and the
    best step is kept, so one system alone can win.
    """

    name = "weighted"
    score_kind = "log_likelihood"

    def fit(self, inner: Sequence[ScoreTable]) -> Self:
        self.state_ = {"scales": np.array([fit_scale(table) for table in inner])}
        evidence = self.calibrated([t.scores for t in inner], [t.kind for t in inner])

        def rate(votes: np.ndarray) -> tuple[float, float]:
            return merit(replace(inner[0], scores=np.tensordot(votes / votes.sum(), evidence, 1)))

        steps = [np.zeros(len(inner))]
        for _ in range(GREEDY_STEPS):
            steps.append(max(steps[-1] + np.eye(len(inner)), key=rate))
        best = max(steps[1:], key=rate)
        self.state_["weights"] = best / best.sum()
        return self

    def calibrated(self, scores: Sequence[np.ndarray], kinds: Sequence[str]) -> np.ndarray:
        """Log probabilities of shape (systems, utterances, dialects)."""
        systems = zip(scores, kinds, self.state_["scales"], strict=True)
        return np.array([log_probabilities(*system) for system in systems])

    def apply(self, scores: Sequence[np.ndarray], kinds: Sequence[str]) -> np.ndarray:
        weights = self.state_["weights"][:, None, None]
        return (weights * self.calibrated(scores, kinds)).sum(axis=0)


class CautiousFusion(WeightedFusion):
    """The best system alone, unless the weighted rule is clearly better."""

    def fit(self, inner: Sequence[ScoreTable]) -> Self:
        fused = super().fit(inner).fuse(inner)
        best = max(range(len(inner)), key=lambda system: merit(inner[system]))
        if not is_clear_gain(fused, fused.correct, inner[best].correct):
            self.state_["weights"] = np.eye(len(inner))[best]
        return self
