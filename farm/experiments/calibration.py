"""Single-word calibration (thesis, 6.3): choose settings in inner folds, test on outer ones."""

from collections.abc import Sequence

from farm.experiments.choices import rankings, weights, winners
from farm.experiments.conclusion import conclude, confound_checks, expect_checks
from farm.experiments.outcome import Outcome
from farm.experiments.robustness import copied, with_swapped_figure
from farm.models.estimator import Family
from farm.models.model import Axes
from farm.nested.procedure import cross_validate
from farm.nested.recipe import Recipe
from farm.nested.setup import SPEECH, Setup
from farm.nested.words import calibration_words
from farm.results.decisions import Variation, by_fold, by_word


def calibrate(
    study: Setup,
    model: str | Family,
    *,
    axes: Axes | None = None,
    words: Sequence[str] | None = None,
    copies: bool = False,
) -> Outcome:
    words = calibration_words(study.corpus, words)
    setup, recipe = copied(study, Recipe.plain(study, model, axes, words), copies)
    expect_checks(setup, words)
    evaluation = cross_validate(setup, recipe)
    checks = confound_checks(study, words)

    table, unit = evaluation.utterances.table, "utterance" if words == [SPEECH] else "word"
    figures = {f"One {unit}, {study.folds.held_out}": table}
    figures["One speaker"] = evaluation.speakers.table
    if len(recipe.candidates) == 1 < len(recipe.candidates[0]) and not study.folds.given_split:
        (overall,) = evaluation.choice.overall_winners()
        fits = setup.fits(overall, [fold.outer for fold in study.folds.outer])
        (scored,) = setup.score([fits], "Testing the overall winner")
        figures["Thesis-style (not nested)"] = scored.take(setup.originals[scored.rows])
    return conclude(
        study,
        experiment="calibrate",
        title=f"Calibration of {recipe.name}",
        model=recipe.name,
        settings=recipe.settings(setup),
        figures=with_swapped_figure(figures, checks, evaluation),
        decisions={"utterance": evaluation.utterances, "speaker": evaluation.speakers},
        findings=[
            Variation(by_word(table, study.dataset.word_names), by_fold(table)),
            winners(evaluation),
            *rankings(evaluation),
            *weights(evaluation),
            *checks,
        ],
    )
