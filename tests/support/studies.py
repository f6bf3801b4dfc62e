import shutil

import numpy as np
import soundfile

from farm.corpus.load import load_corpus
from farm.evaluation.folds import make_folds
from farm.experiments.study import Study
from farm.runtime.farm import Farm


def study_of(corpus, farm=None, *, search="halving", **folding):
    """By default, in this process and in the test's own FARM_HOME."""
    folds = make_folds(corpus.speakers, **folding)
    farm = farm or Farm(workers=0)
    return Study(corpus, folds, farm, folding.get("seed", 0), search, checks_confounds=False)


def with_other_audio(manifest, speakers, folder):
    """The corpus with these speakers' recordings replaced by loud coloured noise."""
    copy = shutil.copytree(manifest.parent, folder) / manifest.name
    rows, rng = load_corpus(copy).utterances, np.random.default_rng(0)
    for file in rows.loc[rows["speaker"].isin(speakers), "file"].unique():
        samples, rate = soundfile.read(file)
        noise = np.convolve(rng.normal(size=len(samples)), rng.normal(size=9), "same")
        soundfile.write(file, 0.9 * noise / abs(noise).max(), rate)
    return load_corpus(copy)
