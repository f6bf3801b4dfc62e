"""How far an utterance lies from every training utterance, in what tells the classes apart.

A probe's top score misses a stranger who resembles one class. But features that respond to the
known dialects tend to respond to others too, and a stranger sets them in a new combination.
"""

import numpy as np

from farm.models.model import State

_TELLING_SHARE = 0.1  # of the features: those in which the classes differ most
_DIRECTIONS = 20  # in which these usually vary together
_POWER = 2.0  # of the unexplained energy, against the probe's top score
_OVERALL_POWER = 1.5  # noise or another text makes all features unusual, and is no new dialect
_ROWS_A_DIRECTION = 8


def fit_novelty(rows: np.ndarray, labels: np.ndarray, shift: np.ndarray, unit: np.ndarray) -> State:
    """`rows` are the utterances' features, less `shift` and over `unit`, degraded copies too."""
    from scipy.linalg import eigh  # slow to import, and not needed to check a setting

    members = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    sizes = members.sum(axis=0)
    means = (members / sizes).T @ rows
    within = np.einsum("rf,rf->f", rows, rows) - sizes @ means**2
    deviation = np.sqrt(np.maximum(within, 0) / len(rows))
    centre, scale = means.mean(axis=0), deviation + 0.01 * np.median(deviation) + 1e-6
    count = max(2, int(_TELLING_SHARE * len(scale)))
    telling = np.sort(np.argsort(-means.std(axis=0) / scale, kind="stable")[:count])

    chosen = (rows[:, telling] - centre[telling]) / scale[telling]
    rank = max(1, min(_DIRECTIONS, min(chosen.shape) // _ROWS_A_DIRECTION))
    _, vectors = eigh(chosen @ chosen.T, subset_by_index=(len(rows) - rank, len(rows) - 1))
    basis = np.linalg.qr(chosen.T @ vectors).Q
    spread = (chosen - chosen @ basis @ basis.T).std(axis=0)
    return {
        "novelty_centre": shift + unit * centre,
        "novelty_scale": unit * scale,
        "novelty_features": telling,
        "novelty_basis": basis,
        "novelty_spread": spread + 0.01 * np.median(spread) + 1e-6,
    }


def apply_novelty(state: State, rows: np.ndarray) -> np.ndarray:
    """The logarithm of the factor by which each row's top score should be discounted."""
    standard = (rows - state["novelty_centre"]) / state["novelty_scale"]
    chosen, basis = standard[:, state["novelty_features"]], state["novelty_basis"]
    unexplained = (chosen - chosen @ basis @ basis.T) / state["novelty_spread"]
    return _POWER * _log_energy(unexplained) - _OVERALL_POWER * _log_energy(standard)


def _log_energy(rows: np.ndarray) -> np.ndarray:
    return np.log(np.square(rows).mean(axis=1) + 1e-6)
