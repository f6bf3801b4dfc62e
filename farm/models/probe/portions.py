"""The portions of a training set that probes are fitted to, one at a time."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from farm.codes import balanced_weights, positions_by_code

MOST_ROWS = 1024  # solving is cubic in them
LEAST_OF_A_CLASS = 16  # in every portion, if the class has so many


@dataclass(frozen=True, eq=False)
class Portion:
    """Some training utterances, with their labels. Every class is among them."""

    rows: np.ndarray
    labels: np.ndarray
    speakers: np.ndarray
    groups: np.ndarray

    @cached_property
    def weights(self) -> np.ndarray:
        return balanced_weights(self.labels, self.speakers)

    @property
    def targets(self) -> np.ndarray:
        classes = self.labels.max() + 1
        return np.eye(classes)[self.labels] - 1 / classes

    @cached_property
    def held_out(self) -> list[np.ndarray]:
        """The rows to leave out in turn, as a matrix for each size of set: whole groups, or
        speakers if a class has just one group. Nothing if a class has just one speaker."""
        for units in (self.groups, self.speakers):
            if np.bincount(np.unique([self.labels, units], axis=1)[0]).min() > 1:
                sets = positions_by_code(units)
                return [np.array([s for s in sets if len(s) == n]) for n in set(map(len, sets))]
        return []


def portions(
    labels: np.ndarray,
    speakers: np.ndarray,
    groups: np.ndarray,
    sources: np.ndarray | None = None,
    most: int | None = None,
) -> list[Portion]:
    """All the utterances if they are few, or else sets of about `most` rows that cover them.

    Each set is a cross-section of the classes and speakers. Sets overlap as far as it takes to
    fill them, and those of a small class recur. Rows with equal `sources` stay side by side, since
    an altered copy teaches most beside its original.
    """
    most = most or MOST_ROWS
    count = math.ceil(len(labels) / most)
    codes = np.arange(len(labels)) if sources is None else sources
    _, first, source = np.unique(codes, return_index=True, return_inverse=True)
    order = np.argsort(_interleaved(speakers[first])[source], kind="stable")
    classes = [order[own] for own in positions_by_code(labels[order])]
    least = max(2, min(LEAST_OF_A_CLASS, most // len(classes)))

    def share(own: np.ndarray, number: int) -> np.ndarray:
        size = min(max(math.ceil(len(own) * most / len(labels)), least), len(own))
        return own.take(number * len(own) // count + np.arange(size), mode="wrap")

    sets = (np.sort(np.concatenate([share(own, n) for own in classes])) for n in range(count))
    return [Portion(rows, labels[rows], speakers[rows], groups[rows]) for rows in sets]


def _interleaved(speakers: np.ndarray) -> np.ndarray:
    """Places in a fixed random order, where each speaker's utterances are evenly spaced."""
    random, places = np.random.default_rng(0), np.empty(len(speakers))
    for own in positions_by_code(speakers):
        places[own] = (random.permutation(len(own)) + random.random()) / len(own)
    return places
