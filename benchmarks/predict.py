"""`farm predict` on one word, against a script that only gets ready to classify it.

Both are whole processes, timed by the CPU time that they and their children use, best of five,
after a run each that fills Numba's cache. The classifier has the thesis's GMM for each of the ten
words of dutch-words. The script imports librosa and scikit-learn's mixture, and computes one MFCC.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from benchmarks.harness import Result, corpus_manifest
from farm.corpus.load import load_corpus
from farm.evaluation.folds import make_folds
from farm.experiments.study import Study
from farm.experiments.training import Recipe, train
from farm.runtime.farm import Farm

PEER = """
import sys, librosa, sklearn.mixture, soundfile
samples, rate = soundfile.read(sys.argv[1], dtype="float32")
librosa.feature.mfcc(y=samples, sr=rate)
"""


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as scratch, mock.patch.dict(os.environ, FARM_HOME=scratch):
        corpus, model = load_corpus(corpus_manifest("dutch-words")), Path(scratch, "model")
        with Farm(workers=0) as farm:
            folds = make_folds(corpus.speakers, outer=2, inner=2)
            study = Study(corpus, folds, farm, checks_confounds=False)
            train(study, Recipe.ensemble(study, "gmm"))[0].save(model)
        file, word = corpus.utterances.loc[0, ["file", "word"]]
        commands = (["-m", "farm", "predict", str(model), file, "--word", word], ["-c", PEER, file])
        runs = [[cpu_seconds(command) for command in commands] for _ in range(6)]
    ours, peer = map(min, zip(*runs[1:], strict=True))
    yield Result(
        "`farm predict` on one file, against importing librosa and scikit-learn for one MFCC",
        f"{peer / ours:.1f}×: {ours:.2f} s against {peer:.2f} s",
        "faster",
        ours < peer,
    )


def cpu_seconds(arguments: list[str]) -> float:
    before = os.times()
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])
