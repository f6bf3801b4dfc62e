"""Spontaneous speech (thesis, 6.5): train on pooled words, test on other speakers' speech."""

import shlex
from collections.abc import Sequence

import numpy as np

from farm.errors import InputError
from farm.evaluation.fixed_split import fixed_split
from farm.evaluation.folds import Fold
from farm.evaluation.metrics import merit
from farm.evaluation.outcome import ChildRun, Outcome, Section
from farm.experiments.results import accuracy_chart, by_word, conclude, new_outcome
from farm.experiments.search_results import searched_axes, setting_name
from farm.experiments.study import SPEECH, Study
from farm.experiments.systems import describe, one_system, prepare, rebuild
from farm.experiments.words import calibration_words, common_words
from farm.models.model import Axes
from farm.runtime.fit import Fit

PIECE_SECONDS = 10
POOLED_COMPONENTS = 1024
HELD_OUT_SHARE = 0.5  # at most; in the thesis, the 30% with speech were all held out


def spontaneous(
    study: Study, model: str, *, axes: Axes | None = None, words: Sequence[str] | None = None
) -> Outcome:
    """The study's corpus must be `with_pieces` of `PIECE_SECONDS`."""
    words = common_words(study.corpus, words)
    speech = _speech_rows(study)
    fold = _split(study, speech)
    defaults = {"components": [POOLED_COMPONENTS]} if model == "gmm" else {}
    candidates = one_system(study, model, {**defaults, **(axes or {})}, [SPEECH])

    prepare(study, candidates, words)

    held_out = np.concatenate([fold.outer.test, fold.inner[0].test])
    train = study.rows(words, fold.outer.train)
    scored = speech[np.isin(study.dataset.labels.speakers[speech], held_out)]
    pooled = study.score([[Fit(one, train, scored, 1)] for one in candidates], "Training")
    validation = [table.take(~np.isin(table.speakers, fold.outer.test)) for table in pooled]
    best = max(range(len(candidates)), key=lambda position: merit(validation[position]))
    test = pooled[best].take(np.isin(pooled[best].speakers, fold.outer.test))

    # The reference is a single-word classifier, so a GMM goes back to its usual size.
    usual = rebuild(
        study, {k: v for k, v in describe(candidates[best]).items() if k not in defaults}
    )
    said = set(words) & set(calibration_words(study.corpus)) or set(words[:4])
    (single,) = study.score([study.fits(dict.fromkeys(sorted(said), usual), [fold.outer])], "Words")

    tables = {
        f"Speech in pieces, {study.folds.held_out}": test,
        "One speaker": test.by_speaker(),
        "Speech of the validation speakers": validation[best],
        "Reference: one word": single,
    }
    tables = {label: table for label, table in tables.items() if len(table)}
    parameters = {"words": words, "space": searched_axes([candidates])}
    title = f"{model} trained on words, tested on continuous speech"
    outcome = new_outcome(study, "spontaneous", model, title, tables, parameters)
    outcome.details["winner"] = describe(candidates[best])
    outcome.lines.append(
        f"Speakers: {len(fold.outer.train)} to train, {len(fold.inner[0].test)} to validate, "
        f"{len(fold.outer.test)} to test"
    )
    for candidate, table in zip(candidates, validation, strict=True):
        metrics = {"validation_balanced_accuracy": merit(table)[0]}
        outcome.children.append(
            ChildRun(setting_name(candidate, candidates), describe(candidate), metrics)
        )
    figures = {"continuous speech": next(iter(outcome.figures.values()))} | by_word(study, single)
    text = "The single-word classifiers are trained and tested on the same split of speakers."
    chart = accuracy_chart("Continuous speech beside single words", figures)
    outcome.sections.append(Section("Do words carry over to speech?", text, [chart]))
    return conclude(outcome, study, study.rows(words))


def _speech_rows(study: Study) -> np.ndarray:
    """Short utterances whole, and the pieces of longer ones."""
    table = study.corpus.utterances
    short = (table["piece"] == 0) & (study.dataset.seconds < PIECE_SECONDS - 1e-6)
    return np.flatnonzero((table["word"] == SPEECH) & (short | (table["piece"] == PIECE_SECONDS)))


def _split(study: Study, speech: np.ndarray) -> Fold:
    has_speech = np.isin(
        np.arange(len(study.corpus.speakers)), study.dataset.labels.speakers[speech]
    )
    dialects, names = study.speaker_dialects, study.corpus.dialects
    fold = fixed_split(dialects, study.folds.groups, 1.0 * has_speech, HELD_OUT_SHARE, study.seed)
    covered = [set(dialects[s.test[has_speech[s.test]]]) for s in (fold.outer, *fold.inner)]
    usable = [names[code] for code in sorted(set.intersection(*covered))]
    if len(usable) < len(names):
        way_out = f", or pass --dialects {shlex.quote(','.join(usable))}" if len(usable) > 1 else ""
        raise InputError(
            f"{study.corpus.source}: each dialect needs continuous speech from two values of "
            f"{study.folds.group_by}, one to validate and one to test. These have too little: "
            f"{', '.join(sorted(set(names) - set(usable)))}. Add rows without a word{way_out}"
        )
    return fold
