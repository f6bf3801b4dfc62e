"""How a word, or continuous speech, changes over the map.

A Gaussian process over the training places gives the sound that is expected at any point. An
utterance's score at a point is the log-likelihood of its own sound there.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from farm.features.encoder.checkpoint import DEFAULT_CHECKPOINT, anchored
from farm.features.encoder.layers import EncoderLayers
from farm.features.extractor import Extractor
from farm.geography.alignment import unit, widened
from farm.geography.earth import chords
from farm.models.examples import Examples, TrainingSet
from farm.models.model import Axes, Model, State

MOST_ANCHORS = 128
_MOST_ROWS = 512  # solving is cubic in them; more speakers are merged with their neighbours
_RANK = 32  # smooth patterns over the map
_NOISE = 1.0  # a speaker's own variance, against that of the places
_ALIKE = 5  # speakers whose likeness to a speaker shows how much of their sound is shared


@dataclass(kw_only=True)
class Location(Model):
    """Scores have a column for each of the training places' `anchors`."""

    name = "location"
    score_kind = "log_likelihood"
    space: ClassVar[Axes] = {"reach": (0.3, 1.0)}

    checkpoint: str = DEFAULT_CHECKPOINT
    reach: float = 1.0  # over which speech changes, in usual distances between two places
    penalty: float = 3.0  # the lower, the less the largest differences between speakers count

    def __post_init__(self) -> None:
        self.require("reach", 0.01 <= self.reach <= 100, "a number from 0.01 to 100")
        self.require("penalty", 0.01 <= self.penalty <= 1e6, "a number from 0.01 to a million")
        self.checkpoint = anchored(self.checkpoint)

    def extractors(self) -> tuple[Extractor, ...]:
        return (EncoderLayers(band=self.band, checkpoint=self.checkpoint),)

    def shared_work(self) -> Hashable:
        return (self.name, self.band, self.checkpoint)

    def cost(self, seconds: float) -> float:
        return 0.02 + min(seconds, _MOST_ROWS) / 2000

    def fit(self, train: TrainingSet) -> Self:
        self.notes_, self.state_ = [], self.learn(train)
        return self

    def score(self, examples: Examples) -> np.ndarray:
        if not len(examples):
            return np.empty((0, len(self.state_["anchors"])), np.float32)
        return self.apply(examples)

    def learn(self, train: TrainingSet) -> State:
        rows = train.remember(self.shared_work(), lambda: _Rows(train, *self.extractors()))
        count, kilometres = len(rows.places), self.reach * _usual_distance(rows.anchors)
        sizes, patterns = np.linalg.eigh(_closeness(rows.places, rows.places, kilometres))
        sizes, patterns = sizes[-_RANK:], patterns[:, -_RANK:]
        # The sound expected at each anchor is `rows.vectors.T @ patterns @ mixing`.
        mixing = (patterns / (sizes + _NOISE)).T @ _closeness(rows.places, rows.anchors, kilometres)
        damping = np.linalg.inv(np.eye(count) + rows.kernel / (self.penalty * rows.variance))
        expected = patterns @ mixing
        lengths = np.einsum("ra,ra->a", expected, _shared_part(rows.kernel @ damping) @ expected)
        directions = (damping @ patterns).T.astype(np.float32) @ rows.vectors
        return {
            "mean": rows.mean,
            "scale": rows.scale,
            "directions": directions,
            "mixing": mixing / rows.variance,
            "offsets": -(directions @ rows.centre @ mixing + lengths / 2) / rows.variance,
            "anchors": rows.anchors,
        }

    def compact(self) -> Self:
        """In half the bytes, to be saved."""
        self.state_["directions"] = self.state_["directions"].astype(np.float16)
        return self

    def apply(self, examples: Examples) -> np.ndarray:
        state, utterances = self.state_, examples.features[self.extractors()[0]]
        directions = state["directions"].astype(np.float32, copy=False)
        blocks = [
            _scaled(_stacked(utterances[start : start + 256]), state["mean"], state["scale"])
            @ directions.T
            for start in range(0, len(utterances), 256)
        ]
        return (np.concatenate(blocks) @ state["mixing"] + state["offsets"]).astype(np.float32)


