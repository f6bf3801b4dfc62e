"""Multi-word classification (thesis, 6.4): a classifier for each word, and forward selection."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from farm.codes import balanced_weights, pair_counts
from farm.errors import InputError
from farm.evaluation.confidence import Confidence, Decisions, Tested
from farm.evaluation.folds import Split
from farm.evaluation.metrics import balanced_accuracy
from farm.evaluation.scores import ScoreTable, join
from farm.evaluation.selection import Selection, WordScores, forward_selection
from farm.experiments.choices import weights, winners
from farm.experiments.conclusion import conclude, confound_checks, expect_checks
from farm.experiments.outcome import Outcome
from farm.experiments.robustness import beside_headline, copied
from farm.models.estimator import Family
from farm.models.model import Axes
from farm.nested.finished import FinishedRun
from farm.nested.procedure import Assessment, Evaluation, choose, cross_validate
from farm.nested.recipe import Recipe, describe
from farm.nested.setup import Setup
from farm.nested.swapping import scores_with_swapped_rooms, swapped_decisions
from farm.results.decisions import by_fold, by_word
from farm.results.words import WordSelection

HELD_OUT_SHARE = 0.3
REPEATS = 3


@dataclass(frozen=True)
class _Selected:
    """One outer fold, or one repeat of the thesis's protocol."""

    selection: Selection
    validation: WordScores
    test: WordScores


@dataclass(frozen=True)
class _Run:
    """What either protocol gives."""

    evaluation: Evaluation
    selected: list[_Selected]
    speakers: Tested
    swapped: Callable[[], ScoreTable]  # the same decisions, with the rooms swapped
    notes: list[str]


def ensemble(
    study: Setup,
    model: str | Family,
    *,
    axes: Axes | None = None,
    words: Sequence[str] | None = None,
    protocol: Literal["nested", "thesis"] = "nested",
    calibration: FinishedRun | None = None,
    tune_each_word: bool = False,
    copies: bool = False,
) -> Outcome:
    """By default each word's settings are the model's published winners."""
    recipe = Recipe.ensemble(study, model, axes, words, tune_each_word=tune_each_word)
    if calibration:
        recipe = replace(recipe, calibrations=[calibration])
        copies = copies or (calibration.summary.copies and protocol == "nested")
    if copies and protocol == "thesis":
        raise InputError("The thesis's protocol has no altered copies. Leave out --copies.")
    setup, recipe = copied(study, recipe, copies)
    source = "tuned for each word" if tune_each_word else "shared by the words"
    searched = recipe.settings(study)
    if calibration:
        source, searched = f"calibration {calibration.summary.key[:6]}", {"words": [*recipe.words]}
    settings = {"protocol": protocol, "settings": source, **searched}
    settings |= {"copies": True} if copies else {}
    expect_checks(setup, recipe.words)
    codes, nested = study.dataset.word_names.get_indexer(recipe.words), protocol == "nested"
    run = (_nested if nested else _thesis)(setup, recipe, codes)
    evaluation, selected, speakers = run.evaluation, run.selected, run.speakers
    checks = confound_checks(study, recipe.words)

    single = evaluation.utterances.table
    label = f"{'Ensemble' if nested else 'Selected words'}, {study.folds.held_out}"
    figures = {label: speakers.table}
    if nested:
        best = (own.test.ensemble(own.selection.order[: own.selection.size]) for own in selected)
        figures["Selected words"] = join(best)
    figures["All words"] = join(own.test.ensemble(own.selection.order) for own in selected)
    figures["One word"] = single
    validated = [own.validation.ensemble(own.selection.chosen) for own in selected]
    finding = WordSelection(
        nested=nested,
        words=recipe.words,
        selections={
            f.number: own.selection for f, own in zip(evaluation.folds, selected, strict=True)
        },
        settings={
            fold.number: {w: [describe(system[w]) for system in fold.systems] for w in recipe.words}
            for fold in evaluation.folds
        },
        curves=_curves(selected),
        validation=(
            float(np.mean([table.correct.mean() for table in validated])),
            float(np.mean([balanced_accuracy(table) for table in validated])),
        ),
        by_word=by_word(single, study.dataset.word_names),
        by_fold=by_fold(speakers.table),
    )
    shared = [] if tune_each_word else [winners(evaluation)]
    return conclude(
        study,
        experiment="ensemble",
        title=f"Word ensemble of {recipe.name}" + ("" if nested else ", by the thesis's protocol"),
        model=recipe.name,
        settings=settings,
        figures=beside_headline(figures, checks, recipe, run.swapped),
        decisions={"speaker": speakers, "utterance": evaluation.utterances},
        findings=[finding, *shared, *weights(evaluation), *checks],
        notes=run.notes,
        # As in the thesis, the overall winner was chosen with every speaker.
        leaky=bool(calibration) and not nested and not study.folds.given_split,
    )


def _nested(setup: Setup, recipe: Recipe, codes: np.ndarray) -> _Run:
    """Every speaker is tested once, by an ensemble chosen without them."""
    evaluation = cross_validate(setup, recipe)
    selected = [
        _Selected(
            fold.rules.selection,
            WordScores.of(fold.validation, codes),
            WordScores.of(fold.utterances.table, codes),
        )
        for fold in evaluation.folds
        if fold.rules.selection
    ]
    speakers = evaluation.speakers
    absent = sum(len(fold.outer.test) for fold in setup.folds.outer) - len(speakers.table)
    notes = [f"{absent} speakers said none of the words, and were not tested."] if absent else []
    return _Run(evaluation, selected, speakers, lambda: swapped_decisions(evaluation)[1], notes)


