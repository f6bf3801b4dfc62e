"""Figures from pooled decisions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from farm.evaluation.outcome import Accuracy
from farm.evaluation.scores import ScoreTable

RESAMPLES = 2000


def balanced_weights(dialects: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    """Weights that sum to 1, equal for dialects, and for speakers within a dialect."""
    _, first, speaker, decisions = np.unique(
        speakers, return_index=True, return_inverse=True, return_counts=True
    )
    sizes = np.bincount(dialects[first])
    return 1 / (decisions[speaker] * sizes[dialects] * np.count_nonzero(sizes))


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


def measure(table: ScoreTable, seed: int = 0) -> Accuracy:
    """Accuracy and balanced accuracy, with percentile intervals from resampling groups."""
    classes = table.scores.shape[1]
    weights = balanced_weights(table.dialects, table.speakers)
    _, group = np.unique(table.groups, return_inverse=True)
    count = group.max() + 1
    totals = np.zeros((count, classes, 4))
    columns = np.column_stack(
        [table.correct, np.ones(len(table)), weights * table.correct, weights]
    )
    np.add.at(totals, (group, table.dialects), columns)
    rng = np.random.default_rng(seed)
    draws = (
        np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(RESAMPLES)
    )
    resampled = np.array([draw @ totals.reshape(count, -1) for draw in draws])
    right, decided, recalled, weight = resampled.reshape(RESAMPLES, classes, 4).T
    recalls = recalled / np.where(weight > 0, weight, np.nan)
    sizes = np.bincount(table.dialects)
    return Accuracy(
        accuracy=float(table.correct.mean()),
        accuracy_interval=_interval(right.sum(axis=0) / decided.sum(axis=0)),
        balanced_accuracy=min(float(weights @ table.correct), 1.0),
        balanced_accuracy_interval=_interval(np.nanmean(recalls, axis=0)),
        largest_class=float(sizes.max() / len(table)),
        chance=1 / classes,
        decisions=len(table),
    )


def confusion(table: ScoreTable, dialects: Sequence[str]) -> pd.DataFrame:
    counts = np.zeros((len(dialects), len(dialects)), int)
    np.add.at(counts, (table.dialects, table.predicted), 1)
    return pd.DataFrame(counts, index=list(dialects), columns=list(dialects))


def _interval(values: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(values, [0.025, 0.975])
    return float(low), float(high)
