"""What a classifier's figures come to, in plain words."""

import numpy as np
import pandas as pd

from farm.corpus.labels import counted, listing
from farm.evaluation.metrics import Accuracy
from farm.reporting.items import Part
from farm.results.result import Result
from farm.results.robustness import SWAPPED

FEW_SPEAKERS = 10
_MOST_NAMED = 8
_NEAR_CHANCE = 0.2
# By the share of the way from chance to 100%.
_GRADES = {0.8: "very well", 0.55: "well", 0.25: "moderately well", 0: "only weakly"}


def beats_chance(figure: Accuracy) -> bool:
    return figure.balanced_accuracy_interval[0] > figure.chance


def lead(figure: Accuracy) -> float:
    """The share of the way from chance to 100%."""
    return (figure.balanced_accuracy - figure.chance) / (1 - figure.chance)


def one(result: Result) -> str:
    """What a decision about an utterance hears."""
    table = result.units["utterance"].table if "utterance" in result.units else {}
    return "one word" if "word" in table and any(table["word"]) else "one stretch of speech"


def verdict(result: Result, counts: pd.DataFrame) -> Part:
    """`counts` is the confusion matrix of the headline."""
    figure = result.headline
    assert figure and result.folding
    low, high = figure.balanced_accuracy_interval
    heard = "a speaker's words together" if result.unit == "speaker" else one(result)
    measured = (
        f"From {heard}, the dialect of {_who(result)} is named correctly "
        f"{figure.balanced_accuracy:.0%} of the time (balanced accuracy), where guessing gives "
        f"{figure.chance:.0%}."
    )
    speaker = result.units["speaker"].figure if "speaker" in result.units else None
    if speaker and result.unit != "speaker" and speaker.decisions < figure.decisions:
        measured += f" From all that a speaker says, it is {speaker.balanced_accuracy:.0%}."
    dialects = "two dialects" if len(counts) == 2 else f"{len(counts)} dialects"
    if beats_chance(figure):
        sentences = [_answer(result, figure, counts, dialects), measured, _misses(counts)]
    else:
        near = "is at" if lead(figure) < _NEAR_CHANCE else "cannot be told from"
        answer = f"This result {near} chance: it does not show that the {dialects} differ."
        reason = "They may still differ in ways that this model or so few speakers cannot show."
        sentences = [answer, measured, reason]
        if speaker and beats_chance(speaker):
            answer = f"{heard.capitalize()} {near} chance, but all that a speaker says beats it."
            sentences = [answer, measured]
    trust = [f"With other speakers, expect {low:.0%} to {high:.0%} (the 95% interval)."]
    if result.leaky:
        trust = [f"The 95% interval is {low:.0%} to {high:.0%}, but the leak raises it too."]
    return Part(verdict=sentences, trust=trust + speaker_counts(result))


def _answer(result: Result, figure: Accuracy, counts: pd.DataFrame, dialects: str) -> str:
    """The first sentence, for a headline above chance. It claims no more than was tested."""
    grade = next(word for least, word in _GRADES.items() if lead(figure) >= least)
    answer = f"The {dialects} can be told apart {grade}"
    if len(tested := counts.index[counts.sum(axis=1) > 0]) < len(counts):
        answer = (
            f"Only {len(tested)} of the {dialects} had test speakers ({listing(list(tested), 4)}), "
            f"and those are recognised {grade}"
        )
    swapped = result.figures.get(SWAPPED)
    if swapped and not beats_chance(swapped) and lead(swapped) < lead(figure) / 2:
        answer += ", but not with the rooms swapped: the model may hear only the room"
    return f"{answer}."


def _who(result: Result) -> str:
    assert result.folding
    if result.experiment == "audit":  # the run's folds may not be the audit's
        return "a test speaker"
    if result.experiment == "evaluate":
        return "a speaker of this corpus"
    if result.folding.given_split:
        return "a given test speaker"
    unit = result.folding.group_by
    return "a new speaker" if unit == "speaker" else f"a speaker from a new {unit}"


def _misses(counts: pd.DataFrame) -> str:
    names, cells = counts.index, counts.to_numpy()
    totals = cells.sum(axis=1)
    recall = cells.diagonal() / np.maximum(totals, 1)
    order = [row for row in np.argsort(recall, kind="stable") if totals[row]]
    if recall[order[0]] == 1:
        return "No dialect is ever missed."
    missed = [row for row in order[:3] if recall[row] < 0.5] or order[:1]
    wrong = cells - np.diag(cells.diagonal())
    text = "Missed most: " + "; ".join(
        f"{names[row]} ({recall[row]:.0%} right, and otherwise mostly taken for "
        f"{names[wrong[row].argmax()]})"
        for row in missed
    )
    if recall[best := order[-1]] > recall[missed[-1]]:
        text += f". Recognised best: {names[best]} ({recall[best]:.0%})"
    return f"{text}."


def speaker_counts(result: Result) -> list[str]:
    table = result.units[result.unit].table if result.unit else pd.DataFrame()
    if "speaker" not in table:
        return []
    return [_sizes(table.groupby("dialect")["speaker"].nunique().sort_values(kind="stable"))]


def class_sizes(sizes: pd.Series) -> str:
    """`sizes` are the speakers of each dialect, the fewest first."""
    if sizes.min() == sizes.max():
        return f"{sizes.min()} of each dialect"
    if len(sizes) > _MOST_NAMED:
        return f"{sizes.min()} to {sizes.max()} of each dialect"
    return ", ".join(f"{name} {size}" for name, size in sizes[::-1].items())


def _sizes(sizes: pd.Series) -> str:
    text = f"{counted(sizes.sum(), 'speaker')} were tested: {class_sizes(sizes)}."
    if len(few := sizes[sizes < FEW_SPEAKERS]):
        whose = "a single dialect" if len(few) == len(sizes) else listing(list(few.index), 4)
        text += (
            f" What is said of {whose} is rough: one speaker can move a figure by up to "
            f"{100 / few.min():.0f} points."
        )
    return text
