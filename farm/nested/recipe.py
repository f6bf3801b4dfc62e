"""What the nested procedure is asked to do. Every experiment is one recipe for it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from farm.errors import InputError
from farm.evaluation.fusion import CautiousFusion, Fusion
from farm.evaluation.svm_fusion import SvmFusion
from farm.models.estimator import Family
from farm.models.model import Axes, Model
from farm.models.registry import AUTO, family_of, member_axes, name_of
from farm.nested.finished import FinishedRun
from farm.nested.setup import SPEECH, Setup
from farm.nested.words import calibration_words, common_words

Candidates = Sequence[Sequence[Model]]  # for each system, the settings that compete


@dataclass(frozen=True)
class Recipe:
    name: str
    candidates: Candidates  # several systems are fused
    words: Sequence[str]  # each gets a model
    search_words: Sequence[str]  # on these, the settings compete
    selects_words: bool = False
    fusion: type[Fusion] = CautiousFusion
    beside: Candidates = ()  # systems that are chosen and tested too, but not fused
    tunes_each_word: bool = False
    calibrations: Sequence[FinishedRun] = ()  # their winners take the place of a search
    equal_priors: bool = True  # the thesis decides on raw scores
    asked: Axes | None = None  # the settings that the user gave

    @classmethod
    def plain(
        cls, setup: Setup, model: str | Family, axes: Axes | None, words: Sequence[str]
    ) -> Self:
        """A model for each of these words, with the same settings."""
        candidates = candidates_for(setup, model, axes, words)
        return cls(name_of(model), candidates, words, words, asked=axes)

    @classmethod
    def calibrated(
        cls,
        setup: Setup,
        model: str | Family,
        axes: Axes | None = None,
        words: Sequence[str] | None = None,
    ) -> Self:
        """The settings of `farm calibrate`, for the words asked for or else every common one."""
        known = searched = calibration_words(setup.corpus, words)
        with suppress(InputError):  # no word is common, or there are none
            known = sorted({*searched, *common_words(setup.corpus, words)})
        return replace(cls.plain(setup, model, axes, known), search_words=searched)

    @classmethod
    def ensemble(
        cls,
        setup: Setup,
        model: str | Family,
        axes: Axes | None = None,
        words: Sequence[str] | None = None,
        *,
        tune_each_word: bool = False,
    ) -> Self:
        """What `farm ensemble` measures."""
        words = common_words(setup.corpus, words)
        candidates = candidates_for(setup, model, axes, words, search=tune_each_word)
        recipe = cls(name_of(model), candidates, words, words, selects_words=True, asked=axes)
        return replace(recipe, tunes_each_word=tune_each_word)

    @classmethod
    def speech(cls, setup: Setup, model: str | Family, axes: Axes | None = None) -> Self:
        return cls.plain(setup, model, axes, [SPEECH])

    @classmethod
    def streams(cls, setup: Setup, axes: Axes | None = None) -> Self:
        """The headline of `farm fuse`."""
        from farm.models.multistream.systems import SELECTIONS, stream_candidates

        systems = stream_candidates(axes or {}, band=setup.corpus.band, seed=setup.seed)
        candidates = [models for name, models in systems.items() if name not in SELECTIONS]
        return cls("multi-stream", candidates, [SPEECH], [SPEECH], fusion=SvmFusion)

    def for_copies(self, setup: Setup) -> Self:
        """With each model's `space_with_copies`, wherever the user asked for nothing else.

        `auto` is then the encoder alone. The supervector hears what is left of a copy's first room,
        so the inner folds would favour it, and it would fail in a room that is really another.
        """

        def candidates(models: Sequence[Model]) -> Sequence[Model]:
            space = models[0].space_with_copies
            own = {axis: space[axis] for axis in space if axis not in (self.asked or {})}
            return setup.candidates(type(models[0]), axes_of(models) | own) if own else models

        systems = self.candidates
        if self.name == AUTO and all(len(r.overall_winners(setup)) == 1 for r in self.calibrations):
            systems = [models for models in systems if name_of(models[0]) == "encoder"]
        return replace(self, candidates=[*map(candidates, systems)])

    def settings(self, setup: Setup) -> dict[str, Any]:
        """What a result records of the search. With several systems, axes bear their names."""
        space = {
            f"{name_of(models[0])}.{axis}" if len(self.candidates) > 1 else axis: values
            for models in self.candidates
            for axis, values in axes_of(models).items()
        }
        own = {"words": list(filter(None, self.words)), "search": setup.search, "space": space}
        own |= getattr(self.candidates[0][0], "origin", {})  # of a scikit-learn estimator
        return own | ({"copies": True} if setup.has_copies else {})


def candidates_for(
    setup: Setup,
    model: str | Family,
    axes: Axes | None,
    words: Sequence[str],
    *,
    search: bool = True,
) -> Candidates:
    """Without `search`, a model that has published winners keeps to them."""
    material = "speech" if SPEECH in words else "words"
    systems = []
    for member, own_axes in member_axes(model, axes or {}).items():
        family = family_of(member)
        if material not in family.takes:
            raise InputError(
                f"{name_of(member)} takes only {family.takes[0]}, and here it would be given "
                f"{material} from {setup.corpus.source}. Use another model, such as gmm."
            )
        systems.append(setup.candidates(family, own_axes, search=search or not family.has_winner))
    return systems


def one_system(
    setup: Setup, model: str | Family, axes: Axes | None, words: Sequence[str]
) -> Recipe:
    """For an experiment with no inner folds: the default settings, with `axes` replaced."""
    if model == AUTO:
        raise InputError("This experiment has no inner folds for auto to choose in. Name a model.")
    candidates_for(setup, model, axes, words)  # refuses a model that cannot take these words
    return Recipe(name_of(model), [setup.candidates(model, axes, search=False)], words, words)


def axes_of(models: Sequence[Model]) -> dict[str, list[Any]]:
    """The values that each setting takes among these models."""
    settings = [model.settings() for model in models]
    return {axis: list(dict.fromkeys(own[axis] for own in settings)) for axis in settings[0]}


def describe(model: Model) -> Mapping[str, Any]:
    return {"model": name_of(model), **model.settings()}
