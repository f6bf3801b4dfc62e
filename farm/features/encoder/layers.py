"""What the layers of a frozen speech encoder make of an utterance, pooled over time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from farm.errors import InputError
from farm.features.encoder.checkpoint import DEFAULT_CHECKPOINT, find_checkpoint
from farm.features.encoder.shortcuts import with_fewer_frames, without_pauses
from farm.features.encoder.windows import windows_in_turns
from farm.features.extractor import Extractor
from farm.features.onnx_session import has_gpu
from farm.files import digest
from farm.fingerprint import outside_code

PRECISIONS = ("int8", "float32")
# Shares of the depth, so that they suit every checkpoint.
DEPTHS = {
    "early": (0, 0.5),
    "middle": (0.25, 0.75),
    "upper": (0.5, 0.9),
    "late": (0.5, 1),
    "all": (0, 1),
}
_LOWER_LAYERS = 5 / 12  # these hear every frame
_MOST_BYTES = 59_000  # of an utterance's int8 features; the cache adds a header to them
_LIBRARIES = 150_000_000  # bytes
_CONVOLUTIONS = 1_000_000_000  # wav2vec2's first ones give 512 values for every five samples


@dataclass(frozen=True, kw_only=True)
class EncoderLayers(Extractor):
    """A row for each layer of `numbers()`: the mean and the deviation of its normalised output,
    then the mean activation of its feed-forward units.

    int8 is the fast pass: it takes the `shortcuts`, and keeps only `layers`, as float16. float32
    is the exact one: it hears every frame and keeps every layer, whatever `layers` says.
    """

    version = 2
    uses_gpu = True

    checkpoint: str = DEFAULT_CHECKPOINT
    precision: str = "int8"
    layers: str = "middle"

    def __post_init__(self) -> None:
        require_precision(self.precision)
        if self.layers not in DEPTHS:
            raise InputError(f"--set layers={self.layers}: use one of: {', '.join(DEPTHS)}.")
        if self.is_exact:
            object.__setattr__(self, "layers", "all")

    @property
    def is_exact(self) -> bool:
        return self.precision == "float32"

    def numbers(self) -> list[int]:
        """The layers that are kept, counted from 1; evenly spaced, where not all would fit."""
        checkpoint, (low, high) = find_checkpoint(self.checkpoint), DEPTHS[self.layers]
        numbers = range(int(low * checkpoint.depth) + 1, math.ceil(high * checkpoint.depth) + 1)
        fitting = max(1, _MOST_BYTES // (2 * (2 * checkpoint.width + checkpoint.units)))
        count = len(numbers) if self.is_exact else min(len(numbers), fitting)
        return [numbers[int((n + 0.5) * len(numbers) / count)] for n in range(count)]

    def key(self) -> str:
        return self._digest(self.version, *filter(None, [outside_code(type(self))]))

    def saved_key(self) -> str:
        return self._digest(self.saved_form)

    def memory(self) -> int:
        """The weights with a quarter to spare, room to load a layer, and the frames in hand."""
        checkpoint = find_checkpoint(self.checkpoint)
        layer = checkpoint.width * (4 * checkpoint.width + 2 * checkpoint.units)
        weights = layer * self.numbers()[-1] * (4 if self.is_exact else 1)
        front = 0 if checkpoint.is_whisper else _CONVOLUTIONS
        return weights * 5 // 4 + 20 * layer + 250_000 * checkpoint.width + front + _LIBRARIES

    def can_use_gpu(self) -> bool:
        return has_gpu()

    def extract(self, samples: np.ndarray) -> np.ndarray:
        return self.extract_many([samples])[0]

    def extract_many(self, clips: Sequence[np.ndarray]) -> list[np.ndarray]:
        pooled: list[np.ndarray] = []
        heard = [0] * len(clips)
        for positions, whole in windows_in_turns(clips, self.band):
            windows = whole if self.is_exact else list(map(without_pauses, whole))
            for clip, window, rows in zip(positions, windows, self._pool(windows), strict=True):
                heard[clip] += len(window)
                if clip == len(pooled):
                    pooled.append(rows)
                else:
                    pooled[clip] += (rows - pooled[clip]) * (len(window) / heard[clip])
        return [rows.astype(np.float32 if self.is_exact else np.float16) for rows in pooled]

    def _pool(self, windows: Sequence[np.ndarray]) -> np.ndarray:
        """(windows, layers, statistics)"""
        from farm.features.encoder.speech_encoder import load_encoder

        checkpoint = find_checkpoint(self.checkpoint)
        encoder = load_encoder(checkpoint, self.precision)
        numbers, hidden, kept = self.numbers(), encoder.embed(windows), []
        for number in range(1, numbers[-1] + 1):
            outputs = encoder.layer(number, hidden)
            hidden = [output.hidden for output in outputs]
            if not self.is_exact and number == round(_LOWER_LAYERS * checkpoint.depth):
                hidden = list(map(with_fewer_frames, hidden))
            if number in numbers:
                kept.append([output.statistics[0] for output in outputs])
        return np.swapaxes(kept, 0, 1)

    def _digest(self, version: int, *code: str) -> str:
        content = find_checkpoint(self.checkpoint).content
        shortcuts = () if self.is_exact else (self.precision, self.numbers())
        return digest(type(self).__name__, version, float(self.band), content, *shortcuts, *code)


def require_precision(precision: str) -> None:
    if precision not in PRECISIONS:
        raise InputError(f"--set precision={precision}: use one of: {', '.join(PRECISIONS)}.")
