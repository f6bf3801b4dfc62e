"""Do two systems differ? A test that pairs them on the same speakers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from farm.codes import balanced_weights
from farm.evaluation.metrics import RESAMPLES
from farm.evaluation.scores import ScoreTable

EXACT_GROUPS = 14  # up to here every pattern of signs is tried; beyond, as many are drawn


@dataclass(frozen=True)
class Difference:
    difference: float
    low: float
    high: float
    p: float
    groups: int


def decision_weights(decisions: pd.DataFrame, *, balanced: bool) -> np.ndarray:
    if not balanced:
        return np.full(len(decisions), 1 / len(decisions))
    return balanced_weights(pd.factorize(decisions.dialect)[0], pd.factorize(decisions.speaker)[0])


def accuracy(decisions: pd.DataFrame, *, balanced: bool = False) -> float:
    right = (decisions.dialect == decisions.predicted).to_numpy()
    return float(decision_weights(decisions, balanced=balanced) @ right)


def paired_difference(
    first: pd.DataFrame, second: pd.DataFrame, *, balanced: bool = False
) -> Difference | None:
    """The first's accuracy less the second's, on the speakers they share; None if there are none.

    Both have the columns speaker, group, dialect and predicted. A group's decisions are not
    independent, so the two-sided test flips the sign of whole groups' differences, and the 95%
    interval resamples groups. Where the runs group differently, the coarser grouping is used.
    """
    shared = np.intersect1d(first.speaker, second.speaker)
    if not len(shared):
        return None
    a, b = (_by_speaker(run[run.speaker.isin(shared)], balanced) for run in (first, second))
    weight = (a.weight + b.weight) / 2
    speakers = pd.DataFrame({"gain": weight * (a.right - b.right), "weight": weight})
    coarser = min(a.group, b.group, key=pd.Series.nunique)
    gains, weights = speakers.groupby(coarser).sum().to_numpy().T
    rng = np.random.default_rng(0)
    draws = rng.integers(len(gains), size=(RESAMPLES, len(gains)))
    low, high = np.quantile(gains[draws].sum(axis=1) / weights[draws].sum(axis=1), [0.025, 0.975])
    return Difference(float(gains.sum()), low, high, _sign_flip_p(gains, rng), len(gains))


def balanced_gain(first: ScoreTable, second: ScoreTable) -> Difference:
    """`paired_difference` in balanced accuracy, for two tables of the same speakers."""
    one, other = (
        pd.DataFrame({"speaker": t.speakers, "group": t.groups, "dialect": t.dialects}).assign(
            predicted=t.predicted
        )
        for t in (first, second)
    )
    difference = paired_difference(one, other, balanced=True)
    assert difference is not None
    return difference


def holm(p: np.ndarray) -> np.ndarray:
    """p-values adjusted for the number of tests, by Holm's step-down method."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return adjusted.clip(max=1)


def _by_speaker(decisions: pd.DataFrame, balanced: bool) -> pd.DataFrame:
    scored = decisions.assign(
        right=decisions.dialect == decisions.predicted,
        weight=decision_weights(decisions, balanced=balanced),
    )
    return scored.groupby("speaker").agg({"right": "mean", "weight": "sum", "group": "first"})


def _sign_flip_p(gains: np.ndarray, rng: np.random.Generator) -> float:
    gains = gains[gains != 0]
    if len(gains) <= EXACT_GROUPS:
        flips = np.arange(2 ** len(gains))[:, None] >> np.arange(len(gains)) & 1
    else:
        flips = rng.integers(2, size=(2**EXACT_GROUPS, len(gains)), dtype=np.int8)
        flips[0] = 0  # what was observed counts, so p is never 0
    sums = gains.sum() - 2 * np.einsum("ij,j->i", flips, gains)
    return float(np.mean(np.abs(sums) >= abs(gains.sum()) - 1e-12))
