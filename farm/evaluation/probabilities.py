"""Scores of any kind as probabilities, by one scale (an inverse temperature)."""

import numpy as np

from farm.codes import balanced_weights
from farm.evaluation.scores import ScoreTable

_LEAST_PROBABILITY = 1e-12


def log_probabilities(scores: np.ndarray, kind: str, scale: float) -> np.ndarray:
    logits = scale * _logits(scores, kind)
    return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def fit_scale(table: ScoreTable) -> float:
    """The scale with the least balanced log loss on out-of-fold scores. It changes no decision."""
    from scipy.optimize import minimize_scalar

    classes = table.scores.shape[1]
    # Platt's softened targets: a few speakers, all right, must not yield certainty.
    doubt = 1 / (len(np.unique(table.speakers)) + 2)
    own = np.arange(classes) == table.dialects[:, None]
    targets = np.where(own, 1 - doubt, doubt / (classes - 1))
    targets *= balanced_weights(table.dialects, table.speakers)[:, None]
    unit = 1 / (_logits(table.scores, table.kind).std() or 1)

    def loss(exponent: float) -> float:
        scale = unit * np.exp(exponent)
        return -float((targets * log_probabilities(table.scores, table.kind, scale)).sum())

    return float(unit * np.exp(minimize_scalar(loss, bounds=(-7, 7), method="bounded").x))


def _logits(scores: np.ndarray, kind: str) -> np.ndarray:
    logits = scores.astype(float)
    if kind == "probability":
        logits = np.log(np.maximum(logits, _LEAST_PROBABILITY))
    return logits - logits.max(axis=1, keepdims=True)
