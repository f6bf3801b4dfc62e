"""Where EM starts from: the spread of the features, and seeds for k-means."""

from collections.abc import Sequence

import numpy as np

from farm.models import vectors as v
from farm.models.mixtures import kernels
from farm.models.mixtures.kernels import ROWS, log_densities
from farm.models.vectors import LANES, kernel

SAMPLE_PER_SEED = 12


def as_frames(frames: np.ndarray) -> np.ndarray:
    """A read-only float32 view where possible: each further array type is a further compilation."""
    view = np.ascontiguousarray(frames, np.float32).view()
    if view.ndim != 2:
        raise ValueError(f"Frames must have the shape (frames, features), not {view.shape}.")
    view.flags.writeable = False
    return view


def feature_scale(blocks: Sequence[np.ndarray]) -> np.ndarray:
    """Each feature's standard deviation over all the blocks of frames, or 1 if it is constant.

    It takes one pass, so the blocks may be made as they are read.
    """
    origin = blocks[0][0].astype(np.float32)
    sums, count = np.zeros((2, len(origin))), 0
    for block in blocks:
        _add_moments(as_frames(block), origin, sums[0], sums[1])
        count += len(block)
    mean, square = sums / count
    if not np.isfinite(square).all():
        raise ValueError("The frames hold a value that is not finite.")
    deviation = np.sqrt(np.maximum(square - mean**2, 0))
    rounding = 1e-6 * np.abs(origin) + 1e-12
    return np.where(deviation > rounding, deviation, 1).astype(np.float32)


def seeds(frames: np.ndarray, count: int, scale: np.ndarray, seed: int) -> np.ndarray:
    """Greedy k-means++ on a sample of the frames, with distances in units of `scale`."""
    random = np.random.default_rng(seed)
    size, width = min(len(frames), SAMPLE_PER_SEED * count), frames.shape[1]
    sample = frames[random.choice(len(frames), size, replace=False)]
    # With the sample laid out as components, a log density is minus a squared distance.
    table = kernels.empty_table(size, width)
    offsets = np.zeros((len(table) * LANES, width), np.float32)
    offsets[:size] = sample / -scale
    table[:, 0] = 0
    table[:, 1::2] = 1 / scale[:, None]
    table[:, 2::2] = offsets.reshape(-1, LANES, width).transpose(0, 2, 1)
    nearness = np.zeros(len(offsets), np.float32)
    nearness[:size] = kernels.ABSENT
    chosen = np.empty((count, ROWS), np.int64)
    draws = random.random((count, ROWS))
    _choose(sample, table, draws, *kernels.workspace(table, ROWS), nearness, np.empty(size), chosen)
    return sample[chosen[:, 0]]


@kernel
def _add_moments(
    frames: np.ndarray, origin: np.ndarray, sums: np.ndarray, squares: np.ndarray
) -> None:
    for row in range(len(frames)):
        for d in range(len(origin)):
            gap = np.float64(frames[row, d] - origin[d])
            sums[d] += gap
            squares[d] += gap * gap


@kernel
def _choose(
    sample: np.ndarray,
    table: np.ndarray,
    draws: np.ndarray,
    tile: np.ndarray,
    closeness: np.ndarray,
    nearness: np.ndarray,
    cumulative: np.ndarray,
    candidates: np.ndarray,
) -> None:
    """Of eight candidates, drawn by squared distance from the seeds so far, the one that leaves
    the least distance becomes the next seed. It ends up in the first column of `candidates`."""
    (size, width), columns = sample.shape, len(nearness)
    for turn in range(len(draws)):
        distance = 0.0
        for i in range(size):
            distance -= nearness[i]
            cumulative[i] = distance
        best, best_sum = 0, -np.inf
        for row in range(ROWS):
            low, span = 0, size
            while span > 1:
                half = span // 2
                low += half * (cumulative[low + half - 1] <= draws[turn, row] * distance)
                span -= half
            candidates[turn, row] = low
            for d in range(width):
                tile[np.uint64(row * width + d)] = v.item(sample, low * width + d)
        log_densities(tile, np.int64(ROWS), table, closeness)
        for row in range(ROWS):
            sums = v.spread(0.0)
            for i in range(0, columns, LANES):
                nearer = v.larger(v.load(nearness, i), v.load(closeness, row * columns + i))
                v.store(closeness, row * columns + i, nearer)
                sums = v.add(sums, nearer)
            if v.total(sums) > best_sum:
                best, best_sum = row, v.total(sums)
        candidates[turn, 0] = candidates[turn, best]
        for i in range(0, columns, LANES):
            v.store(nearness, i, v.load(closeness, best * columns + i))
