from dataclasses import replace
from functools import cache

import pytest

from farm.evaluation.folds import make_folds
from farm.experiments.study import Study
from farm.experiments.training import Recipe, train
from farm.runtime.farm import Farm

SMALL = {"components": [4], "delta_window": [3], "delta_shift": [6], "delta_blocks": [2]}
RECIPES = {
    "words": lambda study: Recipe.calibrated(study, "gmm", SMALL | {"cepstra": [6, 10]}),
    "ensemble": lambda study: Recipe.ensemble(study, "gmm", SMALL),
    "speech": lambda study: Recipe.speech(study, "supervector", {"components": [8]}),
    "fused": lambda study: replace(
        Recipe.ensemble(study, "gmm", SMALL),
        candidates=[study.candidates(name, search=False) for name in ("gmm", "supervector")],
    ),
    "streams": lambda study: Recipe.streams(study, {"components": [2], "stream": ["mfcc", "lsp"]}),
}


@pytest.fixture(scope="session")
def study(tiny_corpus, tmp_path_factory):
    folds = make_folds(tiny_corpus.speakers, outer=3, inner=2)
    farm = Farm(tmp_path_factory.mktemp("home"), workers=0)
    return Study(tiny_corpus, folds, farm, checks_confounds=False)


@pytest.fixture(scope="session")
def recipes():
    return RECIPES


@pytest.fixture(scope="session")
def trained(study, tmp_path_factory):
    """Gives the folder and the outcome of one of the recipes."""

    @cache
    def make(name):
        classifier, outcome = train(study, RECIPES[name](study), copies=name == "speech" or None)
        classifier.save(folder := tmp_path_factory.mktemp(name))
        return folder, outcome

    return make