def _thesis(setup: Setup, recipe: Recipe, codes: np.ndarray) -> _Run:
    """One fixed split, and three repeats of training, drawing series and selecting."""
    recipe = replace(recipe, equal_priors=False, selects_words=False)
    labels, rows = setup.dataset.labels, setup.rows(recipe.words)
    shape = len(setup.corpus.speakers), len(codes)
    takes = pair_counts(labels.speakers[rows], np.searchsorted(codes, labels.words[rows]), shape)
    series = 2 if np.median(takes[takes > 0]) >= 2 else 1
    # Those who said every word often enough are held out first.
    fitness = np.minimum(takes, series).mean(axis=1)
    fold = setup.fixed_fold(fitness, HELD_OUT_SHARE)
    sides = fold.inner[0].test, fold.outer.test
    if not len(sides[0]):
        raise InputError(
            "Too few speakers said these words for a fixed split. Use --protocol nested."
        )

    choice = choose(setup, recipe, [fold])
    repeats = [
        [
            {w: replace(m, seed=setup.seed + n) for w, m in s.items()}
            for s in choice.overall_winners()
        ]
        for n in range(REPEATS)
    ]
    both = Split(1, fold.outer.train, np.union1d(*sides))  # one training serves both sides
    tables = iter(setup.score([setup.fits(s, [both]) for own in repeats for s in own], "Training"))
    assessments, selected, speakers, draws = [], [], [], []
    for number, systems in enumerate(repeats, 1):
        own = [replace(t := next(tables), folds=np.full(len(t), number)) for _ in systems]
        inner, tests = ([t.take(np.isin(t.speakers, side)) for t in own] for side in sides)
        assessments.append(
            assessment := Assessment.of(setup, recipe, number, systems, inner, tests)
        )
        rng = np.random.default_rng([setup.seed, number])
        validation = _Draw.of(assessment.validation, series, rng).scores(
            assessment.validation, codes
        )
        order, curve = forward_selection(validation)
        selection = Selection(order, curve, None, size=int(curve.argmax()) + 1, use_all=False)
        draws.append(_Draw.of(assessment.utterances.table, series, rng))
        test = draws[-1].scores(assessment.utterances.table, codes)
        selected.append(_Selected(selection, validation, test))
        chosen = [scores.ensemble(selection.chosen) for scores in (validation, test)]
        validated, tested = (Decisions(table, np.ones(len(table))) for table in chosen)
        speakers.append(Confidence.fit([validated]).tested(tested))

    def swapped() -> ScoreTable:
        requests = [setup.fits(system, [fold.outer]) for own in repeats for system in own]
        tables, decided = iter(scores_with_swapped_rooms(setup, requests)), []
        for assessment, draw, own in zip(assessments, draws, selected, strict=True):
            fused = assessment.rules.fused([next(tables) for _ in assessment.systems])
            fused = replace(fused, folds=np.full(len(fused), assessment.number))
            decided.append(draw.scores(fused, codes).ensemble(own.selection.chosen))
        return join(decided)

    notes = [
        f"The thesis's protocol tests only {len(sides[1])} speakers, {REPEATS} times each; "
        f"{len(sides[0])} others choose the words."
    ]
    if series == 1:
        notes.append("Most words were said once, so each speaker gives one series, not two.")
    if incomplete := int((fitness[both.test] < 1).sum()):
        notes.append(f"{incomplete} held-out speakers lack some words, and are scored on the rest.")
    return _Run(Evaluation(choice, assessments), selected, Tested.join(speakers), swapped, notes)


@dataclass(frozen=True)
class _Draw:
    """For each speaker, series of one utterance a word, drawn without replacement."""

    positions: np.ndarray  # in a score table
    series: np.ndarray  # a code for the series of each

    @classmethod
    def of(cls, table: ScoreTable, count: int, rng: np.random.Generator) -> Self:
        cells = table.speakers * (table.words.max() + 1) + table.words
        order = np.lexsort((rng.random(len(table)), cells))
        turns = np.arange(len(table)) - np.searchsorted(cells[order], cells[order])
        positions = order[turns < count]
        return cls(positions, table.speakers[positions] * count + turns[turns < count])

    def scores(self, table: ScoreTable, codes: np.ndarray) -> WordScores:
        return WordScores.of(table.take(self.positions), codes, self.series)


def _curves(selected: Sequence[_Selected]) -> dict[str, np.ndarray]:
    curves = {"validation": np.mean([own.selection.validation for own in selected], axis=0)}
    if crossed := [c for own in selected if (c := own.selection.cross_validation) is not None]:
        curves["inner cross-validation"] = np.mean(crossed, axis=0)
    dialects = np.concatenate([own.test.decisions.dialects for own in selected])
    speakers = np.concatenate([own.test.decisions.speakers for own in selected])
    correct = np.hstack([own.test.correct_by_size(own.selection.order) for own in selected])
    return curves | {"test": correct @ balanced_weights(dialects, speakers)}
