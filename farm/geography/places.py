"""Where each speaker is from: coordinates in the manifest, or in a table of places."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from farm.corpus.corpus import Corpus
from farm.corpus.labels import counted, label_keys, listing
from farm.corpus.tables import read_frame, read_table, table_notices
from farm.errors import InputError
from farm.geography.earth import centre, chords, kilometres

PlaceTable: TypeAlias = str | PathLike[str] | pd.DataFrame

AXES = ["latitude", "longitude"]
_LIMITS = {"latitude": 90, "longitude": 180}
_SIDES = {"latitude": {"N": 1, "S": -1}, "longitude": {"E": 1, "W": -1}}
_NUMBER = r"(\d+\.?\d*(?:E[+-]\d{1,2})?|\.\d+)"
_ANGLE = re.compile(
    rf"([NSEW+-]?) *{_NUMBER} *(?:[°º] *(?:{_NUMBER} *['′’] *(?:{_NUMBER} *(?:[\"″”]|''))?)?)?"
    r" *([NSEW]?)"
)
_NOT_GIVEN = ("", "NA", "N/A", "NAN")
_FAR = 3  # times the usual distance between two places


@dataclass(frozen=True, eq=False)
class Places:
    coordinates: np.ndarray  # a row for each of the corpus's speakers; NaN where not given
    notices: tuple[str, ...] = ()

    @property
    def known(self) -> np.ndarray:
        return np.isfinite(self.coordinates[:, 0])


def read_places(
    corpus: Corpus, table: PlaceTable | None = None, columns: Mapping[str, str] | None = None
) -> Places:
    """The table's places come before the manifest's, and a speaker's own before their site's."""
    speakers = corpus.speakers.reset_index()
    found = pd.DataFrame(np.nan, speakers.index, AXES)
    notices: list[str] = []
    if table is not None:
        source, rows = _read(table, columns)
        notices += table_notices(rows)
        found = _joined(speakers, rows, source)
    if any(axis in corpus.utterances for axis in AXES):
        found = found.fillna(_in_manifest(corpus))
    if "site" in speakers:
        for site, own in found.groupby(speakers["site"]):
            if site and len(given := own.dropna()):
                found.loc[own.index.difference(given.index)] = centre(given.to_numpy())
    coordinates, names = found.to_numpy(), speakers["speaker"].to_numpy()
    known = np.isfinite(coordinates[:, 0])
    if known.any() and not known.all():
        notices.append(
            f"No place is given for {counted(int((~known).sum()), 'speaker')}: "
            f"{listing(names[~known].tolist())}."
        )
    return Places(coordinates, (*notices, *far_places(coordinates[known], names[known])))


def degrees(text: str, axis: str) -> float:
    """From 52.1, 52,1 or 52°06'N; NaN for a blank. The ValueError says what else it is."""
    text = text.strip().upper().replace(",", ".").replace("−", "-").replace("–", "-")
    if text in _NOT_GIVEN:
        return np.nan
    match = _ANGLE.fullmatch(text)
    signs = {"": 1, "+": 1, "-": -1} | _SIDES[axis]
    if not match or match[1] + match[5] not in signs:
        raise ValueError("is not a number of degrees, such as 52.1 or 52,1")
    whole, minutes, seconds = (float(part or 0) for part in match.group(2, 3, 4))
    value = whole + minutes / 60 + seconds / 3600
    if value > _LIMITS[axis] or max(minutes, seconds) >= 60:
        raise ValueError(
            f"is not on the earth: a {axis} lies from -{_LIMITS[axis]} to {_LIMITS[axis]} degrees. "
            "Look for swapped columns, a lost decimal mark, or a national grid in metres"
        )
    return signs[match[1] + match[5]] * value


