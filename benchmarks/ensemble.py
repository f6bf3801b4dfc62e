"""The nested 43-word GMM ensemble on 540 synthetic speakers, from an empty FARM_HOME.

Forward selection is then timed by itself, on every fold's stored inner scores.
"""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Result
from benchmarks.whole_commands import run_farm
from farm.corpus.load import load_corpus
from farm.corpus.synthetic import SIZES, WORDS, write_corpus
from farm.evaluation.folds import make_folds
from farm.evaluation.selection import WordScores, select_words
from farm.experiments.study import Study
from farm.models.gmm import Gmm
from farm.runtime.farm import Farm


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        manifest = write_corpus(Path(scratch, "corpus"), SIZES["thesis"])
        usage = run_farm("ensemble --model gmm --group-by speaker", manifest, home)
        corpus = load_corpus(manifest)
        study = Study(
            corpus, make_folds(corpus.speakers, group_by="speaker"), Farm(home, workers=0)
        )
        system = dict.fromkeys(WORDS, Gmm(band=corpus.band))
        tables = study.score([study.fits(system, fold.inner) for fold in study.folds.outer], "")
    start = time.perf_counter()
    for table in tables:
        select_words(WordScores.of(table, np.unique(table.words)))
    seconds = time.perf_counter() - start
    share = seconds / usage.wall_seconds
    yield Result(
        "43-word GMM ensemble, 540 synthetic speakers",
        f"{usage.gigabytes:.1f} GB, {usage.wall_seconds:.0f} s",
        "6 GB",
        usage.gigabytes < 6,
    )
    yield Result(
        "Its forward selection", f"{share:.2%} of the time ({seconds:.2f} s)", "1%", share < 0.01
    )
