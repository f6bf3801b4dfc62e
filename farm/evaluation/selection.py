"""Forward selection of words (thesis, 6.4.2), on score tables alone."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from farm.codes import balanced_weights
from farm.evaluation.metrics import is_clear_gain
from farm.evaluation.scores import ScoreTable


def deciding(chosen: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    """Which utterances count: the `chosen` ones or, for a speaker who has none, all of theirs."""
    return chosen | ~np.isin(speakers, speakers[chosen])


@dataclass(frozen=True, eq=False)
class WordScores:
    """What each word says about each decision: a speaker, or one series of a speaker's words."""

    words: np.ndarray  # codes
    decisions: ScoreTable  # their labels
    scores: np.ndarray  # (words, decisions, dialects); 0 where the word was not said
    said: np.ndarray  # (words, decisions)

    @classmethod
    def of(cls, table: ScoreTable, words: np.ndarray, units: np.ndarray | None = None) -> Self:
        """`words` are sorted codes. `units` names each row's decision; by default, its speaker."""
        units = table.speakers if units is None else units
        _, first, decision = np.unique(units, return_index=True, return_inverse=True)
        cells = (np.searchsorted(words, table.words), decision)
        scores = np.zeros((len(words), len(first), table.scores.shape[1]))
        counts = np.zeros(scores.shape[:2])
        np.add.at(scores, cells, table.scores)
        np.add.at(counts, cells, 1)
        return cls(words, table.take(first), scores / np.maximum(counts, 1)[..., None], counts > 0)

    @cached_property
    def weights(self) -> np.ndarray:
        return balanced_weights(self.decisions.dialects, self.decisions.speakers)

    def take(self, chosen: np.ndarray) -> "WordScores":
        return WordScores(
            self.words, self.decisions.take(chosen), self.scores[:, chosen], self.said[:, chosen]
        )

    def ensemble(self, positions: np.ndarray) -> ScoreTable:
        """The decisions, with the words at these positions as the chosen ones."""
        words, decisions = np.nonzero(self.said)
        used = np.zeros_like(self.said)
        used[words, decisions] = deciding(np.isin(words, positions), decisions)
        totals = np.einsum("wd,wdc->dc", used, self.scores)
        return replace(self.decisions, scores=totals / used.sum(axis=0)[:, None])

    def correct_by_size(self, order: np.ndarray) -> np.ndarray:
        """(sizes, decisions): whether `ensemble` is right with the first 1, 2, ... words."""
        right = self.scores[order].cumsum(axis=0).argmax(axis=2) == self.decisions.dialects
        return np.where(self.said[order].cumsum(axis=0) > 0, right, right[-1])


def forward_selection(candidates: WordScores) -> tuple[np.ndarray, np.ndarray]:
    """The words' positions in the order chosen, and the balanced accuracy after each.

    Ties go to the larger mean margin, then to the first word in the alphabet. Someone who has
    said none of the words so far counts as wrong.
    """
    count, decisions, classes = candidates.scores.shape
    truth, each = candidates.decisions.dialects, np.arange(decisions)
    rivals = (truth + np.arange(1, classes)[:, None]) % classes
    # Leads add up over words, and the least is the margin. Rivals come first, for a fast minimum.
    leads = candidates.scores[:, each, truth][:, None] - candidates.scores[:, each, rivals]
    leads = np.ascontiguousarray(leads.transpose(1, 0, 2), np.float32)
    total = np.zeros((classes - 1, 1, decisions), np.float32)
    left, order, curve = np.arange(count), [], []
    while len(left):
        margins = (total + leads).min(axis=0)
        accuracy = ((margins > 0) @ candidates.weights).round(10)
        tied = np.flatnonzero(accuracy == accuracy.max())
        best = tied[(margins[tied] * candidates.weights).sum(axis=1).argmax()]
        order.append(left[best])
        curve.append(accuracy[best])
        total += leads[:, [best]]
        left, leads = np.delete(left, best), np.delete(leads, best, axis=1)
    return np.array(order), np.array(curve)


@dataclass(frozen=True, eq=False)
class Selection:
    order: np.ndarray  # positions of the words, best first
    validation: np.ndarray  # by size, on the speakers who chose the words: it flatters
    cross_validation: np.ndarray | None  # by size, on inner folds that did not choose them
    size: int  # the best by cross-validation, where there is any
    use_all: bool

    @property
    def chosen(self) -> np.ndarray:
        return self.order if self.use_all else self.order[: self.size]


def select_words(inner: WordScores) -> Selection:
    """Rank the words, and let the inner folds judge how many of the ranking to trust.

    All the words are used unless the best size is clearly better.
    """
    correct = np.zeros(inner.said.shape, bool)
    for fold in np.unique(inner.decisions.folds):
        held_out = inner.decisions.folds == fold
        order, _ = forward_selection(inner.take(~held_out))
        correct[:, held_out] = inner.take(held_out).correct_by_size(order)
    curve = (correct @ inner.weights).round(10)
    best = len(curve) - 1 - int(curve[::-1].argmax())  # more words are steadier, so they win ties
    use_all = not is_clear_gain(inner.decisions, correct[best], correct[-1])
    return Selection(*forward_selection(inner), curve, best + 1, use_all)