def far_places(places: np.ndarray, names: np.ndarray) -> list[str]:
    """Notices of places that lie far from nearly all the others, as a typing error would.

    One that would lie among them with its latitude and longitude swapped is refused.
    """
    distinct, codes = np.unique(places, axis=0, return_inverse=True)
    if len(distinct) < 4:
        return []
    apart = np.sort(chords(distinct, distinct), axis=1)[:, 1:]
    usual = np.median(np.median(apart, axis=1))
    is_far = apart[:, len(distinct) // 20] > _FAR * usual
    notices = []
    for code in np.flatnonzero(is_far):
        place, others = distinct[code], distinct[~is_far]
        far = (
            f"The place of {listing(names[codes == code].tolist())} ({place[0]:g}, {place[1]:g}) "
            f"is {kilometres(place, others).min():,.0f} km from the rest."
        )
        if abs(place[1]) <= 90 and kilometres(place[::-1], others).min() < usual:
            raise InputError(
                f"{far} Its latitude and longitude seem swapped. Correct them, or leave both blank."
            )
        notices.append(f"{far} Check its coordinates.")
    return notices


def _read(table: PlaceTable, columns: Mapping[str, str] | None) -> tuple[str, pd.DataFrame]:
    if isinstance(table, pd.DataFrame):
        source = "The table of places"
        named = table.reset_index() if table.index.name else table
        return source, read_frame(named, AXES, columns, all_mapped=False, source=source)
    return str(table), read_table(Path(table).expanduser(), AXES, columns, all_mapped=False)


def _joined(speakers: pd.DataFrame, rows: pd.DataFrame, source: str) -> pd.DataFrame:
    keys = [key for key in ("speaker", "site") if key in rows and key in speakers]
    if not keys:
        usable = " or ".join(f"`{key}`" for key in ("speaker", "site") if key in speakers)
        raise InputError(
            f"{source} needs a column {usable} that says whose each place is, as the corpus names "
            f"them. It has: {listing(list(rows))}. Rename a column."
        )
    places = _parsed(rows, source)
    found = pd.DataFrame(np.nan, speakers.index, AXES)
    for key in keys:
        own = rows[key] != ""
        if key == "site" and "speaker" in keys:  # a site's speakers may live apart
            own &= rows["speaker"] == ""
        by_name = _one_each(places[own], rows[key][own], key, source)
        found = found.fillna(by_name.reindex(label_keys(speakers[key])).set_axis(speakers.index))
    if found.isna().all(axis=None):
        raise InputError(
            f"{source} gives no place for any {keys[0]} of the corpus. It names "
            f"{listing(rows[keys[0]].tolist(), 3)}; the corpus has "
            f"{listing(speakers[keys[0]].unique().tolist(), 3)}. Spell them alike."
        )
    return found


def _in_manifest(corpus: Corpus) -> pd.DataFrame:
    rows = corpus.utterances.set_index("row")
    if lacking := [axis for axis in AXES if axis not in rows]:
        raise InputError(f"{corpus.source} has only half of each place. Add a {lacking[0]} column.")
    rows = rows[["speaker", *AXES]].drop_duplicates()
    places = _one_each(_parsed(rows, corpus.source), rows["speaker"], "speaker", corpus.source)
    names = label_keys(corpus.speakers.index.to_series())
    found = places.reindex(names).reset_index(drop=True)
    if set(AXES) <= set(corpus.speakers):  # it may stand only in a row that was left out
        given = _parsed(corpus.speakers, corpus.source, "speaker")
        found = found.fillna(given.reset_index(drop=True))
    return found


def _parsed(rows: pd.DataFrame, source: str, unit: str = "row") -> pd.DataFrame:
    values = []
    for row, *cells in rows[AXES].itertuples():
        place = []
        for axis, cell in zip(AXES, cells, strict=True):
            try:
                place.append(degrees(cell, axis))
            except ValueError as error:
                raise InputError(f"{source}, {unit} {row}: the {axis} '{cell}' {error}.") from None
        if np.isnan(place).sum() == 1:
            raise InputError(
                f"{source}, {unit} {row}: the {AXES[np.isnan(place).argmax()]} is blank. Give both "
                "the latitude and the longitude, or neither."
            )
        values.append(place)
    return pd.DataFrame(values, rows.index, AXES, dtype=float)


def _one_each(places: pd.DataFrame, names: pd.Series, kind: str, source: str) -> pd.DataFrame:
    given = places.assign(key=label_keys(names)).dropna().drop_duplicates()
    if (again := given.duplicated("key")).any():
        rows = given.index[given["key"] == given["key"][again].iloc[0]]
        raise InputError(
            f"{source} gives the {kind} {names.loc[[rows[0]]].iloc[0]} different places, in rows "
            f"{listing(sorted(rows))}. Keep one."
        )
    return given.set_index("key")
