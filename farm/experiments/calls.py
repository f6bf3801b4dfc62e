"""Gives each result the command that repeats it. Options bear the names of the arguments."""

import csv
import inspect
import io
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from farm.corpus.corpus import Corpus
from farm.evaluation.folds import Folds
from farm.experiments.outcome import Outcome
from farm.features.vectors import NAMED
from farm.results.call import Call

S = TypeVar("S", bound=type)
_PATHS = ("calibration", "run", "runs", "classifier", "features", "places", "outlines")
_SEARCHING = ("calibrate", "ensemble", "train", "fuse")


def records_calls(study: S) -> S:
    """For each public method of the class that returns an `Outcome`."""
    for name, method in list(vars(study).items()):
        returns = getattr(method, "__annotations__", {}).get("return")
        if returns == "Outcome" and not name.startswith("_"):
            setattr(study, name, _recording(method))
    return study


def _recording(method: Callable[..., Outcome]) -> Callable[..., Outcome]:
    signature = inspect.signature(method)

    @wraps(method)
    def recorded(study: Any, *arguments: Any, **keywords: Any) -> Outcome:
        outcome = method(study, *arguments, **keywords)
        _, *given = signature.bind(study, *arguments, **keywords).arguments.items()
        command = _Command(method.__name__)
        command.add_study(study, outcome, dict(given).get("classifier"))
        for name, value in given:
            default = signature.parameters[name].default
            usual = value is default or (isinstance(value, str) and value == default)
            if name != "classifier" and not usual:
                command.add(name, value)
        if outcome.experiment == "train":
            command.add("out", "classifier")
        return replace(outcome, findings=[*outcome.findings, Call(command.words, command.gaps)])

    return recorded


class _Command:
    def __init__(self, name: str) -> None:
        self.name, self.words, self.gaps = name, ["farm", name], list[str]()

    def add_study(self, study: Any, outcome: Outcome, classifier: Any) -> None:
        manifest = outcome.manifest or self._text("manifest", pd.DataFrame())
        if self.name == "evaluate":
            self.words += [self._text("classifier", classifier), manifest]
        else:
            self.add("corpus", manifest)
        if isinstance(study.reader.table, Corpus):
            self.gaps.append("Add the options that load_corpus was given, if any.")
        for name, value in study.reader.options.items():
            if value:
                self.add(name, value)
        if self.name == "distances":
            if study.seed:
                self.gaps.append(f"The command has no option for the seed, which was {study.seed}.")
            return
        asked = dict(study.asked)
        if isinstance(folds := asked["folds"], Folds):
            self.gaps.append("The folds were made in Python, and the command's may differ.")
            asked |= {"folds": None if folds.given_split else folds.counts}
            asked |= {"group_by": folds.group_by}
        elif isinstance(folds, int):
            asked["folds"] = folds, folds
        for name in ("group_by",) if self.name == "evaluate" else asked:
            self.add(name, asked[name])
        if self.name in _SEARCHING and study.search != "halving":
            self.add("search", study.search)

    def add(self, name: str, value: Any) -> None:
        flag = "--" + {"settings": "set", "columns": "column"}.get(name, name).replace("_", "-")
        if isinstance(value, bool):
            self.words.append(flag if value else f"--no-{flag[2:]}")
        elif name == "runs":
            self.words += [flag, *(self._text(name, run) for run in value)] if value else []
        elif name in ("settings", "columns"):
            for key, own in (value or {}).items():
                self.words += [flag, f"{key}={own if name == 'columns' else _commas(own)}"]
        elif value is not None and (text := self._text(name, value)):
            self.words += [f"{flag}={text}"] if text.startswith("-") else [flag, text]

    def _text(self, name: str, value: Any) -> str:
        if isinstance(value, str | PathLike):
            is_named = name == "features" and value in NAMED  # even beside a folder of that name
            if name in _PATHS and not is_named and (path := Path(value).expanduser()).exists():
                return str(path.absolute())
            return _commas(value) if name in ("words", "remove") else str(value)
        if isinstance(value, int | float | np.number):
            return str(value)
        if isinstance(value, Iterable) and name not in (*_PATHS, "manifest", "model"):
            return _commas(list(value)) or "none" * (name == "lengths")
        if isinstance(value, type) and value.__module__ != "__main__":
            return f"{value.__module__}:{value.__qualname__}"
        blank = name.upper() + f"{len(self.gaps) + 1}" * (name == "runs")
        if isinstance(value, Outcome):
            what = f"the folder in which you save the result {value.experiment} {value.key[:6]}"
        elif name == "model":
            what = f"{value!r}, as module:name"
        else:
            kind = "table" if isinstance(value, Mapping) else type(value).__name__
            what = f"where you save the {kind} that was given in Python"
        self.gaps.append(f"{blank} is {' '.join(what.split())}.")
        return blank


def _commas(values: Any) -> str:
    """As `comma_list` reads them."""
    several = isinstance(values, list | tuple | range | np.ndarray)
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(map(str, values if several else [values]))
    return text.getvalue()
