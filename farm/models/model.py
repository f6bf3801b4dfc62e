"""The interface of every classifier."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal, Self

import numpy as np

from farm.errors import InputError
from farm.features.extractor import Extractor
from farm.files import digest
from farm.fingerprint import outside_code
from farm.models.examples import Examples, TrainingSet
from farm.sampling import RATE

State = dict[str, np.ndarray]
Settings = dict[str, Any]
Axes = Mapping[str, Sequence[Any]]

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(kw_only=True)
class Model(ABC):
    """Fields are settings (int, float, bool or str); their defaults are the published winners.

    All that a model learns is the numeric arrays of `state_`, which is also all that is saved.
    Construction is cheap, and raises `InputError` from `__post_init__` for a bad setting.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1  # raise it when scores change, to outdate stored fits
    saved_form: ClassVar[int] = 1  # raise it when saved settings or states need `upgrade`
    takes: ClassVar[tuple[Literal["words", "speech"], ...]] = ("words", "speech")
    score_kind: ClassVar[Literal["log_likelihood", "probability", "margin"]]
    space: ClassVar[Axes] = {}  # what calibration searches by default
    space_with_copies: ClassVar[Axes] = {}  # replaces those axes where copies are learnt from
    has_winner: ClassVar[bool] = True  # if not, ensembles search `space` as calibration does
    uses_gpu: ClassVar[bool] = False

    band: float = RATE / 2
    seed: int = 0

    @abstractmethod
    def extractors(self) -> tuple[Extractor, ...]:
        """The cached features that `learn` and `apply` read."""

    @abstractmethod
    def learn(self, train: TrainingSet) -> State:
        """Train on `train.labels` (two classes or more) with equal class priors.

        Append to `notes_` whatever the user should be told.
        """

    @abstractmethod
    def apply(self, examples: Examples) -> np.ndarray:
        """Scores of shape (utterances, classes in training), from `state_` alone."""

    def novelty(self, examples: Examples) -> np.ndarray | None:
        """If the model can tell: the logarithm of how unlike its training speech each utterance is.

        It lowers `typicality`, and changes no score.
        """
        return None

    def shared_work(self) -> Hashable:
        """Fits that are equal in this and in their rows run together, and share `remember`.

        Sharing saves time only: scores must equal those of a fit run by itself.
        """
        return (type(self), self.band, self.seed, *self.settings().values())

    def identity(self) -> str:
        """A hash of all that determines the scores, given the features and the labels.

        The farm's own classes answer for their code with `version`; that of others is hashed.
        """
        kind = type(self)
        settings = (self.band, self.seed, self.settings())
        return digest(kind.__qualname__, self.name, self.version, *settings, outside_code(kind))

    @classmethod
    def upgrade(cls, form: int, settings: Settings, state: State) -> tuple[Settings, State]:
        """What a classifier saved under an earlier `saved_form`, as today's `apply` needs it to
        give the same scores. A setting that was added since gets the value that it had in effect.
        """
        raise InputError(
            f"its {cls.name} model has version {form}, which can no longer be read. Train it again."
        )

    def feature_keys(self) -> list[str]:
        """What a saved model records of its features, to refuse any that mean something else."""
        return [extractor.saved_key() for extractor in self.extractors()]

    def cost(self, seconds: float) -> float:
        """Rough CPU seconds to train on so many seconds of speech; it sizes the trials."""
        return 0.01 + seconds / 1000

    def can_use_gpu(self) -> bool:
        """Whether the libraries installed on this machine can train it on a GPU here."""
        return self.uses_gpu

    def canonical(self) -> Self:
        """One representative of all the settings that behave like these."""
        return self

    def require(self, setting: str, holds: bool, accepted: str) -> None:
        if not holds:
            raise InputError(f"--set {setting}={getattr(self, setting)}: use {accepted}.")

    def require_counts(self, **limits: int) -> None:
        for setting, most in limits.items():
            holds = 1 <= getattr(self, setting) <= most
            self.require(setting, holds, f"a whole number from 1 to {most}")

    def fit(self, train: TrainingSet) -> Self:
        known = np.isin(np.arange(len(train.dialect_names)), train.present)
        self.notes_ = [
            f"{name} had no training speech, and could not be predicted"
            for name, is_known in zip(train.dialect_names, known, strict=True)
            if not is_known
        ]
        self.state_ = {"known_dialects": known, **(self.learn(train) if known.sum() > 1 else {})}
        return self

    def score(self, examples: Examples) -> np.ndarray:
        """Float32 scores of shape (utterances, dialects); the highest wins."""
        known = self.state_["known_dialects"]
        scores = np.empty((len(examples), len(known)), np.float32)
        if not len(examples):
            return scores
        learnt = self.apply(examples) if known.sum() > 1 else np.ones((len(examples), 1))
        if not np.isfinite(learnt).all():
            raise FloatingPointError(f"{self} gave a score that is not finite")
        # Just last, so that one word's gap does not veto a dialect in an ensemble.
        last = learnt.min(axis=1, keepdims=True)
        scores[:] = last / 2 if self.score_kind == "probability" else last - 1e-3 * (1 + abs(last))
        scores[:, known] = learnt
        return scores

    @property
    def feature_name(self) -> str:
        """How tables name what the model hears."""
        return " + ".join(
            dict.fromkeys(type(extractor).__name__ for extractor in self.extractors())
        )

    def settings(self) -> Settings:
        return {name: getattr(self, name) for name in self.defaults()}

    @classmethod
    def defaults(cls) -> Settings:
        return {f.name: f.default for f in fields(cls) if f.name not in ("band", "seed")}

    @classmethod
    def grid(cls, axes: Axes, *, band: float = RATE / 2, seed: int = 0) -> list[Self]:
        """Every distinct combination of the axes' values, which may be given as text."""
        typed = [[cls._parse(axis, value) for value in values] for axis, values in axes.items()]
        models = (
            cls(band=band, seed=seed, **dict(zip(axes, values, strict=True))).canonical()
            for values in itertools.product(*typed)
        )
        return list({repr(model): model for model in models}.values())

    @classmethod
    def _parse(cls, axis: str, value: object) -> Any:
        defaults = cls.defaults()
        if axis not in defaults:
            raise InputError(
                f"--set {axis}: {cls.name} has no such setting. Use one of: {', '.join(defaults)}."
            )
        try:
            if isinstance(defaults[axis], bool):
                return _TRUTHS[str(value).lower()]
            return type(defaults[axis])(str(value))
        except (ValueError, KeyError):
            raise InputError(
                f"--set {axis}={value}: expected a value like {defaults[axis]}."
            ) from None
