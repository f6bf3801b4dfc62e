"""Placing speakers in one fold: its settings, area and sharpness come from its inner splits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from farm.classifier.screening import least_speech
from farm.errors import InputError
from farm.evaluation.folds import Fold, Split
from farm.geography.earth import centre, kilometres
from farm.geography.locating.area import Area
from farm.geography.locating.locator import Locator
from farm.geography.locating.model import Location, anchors_of
from farm.geography.locating.surfaces import (
    Level,
    Scored,
    Surface,
    Trial,
    best_weights,
    make_surfaces,
    pool,
)
from farm.nested.setup import Setup

_MOST_DECISIONS = 100  # of one inner split, when a speaker's utterances are also tried in parts


@dataclass(frozen=True)
class Choice:
    model: Location
    losses: Sequence[float]  # of every candidate
    levels: Sequence[Level]  # the first is that without audio


@dataclass(frozen=True)
class Placed:
    speaker: int
    fold: int
    surface: Surface
    without_audio: dict[str, Any]


class Placer:
    """The score tables of settings on splits, and what is read from them."""

    def __init__(self, setup: Setup, places: np.ndarray, words: Sequence[str]) -> None:
        # One label for all, so that the same fits serve with any dialects or with none.
        tables = {name: getattr(setup.corpus, name) for name in ("speakers", "utterances")}
        alike = replace(setup.corpus, **{n: own.assign(dialect="any") for n, own in tables.items()})
        self._setup = setup = setup.with_corpus(alike, places)
        self._places, self._words = places, words
        self._utterances = setup.corpus.utterances[["word", "start", "end"]]
        self._speakers = pd.Series(setup.dataset.labels.speakers)
        self._scored: dict[tuple[str, Split], list[Scored]] = {}
        self._areas: dict[Split, Area] = {}
        self._anchors: dict[bytes, np.ndarray] = {}

    def score(self, requests: Sequence[tuple[Location, Split]], stage: str) -> None:
        asked = [
            (model, split, fit)
            for model, split in requests
            for fit in self._setup.fits(dict.fromkeys(self._learnable(split), model), [split])
            if len(fit.scored)
        ]
        tables = self._setup.score([[fit] for *_, fit in asked], stage)
        self._scored |= {(repr(model), split): [] for model, split in requests}
        for (model, split, fit), table in zip(asked, tables, strict=True):
            scored = Scored(table.rows, table.scores, self._anchors_of(fit.train), model.reach)
            self._scored[repr(model), split].append(scored)

    def choose(self, fold: Fold, candidates: Sequence[Location]) -> Choice:
        trials = [self._trials(model, fold) for model in candidates]
        losses = [best_weights(own)[2] for own in trials]
        best = int(np.argmin(losses))
        levels = [Level.fit(trials[best])]
        usual = np.median(
            np.bincount(self._speakers[self._setup.rows(self._words, fold.outer.train)])[
                fold.outer.train
            ]
        )
        for takes in sorted({1, round(np.sqrt(usual))}, reverse=True):
            level = Level.fit(self._trials(candidates[best], fold, takes))
            if level.amount < 0.75 * levels[0].amount:
                levels.insert(0, level)
        scoreless = [replace(trial, scores=np.zeros_like(trial.scores)) for trial in trials[best]]
        # With far less speech than was ever tested, an answer tends to that without audio.
        least = replace(Level.fit(scoreless), amount=levels[0].amount / 20, sharpness=0.0)
        return Choice(candidates[best], losses, [least, *levels])

    def test(self, fold: Fold, choice: Choice) -> list[Placed]:
        speakers, trial = self._trial(choice.model, fold.outer)
        if trial is None:
            return []
        surfaces = make_surfaces(trial.scores, trial.amounts, trial.area, choice.levels)
        nothing = np.zeros_like(trial.scores[:1])
        (without_audio,) = make_surfaces(nothing, trial.amounts[:1], trial.area, choice.levels[:1])
        errors = kilometres(centre(self._places[fold.outer.train]), trial.places)
        size = without_audio.summary()["region_km2"]
        return [
            Placed(
                speaker,
                fold.outer.number,
                surface,
                {"error_km": error, "in_region": without_audio.holds(place), "region_km2": size},
            )
            for speaker, surface, error, place in zip(
                speakers, surfaces, errors, trial.places, strict=True
            )
        ]

    def locator(
        self, whole: Fold, candidates: Sequence[Location], outlines: str, measured: dict[str, Any]
    ) -> Locator:
        choice, words = self.choose(whole, candidates), self._learnable(whole.outer)
        (models,) = self._setup.trained([dict.fromkeys(words, choice.model)], whole.outer)
        seconds = self._setup.dataset.seconds[self._setup.rows(words)]
        return Locator(
            models={
                w: model.compact() for w, model in models.items() if isinstance(model, Location)
            },
            area=self._area(whole.outer),
            levels=choice.levels,
            band=self._setup.corpus.band,
            least_speech=least_speech(float(np.median(seconds))),
            outlines=outlines,
            measured=measured,
        )

    def _trials(self, model: Location, fold: Fold, takes: int | None = None) -> list[Trial]:
        trials = [trial for split in fold.inner if (trial := self._trial(model, split, takes)[1])]
        if not trials:
            raise InputError(
                f"{self._setup.corpus.source}: too few places share a word to learn from. Record "
                "more places, or pass --group-by speaker."
            )
        return trials

    def _trial(
        self, model: Location, split: Split, takes: int | None = None
    ) -> tuple[np.ndarray, Trial | None]:
        """A decision on each test speaker, or on every so many of their utterances."""
        if not (scored := self._scored[repr(model), split]):
            return np.empty(0, int), None
        speakers = self._speakers[np.sort(np.concatenate([own.rows for own in scored]))]
        parts = np.zeros(len(speakers), int)
        if takes:
            shuffled = speakers.sample(frac=1, random_state=self._setup.seed)
            parts = shuffled.groupby(shuffled).cumcount().sort_index().to_numpy() // takes
            kept = parts < max(1, _MOST_DECISIONS // speakers.nunique())
            speakers, parts = speakers[kept], parts[kept]
        decided, codes = np.unique([speakers, parts], axis=1, return_inverse=True)
        area = self._area(split)
        scores, amounts = pool(scored, self._utterances, pd.Series(codes, speakers.index), area)
        return decided[0], Trial(area, scores, amounts, self._places[decided[0]])

    def _learnable(self, split: Split) -> list[str]:
        """The words that were said in two training places at least."""
        rows = {word: self._setup.rows([word], split.train) for word in self._words}
        return [word for word, own in rows.items() if len(self._anchors_of(own)) > 1]

    def _anchors_of(self, rows: np.ndarray) -> np.ndarray:
        speakers = np.unique(self._speakers.to_numpy()[rows])
        if (key := speakers.tobytes()) not in self._anchors:
            self._anchors[key] = anchors_of(self._places[speakers])
        return self._anchors[key]

    def _area(self, split: Split) -> Area:
        if split not in self._areas:
            groups = self._setup.folds.groups[split.train]
            self._areas[split] = Area.around(self._places[split.train], groups)
        return self._areas[split]
