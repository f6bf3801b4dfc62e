"""The runtime's own cost at 2,000 and 20,000 speakers: the plan, the cache and `Farm.features`.

Each speaker has one utterance, whose features are as large as the encoder's, but constant; no audio
is read. 30 fits do nothing with them. Each size runs in a process of its own, for its peak memory.
"""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.harness import Result, apart, peak_gigabytes
from farm.corpus.corpus import Corpus
from farm.features.extractor import Extractor
from farm.models.examples import Examples, TrainingSet
from farm.models.model import Model, State
from farm.runtime.dataset import Dataset
from farm.runtime.farm import Farm
from farm.runtime.fit import Fit

SIZES, SHAPE = (2000, 20_000), (6, 4608)


@dataclass(frozen=True, kw_only=True)
class Constant(Extractor):
    def extract(self, samples: np.ndarray) -> np.ndarray:
        return np.ones(SHAPE, np.float16)


class Empty(Model):
    name, score_kind = "empty", "margin"

    def extractors(self) -> tuple[Extractor, ...]:
        return (Constant(),)

    def learn(self, train: TrainingSet) -> State:
        return {}

    def apply(self, examples: Examples) -> np.ndarray:
        return np.zeros((len(examples), len(self.state_["known_dialects"])))


def run(count: int) -> tuple[float, float]:
    """CPU seconds, and peak gigabytes."""
    rows = np.arange(count)
    names = [f"{row:06}" for row in rows]
    table = pd.DataFrame({"id": names, "speaker": names, "dialect": (rows % 7).astype(str)})
    table = table.assign(word="", gender="", piece=0, start=0.0, end=10.0)
    corpus = Corpus("", table, table.set_index("speaker")[["dialect"]], band=8000)
    fits = [Fit(Empty(seed=n), rows[rows % 5 != n % 5], rows[n % 5 :: 5]) for n in range(30)]
    silence = patch("farm.runtime.in_process.read_utterances", lambda rows: [None] * len(rows))
    with tempfile.TemporaryDirectory() as home, silence, Farm(home, workers=0) as farm:
        start = time.process_time()
        farm.score(dataset := Dataset(corpus, rows), fits, "Empty")
        farm.features(dataset, Constant(), rows)
        seconds = time.process_time() - start
    return seconds, peak_gigabytes()


def measure() -> Iterator[Result]:
    (small, _), (large, gigabytes) = (apart(run, count) for count in SIZES)
    held = SIZES[1] * np.prod(SHAPE) * 2 / 1e9
    yield Result(
        "The plan, the cache and the store, from 2,000 to 20,000 speakers",
        f"{large / small:.1f}× the time ({small:.1f} and {large:.1f} s); {gigabytes:.2f} GB, "
        f"of which {held:.2f} are features",
        "12× at most; under 4 GB",
        large <= 12 * small and gigabytes < 4,
    )
