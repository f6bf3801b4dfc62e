"""The audit, and the quick checks of every experiment."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from farm.evaluation.metrics import Accuracy
from farm.reporting.items import Chart, Example, Examples, Item, Part, Section, Series, Table
from farm.reporting.sections import present
from farm.reporting.sections.common import accuracy_chart, takes_copies
from farm.reporting.sections.listening import Voices
from farm.reporting.verdict import beats_chance, lead, one
from farm.results.checks import Check, Checks
from farm.results.result import Result
from farm.results.robustness import SWAPPED

MOST_SUBGROUPS, MOST_SPEAKERS = 30, 500
_MOST_PAIRS = 5
METHOD = (
    "Dialects are often recorded place by place, so a classifier can score by hearing the room or "
    "the microphone. To see whether that is possible here, a small classifier is given only "
    "something that should not reveal the dialect, such as the pauses. If it still beats chance, "
    "the check is flagged. p is how often shuffled dialects do as well. In brackets: 95% intervals."
)
_TITLE = "Dialect, or the microphone?"
_LEAKS = ("second_voice", "same_person")  # voices that are in both training and test
_SHORTCUTS = {
    "non_speech": "the pauses and other quiet moments",
    "recording": "the recordings' format, level and length",
    "gender": "the speakers' gender",
}


@present.register
def _checks(found: Checks, result: Result) -> Part:
    checks = found.checks
    flagged = [check for check in checks if check.status == "flagged"]
    rows = [(check.title, check.status, check.p_value, check.verdict) for check in checks]
    cells = pd.DataFrame(rows, columns=["Check", "Result", "p", "In plain words"])
    table = Table("Checks", cells, status="Result")
    alarms = [check.verdict for check in flagged if check.name in _LEAKS]
    trust = _shortcuts([check for check in flagged if check.name not in _LEAKS], found, result)
    methods = [
        "To check for confounds, a nearest-mean classifier was trained on the quietest 5% of "
        "frames, and another on the recordings' format, level and length. Both were compared with "
        "up to 999 permutations of the labels (Ojala and Garriga, 2010)."
    ]
    if any(check.name in _LEAKS for check in checks):
        methods.append(
            "Voices were compared, to find a person who is heard under several speakers."
        )
    if not found.thorough:
        if not any(check.name in _SHORTCUTS for check in flagged):
            trust.append(_unflagged(checks))
        trust += [c.verdict for c in checks if c.name in _LEAKS and c.status == "borderline"]
        text = f"{METHOD} `farm audit` goes further."
        items = [table, *(own for check in flagged for own in _speakers(check, result))]
        sections = [Section(_TITLE, text, items)]
        return Part(alarms=alarms, trust=trust, sections=sections, methods=methods)

    methods.append(
        "The nearest-mean classifier was also run on mean cepstra, as a reference, and on "
        "gender and new sites where the corpus allowed it."
    )
    if result.folding and not result.folding.given_split:
        outer, unit = result.folding.counts[0], result.folding.group_by
        methods.append(f"It was tested in {outer} folds, which kept each {unit} apart.")
    sections = [
        Section(
            _TITLE, METHOD, [table, accuracy_chart("What tells the dialects apart", result.figures)]
        )
    ]
    sections += [Section(c.title, c.verdict, items) for c in checks if (items := _items(c, result))]
    lines = [
        f"{check.title} [{check.status}]: {check.verdict}"
        for check in checks
        if check.status in ("flagged", "borderline") or (check.name == "run" and found.run)
        if check.verdict not in [*alarms, *trust]
    ]
    return Part(
        alarms=alarms,
        verdict=_audit_verdict(found),
        trust=trust,
        lines=lines,
        sections=sections,
        methods=methods,
    )


def _audit_verdict(found: Checks) -> list[str]:
    checks = [check for check in found.checks if check.name != "run"]
    named = {
        status: "; ".join(check.title.lower() for check in checks if check.status == status)
        for status in ("flagged", "borderline", "passed", "not checked")
    }
    subject = f"the figures of the run {found.run}" if found.run else "a figure from this corpus"
    if named["flagged"]:
        answer = f"Something other than dialect can raise {subject}."
    elif named["passed"] or named["borderline"]:
        answer = f"No check raised a flag: nothing here speaks against {subject}."
    else:
        answer = "Nothing could be checked: the corpus has too few speakers or sites."
    return [answer, " ".join(f"{s.capitalize()}: {own}." for s, own in named.items() if own)]


def _unflagged(checks: Sequence[Check]) -> str:
    statuses = {check.status for check in checks if check.name in _SHORTCUTS}
    if "borderline" in statuses:
        return "There is a hint that the recordings give the dialect away. `farm audit` says more."
    if "not checked" in statuses:
        return "There are too few speakers or sites to check whether the model hears the room."
    return "Quick checks found no sign that the room or the microphone gives the dialect away."


def _shortcuts(flagged: Sequence[Check], found: Checks, result: Result) -> list[str]:
    """Each flag beside the model's own figure for one utterance, and what to do."""
    own = result.units["utterance"].figure if "utterance" in result.units else None
    model = "the small model" if found.thorough and not found.run else "the model"
    sentences = []
    for check in flagged:
        if check.name not in _SHORTCUTS or not check.figure:
            sentences.append(check.verdict)
            continue
        figure = check.figure
        text = (
            f"The dialect can be guessed from {_SHORTCUTS[check.name]} alone: "
            f"{figure.balanced_accuracy:.0%}, where chance is {figure.chance:.0%}."
        )
        if own and beats_chance(own):
            text += f" {_share(figure, own)} {model} gains over chance from {one(result)} "
            text += f"({own.balanced_accuracy:.0%})."
        sentences.append(text)
        if check.name == "gender":
            sentences[-1] += " Publish figures for women and men apart, or record more of each."
    if any(check.name in ("non_speech", "recording") for check in flagged):
        sentences.append(_advice(result, found.thorough))
    return sentences


