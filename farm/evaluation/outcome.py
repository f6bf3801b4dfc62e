"""What an experiment found, as plain data that `farm.reporting` prints, draws and logs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Accuracy:
    """Pooled figures from 0 to 1, with 95% intervals that resample the grouping unit."""

    accuracy: float
    accuracy_interval: tuple[float, float]
    balanced_accuracy: float
    balanced_accuracy_interval: tuple[float, float]
    largest_class: float
    chance: float
    decisions: int


@dataclass(frozen=True)
class Table:
    title: str
    cells: pd.DataFrame  # the index is not shown
    percent: Sequence[str] = ()  # columns of fractions to show as percentages


@dataclass(frozen=True)
class Confusion:
    title: str
    counts: pd.DataFrame  # true dialects down, predicted across


@dataclass(frozen=True)
class Series:
    name: str
    x: Sequence[Any] | np.ndarray  # numbers, or text for categories
    y: Sequence[float] | np.ndarray
    low: Sequence[float] | np.ndarray | None = None
    high: Sequence[float] | np.ndarray | None = None


@dataclass(frozen=True)
class Chart:
    title: str
    kind: Literal["lines", "dots", "scatter"]  # dots: a row for each category in x
    series: Sequence[Series]
    x_label: str = ""
    y_label: str = ""
    levels: Mapping[str, float] = field(default_factory=dict)  # reference lines, such as chance
    percent: bool = True  # y holds fractions
    reverse_axes: bool = False  # as vowel spaces are drawn


@dataclass(frozen=True)
class Dendrogram:
    title: str
    linkage: np.ndarray  # as SciPy makes it
    labels: Sequence[str]


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    items: Sequence[Table | Confusion | Chart | Dendrogram] = ()


@dataclass(frozen=True)
class ChildRun:
    """One setting, word or system, for MLflow's comparison view."""

    name: str
    parameters: Mapping[str, Any]
    metrics: Mapping[str, float]
    fold_metrics: Mapping[str, Mapping[int, float]] = field(default_factory=dict)


@dataclass(kw_only=True)
class Outcome:
    experiment: str  # the command's name
    model: str  # "" where there is none
    title: str
    key: str  # equal for two runs of the same experiment on the same data
    # model, corpus, corpus_hash, synthetic, seed, folds, group_by, held_out ("new speakers"), ...
    parameters: dict[str, Any]
    figures: dict[str, Accuracy] = field(default_factory=dict)  # by label, the headline first
    predictions: pd.DataFrame | None = None  # the headline's decisions
    lines: list[str] = field(default_factory=list)  # findings to print under the figures
    notes: list[str] = field(default_factory=list)  # cautions, printed last
    details: dict[str, Any] = field(default_factory=dict)  # further keys of result.json
    metrics: dict[str, float] = field(default_factory=dict)  # further MLflow metrics
    files: dict[str, pd.DataFrame] = field(default_factory=dict)  # further CSV files, by name
    sections: list[Section] = field(default_factory=list)
    children: list[ChildRun] = field(default_factory=list)
    classifier: Path | None = None  # a saved classifier's folder, to log as an MLflow model

    @property
    def synthetic(self) -> bool:
        return bool(self.parameters.get("synthetic"))
