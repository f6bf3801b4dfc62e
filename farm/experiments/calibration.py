"""Single-word calibration (thesis, 6.3): choose settings in inner folds, test on outer ones."""

from collections.abc import Sequence
from dataclasses import asdict

from farm.evaluation.outcome import Outcome, Section
from farm.evaluation.scores import join
from farm.experiments.results import accuracy_chart, by_word, conclude, fold_chart, new_outcome
from farm.experiments.search_results import add_fusion, add_search, searched_axes, setting_name
from farm.experiments.study import SPEECH, Study
from farm.experiments.systems import assess, candidates_for, choose, describe
from farm.experiments.words import calibration_words
from farm.models.model import Axes


def calibrate(
    study: Study, model: str, *, axes: Axes | None = None, words: Sequence[str] | None = None
) -> Outcome:
    words = calibration_words(study.corpus, words)
    candidates = candidates_for(study, model, axes, words)
    folds = study.folds.outer
    choice = choose(study, candidates, words, folds)

    plans = [(fold, choice.winners(fold)) for fold in folds]
    overall = choice.overall_winners()
    has_thesis_style = len(candidates) == 1 and len(candidates[0]) > 1
    extra_plans = [(fold, overall) for fold in folds if has_thesis_style]
    assessments = assess(study, plans + extra_plans)
    nested = assessments[: len(folds)]
    table = join(assessment.test for assessment in nested)

    unit = "One utterance" if words == [SPEECH] else "One word"
    tables = {f"{unit}, {study.folds.held_out}": table, "One speaker": table.by_speaker()}
    if has_thesis_style:
        thesis_style = join(assessment.test for assessment in assessments[len(folds) :])
        tables["Thesis-style (not nested)"] = thesis_style
    parameters = {
        "words": [word for word in words if word != SPEECH],
        "search": study.search,
        "space": searched_axes(candidates),
    }
    outcome = new_outcome(study, "calibrate", model, f"Calibration of {model}", tables, parameters)

    winners = [system[words[0]] for system in overall]
    outcome.details["features"] = " + ".join(winner.feature_name for winner in winners)
    outcome.details["overall_winner"] = [describe(winner) for winner in winners]
    outcome.details["fold_winners"] = {
        str(fold.outer.number): [describe(system[words[0]]) for system in systems]
        for fold, systems in plans
    }
    for winner, rivals in zip(winners, candidates, strict=True):
        if len(rivals) > 1:
            outcome.lines.append(f"Overall winner: {setting_name(winner, rivals)}")
    charts = [fold_chart(table)]
    if words != [SPEECH]:
        figures = by_word(study, table)
        outcome.details["by_word"] = {word: asdict(figure) for word, figure in figures.items()}
        charts.insert(0, accuracy_chart("Each word by itself", figures))
    text = "Each fold is scored with the winner of its own inner folds."
    outcome.sections.append(Section("How the figure varies", text, charts))
    add_search(outcome, choice, nested)
    add_fusion(outcome, study, nested)
    return conclude(outcome, study, study.rows(words))
