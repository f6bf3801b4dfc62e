"""A linear probe in closed form, for far more features than training rows."""

import numpy as np

from farm.models.model import State


def balanced_weights(labels: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    """Row weights that sum to 1, equal for classes, and for the speakers within a class."""
    _, first, speaker, rows = np.unique(
        speakers, return_index=True, return_inverse=True, return_counts=True
    )
    weights = 1 / (rows[speaker] * np.bincount(labels[first])[labels])
    return weights / weights.sum()


class Ridge:
    """Weighted ridge regression on class indicators, solved for every penalty at once.

    It sees only `kernel`, the rows' inner products. A penalty is relative to the rows' total
    variance, so one value suits features of any number and scale.
    """

    def __init__(self, kernel: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> None:
        centred = kernel - kernel @ weights[:, None]
        centred = centred - weights @ centred
        self.variance = max(float(weights @ centred.diagonal()), 1e-12)
        self.root = np.sqrt(weights)[:, None]
        values, self.vectors = np.linalg.eigh(self.root * centred * self.root.T)
        self.values = np.maximum(values, 0) * len(labels) / self.variance
        indicators = np.eye(labels.max() + 1)[labels]
        self.targets = indicators - weights @ indicators

    def coefficients(self, penalty: float) -> np.ndarray:
        """(rows, classes): the probe's directions, as combinations of the centred rows."""
        projected = self.vectors.T @ (self.root * self.targets) / (self.values + penalty)[:, None]
        return self.root * (self.vectors @ projected) * len(self.root) / self.variance


def fit_probe(
    rows: np.ndarray, labels: np.ndarray, speakers: np.ndarray, *, penalty: float = 1.0
) -> State:
    """Train on (rows, features), scaled as the caller sees fit, with equal class priors.

    A penalty of 1 is about the mean eigenvalue of the rows' kernel; try 0.01 to 10.
    """
    weights = balanced_weights(labels, speakers)
    centre = (weights @ rows).astype(np.float32)
    centred = rows.astype(np.float32) - centre
    ridge = Ridge((centred @ centred.T).astype(np.float64), labels, weights)
    directions = centred.T @ ridge.coefficients(penalty).astype(np.float32)
    return {"probe_centre": centre, "probe_directions": directions}


def apply_probe(state: State, rows: np.ndarray) -> np.ndarray:
    """Margins of shape (rows, classes); each row's sum to 0."""
    return (rows - state["probe_centre"]) @ state["probe_directions"]
