"""The samples of checked utterances."""

import numpy as np
import pandas as pd
import soxr

from farm.corpus.decoding import BadAudio, Span, cut, open_recording
from farm.corpus.inspection import checksum
from farm.corpus.limits import RATE
from farm.errors import InputError


def read_utterances(rows: pd.DataFrame) -> list[np.ndarray]:
    """Float32 mono at 16 kHz for rows of `Corpus.utterances`, in order. A file is decoded once."""
    spans = rows[["start", "end"]].to_numpy(float).tolist()
    channels = rows["channel"].tolist()
    by_file: dict[tuple[str, str], list[int]] = {}
    for index, key in enumerate(zip(rows["file"], rows["checksum"], strict=True)):
        by_file.setdefault(key, []).append(index)
    clips: dict[int, np.ndarray] = {}
    for (file, expected), indices in by_file.items():
        try:
            found = _read_file(file, [spans[i] for i in indices], [channels[i] for i in indices])
        except BadAudio as fault:
            raise InputError(
                f"{file} was sound when the corpus was checked, but here and now: {fault}."
            ) from None
        if checksum(file) != expected:  # last, so that a change during decoding shows too
            raise InputError(
                f"{file} has changed since the corpus was checked. Run the command again."
            )
        clips.update(zip(indices, found, strict=True))
    return [clips[index] for index in range(len(rows))]


def _read_file(file: str, spans: list[Span], channels: list[int]) -> list[np.ndarray]:
    parts: list[list[np.ndarray]] = [[] for _ in spans]
    resamplers: dict[int, soxr.ResampleStream] = {}

    def take(index: int, samples: np.ndarray, is_last: bool) -> None:
        if recording.rate != RATE:
            resampler = resamplers.pop(index, None) or soxr.ResampleStream(recording.rate, RATE, 1)
            samples = resampler.resample_chunk(samples, last=is_last)
            if not is_last:
                resamplers[index] = resampler
        parts[index].append(samples)
        if is_last and len(parts[index]) > 1:
            parts[index] = [np.concatenate(parts[index])]

    with open_recording(file) as recording:
        cut(recording, spans, channels, take, to_the_end=False)
    return [samples for (samples,) in parts]
