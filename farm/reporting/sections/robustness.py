"""Swapped rooms, worse and shorter audio, and declining."""

import numpy as np

from farm.corpus.alterations.alteration import TEST_ECHO, TEST_NOISE
from farm.corpus.alterations.effects import TELEPHONE_RATE
from farm.reporting.items import Chart, Part, Section, Series
from farm.reporting.sections import present
from farm.reporting.sections.common import accuracy_chart, chance, takes_copies
from farm.results.result import Result
from farm.results.robustness import SWAPPED, Conditions, Copies, Declining, RoomShare

_NAMES = {
    "recorded": "as recorded",
    "noise": f"in noise {TEST_NOISE} dB below the speech",
    "echo": f"with {TEST_ECHO:g} s of echo",
    "telephone": "by GSM telephone",
}
_WORTH_SAYING = 0.05


@present.register
def _conditions(found: Conditions, result: Result) -> Part:
    figures = {_NAMES[name]: figure for name, figure in found.figures.items()}
    listed = ", ".join(f"{own.balanced_accuracy:.0%} {name}" for name, own in figures.items())
    items = [accuracy_chart(f"On {found.seconds:.2g} s of speech", figures)]
    if len(points := list(found.by_seconds.values())) > 1:
        low, high = np.array([point.balanced_accuracy_interval for point in points]).T
        curve = Series("", list(found.by_seconds), [p.balanced_accuracy for p in points], low, high)
        labels = "Seconds of speech", "Balanced accuracy"
        items.append(Chart("By the amount of speech", "lines", [curve], *labels, chance(result)))
    text = (
        "Held-out speakers, with their audio cut short or made worse. The noises and echoes are "
        "simulated, and real ones may cost more."
    )
    if result.corpus.band > TELEPHONE_RATE / 2:
        text += (
            " `farm predict` refuses telephone audio, whose band is narrower than this corpus's."
        )
    return Part(
        lines=[f"On {found.seconds:.2g} s of speech, balanced accuracy is {listed}."],
        sections=[Section("With worse audio, and less of it", text, items)],
    )


@present.register
def _declining(found: Declining, result: Result) -> Part:
    if not found.asked:
        return Part(lines=["It gives a dialect even to speech that is unlike all of them."])
    if not found.possible:
        return Part(
            notes=[
                "With so few speakers the classifier cannot tell what is unlike every dialect, and "
                f"gives one to all speech. That takes at least {round(1 / found.asked)} speakers."
            ]
        )
    return Part(
        lines=[
            "It declines speech that is unlike every dialect, and with it "
            f"{found.declined:.1%} of the held-out speakers. The figures count those too."
        ]
    )


@present.register
def _room_share(found: RoomShare, result: Result) -> Part:
    line = (
        "With each test speaker given the background and the microphone colour of another "
        f"dialect's speaker, balanced accuracy goes from {found.own:.0%} to {found.swapped:.0%}."
    )
    if found.own - found.swapped >= _WORTH_SAYING:
        line += " Up to that difference comes from the room."
        if takes_copies(result):
            line += " `--model encoder --copies` trains a model to ignore it."
    if result.finding(Copies):
        line += " The model learnt from copies that were made the same way, so " + (
            "a real change of room may cost a few points more."
            if result.model in ("auto", "encoder")
            else "a real change of room may cost far more. Only `encoder` really unlearns the room."
        )
    method = (
        "To estimate the share of the recording conditions, the test recordings were scored again "
        "after their background noise and long-term spectrum had been replaced by those of a "
        "speaker of another dialect."
    )
    gloss = "The same, with each speaker in the room of another dialect's speaker."
    return Part(trust=[line], methods=[method], glosses={SWAPPED: gloss})


@present.register
def _copies(found: Copies, result: Result) -> Part:
    method = (
        "Training also used altered copies of the training recordings: short excerpts, and copies "
        "with the background noise and long-term spectrum of another dialect's training speaker, "
        "or with simulated reverberation, noise and telephone coding. Settings were chosen on the "
        "originals and the copies in other rooms, and only originals were tested."
    )
    return Part(methods=[method])
