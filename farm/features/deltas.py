"""Regression deltas and shifted delta cepstra (thesis 4.3.1)."""

from collections.abc import Sequence

import numpy as np
from numba import njit


def deltas(frames: np.ndarray, *, window: int = 2) -> np.ndarray:
    """Each feature's slope over `window` frames to either side, with repeated edges (eq. 4.2)."""
    return shifted_deltas(frames, window=window, shift=0, blocks=1)[:, frames.shape[1] :]


def shifted_deltas(
    frames: np.ndarray,
    *,
    window: int = 3,
    shift: int = 6,
    blocks: int = 2,
    lengths: Sequence[int] | np.ndarray | None = None,
) -> np.ndarray:
    """Each frame followed by the deltas at t, t + shift, ...: float32 (frames, (blocks + 1) width).

    The last delta stands in for those past the end. With `lengths`, `frames` holds that many
    frames of one utterance after another, and no utterance sees its neighbours.
    """
    sizes = np.array([len(frames)] if lengths is None else lengths, np.int64)
    if window < 1 or shift < 0 or blocks < 0:
        raise ValueError(f"Cannot take deltas with {window=}, {shift=} and {blocks=}.")
    if sizes.sum() != len(frames) or (sizes < 1).any():
        raise ValueError(f"The lengths must be positive, and add up to {len(frames)} frames.")
    width = frames.shape[1]
    flat = np.ascontiguousarray(frames, np.float32).reshape(-1)
    flat.flags.writeable = False  # one signature, so one compilation
    out = np.empty((len(frames), (blocks + 1) * width), np.float32)
    scratch = np.empty((2, (sizes.max() + 2 * window) * width), np.float32)
    _fill(flat, sizes, width, window, shift, scratch[0], scratch[1], out)
    return out


@njit(cache=True, nogil=True, error_model="numpy")
def _fill(
    flat: np.ndarray,
    lengths: np.ndarray,
    width: int,
    window: int,
    shift: int,
    padded: np.ndarray,
    slopes: np.ndarray,
    out: np.ndarray,
) -> None:
    """Utterances are kept flat, so that the loops are long enough to be vectorised."""
    first, edge = 0, window * width
    for length in lengths:
        size = length * width
        own, middle = flat[first * width :], padded[edge:]
        for i in range(size):
            middle[i] = own[i]
            slopes[i] = 0
        for lag in range(window):
            for i in range(width):
                padded[lag * width + i] = own[i]
                middle[size + lag * width + i] = own[size - width + i]
        for lag in range(1, window + 1):
            weight = np.float32(3 * lag / (window * (window + 1) * (2 * window + 1)))
            later, earlier = padded[edge + lag * width :], padded[edge - lag * width :]
            for i in range(size):
                slopes[i] += weight * (later[i] - earlier[i])
        for block in range(out.shape[1] // width):
            source, ahead = (slopes, (block - 1) * shift) if block else (middle, 0)
            for t in range(length):
                start = np.uint64(min(t + ahead, length - 1) * width)
                for j in range(np.uint64(width)):
                    out[first + t, np.uint64(block * width) + j] = source[start + j]
        first += length
