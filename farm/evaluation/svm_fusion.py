"""The SVM-GMM hybrid of Chitturi and Hansen (2007, 5.1), for the scores of any systems."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from farm.evaluation.fusion import WeightedFusion
from farm.evaluation.metrics import balanced_weights, merit
from farm.evaluation.scores import ScoreTable

COSTS = (0.3, 1.0, 3.0, 10.0, 30.0)  # C
GAMMAS = (0.01, 0.03, 0.1, 0.3, 1.0)  # for inputs whose mean squared norm is 1
MOST_ROWS = 2000  # an SVM's cost grows with the square of its rows
_BLOCK = 1024  # rows scored together

Machine = dict[str, np.ndarray]


class SvmFusion(WeightedFusion):
    """An RBF SVM on the weighted log probabilities.

    C and gamma are chosen by holding out, in turn, each of the folds that made the inner tables.
    """

    name = "svm"
    score_kind = "margin"

    def fit(self, inner: Sequence[ScoreTable]) -> Self:
        super().fit(inner)
        rows = _spread_rows(inner[0])
        table = inner[0].take(rows)
        points = self._points([t.scores[rows] for t in inner], [t.kind for t in inner])
        spread = points.var(axis=0).sum() or 1.0

        def held_out_merit(setting: tuple[float, float]) -> tuple[float, float]:
            scores = np.empty(table.scores.shape)
            for fold in np.unique(table.folds):
                held = table.folds == fold
                machine = train_machine(points[~held], table.take(~held), *setting)
                scores[held] = machine_scores(machine, points[held])
            return merit(replace(table, scores=scores))

        best = max(itertools.product(COSTS, np.divide(GAMMAS, spread)), key=held_out_merit)
        self.state_ |= train_machine(points, table, *best)
        return self

    def apply(self, scores: Sequence[np.ndarray], kinds: Sequence[str]) -> np.ndarray:
        return machine_scores(self.state_, self._points(scores, kinds))

    def _points(self, scores: Sequence[np.ndarray], kinds: Sequence[str]) -> np.ndarray:
        fused = super().apply(scores, kinds)
        return fused - fused.mean(axis=1, keepdims=True)


def train_machine(points: np.ndarray, table: ScoreTable, cost: float, gamma: float) -> Machine:
    """One SVM for each pair of dialects, with dialects and their speakers weighted equally.

    Entry [i, j] of the coefficients and offsets speaks for dialect i against j. A dialect with no
    row loses to every other.
    """
    from sklearn.svm import SVC

    classes = table.scores.shape[1]
    known = np.isin(np.arange(classes), table.dialects)
    offsets = np.subtract.outer(known, known, dtype=float)
    vectors, coefficients = points[:0], np.zeros((0, classes, classes))
    if known.sum() > 1:
        weights = len(table) * balanced_weights(table.dialects, table.speakers)
        svc = SVC(C=cost, gamma=gamma).fit(points, table.dialects, sample_weight=weights)
        vectors, owners = svc.support_vectors_, table.dialects[svc.support_]
        coefficients = np.zeros((len(vectors), classes, classes))
        sign = -1 if len(svc.classes_) == 2 else 1  # scikit-learn turns a lone pair round
        pairs = itertools.combinations(enumerate(svc.classes_), 2)
        for ((m, i), (n, j)), offset in zip(pairs, sign * svc.intercept_, strict=True):
            duals = svc.dual_coef_[n - 1] * (owners == i) + svc.dual_coef_[m] * (owners == j)
            coefficients[:, i, j], coefficients[:, j, i] = sign * duals, -sign * duals
            offsets[i, j], offsets[j, i] = offset, -offset
    settings = {"cost": np.array([cost]), "gamma": np.array([gamma])}
    return {"vectors": vectors, "coefficients": coefficients, "offsets": offsets, **settings}


def machine_scores(machine: Machine, points: np.ndarray) -> np.ndarray:
    """Each dialect's margin over its strongest rival: above 0 only if it wins all its pairs."""
    vectors, offsets = machine["vectors"], machine["offsets"]
    no_contest = np.diag(np.full(len(offsets), np.inf))
    scores = np.empty((len(points), len(offsets)))
    for start in range(0, len(points), _BLOCK):
        block = points[start : start + _BLOCK]
        distances = (block**2).sum(axis=1)[:, None] - 2 * block @ vectors.T + (vectors**2).sum(1)
        pairs = np.tensordot(np.exp(-machine["gamma"] * distances), machine["coefficients"], 1)
        scores[start : start + _BLOCK] = (pairs + offsets + no_contest).min(axis=2)
    return scores


def _spread_rows(table: ScoreTable) -> np.ndarray:
    """Up to `MOST_ROWS` rows, drawn so that small dialects and quiet speakers keep theirs."""
    draws = np.random.default_rng(0).exponential(size=len(table))
    order = np.argsort(draws / balanced_weights(table.dialects, table.speakers), kind="stable")
    return np.sort(order[:MOST_ROWS])
