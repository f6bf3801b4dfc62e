"""What a search found, for the report and for MLflow's comparison view."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from farm.evaluation.metrics import measure
from farm.evaluation.outcome import Chart, ChildRun, Outcome, Section, Series, Table
from farm.evaluation.scores import join
from farm.experiments.results import accuracy_chart, by_fold
from farm.experiments.search import Contest
from farm.experiments.study import Study
from farm.experiments.systems import Assessment, Candidates, Choice, describe
from farm.models.model import Model

SETTINGS_SHOWN = 15


def searched_axes(candidates: Candidates) -> dict[str, list[Any]]:
    """Every setting's values; with several systems, under each model's name."""
    return {
        f"{models[0].name}.{axis}" if len(candidates) > 1 else axis: values
        for models in candidates
        for axis, values in _axes(models).items()
    }


def setting_name(model: Model, rivals: Sequence[Model]) -> str:
    """The model, with the settings in which its rivals differ."""
    return _name(model, _varied(rivals))


def add_search(outcome: Outcome, choice: Choice, assessments: Sequence[Assessment]) -> None:
    """A child run for each setting, and a section for each system that had a choice to make."""
    for position, system in enumerate(choice.contests):
        contests = [contest for (contest,) in system.values()]
        tested = by_fold(join(assessment.system_tests[position] for assessment in assessments))
        varied = _varied(contests[0].candidates)
        children = [_child(contests, n, varied, tested) for n in range(len(contests[0].candidates))]
        outcome.children += children
        if varied:
            outcome.sections.append(_search_section(contests, children, varied, tested))


def add_fusion(outcome: Outcome, study: Study, assessments: Sequence[Assessment]) -> None:
    """Each system by itself, and its weight on each fold, where several were fused."""
    fusions = [assessment.fusion for assessment in assessments if assessment.fusion is not None]
    if not fusions:
        return
    names = [next(iter(system.values())).name for system in assessments[0].systems]
    alone = {
        name: measure(join(a.system_tests[position] for a in assessments), study.seed)
        for position, name in enumerate(names)
    }
    weights = pd.DataFrame([fusion.state_["weights"] for fusion in fusions], columns=names)
    outcome.details["systems"] = {name: asdict(figure) for name, figure in alone.items()}
    outcome.details["fusion_weights"] = weights.to_dict("list")
    shares = ", ".join(f"{name} {weight:.0%}" for name, weight in weights.mean().items())
    outcome.lines.append(f"Mean weights in the fusion: {shares}")
    weights.insert(0, "fold", [int(a.test.folds.max(initial=0)) for a in assessments])
    text = "Each fold's weights come from its own inner folds; a weight of 100% is a plain choice."
    items = (accuracy_chart("Each system by itself", alone), Table("Weights", weights, names))
    outcome.sections.append(Section("Fusion", text, items))


def _axes(models: Sequence[Model]) -> dict[str, list[Any]]:
    return {
        axis: list(dict.fromkeys(getattr(m, axis) for m in models)) for axis in models[0].defaults()
    }


def _varied(models: Sequence[Model]) -> list[str]:
    return [axis for axis, values in _axes(models).items() if len(values) > 1]


def _name(model: Model, varied: Sequence[str]) -> str:
    return " ".join([model.name, *(f"{axis}={getattr(model, axis)}" for axis in varied)])


def _child(
    contests: Sequence[Contest],
    position: int,
    varied: Sequence[str],
    tested: dict[str, dict[int, float]],
) -> ChildRun:
    model = contests[0].candidates[position]
    won = [c.fold.outer.number for c in contests if c.ranking[0] == position]
    metrics = {
        "mean_rank": float(np.mean([c.ranking.index(position) + 1 for c in contests])),
        "folds_won": float(len(won)),
    }
    folds = {
        f"fold_{metric}": {number: value for number, value in values.items() if number in won}
        for metric, values in tested.items()
        if won
    }
    if varied:
        # Only the first round has every setting on the same cells.
        inner = {c.fold.outer.number: c.rounds[0][position] for c in contests}
        folds["fold_inner_balanced_accuracy"] = inner
        metrics["inner_balanced_accuracy"] = float(np.mean(list(inner.values())))
        rounds = [sum(position in scores for scores in c.rounds) for c in contests]
        metrics["mean_rounds"] = float(np.mean(rounds))
    return ChildRun(_name(model, varied), describe(model), metrics, folds)


def _search_section(
    contests: Sequence[Contest],
    children: Sequence[ChildRun],
    varied: Sequence[str],
    tested: dict[str, dict[int, float]],
) -> Section:
    settings = pd.DataFrame([{**child.parameters, **child.metrics} for child in children])
    winners = pd.DataFrame(
        {
            "fold": contest.fold.outer.number,
            **{axis: getattr(contest.winner, axis) for axis in varied},
            "inner": contest.rounds[-1][contest.ranking[0]],
            "test": tested["balanced_accuracy"].get(contest.fold.outer.number),
        }
        for contest in contests
    )
    effects = []
    for axis in varied:
        scores = settings.groupby(axis, sort=False)["inner_balanced_accuracy"]
        low, mean, high = (scores.agg(statistic) for statistic in ("min", "mean", "max"))
        labels = [f"{axis} = {value}" for value in mean.index]
        effects.append(Series(axis, labels, mean.to_numpy(), low.to_numpy(), high.to_numpy()))
    best = settings.sort_values("mean_rank", kind="stable").head(SETTINGS_SHOWN)
    best = best[[*varied, "inner_balanced_accuracy"]].assign(
        mean_rank=best["mean_rank"].round(1), folds_won=best["folds_won"].astype(int)
    )
    headings = {
        "inner_balanced_accuracy": "first round",
        "mean_rank": "mean rank",
        "folds_won": "folds won",
    }
    counts = " → ".join(str(len(scores)) for scores in contests[0].rounds)
    return Section(
        f"Settings of {contests[0].winner.name}",
        f"Each fold's search compared {counts} settings, round by round. Figures are balanced "
        "accuracies. The chart shows the first round, which every setting ran: for each value, "
        "the mean and range over the settings that have it.",
        [
            Table("Each fold's winner", winners, ["inner", "test"]),
            Chart("The effect of each setting", "dots", effects, y_label="Inner balanced accuracy"),
            Table("The best settings", best.rename(columns=headings), ["first round"]),
        ],
    )
