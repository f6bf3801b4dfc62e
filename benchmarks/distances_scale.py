"""The memory that `farm distances` needs for 2,000 speakers × 50 words, report and files included.

Encoding 100,000 takes would need half an hour, so random frames of whisper-small's width and of
dutch-words' lengths stand in for the cached ones. The figure is the process's peak.
"""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Result, peak_gigabytes
from farm.corpus.corpus import Corpus
from farm.experiments.distances import distances
from farm.features.extractor import Extractor
from farm.files import using_home
from farm.geography.frames import SpokenFrames
from farm.geography.places import Places
from farm.reporting.publish import save
from farm.runtime.dataset import Dataset
from farm.runtime.farm import Farm

SPEAKERS, WORDS, WIDTH = 2000, 50, 768


class RandomFrames(Farm):
    def expect(self, *asked: object) -> None:
        pass

    def features(self, dataset: Dataset, extractor: Extractor, rows: np.ndarray) -> list:
        random = np.random.default_rng(rows[0])
        if not isinstance(extractor, SpokenFrames):
            return list(random.uniform(100, 200, (len(rows), 1, 22)))
        noise = random.standard_normal((20_000, WIDTH), np.float32).astype(np.float16)
        starts, lengths = random.integers((0, 21), (19_000, 44), (len(rows), 2)).T
        return [noise[start : start + n].copy() for start, n in zip(starts, lengths, strict=True)]


def measure() -> Iterator[Result]:
    names = pd.Index([f"s{number:04}" for number in range(SPEAKERS)], name="speaker")
    words = pd.Index([f"w{number:02}" for number in range(WORDS)], name="word")
    rows = pd.MultiIndex.from_product([names, words]).to_frame(index=False)
    rows = rows.assign(id=rows["speaker"] + rows["word"], dialect="", gender="", level=-20.0)
    rows = rows.assign(start=0.0, end=0.64, piece=0.0)
    corpus = Corpus("random", rows, pd.DataFrame({"dialect": ""}, names), 8000.0)
    places = Places(np.random.default_rng(0).uniform((48, 7), (53, 14), (SPEAKERS, 2)))
    start = time.process_time()
    with tempfile.TemporaryDirectory() as folder, using_home(Path(folder, "home")):
        save(distances(corpus, RandomFrames(workers=0), places), Path(folder, "result"))
    peak = peak_gigabytes()
    yield Result(
        f"Distances of {SPEAKERS:,} speakers × {WORDS} words, from frames to the report",
        f"{peak:.1f} GB, {time.process_time() - start:.0f} s",
        "4 GB",
        peak <= 4,
    )
