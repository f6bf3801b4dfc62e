"""Multi-stream classification (Chitturi and Hansen 2007), and the fusion of finished runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from farm.errors import InputError
from farm.evaluation.fusion import WeightedFusion
from farm.evaluation.metrics import balanced_accuracy, measure, merit
from farm.evaluation.paired import balanced_gain
from farm.evaluation.scores import ScoreTable, join
from farm.evaluation.svm_fusion import SvmFusion
from farm.experiments.choices import first_model
from farm.experiments.conclusion import conclude, confound_checks, expect_checks
from farm.experiments.outcome import Outcome
from farm.experiments.robustness import copied, with_swapped_figure
from farm.models.model import Axes
from farm.models.multistream.systems import SELECTIONS, stream_candidates
from farm.models.registry import name_of
from farm.nested.finished import FinishedRun
from farm.nested.procedure import Assessment, cross_validate, prepare
from farm.nested.recipe import Recipe, describe
from farm.nested.search import FINALISTS
from farm.nested.setup import SPEECH, Setup
from farm.results.result import Finding
from farm.results.streams import CHOSEN, SVM, WEIGHTED, FusionChoices, Lengths, Systems

FEW_SPEAKERS = 20


def fuse_streams(setup: Setup, *, axes: Axes | None = None) -> Outcome:
    if not len(setup.rows([SPEECH])):
        raise InputError(
            f"{setup.corpus.source} has no continuous speech: every row names a word. Run `farm "
            "calibrate` for each model, such as stream-gmm, and then `farm fuse --runs DIR DIR`."
        )
    systems = stream_candidates(axes or {}, band=setup.corpus.band, seed=setup.seed)
    recipe = replace(Recipe.streams(setup, axes), beside=[systems[name] for name in SELECTIONS])
    expect_checks(setup, [SPEECH])
    prepare(setup, recipe)
    # No search would drop these early, and in one round they share the baseline's training.
    certain = [model for own in systems.values() if len(own) <= FINALISTS for model in own]
    folds = setup.folds.outer
    setup.score([setup.fits({SPEECH: m}, f.inner) for f in folds for m in certain], "Inner folds")
    settings = {"search": setup.search, "set": {k: list(v) for k, v in (axes or {}).items()}}
    return _fuse(setup, setup, recipe, list(systems), "Fusion of feature streams", settings)


def fuse_runs(study: Setup, runs: Sequence[FinishedRun]) -> Outcome:
    """Fuse calibrations of any models. Each fold takes every run's winner of that same fold."""
    words, first = runs[0].words, runs[0].summary.name
    for run in runs:
        if run.words != words:
            raise InputError(
                f"{first} classifies {_material(words)}, but {run.summary.name} classifies "
                f"{_material(run.words)}. Calibrate them with the same --words."
            )
    if absent := [word for word in words if not len(study.rows([word]))]:
        raise InputError(
            f"{first} classifies {_material(absent)}, which {study.corpus.source} lacks. Use the "
            "corpus that it was calibrated on."
        )
    if len({run.summary.copies for run in runs}) > 1:
        taught = next(run.summary.name for run in runs if run.summary.copies)
        raise InputError(
            f"{taught} also learnt from altered copies, and not all the other runs did. Calibrate "
            "all of them with --copies, or none."
        )
    members = {
        f"{name_of(model)} ({run.summary.name})": [model]
        for run in runs
        for model in run.overall_winners(study)
    }
    name = "+".join(run.summary.model for run in runs)
    recipe = Recipe(name, [*members.values()], words, words, fusion=SvmFusion, calibrations=runs)
    setup, _ = copied(study, recipe, runs[0].summary.copies)
    expect_checks(setup, words)
    settings = {"runs": [run.summary.key for run in runs], "words": list(filter(None, words))}
    recorded = settings | ({"copies": True} if setup.has_copies else {})
    return _fuse(study, setup, recipe, list(members), "Fusion of finished runs", recorded)


