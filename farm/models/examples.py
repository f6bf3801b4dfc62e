"""The utterances that a model is given."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from farm.features.extractor import Extractor

T = TypeVar("T")


@dataclass(eq=False, kw_only=True)
class Examples:
    """Read-only features, one array for each utterance. Scoring is given nothing else."""

    features: Mapping[Extractor, Sequence[np.ndarray]]
    _remembered: dict[Hashable, Any] = field(default_factory=dict, repr=False, init=False)

    def __len__(self) -> int:
        return len(next(iter(self.features.values())))

    def remember(self, key: Hashable, make: Callable[[], T]) -> T:
        """Work done once for all the fits that have these utterances and equal `shared_work`."""
        if key not in self._remembered:
            self._remembered[key] = make()
        return self._remembered[key]


@dataclass(eq=False, kw_only=True)
class TrainingSet(Examples):
    """Examples with one label of each kind for each utterance."""

    dialects: np.ndarray  # column of the score table
    speakers: np.ndarray  # integer codes
    groups: np.ndarray  # integer codes; a model's own splits must keep a group whole
    genders: np.ndarray  # "f", "m" or ""
    dialect_names: Sequence[str]
    places: np.ndarray | None = None  # (utterances, 2): latitude and longitude
    sources: np.ndarray | None = None  # codes, equal for an utterance and its altered copies

    def __post_init__(self) -> None:
        # A word may have no speaker of some dialect, so models number only those present.
        self.present, self.labels = np.unique(self.dialects, return_inverse=True)
        self.class_names = [self.dialect_names[column] for column in self.present]

    @property
    def has_copies(self) -> bool:
        return self.sources is not None and len(np.unique(self.sources)) < len(self)