def _share(shortcut: Accuracy, own: Accuracy) -> str:
    share = lead(shortcut) / lead(own)
    return "That is as much as" if share >= 0.95 else f"That is {share:.0%} of what"


def _advice(result: Result, audited: bool) -> str:
    text = "So part of the figure may be the recordings and not the dialect. "
    if result.headline and not beats_chance(result.headline):
        text = "So part of a better model's figure may be the recordings and not the dialect. "
    if SWAPPED in result.figures:
        swapped = result.figures[SWAPPED].balanced_accuracy
        return text + f"Beside the headline, publish the {swapped:.0%} with the rooms swapped."
    text += "Publish the check's figure too, and test on other recordings with `farm evaluate`."
    if takes_copies(result) or audited:
        text += " Training with `--model encoder --copies` weakens the shortcut."
    return text + " To trace the cause, run `farm audit`." * (not audited)


def _items(check: Check, result: Result) -> list[Item]:
    items: list[Item] = [accuracy_chart(*item) for item in check.breakdowns.items()]
    for column, every in check.subgroups.items():
        figures = dict(sorted(every.items(), key=lambda item: item[1].accuracy)[:MOST_SUBGROUPS])
        low, high = np.array([figure.accuracy_interval for figure in figures.values()]).T
        series = Series("", list(figures), [f.accuracy for f in figures.values()], low, high)
        title = f"Accuracy by {column}" + f": the lowest {len(figures)}" * (every != figures)
        items.append(Chart(title, "dots", [series], y_label="Accuracy"))
    if points := list(check.curve.values()):
        low, high = np.array([point.balanced_accuracy_interval for point in points]).T
        series = Series("", list(check.curve), [p.balanced_accuracy for p in points], low, high)
        labels = "Speakers in the corpus", "Balanced accuracy"
        items.append(Chart(check.title, "lines", [series], *labels, {"chance": points[0].chance}))
    return items + _speakers(check, result)


def _speakers(check: Check, result: Result) -> list[Item]:
    items: list[Item] = []
    for title, own in check.speakers.items():
        if "sounds_like" in own:
            voices, pairs = Voices(result, {}), own[["speaker", "sounds_like"]].head(_MOST_PAIRS)
            examples = [
                Example(f"{a} and {b}", "Is this one person?", voices.clips({a: a, b: b}))
                for a, b in pairs.to_numpy()
            ]
            items.append(Examples(check.title, examples))
        title += f", the first {MOST_SPEAKERS}" * (len(own) > MOST_SPEAKERS)
        cells = own.head(MOST_SPEAKERS).rename(columns=lambda name: name.replace("_", " "))
        items.append(Table(title, cells, folded=len(own) > 10))
    return items
