"""What a classifier refuses for holding no speech."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr

from benchmarks.harness import Result, corpus_manifest
from farm.classifier.screening import hold_speech
from farm.sampling import RATE
from tests.support import sounds

SEED = 102


def read(path: Path) -> np.ndarray:
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return soxr.resample(samples.mean(axis=1), rate, RATE)


def _refused(work: str, clips: Iterable[np.ndarray], *, speech: bool) -> Result:
    refused = ~hold_speech(list(clips))
    share = float(np.mean(refused))
    measured = f"{sum(refused)} of {len(refused)} refused ({share:.1%})"
    if speech:
        return Result(work, measured, "under 1%", share < 0.01)
    return Result(work, measured, "at least 98%", share >= 0.98)


def measure() -> Iterator[Result]:
    for name in ("dutch-words", "english-accents", "mandarin-sentences"):
        manifest = corpus_manifest(name)
        paths = pd.read_csv(manifest)["path"]
        yield _refused(f"Screening {name}", (read(manifest.parent / p) for p in paths), speech=True)
    noises = sorted(corpus_manifest("noises").parent.glob("*.ogg"))
    yield _refused("Screening noises", map(read, noises), speech=False)
    random = np.random.default_rng(SEED)
    for name, make in {
        "beeps": sounds.beep,
        "bursts of noise": sounds.burst,
        "synthetic music": sounds.music,
        "synthetic music with vibrato": lambda random: sounds.music(random, vibrato=0.02),
    }.items():
        yield _refused(f"Screening {name}", (make(random) for _ in range(200)), speech=False)
