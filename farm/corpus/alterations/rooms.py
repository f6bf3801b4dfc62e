"""Take a recording out of its own room, and put it into another speaker's.

A room is what can be measured of it in speech: the sound of the pauses, and the colour that room
and microphone give the voice. Its echo cannot be measured so, and is not lent.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import irfft, rfft
from scipy.ndimage import uniform_filter1d

from farm.sampling import RATE

_LENGTH, _HOP = 1024, 256  # 64 ms, which tells the overtones of a mains hum apart
_WINDOW = np.hanning(_LENGTH + 1)[:-1].astype(np.float32)
_QUIET_SHARE = 0.1
_MOST_COLOUR = 100.0  # 20 dB either way
_LEAST_POWER = 1e-7  # of the speech's mean; below it, a band is empty
_OVERSUBTRACTION = 2.0  # the noise of one frame strays far above its mean

_OCTAVES = np.log2(np.fft.rfftfreq(_LENGTH, 1 / RATE) + 300)
_SMOOTHING = np.exp(-0.5 * ((_OCTAVES[:, None] - _OCTAVES) / 0.15) ** 2)
_SMOOTHING /= _SMOOTHING.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Room:
    """Mean power spectra."""

    pauses: np.ndarray
    speech: np.ndarray  # less the pauses' sound, and smoothed

    @classmethod
    def of(cls, clips: Sequence[np.ndarray]) -> Self:
        powers = np.abs(np.vstack([_spectra(_filling_a_frame(clip)) for clip in clips])) ** 2
        floor = _LEAST_POWER * powers.mean() + 1e-20
        # Digital silence is padding, and would hide the room.
        sounding = powers.mean(axis=1) > floor
        powers = powers[sounding] if sounding.any() else powers
        order = np.argsort(np.log(powers + floor).mean(axis=1), kind="stable")
        pauses = powers[order[: int(np.ceil(_QUIET_SHARE * len(order)))]].mean(axis=0)
        mean = powers.mean(axis=0)
        pauses = np.minimum(pauses, mean)
        return cls(pauses + floor, _SMOOTHING @ np.maximum(mean - pauses, mean / 20) + floor)


def moved(samples: np.ndarray, own: Room, other: Room, random: np.random.Generator) -> np.ndarray:
    """The samples with the other room's colour and pauses. In their own room they stay the same."""
    level = own.speech.sum() / other.speech.sum()
    colour = np.clip(level * other.speech / own.speech, 1 / _MOST_COLOUR, _MOST_COLOUR)
    have, want = (colour * own.pauses).astype(np.float32), (level * other.pauses).astype(np.float32)

    spectra = _spectra(np.pad(samples, _LENGTH, mode="reflect"))
    nearby = uniform_filter1d(np.abs(spectra) ** 2, 3, axis=0)
    noisy = _OVERSUBTRACTION * own.pauses.astype(np.float32)
    speech = 1 - noisy / np.maximum(nearby, noisy)
    gains = speech + (1 - speech) * np.sqrt(np.minimum(want / have, 1))
    spectra *= gains * np.sqrt(colour, dtype=np.float32)
    noise = _spectra(random.standard_normal(len(samples) + 2 * _LENGTH, np.float32))
    spectra += noise * np.sqrt(np.maximum(want - have, 0) / (_WINDOW**2).sum())
    return _samples(spectra)[_LENGTH : _LENGTH + len(samples)]


def _filling_a_frame(clip: np.ndarray) -> np.ndarray:
    return np.pad(clip - clip.mean(), (0, max(_LENGTH - len(clip), 0)), mode="reflect")


def _spectra(samples: np.ndarray) -> np.ndarray:
    return rfft(sliding_window_view(samples, _LENGTH)[::_HOP] * _WINDOW)


def _samples(spectra: np.ndarray) -> np.ndarray:
    overlap = _LENGTH // _HOP
    frames = (irfft(spectra) * _WINDOW).reshape(len(spectra), overlap, _HOP)
    hops = np.zeros((len(spectra) + overlap - 1, _HOP), np.float32)
    for part in range(overlap):
        hops[part : part + len(spectra)] += frames[:, part]
    return hops.ravel() / ((_WINDOW**2).sum() / _HOP)
