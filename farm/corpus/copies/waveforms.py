"""Whether two clips are one take, told by their phases, which no second take repeats."""

from enum import IntEnum

import numpy as np
from numpy import fft
from numpy.lib.stride_tricks import sliding_window_view

from farm.sampling import RATE

_WINDOW = np.hanning(512).astype(np.float32)
_BINS = slice(8, 108)  # 250 to 3400 Hz
_MOST_LAG = RATE // 20
# Agreement in phase. Copies at 16 kbit/s reach 0.9 in the strong cells and 0.35 in the weak half.
# Synthetic voices that are all but equal pass the first, and the second only without room noise.
_STRONG, _WEAK = 0.75, 0.3
# Radians by which phases bend with frequency. Those voices differ in their formants, so by more.
_BEND = 0.065
# A noise as loud as the voices sets most phases, but leaves half of the energy unexplained.
_EXPLAINED = 0.75


class Verdict(IntEnum):
    DIFFERENT = 0
    LIKELY = 1  # a poor or filtered copy, or the rare second take that resembles one
    COPY = 2


def compare(one: np.ndarray, other: np.ndarray, *, is_brief: bool) -> Verdict:
    """For 16 kHz clips that are aligned to within 50 ms. A brief match must prove more."""
    size = 1 << (max(len(one), len(other)) + _MOST_LAG).bit_length()
    cross = fft.rfft(one, size) * fft.rfft(other, size).conj()
    lags = np.arange(-_MOST_LAG, _MOST_LAG)
    lag = lags[np.abs(fft.irfft(cross / np.sqrt(np.abs(cross) + 1e-20), size)[lags]).argmax()]
    one, other = one[max(lag, 0) :], other[max(-lag, 0) :]
    if (length := min(len(one), len(other))) < len(_WINDOW):
        return Verdict.DIFFERENT
    spectra = _spectrogram(one[:length]), _spectrogram(other[:length])
    cells = (spectra[0] * spectra[1].conj())[:, _BINS]
    sizes = np.abs(cells)
    if not (heard := sizes > 0).any():
        return Verdict.DIFFERENT
    turns, weights = cells / np.where(heard, sizes, 1), np.sqrt(sizes)
    # What is left of the delay is a slope in phase, and reversed polarity a constant.
    fits = fft.fft((turns * weights).sum(axis=0), 2048)
    slope = np.abs(fits).argmax()
    undo = np.exp(
        -2j * np.pi * slope * np.arange(cells.shape[1]) / 2048 - 1j * np.angle(fits[slope])
    )
    if abs(fits[slope]) < _STRONG * weights.sum():
        return Verdict.DIFFERENT
    if not is_brief:
        return Verdict.COPY if _explained(*spectra) >= _EXPLAINED else Verdict.DIFFERENT
    turns = turns * undo
    if turns.real[heard & (sizes <= np.median(sizes[heard]))].mean() < _WEAK:
        return Verdict.DIFFERENT
    bends = np.abs(np.angle((turns * weights).sum(axis=0)))
    bend = np.average(bends, weights=np.sqrt(weights.sum(axis=0)))
    return Verdict.COPY if bend <= _BEND else Verdict.LIKELY


def _explained(one: np.ndarray, other: np.ndarray) -> float:
    """The share of either's energy that a filter can make of the other, whichever is more."""
    common = np.abs((one * other.conj()).sum(axis=0, dtype=complex)) ** 2
    powers = np.array([np.sum(np.abs(own) ** 2, axis=0, dtype=float) for own in (one, other)])
    powers += 1e-20
    return float(np.max((common / powers[::-1]).sum(axis=1) / powers.sum(axis=1)))


def _spectrogram(samples: np.ndarray) -> np.ndarray:
    frames = sliding_window_view(samples, len(_WINDOW))[:: len(_WINDOW) // 2]
    return fft.rfft(frames * _WINDOW)[:, : _BINS.stop]
