"""One pass over a recording of any length: where it holds speech, and how that sounds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import soxr

from farm.corpus.decoding import BadAudio, Recording, open_recording
from farm.features.voice_activity import STEP, speech_probabilities
from farm.features.voices.frames import HOP, strong_frames, voice_frames
from farm.sampling import RATE

VERSION = 2  # raise it when `listen` gives something else, to outdate what is cached
_UNIT = int(np.lcm(HOP, STEP))
_CHUNK, _LEAD = 188 * _UNIT, 6 * _UNIT  # 30 s, heard after the second before it
_SPEECH = 0.4  # probability


@dataclass(frozen=True)
class Heard:
    """Each array has a row for every 20 ms."""

    frames: np.ndarray  # `voice_frames` of the channels' mean, as float16
    speech: np.ndarray
    channel_levels: np.ndarray  # dB, (frames, channels)

    @cached_property
    def strong(self) -> np.ndarray:
        return strong_frames(self.frames, self.speech)


def listen(file: str, channel: int = 0) -> Heard:
    """`channel` counts from 1; 0 is all. Raises `BadAudio`."""
    parts = []
    with open_recording(file) as recording:
        if channel > recording.channels > 1:
            raise BadAudio(f"it has {recording.channels} channels, so no channel {channel}")
        for lead, samples in _chunks(recording, channel):
            mono, count = samples.mean(axis=1), len(samples) // HOP
            steps = (np.arange(count) * HOP + HOP // 2) // STEP
            power = samples[: count * HOP].T.reshape(-1, count, HOP).var(axis=2).T
            arrays = (
                voice_frames(mono, recording.rate / 2).astype(np.float16),
                speech_probabilities([mono])[0][steps] > _SPEECH,
                (10 * np.log10(power + 1e-12)).astype(np.float16),
            )
            parts.append([array[lead // HOP :] for array in arrays])
    if not parts:
        raise BadAudio("it is empty")
    return Heard(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def _chunks(recording: Recording, channel: int) -> Iterator[tuple[int, np.ndarray]]:
    """(samples, channels) at 16 kHz, and how many at their start the last chunk held too."""
    wanted = [channel - 1] if channel and recording.channels > 1 else range(recording.channels)
    resampler = soxr.ResampleStream(recording.rate, RATE, len(wanted))
    held = nothing = np.empty((0, len(wanted)), np.float32)
    lead = 0
    for block in recording.blocks:
        samples = np.ascontiguousarray(block[:, wanted])
        if not (np.abs(samples) < 1e12).all():
            raise BadAudio("it holds samples that are not numbers: export it again")
        held = np.concatenate([held, resampler.resample_chunk(samples)])
        while len(held) >= lead + _CHUNK:
            yield lead, held[: lead + _CHUNK]
            held, lead = held[lead + _CHUNK - _LEAD :], _LEAD
    held = np.concatenate([held, resampler.resample_chunk(nothing, last=True)])
    if len(held) >= lead + HOP:
        yield lead, held
