"""Figures from pooled decisions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from farm.codes import balanced_weights, pair_counts
from farm.evaluation.scores import ScoreTable

# In cross-validation each group is tested by models that the others trained, so their errors go
# together. At chance that adds this share to the variance, or half as much again with two
# dialects, and it fades as accuracy rises. `benchmarks.intervals` checks the rates that follow.
FOLD_DEPENDENCE = 0.5
# The weight, in groups, of the assumption that a group is either all right or all wrong. It decides
# where the errors are too few to show how they cluster, as in a perfect score.
PRIOR_GROUPS = 0.15
# The weight, in decisions, of the assumption that a dialect fares like the others. Three speakers
# who are all right, or all wrong, do not show that the next one will be.
PRIOR_DECISIONS = 4


@dataclass(frozen=True)
class Accuracy:
    """Pooled figures from 0 to 1, with 95% intervals over the grouping unit."""

    accuracy: float
    accuracy_interval: tuple[float, float]
    balanced_accuracy: float
    balanced_accuracy_interval: tuple[float, float]
    largest_class: float
    chance: float
    decisions: int


def balanced_accuracy(table: ScoreTable) -> float:
    return float(balanced_weights(table.dialects, table.speakers) @ table.correct)


def margins(table: ScoreTable) -> np.ndarray:
    """The true dialect's score less that of its best rival."""
    own = np.arange(table.scores.shape[1]) == table.dialects[:, None]
    return table.scores[own] - np.where(own, -np.inf, table.scores).max(axis=1)


def merit(table: ScoreTable) -> tuple[float, float]:
    """What choices compare: balanced accuracy, then the mean margin in standard deviations."""
    if not len(table):
        return 0.0, 0.0
    weights, margin = balanced_weights(table.dialects, table.speakers), margins(table)
    # Rounded, so that equal accuracies tie whatever the order of the sum.
    return round(weights @ table.correct, 10), float(weights @ margin / (margin.std() or 1))


def is_clear_gain(labels: ScoreTable, correct: np.ndarray, rival_correct: np.ndarray) -> bool:
    """Whether balanced accuracy leads the rival's by over two standard errors, over groups.

    It judges a choice that was the best of many, for which a smaller lead is usually luck.
    """
    weights = balanced_weights(labels.dialects, labels.speakers)
    gains = np.bincount(labels.groups, weights * (1.0 * correct - rival_correct))
    return bool(gains.sum() > 2 * np.linalg.norm(gains) + 1e-10)


def measure(table: ScoreTable) -> Accuracy:
    """Accuracy and balanced accuracy, with intervals."""
    correct, weights = table.correct, balanced_weights(table.dialects, table.speakers)
    return Accuracy(
        accuracy=float(correct.mean()),
        accuracy_interval=_interval(table, correct, np.full(len(table), 1 / len(table))),
        balanced_accuracy=min(float(weights @ correct), 1.0),
        balanced_accuracy_interval=_interval(table, correct, weights),
        largest_class=float(np.bincount(table.dialects).max() / len(table)),
        chance=1 / table.scores.shape[1],
        decisions=len(table),
    )


def confusion(table: ScoreTable, dialects: Sequence[str]) -> pd.DataFrame:
    counts = pair_counts(table.dialects, table.predicted, (len(dialects), len(dialects)))
    return pd.DataFrame(counts, index=list(dialects), columns=list(dialects))


def t_quantile(shares: np.ndarray) -> float:
    """What 1.96 becomes with few groups. `shares` are their weights; the heavy ones count most."""
    return float(special.stdtrit(np.sum(shares**2) ** 2 / np.sum(shares**4), 0.975))


def _interval(table: ScoreTable, correct: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Wilson's interval, for as many independent decisions as the groups are worth."""
    classes, value = table.scores.shape[1], float(np.clip(weights @ correct, 0, 1))
    cells, cell = np.unique(
        table.groups.astype(int) * classes + table.dialects, return_inverse=True
    )
    groups, dialects = np.divmod(cells, classes)
    weight, right = np.bincount(cell, weights), np.bincount(cell, weights * correct)

    # New groups would come from the same dialects, so each is set against its own dialect's mean.
    share = weight / np.bincount(dialects, weight)[dialects]
    alone = share > 1 - 1e-9  # in its dialect, which then shows nothing of how groups vary
    residuals = (right - share * np.bincount(dialects, right)[dialects]) / np.sqrt(
        1 - share + alone
    )
    spread = value * (1 - value)
    variance = np.sum(np.bincount(groups, residuals) ** 2) + spread * np.sum(weight[alone] ** 2)

    hits, sizes = np.bincount(table.dialects, correct), np.bincount(table.dialects)
    recalls = ((hits + PRIOR_DECISIONS * value) / (sizes + PRIOR_DECISIONS))[table.dialects]
    variance = max(variance, (recalls * (1 - recalls)) @ weights**2)  # as if all were independent

    shares = np.bincount(groups, weight)
    count = 1 / np.sum(shares**2)
    clustering = min((variance * count**2 + PRIOR_GROUPS) / (spread * count + PRIOR_GROUPS), 1)
    if np.ptp(table.folds):
        chance = 1 / max(classes, 2)
        errors = min((1 - value) / (1 - chance), 1)  # as a share of those at chance
        clustering *= 1 + FOLD_DEPENDENCE * (1 + chance) * errors**1.5
    step = t_quantile(shares) ** 2 * clustering / count
    centre, reach = value + step / 2, np.sqrt(step * spread + step**2 / 4)
    low, high = np.array([centre - reach, centre + reach]) / (1 + step)
    return float(np.clip(low.round(12), 0, value)), float(np.clip(high.round(12), value, 1))
