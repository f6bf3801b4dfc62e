"""Which recordings get no dialect, and why."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from farm.features.spectral import POWER_FLOOR, cut_frames, mfsc
from farm.features.voice_activity import STEP, speech_probabilities
from farm.sampling import RATE

_RISE = 6  # dB over the recording's quiet frames
_DEPTH = 30  # dB below a frame's strongest band, past which there is only the window's leakage
_WINDOW = 5 * RATE
_SPEECH_SHARE = 0.25  # of a window's sound; a bark or an engine fools the model only briefly
_STEADY = 0.6  # likeness of the overtones 64 ms apart: a voice's glide, and a note's stay
_WAVERING = 0.25  # likeness lost from 32 to 64 ms, as by a note with vibrato
_WAVERING_SHARE = 0.75  # asked of such a sound, which half passes for a voice
_LENIENT = (0.05, 0.05, 0.8)  # the two shares and `_STEADY`, at which no real word was refused
_OVERTONES = slice(51, 256)  # 800 to 4000 Hz in a transform of two steps


def holds_speech(samples: np.ndarray, *, lenient: bool = False) -> bool:
    """Whether somebody speaks in any stretch of 5 to 10 s. Singing may count too."""
    limits = _LENIENT if lenient else (_SPEECH_SHARE, _WAVERING_SHARE, _STEADY)
    windows = np.array_split(samples, len(samples) // _WINDOW or 1)
    return any(_is_spoken(window, *limits) for window in windows)


def speech_seconds(samples: np.ndarray, band: float) -> float:
    """How long the sound stands out from its own background.

    Saved classifiers hold their `least_speech` in this measure, so it must not change for speech.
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


def _is_spoken(samples: np.ndarray, least_share: float, if_wavering: float, steady: float) -> bool:
    if len(samples) < 2 or not np.ptp(samples):
        return False
    padded = np.pad(samples - samples.mean(), (8 * STEP, 8 * STEP + -len(samples) % STEP))
    # The model takes many a new sound for a voice at first, so only a second hearing counts.
    probabilities = speech_probabilities(np.tile(padded, 2))[len(padded) // STEP :]
    frames = cut_frames(np.pad(padded, STEP // 2), length=2 * STEP, hop=STEP)
    spectra = np.abs(np.fft.rfft(frames * np.hanning(2 * STEP)))
    loudness = np.linalg.norm(spectra[:, 6 : _OVERTONES.stop], axis=1) + 1e-20  # from 100 Hz
    ripple = np.sqrt(spectra)
    ripple = (ripple - uniform_filter1d(ripple, 15, axis=1))[:, _OVERTONES]
    ripple /= np.linalg.norm(ripple, axis=1, keepdims=True) + 1e-20

    def likeness(steps: int) -> float:
        products = (ripple[steps:] * ripple[:-steps]).sum(axis=1)
        return float(np.average(products, weights=np.minimum(loudness[steps:], loudness[:-steps])))

    asked = if_wavering if likeness(1) - likeness(2) > _WAVERING else least_share
    return bool(np.average(probabilities, weights=loudness) >= asked) and likeness(2) < steady
