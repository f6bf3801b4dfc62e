"""Stretches of a recording that could each be one word, and how they sound to the encoder."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import maximum_filter1d, percentile_filter, uniform_filter1d

from farm.features.encoder.checkpoint import find_checkpoint
from farm.features.encoder.frames import layer_frames
from farm.features.voices.frames import FRAME_RATE, levels, voice_frames
from farm.segmenting.listening import Heard
from farm.segmenting.stretches import runs

VERSION = 1  # raise it when spans or vectors change, to outdate what is cached
_RISE, _DEPTH, _DIP = 3.0, 30.0, 10.0  # dB: over the noise, under a word's peak, between words
_CLOSURE, _SHORTEST, _REACH = 9, 5, 10  # frames: a stop in a word, a word, the detector's error
_DEPTHS = (1 / 2, 2 / 3, 5 / 6)  # of the encoder: the layers that best tell words apart
# How much each sixth of a word counts in its beginning, its middle and its end.
_PARTS = np.array([[6, 5, 3, 1, 0, 0], [1, 3, 5, 5, 3, 1], [0, 0, 1, 3, 5, 6]], np.float32)
_BATCH = 64


def candidate_spans(heard: Heard, longest: float) -> np.ndarray:
    """Rows of start and end in seconds: sounds between pauses, cut further where over `longest`."""
    if not heard.speech.any():
        return np.empty((0, 2))
    level = levels(heard.frames).astype(np.float32)
    noise = percentile_filter(level, 10, 10 * FRAME_RATE)
    loud = np.percentile(level[heard.speech], 95)
    sounding = level > np.maximum(noise + _RISE, loud - _DEPTH - 5)
    near_speech = maximum_filter1d(heard.speech, 2 * _REACH + 1)
    for start, end in runs(sounding):  # the detector passes over a short word now and then
        if end - start > longest * FRAME_RATE:
            sounding[start:end] = near_speech[start:end]
    for start, end in runs(~sounding):
        sounding[start:end] = start > 0 and end < len(level) and end - start <= _CLOSURE
    smooth, spans, waiting = uniform_filter1d(level, 3), [], runs(sounding).tolist()
    while waiting:
        start, end = waiting.pop()
        start, end = start + _loud_part(level[start:end])
        if end - start > longest * FRAME_RATE and (cut := _deepest_dip(smooth[start:end])):
            waiting += [(start, start + cut), (start + cut, end)]
        elif _SHORTEST <= end - start <= 1.5 * longest * FRAME_RATE:
            spans.append((start, end))
    return np.array(sorted(spans)).reshape(-1, 2) / FRAME_RATE


def spoken_span(heard: Heard, longest: float) -> tuple[float, float] | None:
    """From the first spoken sound to the last, without clicks around them; None if too long."""
    spans = candidate_spans(heard, longest)
    frames = (spans * FRAME_RATE).round().astype(int)
    spoken = spans[[heard.speech[start:end].any() for start, end in frames]]
    if not len(spoken) or spoken[-1, 1] - spoken[0, 0] > longest:
        return None
    return spoken[0, 0], spoken[-1, 1]


def in_talk(spans: np.ndarray) -> np.ndarray:
    """Which of `candidate_spans` have no pause before them, or none after."""
    joined = spans[1:, 0] - spans[:-1, 1] < _CLOSURE / FRAME_RATE
    return (np.r_[joined, False] | np.r_[False, joined])[: len(spans)]


def loud_span(clip: np.ndarray) -> np.ndarray:
    """The start and end in seconds that `candidate_spans` would give a word cut by hand."""
    return _loud_part(levels(voice_frames(clip))) / FRAME_RATE


def word_vectors(clips: Sequence[np.ndarray], checkpoint: str, band: float) -> np.ndarray:
    """A float16 row for each clip: the encoder's mean output in its beginning, middle and end."""
    found = find_checkpoint(checkpoint)
    layers = sorted({max(round(share * found.depth), 1) for share in _DEPTHS})
    rows = np.empty((len(clips), len(layers), len(_PARTS), found.width), np.float16)
    for first in range(0, len(clips), _BATCH):
        batch = layer_frames(
            clips[first : first + _BATCH], layers, band=band, checkpoint=checkpoint
        )
        for row, frames in zip(rows[first:], batch, strict=False):
            count = frames.shape[1]
            weights = _PARTS.repeat(count, axis=1).reshape(len(_PARTS), count, -1).sum(axis=2)
            row[:] = weights / weights.sum(axis=1, keepdims=True) @ frames
    return rows.reshape(len(clips), np.prod(rows.shape[1:]))


def _loud_part(level: np.ndarray) -> np.ndarray:
    loud = np.flatnonzero(level > level.max() - _DEPTH)
    return np.array([loud[0], loud[-1] + 1])


def _deepest_dip(level: np.ndarray) -> int:
    """Where the level is furthest below the peaks on both sides; 0 if it never falls clearly."""
    depths = np.minimum(np.maximum.accumulate(level), np.maximum.accumulate(level[::-1])[::-1])
    depths = uniform_filter1d(depths - level, _SHORTEST)
    return int(depths.argmax()) if depths.max() >= _DIP else 0
