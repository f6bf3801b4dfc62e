"""The held-out decisions: what is confused, and how the figure varies."""

from collections.abc import Mapping, Sequence

from farm.corpus.labels import counted, listing
from farm.reporting.items import ChildRun, Confusion, Part, Section
from farm.reporting.sections import present
from farm.reporting.sections.common import (
    FOLD,
    accuracy_chart,
    fold_chart,
    metrics,
    setting_name,
    varied_settings,
    winner_parameters,
)
from farm.reporting.sections.listening import listening
from farm.reporting.verdict import beats_chance, one, speaker_counts, verdict
from farm.results.checks import Checks
from farm.results.decisions import CarryOver, Confusions, Leaks, Variation
from farm.results.result import Result
from farm.results.robustness import SWAPPED

MOST_MODEL_NOTES = 8
MOST_NAMED = 8  # dialects in one note
_ROUTINE = ("got a smaller mixture", "reached a margin of", "could not stop early")  # nothing to do
_GLOSSES = {
    "One word": "each decision hears a single word, by a speaker whom the model never heard.",
    "One utterance": "each decision hears one row of the manifest, by an unheard speaker.",
    "One speaker": "one decision for each speaker, from all of their tested speech.",
    "Ensemble": "one decision for each speaker, from their words together.",
    "Thesis-style": "the settings were picked after seeing every speaker, and the raw scores "
    "decide, as in Lidberg and Blomqvist's thesis. Quote it only to compare with that thesis.",
    "Speech, by a small model": "the audit's own simple classifier, as a yardstick for the checks. "
    "A real model usually does better.",
    "Non-speech frames": "a small classifier that hears only the quietest moments.",
    "Recording facts": "a small classifier that knows only the format, level and length.",
    "Gender": "a small classifier that knows only the speaker's gender.",
}


@present.register
def _confusions(found: Confusions, result: Result) -> Part:
    counts, notes = found.counts, []
    if never := found.never_predicted:
        notes.append(f"Never predicted: {listing(never, most=20)}.")
    if untested := counts.index[counts.sum(axis=1) == 0].tolist():
        notes.append(f"No speaker was tested from: {listing(untested, most=20)}.")
    merged = merge_notes(found.model_notes, result.corpus.dialects)
    remarks = [note for note in merged if any(words in note for words in _ROUTINE)]
    others = [note for note in merged if note not in remarks]
    notes += others[:MOST_MODEL_NOTES]
    if len(others) > MOST_MODEL_NOTES:
        notes.append("result.json has further remarks of the models, under model_notes.")
    text = (
        f"Each row is a real dialect, and counts what its {result.unit}s were taken for. Recall is "
        "the share of the row that was recognised. Precision is how often that answer, when given, "
        "was right."
    )
    matrix = Confusion(f"Confusions: {next(iter(result.figures))}", counts)
    section = Section("Which dialects are confused?", text, [matrix])
    part = Part(notes=notes, remarks=remarks[:MOST_MODEL_NOTES], sections=[section])
    checks = result.finding(Checks)
    if checks and checks.thorough and not checks.run:  # the small model is nobody's classifier
        assert result.headline
        found_any = "tells the dialects apart" if beats_chance(result.headline) else "is at chance"
        yardstick = (
            f"As a yardstick, a small model of the speech {found_any}: "
            f"{result.headline.balanced_accuracy:.0%} from {one(result)}, where guessing gives "
            f"{result.headline.chance:.0%}."
        )
        trust, glosses = speaker_counts(result), _glosses(result)
        return Part(verdict=[yardstick], trust=trust, sections=[section], glosses=glosses)
    terms = Part(glosses=_glosses(result))
    return Part.joined([verdict(result, counts), part, listening(result), terms])


def _glosses(result: Result) -> dict[str, str]:
    return {
        label: gloss
        for label in result.figures
        for start, gloss in _GLOSSES.items()
        if label.startswith(start)
    }


@present.register
def _variation(found: Variation, result: Result) -> Part:
    charts = [accuracy_chart("Each word by itself", found.by_word)] if found.by_word else []
    text = "Lines are 95% intervals. " * bool(charts)
    if len(found.by_fold["accuracy"]) > 1:
        charts.append(fold_chart(found.by_fold, result))
        text += FOLD
    return Part(sections=[Section("How much does the figure vary?", text, charts)] * bool(charts))


@present.register
def _leaks(found: Leaks, result: Result) -> Part:
    warning = (
        "The leaky splits test on speakers who were also trained on. They measure how well "
        "voices are recognised, and must not be reported as dialect accuracy."
    )
    splits = {label: figure for label, figure in result.figures.items() if label != SWAPPED}
    children = [
        ChildRun(label, found.settings, metrics(figure, *["leaky_{}"] * bool(n)))
        for n, (label, figure) in enumerate(splits.items())
    ]
    chart = accuracy_chart("One classifier, three splits", splits)
    honest, *leaky = (figure.balanced_accuracy for figure in splits.values())
    return Part(
        verdict=[
            f"Testing on speakers who were trained on turns {honest:.0%} into {max(leaky):.0%}."
        ],
        methods=[
            "One classifier for all words was cross-validated three times: with new speakers in "
            "the test, with new words of the same speakers, and with utterances drawn at random "
            "(Lidberg and Blomqvist, 2017)."
        ],
        notes=[warning],
        sections=[Section("What a leak adds", warning, [chart])],
        children=children,
        parameters=winner_parameters([found.settings]),
    )


@present.register
def _carry_over(found: CarryOver, result: Result) -> Part:
    figures = {"continuous speech": next(iter(result.figures.values())), **found.by_word}
    text = "The single-word classifiers are trained and tested on the same split of speakers."
    chart = accuracy_chart("Continuous speech beside single words", figures)
    varied = varied_settings(found.candidates)
    return Part(
        lines=["Speakers: {} to train, {} to validate, {} to test".format(*found.speakers)],
        methods=[
            "It was trained on the words of {} speakers, set up on the continuous speech of {} "
            "others, and tested on pieces of the speech of another {}.".format(*found.speakers)
        ],
        sections=[Section("Do words carry over to speech?", text, [chart])],
        children=[
            ChildRun(setting_name(own, varied), own, {"validation_balanced_accuracy": accuracy})
            for own, accuracy in zip(found.candidates, found.validation, strict=True)
        ],
        parameters=winner_parameters([found.candidates[found.winner]]),
    )


def merge_notes(counts: Mapping[str, int], dialects: Sequence[str]) -> list[str]:
    """Notes that differ only in the dialect they name become one, with its number of fits."""
    around: dict[tuple[str, str], dict[str, str]] = {}
    for note in counts:
        for dialect in [name for name in dialects if name in note] or [note]:
            before, _, after = note.partition(dialect)
            around.setdefault((before, after), {})[note] = dialect
    left, merged = dict(counts), []
    for (before, after), named in sorted(around.items(), key=lambda item: -len(item[1])):
        if fits := {name: left.pop(note) for note, name in named.items() if note in left}:
            bound = "up to " if len(set(fits.values())) > 1 else ""
            names = "each of " * (len(fits) > 1) + listing(sorted(fits), MOST_NAMED)
            names = "every dialect" if len(fits) == len(dialects) > MOST_NAMED else names
            text = f"{before}{names}{after}".rstrip(".")
            merged.append(f"In {bound}{counted(max(fits.values()), 'fit')}: {text}.")
    return merged