def anchors_of(places: np.ndarray, most: int = MOST_ANCHORS) -> np.ndarray:
    """The distinct places; of too many, each next one is the farthest from those before it."""
    distinct = np.unique(places, axis=0)
    if len(distinct) <= most:
        return distinct
    chosen, nearest = [0], np.full(len(distinct), np.inf)
    while len(chosen) < most:
        nearest = np.minimum(nearest, chords(distinct[chosen[-1:]], distinct)[0])
        chosen.append(int(nearest.argmax()))
    return distinct[sorted(chosen)]


def interpolation(anchors: np.ndarray, reach: float, points: np.ndarray) -> np.ndarray:
    """Takes scores at the anchors, less their mean, to scores at the points."""
    kilometres = reach * _usual_distance(anchors)
    among = _closeness(anchors, anchors, kilometres) + 1e-6 * np.eye(len(anchors))
    weights = np.linalg.inv(among) @ _closeness(anchors, points, kilometres)
    return (weights - weights.mean(axis=0)).astype(np.float32)


class _Rows:
    """What every setting needs of one training set: a vector for each speaker, and their place."""

    def __init__(self, train: TrainingSet, extractor: Extractor) -> None:
        assert train.places is not None
        _, first, rows = np.unique(train.speakers, return_index=True, return_inverse=True)
        self.anchors, self.places = anchors_of(train.places), train.places[first]
        if len(first) > _MOST_ROWS:
            centres = anchors_of(self.places, _MOST_ROWS)
            used, nearest = np.unique(chords(self.places, centres).argmin(1), return_inverse=True)
            self.places, rows = centres[used], nearest[rows]
        utterances, weights = train.features[extractor], 1 / np.bincount(rows)[rows]
        averaging = sparse.csc_array((weights, (rows, np.arange(len(rows)))), dtype=np.float32)
        vectors = averaging[:, :1024] @ _stacked(utterances[:1024])
        for start in range(1024, len(rows), 1024):
            block = slice(start, start + 1024)
            vectors += averaging[:, block] @ _stacked(utterances[block])
        self.mean = vectors.mean(axis=0)
        vectors -= self.mean
        deviation = np.sqrt(np.einsum("rf,rf->f", vectors, vectors) / len(vectors))
        # A unit that hardly ever fires must not be blown up to the others' size.
        layers = deviation.reshape(utterances[0].shape)
        self.scale = 1 / (layers + 0.1 * np.median(layers, axis=1, keepdims=True) + 1e-6).ravel()
        self.vectors = _scaled(vectors, np.float32(0), self.scale)
        self.centre = self.vectors.mean(axis=0)
        self.vectors -= self.centre
        self.kernel = (self.vectors @ self.vectors.T).astype(float)
        self.variance = float(self.kernel.diagonal().mean()) or 1.0


def _stacked(utterances: Sequence[np.ndarray]) -> np.ndarray:
    return widened(np.array(utterances)).reshape(len(utterances), -1)


def _scaled(vectors: np.ndarray, mean: np.ndarray | np.float32, scale: np.ndarray) -> np.ndarray:
    vectors -= mean
    vectors *= scale
    return unit(vectors)


def _shared_part(kernel: np.ndarray) -> np.ndarray:
    """The kernel without each speaker's own noise, which would count against lonely places."""
    others = np.where(np.eye(len(kernel), dtype=bool), -np.inf, kernel)
    closest = np.sort(others, axis=1)[:, -int(np.clip(len(kernel) // 8, 1, _ALIKE)) :]
    return kernel + np.diag(closest.mean(axis=1).clip(min=0) - kernel.diagonal())


def _usual_distance(anchors: np.ndarray) -> float:
    return max(float(np.median(chords(anchors, anchors)[np.triu_indices(len(anchors), 1)])), 1e-3)


def _closeness(origins: np.ndarray, ends: np.ndarray, kilometres: float) -> np.ndarray:
    return np.exp(-chords(origins, ends) / kilometres)
