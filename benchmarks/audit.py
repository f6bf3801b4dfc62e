"""An audit against the default GMM calibration of the same corpus.

Both run once in this process on one thread, each with an empty cache, so both pay for their
features. Neither pays for reading the manifest, for Numba's compiling or for the report. The
calibration runs without the two checks that it shares with the audit. Times are CPU seconds.
"""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.harness import Result, best_times, corpus_manifest
from farm.corpus.corpus import Corpus
from farm.corpus.load import load_corpus
from farm.evaluation.folds import make_folds
from farm.experiments.audit import audit
from farm.experiments.calibration import calibrate
from farm.experiments.study import Study
from farm.runtime.farm import Farm


def cold_seconds(corpus: Corpus, experiment: Callable[[Study], object]) -> float:
    with tempfile.TemporaryDirectory() as home, Farm(Path(home), workers=0) as farm:
        study = Study(corpus, make_folds(corpus.speakers), farm)
        study.checks_confounds = False
        return best_times(lambda: experiment(study), repeats=1)[0]


def measure() -> Iterator[Result]:
    corpus = load_corpus(corpus_manifest("dutch-words"))
    one_setting = {"components": ["64"], "cepstra": ["10"], "delta_blocks": ["1"]}
    cold_seconds(corpus, lambda study: calibrate(study, "gmm", axes=one_setting, words=["vuur"]))
    ours = cold_seconds(corpus, audit)
    theirs = cold_seconds(corpus, lambda study: calibrate(study, "gmm"))
    yield Result(
        "Audit of dutch-words",
        f"{ours / theirs:.0%} of the default GMM calibration ({ours:.1f} s against {theirs:.1f} s)",
        "less than the calibration",
        ours < theirs,
    )
