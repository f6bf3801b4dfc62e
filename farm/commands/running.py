"""The one path from an experiment's options to its published outcome."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from farm.commands.corpus_options import reading_arguments
from farm.errors import InputError
from farm.models.registry import member_axes, model_class

if TYPE_CHECKING:
    from farm.evaluation.outcome import Outcome
    from farm.experiments.finished import FinishedRun
    from farm.experiments.study import Study
    from farm.runtime.farm import Farm


def check_settings(options: argparse.Namespace) -> None:
    """Refuse a bad --set before anything slow is loaded."""
    for member, axes in member_axes(options.model, dict(options.set)).items():
        model = model_class(member)
        model.grid({**model.space, **axes})


def run_experiment(
    options: argparse.Namespace,
    experiment: Callable[[Study], Outcome],
    *,
    pieces: Sequence[float] = (),
    builds_on: FinishedRun | None = None,
) -> None:
    """`pieces` are lengths to cut continuous speech into. `builds_on` lends its folds."""
    if options.out and options.out.is_file():
        raise InputError(f"--out {options.out} is a file. Name a folder.")
    if getattr(options, "dry_run", False):
        from farm.runtime.rehearsal import Rehearsal, RehearsalOver

        study = open_study(options, rehearsal := Rehearsal(), pieces, builds_on)
        study.checks_confounds = False
        with suppress(RehearsalOver):
            experiment(study)
        print(rehearsal.estimate(study.dataset))
        return

    from farm.reporting.courier import warm_up

    warm_up()
    from farm.reporting.publish import publish
    from farm.reporting.text import safe_name
    from farm.runtime.farm import Farm

    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)  # fail now, and not after the work
    with Farm(workers=options.workers) as farm:
        outcome = experiment(open_study(options, farm, pieces, builds_on))
    outcome.details["work"] = {"fits_run": farm.fits_run, "worker_seconds": farm.worker_seconds}
    name = [outcome.parameters["corpus"], outcome.experiment, outcome.model, outcome.key[:6]]
    publish(outcome, options.out or Path("results", safe_name("-".join(filter(None, name)))))


def open_study(
    options: argparse.Namespace,
    farm: Farm,
    pieces: Sequence[float] = (),
    builds_on: FinishedRun | None = None,
) -> Study:
    from farm.corpus.load import load_corpus
    from farm.corpus.pieces import with_pieces
    from farm.evaluation.folds import make_folds
    from farm.experiments.study import Study

    asked = {name: getattr(options, name) for name in ("folds", "seed", "group_by")}
    folding = {"folds": (5, 5), "seed": 0, "group_by": None}
    folding |= builds_on.folding if builds_on else {}
    folding |= {name: value for name, value in asked.items() if value is not None}
    outer, inner = folding.pop("folds")

    corpus = load_corpus(options.corpus or _demo_corpus(), **reading_arguments(options))
    try:
        folds = make_folds(corpus.speakers, outer=outer, inner=inner, **folding)
    except InputError as error:
        raise InputError(f"{corpus.source}: {error}") from None
    print(
        f"{corpus.source}: {len(corpus.utterances):,} utterances, {len(corpus.speakers):,} "
        f"speakers, {len(corpus.dialects)} dialects. Testing on {folds.held_out}.",
        file=sys.stderr,
    )
    corpus = with_pieces(corpus, pieces) if pieces else corpus
    return Study(corpus, folds, farm, folding["seed"], getattr(options, "search", "halving"))


def _demo_corpus() -> Path:
    from farm.corpus.synthetic import demo_manifest

    print("No --corpus was given, so this runs on the SYNTHETIC demo corpus.", file=sys.stderr)
    return demo_manifest()
