"""How typical a decision is of the known dialects, by the out-of-fold decisions on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from farm.codes import balanced_weights
from farm.errors import InputError
from farm.evaluation.confidence import Decisions
from farm.evaluation.scores import ScoreTable

DECLINED = 0.05
_SHARES = np.linspace(0, 1, 101)


def require_share(decline: float) -> None:
    if not (isinstance(decline, int | float) and 0 <= decline <= 0.5):
        raise InputError(f"--decline {decline}: use a share from 0 to 0.5, such as 0.05.")


@dataclass(frozen=True)
class Typicality:
    """The share of the known dialects' held-out speakers whose best score stood out less.

    Scores stand out more with more speech, so there are percentiles for a few amounts of evidence.
    Between them the share is interpolated.
    """

    amounts: Sequence[float]  # rising
    percentiles: Sequence[Sequence[float]]
    speakers: Sequence[int]  # behind each amount's

    @classmethod
    def fit(cls, levels: Sequence[Decisions]) -> Self:
        tables = {float(np.median(amounts)): table for table, amounts in levels if len(table)}
        percentiles, speakers = [], []
        for _, table in sorted(tables.items()):
            weights = balanced_weights(table.dialects, table.speakers)
            found = np.quantile(leads(table), _SHARES, weights=weights, method="inverted_cdf")
            percentiles.append(found.tolist())
            speakers.append(len(np.unique(table.speakers)))
        return cls(sorted(tables), percentiles, speakers)

    def of(self, decisions: Decisions) -> np.ndarray:
        table, amounts = decisions
        found, shares = leads(table), np.zeros(len(table))
        for own, percentiles, speakers in zip(
            np.eye(len(self.amounts)), self.percentiles, self.speakers, strict=True
        ):
            # The new speaker counts too: being the lowest of ten is no rarer than one in ten.
            below = (np.interp(found, percentiles, _SHARES) * speakers + 1) / (speakers + 1)
            shares += below * np.interp(np.log(amounts), np.log(self.amounts), own)
        return shares


def leads(table: ScoreTable) -> np.ndarray:
    """How far the best score lies above the mean of all, discounted for any novelty."""
    lead = table.scores.max(axis=1).astype(float) - table.scores.mean(axis=1, dtype=float)
    return lead if table.novelty is None else lead * np.exp(-table.novelty)
