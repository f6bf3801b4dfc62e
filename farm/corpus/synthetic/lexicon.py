"""The thesis's 43 words, as sequences of sounds that a formant synthesiser can make."""

from functools import cache
from typing import NamedTuple

import numpy as np


class Sound(NamedTuple):
    seconds: float
    f1: float  # Hz, for a typical man
    f2: float
    f3: float
    voicing: float = 1.0
    hiss: float = 0.0
    hiss_centre: float = 4000.0
    glide: float = 0.0  # log change of F2 across the sound; F1 moves the other way


SECONDS, F1, F2, F3, VOICING, HISS, HISS_CENTRE, GLIDE = range(len(Sound._fields))

# Stressed vowels, capitals long, and how far dialects spread on each. They agree on short i.
VOWELS = {
    "A": (Sound(0.23, 620, 1000, 2550), 0.8),
    "E": (Sound(0.22, 390, 2050, 2750), 1.1),
    "I": (Sound(0.21, 310, 2120, 2950), 0.6),
    "O": (Sound(0.21, 350, 780, 2400), 0.7),
    "U": (Sound(0.21, 340, 1650, 2400), 0.5),
    "Y": (Sound(0.21, 320, 1950, 2650), 0.9),
    "Ä": (Sound(0.23, 560, 1720, 2550), 1.0),
    "Ö": (Sound(0.22, 450, 1450, 2400), 0.8),
    "a": (Sound(0.14, 700, 1280, 2550), 0.6),
    "e": (Sound(0.13, 490, 1850, 2600), 0.4),
    "i": (Sound(0.13, 360, 2050, 2750), 0.0),
    "u": (Sound(0.13, 430, 1200, 2400), 0.5),
    "y": (Sound(0.13, 370, 1850, 2550), 1.0),
    "å": (Sound(0.14, 490, 880, 2500), 0.7),
    "ä": (Sound(0.14, 610, 1620, 2500), 1.2),
    "ö": (Sound(0.14, 520, 1350, 2400), 1.2),
}


def _stop(f2: float, burst: float, *, voiced: bool) -> list[Sound]:
    closure = Sound(0.06, 250, f2, 2500, 0.15 if voiced else 0.0, 0.0, burst)
    return [closure, closure._replace(seconds=0.015 if voiced else 0.03, hiss=0.2)]


_OTHER_SOUNDS = {
    "ɐ": [Sound(0.10, 620, 1300, 2500, 0.6)],
    "ə": [Sound(0.08, 480, 1550, 2500, 0.6)],
    "b": _stop(900, 1000, voiced=True),
    "d": _stop(1650, 4000, voiced=True),
    "g": _stop(1800, 2000, voiced=True),
    "p": _stop(900, 1000, voiced=False),
    "t": _stop(1650, 4500, voiced=False),
    "k": _stop(1800, 2000, voiced=False),
    "f": [Sound(0.08, 350, 1100, 2300, 0.0, 0.06, 6000)],
    "s": [Sound(0.10, 350, 1550, 2600, 0.0, 0.25, 5500)],
    "ɕ": [Sound(0.10, 320, 1950, 2800, 0.0, 0.25, 3300)],
    "ɧ": [Sound(0.10, 350, 1150, 2300, 0.0, 0.15, 1400)],
    "h": [Sound(0.06, 550, 1200, 2500, 0.0, 0.08, 1200)],
    "v": [Sound(0.06, 300, 1100, 2300, 0.3, 0.03, 5000)],
    "j": [Sound(0.07, 280, 2100, 2900, 0.4)],
    "l": [Sound(0.08, 330, 1400, 2700, 0.4)],
    "r": [Sound(0.07, 430, 1350, 2100, 0.35)],
    "m": [Sound(0.08, 260, 1000, 2300, 0.35)],
    "n": [Sound(0.08, 260, 1500, 2600, 0.35)],
    "ŋ": [Sound(0.08, 260, 1900, 2500, 0.35)],
}

# In the order of the thesis's Table A.2.
_PRONUNCIATIONS = {
    "lott": "låt", "lär": "lÄr", "dagar": "dAgɐr", "kaka": "kAkɐ", "dörr": "dör",
    "flytta": "flytɐ", "panna": "panɐ", "saker": "sAkər", "blöt": "blÖt", "käke": "ɕÄkə",
    "fara": "fArɐ", "nät": "nÄt", "leta": "lEtɐ", "särk": "särk", "lat": "lAt", "sitt": "sit",
    "söt": "sÖt", "nagel": "nAgəl", "lass": "las", "själen": "ɧÄlən", "mage": "mAgə",
    "hage": "hAgə", "dör": "dÖr", "gata": "gAtɐ", "sot": "sOt", "disk": "disk", "tala": "tAlɐ",
    "lös": "lÖs", "vana": "vAnɐ", "lus": "lUs", "jaga": "jAgɐ", "rasa": "rAsɐ", "bada": "bAdɐ",
    "lett": "let", "lång": "låŋ", "laga": "lAgɐ", "dis": "dIs", "säll": "sel", "sytt": "syt",
    "ludd": "lud", "dalar": "dAlɐr", "tysk": "tysk", "typ": "tYp",
}  # fmt: skip
WORDS = tuple(_PRONUNCIATIONS)


class Word(NamedTuple):
    sounds: np.ndarray  # a row for each Sound
    stressed: int  # the stressed vowel's row
    vowel: int  # its place in VOWELS
    syllables: int


@cache
def look_up(word: str) -> Word:
    symbols = _PRONUNCIATIONS[word]
    vowel = next(symbol for symbol in symbols if symbol in VOWELS)
    onset, rest = (
        [sound for symbol in part for sound in _OTHER_SOUNDS[symbol]]
        for part in symbols.split(vowel)
    )
    if vowel.islower():  # a short vowel takes a long consonant
        rest[0] = rest[0]._replace(seconds=rest[0].seconds + 0.07)
    release = rest[-1]._replace(seconds=0.01, voicing=0.0, hiss=0.0)
    sounds = np.array([*onset, VOWELS[vowel][0], *rest, release])
    syllables = 1 + sum(symbol in "ɐə" for symbol in symbols)
    return Word(sounds, len(onset), list(VOWELS).index(vowel), syllables)