def _fuse(
    study: Setup,
    setup: Setup,
    recipe: Recipe,
    names: Sequence[str],
    title: str,
    settings: Mapping[str, Any],
) -> Outcome:
    """`setup` is the study, with any copies that the systems learn from."""
    evaluation = cross_validate(setup, recipe, pieces=True)
    folds, members = evaluation.folds, names[: len(recipe.candidates)]
    choices = {fold.number: _choices(fold, names) for fold in folds}
    each = [_fold_tables(fold, names, choices[fold.number].best_single) for fold in folds]
    tested = {name: join(tables[name] for tables in each) for name in each[0]}
    lengths = setup.corpus.utterances["piece"].to_numpy()[tested[SVM].rows]
    whole = {name: table.take(lengths == 0) for name, table in tested.items()}

    best = max(members, key=lambda name: balanced_accuracy(whole[name]))
    pairs = [(fusion, single) for single in (best, CHOSEN) for fusion in (SVM, WEIGHTED)]
    systems = Systems(
        tables=whole,
        figures={name: measure(table) for name, table in whole.items()},
        recalls=pd.DataFrame(map(_recalls, whole.values()), list(whole), setup.corpus.dialects),
        gains={(a, b): balanced_gain(whole[a], whole[b]) for a, b in pairs},
        error_correlations=pd.DataFrame({m: _rival_scores(whole[m]) for m in members}).corr(),
        choices=choices,
    )
    findings: list[Finding] = [systems]
    if lengths.any():
        findings.append(_lengths(tested, lengths))
    figures = {f"{SVM}, {setup.folds.held_out}": evaluation.utterances.table}
    figures |= {name: table for name, table in whole.items() if name != SVM}
    if len(evaluation.speakers.table) < len(whole[SVM]):
        figures[f"{SVM}, one speaker"] = evaluation.speakers.table
    fewest = min(len(np.unique(fold.validation.speakers)) for fold in folds)
    caution = (
        f"A fold's fusion learnt from only {fewest} speakers. With so few, its weights and the "
        "SVM are largely chance, and a single system may do better."
    )
    checks = confound_checks(study, recipe.words)
    return conclude(
        study,
        experiment="fuse",
        title=title,
        model=recipe.name,
        settings=settings,
        figures=with_swapped_figure(figures, checks, evaluation),
        decisions={"utterance": evaluation.utterances, "speaker": evaluation.speakers},
        findings=[*findings, *checks],
        notes=[caution] * (fewest < FEW_SPEAKERS),
    )


def _choices(fold: Assessment, names: Sequence[str]) -> FusionChoices:
    assert fold.rules.fusion
    svm = {name: values.tolist() for name, values in fold.rules.fusion.state_.items()}
    return FusionChoices(
        dict(zip(names, svm["weights"], strict=False)),
        dict(zip(names, svm["scales"], strict=False)),
        C=svm["cost"][0],
        gamma=svm["gamma"][0],
        separation=svm["separation"][0],
        best_single=names[max(range(len(svm["weights"])), key=lambda n: merit(fold.inner[n]))],
        settings={n: describe(first_model(s)) for n, s in zip(names, fold.systems, strict=True)},
    )


def _fold_tables(fold: Assessment, names: Sequence[str], best: str) -> dict[str, ScoreTable]:
    """Both fusions, which have the same weights, and every system alone."""
    svm, weighted = fold.rules.fusion, WeightedFusion()
    assert svm
    weighted.state_, fused = svm.state_, fold.tests[: len(svm.state_["weights"])]
    alone = dict(zip(names, fold.tests, strict=True))
    return {SVM: svm.fuse(fused), WEIGHTED: weighted.fuse(fused), **alone, CHOSEN: alone[best]}


def _lengths(tables: Mapping[str, ScoreTable], lengths: np.ndarray) -> Lengths:
    cuts = {f"{seconds:g} s": lengths == seconds for seconds in np.unique(lengths[lengths > 0])}
    cuts["whole"] = lengths == 0
    return Lengths(
        {n: {length: measure(t.take(c)) for length, c in cuts.items()} for n, t in tables.items()},
        {length: len(np.unique(tables[SVM].speakers[cut])) for length, cut in cuts.items()},
    )


def _recalls(table: ScoreTable) -> list[float]:
    own = (table.take(table.dialects == code) for code in range(table.scores.shape[1]))
    return [balanced_accuracy(part) if len(part) else np.nan for part in own]


def _rival_scores(table: ScoreTable) -> np.ndarray:
    """Each wrong dialect's score less the true one's."""
    own = np.arange(table.scores.shape[1]) == table.dialects[:, None]
    return (table.scores - table.scores[own][:, None])[~own]


def _material(words: Sequence[str]) -> str:
    return ", ".join(word or "continuous speech" for word in words)
