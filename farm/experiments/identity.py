"""The effect of speaker identity (thesis, 7.6): an honest split beside two that leak."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from farm.errors import InputError
from farm.evaluation.confidence import Tested
from farm.evaluation.scores import ScoreTable, join
from farm.experiments.conclusion import conclude, confound_checks, expect_checks
from farm.experiments.outcome import Outcome
from farm.experiments.robustness import beside_headline
from farm.models.estimator import Family
from farm.models.model import Axes
from farm.nested.procedure import prepare
from farm.nested.recipe import Recipe, describe, one_system
from farm.nested.rules import Rules
from farm.nested.setup import Setup
from farm.nested.swapping import scores_with_swapped_rooms
from farm.nested.words import common_words
from farm.results.decisions import Leaks
from farm.runtime.fit import Fit


@dataclass(frozen=True)
class _Fold:
    fit: Fit
    rules: Rules
    scores: ScoreTable


def identity(
    setup: Setup,
    model: str | Family,
    *,
    axes: Axes | None = None,
    words: Sequence[str] | None = None,
) -> Outcome:
    """One classifier for all the words, under three ways to split the same utterances."""
    words = common_words(setup.corpus, words)
    if len(words) < 2:
        raise InputError("Testing on new words needs two words or more. Name more with --words.")
    if setup.folds.given_split:
        raise InputError(
            f"This experiment trains on every speaker in turn, but {setup.corpus.source} sets test "
            "speakers aside. Ignore that with --column split= or --column fold=."
        )
    if len(setup.folds.outer) < 3:
        raise InputError("Each fold is corrected by the others, so it needs --folds 3,2 or more.")
    recipe = one_system(setup, model, axes, words)
    if len(recipe.candidates[0]) > 1:
        raise InputError("This experiment searches nothing. Give one value each with --set.")
    expect_checks(setup, words)
    prepare(setup, recipe)
    rows, labels = setup.rows(words), setup.dataset.labels
    rng, count = np.random.default_rng(setup.seed), len(setup.folds.outer)

    word_positions = np.unique(labels.words[rows], return_inverse=True)[1]
    splits = {
        setup.folds.held_out.capitalize(): setup.folds.numbers[labels.speakers[rows]],
        "LEAKY: same speakers, new words": rng.permutation(len(words))[word_positions] % count + 1,
        "LEAKY: same speakers and words": rng.permutation(len(rows)) % count + 1,
    }
    tested = {label: _cross_validate(setup, recipe, folds) for label, folds in splits.items()}
    decided = {label: _decide(setup, folds) for label, folds in tested.items()}
    honest = next(iter(splits))
    figures = {label: singly.table for label, (singly, _) in decided.items()}

    def swapped() -> ScoreTable:
        folds = tested[honest]
        tables = scores_with_swapped_rooms(setup, [[fold.fit] for fold in folds])
        return join(fold.rules.fused([own]) for fold, own in zip(folds, tables, strict=True))

    checks = confound_checks(setup, words)
    utterances, speakers = decided[honest]
    return conclude(
        setup,
        experiment="identity",
        title=f"The effect of speaker identity on {recipe.name}",
        model=recipe.name,
        settings=recipe.settings(setup),
        figures=beside_headline(figures, checks, recipe, swapped),
        decisions={"utterance": utterances, "speaker": speakers},
        findings=[Leaks(describe(recipe.candidates[0][0])), *checks],
    )


def _cross_validate(setup: Setup, recipe: Recipe, folds: np.ndarray) -> list[_Fold]:
    """`folds` numbers the utterances. A fit that lacks two folds gives both inner scores."""
    rows, numbers = setup.rows(recipe.words), np.unique(folds).tolist()
    model = recipe.candidates[0][0]
    fits = {
        held: Fit(model, rows[~np.isin(folds, held)], rows[np.isin(folds, held)], held[0])
        for held in (*combinations(numbers, 1), *combinations(numbers, 2))
    }
    scored = setup.score([[fit] for fit in fits.values()], "Training")
    tables = {
        held: replace(table, folds=folds[np.searchsorted(rows, table.rows)])
        for held, table in zip(fits, scored, strict=True)
    }
    found = []
    for number in numbers:
        pairs = (table for held, table in tables.items() if number in held)
        inner = join(table.take(table.folds != number) for table in pairs)
        rules = Rules.learn(setup, recipe, [inner], pooled=True)
        found.append(_Fold(fits[(number,)], rules, tables[(number,)]))
    return found


def _decide(setup: Setup, folds: Sequence[_Fold]) -> tuple[Tested, Tested]:
    """On utterances, and on speakers."""
    singly, speakers = zip(*(own.rules.decide(setup, [own.scores]) for own in folds), strict=True)
    return Tested.join(singly), Tested.join(speakers)
