"""From a probe's scores to a figure, a test and a verdict."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from farm.audit.probe import Probe
from farm.evaluation.metrics import Accuracy, measure
from farm.results.checks import Check, Status

# Several checks can raise a flag, so each must be stricter than the usual 5%.
FLAG_LEVEL, HINT_LEVEL = 0.01, 0.05
LEAST_GAIN = 0.05  # of the way from chance to 100%; less is no worry, however certain


@dataclass(frozen=True)
class Evidence:
    """How well a probe tells the dialects apart, against the same with shuffled dialects."""

    figure: Accuracy
    p_value: float
    shuffled: np.ndarray  # the statistic of each permutation
    decidable: bool  # False with so few groups that no result could be told from luck

    @classmethod
    def of(cls, probe: Probe, seed: int, *, on_accuracy: bool = False) -> "Evidence":
        p_value, shuffled = probe.permutation_test(seed, on_accuracy=on_accuracy)
        figure = replace(measure(probe.table()), chance=1 / len(np.unique(probe.dialects)))
        level = HINT_LEVEL if on_accuracy else FLAG_LEVEL  # accuracy raises no flag
        return cls(figure, p_value, shuffled, probe.least_p(on_accuracy=on_accuracy) < level)

    @property
    def status(self) -> Status:
        gain = (self.figure.balanced_accuracy - self.figure.chance) / (1 - self.figure.chance)
        if not self.decidable:
            return "not checked"
        if self.p_value <= FLAG_LEVEL and gain >= LEAST_GAIN:
            return "flagged"
        return "borderline" if self.above_chance else "passed"

    @property
    def above_chance(self) -> bool:
        return self.p_value <= HINT_LEVEL and self.figure.balanced_accuracy > self.figure.chance

    def __str__(self) -> str:
        return f"{worded(self.figure)}, where chance is {self.figure.chance:.0%}"


def judge(
    name: str, title: str, source: str, evidence: Evidence, *, warning: str, **rest: Any
) -> Check:
    """The check of whether `source`, which should say nothing of dialect, does."""
    conclusions = {
        "flagged": warning,
        "borderline": "That is a hint, too slight or too uncertain to raise a flag.",
        "passed": "That is no better than with shuffled dialects.",
        "not checked": "The folds keep too few speakers or sites apart to tell that from luck.",
    }
    verdict = f"From {source} alone: {evidence}. {conclusions[evidence.status]}"
    return Check(name, title, evidence.status, verdict, evidence.figure, evidence.p_value, **rest)


def worded(figure: Accuracy) -> str:
    low, high = figure.balanced_accuracy_interval
    return f"{figure.balanced_accuracy:.0%} ({100 * low:.0f}-{100 * high:.0f}) balanced accuracy"
