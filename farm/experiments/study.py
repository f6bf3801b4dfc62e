"""The Python interface: a corpus, and every experiment as a method."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from farm.classifier.classifier import Classifier
from farm.corpus.corpus import Corpus
from farm.corpus.labels import counted
from farm.corpus.load import Needs
from farm.corpus.pieces import with_pieces
from farm.errors import InputError
from farm.evaluation.folds import Folds, make_folds
from farm.evaluation.typicality import DECLINED
from farm.experiments.arguments import check_fusion, check_training
from farm.experiments.calls import records_calls
from farm.experiments.corpus_reader import CorpusReader, Table
from farm.experiments.outcome import Outcome
from farm.experiments.own_models import finished_run, model_family, require_same_order
from farm.files import using_home
from farm.models.estimator import Family
from farm.models.model import Axes
from farm.nested.recipe import Recipe
from farm.nested.setup import Setup
from farm.results.folder import Summary
from farm.runtime.farm import Farm

if TYPE_CHECKING:
    from farm.experiments.embedding import Embeddings
    from farm.geography.places import PlaceTable

Finished = Outcome | str | PathLike[str]  # a result, or its folder
Settings = Mapping[str, Any] | None  # for each setting, a value or a list of values to search
Words = Sequence[str] | str | None

TEST_LENGTHS = (3.0, 10.0, 30.0)


@records_calls
class Study(Setup):
    """`corpus` is a DataFrame, a manifest's path or a `Corpus`.

    `folds` is (outer, inner), or `Folds`; by default they suit the corpus. `columns`, `dialects`,
    `channel` and `skip_bad` are those of `load_corpus`. Each experiment starts Ray if it has work
    to do and stops it afterwards; within `with study:` it stays up between them.
    """

    def __init__(
        self,
        corpus: Table,
        folds: Folds | tuple[int, int] | None = None,
        farm: Farm | None = None,
        seed: int | None = None,
        search: Literal["halving", "grid"] = "halving",
        checks_confounds: bool = True,
        *,
        group_by: str | None = None,
        columns: Mapping[str, str] | None = None,
        dialects: Sequence[str] | None = None,
        channel: int | None = None,
        skip_bad: bool = False,
        workers: int | None = None,
    ) -> None:
        if search not in ("halving", "grid"):
            raise InputError(f"search={search!r}: use 'halving' or 'grid'.")
        if not isinstance(seed, int | np.integer | None) or (seed or 0) < 0:
            raise InputError(f"seed={seed!r}: give a whole number from 0 up.")
        self.farm = farm or Farm(workers=workers)
        self.seed, self.search, self.checks_confounds = int(seed or 0), search, checks_confounds
        self._row_sets = {}
        self.asked: dict[str, Any] = {"folds": folds, "seed": seed, "group_by": group_by}
        self.reader = CorpusReader(
            corpus,
            self.farm.home,
            dialects=_list(dialects),
            channel=channel,
            columns=columns,
            skip_bad=skip_bad,
        )

    def __enter__(self) -> Study:
        self.farm.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self.farm.__exit__(*error)

    def __repr__(self) -> str:
        return f"Study({self.size})"

    @property
    def size(self) -> str:
        corpus = self.read("path")
        counts = {
            "utterance": corpus.utterances,
            "speaker": corpus.speakers,
            "dialect": corpus.dialects,
        }
        return ", ".join(counted(len(own), noun) for noun, own in counts.items() if len(own))

    def read(self, needs: Needs) -> Corpus:
        """The corpus, for a job that needs dialects, or speakers, or paths alone."""
        return self.reader.read(needs)

    @cached_property
    def corpus(self) -> Corpus:  # type: ignore[override]
        return self.read("dialect")

    @cached_property
    def folds(self) -> Folds:  # type: ignore[override]
        return self._folds(self.corpus, self.asked)

    def calibrate(
        self,
        model: Any = None,
        *,
        features: Any = None,
        settings: Settings = None,
        words: Words = None,
        copies: bool = False,
    ) -> Outcome:
        """How well does one word, or one recording, tell the dialect, and with which settings?

        `model` is a name (by default "gmm"), a `Model` class, or a scikit-learn classifier. The
        last reads `features`: "encoder", "mfcc", or an array with a row for each row of the table.
        With `copies` it also learns from altered copies, as `train` does.
        """
        from farm.experiments.calibration import calibrate

        family = self._family(model, features)
        outcome = self._run(
            lambda: calibrate(self, family, axes=_axes(settings), words=_list(words), copies=copies)
        )
        return replace(outcome, family=None if isinstance(family, str) else family)

    def ensemble(
        self,
        model: Any = None,
        *,
        features: Any = None,
        settings: Settings = None,
        words: Words = None,
        protocol: Literal["nested", "thesis"] = "nested",
        calibration: Finished | None = None,
        tune_each_word: bool = False,
        copies: bool = False,
    ) -> Outcome:
        """How well do a speaker's words together tell the dialect, and which words?"""
        from farm.experiments.ensemble import ensemble

        if protocol not in ("nested", "thesis"):
            raise InputError(f"protocol={protocol!r}: use 'nested' or 'thesis'.")
        if calibration and (settings or tune_each_word):
            raise InputError("--calibration already gives the settings. Leave out --set.")
        setup: Setup = self
        run = None
        if calibration:
            summary, own = _summary(calibration), getattr(calibration, "family", None)
            setup = self._building_on(summary)
            run, family = finished_run(setup, summary, own, model, features)
        else:
            family = self._family(model, features)
        options: dict[str, Any] = {"axes": _axes(settings), "words": _list(words)}
        options |= {"protocol": protocol, "calibration": run, "tune_each_word": tune_each_word}
        return self._run(lambda: ensemble(setup, family, copies=copies, **options))

    def train(
        self,
        model: Any = None,
        *,
        features: Any = None,
        settings: Settings = None,
        words: Words = None,
        ensemble: bool = False,
        speech: bool = False,
        fuse: bool = False,
        copies: bool | None = None,
        decline: float = DECLINED,
        target: Literal["dialect", "location"] = "dialect",
        places: PlaceTable | None = None,
        outlines: str | PathLike[str] | None = None,
    ) -> Outcome:
        """Measure a classifier, then train it on everyone. It is the result's `classifier`.

        `copies` says whether it also learns from altered copies; by default, if they help the
        model. `decline` is the share of the known dialects' speakers that it gives up in order to
        decline others.

        With `target="location"` it is a locator, and the arguments are those of `locate`.
        """
        from farm.experiments.training import train

        check_training(
            model=model,
            features=features,
            words=words,
            ensemble=ensemble,
            speech=speech,
            fuse=fuse,
            target=target,
            has_map_options=places is not None or bool(outlines),
            has_classifier_options=bool(copies) or decline != DECLINED,
        )
        if target == "location":
            return self._locate(places, words, speech, settings, outlines, trains=True)
        family, axes = self._family(model, features), _axes(settings)
        if fuse or speech:
            recipe = Recipe.streams(self, axes) if fuse else Recipe.speech(self, family, axes)
        else:
            make = Recipe.ensemble if ensemble else Recipe.calibrated
            recipe = make(self, family, axes, _list(words))
        return self._run(lambda: train(self, recipe, copies=copies, decline=decline)[1])

    def fuse(
        self,
        runs: Sequence[Finished] = (),
        *,
        settings: Settings = None,
        lengths: Sequence[float] | None = None,
    ) -> Outcome:
        """Fuse the feature streams, or else these calibrations. Also test on `lengths` seconds."""
        from farm.experiments.multistream import fuse_runs, fuse_streams

        if not runs:
            setup = _cut(self, TEST_LENGTHS if lengths is None else lengths)
            return self._run(lambda: fuse_streams(setup, axes=_axes(settings)))
        summaries = [*map(_summary, runs)]
        check_fusion(len({summary.name for summary in summaries}), has_settings=bool(settings))
        whole = self._building_on(summaries[0])
        families = (getattr(run, "family", None) for run in runs)
        finished = [finished_run(whole, *own)[0] for own in zip(summaries, families, strict=True)]
        setup = _cut(whole, lengths or ())
        return self._run(lambda: fuse_runs(setup, finished))

    def spontaneous(
        self,
        model: Any = None,
        *,
        features: Any = None,
        settings: Settings = None,
        words: Words = None,
    ) -> Outcome:
        """Does what is learnt from words carry over to continuous speech?"""
        from farm.experiments.spontaneous import PIECE_SECONDS, spontaneous

        family, setup = self._family(model, features), _cut(self, [PIECE_SECONDS])
        return self._run(
            lambda: spontaneous(setup, family, axes=_axes(settings), words=_list(words))
        )

    def identity(
        self,
        model: Any = None,
        *,
        features: Any = None,
        settings: Settings = None,
        words: Words = None,
    ) -> Outcome:
        """How much would a split that leaks speakers flatter the model?"""
        from farm.experiments.identity import identity

        family = self._family(model, features, default="cnn")
        return self._run(lambda: identity(self, family, axes=_axes(settings), words=_list(words)))

    def audit(self, run: Finished | None = None, *, words: Words = None) -> Outcome:
        """Is it dialect, or the microphone? With `run`, also whom that result gets wrong."""
        from farm.experiments.audit import audit

        setup = self._building_on(_summary(run)) if run else self
        finished = run if isinstance(run, Outcome | None) else Path(run).expanduser()
        return self._run(lambda: audit(setup, words=_list(words), run=finished))

    def explore(self, *, words: Words = None) -> Outcome:
        """Which words and phonetic measures separate which dialects?"""
        from farm.experiments.explore import explore

        return self._run(lambda: explore(self, words=_list(words)))

    def distances(
        self,
        *,
        places: PlaceTable | None = None,
        by: Literal["speaker", "site"] = "speaker",
        words: Words = None,
        speech: bool = False,
        clusters: int | None = None,
        reference: str | None = None,
        remove: Words = None,
        outlines: str | PathLike[str] | None = None,
        checkpoint: str | None = None,
    ) -> Outcome:
        """How far apart do the speakers, or sites, sound? The table is the result's `distances`."""
        from farm.experiments.distances import distances
        from farm.geography.places import read_places

        corpus = self.read("speaker")
        found = read_places(corpus, places, self.reader.columns)
        options: dict[str, Any] = {"by": by, "words": _list(words), "speech": speech}
        options |= {"clusters": clusters, "reference": reference, "remove": _list(remove) or ()}
        options |= {"outlines": outlines, "checkpoint": checkpoint, "seed": self.seed}
        return self._run(lambda: distances(corpus, self.farm, found, **options))

    def locate(
        self,
        *,
        places: PlaceTable | None = None,
        words: Words = None,
        speech: bool = False,
        settings: Settings = None,
        outlines: str | PathLike[str] | None = None,
    ) -> Outcome:
        """How near to their home can a new speaker be placed? It needs no dialects."""
        return self._locate(places, words, speech, settings, outlines, trains=False)

    def evaluate(self, classifier: Classifier | str | PathLike[str]) -> Outcome:
        """How well does a classifier, or the one in this folder, do on these other speakers?"""
        from farm import load
        from farm.experiments.evaluation import evaluate

        folder = Path(classifier).expanduser() if isinstance(classifier, str | PathLike) else None
        loaded = load(folder) if folder else classifier
        if not isinstance(loaded, Classifier):
            raise InputError(f"{classifier} is no classifier of dialects. Use `farm predict`.")
        options: dict[str, Any] = {"folder": folder, "group_by": self.asked["group_by"]}
        options["shared_recordings"] = self.reader.columns.get("shared_recording") == ""
        return self._run(lambda: evaluate(self.read("speaker"), loaded, **options))

    def embed(self, folder: str | PathLike[str] | None = None, **encoder: Any) -> Embeddings:
        """The encoder's vector for each row of the table, also saved in `folder` if one is given.

        `encoder` are its settings, such as `checkpoint`.
        """
        from farm.experiments.embedding import embed, encoder_features
        from farm.output import check_output

        if folder:
            check_output(Path(folder).expanduser(), "embed")
        corpus = self.read("path")
        with self.farm:
            embeddings = embed(corpus, self.farm, encoder_features(corpus, encoder))
        if folder:
            embeddings.save(folder)
        return embeddings

    def _locate(
        self,
        places: PlaceTable | None,
        words: Words,
        speech: bool,
        settings: Settings,
        outlines: str | PathLike[str] | None,
        *,
        trains: bool,
    ) -> Outcome:
        from farm.experiments.locating import locate, placed_corpus
        from farm.geography.items import chosen_words
        from farm.geography.places import read_places

        corpus = self.read("speaker")
        said = chosen_words(corpus, _list(words), speech)
        found = read_places(corpus, places, self.reader.columns)
        corpus, found = placed_corpus(corpus, found, said)
        folds = self._folds(corpus, self.asked, stratified=False)
        if len(folds.groups) != len(corpus.speakers):
            raise InputError("These Folds hold speakers who cannot be placed. Give folds=(5, 5).")
        setup, axes = Setup(corpus, folds, self.farm, self.seed), _axes(settings)
        return self._run(
            lambda: locate(setup, found, said, axes=axes, outlines=outlines, trains=trains)
        )

    def _run(self, experiment: Callable[[], Outcome]) -> Outcome:
        with self.farm, using_home(self.farm.home):
            outcome = experiment()
            return replace(outcome, reading=self.reader.recorded_options(), work=self.farm.work())

    def _family(self, model: Any, features: Any, default: str = "gmm") -> str | Family:
        require_same_order(features, self.reader.table)
        return model_family(self, model, features, default)

    def _folds(self, corpus: Corpus, asked: Mapping[str, Any], *, stratified: bool = True) -> Folds:
        if isinstance(folds := asked["folds"], Folds):
            return folds
        counts = (folds, folds) if isinstance(folds, int) else folds or (None, None)
        options = {"seed": asked["seed"] or 0, "group_by": asked["group_by"]}
        try:
            return make_folds(corpus.speakers, *counts, stratified=stratified, **options)
        except InputError as error:
            raise InputError(f"{corpus.source}: {error}") from None

    def _building_on(self, run: Summary) -> Setup:
        """With that run's actual folds, unless others were asked for."""
        asked = {k: run.options.get(k) if own is None else own for k, own in self.asked.items()}
        folds, seed = self._folds(self.corpus, asked), asked["seed"] or 0
        return Setup(self.corpus, folds, self.farm, seed, self.search, self.checks_confounds)


def _summary(run: Finished) -> Summary:
    if isinstance(run, Outcome):
        return Summary.of(run.document(), f"{run.experiment} {run.key[:6]}")
    return Summary.read(Path(run).expanduser())


def _cut(setup: Setup, seconds: Sequence[float]) -> Setup:
    return setup.with_corpus(with_pieces(setup.corpus, seconds))


def _axes(settings: Settings) -> Axes:
    several = list | tuple | range | np.ndarray
    return {k: list(v) if isinstance(v, several) else [v] for k, v in (settings or {}).items()}


def _list(words: Words) -> Sequence[str] | None:
    return [words] if isinstance(words, str) else None if words is None else list(words)
