"""One ridge probe on several layers of an encoder, each weighed by how well it classifies alone."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from farm.features.extractor import Extractor
from farm.models.examples import TrainingSet
from farm.models.model import State
from farm.models.probe.novelty import fit_novelty
from farm.models.probe.portions import MOST_ROWS, Portion, portions
from farm.models.probe.ridge import MeanProbe, Ridge

SHARPNESS = 8  # a layer with 90% of the best one's skill gets 43% of its weight
_SCORED_TOGETHER = 256


class _Standardised:
    """A portion's features. Each array has the layers first."""

    def __init__(self, utterances: Sequence[np.ndarray], portion: Portion) -> None:
        self.portion = portion
        rows = np.array([utterances[row] for row in portion.rows.tolist()], np.float32)
        self.centre = rows.mean(axis=0)
        rows -= self.centre
        deviation = np.sqrt(np.einsum("rlf,rlf->lf", rows, rows) / len(rows))
        # A unit that hardly ever fires must not be blown up to the others' size.
        self.scale = deviation + 0.01 * np.median(deviation, axis=1, keepdims=True) + 1e-6
        rows /= self.scale
        self.layers = rows.swapaxes(0, 1)

    @cached_property
    def kernels(self) -> np.ndarray:
        return np.array([layer @ layer.T for layer in self.layers])

    @cached_property
    def skills(self) -> np.ndarray:
        return np.array([Ridge(kernel, self.portion, 0.1).skill for kernel in self.kernels])


class Layers:
    """What every setting needs of one training set. One portion's features are held at a time."""

    def __init__(self, train: TrainingSet, extractor: Extractor) -> None:
        self._utterances = train.features[extractor]
        # Copies take up rows, and a portion with too few speakers costs accuracy.
        most = 2 * MOST_ROWS if train.has_copies else None
        self._portions = portions(train.labels, train.speakers, train.groups, train.sources, most)
        self._held: _Standardised | None = None
        self._weighed: dict[tuple, tuple[np.ndarray, np.ndarray]] = {}  # weights, and their kernel

    def probe(self, depths: tuple[float, float], penalty: float) -> State:
        """Train on the layers between these shares of the encoder's depth."""
        used, probe, all_weights = self._between(depths), MeanProbe(), []
        for portion in self._portions:
            rows = self._standardised(portion)
            if (portion, depths) not in self._weighed:
                weights = np.maximum(rows.skills[used], 1e-3) ** SHARPNESS
                weights /= weights.sum()
                kernel = np.tensordot(weights, rows.kernels[used], 1).astype(np.float32)
                self._weighed[portion, depths] = weights, kernel
            weights, kernel = self._weighed[portion, depths]
            ridge = Ridge(kernel, portion, penalty)
            directions = rows.layers[used].mT @ ridge.coefficients
            directions *= (weights[:, None] / rows.scale[used])[..., None]
            probe.add(rows.centre[used].ravel(), np.concatenate(directions), ridge.offsets)
            all_weights.append(weights)
        layers = np.arange(used.start, used.stop)
        return {"layers": layers, "layer_weights": np.mean(all_weights, axis=0)} | probe.state()

    def novelty(self, depths: tuple[float, float]) -> State:
        """From one portion, which is a cross-section of the training set."""
        rows, used = self._standardised(self._portions[-1]), self._between(depths)
        standard = rows.layers[used].swapaxes(0, 1).reshape(len(rows.portion.rows), -1)
        origin = rows.centre[used].ravel(), rows.scale[used].ravel()
        return fit_novelty(standard, rows.portion.labels, *origin)

    def _standardised(self, portion: Portion) -> _Standardised:
        if self._held is None or self._held.portion is not portion:
            self._held = _Standardised(self._utterances, portion)
        return self._held

    def _between(self, depths: tuple[float, float]) -> slice:
        count, (low, high) = len(self._utterances[0]), depths
        return slice(int(low * count), int(np.ceil(high * count)))


def apply_layers(
    apply: Callable[[State, np.ndarray], np.ndarray], state: State, utterances: Sequence[np.ndarray]
) -> np.ndarray:
    layers = state["layers"]
    blocks = (
        np.array([own[layers].ravel() for own in utterances[start : start + _SCORED_TOGETHER]])
        for start in range(0, len(utterances), _SCORED_TOGETHER)
    )
    return np.concatenate([apply(state, rows) for rows in blocks])
