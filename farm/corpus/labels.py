"""Labels are text. Spellings that differ only in case, spacing or Unicode form are one label."""

import unicodedata
from collections.abc import Iterable, Sequence

import pandas as pd

from farm.errors import InputError

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))
_GENDERS = {
    **dict.fromkeys(("f", "w", "k", "female", "woman", "kvinna", "female_feminine"), "f"),
    **dict.fromkeys(("m", "male", "man", "male_masculine"), "m"),
}


def tidy(label: str) -> str:
    return unicodedata.normalize("NFC", " ".join(label.translate(_INVISIBLE).split()))


def label_key(label: str) -> str:
    """What all spellings of a label share. Not `casefold`, which would join Maße and Masse."""
    return tidy(label).lower()


def label_keys(labels: pd.Series) -> pd.Series:
    return relabel(labels, {label: label_key(label) for label in labels.unique()})


def relabel(labels: pd.Series, names: dict[str, str]) -> pd.Series:
    return labels.map(names).fillna(labels).astype("str")


def merge_spellings(labels: pd.Series) -> tuple[pd.Series, dict[str, str]]:
    """Give each label its commonest spelling, ties alphabetically. Also returns what changed."""
    labels = relabel(labels, {label: tidy(label) for label in labels.unique()})
    counts = labels.value_counts().to_dict()
    chosen: dict[str, str] = {}
    merged = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        if chosen.setdefault(label.lower(), label) != label:
            merged[label] = chosen[label.lower()]
    return (relabel(labels, merged) if merged else labels), merged


def match_labels(typed: Iterable[str], known: Iterable[str], option: str) -> list[str]:
    """The corpus's spelling of each label that the user gave to `option`, without repeats."""
    spellings = {label_key(label): label for label in known if label}
    typed = list(typed)
    if unknown := [label for label in typed if label_key(label) not in spellings]:
        raise InputError(
            f"{option}: the corpus has no {listing([repr(label) for label in unknown])}. "
            f"It has: {listing(sorted(spellings.values()), 100) or 'none'}."
        )
    return list(dict.fromkeys(spellings[label_key(label)] for label in typed))


def genders(labels: pd.Series) -> pd.Series:
    """Each label as "f", "m", or "" where it is neither."""
    return relabel(labels, {label: _GENDERS.get(label_key(label), "") for label in labels.unique()})


def listing(items: Sequence[object], most: int = 8) -> str:
    shown = ", ".join(map(str, items[:most]))
    return f"{shown} and {len(items) - most:,} more" if len(items) > most else shown


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
