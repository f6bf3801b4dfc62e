"""Tables 2 to 8 and Figure 3 of Chitturi and Hansen (2007), for any systems that were fused."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from farm.evaluation.fusion import WeightedFusion
from farm.evaluation.metrics import balanced_accuracy, confusion, measure, merit
from farm.evaluation.outcome import Chart, ChildRun, Confusion, Outcome, Section, Series, Table
from farm.evaluation.paired import balanced_gain
from farm.evaluation.scores import ScoreTable, join
from farm.experiments.results import accuracy_chart, by_fold, new_outcome
from farm.experiments.study import Study, System
from farm.experiments.systems import describe

SVM, WEIGHTED, CHOSEN = "SVM fusion", "Bayesian fusion", "Best single, chosen in inner folds"
FEW_SPEAKERS = 20
MOST_POINTS = 300  # of each dialect in the scatter

Tables = Mapping[str, ScoreTable]


@dataclass(frozen=True)
class FoldResult:
    number: int
    systems: Mapping[str, System]
    inner: Tables  # of the systems that were fused
    fusions: Mapping[str, WeightedFusion]
    tests: Tables  # of the fusions and of every system, with any pieces

    @property
    def best_single(self) -> str:
        return max(self.inner, key=lambda name: merit(self.inner[name]))

    def choices(self) -> dict[str, Any]:
        """All that was chosen for this fold."""
        svm = self.fusions[SVM].state_
        return {
            "weights": dict(zip(self.inner, svm["weights"].tolist(), strict=True)),
            "scales": dict(zip(self.inner, svm["scales"].tolist(), strict=True)),
            "C": svm["cost"].item(),
            "gamma": svm["gamma"].item(),
            "separation": svm["separation"].item(),
            "best_single": self.best_single,
            "settings": {n: describe(next(iter(own.values()))) for n, own in self.systems.items()},
        }


def report(
    study: Study,
    folds: Sequence[FoldResult],
    model: str,
    title: str,
    parameters: Mapping[str, Any],
) -> Outcome:
    tested = {name: join(fold.tests[name] for fold in folds) for name in folds[0].tests}
    tested[CHOSEN] = join(fold.tests[fold.best_single] for fold in folds)
    lengths = study.corpus.utterances["piece"].to_numpy()[tested[SVM].rows]
    whole = {name: table.take(lengths == 0) for name, table in tested.items()}
    headline = f"{SVM}, {study.folds.held_out}"
    tables = {headline if name == SVM else name: table for name, table in whole.items()}
    if len(speakers := whole[SVM].by_speaker()) < len(whole[SVM]):
        tables[f"{SVM}, one speaker"] = speakers
    outcome = new_outcome(study, "fuse", model, title, tables, parameters)

    members = {name: whole[name] for name in folds[0].inner}
    fewest = min(len(np.unique(t.speakers)) for fold in folds for t in fold.inner.values())
    if fewest < FEW_SPEAKERS:
        outcome.notes.append(
            f"A fold's fusion learnt from only {fewest} speakers. With so few, its weights and the "
            "SVM are largely chance, and a single system may do better."
        )
    _add_systems(outcome, study, whole)
    _add_gain(outcome, whole, members)
    _add_choices(outcome, folds)
    if lengths.any():
        _add_lengths(outcome, study, tested, lengths, drawn=[SVM, WEIGHTED, *members])
    shown = {name: table for name, table in whole.items() if name not in (SVM, CHOSEN)}
    matrices = [Confusion(name, confusion(t, study.corpus.dialects)) for name, t in shown.items()]
    text = "The same decisions, for the other systems (the paper's Tables 2 to 7)."
    outcome.sections.append(Section("What each system confuses", text, matrices))
    _add_scatter(outcome, study.corpus.dialects, *next(iter(members.items())))
    return outcome


def _add_systems(outcome: Outcome, study: Study, tables: Tables) -> None:
    figures = dict(zip(tables, outcome.figures.values(), strict=False))
    outcome.details["systems"] = {name: asdict(figure) for name, figure in figures.items()}
    rows, dialects = [], [f"recall: {dialect}" for dialect in study.corpus.dialects]
    for name, table in tables.items():
        own = (table.take(table.dialects == code) for code in range(len(dialects)))
        recalls = [balanced_accuracy(part) if len(part) else np.nan for part in own]
        figure = figures[name]
        rows.append([name, *recalls, figure.balanced_accuracy, *figure.balanced_accuracy_interval])
        metrics = {"accuracy": figure.accuracy, "balanced_accuracy": figure.balanced_accuracy}
        folds = {f"fold_{metric}": values for metric, values in by_fold(table).items()}
        outcome.children.append(ChildRun(name, {"system": name}, metrics, folds))
    columns = [*dialects, "overall", "low", "high"]
    outcome.files["systems.csv"] = cells = pd.DataFrame(rows, columns=["system", *columns])
    text = (
        "The paper's Table 8. Overall is the mean of the dialects' recalls (balanced accuracy); "
        "low and high bound its 95% interval."
    )
    shown = Table("Every system", cells, columns)
    if len(dialects) > len(tables):  # the longer side goes down the page
        shown = Table(shown.title, cells.set_index("system").T.reset_index(names=""), list(tables))
    items = (shown, accuracy_chart("Overall", figures))
    outcome.sections.insert(0, Section("The systems side by side", text, items))


def _add_gain(outcome: Outcome, tables: Tables, members: Tables) -> None:
    """Did fusion help, and could it have?"""
    best = max(members, key=lambda name: balanced_accuracy(members[name]))
    gains = []
    for fusion, single in ((SVM, best), (WEIGHTED, best), (SVM, CHOSEN), (WEIGHTED, CHOSEN)):
        gap = balanced_gain(tables[fusion], tables[single])
        gains.append({"fusion": fusion, "against": single, **asdict(gap)})
    outcome.details["gains"] = gains
    outcome.lines += [
        f"{gain['fusion']} against {best}, the best of those fused: "
        f"{100 * gain['difference']:+.1f} points of balanced accuracy "
        f"({100 * gain['low']:+.1f} to {100 * gain['high']:+.1f}, p = {gain['p']:.2f})"
        for gain in gains
        if gain["against"] == best
    ]
    agreement = pd.DataFrame({name: _rival_scores(t) for name, t in members.items()}).corr()
    outcome.details["error_correlations"] = agreement.fillna(0).to_dict()
    text = (
        "Differences are in balanced accuracy, paired on the same speakers. The system that turned "
        "out best was picked with hindsight; the one chosen in inner folds is the fair rival. "
        "Fusion gains only where systems err differently: the second table correlates their "
        "scores for the wrong dialects."
    )
    cells = pd.DataFrame(gains).drop(columns="groups").round({"p": 3})
    items = [
        Table("Gain over one system", cells, ["difference", "low", "high"]),
        Table("How alike the errors are", agreement.round(2).reset_index(names="system")),
    ]
    outcome.sections.append(Section("Does fusion help?", text, items))


def _add_choices(outcome: Outcome, folds: Sequence[FoldResult]) -> None:
    choices = {fold.number: fold.choices() for fold in folds}
    outcome.details["fold_choices"] = {str(number): own for number, own in choices.items()}
    weights = pd.DataFrame({number: own["weights"] for number, own in choices.items()}).T
    shares = ", ".join(f"{name} {weight:.0%}" for name, weight in weights.mean().items())
    outcome.lines.append(f"Mean weights: {shares}")
    settings = pd.DataFrame(
        {
            "fold": number,
            **{setting: own[setting] for setting in ("C", "gamma", "separation")},
            "best single": own["best_single"],
            **{f"{n} {axis}": v for n, used in own["settings"].items() for axis, v in used.items()},
        }
        for number, own in choices.items()
    )
    varied = [c for n, c in enumerate(settings) if n < 5 or settings[c].nunique() > 1]
    text = (
        "Each fold chose these from its own inner folds. Both fusions use the same weights. "
        "result.json also has the settings that were the same in every fold."
    )
    items = [
        Table("Weights", weights.reset_index(names="fold"), list(weights)),
        Table("Settings", settings[varied]),
    ]
    outcome.sections.append(Section("What was chosen", text, items))


def _add_lengths(
    outcome: Outcome, study: Study, tables: Tables, lengths: np.ndarray, *, drawn: Sequence[str]
) -> None:
    cuts = {f"{seconds:g} s": lengths == seconds for seconds in np.unique(lengths[lengths > 0])}
    cuts["whole"] = lengths == 0
    figures = {
        name: {length: measure(table.take(cut), study.seed) for length, cut in cuts.items()}
        for name, table in tables.items()
    }
    outcome.details["by_length"] = {
        name: {length: asdict(figure) for length, figure in own.items()}
        for name, own in figures.items()
    }
    cells = pd.DataFrame(
        {name: [f.balanced_accuracy for f in own.values()] for name, own in figures.items()}
    )
    series = [Series(name, list(cuts), cells[name].to_numpy()) for name in drawn]
    counts = {
        "length": list(cuts),
        "decisions": [cut.sum() for cut in cuts.values()],
        "speakers": [len(np.unique(tables[SVM].speakers[cut])) for cut in cuts.values()],
    }
    outcome.files["lengths.csv"] = cells = pd.concat([pd.DataFrame(counts), cells], axis=1)
    by_length = ", ".join(f"{n} {f.balanced_accuracy:.1%}" for n, f in figures[SVM].items())
    outcome.lines.append(f"{SVM} by test length: {by_length}")
    text = (
        "Balanced accuracy on consecutive pieces of the test recordings, pauses included. A "
        "recording shorter than a piece gives none, so long pieces may come from fewer speakers. "
        "Models and fusions are those trained on whole recordings."
    )
    levels = {"chance": 1 / len(study.corpus.dialects)}
    chart = Chart("Accuracy by length", "lines", series, "Test length", "Balanced accuracy", levels)
    items = (chart, Table("Balanced accuracy", cells, list(tables)))
    outcome.sections.append(Section("How much speech is needed", text, items))


def _add_scatter(outcome: Outcome, dialects: Sequence[str], name: str, table: ScoreTable) -> None:
    """The dialect that is recognised worst, against the two that it is most often taken for."""
    counts = confusion(table, dialects).to_numpy()
    own = int(np.argmin((counts.diagonal() + 1) / (counts.sum(axis=1) + 1)))
    rivals = [int(code) for code in np.argsort(-counts[own], kind="stable") if code != own][:2]
    gaps = table.scores[:, [own]] - table.scores[:, rivals]
    labels = [f"{dialects[own]} less {dialects[rival]}" for rival in rivals]
    if len(rivals) == 1:
        gaps = np.column_stack([gaps, table.scores[:, own]])
        labels.append(f"score of {dialects[own]}")
    series = []
    for code in (own, *rivals):
        points = gaps[table.dialects == code]
        x, y = points[:: len(points) // MOST_POINTS + 1].T
        series.append(Series(dialects[code], x, y))
    text = (
        f"The paper's Figure 3: held-out score differences under {name}, between the dialect that "
        "it recognises worst and those it takes that one for."
    )
    chart = Chart(f"Scores under {name}", "scatter", series, labels[0], labels[1], percent=False)
    outcome.sections.append(Section("How the scores overlap", text, [chart]))


def _rival_scores(table: ScoreTable) -> np.ndarray:
    """Each wrong dialect's score less the true one's."""
    own = np.arange(table.scores.shape[1]) == table.dialects[:, None]
    return (table.scores - table.scores[own][:, None])[~own]
