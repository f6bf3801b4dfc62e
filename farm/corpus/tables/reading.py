"""From a file or a DataFrame to a table of text."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import islice, pairwise
from pathlib import Path

import pandas as pd

from farm.corpus.labels import listing
from farm.corpus.limits import MOST_ROWS
from farm.corpus.tables.columns import header_names, keyed, map_columns, refuse_ignoring, spellings
from farm.corpus.tables.text import (
    ROWS_AT_ONCE,
    Rows,
    json_records,
    read_text,
    split_rows,
    without_missing,
)
from farm.corpus.tables.times import with_start_and_end
from farm.corpus.tables.workbooks import WORKBOOK_SUFFIXES, cell_text, is_workbook, read_sheets
from farm.errors import InputError
from farm.tables import unguard

_JSON_LINES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES, *_JSON_LINES)

_ROWS_ABOVE_HEADER = 50


class NoHeader(InputError):
    """A table lacks a column. `header` has those that it seems to have."""

    header: Sequence[str] = ()


def read_table(
    path: Path,
    required: Sequence[str],
    columns: Mapping[str, str] | None = None,
    *,
    all_mapped: bool = True,
    unclear: dict[int, str] | None = None,
) -> pd.DataFrame:
    """Every cell as text, indexed by the row's number in the file.

    The header is the first row that names all `required` columns. `columns` maps our names to
    the table's, all of which must be there unless `all_mapped` is false. A row whose cells may
    have slipped is refused, or else `unclear` gets its message, for a caller who may not need it.
    """
    mapping = keyed(columns)
    lacking = _lack_finder(required, mapping, all_mapped)
    if is_workbook(path):
        sheets = read_sheets(path)
        found = _headers(path, sheets, mapping, lacking)
        if len(found) > 1:
            raise InputError(
                f"{path}: the sheets {listing(list(found))} could each be the table. "
                "Save the one that you mean in a file of its own."
            )
        ((name, header),) = found.items()
        return _finished(_collect(path, header, sheets[name])[0], path, mapping, [])

    text = read_text(path)
    _refuse_too_many(path, text.count("\n"))
    if path.suffix.lower() in _JSON_LINES:
        parts = [_as_text(part) for part in json_records(path, text)]
        records = pd.concat(parts or [pd.DataFrame()]).fillna("")
        _refuse_too_many(path, len(records))
        return _from_frame(records, path, mapping, lacking)
    text = without_missing(text)
    readings = {delimiter: split_rows(path, text, delimiter) for delimiter in ",;\t"}
    found = _headers(path, readings, mapping, lacking, are_guesses=True)
    delimiter = max(found, key=lambda delimiter: len(found[delimiter]))
    table, long = _collect(path, found[delimiter], readings[delimiter])
    notes = []
    if long:
        last = set(table.iloc[:, -1].drop(list(long)).unique())
        for number, cells in split_rows(path, text, delimiter, keep_spaces=True):
            if number in long and _may_have_slipped(cells, delimiter, last):
                message = (
                    f"{path}, row {number}: {len(cells)} cells under a header of "
                    f"{len(found[delimiter])}. Put quotation marks around a cell that holds the "
                    "separator, such as a number with a decimal comma. If the last cell is a "
                    "note, give its column a name."
                )
                if unclear is None:
                    raise InputError(message)
                unclear[number] = message
            elif number in long:
                notes.append(f"{long[number][:30]!r} (row {number})")
    notices = [f"Notes beyond the last column of {path} were passed over: {listing(notes, 5)}."]
    return _finished(table, path, mapping, notices if notes else [])


def read_frame(
    frame: pd.DataFrame,
    required: Sequence[str],
    columns: Mapping[str, str] | None = None,
    *,
    all_mapped: bool = True,
    source: str = "The DataFrame",
) -> pd.DataFrame:
    """What `read_table` gives for a file. Rows count from 1, and a named index is a column."""
    mapping = keyed(columns)
    _refuse_too_many(source, len(frame))
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(levels) if levels else frame
    frame = _as_text(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)))
    return _from_frame(frame, source, mapping, _lack_finder(required, mapping, all_mapped))


def table_notices(table: pd.DataFrame) -> list[str]:
    """What the user should hear about how a table was read."""
    return list(table.attrs.get("notices", []))


_LackFinder = Callable[[list[str]], list[str]]


def _lack_finder(required: Sequence[str], mapping: dict[str, str], all_mapped: bool) -> _LackFinder:
    def lacking(header: list[str]) -> list[str]:
        used = {ours: name for ours, name in mapping.items() if all_mapped or name in header}
        wanted = {used.get(name) or name for name in required} | set(used.values())
        return sorted(wanted - {"", *header})

    refuse_ignoring(required, mapping)
    return lacking


def _headers(
    path: Path,
    readings: dict[str, Rows],
    mapping: dict[str, str],
    lacking: _LackFinder,
    *,
    are_guesses: bool = False,
) -> dict[str, list[str]]:
    """The header of each reading that has one, which is left at the row below it."""
    found: dict[str, list[str]] = {}
    tried: list[list[str]] = [[]]
    for name, rows in readings.items():
        try:
            for _, cells in islice(rows, _ROWS_ABOVE_HEADER):
                header = header_names(cells, mapping)
                if any(header) and not lacking(header):
                    found[name] = header
                    break
                tried.append([cell for cell in header if cell])
        except InputError:
            if not are_guesses:  # else the cause may be that this is the wrong separator
                raise
    if not found:
        header = min(tried, key=lambda cells: (len(lacking(cells)), -len(cells)))
        advice = "Separate columns by commas, semicolons or tabs. " if are_guesses else ""
        raise _no_header(path, header, lacking(header), advice)
    return found


def _no_header(
    source: Path | str, header: list[str], missing: list[str], advice: str = ""
) -> InputError:
    if not header:
        return InputError(f"{source} is empty. It needs the columns {listing(missing)}.")
    error = NoHeader(
        f"{source} has no column {listing(missing)}. Its header seems to be: "
        f"{listing([cell[:40] for cell in header], 20)}. {advice}"
        f"Map other names with --column, as in --column {missing[0]}=NAME."
    )
    error.header = header
    return error


def _refuse_repeats(source: Path | str, header: list[str]) -> None:
    names = pd.Index([name for name in header if name])
    if twice := sorted(set(names[names.duplicated()])):
        raise InputError(f"{source} has two columns named {listing(twice)}. Rename one.")


def _refuse_too_many(source: Path | str, rows: int) -> None:
    if rows > MOST_ROWS + _ROWS_ABOVE_HEADER:
        raise InputError(f"{source} is over the limit of {MOST_ROWS:,} rows. Use a part of it.")


def _collect(path: Path, header: list[str], rows: Rows) -> tuple[pd.DataFrame, dict[int, str]]:
    """The named columns, and the cell that each longer row has straight after the last of them."""
    _refuse_repeats(path, header)
    width, parts, long = len(header), [], {}
    named = max(place for place, name in enumerate(header, 1) if name)
    while True:
        numbers, flat = [], []  # a list kept for each row would keep the garbage collector busy
        for number, cells in islice(rows, ROWS_AT_ONCE):
            if len(cells) != width:
                if len(cells) > width and cells[named].strip():
                    long[number] = cells[named]
                cells[:] = (cells + [""] * width)[:width]
            numbers.append(number)
            flat += cells
        if not numbers:
            break
        _refuse_too_many(path, numbers[-1])
        columns = {name: flat[place::width] for place, name in enumerate(header) if name}
        parts.append(pd.DataFrame(columns, index=numbers, dtype="str"))
    return (pd.concat(parts) if parts else pd.DataFrame()), long


def _may_have_slipped(cells: list[str], delimiter: str, last_column: set[str]) -> bool:
    """Whether a row is too long because a cell held the separator, and not for a note."""
    is_prose = delimiter != "\t" and any(cell[:1] == " " for cell in cells[1:])
    is_decimal = delimiter == "," and any(
        re.fullmatch(r"[+-]?[0-9]+", whole.strip()) and fraction[:1].isdigit()
        for whole, fraction in pairwise(cells)
    )
    spilt = next((cell.strip() for cell in reversed(cells) if cell.strip()), "")
    return is_prose or is_decimal or spilt in last_column or not re.search(r"[^\d\s.,]", spilt)


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    def column(cells: pd.Series) -> pd.Series:
        if cells.dtype == "float32":  # 0.1 is not to become 0.10000000149
            cells = cells.astype("str").astype(float)
        if cells.dtype != "str":
            cells = cells.astype(object).map(cell_text, na_action="ignore").astype("str")
        return cells.fillna("")

    columns = {place: column(frame.iloc[:, place]) for place in range(frame.shape[1])}
    return pd.DataFrame(columns, index=frame.index).set_axis(frame.columns, axis=1)


def _from_frame(
    frame: pd.DataFrame, source: Path | str, mapping: dict[str, str], lacking: _LackFinder
) -> pd.DataFrame:
    header = header_names(map(str, frame.columns), mapping)
    if missing := lacking(header):
        raise _no_header(source, header, missing)
    _refuse_repeats(source, header)
    table = frame.set_axis(header, axis=1).drop(columns="", errors="ignore").astype("str")
    return _finished(table, source, mapping, [])


def _finished(
    table: pd.DataFrame, source: Path | str, mapping: dict[str, str], notices: list[str]
) -> pd.DataFrame:
    if not table.empty:
        table = table.apply(_unguarded)
        is_header = pd.Series(len(table.columns) > 1, index=table.index)
        for name in table.columns[[0, -1]]:  # where tables were joined end to end
            is_header &= table[name].str.lower().isin(spellings(name))
        table = table[(table != "").any(axis=1) & ~is_header]
    if table.empty:
        raise InputError(f"{source} has a header but no rows.")
    table = map_columns(table.rename_axis("row"), mapping)
    if "path" in table:
        for name in table.columns.intersection(["start", "end", "channel"]):
            table[name] = table[name].replace("NA", "")  # from R, and no label in these
        table = with_start_and_end(table, {*mapping, *mapping.values()}, notices)
    table.attrs = {"notices": notices} if notices else {}
    return table


def _unguarded(cells: pd.Series) -> pd.Series:
    cells = cells.str.strip()
    guarded = cells.str.startswith("'")
    return cells.mask(guarded, cells[guarded].map(unguard)) if guarded.any() else cells
