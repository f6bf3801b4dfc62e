"""What the searches and the fusion chose."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from farm.reporting.items import Chart, ChildRun, Part, Section, Series, Table
from farm.reporting.sections import present
from farm.reporting.sections.common import (
    accuracy_chart,
    setting_name,
    varied_settings,
    winner_parameters,
)
from farm.results.choices import Rankings, Weights, Winners
from farm.results.result import Result

SETTINGS_SHOWN = 15
_INNER = "inner_balanced_accuracy"


@present.register
def _winners(found: Winners, result: Result) -> Part:
    return Part(parameters=winner_parameters(found.overall))


@present.register
def _rankings(found: Rankings, result: Result) -> Part:
    varied = varied_settings(found.candidates)
    children = [_child(found, position, varied) for position in range(len(found.candidates))]
    winner = children[found.winner]
    children.sort(key=lambda child: (child is not winner, child.metrics["mean_rank"]))
    if not varied:
        return Part(children=children)
    # MLflow shows only the start of a name, so the place and the values come first.
    named = [
        ChildRun(
            f"{place}. " + "/".join(str(c.parameters[axis]) for axis in [*varied, "model"]),
            {**c.parameters, "overall_winner": c is winner},
            {**c.metrics, "place": place},
            c.fold_metrics,
        )
        for place, c in enumerate(children, 1)
    ]
    line = f"Overall winner: {winner.name}"
    return Part(lines=[line], sections=[_search_section(found, children, varied)], children=named)


@present.register
def _weights(found: Weights, result: Result) -> Part:
    text = (
        "Several models score each utterance, and their scores are mixed by these weights. Each "
        "fold of test speakers has weights that were set without it; 100% means one model alone."
    )
    table = Table("Weights", found.weights.reset_index(names="fold"), list(found.weights))
    section = Section("Fusion", text, [accuracy_chart("Each system by itself", found.alone), table])
    shares = ", ".join(f"{name} {weight:.0%}" for name, weight in found.weights.mean().items())
    return Part(lines=[f"Mean weights in the fusion: {shares}"], sections=[section])


def _child(found: Rankings, position: int, varied: list[str]) -> ChildRun:
    """No test figures: each setting has them only for the folds that it won, so none compare."""
    settings, rankings = found.candidates[position], found.rankings.values()
    metrics = {
        "mean_rank": float(np.mean([ranking.index(position) + 1 for ranking in rankings])),
        "folds_won": float(sum(ranking[0] == position for ranking in rankings)),
    }
    if not varied:
        return ChildRun(setting_name(settings, varied), settings, metrics)
    inner = {
        fold: _inner(rounds, position, found.rankings[fold][0])
        for fold, rounds in found.rounds.items()
    }
    metrics = {_INNER: float(np.mean(list(inner.values()))), **metrics}  # MLflow plots the first
    lasted = [sum(position in scores for scores in own) for own in found.rounds.values()]
    metrics["mean_rounds"] = float(np.mean(lasted))
    return ChildRun(setting_name(settings, varied), settings, metrics, {_INNER: inner})


def _inner(rounds: Sequence[Mapping[int, float]], position: int, winner: int) -> float:
    """The fold's winner's last figure, less its lead in the last round that both ran.

    Rounds differ in their cells, so a loser's early figure may lie above the winner's last.
    """
    last = next(scores for scores in reversed(rounds) if position in scores)
    return rounds[-1][winner] - (last[winner] - last[position])


def _search_section(found: Rankings, children: list[ChildRun], varied: list[str]) -> Section:
    settings = pd.DataFrame([{**child.parameters, **child.metrics} for child in children])
    winners = pd.DataFrame(
        {
            "fold": fold,
            **{axis: found.candidates[ranking[0]][axis] for axis in varied},
            "inner": found.rounds[fold][-1][ranking[0]],
            "test": found.tested.get(fold),
        }
        for fold, ranking in found.rankings.items()
    )
    effects = []
    for axis in varied:
        values = list(dict.fromkeys(own[axis] for own in found.candidates))
        scores = [settings[_INNER][[c.parameters[axis] == v for c in children]] for v in values]
        mean, low, high = np.array([(own.mean(), own.min(), own.max()) for own in scores]).T
        effects.append(Series(axis, [f"{axis} = {value}" for value in values], mean, low, high))
    best = settings.head(SETTINGS_SHOWN).round({"mean_rank": 1}).astype({"folds_won": int})
    headings = {_INNER: "inner", "mean_rank": "mean rank", "folds_won": "folds won"}
    counts = " → ".join(str(len(scores)) for scores in next(iter(found.rounds.values())))
    model = found.candidates[0]["model"]
    return Section(
        f"Settings of {model}",
        f"For each fold of test speakers, a search compared {counts} settings, round by round, on "
        "the other speakers alone. Inner is a setting's balanced accuracy there; one that dropped "
        "out early is put as far behind the winner as it was then. Test is the winner's figure on "
        "the fold. The overall winner is the one that won the most folds. The chart gives, for "
        "each value, the mean and range over the settings that have it.",
        [
            Table(f"Winners of {model}, by fold", winners, ["inner", "test"]),
            Chart(
                f"Effect of the settings of {model}",
                "dots",
                effects,
                y_label="Inner balanced accuracy",
            ),
            Table(
                f"Best settings of {model}",
                best[[*varied, *headings]].rename(columns=headings),
                ["inner"],
            ),
        ],
    )
