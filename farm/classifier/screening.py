"""Which recordings get no dialect, and why."""

from collections.abc import Sequence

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


def hold_speech(clips: Sequence[np.ndarray], *, lenient: bool = False) -> np.ndarray:
    """For each clip, whether somebody speaks in any stretch of 5 to 10 s. Singing may count too."""
    limits = _LENIENT if lenient else (_SPEECH_SHARE, _WAVERING_SHARE, _STEADY)
    split = (np.array_split(clip, len(clip) // _WINDOW or 1) for clip in clips)
    waiting = [[own for own in windows if len(own) > 1 and np.ptp(own)] for windows in split]
    spoken = np.zeros(len(clips), bool)
    while undecided := [n for n, windows in enumerate(waiting) if windows and not spoken[n]]:
        padded = [_padded(waiting[n].pop(0)) for n in undecided]
        # The model takes many a new sound for a voice at first, so only a second hearing counts.
        heard = speech_probabilities([np.tile(own, 2) for own in padded])
        for number, own, twice in zip(undecided, padded, heard, strict=True):
            spoken[number] = _is_spoken(own, twice[len(twice) // 2 :], *limits)
    return spoken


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


def _padded(samples: np.ndarray) -> np.ndarray:
    return np.pad(samples - samples.mean(), (8 * STEP, 8 * STEP + -len(samples) % STEP))


def _is_spoken(
    padded: np.ndarray,
    probabilities: np.ndarray,
    least_share: float,
    if_wavering: float,
    steady: float,
) -> bool:
    frames = cut_frames(np.pad(padded, STEP // 2), length=2 * STEP, hop=STEP)
    spectra = np.abs(np.fft.rfft(frames * np.hanning(2 * STEP)))
    loudness = np.linalg.norm(spectra[:, 6 : _OVERTONES.stop], axis=1) + 1e-20  # from 100 Hz
    ripple = np.sqrt(spectra)
    ripple = (ripple - uniform_filter1d(ripple, 15, axis=1))[:, _OVERTONES]
    ripple /= np.linalg.norm(ripple, axis=1, keepdims=True) + 1e-20

    def likeness(steps: int) -> float:
        products = (ripple[steps:] * ripple[:-steps]).sum(axis=1)
        return float(np.average(products, weights=np.minimum(loudness[steps:], loudness[:-steps])))

    lasting = likeness(2)
    asked = if_wavering if likeness(1) - lasting > _WAVERING else least_share
    return bool(np.average(probabilities, weights=loudness) >= asked) and lasting < steady
