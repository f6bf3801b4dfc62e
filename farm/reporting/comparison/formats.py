"""A comparison laid out as the thesis's Tables 7.2 and 7.3, in text and in LaTeX."""

import textwrap
from collections.abc import Mapping
from typing import Any

import pandas as pd

from farm.reporting.comparison.figures import Comparison, Entry
from farm.reporting.items import Table
from farm.reporting.tables import latex_table, latex_text
from farm.reporting.text import (
    WIDTH,
    aligned,
    percent,
    printable,
    with_interval,
    wrapped,
)

METHOD = (
    "Brackets hold 95% intervals. p is from a two-sided paired test that flips the sign of whole "
    "groups' differences; Holm's p allows for the number of tests in the table."
)


def as_text(comparison: Comparison) -> str:
    blocks = [
        f"{textwrap.fill(table.title, WIDTH)}\n{aligned(table)}" for table in _tables(comparison)
    ]
    blocks += [wrapped(printable(f"Note: {note}")) for note in comparison.notes]
    return "\n\n".join(blocks) + "\n"


def as_latex(comparison: Comparison) -> str:
    """Tables for `\\input`; they need no package."""
    tables = [latex_table(table) for table in _tables(comparison)]
    return "\n".join(tables + [latex_text(note) + "\n" for note in comparison.notes])


def _tables(comparison: Comparison) -> list[Table]:
    measure = comparison.measure.replace("_", " ")
    single = [run for run in comparison.runs if run.by_word]
    others = [run for run in comparison.runs if not run.by_word]
    has_ensemble = any(run.summary.selection for run in others)
    heading = "Ensembles and other systems" if single or has_ensemble else "The classifiers"
    tables = [
        Table(f"Single-word classifiers: test {measure}", _single_words(comparison, single)),
        Table(f"{heading}: {measure}", _systems(comparison, others)),
        Table(f"Differences in {measure}, in points. {METHOD}", _differences(comparison)),
    ]
    return [table for table in tables if len(table.cells)]


def _single_words(comparison: Comparison, runs: list[Entry]) -> pd.DataFrame:
    figures = comparison.figures
    words = figures[(figures.figure == comparison.measure) & (figures.word != "")]
    cells = words.pivot(index="run", columns="word", values="value")
    cells = cells.reindex([run.name for run in runs]).map(percent).reset_index(drop=True)
    overall = pd.DataFrame(
        {
            "Any one word": [_figure(comparison, run.summary.headline) for run in runs],
            "A speaker": [_figure(comparison, run.summary.by_unit.get("speaker")) for run in runs],
        }
    )
    return pd.concat([_described(runs), cells, overall.dropna(axis=1, how="all")], axis=1)


def _systems(comparison: Comparison, runs: list[Entry]) -> pd.DataFrame:
    validation = f"validation_{comparison.measure}"
    selection = pd.DataFrame(
        {
            "Words": [run.summary.selection.get("words_chosen") for run in runs],
            "Validation": [percent(run.summary.selection.get(validation)) or None for run in runs],
            "Decides on": [run.unit for run in runs],
            "Test": [_figure(comparison, run.summary.headline) for run in runs],
            "A speaker": [
                _figure(comparison, run.summary.by_unit.get("speaker"))
                if run.unit != "speaker"
                else None
                for run in runs
            ],
        }
    )
    return pd.concat([_described(runs), selection.dropna(axis=1, how="all")], axis=1)


def _differences(comparison: Comparison) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Run": row["run"],
            "Against": row["against"],
            "On": row["word"] or f"({row['unit']}s)",
            "Difference": "{:+z.1f} ({:+z.1f} to {:+z.1f})".format(
                *(100 * row[name] for name in ("value", "low", "high"))
            ),
            "Groups": row["groups"],
            "p": _p_text(row["p"]),
            "Holm's p": _p_text(row["p_holm"]),
        }
        for row in comparison.figures.to_dict("records")
        if row["figure"] == "difference"
    )


def _described(runs: list[Entry]) -> pd.DataFrame:
    columns = {
        "Classifier": [run.name for run in runs],
        "Features": [run.summary.features for run in runs],
        "Tested on": [run.summary.held_out or None for run in runs],
    }
    if len({run.summary.corpus for run in runs}) > 1:
        columns["Corpus"] = [run.summary.corpus for run in runs]
    return pd.DataFrame(columns).dropna(axis=1, how="all")


def _figure(comparison: Comparison, figure: Mapping[str, Any] | None) -> str | None:
    measure = comparison.measure
    return with_interval(figure[measure], figure[f"{measure}_interval"]) if figure else None


def _p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"
