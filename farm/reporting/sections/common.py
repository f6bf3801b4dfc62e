"""Charts and names that several sections use."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from farm.evaluation.metrics import Accuracy
from farm.reporting.items import Chart, Series
from farm.results.decisions import ByFold
from farm.results.folder import Described
from farm.results.result import Result

FOLD = (
    "The speakers are dealt into groups called folds. Each fold in turn is tested by models that "
    "were trained, and set up, on the other folds alone. A fold is small, so its figure is rough."
)


def accuracy_chart(title: str, figures: Mapping[str, Accuracy]) -> Chart:
    values = list(figures.values())
    low, high = np.array([figure.balanced_accuracy_interval for figure in values]).T
    series = Series("95% interval", list(figures), [f.balanced_accuracy for f in values], low, high)
    levels = {"chance": values[0].chance}
    return Chart(title, "dots", [series], y_label="Balanced accuracy", levels=levels)


def fold_chart(figures: ByFold, result: Result, name: str = "Fold") -> Chart:
    series = [
        Series(metric.replace("_", " "), [f"{name} {n}" for n in folds], list(folds.values()))
        for metric, folds in figures.items()
    ]
    return Chart(f"Variation between {name.lower()}s", "dots", series, levels=chance(result))


def chance(result: Result) -> dict[str, float]:
    return {"chance": 1 / len(result.corpus.dialects)}


def takes_copies(result: Result) -> bool:
    """Whether `--copies` can be added to the result's command."""
    settings = result.settings
    has_option = result.experiment in ("calibrate", "ensemble", "train")
    return has_option and not settings.get("copies") and settings.get("protocol") != "thesis"


def metrics(figure: Accuracy, *forms: str) -> dict[str, float]:
    """Both accuracies, under each of these names. By default, as those of single utterances."""
    names, forms = ("accuracy", "balanced_accuracy"), forms or ("{}", "{}_by_utterance")
    return {form.format(name): getattr(figure, name) for form in forms for name in names}


def varied_settings(candidates: Described) -> list[str]:
    return [axis for axis in candidates[0] if len({own[axis] for own in candidates}) > 1]


def setting_name(settings: Mapping[str, Any], varied: Sequence[str]) -> str:
    """The model, with the settings in which its rivals differ."""
    return " ".join([settings["model"], *(f"{axis}={settings[axis]}" for axis in varied)])


def winner_parameters(winners: Described) -> dict[str, Any]:
    """One parameter for each setting. With several systems, they bear their models' names."""
    prefixes = [f"{own['model']}." if len(winners) > 1 else "" for own in winners]
    return {
        (f"{n + 1}.{prefix}" if prefixes.count(prefix) > 1 else prefix) + axis: value
        for n, (prefix, own) in enumerate(zip(prefixes, winners, strict=True))
        for axis, value in own.items()
        if axis != "model"
    }
