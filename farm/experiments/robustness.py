"""What experiments share of altered audio: copies, swapped rooms and harder conditions."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from farm.corpus.alterations.alteration import CONDITIONS
from farm.errors import InputError
from farm.evaluation.metrics import Accuracy, measure
from farm.evaluation.scores import ScoreTable, join
from farm.nested.copies import with_copies
from farm.nested.procedure import Evaluation
from farm.nested.recipe import Recipe
from farm.nested.rules import Rules, decisions_on
from farm.nested.setup import Setup
from farm.nested.swapping import hears_audio, swapped_decisions
from farm.results.checks import Checks
from farm.results.result import Unit
from farm.results.robustness import SWAPPED, Conditions, Declining

_FEWEST_SPEAKERS = 0.5  # of those tested, for a point on the curve


def copied(setup: Setup, recipe: Recipe, copies: bool) -> tuple[Setup, Recipe]:
    if not copies:
        return setup, recipe
    if not hears_audio(recipe.candidates):
        raise InputError("Your own --features cannot be made of altered audio. Leave out --copies.")
    return with_copies(setup, recipe.words), recipe.for_copies(setup)


def room_is_flagged(checks: Sequence[Checks]) -> bool:
    return any(c.name == "non_speech" and c.status == "flagged" for f in checks for c in f.checks)


def beside_headline(
    figures: Mapping[str, ScoreTable],
    checks: Sequence[Checks],
    recipe: Recipe,
    swapped: Callable[[], ScoreTable],
) -> dict[str, ScoreTable]:
    """Where the pauses tell the dialect, the headline with the rooms swapped comes second."""
    if not (room_is_flagged(checks) and hears_audio(recipe.candidates)):
        return dict(figures)
    headline, *others = figures.items()
    return dict([headline, (SWAPPED, swapped()), *others])


def with_swapped_figure(
    figures: Mapping[str, ScoreTable],
    checks: Sequence[Checks],
    evaluation: Evaluation,
    unit: Unit = "utterance",
) -> dict[str, ScoreTable]:
    def swapped() -> ScoreTable:
        return swapped_decisions(evaluation)[unit == "speaker"]

    return beside_headline(figures, checks, evaluation.choice.recipe, swapped)


def conditions(evaluation: Evaluation) -> Conditions:
    """The setup must be `with_conditions`, and evaluated with its pieces."""
    setup = evaluation.choice.setup
    tested = join(fold.everything for fold in evaluation.folds)
    rows = setup.corpus.utterances.iloc[tested.rows]
    kinds, pieces = setup.kinds[tested.rows], rows["piece"].to_numpy()
    seconds, sources = setup.dataset.seconds[tested.rows], rows["table_row"].to_numpy()

    # The conditions were laid on a sample of excerpts. These are the same ones, unaltered.
    first = kinds == CONDITIONS[0]
    lengths = dict(zip(sources[first], seconds[first], strict=True))
    same = (kinds == "") & np.isclose(seconds, [lengths.get(own, -1) for own in sources], atol=1e-3)
    figures = {"recorded": measure(tested.take(same))}
    figures |= {kind.value: measure(tested.take(kinds == kind)) for kind in CONDITIONS}

    curve = {
        float(length): tested.take(pieces == length) for length in np.unique(pieces[pieces > 0])
    }
    curve |= _pooled(setup, evaluation.utterances.table)
    enough = _FEWEST_SPEAKERS * len(evaluation.speakers.table)
    by_seconds: dict[float, Accuracy] = {
        length: measure(table)
        for length, table in sorted(curve.items())
        if len(np.unique(table.speakers)) >= enough
    }
    return Conditions(figures, float(np.median(seconds[first])), by_seconds)


def declining(evaluation: Evaluation, rules: Rules, share: float) -> Declining:
    """`rules` are those of the classifier that is saved."""
    setup, declined = evaluation.choice.setup, []
    for fold in evaluation.folds:
        speakers = decisions_on(setup, fold.utterances.table).by_speaker(fold.rules.words)
        declined.append(fold.rules.typicality.of(speakers) < share)
    possible = share * (max(rules.typicality.speakers) + 1) > 1
    return Declining(share, float(np.concatenate(declined).mean()), possible)


def _pooled(setup: Setup, table: ScoreTable) -> dict[float, ScoreTable]:
    """Decisions on 1, 2, 4 and more of a speaker's utterances together, by their median seconds."""
    table = table.take(np.argsort(setup.corpus.utterances["id"].to_numpy()[table.rows]))
    order = np.argsort(table.speakers, kind="stable")
    table, found, size = table.take(order), {}, 1
    turns = np.arange(len(table)) - np.searchsorted(table.speakers, table.speakers)
    counts = np.bincount(table.speakers)[table.speakers]
    while (whole := turns < counts // size * size).any():
        own = table.take(whole)
        seconds = setup.dataset.seconds[own.rows].reshape(-1, size).sum(axis=1)
        found[round(float(np.median(seconds)), 1)] = own.pooled_by(
            own.speakers, turns[whole] // size
        )
        size *= 2
    return found
