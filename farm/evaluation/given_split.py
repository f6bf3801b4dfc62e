"""The user's own split into train, dev and test speakers, from a `split` or `fold` column."""

import pandas as pd

from farm.errors import InputError

SPLIT_COLUMNS = ("split", "fold")
_SIDES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def is_split(values: pd.Series) -> bool:
    """Whether a column sets out to be a split, even if some of its values are wrong."""
    names = pd.Series(values.unique(), dtype=str).str.strip().str.casefold()
    return bool(
        names.isin(_SIDES).any()
        or (names.str.contains("train").any() and names.str.contains("test").any())
    )


def read_split(speakers: pd.DataFrame) -> pd.Series | None:
    """Each speaker's side, "train", "dev" or "test", in a series named after its column.

    None if there is no split, or if it is all "train" and so holds nobody out.
    """
    splits = [
        sides
        for name in SPLIT_COLUMNS
        if name in speakers and is_split(speakers[name])
        if (sides := _sides(speakers[name])).ne("train").any()
    ]
    if not splits:
        return None
    sides, other = splits[0], splits[-1]
    if len(differing := speakers.index[sides != other]):
        raise InputError(
            f"The split and fold columns disagree: speaker {differing[0]} is "
            f"{sides[differing[0]]} in one and {other[differing[0]]} in the other. Ignore one of "
            "them, with --column split= or --column fold="
        )
    for side in ("train", "test"):
        if not sides.eq(side).any():
            raise InputError(
                f"The {sides.name} column has no {side} speakers. Mark some as {side}, or "
                f"{advice_to_cross_validate(sides)}"
            )
    return sides


def advice_to_cross_validate(sides: pd.Series) -> str:
    """The way out of any trouble with a split, to end a message."""
    return f"cross-validate all the speakers with --column {sides.name}="


def _sides(values: pd.Series) -> pd.Series:
    sides = values.str.strip().str.casefold().map(_SIDES)
    if len(strange := values[sides.isna()]):
        found = f"has {strange.iloc[0]!r}" if strange.iloc[0] else "has nothing"
        raise InputError(
            f"The {values.name} column must say train, dev or test for every speaker, but "
            f"{strange.index[0]} {found}. Correct it, remove that speaker's rows, or "
            f"{advice_to_cross_validate(values)}"
        )
    return sides
