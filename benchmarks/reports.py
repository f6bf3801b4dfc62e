"""The cost of saving a report; and `audit` and `explore` whole, at 2,000 and 20,000 speakers.

At those sizes the features are generated, so no audio is read and the voices are not compared.
Each run has a process of its own, for its imports and its peak memory. Times are CPU seconds.
"""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Result, apart, corpus_manifest, peak_gigabytes
from farm.corpus.corpus import Corpus
from farm.evaluation.folds import make_folds
from farm.experiments.audit import audit
from farm.experiments.explore import explore
from farm.experiments.study import Study
from farm.features.extractor import Extractor
from farm.features.phonetics.measures import Phonetic
from farm.nested.setup import Setup
from farm.runtime.dataset import Dataset
from farm.runtime.farm import Farm
from farm.tracking import delivery

SIZES, DIALECTS, WORDS = (2000, 20_000), 120, 20
WORKS = {"audit": audit, "explore": explore}


class GeneratedFarm(Farm):
    """Its phonetic measures differ between the dialects, and its other features are noise."""

    def features(self, dataset: Dataset, extractor: Extractor, rows: np.ndarray) -> list:
        rng = np.random.default_rng(0)
        buzz = np.sin(np.arange(8000) / 20) ** 9 + rng.normal(0, 0.01, 8000)
        usual = extractor.extract(buzz.astype(np.float32))[0]
        values = rng.standard_normal((len(rows), 1, len(usual)), np.float32)
        if isinstance(extractor, Phonetic):
            usual[1:4] = 500, 1500, 2500
            values += rng.normal(size=(DIALECTS, 1, len(usual)))[dataset.labels.dialects[rows]]
            values = usual * np.exp(0.05 * values)
        return list(values)


def corpus_of(count: int) -> Corpus:
    number = np.arange(count)
    speakers = pd.DataFrame(
        {"dialect": number % DIALECTS, "site": number % (count // 4 // DIALECTS * DIALECTS)},
        pd.Index([f"s{n:05}" for n in number], name="speaker"),
    ).astype(str)
    rows = speakers.loc[speakers.index.repeat(WORDS)].reset_index()
    word = np.arange(len(rows)) % WORDS
    rows = rows.assign(word=[f"w{n:02}" for n in word], start=1.0 * word, end=word + 0.5)
    rows = rows.assign(id=rows.index.astype(str), path=rows["speaker"] + ".wav", checksum="")
    rows = rows.assign(file="/nowhere/" + rows["path"], piece=0, channel=0, channels=1, codec="")
    rows["gender"] = np.random.default_rng(0).choice(["f", "m"], count).repeat(WORDS)
    rows = rows.assign(rate=16000, bandwidth=8000.0, level=-20.0)
    return Corpus("generated", rows, speakers, 8000, synthetic=True)


def usage(work: str, count: int) -> tuple[float, float, float, float]:
    """Seconds in all and for a repeated save, the peak in GB, and the folder in MB."""
    delivery.flush = lambda: None  # type: ignore[assignment, misc]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FARM_HOME"], out = f"{scratch}/home", Path(scratch, "out")
        corpus, start = corpus_of(count), time.process_time()
        result = WORKS[work](Setup(corpus, make_folds(corpus.speakers), GeneratedFarm(workers=0)))
        result.save(out)
        saved = time.process_time()
        result.save(out)
        peak = peak_gigabytes()
        size = sum(path.stat().st_size for path in out.rglob("*")) / 1e6
        return saved - start, time.process_time() - saved, peak, size


def saving(experiment: str, scratch: str) -> float:
    delivery.flush = lambda: None  # type: ignore[assignment, misc]
    os.environ["FARM_HOME"] = f"{scratch}/home"
    result = getattr(Study(corpus_manifest("dutch-words"), workers=0), experiment)()
    start = time.process_time()
    result.save(Path(scratch, experiment))
    return time.process_time() - start


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as scratch:
        for experiment in ("ensemble", "explore"):
            first, again = (apart(saving, experiment, scratch) for _ in range(2))
            yield Result(
                f"Saving the report of `{experiment}` on dutch-words",
                f"{first:.1f} s at first, and {again:.1f} s in a repeated run",
                "at most 2 s in a repeated run",
                again <= 2,
            )
    for work in WORKS:
        small, large = (apart(usage, work, count) for count in SIZES)
        ratio = large[0] / small[0]
        yield Result(
            f"`{work}` with its report, {SIZES[0]:,} to {SIZES[1]:,} speakers, {DIALECTS} dialects",
            f"{ratio:.1f}× the time ({small[0]:.0f} and {large[0]:.0f} s), "
            f"{small[2]:.1f} and {large[2]:.1f} GB; "
            f"folders of {small[3]:.0f} and {large[3]:.0f} MB",
            "at most 12×, under 4 GB",
            ratio <= 12 and large[2] < 4,
        )
        measured = f"{large[1]:.1f} s ({small[1]:.1f} s at {SIZES[0]:,})"
        yield Result(f"Saving it again, at {SIZES[1]:,} speakers", measured, "2 s", large[1] <= 2)
