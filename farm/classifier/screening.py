"""Which recordings get no dialect, and why."""

import numpy as np

from farm.features.spectral import POWER_FLOOR, mfsc

_RISE = 6  # dB over the recording's quiet frames
_DEPTH = 30  # dB below a frame's strongest band, past which there is only the window's leakage


def speech_seconds(samples: np.ndarray, band: float) -> float:
    """How long the sound stands out from its own background. Hiss, rumble and hum never do.

    This is no speech recogniser: music or a slammed door counts too.
    """
    bands = mfsc(np.diff(samples), filters=20, band=band)  # the difference flattens rumble
    strongest = bands.max(axis=1, keepdims=True)
    levels = np.maximum(bands, strongest - _DEPTH).mean(axis=1)
    # Noise between stretches of digital silence is still noise.
    levels = levels[strongest[:, 0] > 10 * np.log10(POWER_FLOOR) + 0.01]
    if not len(levels):
        return 0.0
    return np.count_nonzero(levels > np.percentile(levels, 5) + _RISE) / 100


def least_speech(typical_seconds: float) -> float:
    """Seconds of speech needed, for a classifier whose training utterances were that long."""
    return round(min(max(typical_seconds / 10, 0.05), 1.0), 2)
