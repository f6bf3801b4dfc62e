"""The figures, curves and word ranking of an ensemble (thesis, 7.3 and Table A.3)."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from farm.codes import balanced_weights
from farm.evaluation.metrics import balanced_accuracy
from farm.evaluation.outcome import Chart, ChildRun, Outcome, Section, Series, Table
from farm.evaluation.scores import join
from farm.evaluation.selection import Selection, WordScores
from farm.experiments.results import by_fold, by_word, fold_chart, new_outcome
from farm.experiments.study import Study
from farm.experiments.systems import Assessment, describe


@dataclass(frozen=True)
class Trial:
    """One outer fold, or one repeat of the thesis's protocol."""

    number: int
    assessment: Assessment
    selection: Selection
    validation: WordScores
    test: WordScores


def ensemble_outcome(
    study: Study,
    model: str,
    words: Sequence[str],
    trials: Sequence[Trial],
    parameters: Mapping[str, Any],
) -> Outcome:
    nested = parameters["protocol"] == "nested"
    selections = [trial.selection for trial in trials]
    headline = join(t.test.ensemble(t.selection.chosen) for t in trials)
    single = join(trial.assessment.test for trial in trials)
    tables = {f"{'Ensemble' if nested else 'Selected words'}, {study.folds.held_out}": headline}
    if nested:
        tables["Selected words"] = join(
            t.test.ensemble(t.selection.order[: t.selection.size]) for t in trials
        )
    tables["All words"] = join(t.test.ensemble(t.selection.order) for t in trials)
    tables["One word"] = single
    title = f"Word ensemble of {model}" + ("" if nested else ", by the thesis's protocol")
    outcome = new_outcome(study, "ensemble", model, title, tables, parameters, on_utterances=False)

    sizes = [len(selection.chosen) for selection in selections]
    validated = [trial.validation.ensemble(trial.selection.chosen) for trial in trials]
    curves = _curves(trials)
    figures = by_word(study, single)
    outcome.metrics = {
        "words_chosen": float(np.mean(sizes)),
        "validation_accuracy": float(np.mean([table.correct.mean() for table in validated])),
        "validation_balanced_accuracy": float(np.mean([balanced_accuracy(t) for t in validated])),
    }
    outcome.details |= outcome.metrics | {
        "by_word": {word: asdict(figure) for word, figure in figures.items()},
        "curves": {name: curve.tolist() for name, curve in curves.items()},
        "fold_choices": {str(trial.number): _choices(trial, words) for trial in trials},
    }
    unit = "fold" if nested else "repeat"
    used = f"{min(sizes)} to {max(sizes)}" if len(set(sizes)) > 1 else sizes[0]
    outcome.lines.append(f"Words used in each {unit}: {used} of {len(words)}")
    if nested and (absent := len(study.corpus.speakers) - len(headline)):
        outcome.notes.append(f"{absent} speakers said none of the words, and were not tested.")

    ranking = _ranking(selections, words)
    ranking["alone"] = [
        figures[w].balanced_accuracy if w in figures else None for w in ranking["word"]
    ]
    outcome.files["words.csv"] = ranking
    outcome.lines.append(f"Best words, by mean rank: {', '.join(ranking['word'][:8])}")
    for word, figure in figures.items():
        own = single.take(single.words == study.dataset.word_names.get_loc(word))
        metrics = {
            "accuracy": figure.accuracy,
            "balanced_accuracy": figure.balanced_accuracy,
            "mean_rank": float(ranking.set_index("word").loc[word, "mean rank"]),
        }
        folds = {f"fold_{name}": values for name, values in by_fold(own).items() if nested}
        outcome.children.append(
            ChildRun(f"{model} {word}", {"model": model, "word": word}, metrics, folds)
        )

    counts = np.arange(1, len(words) + 1)
    chart = Chart(
        "Accuracy against the number of words",
        "lines",
        [Series(name, counts, curve) for name, curve in curves.items()],
        "Words",
        "Balanced accuracy",
        {"chance": 1 / len(study.corpus.dialects)},
    )
    outcome.sections += [
        Section(
            "How many words help",
            "Forward selection adds the word that helps the validation speakers most, so their "
            "curve rises even on noise. Only the test curve is of speakers who chose nothing.",
            [chart, fold_chart(headline, unit.capitalize())],
        ),
        Section(
            "Which words",
            f"Each word's place in the forward selection of each {unit}; a wide range means that "
            "the ranking is mostly luck. Alone is the word's own balanced test accuracy.",
            [Table("Ranking of the words", ranking, ["selected", "alone"])],
        ),
    ]
    return outcome


def _curves(trials: Sequence[Trial]) -> dict[str, np.ndarray]:
    curves = {"validation": np.mean([t.selection.validation for t in trials], axis=0)}
    crossed = [c for t in trials if (c := t.selection.cross_validation) is not None]
    if crossed:
        curves["inner cross-validation"] = np.mean(crossed, axis=0)
    dialects = np.concatenate([trial.test.decisions.dialects for trial in trials])
    speakers = np.concatenate([trial.test.decisions.speakers for trial in trials])
    correct = np.hstack([trial.test.correct_by_size(trial.selection.order) for trial in trials])
    return curves | {"test": correct @ balanced_weights(dialects, speakers)}


def _ranking(selections: Sequence[Selection], words: Sequence[str]) -> pd.DataFrame:
    ranks = np.array([np.argsort(selection.order) + 1 for selection in selections])
    sizes = np.array([selection.size for selection in selections])
    table = pd.DataFrame(
        {
            "word": words,
            "mean rank": ranks.mean(axis=0).round(1),
            "best rank": ranks.min(axis=0),
            "worst rank": ranks.max(axis=0),
            "selected": (ranks <= sizes[:, None]).mean(axis=0),
        }
    )
    return table.sort_values("mean rank", kind="stable", ignore_index=True)


def _choices(trial: Trial, words: Sequence[str]) -> dict[str, Any]:
    return {
        "order": [words[position] for position in trial.selection.order],
        "selected": trial.selection.size,
        "use_all": trial.selection.use_all,
        "settings": {
            word: [describe(system[word]) for system in trial.assessment.systems] for word in words
        },
    }
