"""Arithmetic on labels held as integer codes, which models and their evaluation both need."""

import numpy as np


def balanced_weights(dialects: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    """Weights that sum to 1, equal for dialects, and for speakers within a dialect."""
    _, first, speaker, decisions = np.unique(
        speakers, return_index=True, return_inverse=True, return_counts=True
    )
    sizes = np.bincount(dialects[first])
    return 1 / (decisions[speaker] * sizes[dialects] * np.count_nonzero(sizes))


def positions_by_code(codes: np.ndarray) -> list[np.ndarray]:
    """Where each code that occurs stands, from the lowest code up."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def pair_counts(
    down: np.ndarray, across: np.ndarray, shape: tuple[int, int] | None = None
) -> np.ndarray:
    """How often each pair of codes occurs. By default the table ends at the highest codes."""
    counts = np.zeros(shape or (down.max() + 1, across.max() + 1), int)
    np.add.at(counts, (down, across), 1)
    return counts
