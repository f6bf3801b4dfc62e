"""Multi-word classification (thesis, 6.4): a classifier for each word, and forward selection."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from farm.codes import pair_counts
from farm.errors import InputError
from farm.evaluation.fixed_split import fixed_split
from farm.evaluation.folds import Fold
from farm.evaluation.outcome import Outcome
from farm.evaluation.scores import ScoreTable
from farm.evaluation.selection import Selection, WordScores, forward_selection, select_words
from farm.experiments.ensemble_results import Trial, ensemble_outcome
from farm.experiments.finished import FinishedRun
from farm.experiments.results import conclude
from farm.experiments.search_results import add_fusion, searched_axes
from farm.experiments.study import Study, System
from farm.experiments.systems import Assessment, assess, assess_fixed, candidates_for, choose
from farm.experiments.words import common_words
from farm.models.model import Axes

HELD_OUT_SHARE = 0.3
REPEATS = 3


@dataclass(frozen=True)
class Settings:
    """Where each word's settings come from. By default they are the model's published winners."""

    model: str
    axes: Axes | None = None
    calibration: FinishedRun | None = None
    tune_each_word: bool = False

    def systems(
        self, study: Study, words: Sequence[str], folds: Sequence[Fold]
    ) -> list[tuple[Fold, list[System]]]:
        if self.calibration is None:
            candidates = candidates_for(
                study, self.model, self.axes, words, search=self.tune_each_word
            )
            choice = choose(study, candidates, words, folds, per_word=self.tune_each_word)
            return [(fold, choice.winners(fold)) for fold in folds]
        study.require_speakers(words)
        if folds is study.folds.outer:
            return [(fold, self.calibration.winners(study, fold, words)) for fold in folds]
        return [(fold, self.calibration.overall_winners(study, words)) for fold in folds]

    def parameters(self, study: Study, words: Sequence[str]) -> dict[str, object]:
        if self.calibration:
            return {"settings": f"calibration {self.calibration.key[:6]}"}
        candidates = candidates_for(study, self.model, self.axes, words, search=self.tune_each_word)
        return {
            "settings": "tuned for each word" if self.tune_each_word else "shared by the words",
            "search": study.search,
            "space": searched_axes(candidates),
        }


def ensemble(
    study: Study,
    settings: Settings | str,
    *,
    words: Sequence[str] | None = None,
    protocol: Literal["nested", "thesis"] = "nested",
) -> Outcome:
    settings = Settings(settings) if isinstance(settings, str) else settings
    words = common_words(study.corpus, words)
    codes = study.dataset.word_names.get_indexer(words)
    notes: list[str] = []
    if protocol == "nested":
        trials = _nested(study, settings, words, codes)
    else:
        trials, notes = _thesis(study, settings, words, codes)
    parameters = {"protocol": protocol, "words": words, **settings.parameters(study, words)}
    outcome = ensemble_outcome(study, settings.model, words, trials, parameters)
    outcome.notes += notes
    add_fusion(outcome, study, [trial.assessment for trial in trials])
    return conclude(outcome, study, study.rows(words))


def _nested(study: Study, settings: Settings, words: list[str], codes: np.ndarray) -> list[Trial]:
    """Every speaker is tested once, by an ensemble chosen without them."""
    plans = settings.systems(study, words, study.folds.outer)
    trials = []
    for (fold, _), assessment in zip(plans, assess(study, plans, inner=True), strict=True):
        if len(assessment.test):
            inner, test = (WordScores.of(t, codes) for t in (_inner(assessment), assessment.test))
            trials.append(Trial(fold.outer.number, assessment, select_words(inner), inner, test))
    return trials


def _thesis(
    study: Study, settings: Settings, words: list[str], codes: np.ndarray
) -> tuple[list[Trial], list[str]]:
    """One fixed split, and three repeats of training, drawing series and selecting."""
    labels, rows = study.dataset.labels, study.rows(words)
    shape = len(study.corpus.speakers), len(codes)
    takes = pair_counts(labels.speakers[rows], np.searchsorted(codes, labels.words[rows]), shape)
    series = 2 if np.median(takes[takes > 0]) >= 2 else 1
    # Those who said every word often enough are held out first.
    fitness = np.minimum(takes, series).mean(axis=1)
    fold = fixed_split(
        study.speaker_dialects, study.folds.groups, fitness, HELD_OUT_SHARE, study.seed
    )
    if not len(fold.inner[0].test):
        raise InputError(
            "Too few speakers said these words for a fixed split. Use --protocol nested."
        )

    ((_, systems),) = settings.systems(study, words, [fold])
    repeats = [
        [{word: replace(m, seed=study.seed + repeat) for word, m in s.items()} for s in systems]
        for repeat in range(REPEATS)
    ]
    trials = []
    for number, assessment in enumerate(assess_fixed(study, fold, repeats), 1):
        rng = np.random.default_rng([study.seed, number])
        validation = _draw(_inner(assessment), codes, series, number, rng)
        order, curve = forward_selection(validation)
        selection = Selection(order, curve, None, size=int(curve.argmax()) + 1, use_all=False)
        test = _draw(assessment.test, codes, series, number, rng)
        trials.append(Trial(number, assessment, selection, validation, test))

    held_out = np.concatenate([fold.outer.test, fold.inner[0].test])
    notes = [
        f"The thesis's protocol tests only {len(fold.outer.test)} speakers, {REPEATS} times each; "
        f"{len(fold.inner[0].test)} others choose the words."
    ]
    if series == 1:
        notes.append("Most words were said once, so each speaker gives one series, not two.")
    if incomplete := int((fitness[held_out] < 1).sum()):
        notes.append(f"{incomplete} held-out speakers lack some words, and are scored on the rest.")
    if settings.calibration:
        notes.append(
            "As in the thesis, the calibration's overall winner has seen the test speakers."
        )
    return trials, notes


def _draw(
    table: ScoreTable, codes: np.ndarray, series: int, repeat: int, rng: np.random.Generator
) -> WordScores:
    """For each speaker, series of one utterance a word, drawn without replacement."""
    cells = table.speakers * (codes.max() + 1) + table.words
    order = np.lexsort((rng.random(len(table)), cells))
    turns = np.arange(len(table)) - np.searchsorted(cells[order], cells[order])
    drawn = table.take(order[turns < series])
    drawn = replace(drawn, folds=np.full(len(drawn), repeat))
    return WordScores.of(drawn, codes, drawn.speakers * series + turns[turns < series])


def _inner(assessment: Assessment) -> ScoreTable:
    assert assessment.inner is not None
    return assessment.inner
