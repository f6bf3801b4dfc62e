"""The effect of speaker identity (thesis, 7.6): an honest split beside two that leak."""

from collections.abc import Sequence

import numpy as np

from farm.errors import InputError
from farm.evaluation.outcome import ChildRun, Outcome, Section
from farm.experiments.results import accuracy_chart, conclude, new_outcome
from farm.experiments.search_results import searched_axes
from farm.experiments.study import Study
from farm.experiments.systems import describe, one_system, prepare
from farm.experiments.words import common_words
from farm.models.model import Axes, Model
from farm.runtime.fit import Fit


def identity(
    study: Study, model: str, *, axes: Axes | None = None, words: Sequence[str] | None = None
) -> Outcome:
    """One classifier for all the words, under three ways to split the same utterances."""
    words = common_words(study.corpus, words)
    if len(words) < 2:
        raise InputError("Testing on new words needs two words or more. Name more with --words.")
    candidates = one_system(study, model, axes, words)
    if len(candidates) > 1:
        raise InputError("This experiment searches nothing. Give each --set one value.")
    prepare(study, candidates, words)
    rows, labels = study.rows(words), study.dataset.labels
    rng, count = np.random.default_rng(study.seed), len(study.folds.outer)

    word_positions = np.unique(labels.words[rows], return_inverse=True)[1]
    splits = {
        study.folds.held_out.capitalize(): study.folds.numbers[labels.speakers[rows]],
        "LEAKY: same speakers, new words": rng.permutation(len(words))[word_positions] % count + 1,
        "LEAKY: same speakers and words": rng.permutation(len(rows)) % count + 1,
    }
    requests = [_fits(candidates[0], rows, numbers) for numbers in splits.values()]
    tables = dict(zip(splits, study.score(requests, "Training"), strict=True))

    parameters = {"words": words, "space": searched_axes([candidates])}
    title = f"The effect of speaker identity on {model}"
    outcome = new_outcome(study, "identity", model, title, tables, parameters)
    warning = (
        "The leaky splits test on speakers who were also trained on. They measure how well "
        "voices are recognised, and must not be reported as dialect accuracy."
    )
    outcome.notes.append(warning)
    for label, figure in outcome.figures.items():
        prefix = "leaky_" if label.startswith("LEAKY") else ""
        metrics = {f"{prefix}{m}": getattr(figure, m) for m in ("accuracy", "balanced_accuracy")}
        outcome.children.append(ChildRun(label, describe(candidates[0]), metrics))
    chart = accuracy_chart("One classifier, three splits", outcome.figures)
    outcome.sections.insert(0, Section("What a leak adds", warning, [chart]))
    return conclude(outcome, study, rows)


def _fits(model: Model, rows: np.ndarray, folds: np.ndarray) -> list[Fit]:
    return [Fit(model, rows[folds != n], rows[folds == n], int(n)) for n in np.unique(folds)]
