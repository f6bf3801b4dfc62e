"""Where a finished run goes wrong: by gender, by site, and by speaker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, get_args

import pandas as pd

from farm.corpus.corpus import Corpus
from farm.corpus.labels import counted, listing
from farm.errors import InputError
from farm.evaluation.metrics import Accuracy, measure
from farm.evaluation.scores import ScoreTable
from farm.nested.setup import Setup
from farm.results.checks import Check
from farm.results.decisions import Confusions
from farm.results.folder import Summary
from farm.results.result import Predictions, Result, Unit
from farm.tables import read_csv

_COLUMNS = ["speaker", "dialect", "predicted", "fold"]
_WAY_OUT = "Give --run a finished experiment."


@dataclass(frozen=True, eq=False)
class Run:
    """A finished run's held-out decisions, which are about this corpus's speakers."""

    name: str
    summary: Summary
    tables: Mapping[Unit, pd.DataFrame]  # the headline's first

    @classmethod
    def read(cls, run: Path | Result, corpus: Corpus) -> Self:
        if isinstance(run, Result):
            summary, name = Summary.of(run.document(), ""), f"{run.experiment} {run.key[:6]}"
            tables = {unit: own.table for unit, own in run.units.items()}
        else:
            summary, name = Summary.read(run), run.resolve().name
            paths = {unit: run / f"predictions_by_{unit}.csv" for unit in get_args(Unit)}
            paths[summary.unit] = run / "predictions.csv"
            tables = {unit: _read(path) for unit, path in paths.items() if path.is_file()}
        if summary.unit not in tables:
            raise InputError(f"{name} holds no predictions.csv. {_WAY_OUT}")
        units = sorted(tables, key=lambda unit: unit != summary.unit)
        return cls(name, summary, {unit: _checked(tables[unit], name, corpus) for unit in units})

    @property
    def decisions(self) -> pd.DataFrame:
        return next(iter(self.tables.values()))[_COLUMNS].sort_values(_COLUMNS, ignore_index=True)

    def predictions(self) -> dict[Unit, Predictions]:
        """With the figures that the run itself reported."""
        units = {}
        for unit, table in self.tables.items():
            own: dict[str, Any] = {
                k: tuple(v) if isinstance(v, list) else v
                for k, v in self.summary.by_unit.get(unit, {}).items()
            }
            figure = Accuracy(**own) if own else measure(_as_table(table))
            units[unit] = Predictions(table, figure)
        return units

    def confusions(self, dialects: Sequence[str]) -> Confusions:
        counts = self.decisions.value_counts(["dialect", "predicted"]).unstack(fill_value=0)
        return Confusions(counts.reindex(index=dialects, columns=dialects, fill_value=0), {})


def _read(path: Path) -> pd.DataFrame:
    try:
        table = read_csv(path)
        numbers = [name for name in table if name in ("start", "end") or name.startswith("p_")]
        return table.astype(dict.fromkeys(numbers, float))
    except ValueError:
        raise InputError(f"{path} is damaged. {_WAY_OUT}") from None


def _checked(decisions: pd.DataFrame, name: str, corpus: Corpus) -> pd.DataFrame:
    if decisions.empty or not set(_COLUMNS) <= set(decisions):
        raise InputError(f"{name} has no predictions with {', '.join(_COLUMNS)}. {_WAY_OUT}")
    strange = decisions["dialect"] != decisions["speaker"].map(corpus.speakers["dialect"])
    strange |= ~decisions["predicted"].isin(corpus.dialects)
    if strange.any():
        raise InputError(
            f"{name} does not match {corpus.source} in the speakers or dialects of: "
            f"{listing(sorted(set(decisions.loc[strange, 'speaker'])))}. "
            "Give the --corpus and --dialects that the run had."
        )
    return decisions


def run_check(setup: Setup, run: Run | None) -> Check:
    name, title = "run", "A finished run"
    if run is None:
        reason = "Pass `--run DIR` to see a run's accuracy by gender and site, and whom it misses."
        return Check(name, title, "not checked", reason)
    decisions, title = run.decisions, f"The run {run.name}"
    corpus, table = setup.corpus, _as_table(decisions)
    genders = corpus.utterances.groupby("speaker")["gender"].first()
    sites = corpus.speakers.get("site", pd.Series(dtype=str))
    sentences, subgroups, extras = [], {}, {}
    for column, values in (("gender", genders), ("site", sites)):
        labels = decisions["speaker"].map(values).fillna("")
        rows = sorted(decisions.groupby(labels).indices.items())
        figures = {str(label): measure(table.take(own)) for label, own in rows if label}
        extras[f"by_{column}"] = [_record(column, *item) for item in figures.items()]
        sentences += [_extremes(column, figures)] if len(figures) > 1 else []
        if figures:
            subgroups[column] = figures
    missed = _always_missed(decisions)
    sentences.append(
        f"Never right about {counted(len(missed), 'speaker')}: {listing(list(missed['speaker']))}."
        if len(missed)
        else "No speaker is always missed."
    )
    return Check(
        name,
        title,
        "measured",
        " ".join(sentences),
        measure(table),
        extras={**extras, "always_missed": missed.to_dict("records")},
        subgroups=subgroups,
        speakers={"Always missed": missed} if len(missed) else {},
    )


def _as_table(decisions: pd.DataFrame) -> ScoreTable:
    dialects = sorted({*decisions["dialect"], *decisions["predicted"]})
    # A site's interval can only come from its speakers.
    return ScoreTable.of_decisions(decisions, dialects, group="speaker")


def _always_missed(decisions: pd.DataFrame) -> pd.DataFrame:
    right = decisions["dialect"] == decisions["predicted"]
    missed = decisions[~right.groupby(decisions["speaker"]).transform("any")]
    counts = missed.groupby(["speaker", "dialect", "predicted"], as_index=False).size()
    by_speaker = counts.sort_values("size", ascending=False, kind="stable").groupby(
        ["speaker", "dialect"]
    )
    return by_speaker.agg(decisions=("size", "sum"), taken_for=("predicted", "first")).reset_index()


def _record(column: str, label: str, figure: Accuracy) -> dict[str, object]:
    return {
        column: label,
        "accuracy": figure.accuracy,
        "accuracy_interval": figure.accuracy_interval,
        "decisions": figure.decisions,
    }


def _extremes(column: str, figures: dict[str, Accuracy]) -> str:
    ranked = sorted(figures, key=lambda label: figures[label].accuracy)
    low, high = (f"{figures[label].accuracy:.0%} ({label})" for label in (ranked[0], ranked[-1]))
    return f"By {column}, accuracy runs from {low} to {high}."
