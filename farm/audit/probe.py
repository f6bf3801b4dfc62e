"""The one cheap, fixed model of the checks: the nearest dialect mean, after whitening.

The whitening needs no labels, so trying a thousand other labellings costs a few matrix products.
"""

import math
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, csr_array

from farm.codes import positions_by_code
from farm.evaluation.folds import NEVER_TESTED, Folds
from farm.evaluation.scores import ScoreTable
from farm.nested.setup import Setup

_BATCH, _BATCHES = 111, 9  # up to 999 permutations
_ENOUGH = 20  # permutations that do as well; after these the answer cannot become significant
_RARE = 0.5  # words said by a smaller share of the speakers share one model
_DENSE_CLASSES = 16  # with more dialects, sparse indicators are faster as well as smaller
_CELLS = 2**22  # scores held at a time

_Membership: TypeAlias = np.ndarray | csr_array


def blank_table(setup: Setup, rows: np.ndarray, folds: Folds | None = None) -> ScoreTable:
    """The labels of these utterances, each with the fold that holds it out, and no scores yet."""
    labels, folds = setup.dataset.labels, folds or setup.folds
    speakers = labels.speakers[rows]
    scores = np.zeros((len(rows), len(labels.dialect_names)), np.int8)
    table = labels.table(rows, scores, "margin", folds.numbers[speakers])
    return replace(table, groups=folds.groups[speakers])


@dataclass(frozen=True)
class _Block:
    """One word in one fold, whitened on its training speakers."""

    tested: np.ndarray  # positions in the table
    tests: np.ndarray
    training_speakers: np.ndarray
    vectors: np.ndarray  # each one's mean


