"""The first and last step of every experiment: the quick checks, and the making of its result."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from farm import __version__
from farm.audit.confounds import expect_quick_checks, quick_checks, sample_rows
from farm.audit.probe import blank_table
from farm.audit.voices import expect_voice_checks, voice_checks
from farm.corpus.corpus import Corpus
from farm.evaluation.confidence import Tested
from farm.evaluation.metrics import Accuracy, confusion, measure
from farm.evaluation.scores import ScoreTable
from farm.experiments.outcome import Outcome
from farm.files import digest
from farm.nested.finished import folds_hash
from farm.nested.setup import Setup
from farm.results.checks import Checks
from farm.results.decisions import Confusions
from farm.results.result import Finding, Folding, Predictions, Unit
from farm.results.robustness import SWAPPED, Copies, RoomShare


def expect_checks(setup: Setup, words: Sequence[str]) -> None:
    """Call it before the fits, so that one pass over the audio serves the checks too."""
    if setup.checks_confounds:
        expect_quick_checks(setup, setup.rows(words))
        expect_voice_checks(setup, setup.rows(words))


def confound_checks(setup: Setup, words: Sequence[str]) -> list[Checks]:
    if not setup.checks_confounds:
        return []
    blank = blank_table(setup, sample_rows(setup, setup.rows(words)))
    return [Checks([*quick_checks(setup, blank), *voice_checks(setup, setup.rows(words))])]


def conclude(
    setup: Setup,
    *,
    experiment: str,
    title: str,
    model: str = "",
    settings: Mapping[str, Any],
    figures: Mapping[str, ScoreTable | Accuracy] | None = None,
    decisions: Mapping[Unit, Tested] | None = None,
    findings: Sequence[Finding] = (),
    notes: Sequence[str] = (),
    leaky: bool = False,
) -> Outcome:
    """The first of `figures` and of `decisions` is the headline.

    `settings` must hold every option of the experiment that changes the result.
    """
    folds, figures, decisions = setup.folds, figures or {}, decisions or {}
    tables = [own for own in figures.values() if isinstance(own, ScoreTable)]
    measured = {t: measure(t) for t in {*tables, *(d.table for d in decisions.values())}}
    if settings.get("copies"):
        findings = [*findings, Copies()]
    if SWAPPED in figures:
        own, swapped = (measured[table].balanced_accuracy for table in tables[:2])
        findings = [RoomShare(own, swapped), *findings]
    if decisions:
        headline = next(iter(decisions.values())).table
        remarks = dict(Counter(headline.notes).most_common())
        findings = [Confusions(confusion(headline, setup.corpus.dialects), remarks), *findings]
    return new_outcome(
        setup.corpus,
        seed=setup.seed,
        experiment=experiment,
        title=title,
        model=model,
        settings=settings,
        evidence=[list(figures), *(table.scores.tobytes() for table in tables)],
        folding=folding_of(setup),
        unit=next(iter(decisions), None),
        leaky=leaky,
        figures={k: measured[v] if isinstance(v, ScoreTable) else v for k, v in figures.items()},
        units={
            u: Predictions(_table(setup, u, d), measured[d.table]) for u, d in decisions.items()
        },
        findings=findings,
        notes=[*folds.notes, *notes],
    )


def folding_of(setup: Setup) -> Folding:
    folds = setup.folds
    return Folding(
        counts=folds.counts,
        hash=folds_hash(setup),
        group_by=folds.group_by,
        held_out=folds.held_out,
        given_split=folds.given_split,
    )


def new_outcome(
    corpus: Corpus, *, evidence: Sequence[object] = (), notes: Sequence[str] = (), **fields: Any
) -> Outcome:
    """For any experiment, also one with no classes or no folds. `evidence` enters its key."""
    manifest = Path(corpus.source).absolute()
    name = manifest.parent.resolve().name if manifest.stem == "manifest" else manifest.stem
    outcome = Outcome(
        key="",
        corpus=corpus,
        corpus_name="synthetic" if corpus.synthetic else name if manifest.is_file() else "table",
        manifest=str(manifest) if manifest.is_file() else "",
        notes=[*corpus.notices, *notes],
        **fields,
    )
    defining = {k: v for k, v in outcome.parameters.items() if k not in ("corpus", "manifest")}
    metrics = [finding.metrics() for finding in outcome.findings]
    return replace(
        outcome, key=digest(__version__, outcome.experiment, defining, metrics, *evidence)
    )


def _table(setup: Setup, unit: Unit, tested: Tested) -> pd.DataFrame:
    table, dialects = tested.table, setup.corpus.dialects
    columns = ["path", "start", "end", "word"] if unit == "utterance" else []
    rows = setup.corpus.utterances[[*columns, "speaker", "dialect"]].iloc[table.rows]
    rows = rows.reset_index(drop=True).assign(
        group=setup.folds.group_names[table.groups],
        fold=table.folds,
        predicted=np.array(dialects, object)[table.predicted],
    )
    if tested.probabilities is None:
        return rows
    return rows.join(pd.DataFrame(tested.probabilities.round(6), columns=dialects).add_prefix("p_"))
