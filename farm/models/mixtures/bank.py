"""One mixture for each class: what every GMM classifier here is made of."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from farm.models.mixtures.mixture import Mixture
from farm.models.mixtures.start import feature_scale
from farm.models.model import State

FRAMES_PER_COMPONENT = 20

Remember = Callable[[Hashable, Callable[[], Any]], Any]


class Frames(NamedTuple):
    """The frames of several utterances, one after another."""

    values: np.ndarray  # (frames, features)
    lengths: np.ndarray  # (utterances,), each at least 1

    @classmethod
    def join(cls, utterances: Sequence[np.ndarray]) -> Self:
        return cls(np.concatenate(utterances), np.fromiter(map(len, utterances), np.int64))

    def utterance_means(self, per_frame: np.ndarray) -> np.ndarray:
        starts = np.cumsum(self.lengths) - self.lengths
        return np.add.reduceat(per_frame, starts, dtype=np.float64) / self.lengths


def affordable(components: int, frames: int) -> int:
    """As many of the components as so many frames can support."""
    return max(1, min(components, frames // FRAMES_PER_COMPONENT))


def fit_cost(frames: float, components: int, width: int) -> float:
    """Rough CPU seconds for EM on so many frames, whether in one mixture or several."""
    return frames * (components + 30) * width * 7e-10


@dataclass(frozen=True)
class MixtureBank:
    """Features are normalised by the deviation of all classes' training frames together.

    The mixtures take frames as they are, and scores are those of the normalised frames.
    """

    mixtures: Sequence[Mixture]
    scale: np.ndarray

    @classmethod
    def fit(
        cls,
        classes: Sequence[np.ndarray],
        components: int,
        *,
        seed: int,
        remember: Remember = lambda _, make: make(),
        key: Hashable = None,
        max_iterations: int = Mixture.max_iterations,
    ) -> Self:
        """Fit to each class's frames. With a training set's `remember` and a `key` that names the
        frames, fits whose components are capped to the same number share a mixture."""
        scale = remember((key, "scale"), lambda: feature_scale(classes))

        def mixture(label: int, frames: np.ndarray) -> Mixture:
            size = affordable(components, len(frames))
            fresh = Mixture(size, seed=seed, max_iterations=max_iterations)
            return remember((key, label, repr(fresh)), lambda: fresh.fit(frames, scale=scale))

        return cls([mixture(*numbered) for numbered in enumerate(classes)], scale)

    def notes(self, components: int, class_names: Sequence[str]) -> list[str]:
        """One for each class that got fewer than `components`; without counts, so notes repeat."""
        return [
            f"{name} had too few frames, and got a smaller mixture than asked for"
            for name, own in zip(class_names, self.mixtures, strict=True)
            if own.components < components
        ]

    def score(self, frames: Frames) -> np.ndarray:
        """Each utterance's mean log-likelihood under each class: (utterances, classes)."""
        means = [frames.utterance_means(own.log_likelihood(frames.values)) for own in self.mixtures]
        return np.stack(means, axis=1) + np.log(self.scale, dtype=np.float64).sum()

    def to_state(self, prefix: str = "") -> State:
        arrays = {
            name: np.concatenate([getattr(own, f"{name}_") for own in self.mixtures])
            for name in ("weights", "means", "variances")
        }
        arrays |= {"sizes": np.array([own.components for own in self.mixtures])}
        return {prefix + name: array for name, array in (arrays | {"scale": self.scale}).items()}

    @classmethod
    def from_state(cls, state: State, prefix: str = "") -> Self:
        ends = np.cumsum(state[prefix + "sizes"])[:-1]
        parts = (np.split(state[prefix + name], ends) for name in ("weights", "means", "variances"))
        return cls([Mixture.of(*own) for own in zip(*parts, strict=True)], state[prefix + "scale"])
