"""A linear probe on the layers of a frozen, pretrained speech encoder."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from farm.errors import InputError
from farm.features.encoder import DEFAULT_CHECKPOINT, EncoderLayers
from farm.features.extractor import Extractor
from farm.models.examples import Examples, TrainingSet
from farm.models.linear import MOST_ROWS, Lesson, Ridge, apply_probe, probe_state
from farm.models.model import Axes, Model, State

# Shares of the depth, so that they suit every checkpoint.
DEPTHS = {"early": (0, 0.5), "middle": (0.25, 0.75), "late": (0.5, 1), "all": (0, 1)}
SHARPNESS = 8  # a layer with 90% of the best one's skill gets 43% of its weight
_SCORED_TOGETHER = 256


@dataclass(kw_only=True)
class Encoder(Model):
    """One ridge probe on several layers, each weighed by how well it classifies alone."""

    name = "encoder"
    score_kind = "margin"
    has_winner = False
    space: ClassVar[Axes] = {"layers": ("early", "middle", "late"), "penalty": (0.001, 0.01)}

    checkpoint: str = DEFAULT_CHECKPOINT
    layers: str = "all"
    penalty: float = 0.01

    def __post_init__(self) -> None:
        self.require("layers", self.layers in DEPTHS, f"one of: {', '.join(DEPTHS)}")
        self.require("penalty", 1e-4 <= self.penalty < np.inf, "a number from 0.0001 up")
        if not self.checkpoint:
            raise InputError("--set checkpoint: give a folder or a hub name.")
        # Workers and saved classifiers have other working directories.
        if (folder := Path(self.checkpoint).expanduser()).is_dir():
            self.checkpoint = str(folder.absolute())

    def extractors(self) -> tuple[Extractor, ...]:
        return (EncoderLayers(band=self.band, checkpoint=self.checkpoint),)

    def shared_work(self) -> Hashable:
        return (self.name, self.band, self.checkpoint)

    def cost(self, seconds: float) -> float:
        return 0.005 + min(seconds, MOST_ROWS) / 20_000

    def learn(self, train: TrainingSet) -> State:
        layers = train.remember(self.shared_work(), lambda: _Layers(train, *self.extractors()))
        count, (low, high) = len(layers.kernels), DEPTHS[self.layers]
        used = slice(int(low * count), int(np.ceil(high * count)))
        weights = np.maximum(layers.skills[used], 1e-3) ** SHARPNESS
        weights /= weights.sum()
        ridge = Ridge(np.tensordot(weights, layers.kernels[used], 1), layers.lesson, self.penalty)
        directions = layers.standard[used].mT @ ridge.coefficients
        directions *= (weights[:, None] / layers.scale[used])[..., None]
        return {"layers": np.arange(count)[used], "layer_weights": weights} | probe_state(
            layers.centre[used].ravel(), np.concatenate(directions), ridge.offsets
        )

    def apply(self, examples: Examples) -> np.ndarray:
        utterances, layers = examples.features[self.extractors()[0]], self.state_["layers"]
        blocks = (
            np.array([own[layers].ravel() for own in utterances[start : start + _SCORED_TOGETHER]])
            for start in range(0, len(utterances), _SCORED_TOGETHER)
        )
        return np.concatenate([apply_probe(self.state_, rows) for rows in blocks])


class _Layers:
    """What every setting needs of one training set. Each array has the layers first."""

    def __init__(self, train: TrainingSet, extractor: Extractor) -> None:
        self.lesson = Lesson(train.labels, train.speakers, train.groups)
        rows = self.lesson.rows(list(train.features[extractor]))
        self.centre = rows.mean(axis=0)
        rows -= self.centre
        deviation = np.sqrt(np.einsum("rlf,rlf->lf", rows, rows) / len(rows))
        # A unit that hardly ever fires must not be blown up to the others' size.
        self.scale = deviation + 0.01 * np.median(deviation, axis=1, keepdims=True) + 1e-6
        rows /= self.scale
        self.standard = rows.swapaxes(0, 1)
        self.kernels = np.array([layer @ layer.T for layer in self.standard])
        self.skills = np.array([Ridge(kernel, self.lesson, 0.1).skill for kernel in self.kernels])
