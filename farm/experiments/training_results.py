"""What `farm train` reports: how good the probabilities are, and what was saved."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from farm.classifier.classifier import Classifier
from farm.codes import balanced_weights
from farm.corpus.labels import listing
from farm.evaluation.outcome import Chart, Outcome, Section, Series
from farm.evaluation.scores import ScoreTable
from farm.experiments.search_results import setting_name
from farm.experiments.systems import Candidates, describe

MOST_BINS = 10
DECISIONS_PER_BIN = 25
_FACTS = ("corpus", "corpus_hash", "synthetic", "held_out", "folds", "seed")


class Tested(NamedTuple):
    """One outer fold's decisions, with probabilities calibrated without its speakers."""

    table: ScoreTable
    probabilities: np.ndarray


def add_reliability(outcome: Outcome, levels: Mapping[str, Sequence[Tested]]) -> None:
    """Log loss and the reliability plot, for each kind of decision; the headline's comes first."""
    losses, series = {}, [Series("perfect", [0, 100], [0, 1])]
    for label, folds in levels.items():
        probabilities = np.concatenate([fold.probabilities for fold in folds])
        truth = np.concatenate([fold.table.dialects for fold in folds])
        weights = balanced_weights(truth, np.concatenate([fold.table.speakers for fold in folds]))
        own = probabilities[np.arange(len(truth)), truth]
        losses[label] = float(-weights @ np.log(np.maximum(own, 1e-12)))
        stated, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
        count = int(np.clip(len(truth) // DECISIONS_PER_BIN, 1, MOST_BINS))
        bins = np.array_split(np.argsort(stated, kind="stable"), count)
        x, y = ([np.average(v[b], weights=weights[b]) for b in bins] for v in (stated, right))
        series.append(Series(label, 100 * np.array(x), y))
    headline, guessing = next(iter(losses.values())), np.log(probabilities.shape[1])
    outcome.metrics["log_loss"] = headline
    outcome.details |= {"log_loss": headline, "log_losses": losses}
    outcome.lines.append(f"Balanced log loss: {headline:.2f} nats (guessing gives {guessing:.2f})")
    text = (
        "Held-out decisions in bins of equal size, with dialects weighted equally. Each fold's "
        "probabilities were calibrated on its inner folds. Below the diagonal they are too sure."
    )
    chart = Chart("Reliability", "lines", series, "Probability given (%)", "Share that was right")
    outcome.sections.append(Section("Can the probabilities be believed", text, [chart]))


def measured(outcome: Outcome) -> dict[str, Any]:
    """What travels with the classifier. It names no speaker and no path."""
    figures = {
        label: asdict(figure) | {"log_loss": outcome.details["log_losses"][label]}
        for label, figure in outcome.figures.items()
    }
    facts = {name: outcome.parameters[name] for name in _FACTS}
    return {**next(iter(figures.values())), "figures": figures, **facts}


def add_classifier(outcome: Outcome, classifier: Classifier, candidates: Candidates) -> None:
    winners = [next(iter(system.values())) for system in classifier.systems]
    outcome.details["overall_winner"] = [describe(winner) for winner in winners]
    outcome.details["chosen_words"] = classifier.chosen_words
    for winner, rivals in zip(winners, candidates, strict=True):
        if len(rivals) > 1:
            outcome.lines.append(f"Saved settings: {setting_name(winner, rivals)}")
    if classifier.fusion:
        weights = zip(winners, classifier.fusion.state_["weights"], strict=True)
        shares = (f"{m.settings().get('stream', m.name)} {weight:.0%}" for m, weight in weights)
        outcome.lines.append(f"Saved fusion weights: {', '.join(shares)}")
    if words := classifier.words:
        outcome.lines.append(f"It answers for the words: {listing(words, 12)}")
        if len(classifier.chosen_words) < len(words):
            outcome.lines.append(
                f"For a speaker it prefers: {listing(classifier.chosen_words, 12)}"
            )
