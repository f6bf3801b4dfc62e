"""A linear probe on the layers of a frozen, pretrained speech encoder."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from farm.errors import InputError
from farm.features.encoder.checkpoint import DEFAULT_CHECKPOINT, anchored
from farm.features.encoder.layers import DEPTHS, EncoderLayers
from farm.models.examples import Examples, TrainingSet
from farm.models.model import Axes, Model, Settings, State
from farm.models.probe.layers import Layers, apply_layers
from farm.models.probe.novelty import apply_novelty
from farm.models.probe.ridge import apply_probe


@dataclass(kw_only=True)
class Encoder(Model):
    """One ridge probe on several layers, each weighed by how well it classifies alone."""

    name = "encoder"
    version = 4
    saved_form = 3
    score_kind = "margin"
    has_winner = False
    space: ClassVar[Axes] = {"penalty": (0.001, 0.01)}
    # The lower layers hear what is left of a copy's first room, and so seem the best.
    space_with_copies: ClassVar[Axes] = {"layers": ("upper",), "penalty": (0.05,)}

    checkpoint: str = DEFAULT_CHECKPOINT
    precision: str = "int8"
    layers: str = "middle"
    penalty: float = 0.01

    def __post_init__(self) -> None:
        self.extractors()  # checks `precision` and `layers`
        self.require("penalty", 1e-4 <= self.penalty < np.inf, "a number from 0.0001 up")
        if not self.checkpoint:
            raise InputError("--set checkpoint: give a folder or a hub name.")
        self.checkpoint = anchored(self.checkpoint)

    @classmethod
    def upgrade(cls, form: int, settings: Settings, state: State) -> tuple[Settings, State]:
        return {**settings, "precision": "float32"} if form == 1 else settings, state

    def extractors(self) -> tuple[EncoderLayers]:
        extractor = EncoderLayers(
            band=self.band, checkpoint=self.checkpoint, precision=self.precision, layers=self.layers
        )
        return (extractor,)

    def shared_work(self) -> Hashable:
        return (type(self), *self.extractors())

    def cost(self, seconds: float) -> float:
        return 0.005 + seconds / 20_000

    def learn(self, train: TrainingSet) -> State:
        (extractor,) = self.extractors()
        layers = train.remember(self.shared_work(), lambda: Layers(train, extractor))
        # The fast features hold only the chosen layers, and the exact ones hold all.
        depths = DEPTHS[self.layers if extractor.is_exact else "all"]
        state = layers.probe(depths, self.penalty)
        if train.has_copies:  # without them, every noisy recording would be novel
            state |= train.remember((self.shared_work(), depths), lambda: layers.novelty(depths))
        return state

    def apply(self, examples: Examples) -> np.ndarray:
        return apply_layers(apply_probe, self.state_, examples.features[self.extractors()[0]])

    def novelty(self, examples: Examples) -> np.ndarray | None:
        if "novelty_basis" not in self.state_ or not len(examples):
            return None
        return apply_layers(apply_novelty, self.state_, examples.features[self.extractors()[0]])