class Probe:
    """One classifier a word and fold, with equal priors and equal weight for every speaker.

    `features` has a row for each row of `blank`, a table of labels without scores. Dialect means
    are taken from `training_features` where they are given, and only from rows that `may_train`.
    """

    def __init__(
        self,
        blank: ScoreTable,
        features: np.ndarray,
        *,
        training_features: np.ndarray | None = None,
        may_train: np.ndarray | None = None,
    ) -> None:
        self.blank, self.classes = blank, blank.scores.shape[1]
        _, first, self.speakers = np.unique(blank.speakers, return_index=True, return_inverse=True)
        self.dialects, self.tested = blank.dialects[first], blank.folds[first] != NEVER_TESTED
        # A group that spans dialects is permuted as one unit for each of them.
        cells = blank.groups[first] * self.classes + self.dialects
        units, self.unit_of = np.unique(cells, return_inverse=True)
        self.unit_dialects, self.unit_folds = units % self.classes, np.zeros_like(units)
        self.unit_folds[self.unit_of] = blank.folds[first]
        said_by = np.bincount(pd.unique(blank.words * len(first) + self.speakers) // len(first))
        words = np.where(said_by[blank.words] >= _RARE * len(first), blank.words, -1)
        allowed = np.ones(len(blank), bool) if may_train is None else may_train
        self.blocks = []
        for members in positions_by_code(words):
            for fold in np.setdiff1d(blank.folds[members], NEVER_TESTED):
                held_out = blank.folds[members] == fold
                train = members[~held_out & allowed[members]]
                if len(train):
                    self.blocks.append(
                        self._whiten(features, training_features, train, members[held_out])
                    )

    def table(self) -> ScoreTable:
        """The rows of `blank` that a fold tests: all of them, but for a given split."""
        scores = np.zeros(self.blank.scores.shape, np.float32)
        membership = self._membership(self.dialects[None])
        for block in self.blocks:
            means, offsets = self._fit(block, membership)
            scores[block.tested] = block.tests @ means.T + offsets
        table, tested = replace(self.blank, scores=scores), self.blank.folds != NEVER_TESTED
        return table if tested.all() else table.take(tested)

    def least_p(self, *, on_accuracy: bool = False) -> float:
        """The best that a permutation test could do with so few groups."""
        dialects, strata = np.unique(self.unit_dialects), self._strata(on_accuracy)
        sizes = np.array([np.sum(self.unit_dialects[s, None] == dialects, axis=0) for s in strata])
        twins = np.unique(sizes, axis=1, return_counts=True)[1]  # of one size, so can swap names
        orders, symmetries = (
            sum(math.lgamma(count + 1) for count in counts)
            for counts in (sizes.sum(axis=1), [*sizes.ravel(), *twins])
        )
        return math.exp(symmetries - orders)

    def permutation_test(self, seed: int, *, on_accuracy: bool = False) -> tuple[float, np.ndarray]:
        """The p-value, and the statistic with dialects dealt to the groups at random.

        The statistic is balanced accuracy, or by default how far held-out utterances lean towards
        their own dialect's mean. With few sites, accuracy takes too few values to be sensitive.
        """
        statistic = self._balanced_accuracies if on_accuracy else self._leanings
        random = np.random.default_rng(seed)
        observed = statistic(self.dialects[None])[0]
        shuffled = np.empty(0)
        for _ in range(_BATCHES):
            dealt = np.tile(self.unit_dialects, (_BATCH, 1))
            for units in self._strata(on_accuracy):
                dealt[:, units] = random.permuted(dealt[:, units], axis=1)
            shuffled = np.r_[shuffled, statistic(dealt[:, self.unit_of])]
            as_good = int((shuffled >= observed - 1e-5).sum())
            if as_good >= _ENOUGH:
                break
        return (1 + as_good) / (1 + len(shuffled)), shuffled

    def _strata(self, on_accuracy: bool) -> list[np.ndarray]:
        """The units among which dialects are shuffled.

        Folds hold each dialect evenly. A shuffle across them does not, and so raises accuracy: a
        dialect that is much tested is little trained, and its noisy mean wins more often.
        """
        strata = self.unit_folds if on_accuracy else np.zeros_like(self.unit_folds)
        return [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]

    def _whiten(
        self,
        features: np.ndarray,
        training_features: np.ndarray | None,
        train: np.ndarray,
        tested: np.ndarray,
    ) -> _Block:
        rows = features[train].astype(np.float64)
        centre, scale = rows.mean(axis=0), rows.std(axis=0)
        scale[scale < 1e-6] = np.inf
        scaled = (rows - centre) / scale
        speakers, speaker = np.unique(self.speakers[train], return_inverse=True)
        values, vectors = np.linalg.eigh(scaled.T @ scaled / len(train))
        shrinkage = 0.1 + rows.shape[1] / len(speakers)
        whitening = vectors / np.sqrt(values + shrinkage) / scale[:, None]
        learnt = rows if training_features is None else training_features[train]
        means = _sums_by(speaker, learnt - learnt.mean(axis=0)) / np.bincount(speaker)[:, None]
        tests = (features[tested] - centre) @ whitening
        return _Block(
            tested, tests.astype(np.float32), speakers, (means @ whitening).astype(np.float32)
        )

    def _membership(self, labellings: np.ndarray) -> _Membership:
        """(speakers, labellings × dialects) indicators."""
        count, speakers = labellings.shape
        columns = (labellings.T + self.classes * np.arange(count)).astype(np.int32).ravel()
        starts = count * np.arange(speakers + 1, dtype=np.int32)
        shape = (speakers, count * self.classes)
        members = csr_array((np.ones(len(columns), np.float32), columns, starts), shape)
        return members.toarray() if self.classes <= _DENSE_CLASSES else members

    def _fit(self, block: _Block, membership: _Membership) -> tuple[np.ndarray, np.ndarray]:
        """The mean of each labelling's dialects, and what to add to a test's product with it."""
        means, sizes = _means(block, membership)
        # The mean of few speakers lies further out by chance; left in, that shuns small dialects.
        squares = np.square(means).sum(axis=1)
        between = (sizes * squares).reshape(-1, self.classes).sum(axis=1)
        freedom = max(len(block.training_speakers) - self.classes, 1)
        within = np.repeat((np.square(block.vectors).sum() - between) / freedom, self.classes)
        return means, np.where(sizes > 0, (within / np.maximum(sizes, 1) - squares) / 2, -1e9)

    def _tested_weights(self, labellings: np.ndarray) -> np.ndarray:
        """(labellings, dialects): a tested speaker's weight in a balanced mean."""
        sizes = np.array(
            [np.bincount(row, minlength=self.classes) for row in labellings[:, self.tested]]
        )
        return (sizes > 0) / np.maximum(sizes, 1) / np.count_nonzero(sizes, axis=1, keepdims=True)

    def _leanings(self, labellings: np.ndarray) -> np.ndarray:
        membership = self._membership(labellings)
        weights = 1 / np.bincount(self.speakers).astype(np.float32)
        totals = np.zeros(membership.shape[1])
        for block in self.blocks:
            tested = self.speakers[block.tested]
            sums = membership[tested].T @ (block.tests * weights[tested, None])
            totals += np.einsum("ij,ij->i", _means(block, membership)[0], sums)
        return (totals.reshape(-1, self.classes) * self._tested_weights(labellings)).sum(axis=1)

    def _balanced_accuracies(self, labellings: np.ndarray) -> np.ndarray:
        membership, count = self._membership(labellings), len(labellings)
        right = (labellings.T == 0)[self.speakers]  # as `table` decides what nobody taught
        step = max(_CELLS // membership.shape[1], 1)
        for block in self.blocks:
            means, offsets = self._fit(block, membership)
            for start in range(0, len(block.tested), step):
                rows, scores = (
                    block.tested[start : start + step],
                    block.tests[start : start + step] @ means.T,
                )
                scores += offsets
                predicted = scores.reshape(len(rows), count, self.classes).argmax(axis=2)
                right[rows] = predicted == labellings.T[self.speakers[rows]]
        recalls = _sums_by(self.speakers, right) / np.bincount(self.speakers)[:, None]
        weights = np.take_along_axis(self._tested_weights(labellings), labellings, axis=1)
        return (recalls * weights.T)[self.tested].sum(axis=0)


def _means(block: _Block, membership: _Membership) -> tuple[np.ndarray, np.ndarray]:
    """The mean vector of each column of `membership`, and its number of training speakers."""
    members = membership[block.training_speakers].T
    sizes = members @ np.ones(len(block.training_speakers), np.float32)
    return members @ block.vectors / np.maximum(sizes, 1)[:, None], sizes


def _sums_by(codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The sum of the rows of each code. Every code from 0 to the highest occurs."""
    return csc_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1))) @ rows


def other_words(blank: ScoreTable, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows whose speaker also said other words, and the mean features of those words."""
    speaker = np.unique(blank.speakers, return_inverse=True)[1]
    cell = np.unique(speaker * (blank.words.max() + 1) + blank.words, return_inverse=True)[1]
    totals = _sums_by(speaker, features)[speaker] - _sums_by(cell, features)[cell]
    counts = np.bincount(speaker)[speaker] - np.bincount(cell)[cell]
    kept = np.flatnonzero(counts)
    return kept, totals[kept] / counts[kept, None]
