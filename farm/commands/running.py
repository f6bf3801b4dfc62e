"""The one path from an experiment's options to its published result."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from farm.commands.corpus.options import reading_arguments
from farm.commands.options import UsualCorpus
from farm.errors import InputError
from farm.models.registry import AUTO, MODELS, member_axes, model_class
from farm.output import check_output
from farm.results.folder import Summary

if TYPE_CHECKING:
    from farm.experiments.outcome import Outcome
    from farm.experiments.study import Study
    from farm.runtime.farm import Farm

_READING = ("corpus", "dialects", "column", "channel", "skip_bad")


def build_on(options: argparse.Namespace, folders: Sequence[Path]) -> None:
    """Read the corpus as the first of these finished runs did, unless told otherwise."""
    if options.out and options.out.resolve() in [folder.resolve() for folder in folders]:
        raise InputError(f"--out {options.out} would overwrite the run read. Name another folder.")
    earlier = Summary.read(folders[0]).options
    if not (earlier.get("corpus") or options.corpus):
        raise InputError(f"{folders[0]} was made from a DataFrame. Give its manifest as --corpus.")
    for name in filter(earlier.get, _READING):
        given = getattr(options, name)
        if not given or (isinstance(given, UsualCorpus) and Path(earlier[name]).is_file()):
            setattr(options, name, earlier[name])


def check_settings(options: argparse.Namespace) -> None:
    """Refuse a bad --set before anything slow is loaded."""
    name = options.model or options.usual_model
    if name in (*MODELS, AUTO) and not options.features and not getattr(options, "calibration", ""):
        for member, axes in member_axes(name, dict(options.set)).items():
            model = model_class(str(member))
            model.grid({**model.space, **axes})


def model_arguments(options: argparse.Namespace) -> dict[str, Any]:
    named = {name: getattr(options, name) for name in ("model", "features", "words")}
    return {**named, "settings": dict(options.set)}


def load_model(options: argparse.Namespace) -> Any:
    from farm import load
    from farm.models.registry import imported

    if options.own_class:
        imported(options.own_class)
    classifier = load(options.model)
    if classifier.measured.get("synthetic"):
        print("This classifier was trained on SYNTHETIC speech.", file=sys.stderr)
    return classifier


def run_experiment(
    options: argparse.Namespace, experiment: Callable[[Study], Outcome]
) -> Outcome | None:
    """The published result, or nothing after a dry run."""
    if options.out:
        check_output(options.out, options.command)
    if getattr(options, "dry_run", False):
        from farm.runtime.dry_run import DryRun, DryRunOver

        study = open_study(options, dry_run := DryRun())
        study.checks_confounds = False
        with suppress(DryRunOver):
            experiment(study)
        print(dry_run.estimate())
        return None

    from farm.tracking.delivery import warm_up

    warm_up()
    from farm.reporting.publish import publish
    from farm.reporting.text import safe_name
    from farm.runtime.farm import Farm

    outcome = experiment(open_study(options, Farm(workers=options.workers)))
    name = [outcome.corpus_name, outcome.experiment, outcome.model, outcome.key[:6]]
    publish(outcome, options.out or Path("results", safe_name("-".join(filter(None, name)))))
    return outcome


def open_study(options: argparse.Namespace, farm: Farm) -> Study:
    from farm.experiments.study import Study

    given = {
        n: getattr(options, n) for n in ("folds", "seed", "group_by", "search") if n in options
    }
    manifest = options.corpus or _demo_corpus()
    study = Study(manifest, farm=farm, **given, **reading_arguments(options))
    print(f"{manifest}: {study.size}.", file=sys.stderr)
    return study


def _demo_corpus() -> Path:
    from farm.corpus.synthetic import demo_manifest

    print("No --corpus was given, so this runs on the SYNTHETIC demo corpus.", file=sys.stderr)
    return demo_manifest()
