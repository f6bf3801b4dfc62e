"""Is it hearing dialect, or the microphone?"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from farm.audit.confounds import quick_checks, sample_rows
from farm.audit.probe import Probe, blank_table
from farm.audit.run import Run, run_check
from farm.audit.speakers import gender_check, learning_curve, site_check
from farm.audit.verdicts import Evidence
from farm.audit.voices import expect_voice_checks, voice_checks
from farm.evaluation.confidence import Tested
from farm.experiments.conclusion import conclude
from farm.experiments.outcome import Outcome
from farm.features.quiet import Outline
from farm.nested.setup import Setup
from farm.nested.words import all_words
from farm.results.checks import Check, Checks
from farm.results.result import Result


def audit(
    setup: Setup, *, words: Sequence[str] | None = None, run: Path | Result | None = None
) -> Outcome:
    """Run every check on these words (by default, all). `run` is a finished run's folder."""
    audited = Run.read(run, setup.corpus) if run else None
    words = all_words(setup.corpus, words)
    setup.require_speakers(words)
    blank = blank_table(setup, sample_rows(setup, setup.rows(words)))
    setup.expect(Outline(band=setup.corpus.band), blank.rows)
    expect_voice_checks(setup, setup.rows(words))
    checks = [*quick_checks(setup, blank, thorough=True), gender_check(setup, blank)]
    outlines = np.vstack(setup.features(Outline(band=setup.corpus.band), blank.rows))
    probe = Probe(blank, outlines)
    table, speech = probe.table(), Evidence.of(probe, setup.seed, on_accuracy=True)
    checks += [
        *voice_checks(setup, setup.rows(words)),
        site_check(setup, blank.rows, outlines),
        _permutation_check(speech),
        learning_curve(setup, blank, outlines),
        run_check(setup, audited),
    ]
    shortcuts = {check.title: check.figure for check in checks[:3] if check.figure}
    found = Checks(checks, thorough=True, run=audited.name if audited else "")
    settings: dict[str, object] = {"words": list(filter(None, words))}
    if not audited:
        outcome = conclude(
            setup,
            experiment="audit",
            title="Audit",
            settings=settings,
            figures={f"Speech, by a small model, {setup.folds.held_out}": table, **shortcuts},
            decisions={"utterance": Tested(table), "speaker": Tested(table.by_speaker())},
            findings=[found],
        )
        return replace(outcome, findings=outcome.findings[::-1])  # the checks lead

    summary, units = audited.summary, audited.predictions()
    figures = {
        f"One {unit}, in the run {audited.name}": own.figure
        for unit, own in units.items()
        if own.figure
    }
    model = "" if summary.model in audited.name else f" ({summary.model})"
    outcome = conclude(
        setup,
        experiment="audit",
        title=f"Audit of the run {audited.name}{model}",
        settings=settings | {"run": summary.key},
        figures=figures | shortcuts,
        findings=[found, audited.confusions(setup.corpus.dialects)],
        leaky=summary.leaky,
    )
    return replace(outcome, unit=next(iter(units)), units=units)


def _permutation_check(speech: Evidence) -> Check:
    """Finding no dialect is a result, not a fault of the recordings, so this raises no flag."""
    low, high = np.quantile(speech.shuffled, [0.025, 0.975])
    if speech.above_chance:
        meaning = "Something tells the dialects apart; the other checks say if it is the speech."
    else:
        meaning = "The small model finds nothing that tells the dialects apart."
    verdict = (
        f"The small model gets {speech}. With dialects shuffled {len(speech.shuffled)} times it "
        f"gets {low:.0%} to {high:.0%} (p = {speech.p_value:.3f}). "
    ) + (meaning if speech.decidable else "The folds keep too few speakers or sites apart to tell.")
    extras = {
        "above_chance": speech.above_chance,
        "permutations": len(speech.shuffled),
        "shuffled_interval": (low, high),
    }
    return Check(
        "permutation",
        "Permutation test",
        "measured" if speech.decidable else "not checked",
        verdict,
        speech.figure,
        speech.p_value,
        extras,
    )
