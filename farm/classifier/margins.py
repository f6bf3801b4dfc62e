"""Cut the quiet around a word down to what a classifier heard in training."""

import numpy as np

from farm.sampling import RATE

_STEP = RATE // 50
_DEPTH, _RISE = 30, 6  # dB: a word's sound is within this of its peak, and this over the quiet


def trimmed(samples: np.ndarray, usual: float, longest: float) -> np.ndarray:
    """A clip that outlasts the `longest` training take is cut to the `usual` seconds, around its
    sound. None of the sound is lost, however long it is."""
    if len(samples) <= longest * RATE + _STEP:
        return samples
    frames = samples[: len(samples) // _STEP * _STEP].reshape(-1, _STEP)
    levels = 10 * np.log10(frames.var(axis=1) + 1e-12)
    peak, quiet = levels.max(), np.percentile(levels, 10)
    sounding = np.flatnonzero(levels >= min(peak, max(peak - _DEPTH, quiet + _RISE)))
    start, end = sounding[0] * _STEP, (sounding[-1] + 1) * _STEP
    margin = max(round(usual * RATE) - (end - start), 0) // 2
    return samples[max(start - margin, 0) : end + margin]
