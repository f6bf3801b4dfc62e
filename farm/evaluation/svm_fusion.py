"""The SVM-GMM hybrid of Chitturi and Hansen (2007, 5.1), for the scores of any systems."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from farm.codes import balanced_weights
from farm.evaluation.fusion import WeightedFusion
from farm.evaluation.metrics import merit
from farm.evaluation.scores import ScoreTable

COSTS = (0.3, 3.0)  # C
GAMMAS = (0.01, 0.03, 0.1)  # the evidence has a total variance of 1
SEPARATIONS = (0.0, 1.0)  # how far apart dialects lie in the kernel; at 0 all share one rule
# An SVM's cost grows with the square of its examples.
MOST_ROWS = 500
MOST_RIVALS = 5
_BLOCK = 256  # rows scored together

Machine = dict[str, np.ndarray]
Setting = tuple[float, float, float]  # cost, gamma and separation


class SvmFusion(WeightedFusion):
    """An RBF SVM that judges a claim, "this is dialect d", by each system's weighted evidence.

    All dialects' claims train one SVM. An SVM for each pair of dialects has to learn from its few
    speakers even that a high score speaks for a dialect, and does worse than no fusion.
    Its settings are chosen by holding out, in turn, each of the folds that made the inner tables.
    """

    name = "svm"
    score_kind = "margin"

    def __init__(self, setting: Setting | None = None) -> None:
        self._setting = setting

    def alike(self) -> Self:
        cost, gamma, separation = (self.state_[n].item() for n in ("cost", "gamma", "separation"))
        return type(self)((cost, gamma, separation))

    def fit(self, inner: Sequence[ScoreTable]) -> Self:
        super().fit(inner)
        rows = _spread_rows(inner[0])
        table = inner[0].take(rows)
        evidence = self._evidence([t.scores[rows] for t in inner], [t.kind for t in inner])
        spread = np.sqrt(evidence.var(axis=(0, 1)).sum()) or 1.0
        evidence /= spread

        def held_out(setting: Setting) -> ScoreTable:
            scores = np.zeros(table.scores.shape)
            for fold in np.unique(table.folds):
                if not (held := table.folds == fold).all():
                    machine = train_machine(evidence[~held], table.take(~held), *setting)
                    scores[held] = machine_scores(machine, evidence[held])
            return replace(table, scores=scores)

        grid = itertools.product(COSTS, GAMMAS, SEPARATIONS)
        simplest_first = sorted(grid, key=lambda setting: (setting[2], setting[0] * setting[1]))
        best = self._setting or simplest_first[_first_as_good([*map(held_out, simplest_first)])]
        self.state_ |= {"spread": np.array([spread]), **train_machine(evidence, table, *best)}
        return self

    def apply(self, scores: Sequence[np.ndarray], kinds: Sequence[str]) -> np.ndarray:
        return machine_scores(self.state_, self._evidence(scores, kinds) / self.state_["spread"])

    def _evidence(self, scores: Sequence[np.ndarray], kinds: Sequence[str]) -> np.ndarray:
        """Weighted log probabilities about their mean: (utterances, dialects, systems)."""
        evidence = self.calibrated(scores, kinds).transpose(1, 2, 0) * self.state_["weights"]
        return evidence - evidence.mean(axis=1, keepdims=True)


def train_machine(
    evidence: np.ndarray, table: ScoreTable, cost: float, gamma: float, separation: float
) -> Machine:
    """Each row gives its true claim and some false ones, which together weigh as much."""
    from sklearn.svm import SVC

    count, classes, _ = evidence.shape
    rivals = min(classes - 1, MOST_RIVALS)
    rows = np.arange(count)[:, None]
    steps = 1 + (rows * rivals + np.arange(rivals)) % (classes - 1)
    claimed = (table.dialects[:, None] + np.pad(steps, ((0, 0), (1, 0)))) % classes
    true = claimed == table.dialects[:, None]
    weights = count * balanced_weights(table.dialects, table.speakers)[:, None]
    svc = SVC(C=cost, gamma=gamma).fit(
        _claims(evidence, separation)[rows, claimed].reshape(true.size, -1),
        true.ravel(),
        sample_weight=(weights * np.where(true, rivals, 1)).ravel(),
    )
    settings = {"cost": cost, "gamma": gamma, "separation": separation}
    return {
        "vectors": svc.support_vectors_,
        "coefficients": svc.dual_coef_[0],
        "offset": svc.intercept_,
        **{name: np.array([value]) for name, value in settings.items()},
    }


def machine_scores(machine: Machine, evidence: np.ndarray) -> np.ndarray:
    """The SVM's decision value for each claim: (utterances, dialects)."""
    vectors, scores = machine["vectors"], np.empty(evidence.shape[:2])
    norms = (vectors**2).sum(axis=1)
    for start in range(0, len(evidence), _BLOCK):
        claims = _claims(evidence[start : start + _BLOCK], machine["separation"].item())
        for dialect, points in enumerate(claims.swapaxes(0, 1)):
            kernel = 2 * points @ vectors.T  # the rest in place: fresh memory costs more than exp
            np.subtract((points**2).sum(axis=1, keepdims=True), kernel, out=kernel)
            kernel += norms
            kernel *= -machine["gamma"]
            np.exp(kernel, out=kernel)
            scores[start : start + _BLOCK, dialect] = kernel @ machine["coefficients"]
    return scores + machine["offset"]


def _claims(evidence: np.ndarray, separation: float) -> np.ndarray:
    """The evidence for each dialect, followed by a mark of which dialect it is."""
    marks = separation * np.eye(evidence.shape[1])
    return np.concatenate([evidence, np.broadcast_to(marks, (len(evidence), *marks.shape))], axis=2)


def _first_as_good(tables: Sequence[ScoreTable]) -> int:
    """The first within a standard error of the best: on few speakers, a small lead is chance."""
    best = max(tables, key=merit)
    weights = balanced_weights(best.dialects, best.speakers)
    losses = np.array(
        [np.bincount(best.groups, weights * best.correct - weights * t.correct) for t in tables]
    )
    return int(np.argmax(losses.sum(axis=1) <= np.linalg.norm(losses, axis=1)))


def _spread_rows(table: ScoreTable) -> np.ndarray:
    """Up to `MOST_ROWS` rows, drawn so that small dialects and quiet speakers keep theirs."""
    draws = np.random.default_rng(0).exponential(size=len(table))
    order = np.argsort(draws / balanced_weights(table.dialects, table.speakers), kind="stable")
    return np.sort(order[:MOST_ROWS])
