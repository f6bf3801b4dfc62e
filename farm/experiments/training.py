"""A classifier to ship: measure the whole procedure in nested folds, then run it on everyone."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from farm.classifier import training_audio
from farm.classifier.classifier import Classifier
from farm.classifier.screening import least_speech
from farm.errors import InputError
from farm.evaluation.confidence import Tested
from farm.evaluation.typicality import DECLINED, require_share
from farm.experiments.choices import winners
from farm.experiments.conclusion import conclude, confound_checks, expect_checks
from farm.experiments.outcome import Outcome
from farm.experiments.robustness import conditions, copied, declining, with_swapped_figure
from farm.files import digest
from farm.models.estimator import Estimator
from farm.nested.copies import with_conditions
from farm.nested.procedure import cross_validate
from farm.nested.recipe import Recipe
from farm.nested.rules import Rules
from farm.nested.setup import SPEECH, Setup
from farm.nested.swapping import hears_audio
from farm.results.result import Finding, Unit
from farm.results.training import Reliability, Trained

__all__ = ["Recipe", "train"]

HELPED_BY_COPIES = ("auto", "encoder")
_FACTS = ("corpus", "corpus_hash", "synthetic", "held_out", "folds", "seed")


def train(
    study: Setup, recipe: Recipe, *, copies: bool | None = None, decline: float = DECLINED
) -> tuple[Classifier, Outcome]:
    require_share(decline)
    if not len(study.rows(recipe.words)):
        raise InputError(
            f"{study.corpus.source} has no continuous speech: every row names a word. Leave out "
            "--speech and --fuse."
        )
    for models in recipe.candidates:
        for model in models:
            if isinstance(model, Estimator):
                model.require_saving()
    copies = recipe.name in HELPED_BY_COPIES if copies is None else copies
    setup, recipe = copied(study, recipe, copies)
    if alters := hears_audio(recipe.candidates):
        setup = with_conditions(setup, recipe.words)
    expect_checks(setup, recipe.words)
    evaluation = cross_validate(setup, recipe, pieces=True)

    systems, whole = evaluation.choice.overall_winners(), study.folds.whole
    requests = [setup.fits(system, whole.inner, pieces=True) for system in systems]
    rules = Rules.learn(setup, recipe, setup.score(requests, "Setting the probabilities"))
    trained = setup.trained(systems, whole.outer)

    utterances, speakers = evaluation.utterances, evaluation.speakers
    held_out, unit = study.folds.held_out, "utterance" if SPEECH in recipe.words else "word"
    levels = {f"One {unit}, {held_out}": utterances, "One speaker": speakers}
    decisions: dict[Unit, Tested] = {"utterance": utterances, "speaker": speakers}
    if recipe.selects_words:
        levels = {f"Ensemble, {held_out}": speakers, "One word": utterances}
        decisions = dict(reversed(decisions.items()))
    reliability = Reliability.of(levels)
    checks, tables = confound_checks(study, recipe.words), {k: v.table for k, v in levels.items()}
    findings: list[Finding] = [reliability, *([conditions(evaluation)] if alters else [])]
    findings += [declining(evaluation, rules, decline), winners(evaluation), *checks]
    outcome = conclude(
        study,
        experiment="train",
        title=f"Trained {recipe.name} classifier",
        model=recipe.name,
        settings={**recipe.settings(setup), "ensemble": recipe.selects_words, "decline": decline},
        figures=with_swapped_figure(tables, checks, evaluation, next(iter(decisions))),
        decisions=decisions,
        findings=findings,
    )

    # What travels with the classifier names no speaker and no path.
    figures = {
        label: asdict(figure) | {"log_loss": reliability.log_losses.get(label)}
        for label, figure in outcome.figures.items()
    }
    facts = {name: outcome.parameters[name] for name in _FACTS}
    codes = study.dataset.word_names.get_indexer(recipe.words)
    heard = np.concatenate([whole.outer.train, *(split.test for split in whole.inner)])
    taught = study.rows(recipe.words, np.unique(heard))
    takes = pd.Series(study.dataset.seconds[taught], study.corpus.utterances["word"].iloc[taught])
    classifier = Classifier(
        systems=trained,
        offsets=[dict(zip(recipe.words, own.of(codes), strict=True)) for own in rules.offsets],
        fusion=rules.fusion,
        confidence=rules.confidence,
        typicality=rules.typicality,
        decline=decline,
        training_audio=training_audio.record(study.corpus.utterances.iloc[taught]),
        dialects=list(study.corpus.dialects),
        chosen_words=list(filter(None, study.dataset.word_names[rules.words])),
        band=study.corpus.band,
        least_speech=least_speech(float(np.median(study.dataset.seconds[taught]))),
        word_seconds={
            str(word): [round(float(own.median()), 3), round(float(own.max()), 3)]
            for word, own in takes.groupby(level=0)
            if word != SPEECH
        },
        measured={**next(iter(figures.values())), "figures": figures, **facts},
    )
    key = digest(outcome.key, *classifier.files().values())
    return classifier, replace(outcome, key=key, findings=[Trained(classifier), *outcome.findings])
